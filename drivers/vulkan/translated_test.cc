// Choosing among the modules of a translated kernel, and reading their notes.

#include "drivers/vulkan/translated.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "drivers/vulkan/testing/fixture.h"
#include "drivers/vulkan/validation.h"
#include "vulkan_translated_kernels.h"

namespace halyard::vulkan {
namespace {

class TranslatedTest : public VulkanTest {
 protected:
  Kernel Find(std::string_view name) const {
    return Must(Must(device_.LoadExecutable(vulkan_translated_kernels())).FindKernel(name));
  }

  uint32_t ReportedLevel() const {
    const Buffer to = Make({0});
    Run(Find("report_level"), {}, {to});
    return Read(to)[0] - 100;
  }

  // Checks numbers at and beside ties, at both ends of the range of halves and in between.
  void ExpectHalvesAreRoundedAtLevel(uint32_t level) const {
    constexpr std::pair<float, uint32_t> kCases[] = {{-0.0f, 0x8000},
                                                     {0x1p-25f, 0},
                                                     {0x1.000002p-25f, 1},
                                                     {0x1.8p-24f, 2},
                                                     {0x1.ffcp-15f, 0x0400},
                                                     {2049.0f, 0x6800},
                                                     {-2051.0f, 0xe802},
                                                     {65519.0f, 0x7bff},
                                                     {65520.0f, 0x7c00},
                                                     {-0x1p100f, 0xfc00},
                                                     {__builtin_nanf(""), 0x7e00}};
    Words numbers, expected;
    for (const auto& [number, half] : kCases) {
      numbers.push_back(std::bit_cast<uint32_t>(number));
      expected.push_back(level << 16 | half);
    }
    const Buffer to = Make(numbers);
    Run(Find("round_to_halves"), {.workgroups = {numbers.size()}}, {Make(numbers), to});
    EXPECT_EQ(Read(to), expected);
  }

  // Returns a module that takes the address of the data, with these notes.
  static Image WithNotes(std::initializer_list<const char*> notes) {
    std::string text = R"(
        OpCapability Shader
        OpCapability Int64
        OpCapability PhysicalStorageBufferAddresses
        OpMemoryModel PhysicalStorageBuffer64 GLSL450
        OpEntryPoint GLCompute %main "main" %push
        OpExecutionMode %main LocalSize 1 1 1
        )";
    for (const char* note : notes) {
      absl::StrAppend(&text, "OpModuleProcessed \"halyard ", note, "\"\n");
    }
    return Assemble(text + R"(
        OpDecorate %Arguments Block
        OpDecorate %Push Block
        OpMemberDecorate %Push 0 Offset 120
        OpMemberDecorate %Push 1 Offset 112
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %ulong = OpTypeInt 64 0
        %Arguments = OpTypeStruct
        %arguments = OpTypePointer PhysicalStorageBuffer %Arguments
        %Push = OpTypeStruct %arguments %ulong
        %pointer = OpTypePointer PushConstant %Push
        %push = OpVariable %pointer PushConstant
        %main = OpFunction %void None %function
        %start = OpLabel
        OpReturn
        OpFunctionEnd)");
  }
};

TEST_F(TranslatedTest, DeviceWithDotProductsTakesLevelOne) {
  Open();
  EXPECT_EQ(ReportedLevel(), 1);
  ExpectHalvesAreRoundedAtLevel(1);
  EXPECT_EQ(Find("from_level_1").info().name, "from_level_1");
}

TEST_F(TranslatedTest, PlainDeviceTakesLevelZeroAndLacksTheKernelsOfHigherLevels) {
  PoseAsVersion(VK_API_VERSION_1_2);
  HALYARD_INTERCEPT(vkEnumerateDeviceExtensionProperties,
                    [](auto /*next*/, auto, auto, uint32_t* count, auto) {
                      *count = 0;
                      return VK_SUCCESS;
                    });
  Open();
  EXPECT_EQ(ReportedLevel(), 0);
  ExpectHalvesAreRoundedAtLevel(0);
  const Executable executable = Must(device_.LoadExecutable(vulkan_translated_kernels()));
  EXPECT_EQ(executable.info().kernels.size(), 3);
  EXPECT_THAT(executable.FindKernel("from_level_1").status(), IsError(kNotFound, "report_level"));
}

TEST_F(TranslatedTest, KernelFallsToALowerLevelIfTheDeviceLacksSomethingElse) {
  Pose<VkPhysicalDeviceVulkan12Features>([](auto& v12) { v12.shaderFloat16 = VK_FALSE; });
  Open();
  EXPECT_EQ(ReportedLevel(), 1);
  ExpectHalvesAreRoundedAtLevel(0);
}

TEST_F(TranslatedTest, DeviceThatCanKeepSubnormalHalvesIsAskedTo) {
  Pose<VkPhysicalDeviceFloatControlsProperties>(
      [](auto& controls) { controls.shaderDenormPreserveFloat16 = VK_TRUE; });
  size_t requests = 0;
  HALYARD_INTERCEPT(
      vkCreateShaderModule, [&](auto, auto, const VkShaderModuleCreateInfo* info, auto, auto) {
        const size_t word_count = info->codeSize / sizeof(uint32_t);
        const Module module(Words(info->pCode, info->pCode + word_count));
        Must(Validate(module));
        requests = std::ranges::count_if(module.instructions(), [](Instruction each) {
          return each.op() == spv::OpExecutionMode && each[2] == spv::ExecutionModeDenormPreserve;
        });
        return VK_ERROR_OUT_OF_HOST_MEMORY;  // Lavapipe itself cannot.
      });
  Open();
  EXPECT_FALSE(queue_.Dispatch(Find("round_to_halves"), {}, {Make({0}), Make({0})}).ok());
  EXPECT_EQ(requests, 1);
}

TEST_F(TranslatedTest, LaneThatLeavesALoopEarlyKeepsWhatItLoaded) {
  Open();
  const Buffer to = Make(Words(8));
  Run(Find("find_above"), {.workgroup_size = {8}}, {Make({0, 1, 2, 4, 5, 9}), to});
  EXPECT_EQ(Read(to), (Words{1, 2, 4, 4, 5, 9, 9, 9}));
}

TEST_F(TranslatedTest, NotesGiveTheGlobalsTheirBytesAndAddresses) {
  Open();
  const Executable executable = Must(device_.LoadExecutable(WithNotes(
      {"level 0", "data 272", "global 256 16 pair", "bytes 256 BwAAAAAAAAAIAQ==", "address 264"})));
  const Buffer pair = Must(executable.FindGlobal("pair"));
  std::array<uint64_t, 2> content = {};
  Must(queue_.Download(std::as_writable_bytes(std::span(content)), pair));
  EXPECT_EQ(content[0], 7);
  EXPECT_EQ(content[1], pair.address() + 8);
}

TEST_F(TranslatedTest, DamagedNotesAreRefused) {
  Open();
  for (const char* note : {"data 8", "global 0 9 x", "global 4 4 x", "global 0 0 x", "global 0 x",
                           "bytes 7 AAAA", "bytes 0 !", "address 1", "address 4294967295"}) {
    EXPECT_THAT(device_.LoadExecutable(WithNotes({"level 0", "data 8", note})).status(),
                IsError(kInvalidArgument, note));
  }
}

TEST_F(TranslatedTest, ModuleThatWasTakenOutOfItsBundleLacksItsVariables) {
  Open();
  const Executable executable = Must(device_.LoadExecutable(WithNotes({"level 0"})));
  EXPECT_THAT(executable.FindKernel("main").status(), IsError(kInvalidArgument, "another module"));
}

TEST(TileConstantsTest, AreTheLargestShapesThatFitForBothTypes) {
  using enum ElementType;
  const auto halves = [](uint32_t m, uint32_t n, uint32_t k) {
    return MatrixShape{m, n, k, kFloat16, kFloat16, kFloat32, kFloat32};
  };
  Features features = {.integer_dot_product = true,
                       .matrix_shapes = {halves(16, 8, 8), halves(32, 32, 16), halves(8, 16, 16)}};
  EXPECT_EQ(LevelOf(features), 1);
  features.matrix_shapes.push_back({16, 8, 32, kInt8, kInt8, kInt32, kInt32});
  features.matrix_shapes.push_back({16, 16, 32, kUint8, kUint8, kUint32, kUint32});
  EXPECT_EQ(LevelOf(features), 2);
  Words sizes;
  for (const Constant& constant : TileConstants(features)) sizes.push_back(constant.value.bits());
  EXPECT_EQ(sizes, (Words{8, 16, 16, 16, 8, 32}));
}

}  // namespace
}  // namespace halyard::vulkan
