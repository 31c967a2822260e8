// Devices that have only part of what a module may ask for.

#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

using ::testing::ElementsAre;

class RequirementsTest : public VulkanTest {
 protected:
  absl::Status LoadError(const Image& module) const {
    return Must(device_.LoadExecutable(module)).FindKernel("main").status();
  }

  static void PoseAsPlainVulkan12() {
    PoseAsVersion(VK_API_VERSION_1_2);
    HALYARD_INTERCEPT(vkEnumerateDeviceExtensionProperties,
                      [](auto, auto, auto, uint32_t* count, auto) {
                        *count = 0;
                        return VK_SUCCESS;
                      });
  }

  // Loads a kernel that makes an atomic call on `in_buffer` or `in_shared`.
  absl::Status LoadAtomic(const char* type, const char* call) const {
    return LoadError(Compile(absl::Substitute(R"(
        #extension GL_EXT_shader_atomic_float : require
        #extension GL_EXT_shader_atomic_int64 : require
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        layout(binding = 0) buffer To { $0 in_buffer; };
        shared $0 in_shared;
        void main() { $1; })",
                                              type, call)));
  }
};

TEST_F(RequirementsTest, PlainVulkan12DeviceRunsTheHeaderAndRefusesWhatItLacks) {
  PoseAsPlainVulkan12();
  Pose<VkPhysicalDeviceFeatures2>([](auto& all) { all.features = {}; });
  Pose<VkPhysicalDeviceVulkan12Features>([](auto& v12) {
    v12 = {.sType = v12.sType,
           .pNext = v12.pNext,
           .timelineSemaphore = VK_TRUE,
           .bufferDeviceAddress = VK_TRUE};
  });
  Open();
  const Buffer total = Make({0, 0});
  Must(queue_.Fill(total, uint64_t{1}));
  Run(LoadAdd(), {}, {total, total, 2u});
  EXPECT_THAT(Read(total), ElementsAre(3, 0));

  const auto load = [&](const std::string& members, const char* flags = "") {
    const std::string source = R"(
        #extension GL_EXT_scalar_block_layout : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0, scalar) buffer To {)" +
                               members + "}; void main() { ++to; }";
    return LoadError(Compile(source, flags));
  };
  EXPECT_THAT(load("int64_t to;"), IsError(kUnimplemented, "shaderInt64"));
  EXPECT_THAT(load("double to;"), IsError(kUnimplemented, "shaderFloat64"));
  EXPECT_THAT(load("float first; vec4 to;"), IsError(kUnimplemented, "scalarBlockLayout"));
  EXPECT_THAT(load("int to;", "--target-env=vulkan1.3"), IsError(kUnimplemented, "Vulkan 1.3"));
}

TEST_F(RequirementsTest, AtomicsThatIntelHasOnlyInBuffersAreRefusedInSharedMemory) {
  Pose<VkPhysicalDeviceVulkan12Features>(
      [](auto& v12) { v12.shaderSharedInt64Atomics = VK_FALSE; });
  Pose<VkPhysicalDeviceShaderAtomicFloatFeaturesEXT>(
      [](auto& floats) { floats.shaderSharedFloat32AtomicAdd = VK_FALSE; });
  Open();
  EXPECT_EQ(LoadAtomic("uint64_t", "atomicMax(in_buffer, 1ul)"), absl::OkStatus());
  EXPECT_THAT(LoadAtomic("uint64_t", "atomicMax(in_shared, 1ul)"),
              IsError(kUnimplemented, "shaderSharedInt64Atomics"));
  EXPECT_EQ(LoadAtomic("float", "atomicAdd(in_buffer, 1.0)"), absl::OkStatus());
  EXPECT_THAT(LoadAtomic("float", "atomicAdd(in_shared, 1.0)"),
              IsError(kUnimplemented, "shaderSharedFloat32AtomicAdd"));
}

TEST_F(RequirementsTest, AtomicsThatAmdHasOnlyInSharedMemoryAreAcceptedThere) {
  Pose<VkPhysicalDeviceShaderAtomicFloatFeaturesEXT>(
      [](auto& floats) { floats.shaderBufferFloat32AtomicAdd = VK_FALSE; });
  Open();
  EXPECT_EQ(LoadAtomic("float", "atomicAdd(in_shared, 1.0)"), absl::OkStatus());
  EXPECT_THAT(LoadAtomic("float", "atomicAdd(in_buffer, 1.0)"),
              IsError(kUnimplemented, "shaderBufferFloat32AtomicAdd"));
}

TEST_F(RequirementsTest, ExchangingFloatsNeedsAFeatureThoughItNeedsNoCapability) {
  Open();
  EXPECT_EQ(LoadAtomic("float", "atomicExchange(in_buffer, 1.0)"), absl::OkStatus());
  EXPECT_THAT(LoadAtomic("double", "atomicExchange(in_buffer, 1.0lf)"),
              IsError(kUnimplemented, "shaderBufferFloat64Atomics"));
}

TEST_F(RequirementsTest, FloatControlsAreCheckedForEachWidth) {
  Pose<VkPhysicalDeviceFloatControlsProperties>(
      [](auto& floats) { floats.shaderRoundingModeRTEFloat32 = VK_FALSE; });
  Open();
  const auto load = [&](int bits) {
    return LoadError(Assemble(absl::Substitute(R"(
        OpCapability Shader
        OpCapability RoundingModeRTE
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpExecutionMode %main RoundingModeRTE $0
        %void = OpTypeVoid
        %Main = OpTypeFunction %void
        %main = OpFunction %void None %Main
        %start = OpLabel
        OpReturn
        OpFunctionEnd)",
                                               bits)));
  };
  EXPECT_EQ(load(16), absl::OkStatus());
  EXPECT_THAT(load(32), IsError(kUnimplemented, "shaderRoundingModeRTEFloat32"));
}

TEST_F(RequirementsTest, ZeroedSharedMemoryIsRefusedOnPlainVulkan12) {
  const Image module = Compile(R"(
      #extension GL_EXT_null_initializer : require
      shared uint total = {};
      void main() { ++total; })");
  Must(Must(Must(OpenDevice("vulkan")).LoadExecutable(module)).FindKernel("main"));
  PoseAsPlainVulkan12();
  Open();
  EXPECT_THAT(LoadError(module), IsError(kUnimplemented, "shaderZeroInitializeWorkgroupMemory"));
}

// The validation layer is the judge.
TEST_F(RequirementsTest, PlainAtomicsStayValidWhereTheMemoryModelLacksDeviceScope) {
  Pose<VkPhysicalDeviceVulkan12Features>(
      [](auto& v12) { v12.vulkanMemoryModelDeviceScope = VK_FALSE; });
  Open();
  const Buffer total = Make({0});
  Run(Load(
          Compile("layout(binding = 0) buffer To { uint to; }; void main() { atomicAdd(to, 1); }")),
      {.workgroups = {3}}, {total});
  EXPECT_THAT(Read(total), ElementsAre(3));
}

TEST_F(RequirementsTest, DescriptorsOfBothKindsCountAgainstOneLimit) {
  Pose<VkPhysicalDeviceProperties2>(
      [](auto& all) { all.properties.limits.maxPerStageResources = 1; });
  Open();
  const Executable program = Must(device_.LoadExecutable(Compile(R"(
      layout(binding = 0) uniform From { uint from; };
      layout(binding = 1) buffer To { uint to; };
      void main() { to = from; })")));
  EXPECT_THAT(program.FindKernel("main").status(), IsError(kOutOfRange, "2 buffers of both kinds"));
}

TEST_F(RequirementsTest, KernelsThatUseSubgroupsGetTheReportedSizeWhereVulkanCanFixIt) {
  Pose<VkPhysicalDeviceVulkan13Properties>([](auto& v13) { v13.maxComputeWorkgroupSubgroups = 4; });
  uint32_t fixed_size = 0;
  bool is_full = false;
  HALYARD_INTERCEPT(vkCreateComputePipelines, [&](auto next, auto device, auto cache, auto count,
                                                  auto info, auto... rest) {
    using Required = VkPipelineShaderStageRequiredSubgroupSizeCreateInfo;
    const auto* required = static_cast<const Required*>(info->stage.pNext);
    fixed_size = required != nullptr ? required->requiredSubgroupSize : 0;
    is_full = info->stage.flags == VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    return next(device, cache, count, info, rest...);
  });
  Open();
  const Kernel count = Load(CompileOnHeader(R"(
      #extension GL_KHR_shader_subgroup_arithmetic : require
      HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;
      HALYARD_ARGUMENTS { UintPtr most; };
      void main() { atomicMax(args.most.at[0], subgroupAdd(1u)); })"));
  const uint32_t lanes = device_.info().subgroup_size;
  const struct {
    uint32_t invocations;
    uint32_t fixed_size;
    bool is_full;
  } cases[] = {
      {4 * lanes, lanes, true},
      {lanes + 1, lanes, false},
      {5 * lanes, 0, false},
  };
  for (const auto& expected : cases) {
    SCOPED_TRACE(expected.invocations);
    const Buffer most = Make({0});
    Run(count, {.workgroup_size = {expected.invocations}}, {most});
    EXPECT_THAT(Read(most), ElementsAre(lanes));
    EXPECT_EQ(fixed_size, expected.fixed_size);
    EXPECT_EQ(is_full, expected.is_full);
  }
  fixed_size = lanes;
  LoadAdd();
  EXPECT_EQ(fixed_size, 0) << "the vendor chooses for a kernel that cannot tell";
  Load(Compile("void main() {}"), {.subgroup_size = lanes});
  EXPECT_EQ(fixed_size, lanes);
}

TEST_F(RequirementsTest, ARequiredSubgroupSizeIsRefusedInAWorkgroupOfTooManySubgroups) {
  Pose<VkPhysicalDeviceVulkan13Properties>([](auto& v13) {
    v13.minSubgroupSize = v13.maxSubgroupSize / 2;
    v13.maxComputeWorkgroupSubgroups = 4;
  });
  Open();
  const uint32_t lanes = device_.info().features.min_subgroup_size;
  EXPECT_EQ(lanes, device_.info().subgroup_size / 2);
  const Executable program =
      Must(device_.LoadExecutable(Compile("layout(local_size_x_id = 0) in; void main() {}")));
  EXPECT_THAT(
      program.FindKernel("main", {.constants = {{0, 5 * lanes}}, .subgroup_size = lanes}).status(),
      IsError(kOutOfRange, absl::StrCat("at most ", 4 * lanes, " invocations")));
}

}  // namespace
}  // namespace halyard::vulkan
