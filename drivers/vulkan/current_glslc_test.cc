// Modules from a glslc that is newer than the system's validator and Vulkan headers. These tests
// run on an old lavapipe and on a current one.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <numeric>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

class CurrentGlslcTest : public VulkanTest {
 protected:
  static constexpr uint32_t kInvocations = 32;
  // What invocation `i` must write.
  using Expected = std::function<uint32_t(uint32_t i)>;

  CurrentGlslcTest() {
    HALYARD_INTERCEPT(vkEnumerateDeviceExtensionProperties,
                      [this](auto next, VkPhysicalDevice device, const char* layer, uint32_t* count,
                             VkExtensionProperties* extensions) {
                        const VkResult result = next(device, layer, count, extensions);
                        for (uint32_t i = 0; extensions != nullptr && i < *count; ++i) {
                          offered_.insert(extensions[i].extensionName);
                        }
                        return result;
                      });
    Open();
  }

  // Compiles `source` after these extensions and the declarations of `to` and `i`.
  static Image Shader(std::initializer_list<const char*> extensions, const char* source,
                      std::string_view flags = "") {
    std::string text;
    for (const char* extension : extensions) {
      absl::StrAppend(&text, "#extension GL_", extension, " : require\n");
    }
    absl::StrAppend(&text, "layout(local_size_x = ", kInvocations, ") in;\n",
                    "layout(binding = 0) buffer To { uint to[]; };\n",
                    "#define i gl_LocalInvocationIndex\n", source);
    return Compile(text, flags);
  }

  // The same for what GLSL cannot say. `body` computes %result from %i.
  static Image AssembleShader(const char* capabilities, const std::string& modes,
                              const char* body) {
    return Assemble(absl::Substitute(R"(
        OpCapability Shader
        $0
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %index %to
        OpExecutionMode %main LocalSize 32 1 1
        $1
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %Array ArrayStride 4
        OpDecorate %To Block
        OpMemberDecorate %To 0 Offset 0
        OpDecorate %to DescriptorSet 0
        OpDecorate %to Binding 0
        %void = OpTypeVoid
        %Main = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %bool = OpTypeBool
        %float = OpTypeFloat 32
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %Array = OpTypeRuntimeArray %uint
        %To = OpTypeStruct %Array
        %ToPtr = OpTypePointer StorageBuffer %To
        %WordPtr = OpTypePointer StorageBuffer %uint
        %IndexPtr = OpTypePointer Input %uint
        %to = OpVariable %ToPtr StorageBuffer
        %index = OpVariable %IndexPtr Input
        %main = OpFunction %void None %Main
        %start = OpLabel
        %i = OpLoad %uint %index
        %word = OpAccessChain %WordPtr %to %zero %i
        $2
        OpStore %word %result
        OpReturn
        OpFunctionEnd)",
                                     capabilities, modes, body));
  }

  // Adds the instructions of NonSemantic.Shader.DebugInfo.100, for which glslc has no option.
  static Image CompileForDebuggers(std::string_view source) {
    return RunTool("'" HALYARD_GLSLANG "' --quiet -gVS --target-env vulkan1.2 -S comp", {source});
  }

  absl::StatusOr<Kernel> Find(const Image& module, const KernelOptions& options = {}) const {
    const absl::StatusOr<Executable> executable = device_.LoadExecutable(module);
    return executable.ok() ? executable->FindKernel("main", options) : executable.status();
  }

  static Words Tabulate(const Expected& expected) {
    Words words(kInvocations);
    std::iota(words.begin(), words.end(), 0);
    std::ranges::transform(words, words.begin(), expected);
    return words;
  }

  void ExpectResult(const Kernel& kernel, const Expected& expected) const {
    const Buffer to = Make(Words(kInvocations, kUnwritten));
    Run(kernel, {}, {to});
    EXPECT_EQ(Read(to), Tabulate(expected));
  }

  // Expects the result if the device lists `extension`, and otherwise a refusal that names it.
  void ExpectResultWith(const std::string& extension, const Image& module,
                        const Expected& expected) const {
    ASSERT_TRUE(offered_.contains(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME));
    if (offered_.contains(extension)) {
      ExpectResult(Load(module), expected);
    } else {
      EXPECT_THAT(Find(module).status(), IsError(kUnimplemented, extension));
    }
  }

  static uint32_t Identity(uint32_t i) { return i; }
  uint32_t subgroup_size() const { return device_.info().subgroup_size; }

  static constexpr uint32_t kUnwritten = 1000;
  std::set<std::string> offered_;  // As the vendor lists them, not as the driver reports them.
};

TEST_F(CurrentGlslcTest, SourceLanguageThatTheValidatorMayNotKnowNeedsNothing) {
  for (const char* language : {"Slang", "WGSL", "Zig"}) {
    const Image module = AssembleShader("", absl::StrCat("OpSource ", language, " 1"),
                                        "%result = OpCopyObject %uint %i");
    ExpectResult(Load(module), Identity);
  }
}

TEST_F(CurrentGlslcTest, ArrayThatIsEmptyByDefaultIsRefusedOnlyWithTheDefaults) {
  const Executable executable = Must(device_.LoadExecutable(Shader({}, R"(
      layout(constant_id = 0) const uint kBytes = 0;
      shared uint words[kBytes / 4];
      void main() { words[i] = i; barrier(); to[i] = words[31 - i]; })")));
  EXPECT_EQ(executable.FindKernel("main").status().code(), kInvalidArgument);
  const Kernel kernel = Must(executable.FindKernel("main", {.constants = {{0, 128U}}}));
  EXPECT_EQ(kernel.info().shared_memory_bytes, 128U);
  ExpectResult(kernel, [](uint32_t i) { return 31 - i; });
}

TEST_F(CurrentGlslcTest, SharedMemoryIsCountedThroughEveryOperationOnConstants) {
  const Image module = Shader({}, R"(
      layout(constant_id = 0) const uint kCount = 33;
      shared uint words[kCount > 8 ? ((kCount + 7) >> 3 << 3 | 1) ^ 3 : ~kCount % 5 + 1];
      void main() { words[i] = i; barrier(); to[i] = words[i]; })");
  const Kernel kernel = Load(module);
  EXPECT_EQ(kernel.info().shared_memory_bytes, 42U * 4);
  ExpectResult(kernel, Identity);
  EXPECT_THAT(Find(module, {.constants = {{0, 99'999U}}}).status(), IsError(kOutOfRange, "400008"));
}

TEST_F(CurrentGlslcTest, ConstantThatTheOptimizerRemovedIsPassedOverOnRequest) {
  const Image module = Shader({}, R"(
      layout(constant_id = 3) const uint kUnused = 0;
      layout(constant_id = 4) const uint kStep = 0;
      void main() { to[i] = i * kStep; })",
                              "-O");
  KernelOptions options = {.constants = {{3, 9U}, {4, 5U}}};
  EXPECT_THAT(Find(module, options).status(), IsError(kInvalidArgument, "no constant 3"));
  options.ignore_unknown_constants = true;
  ExpectResult(Load(module, options), [](uint32_t i) { return i * 5; });
}

TEST_F(CurrentGlslcTest, DescriptorsThatTheOptimizerLeftHaveTheirSetsAndBindings) {
  const Kernel kernel = Load(Shader({}, R"(
      layout(binding = 1) buffer Unused { uint unused[]; };
      layout(set = 2, binding = 5) buffer From { uint from[]; };
      void main() { to[i] = from[i] + 1; })",
                                    "-O"));
  const std::vector<ParameterInfo>& parameters = kernel.info().parameters;
  ASSERT_EQ(parameters.size(), 2U);
  EXPECT_EQ((Words{parameters[0].set, parameters[0].binding}), (Words{0, 0}));
  EXPECT_EQ((Words{parameters[1].set, parameters[1].binding}), (Words{2, 5}));
  const Buffer to = Make(Words(kInvocations));
  Run(kernel, {}, {to, Make(Tabulate(Identity))});
  EXPECT_EQ(Read(to), Tabulate([](uint32_t i) { return i + 1; }));
}

TEST_F(CurrentGlslcTest, ConstantSetsTheWorkgroupSizeInEitherVersionOfSpirv) {
  for (const char* flags : {"--target-env=vulkan1.2", "--target-env=vulkan1.3"}) {
    const Image module = Compile(R"(
        layout(local_size_x_id = 6) in;
        layout(binding = 0) buffer To { uint to[]; };
        void main() { to[gl_LocalInvocationIndex] = gl_WorkGroupSize.x; })",
                                 flags);
    ExpectResult(Load(module, {.constants = {{6, 20U}}}),
                 [](uint32_t i) { return i < 20 ? 20 : kUnwritten; });
  }
}

TEST_F(CurrentGlslcTest, NonuniformIndexIntoABufferNeedsNothing) {
  const Image module =
      Shader({"EXT_nonuniform_qualifier"}, "void main() { to[nonuniformEXT(31 - i)] = i; }");
  ExpectResult(Load(module), [](uint32_t i) { return 31 - i; });
}

TEST_F(CurrentGlslcTest, AddressesNeedTheSameAlignmentAsFromAnOldGlslc) {
  const Kernel kernel = Load(CompileOnHeader(R"(
      HALYARD_POINTER(Loose, uvec2, 4);
      HALYARD_ARGUMENTS { UintPtr to; Loose from; Uvec4Ptr wide; };
      void main() { args.to.at[0] = (args.from.at[0] + args.wide.at[0].xy).y; })"));
  EXPECT_EQ(kernel.info().parameters.at(0).buffer_alignment_bytes, 4U);
  EXPECT_EQ(kernel.info().parameters.at(1).buffer_alignment_bytes, 4U);
  const Buffer words = Make({1, 20, 300, 4000});
  Run(kernel, {}, {words.Slice(12), words.Slice(4), words});
  EXPECT_EQ(Read(words), (Words{1, 20, 300, 320}));
}

TEST_F(CurrentGlslcTest, DebugInformationNeedsNothing) {
  constexpr char kSource[] = R"(
      #version 460
      layout(local_size_x = 32) in;
      layout(binding = 0) buffer To { uint to[]; };
      struct Pair { uint left; uint right; };
      uint Sum(Pair pair) { return pair.left + pair.right; }
      void main() { to[gl_LocalInvocationIndex] = Sum(Pair(gl_LocalInvocationIndex, 7)); })";
  const auto expected = [](uint32_t i) { return i + 7; };
  ExpectResult(Load(CompileForDebuggers(kSource)), expected);
}

TEST_F(CurrentGlslcTest, DebugInformationWithForwardReferencesNeedsNothing) {
  // A type that refers to itself makes glslang use SPV_KHR_relaxed_extended_instruction.
  constexpr char kSource[] = R"(
      #version 460
      #extension GL_EXT_buffer_reference : require
      layout(buffer_reference) buffer Link;
      layout(buffer_reference) buffer Link { Link next; uint value; };
      layout(push_constant) uniform Push { Link first; };
      void main() { first.value += 5; })";
  const Buffer link = Make({0, 0, 2, 0});
  Run(Load(CompileForDebuggers(kSource)), {}, {link});
  EXPECT_EQ(Read(link), (Words{0, 0, 7, 0}));
}

TEST_F(CurrentGlslcTest, Spirv16RunsWithItsDotProductAndZeroedSharedMemory) {
  const Image module = Shader({"EXT_integer_dot_product", "EXT_null_initializer"}, R"(
      shared uint zeros[32] = {};
      void main() { to[i] = zeros[i] + dotPacked4x8EXT(i * 0x01000001u, 0x03000004u); })",
                              "--target-env=vulkan1.3");
  ExpectResult(Load(module), [](uint32_t i) { return i * 7; });
}

TEST_F(CurrentGlslcTest, CooperativeMatrixIsLoadedScaledAndStored) {
  // Each subgroup stores the same 8 by 8 tile.
  const Image module = Shader({"KHR_cooperative_matrix", "KHR_memory_scope_semantics"}, R"(
      shared uint tile[64];
      void main() {
        tile[i] = i;
        tile[i + 32] = 0;
        barrier();
        coopmat<uint, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> matrix;
        coopMatLoad(matrix, tile, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
        barrier();
        coopMatStore(matrix * 3u, tile, 0, 8, gl_CooperativeMatrixLayoutColumnMajor);
        barrier();
        to[i] = tile[i % 8 * 8 + i / 8];
      })");
  ExpectResultWith("VK_KHR_cooperative_matrix", module, [](uint32_t i) { return i * 3; });
}

TEST_F(CurrentGlslcTest, MatrixOfAWholeWorkgroupIsUnimplementedOnLavapipe) {
  const Image module =
      Shader({"KHR_cooperative_matrix", "KHR_memory_scope_semantics", "NV_cooperative_matrix2"}, R"(
      #pragma use_vulkan_memory_model
      #define Matrix coopmat<uint, gl_ScopeWorkgroup, 8, 8, gl_MatrixUseAccumulator>
      void main() { coopMatStore(Matrix(1), to, 0, 8, gl_CooperativeMatrixLayoutRowMajor); })",
             "--target-env=vulkan1.3");
  EXPECT_THAT(Find(module).status(), IsError(kUnimplemented, "_cooperative_matrix"));
}

TEST_F(CurrentGlslcTest, SubgroupRotates) {
  const Image module =
      Shader({"KHR_shader_subgroup_rotate"}, "void main() { to[i] = subgroupRotate(i, 3); }");
  ExpectResultWith("VK_KHR_shader_subgroup_rotate", module, [size = subgroup_size()](uint32_t i) {
    return i / size * size + (i + 3) % size;
  });
}

TEST_F(CurrentGlslcTest, InvocationsReconvergeMaximally) {
  const Image module = Shader({"EXT_maximal_reconvergence", "KHR_shader_subgroup_arithmetic"}, R"(
      void main() [[maximally_reconverges]] {
        uint count = 0;
        if (i % 2 == 0) count = subgroupAdd(1u);
        to[i] = count + subgroupAdd(100u);
      })");
  ExpectResultWith(
      "VK_KHR_shader_maximal_reconvergence", module,
      [size = subgroup_size()](uint32_t i) { return 100 * size + (i % 2 == 0 ? size / 2 : 0); });
}

TEST_F(CurrentGlslcTest, ExpectAndAssumeChangeNoResult) {
  const Image module = Shader({"EXT_expect_assume"}, R"(
      void main() { assumeEXT(i < 32); to[i] = expectEXT(i, 5u); })");
  ExpectResultWith("VK_KHR_shader_expect_assume", module, Identity);
}

TEST_F(CurrentGlslcTest, FloatControls2KeepsNans) {
  // With no fast-math flag, the compiler may not take 0 / 0 to be 1.
  const Image module =
      AssembleShader("OpCapability FloatControls2 OpExtension \"SPV_KHR_float_controls2\"",
                     "OpExecutionModeId %main FPFastMathDefault %float %zero", R"(
      %number = OpConvertUToF %float %i
      %quotient = OpFDiv %float %number %number
      %is_nan = OpIsNan %bool %quotient
      %result = OpSelect %uint %is_nan %one %zero)");
  ExpectResultWith("VK_KHR_shader_float_controls2", module,
                   [](uint32_t i) { return i == 0 ? 1 : 0; });
}

TEST_F(CurrentGlslcTest, SharedBlocksOverlapAndCountAsTheLargest) {
  const Image module = Shader({"EXT_shared_memory_block"}, R"(
      shared Singles { uint singles[32]; };
      shared Pairs { uvec2 pairs[24]; };
      void main() { singles[i] = i; barrier(); to[i] = pairs[i / 2].y; })");
  const std::string extension = "VK_KHR_workgroup_memory_explicit_layout";
  ExpectResultWith(extension, module, [](uint32_t i) { return i | 1; });
  if (offered_.contains(extension)) {
    EXPECT_EQ(Load(module).info().shared_memory_bytes, 192U);
  }
}

TEST_F(CurrentGlslcTest, FloatAtomicsFindTheLeastAndTheGreatest) {
  const Image module = Shader({"EXT_shader_atomic_float", "EXT_shader_atomic_float2"}, R"(
      shared float least;
      shared float greatest;
      void main() {
        if (i == 0) least = greatest = 0.0;
        barrier();
        atomicMin(least, float(i) - 10.5);
        atomicMax(greatest, float(i) - 10.5);
        barrier();
        to[i] = uint(i == 0 ? -2 * least : 2 * greatest);
      })");
  ExpectResultWith("VK_EXT_shader_atomic_float2", module,
                   [](uint32_t i) { return i == 0 ? 21 : 41; });
}

TEST_F(CurrentGlslcTest, ShaderClockDoesNotGoBackwards) {
  const Image module = Shader({"ARB_gpu_shader_int64", "ARB_shader_clock"}, R"(
      void main() {
        const uint64_t before = clockARB();
        to[i] = i;
        if (before == 0 || clockARB() < before) to[i] = 99;
      })");
  ExpectResultWith("VK_KHR_shader_clock", module, Identity);
}

TEST_F(CurrentGlslcTest, ReplicatedCompositeHasItsValueInEachPlace) {
  const Image module = Shader({}, R"(
      #pragma use_replicated_composites
      void main() { const uvec4 four = uvec4(i); to[i] = four[i % 4]; })");
  ExpectResultWith("VK_EXT_shader_replicated_composites", module, Identity);
}

TEST_F(CurrentGlslcTest, AddressThatNoInvocationReachesIsNotFollowed) {
  const Image module = CompileOnHeader(R"(
      layout(local_size_x = 8) in;
      HALYARD_ARGUMENTS { UintPtr to; UintPtr absent; };
      void main() {
        const uint i = gl_LocalInvocationID.x;
        UintPtr to = args.to, absent = args.absent;
        if (to.at[i] > 100) to.at[i] = absent.at[0];
        for (uint turn = 0; turn < to.at[8]; ++turn) {
          to.at[i] += i;
          if (to.at[i] > 0) break;
          to.at[i] += absent.at[turn];
        }
      })");
  const Buffer to = Make({1, 1, 1, 1, 1, 1, 1, 1, 5});
  Run(Load(module), {}, {to, nullptr});
  EXPECT_EQ(Read(to), (Words{1, 2, 3, 4, 5, 6, 7, 8, 5}));
}

TEST_F(CurrentGlslcTest, BFloat16IsConverted) {
  const Image module = Shader({"EXT_bfloat16"}, R"(
      void main() { to[i] = uint(float(bfloat16_t(float(i)))); })");
  ExpectResultWith("VK_KHR_shader_bfloat16", module, Identity);
}

TEST_F(CurrentGlslcTest, Float8IsConverted) {
  const Image module = Shader({"EXT_float_e4m3"}, R"(
      void main() { to[i] = uint(float(floate4m3_t(float(i / 2)))); })");
  ExpectResultWith("VK_EXT_shader_float8", module, [](uint32_t i) { return i / 2; });
}

}  // namespace
}  // namespace halyard::vulkan
