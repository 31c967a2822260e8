#include "drivers/cuda/formats/ptx_parts.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"

namespace halyard::cuda {
namespace {

TEST(PtxPartsTest, SelectionHasWhatItsKernelsReachOnTheSameLines) {
  const PtxParts parts(R"(.target sm_80, debug
.visible .global .u32 total = 1, count;
.global .b8 $str[2] = {104, 0};
.extern .shared .b8 tile[];
.func (.param .b32 r) deep(.param .b32 a);
.func helper() { call.uni (r), deep, (a); }
.func (.param .b32 r) deep(.param .b32 a) { mov.u64 %a, $str; }
.visible .entry first() .pragma "nounroll"; {
  { call helper; }
}
.entry second() { st.shared.u32 [tile], 1; ld.global.u32 %a, [count]; }
.section .debug_info { .b64 second }
.section .debug_str { .b8 0 })");
  EXPECT_TRUE(parts.has_debug_info());
  const std::string_view first = "first";
  EXPECT_EQ(parts.Select({&first, 1}, PtxParts::Globals::kUsed), R"(.target sm_80

.global .b8 $str[2] = {104, 0};

.func (.param .b32 r) deep(.param .b32 a);
.func helper() { call.uni (r), deep, (a); }
.func (.param .b32 r) deep(.param .b32 a) { mov.u64 %a, $str; }
.visible .entry first() .pragma "nounroll"; {
  { call helper; }
}


.section .debug_str { .b8 0 })");
  EXPECT_EQ(parts.Select({}, PtxParts::Globals::kAll),
            ".target sm_80\n.visible .global .u32 total = 1, count;" + std::string(11, '\n') +
                ".section .debug_str { .b8 0 }");
}

TEST(PtxPartsTest, KernelStandsAloneUnlessItReachesAGlobalOrAFunctionsAddress) {
  const auto stands_alone = [](const char* body) {
    const std::string text = absl::StrCat(R"(
        .global .u32 total, count;
        .const .u32 factor;
        .global .u32 counter_$_0;
        .global .b8 $str$1[1];
        .shared .b8 tile[8];
        .func pure() { ret; }
        .func counts() { red.global.add.u32 [count], 1; }
        .func indirectly() { call counts; }
        .func other_name();
        .alias other_name, counts;
        .entry k() {)",
                                          body, "}");
    return PtxParts(text).StandsAlone("k");
  };
  for (const char* body : {"call pure;", "ld.global.u8 %a, [$str$1];", "st.shared.u8 [tile], 1;"}) {
    EXPECT_TRUE(stands_alone(body)) << body;
  }
  for (const char* body :
       {"ld.u32 %a, [total];", "ld.const.u32 %a, [factor];", "st.u32 [counter_$_0], 1;",
        "call indirectly;", "call other_name;", "call pure; mov.u64 %a, pure;",
        "p: .callprototype _ (); call %a, (), p;", ".global .u32 kept;"}) {
    EXPECT_FALSE(stands_alone(body)) << body;
  }
}

}  // namespace
}  // namespace halyard::cuda
