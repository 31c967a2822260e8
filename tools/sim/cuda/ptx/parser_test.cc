#include <string>

#include "gmock/gmock.h"
#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/testing/fixture.h"

namespace halyard::sim::cuda::ptx {
namespace {

class ParserTest : public SimTest {
 protected:
  void ExpectRefused(const std::string& text, const char* logged,
                     CUresult code = CUDA_ERROR_INVALID_PTX) {
    try {
      Load(text);
      ADD_FAILURE() << "it was loaded: " << text;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), code);
      EXPECT_THAT(error.what(), testing::HasSubstr(logged));
    }
  }
};

TEST_F(ParserTest, UnknownInstructionIsNamedInTheLogAndOnStandardError) {
  testing::internal::CaptureStderr();
  ExpectRefused(KernelWith("frob.u32 %r0, 1;"),
                "line 10; error   : unknown instruction 'frob.u32'");
  ExpectRefused(KernelWith("add.frob.u32 %r0, 1, 2;"), "unknown instruction 'add.frob.u32'");
  ExpectRefused(KernelWith("add.u32 %r0, 1;"), "with 2 operands");
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("'frob.u32'"));
}

TEST_F(ParserTest, LogNamesTheMistake) {
  ExpectRefused(KernelWith("mov.u32 %r0 1;"), "syntax error near '1'");
  ExpectRefused(KernelWith("mov.u32 %r4, 1;"), "Unknown symbol '%r4'");
  ExpectRefused(KernelWith("bra nowhere;"), "Unknown symbol 'nowhere'");
  ExpectRefused(KernelWith("ld.v2.u32 {%r0, %r1, %r2}, [%in];"), "wrong length");
  ExpectRefused(KernelWith("call f;", ".extern .func f();"), "Unresolved extern function 'f'");
  ExpectRefused(KernelWith(".shared .b8 s[49153]; mov.u32 %r0, s;"), "too much shared data");
  ExpectRefused(".version 8.0 .target sm_80 .address_size 64 .entry big(.param .b8 p[4353]) {}",
                "too much parameter space");
  ExpectRefused("not PTX at all", "Missing .version");
}

TEST_F(ParserTest, TextForANewerDriverOrCardIsRefused) {
  ExpectRefused(".version 9.5\n.target sm_80", "current version is '9.4'",
                CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  ExpectRefused(".version 8.0\n.target sm_90", "sm_90 cannot be compiled for sm_80");
}

TEST_F(ParserTest, InstructionThatTheTargetLacksIsRefused) {
  ExpectRefused(KernelWith("dp4a.u32.u32 %r0, 1, 2, 3;", "", "sm_60"), "requires .target sm_61");
  ExpectRefused(KernelWith("tanh.approx.f32 %f0, 1.0;", "", "sm_70"), "requires .target sm_75");
  ExpectRefused(KernelWith("redux.sync.add.u32 %r0, 1, -1;", "", "sm_75"),
                "requires .target sm_80");
  ExpectRefused(KernelWith("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32;", "", "sm_75"),
                "requires .target sm_80");
  ExpectRefused(KernelWith("add.bf16 %h0, %h1, %h2;"), "Feature 'add.bf16' requires .target sm_90");
  ExpectRefused(KernelWith("max.f32 %f0, %f1, %f2, %f3;"), "requires .target sm_100");
}

TEST_F(ParserTest, MatrixInstructionNeedsAShapeThatExistsAndWholeFragments) {
  const auto product = [](const char* modifiers, const char* b = "{%r0}") {
    return KernelWith(Text("mma.sync.", modifiers, " {%r0, %r1}, {%r0}, ", b, ", {0, 0};"));
  };
  Load(product("aligned.m8n8k16.row.col.s32.s8.u8.s32"));
  ExpectRefused(product("aligned.m8n8k16.row.col.s32.s8.u8.s32", "{%r0, %r1}"), "wrong length");
  for (const char* modifiers :
       {"m8n8k16.row.col.s32.s8.u8.s32", "aligned.m8n8k16.row.row.s32.s8.u8.s32",
        "aligned.m8n8k16.row.col.f32.s8.u8.f32", "aligned.m8n8k8.row.col.s32.s8.u8.s32"}) {
    ExpectRefused(product(modifiers), "unknown instruction");
  }
}

TEST_F(ParserTest, TextThatIsCutAnywhereInAKernelIsRefusedAndLeaksNothing) {
  const std::string text = KernelWith("/* c */ bra end; end:", ".global .u32 g[2] = {1, 2};");
  for (size_t size = text.find(".entry"); size < text.size(); ++size) {
    ExpectRefused(text.substr(0, size), "line ");
  }
  EXPECT_EQ(control_.allocated_bytes(0), 0);
}

TEST_F(ParserTest, VariablesStartWithTheirInitializersAndThenZeros) {
  const char* variables = R"(
      .const .align 8 .u16 table[8] = {1, -2, 0x30};
      .global .align 8 .b8 blank[16] = {};
      .global .u64 pointer = generic(table) + 2;)";
  EXPECT_EQ(Evaluate("ld.const.u64 %d0, [table];", 1, variables)[0], 0x30'fffe'0001);
  EXPECT_EQ(Evaluate("ld.global.u64 %d0, [blank+8];", 1, variables)[0], 0);
  EXPECT_EQ(Evaluate("ld.global.u64 %d1, [pointer]; ld.u16 %d0, [%d1];", 1, variables)[0], 0xfffe);
}

TEST_F(ParserTest, FrameEndsAfterThePaddingOfItsLastVariable) {
  const char* store = ".local .align 8 .b8 odd[13]; st.local.u8 [odd+12], 7;";
  EXPECT_EQ(Evaluate(Text(store, "ld.local.u64 %d0, [odd+8];"))[0], 0xffff'ff07'ffff'ffff);
  Ok(Launch(Compile(Text(store, "ld.local.u8 %d0, [odd+16];")), {}));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(ParserTest, InnerScopesHaveTheirOwnRegistersAndLabels) {
  const char* scope = "{ .reg .b64 %d<2>; mov.u64 %d0, 9; bra skip; trap; skip: }";
  EXPECT_EQ(Evaluate(Text("mov.u64 %d0, 4;", scope, scope))[0], 4);
}

TEST_F(ParserTest, KernelPaysOnlyForTheSharedVariablesThatItReaches) {
  CUfunction kernel = Compile("call f;", R"(
      .shared .b8 unused[1000];
      .shared .b8 used[24];
      .func f() { st.shared.u8 [used], 1; })");
  int bytes = 0;
  Ok(cuFuncGetAttribute(&bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel));
  EXPECT_EQ(bytes, 24);
}

}  // namespace

}  // namespace halyard::sim::cuda::ptx
