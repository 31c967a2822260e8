// Which buffers of a kernel are reflected as const, and which as mutable.

#include <string>

#include "absl/strings/str_cat.h"
#include "drivers/common/testing/traits.h"
#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

std::string TraitsOfModule(const Image& module) {
  return common::TraitsOf(Must(InspectExecutable(module)).at(0).kernels.at(0));
}

// The optimizer removes the calls and the variables, which must not change the answer.
void ExpectTraits(const std::string& glsl, const std::string& expected) {
  for (const char* flags : {"", "-O"}) {
    EXPECT_EQ(TraitsOfModule(CompileOnHeader(glsl, flags)), expected) << flags << glsl;
  }
}

void ExpectTraitsOfThree(const std::string& code, const std::string& expected) {
  ExpectTraits("HALYARD_ARGUMENTS { UintPtr a; UintPtr b; UintPtr c; };" + code, expected);
}

TEST(AddressFlowTest, PointersOfOneTypeAreToldApart) {
  ExpectTraitsOfThree("void main() { args.b.at[args.c.at[0]] = args.a.at[0]; }",
                      "const mutable const");
  ExpectTraitsOfThree("void main() { if (!HALYARD_IS_NULL(args.a)) args.c.at[0] = 1; }",
                      "const const mutable");
}

TEST(AddressFlowTest, AtomicsWrite) {
  ExpectTraitsOfThree(
      "void main() { atomicAdd(args.a.at[0], 1); atomicCompSwap(args.c.at[0], 1, 2); }",
      "mutable const mutable");
}

TEST(AddressFlowTest, AddressIsFollowedThroughVariablesChoicesAndLoops) {
  ExpectTraitsOfThree(R"(
      UintPtr kept;
      void main() { UintPtr from = args.a; kept = args.b; kept.at[0] = from.at[0]; })",
                      "const mutable const");
  ExpectTraitsOfThree("void main() { (args.a.at[0] > 0 ? args.b : args.c).at[0] = 1; }",
                      "const mutable mutable");
  ExpectTraitsOfThree(R"(
      void main() {
        UintPtr from = args.a, to = args.b;
        for (uint i = 0; i < args.c.at[0]; ++i) {
          to.at[0] = from.at[0];
          UintPtr other = from;
          from = to;
          to = other;
        }
      })",
                      "mutable mutable const");
}

TEST(AddressFlowTest, FunctionThatServesSeveralPointersDoesNotMixThemUp) {
  ExpectTraitsOfThree(R"(
      void Skip(inout UintPtr pointer) { pointer = HALYARD_ADVANCE(UintPtr, pointer, 4); }
      void Copy(UintPtr to, UintPtr from) { Skip(to); Skip(from); to.at[0] = from.at[0]; }
      void main() { Copy(HALYARD_ADVANCE(UintPtr, args.c, args.b.at[0]), args.a); })",
                      "const const mutable");
}

TEST(AddressFlowTest, AddressIsFollowedThroughMemory) {
  ExpectTraitsOfThree(R"(
      shared uvec2 address;
      void main() {
        if (gl_LocalInvocationIndex == 0) address = uvec2(args.a);
        barrier();
        UintPtr(address).at[0] = args.b.at[0];
      })",
                      "mutable const const");
  // Neither storing an address nor writing where a buffer points changes that buffer.
  ExpectTraitsOfThree("void main() { Uvec2Ptr(args.b).at[0] = uvec2(args.a); }",
                      "const mutable const");
  ExpectTraitsOfThree("void main() { UintPtr(Uvec2Ptr(args.a).at[0]).at[0] = 1; }",
                      "const const const");
}

TEST(AddressFlowTest, ConstPointerIsConstUnlessTheKernelCastsThatAwayAndWrites) {
  ExpectTraits(R"(
      HALYARD_CONST_POINTER(Words, uint, 4);
      HALYARD_ARGUMENTS { Words a; Words b; };
      uint First(Words words) { return words.at[0]; }
      void main() { UintPtr(args.b).at[0] = First(args.a); })",
               "const ?");
}

TEST(AddressFlowTest, StockBlocksAndPushedPointersAreConstUnlessWritten) {
  ExpectTraits(R"(
      layout(binding = 0) uniform A { float a; };
      layout(binding = 1) readonly buffer B { float b; };
      layout(binding = 2) buffer C { float c[]; };
      layout(binding = 3) buffer D { float d; };
      layout(binding = 4) buffer E { float whole; };
      layout(binding = 5) readonly buffer F { float f; };
      layout(binding = 5) buffer G { uint g; };
      layout(push_constant) uniform Push { FloatPtr from; FloatPtr to; };
      void main() {
        d = modf(a + b + c[0] + f, whole);
        atomicMax(g, c.length());
        to.at[0] = from.at[0];
      })",
               "const const const mutable mutable mutable const mutable");
}

TEST(AddressFlowTest, EachEntryPointIsJudgedByItsOwnCode) {
  const Image module = Assemble(R"(
      OpCapability Shader
      OpMemoryModel Logical GLSL450
      OpEntryPoint GLCompute %reads "reads" %buffer
      OpEntryPoint GLCompute %writes "writes" %buffer
      OpExecutionMode %reads LocalSize 1 1 1
      OpExecutionMode %writes LocalSize 1 1 1
      OpDecorate %Block Block
      OpMemberDecorate %Block 0 Offset 0
      OpDecorate %buffer DescriptorSet 0
      OpDecorate %buffer Binding 0
      %void = OpTypeVoid
      %Main = OpTypeFunction %void
      %uint = OpTypeInt 32 0
      %Block = OpTypeStruct %uint
      %BlockPtr = OpTypePointer StorageBuffer %Block
      %zeros = OpConstantNull %Block
      %buffer = OpVariable %BlockPtr StorageBuffer
      %reads = OpFunction %void None %Main
      %first = OpLabel
      %value = OpLoad %Block %buffer
      OpReturn
      OpFunctionEnd
      %writes = OpFunction %void None %Main
      %second = OpLabel
      OpStore %buffer %zeros
      OpReturn
      OpFunctionEnd)");
  const std::vector<KernelInfo> kernels = Must(InspectExecutable(module)).at(0).kernels;
  EXPECT_EQ(common::TraitsOf(kernels.at(0)), "const");
  EXPECT_EQ(common::TraitsOf(kernels.at(1)), "mutable");
}

TEST(AddressFlowTest, CodeWithTooManyCallsToFollowClaimsOnlyWhatItDeclares) {
  std::string glsl = R"(
      HALYARD_CONST_POINTER(Words, uint, 4);
      HALYARD_ARGUMENTS { Words a; UintPtr b; };
      uint F0() { return args.a.at[0] + args.b.at[0]; })";
  constexpr int kLevels = 40;
  for (int i = 1; i <= kLevels; ++i) {
    absl::StrAppend(&glsl, "uint F", i, "() { return F", i - 1, "() + F", i - 1, "(); }");
  }
  absl::StrAppend(&glsl, "void main() { F", kLevels, "(); }");
  EXPECT_EQ(TraitsOfModule(CompileOnHeader(glsl)), "const ?");
}

}  // namespace
}  // namespace halyard::vulkan
