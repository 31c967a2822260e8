// What is read from SPIR-V without a device, and what is refused.

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include "drivers/common/testing/traits.h"
#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using enum ParameterKind;

constexpr char kEverything[] = R"(
    layout(local_size_x = 8, local_size_y_id = 3) in;
    layout(constant_id = 1) const bool kFlag = true;
    shared float tile[gl_WorkGroupSize.x][gl_WorkGroupSize.y + 2];
    layout(binding = 2) uniform Scale { float scale; } uniforms;
    struct Pair { uint number; vec2 both[2]; };
    HALYARD_GLOBALS { float bias; Pair pairs[3]; };
    HALYARD_ARGUMENTS { uint count; Vec2Ptr to; Pair pair; };
    void main() {
      tile[0][1] = kFlag ? bias : uniforms.scale;
      args.to.at[args.count] = args.pair.both[1] * tile[1][0];
    })";

absl::Status InspectError(const Image& module) { return InspectExecutable(module).status(); }

TEST(ReflectionTest, ReadsParametersConstantsSharedMemoryAndGlobals) {
  const ExecutableInfo info = Must(InspectExecutable(CompileOnHeader(kEverything))).at(0);
  const KernelInfo& kernel = info.kernels.at(0);
  constexpr NumberKind kNoNumber = NumberKind::kUnknown;
  constexpr NumberKind kInteger = NumberKind::kInteger;
  const auto parameter = [](const char* name, ParameterKind kind, uint32_t offset, uint32_t size,
                            uint32_t alignment, NumberKind number, Mutability mutability,
                            uint32_t binding = 0) {
    return FieldsAre(name, kind, offset, size, alignment, number, mutability, 0, binding, 0, 0,
                     false);
  };
  EXPECT_THAT(
      kernel.parameters,
      ElementsAre(parameter("uniforms", kDescriptor, 0, 0, 1, kNoNumber, Mutability::kConst, 2),
                  parameter("count", kValue, 0, 4, 1, kInteger, Mutability::kUnknown),
                  parameter("to", kPointer, 8, 8, 8, kNoNumber, Mutability::kMutable),
                  parameter("pair", kValue, 16, 24, 1, kNoNumber, Mutability::kUnknown)));
  EXPECT_EQ(kernel.argument_bytes, 40);
  EXPECT_TRUE(kernel.sizes_depend_on_constants);
  EXPECT_THAT(kernel.workgroup_size, testing::Optional(ElementsAre(8, 1, 1)));
  EXPECT_EQ(kernel.shared_memory_bytes, 8 * 3 * 4);
  EXPECT_THAT(kernel.constants,
              ElementsAre(FieldsAre("kFlag", 1, 4, kInteger), FieldsAre("", 3, 4, kInteger)));
  EXPECT_THAT(info.globals,
              ElementsAre(FieldsAre("bias", 4, false), FieldsAre("pairs", 72, false)));
}

TEST(ReflectionTest, ScalarsAndConstantsAreIntegersOrFloatsButForAnUnsignedShort) {
  const Image module = Compile(R"(
      #extension GL_EXT_shader_explicit_arithmetic_types : require
      layout(constant_id = 0) const float kScale = 1;
      layout(constant_id = 1) const int kCount = 1;
      layout(constant_id = 2) const uint16_t kBits = uint16_t(1);
      layout(push_constant) uniform Push {
        float a; int b; double c; uint64_t d; float16_t e; int16_t f; uint16_t g; uint8_t h; vec2 i;
      };
      shared float sum;
      void main() { sum = a * kScale * kCount * kBits; })");
  const KernelInfo kernel = Must(InspectExecutable(module)).at(0).kernels.at(0);
  EXPECT_EQ(common::TraitsOf(kernel), "float integer float integer float integer ? integer ?");
  EXPECT_THAT(kernel.constants, ElementsAre(FieldsAre("kScale", 0, 4, NumberKind::kFloat),
                                            FieldsAre("kCount", 1, 4, NumberKind::kInteger),
                                            FieldsAre("kBits", 2, 2, NumberKind::kUnknown)));
}

TEST(ReflectionTest, SharedMemoryCountsThePaddingOfStd430) {
  const auto measure = [](const std::string& declarations) {
    const Image module = Compile(declarations + "void main() { last = 1; }");
    return Must(InspectExecutable(module)).at(0).kernels.at(0).shared_memory_bytes;
  };
  EXPECT_EQ(measure("shared vec3 tile[2730];\n#define last tile[0].x\n"), 43680);
  EXPECT_EQ(measure("shared mat3 m;\n#define last m[0].x\n"), 48);
  EXPECT_EQ(measure("struct S { bool a; vec2 b; float c; }; shared S s[2];\n#define last s[0].c\n"),
            48);
}

TEST(ReflectionTest, AKernelThatTakesAnImageIsListedWithThatProblem) {
  const ExecutableInfo info = Must(InspectExecutable(Compile(R"(
      layout(set = 1, binding = 2, r32f) uniform image2D picture;
      void main() { imageStore(picture, ivec2(0), vec4(0)); })")))
                                  .at(0);
  EXPECT_EQ(info.kernels.at(0).name, "main");
  EXPECT_THAT(info.kernels.at(0).problem, testing::HasSubstr("set 1, binding 2 is an image"));
}

TEST(ReflectionTest, DescriptorsKeepTheirSetsAndBindingsWithoutNames) {
  const KernelInfo kernel = Must(InspectExecutable(Compile(R"(
      layout(set = 3, binding = 2) buffer To { uint to; };
      layout(binding = 1) buffer Unused { uint unused; };
      layout(binding = 5) buffer From { uint word; } from[2];
      void main() { to = from[1].word; })",
                                                           "-O")))
                                .at(0)
                                .kernels.at(0);
  std::vector<std::array<uint32_t, 4>> places;
  places.reserve(kernel.parameters.size());
  for (const ParameterInfo& each : kernel.parameters) {
    places.push_back({each.set, each.binding, each.array_index, each.array_length});
  }
  EXPECT_THAT(places, ElementsAre(ElementsAre(0, 5, 0, 2), ElementsAre(0, 5, 1, 2),
                                  ElementsAre(3, 2, 0, 0)));
  EXPECT_FALSE(kernel.sizes_depend_on_constants);
}

TEST(ReflectionTest, RefusesGlobalsThatCannotBeFoundOrSized) {
  constexpr char kNamed[] = "HALYARD_GLOBALS { uint total; }; void main() { total = 1; }";
  EXPECT_THAT(InspectError(CompileOnHeader(kNamed, "-O")),
              IsError(kInvalidArgument, "lost their names"));
  EXPECT_THAT(InspectError(CompileOnHeader("HALYARD_GLOBALS { uint rest[]; }; "
                                           "void main() { rest[gl_WorkGroupID.x] = 1; }")),
              IsError(kInvalidArgument, "'rest' must have a fixed size"));
}

TEST(ReflectionTest, RefusesAKernelThatAssignsToItsArguments) {
  EXPECT_THAT(InspectError(CompileOnHeader("HALYARD_ARGUMENTS { uint count; }; "
                                           "void main() { --args.count; }")),
              IsError(kInvalidArgument, "assigns to its arguments"));
}

TEST(ReflectionTest, RefusesArgumentsThatOverlapOrAreMisaligned) {
  const Image module = CompileOnHeader(R"(
      HALYARD_ARGUMENTS { UintPtr to; layout(offset = 1236) uint number; };
      void main() { args.to.at[0] = args.number; })");
  for (const uint32_t offset : {0, 4, 9}) {
    Words words(module.size() / sizeof(uint32_t));
    std::memcpy(words.data(), module.data(), module.size());
    std::ranges::replace(words, 1236, offset);
    EXPECT_THAT(InspectExecutable(std::as_bytes(std::span(words))).status(),
                testing::AnyOf(IsError(kInvalidArgument, "aligned"),
                               IsError(kInvalidArgument, "overlaps")));
  }
}

TEST(ReflectionTest, RefusesAGraphicsShader) {
  EXPECT_THAT(InspectError(Compile("void main() {}", "-fshader-stage=fragment")),
              IsError(kInvalidArgument, "no compute entry point"));
}

TEST(ReflectionTest, RefusesAnOpenClKernel) {
  EXPECT_THAT(InspectError(Assemble(R"(
                  OpCapability Addresses
                  OpCapability Kernel
                  OpMemoryModel Physical64 OpenCL
                  OpEntryPoint Kernel %main "main"
                  %void = OpTypeVoid
                  %Main = OpTypeFunction %void
                  %main = OpFunction %void None %Main
                  %start = OpLabel
                  OpReturn
                  OpFunctionEnd)")),
              IsError(kInvalidArgument, "not valid for Vulkan"));
}

TEST(ReflectionTest, RefusesTheOtherByteOrder) {
  Image module = Compile("void main() {}");
  for (auto word = module.begin(); word != module.end(); word += 4) std::reverse(word, word + 4);
  EXPECT_THAT(InspectError(module), IsError(kInvalidArgument, "byte order"));
}

TEST(ReflectionTest, RefusesAModuleCutOffAnywhere) {
  const Image module = Compile("void main() {}");
  for (size_t size = 4; size < module.size(); ++size) {
    const absl::StatusOr<std::vector<ExecutableInfo>> info =
        InspectExecutable(std::span(module).first(size));
    EXPECT_THAT(info.status(), IsError(kInvalidArgument, "SPIR-V")) << size;
  }
}

TEST(ReflectionTest, MutatedModulesAreReadOrRefused) {
  const int seed = GTEST_FLAG_GET(random_seed);
  SCOPED_TRACE(testing::Message() << "--gtest_random_seed=" << seed);
  std::mt19937 random(seed);
  const Image module = CompileOnHeader(kEverything);
  int refused = 0;
  constexpr int kRounds = 4000;
  for (int round = 0; round < kRounds; ++round) {
    Words words(module.size() / sizeof(uint32_t));
    std::memcpy(words.data(), module.data(), module.size());
    uint32_t& word = words[1 + random() % (words.size() - 1)];
    // Small numbers and other words are often valid ids, and get past the validator.
    const uint32_t choices[] = {word ^ 1u << random() % 32, static_cast<uint32_t>(random() % 128),
                                words[random() % words.size()], ~0u};
    word = choices[random() % std::size(choices)];
    const absl::Status status = InspectExecutable(std::as_bytes(std::span(words))).status();
    ASSERT_TRUE(status.ok() || absl::IsInvalidArgument(status)) << round << ": " << status;
    refused += status.ok() ? 0 : 1;
  }
  EXPECT_GT(refused, kRounds / 2);
  EXPECT_LT(refused, kRounds);
}

}  // namespace
}  // namespace halyard::vulkan
