// Stock SPIR-V and the GLSL header, run through the public API.

#include <algorithm>
#include <array>
#include <atomic>
#include <random>
#include <set>
#include <spirv-tools/libspirv.hpp>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "drivers/vulkan/module.h"
#include "drivers/vulkan/normalize.h"
#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

using ::testing::ElementsAre;

class ExecutableTest : public VulkanTest {
 protected:
  void SetUp() override {
    HALYARD_COUNT(vkCreateComputePipelines, pipelines_);
    Open();
  }

  absl::Status FindError(const Image& module, const KernelOptions& options = {}) const {
    return Must(device_.LoadExecutable(module)).FindKernel("main", options).status();
  }

  std::atomic<int> pipelines_ = 0;
};

TEST_F(ExecutableTest, DescriptorsGoBySetThenBindingWhateverTheCompilerOptions) {
  constexpr char kSource[] = R"(
      layout(set = 20, binding = 0) buffer To { uint to[]; };
      layout(set = 2, binding = 900) uniform Scale { uint scale; };
      layout(set = 2, binding = 7) buffer From { uint from[]; };
      layout(push_constant) uniform Push { uint add; };
      void main() { to[0] = from[1] * scale + add; })";
  for (const char* flags : {"", "-O", "-g", "--target-env=vulkan1.0", "--target-env=vulkan1.3"}) {
    const Buffer to = Make({0});
    Run(Load(Compile(kSource, flags)), {}, {Make({0, 5}), Make({100, 0, 0, 0}), to, 3u});
    EXPECT_THAT(Read(to), ElementsAre(503)) << flags;
  }
}

TEST_F(ExecutableTest, UnusedBindingTakesAnArgumentAndAliasesShareOne) {
  const Kernel kernel = Load(Compile(R"(
      layout(binding = 0) buffer Unused { uint unused[]; };
      layout(binding = 1) buffer AsWords { uint words[]; };
      layout(binding = 1) buffer AsPairs { uvec2 pairs[]; };
      void main() { words[0] = pairs[1].y; })"));
  const Buffer both = Make({0, 1, 2, 3});
  Run(kernel, {}, {Make({9}), both});
  EXPECT_THAT(Read(both), ElementsAre(3, 1, 2, 3));
}

TEST_F(ExecutableTest, AnArrayOfDescriptorsTakesABufferForEachElement) {
  constexpr char kSource[] = R"(
      #extension GL_EXT_nonuniform_qualifier : require
      layout(constant_id = 0) const uint kCount = 1;
      layout(binding = 0) $0 From { uint word; } from[$1];
      layout(binding = 1) buffer To { uint to; };
      layout(push_constant) uniform Push { uint last; };
      void main() { to = $2; })";
  const std::vector<Buffer> from = {Make({1, 0, 0, 0}), Make({20, 0, 0, 0}), Make({300, 0, 0, 0})};
  const auto run = [&](const Image& module, const KernelOptions& options) {
    const Buffer to = Make({0});
    Run(Load(module, options), {}, {from[0], from[1], from[2], to, 2u});
    return Read(to).at(0);
  };
  for (const char* kind : {"buffer", "uniform"}) {
    SCOPED_TRACE(kind);
    const auto compile = [&](const char* length, const char* sum) {
      return Compile(absl::Substitute(kSource, kind, length, sum));
    };
    EXPECT_EQ(run(compile("3", "from[0].word + from[2].word"), {}), 301);
    EXPECT_EQ(run(compile("kCount + 1", "from[1].word + from[last].word"), {{{0, 2u}}}), 320);
    const absl::Status unsized =
        FindError(compile("", "from[last].word"), {.array_lengths = {{0, 0, 3}}});
    if (unsized.ok()) {
      EXPECT_EQ(run(compile("", "from[last].word"), {.array_lengths = {{0, 0, 3}}}), 300);
    } else {
      EXPECT_THAT(unsized, IsError(kUnimplemented, "runtimeDescriptorArray"));
    }
    EXPECT_THAT(FindError(compile("3", "from[0].word"), {.array_lengths = {{0, 0, 3}}}),
                IsError(kInvalidArgument, "no unsized array"));
    EXPECT_THAT(FindError(compile("kCount", "from[0].word"), {{{0, 1u << 30}}}),
                IsError(kOutOfRange, "descriptors"));
  }
}

TEST_F(ExecutableTest, AnImageFailsOnlyItsOwnKernel) {
  Image other = Compile("void main() {}");
  std::ranges::copy(std::as_bytes(std::span("next")),
                    std::ranges::search(other, std::as_bytes(std::span("main"))).begin());
  const Executable program = Must(device_.LoadExecutable(Link({other, Compile(R"(
      layout(binding = 2, r32f) uniform image2D picture;
      void main() { imageStore(picture, ivec2(0), vec4(0)); })")})));
  EXPECT_THAT(program.FindKernel("main").status(),
              IsError(kUnimplemented, "binding 2 is an image"));
  Run(Must(program.FindKernel("next")), {}, {});
}

TEST_F(ExecutableTest, DefaultsThatCannotRunRefuseOnlyTheKernelThatKeepsThem) {
  const Image module = Compile(R"(
      layout(constant_id = 0) const uint kTile = 32;
      layout(constant_id = 1) const uint kMany = 2;
      layout(binding = 0) buffer To { uint to; };
      layout(push_constant) uniform Push { uint many[kMany]; };
      shared uint tile[kTile / 64];
      void main() { tile[0] = many[kMany - 1]; to = tile[0]; })");
  EXPECT_THAT(FindError(module), IsError(kInvalidArgument, "array of length 0"));
  const Kernel kernel = Load(module, {{{0, 64u}, {1, 4u}}});
  EXPECT_EQ(kernel.info().argument_bytes, 16);
  const Buffer to = Make({0});
  Run(kernel, {}, {to, Bytes(std::array<uint32_t, 4>{1, 2, 3, 4})});
  EXPECT_THAT(Read(to), ElementsAre(4));
}

// The vendor's compiler gives the expected lengths.
TEST_F(ExecutableTest, SharedMemoryFollowsEveryOperationOnConstants) {
  constexpr const char* kLengths[] = {"a % b",
                                      "-a / b",
                                      "uint(a) % 7u",
                                      "~a",
                                      "a ^ b",
                                      "a >> 2",
                                      "uint(a) >> 27",
                                      "a << (b & 7)",
                                      "a <= b ? 5 : 9",
                                      "uint(a) >= uint(b) ? 5 : 9",
                                      "!flag ? a : b",
                                      "flag == (a > b) ? 3 : 4",
                                      "flag != (a < b) || a == b ? 3 : 4",
                                      "int(int64_t(a) * wide >> 33)",
                                      "int(int8_t(a * 77))",
                                      "int(uint16_t(a * b) / uint16_t(3))",
                                      "(ivec2(a, b) * ivec2(3, 5)).y",
                                      "ivec3(a, b, 1).zxy.y"};
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  for (const char* length : kLengths) {
    const Image module = Compile(absl::Substitute(R"(
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(constant_id = 0) const int a = 1;
        layout(constant_id = 1) const int b = 1;
        layout(constant_id = 2) const bool flag = false;
        layout(constant_id = 3) const int64_t wide = 1;
        layout(binding = 0) buffer To { uint to; };
        const uint kLength = (uint($0) & 1023u) + 1u;
        shared uint tile[kLength];
        void main() { tile[0] = kLength; to = tile[0] + int8_t(to) + int16_t(to); })",
                                                  length));
    for (int round = 0; round < 2; ++round) {
      const int a = static_cast<int>(random() % 2000) - 1000;
      const int b = static_cast<int>(random() % 100) * 2 - 99;
      const Kernel kernel =
          Load(module, {{{0, a}, {1, b}, {2, round * 2}, {3, int64_t{a} * b * 1'000'003}}});
      const Buffer to = Make({0});
      Run(kernel, {}, {to});
      EXPECT_EQ(kernel.info().shared_memory_bytes, 4 * Read(to).at(0))
          << length << " with a = " << a << " and b = " << b;
    }
  }
}

TEST_F(ExecutableTest, UniformBufferMayBeLargerThanItsLimit) {
  const Kernel kernel = Load(Compile(R"(
      layout(binding = 0) uniform From { uint from; };
      layout(binding = 1) buffer To { uint to; };
      void main() { to = from; })"));
  const Buffer to = Make({0});
  Run(kernel, {}, {Make(Words(1 << 20, 8)), to});
  EXPECT_THAT(Read(to), ElementsAre(8));
}

TEST_F(ExecutableTest, PushConstantsMayStartLateAndEndInPaddedStructs) {
  const Kernel kernel = Load(Compile(R"(
      #extension GL_EXT_buffer_reference : require
      #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
      layout(buffer_reference) buffer To { uint at[]; };
      struct Padded { uint64_t wide; uint narrow; };
      layout(push_constant) uniform Push { layout(offset = 16) To to; Padded padded; };
      void main() { to.at[0] = uint(padded.wide >> 32); to.at[1] = padded.narrow; })"));
  const struct {
    uint64_t wide = uint64_t{7} << 32;
    uint32_t narrow = 9;
  } padded;
  const Buffer to = Make({0, 0, 0});
  Run(kernel, {}, {to.Slice(4), Bytes(padded)});
  EXPECT_THAT(Read(to), ElementsAre(0, 7, 9));
}

TEST_F(ExecutableTest, ScalarLayoutPacksAVectorAfterAFloat) {
  const Kernel kernel = Load(Compile(R"(
      #extension GL_EXT_scalar_block_layout : require
      layout(binding = 0, scalar) buffer To { uint first; uvec4 rest; };
      void main() { rest = uvec4(first) + uvec4(1, 2, 3, 4); })"));
  const Buffer to = Make({10, 0, 0, 0, 0});
  Run(kernel, {}, {to});
  EXPECT_THAT(Read(to), ElementsAre(10, 11, 12, 13, 14));
}

TEST_F(ExecutableTest, ConstantsSetTheWorkgroupAndItsSharedMemory) {
  constexpr char kSource[] = R"(
      layout(local_size_x_id = 0) in;
      layout(constant_id = 0) const uint kWidth = 1;
      layout(constant_id = 5) const double kWide = 0.0;
      shared uvec2 tile[kWidth * 2 + 1];
      layout(binding = 0) buffer To { uint to[]; };
      void main() {
        tile[gl_LocalInvocationID.x].x = gl_LocalInvocationID.x + uint(kWide);
        barrier();
        to[gl_LocalInvocationID.x] = tile[kWidth - 1 - gl_LocalInvocationID.x].x;
      })";
  for (const char* flags : {"", "--target-env=vulkan1.3"}) {
    const Kernel kernel = Load(Compile(kSource, flags), {.constants = {{0, 3u}, {5, 10.0}}});
    EXPECT_THAT(kernel.info().workgroup_size, testing::Optional(ElementsAre(3, 1, 1)));
    EXPECT_EQ(kernel.info().shared_memory_bytes, 7 * 8);
    const Buffer to = Make({0, 0, 0});
    Run(kernel, {}, {to});
    EXPECT_THAT(Read(to), ElementsAre(12, 11, 10)) << flags;
  }
}

TEST_F(ExecutableTest, ConstantsThatNoDeviceCouldRunNeverReachTheVendor) {
  const Image module = Compile(R"(
      layout(local_size_x_id = 0) in;
      layout(constant_id = 1) const uint kLength = 1;
      shared uint tile[kLength];
      void main() { tile[gl_LocalInvocationID.x] = 1; })");
  EXPECT_THAT(FindError(module, {{{0, 0u}}}), IsError(kInvalidArgument, "workgroup size of 0"));
  EXPECT_THAT(FindError(module, {{{0, 1u << 20}}}), IsError(kOutOfRange, "1048576 invocations"));
  EXPECT_THAT(FindError(module, {{{1, 0u}}}), IsError(kInvalidArgument, "array of length 0"));
  EXPECT_THAT(FindError(Compile(R"(
                  layout(constant_id = 0) const uint kParts = 1;
                  shared uint tile[64 / kParts];
                  void main() { tile[0] = 1; })"),
                        {{{0, 0u}}}),
              IsError(kInvalidArgument, "length is undefined"));
  EXPECT_THAT(FindError(module, {{{1, 1u << 30}}}), IsError(kOutOfRange, "shared memory"));
  EXPECT_EQ(pipelines_, 0);
}

TEST_F(ExecutableTest, TooManyPushConstantsAreRefused) {
  EXPECT_THAT(FindError(Compile(R"(
                  layout(push_constant) uniform Push { uint many[2048]; };
                  layout(binding = 0) buffer To { uint to; };
                  void main() { to = many[2047]; })")),
              IsError(kOutOfRange, "8192 bytes of push constants"));
}

TEST_F(ExecutableTest, LinkedEntryPointsKeepTheirOwnSizesAndBindings) {
  const Executable program = Must(device_.LoadExecutable(Link({
      Compile(R"(
          layout(local_size_x = 2) in;
          layout(binding = 0) buffer To { uint to; };
          void main() { atomicAdd(to, 1); })"),
      Assemble(R"(
          OpCapability Shader
          OpMemoryModel Logical GLSL450
          OpEntryPoint GLCompute %main "other"
          OpExecutionMode %main LocalSize 5 1 1
          OpDecorate %size BuiltIn WorkgroupSize
          %void = OpTypeVoid
          %uint = OpTypeInt 32 0
          %uvec3 = OpTypeVector %uint 3
          %one = OpConstant %uint 1
          %five = OpConstant %uint 5
          %size = OpConstantComposite %uvec3 %five %one %one
          %Main = OpTypeFunction %void
          %main = OpFunction %void None %Main
          %start = OpLabel
          OpReturn
          OpFunctionEnd)"),
  })));
  const KernelInfo other = Must(program.FindKernel("other")).info();
  EXPECT_THAT(other.workgroup_size, testing::Optional(ElementsAre(5, 1, 1)));
  EXPECT_THAT(other.parameters, testing::IsEmpty());
  const Buffer invocations = Make({0});
  Run(Must(program.FindKernel("main")), {}, {invocations});
  EXPECT_THAT(Read(invocations), ElementsAre(2));
}

TEST_F(ExecutableTest, OneOfFiveHundredEntryPointsBuildsOnePipeline) {
  std::string entry_points;
  std::string modes;
  std::string constants;
  std::string functions;
  for (int i = 0; i < 500; ++i) {
    absl::SubstituteAndAppend(&entry_points, "OpEntryPoint GLCompute %f$0 \"k$0\" %to\n", i);
    absl::SubstituteAndAppend(&modes, "OpExecutionMode %f$0 LocalSize 1 1 1\n", i);
    absl::SubstituteAndAppend(&constants, "%c$0 = OpConstant %uint $0\n", i);
    absl::SubstituteAndAppend(&functions, R"(
        %f$0 = OpFunction %void None %Main
        %l$0 = OpLabel
        %p$0 = OpAccessChain %UintPtr %to %c0
        OpStore %p$0 %c$0
        OpReturn
        OpFunctionEnd)",
                              i);
  }
  const Executable program = Must(device_.LoadExecutable(Assemble(
      absl::StrCat("OpCapability Shader\nOpMemoryModel Logical GLSL450\n", entry_points, modes, R"(
      OpDecorate %To Block
      OpMemberDecorate %To 0 Offset 0
      OpDecorate %to DescriptorSet 0
      OpDecorate %to Binding 0
      %void = OpTypeVoid
      %Main = OpTypeFunction %void
      %uint = OpTypeInt 32 0
      %To = OpTypeStruct %uint
      %ToPtr = OpTypePointer StorageBuffer %To
      %UintPtr = OpTypePointer StorageBuffer %uint
      %to = OpVariable %ToPtr StorageBuffer
      )",
                   constants, functions))));
  EXPECT_EQ(program.info().kernels.size(), 500);
  EXPECT_EQ(pipelines_, 0);
  const Buffer to = Make({0});
  Run(Must(program.FindKernel("k321")), {}, {to});
  Run(Must(program.FindKernel("k321")), {}, {to});
  EXPECT_THAT(Read(to), ElementsAre(321));
  EXPECT_EQ(pipelines_, 1);
}

TEST_F(ExecutableTest, FillKernelIsBuiltOnlyForAPatternThatNeedsIt) {
  const Buffer to = Make({0, 0, 0, 0});
  Must(queue_.Fill(to.Slice(1, 14), uint8_t{1}));
  Must(queue_.Fill(to, uint64_t{0x0000000500000005}));
  EXPECT_EQ(pipelines_, 0);
  Must(queue_.Fill(to.Slice(8), uint64_t{0x0000000200000001}));
  Must(queue_.Fill(to.Slice(8), uint64_t{0x0000000400000003}));
  Must(queue_.Finish());
  EXPECT_THAT(Read(to), ElementsAre(5, 5, 3, 4));
  EXPECT_EQ(pipelines_, 1);
}

TEST_F(ExecutableTest, LaunchShapesBuildOnePipelineEachEvenWithoutNames) {
  const Kernel kernel = Load(CompileOnHeader(R"(
      HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;
      HALYARD_DYNAMIC_SHARED(uvec2, tile);
      HALYARD_ARGUMENTS { UintPtr to; };
      void main() {
        tile[0].x = tile.length();
        barrier();
        args.to.at[0] = gl_WorkGroupSize.y;
        args.to.at[1] = tile[0].x;
      })",
                                             "-O"));
  EXPECT_THAT(kernel.info().constants, testing::IsEmpty());
  const Buffer to = Make({0, 0});
  Run(kernel, {.workgroup_size = {2, 3}, .shared_memory_bytes = 17}, {to});
  EXPECT_THAT(Read(to), ElementsAre(3, 3));
  Run(kernel, {}, {to});
  EXPECT_THAT(Read(to), ElementsAre(1, 1));
  Run(kernel, {.workgroup_size = {2, 3}, .shared_memory_bytes = 24}, {to});
  EXPECT_THAT(Read(to), ElementsAre(3, 3));
  EXPECT_EQ(pipelines_, 2);
}

TEST_F(ExecutableTest, SharedArraySizedByTheLaunchCountsAgainstTheLimit) {
  const Kernel kernel = Load(CompileOnHeader(R"(
      HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;
      shared vec4 tile[gl_WorkGroupSize.x * 256];
      void main() { tile[gl_LocalInvocationID.x] = vec4(1); })"));
  EXPECT_THAT(queue_.Dispatch(kernel, {.workgroup_size = {128}}),
              IsError(kOutOfRange, "524288 bytes of shared memory"));
}

TEST_F(ExecutableTest, HeaderKernelsMayAlsoHaveDescriptorsAndGlobals) {
  const Executable program = Must(device_.LoadExecutable(CompileOnHeader(R"(
      layout(set = 1, binding = 4) buffer From { uint from; };
      HALYARD_GLOBALS { uint total; uvec4 last; };
      HALYARD_ARGUMENTS { UintPtr maybe; UintPtr to; };
      void main() {
        total += from;
        last.w = total;
        HALYARD_ADVANCE(UintPtr, args.to, 4).at[0] = HALYARD_IS_NULL(args.maybe) ? total : 0;
      })")));
  const Kernel kernel = Must(program.FindKernel("main"));
  const Buffer to = Make({0, 0});
  Run(kernel, {}, {Make({4}), to, to});
  Run(kernel, {}, {Make({5}), nullptr, to});
  EXPECT_THAT(Read(to), ElementsAre(0, 9));
  Words last(4, 1);
  Must(queue_.Download(std::as_writable_bytes(std::span(last)), Must(program.FindGlobal("last"))));
  EXPECT_THAT(last, ElementsAre(0, 0, 0, 9));
}

// Links a kernel `main` and a kernel `next`, which declare their globals as they like.
Image LinkWithGlobals(const std::string& main, const std::string& next) {
  const auto compile = [](const std::string& globals) {
    return CompileOnHeader("HALYARD_GLOBALS {" + globals + "}; void main() { total += 1; }");
  };
  Image renamed = compile(next);
  const auto name = std::as_bytes(std::span("main"));
  std::ranges::copy(std::as_bytes(std::span("next")), std::ranges::search(renamed, name).begin());
  return Link({compile(main), renamed});
}

TEST_F(ExecutableTest, GlobalsOfOneNameAreOneVariableWhereverEachKernelPutsIt) {
  const Executable program = Must(device_.LoadExecutable(
      LinkWithGlobals("uint total; vec4 first;", "uint second[9]; uint total;")));
  Run(Must(program.FindKernel("main")), {}, {});
  Run(Must(program.FindKernel("next")), {}, {});
  const Buffer total = Make({0});
  Must(queue_.Copy(total, Must(program.FindGlobal("total"))));
  Must(queue_.Finish());
  EXPECT_THAT(Read(total), ElementsAre(2));
}

TEST_F(ExecutableTest, GlobalsOfOneNameAndTwoSizesAreRefused) {
  EXPECT_THAT(device_.LoadExecutable(LinkWithGlobals("uint total;", "uvec2 total;")).status(),
              IsError(kInvalidArgument, "'total' has 8 bytes here and 4"));
}

TEST_F(ExecutableTest, ArgumentPointersCanBePassedToFunctions) {
  const Kernel kernel = Load(CompileOnHeader(R"(
      HALYARD_ARGUMENTS { UintPtr to; uint value; };
      void Store(UintPtr to, uint value) { to.at[0] = value; }
      void main() { Store(args.to, args.value); })"));
  const Buffer to = Make({0});
  Run(kernel, {}, {to, 6u});
  EXPECT_THAT(Read(to), ElementsAre(6));
}

TEST_F(ExecutableTest, AddressesAreAccessedAtTheirOwnAlignmentWhateverTheCompilerClaims) {
  const Image module = CompileOnHeader(R"(
      layout(buffer_reference, buffer_reference_align = 8) buffer Table { UintPtr at[]; };
      HALYARD_ARGUMENTS { UintPtr word; Vec4Ptr vector; Table table; };
      void main() {
        args.vector.at[0] = vec4(1);
        args.table.at[0] = args.word;
      })");
  queue_ = {};
  device_ = {};
  std::string assembly;
  HALYARD_INTERCEPT(vkCreateShaderModule, [&](auto next, auto device, auto info, auto... rest) {
    spvtools::SpirvTools(SPV_ENV_VULKAN_1_2)
        .Disassemble(info->pCode, info->codeSize / 4, &assembly);
    return next(device, info, rest...);
  });
  Open();
  const Kernel kernel = Load(module);
  std::multiset<std::string> claims;
  for (const absl::string_view line : absl::StrSplit(assembly, '\n')) {
    if (const size_t at = line.find("Aligned"); at != line.npos) claims.emplace(line.substr(at));
  }
  // Three addresses are loaded and one is stored, and then there is the vector.
  EXPECT_THAT(claims,
              ElementsAre("Aligned 16", "Aligned 8", "Aligned 8", "Aligned 8", "Aligned 8"));
  EXPECT_EQ(kernel.info().parameters[2].buffer_alignment_bytes, 8);
}

TEST_F(ExecutableTest, NoAccessClaimsLessThanTheAlignmentOfItsScalars) {
  const Image image = CompileOnHeader(R"(
      layout(buffer_reference, buffer_reference_align = 4) buffer Count { uint count; };
      HALYARD_ARGUMENTS { Count both[2]; };
      void main() { Count copy[2] = args.both; ++copy[1].count; })");
  const Module module(Must(Normalize(image, /*keeps_printf=*/false)));
  int claims = 0;
  for (const Instruction access : module.instructions()) {
    const bool stores = access.op() == spv::OpStore;
    if ((!stores && access.op() != spv::OpLoad) || access.size() != (stores ? 5 : 6)) continue;
    const uint32_t type = module.PointeeOf(access[stores ? 1 : 3]);
    EXPECT_GE(access.words().back(), module.Definition(type).op() == spv::OpTypeInt ? 4 : 8);
    ++claims;
  }
  EXPECT_GE(claims, 3);
}

TEST_F(ExecutableTest, VectorPointerRefusesAMisalignedBuffer) {
  const Kernel kernel = Load(CompileOnHeader(R"(
      HALYARD_ARGUMENTS { Vec4Ptr to; };
      void main() { args.to.at[0] = vec4(1); })"));
  EXPECT_THAT(queue_.Dispatch(kernel, {}, {Make(Words(8)).Slice(4)}),
              IsError(kInvalidArgument, "16"));
}

}  // namespace
}  // namespace halyard::vulkan
