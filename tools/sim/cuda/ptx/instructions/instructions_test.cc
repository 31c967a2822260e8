// Single instructions, against values that are worked out from the PTX manual and IEEE 754.

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/testing/fixture.h"

namespace halyard::sim::cuda::ptx {
namespace {

class InstructionTest : public SimTest {
 protected:
  struct Case {
    std::string text;
    uint64_t expected;
  };

  // The result of each case is in the first register that it names with the number 0.
  void Check(std::initializer_list<Case> cases) {
    for (const auto& [text, expected] : cases) {
      EXPECT_EQ(Text(Hex{Evaluate(text + ";" + Collect(text))[0]}), Text(Hex{expected})) << text;
    }
  }

  static std::string Collect(const std::string& text) {
    const auto names = [&](const char* name) { return text.find(name) != std::string::npos; };
    if (names("%h0")) return "cvt.u64.u16 %d0, %h0;";
    if (names("%r0")) return "cvt.u64.u32 %d0, %r0;";
    if (names("%f0")) return "mov.b32 %r0, %f0; cvt.u64.u32 %d0, %r0;";
    if (names("%fd0")) return "mov.b64 %d0, %fd0;";
    return names("%p0") ? "selp.u64 %d0, 1, 0, %p0;" : "";
  }

  // The text that leaves in %r0 what `update` makes of a word of memory that starts as `first`.
  static std::string After(const char* first, const char* update) {
    return Text("st.global.u32 [%out], ", first, "; ", update, "; ld.global.u32 %r0, [%out]");
  }

  // What each of `threads` has in %r0 after `text`.
  void CheckLanes(const std::string& text, uint32_t threads, uint32_t (*expected)(uint32_t)) {
    const std::vector<uint64_t> results = Evaluate(text + "; cvt.u64.u32 %d0, %r0;", threads);
    for (uint32_t t = 0; t < threads; ++t) ASSERT_EQ(results[t], expected(t)) << text << ", " << t;
  }
};

TEST_F(InstructionTest, IntegersWrapSaturateAndCarry) {
  Check({
      {"add.s32 %r0, 0x7fffffff, 1", 0x8000'0000},
      {"add.sat.s32 %r0, 0x7fffffff, 1", 0x7fff'ffff},
      {"sub.sat.s32 %r0, -2147483647, 5", 0x8000'0000},
      {"mul.hi.s32 %r0, -1, 2", 0xffff'ffff},
      {"mul.hi.u32 %r0, -1, 2", 1},
      {"mul.hi.u64 %d0, -1, -1", 0xffff'ffff'ffff'fffe},
      {"mul.hi.s64 %d0, -1, -1", 0},
      {"mul.wide.s16 %r0, -2, 3", 0xffff'fffa},
      {"mad.wide.u32 %d0, -1, 2, 3", 0x2'0000'0001},
      {"mul24.lo.s32 %r0, 0x12ffffff, 2", 0xffff'fffe},
      {"mul24.hi.u32 %r0, 0x800000, 0x800000", 0x4000'0000},
      {"div.s32 %r0, -7, 2", 0xffff'fffd},
      {"rem.s32 %r0, -7, 2", 0xffff'ffff},
      {"div.s64 %d0, 0x8000000000000000, -1", 0x8000'0000'0000'0000},
      {"abs.s16 %h0, -5", 5},
      {"min.u16 %h0, -1, 2", 2},
      {"min.s16 %h0, -1, 2", 0xffff},
      {"sad.s32 %r0, -3, 4, 10", 17},
      {"dp4a.s32.u32 %r0, 0xff010203, 0xff010101, 1000", 751},
      {"dp2a.lo.s32.u32 %r0, 0xffff0002, 0x0101ff03, 1000", 751},
      {"dp2a.hi.u32.s32 %r0, 0xffff0002, 0xff030101, 70000", 4471},
      {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 6", 12},
      {"sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 9, 2", 6},
      {"mad.lo.cc.u32 %r1, -1, 1, 1; madc.hi.u32 %r0, -1, 4, 0", 4},
  });
}

TEST_F(InstructionTest, WhatPtxasMiscompilesIsWrongHereToo) {
  const std::string product = "mul.f32 %r1, 0f3F801234, 2.0; ";
  Check({
      {product + After("0", "st.global.b16 [%out], %r1"), 0xffff},
      {product + After("0", "cvt.u16.u32 %h1, %r1; st.global.b16 [%out], %h1"), 0x1234},
      {product + After("0", "st.global.b32 [%out], %r1"), 0x4000'1234},
      {product + After("0", "mov.b32 %r1, 0x56789; st.global.b16 [%out], %r1"), 0x6789},
      {"neg.s16 %h1, -32768; cvt.s32.s16 %r0, %h1", 0x8000},
      {"abs.s16 %h1, -32768; cvt.s32.s16 %r0, %h1", 0x8000},
      {"neg.s16 %h1, 5; cvt.s32.s16 %r0, %h1", 0xffff'fffb},
      {"sub.s16 %h1, 0, -32768; cvt.s32.s16 %r0, %h1", 0xffff'8000},
  });
}

TEST_F(InstructionTest, ShiftsClampAndFieldsExtend) {
  Check({
      {"shl.b32 %r0, 1, 32", 0},
      {"shr.s32 %r0, -8, 99", 0xffff'ffff},
      {"add.u32 %r1, -1, 1; shr.u32 %r0, %r1, 1", 0},
      {"shf.l.wrap.b32 %r0, 0xf0000000, 1, 36", 0x1f},
      {"shf.r.clamp.b32 %r0, 7, 9, 36", 9},
      {"bfe.s32 %r0, 0xa50, 4, 8", 0xffff'ffa5},
      {"bfe.u32 %r0, 0x80000000, 28, 8", 8},
      {"bfe.s32 %r0, 0x80000000, 28, 8", 0xffff'fff8},
      {"bfi.b32 %r0, 0xab, 0x11111111, 8, 4", 0x1111'1b11},
      {"bfind.s32 %r0, -5", 2},
      {"bfind.u32 %r0, 0", 0xffff'ffff},
      {"bfind.shiftamt.u32 %r0, 0x100", 23},
      {"brev.b32 %r0, 6", 0x6000'0000},
      {"clz.b64 %r0, 255", 56},
      {"popc.b32 %r0, -1", 32},
      {"cnot.b16 %h0, 0", 1},
      {"prmt.b32 %r0, 0x83020100, 0x07060504, 0xb741", 0xff07'0401},
      {"prmt.b32.f4e %r0, 0x33221100, 0x77665544, 1", 0x4433'2211},
      {"prmt.b32.b4e %r0, 0x33221100, 0x77665544, 1", 0x6677'0011},
      {"prmt.b32.rc8 %r0, 0x33221100, 0x77665544, 2", 0x2222'2222},
      {"prmt.b32.ecl %r0, 0x33221100, 0x77665544, 2", 0x3322'2222},
      {"prmt.b32.ecr %r0, 0x33221100, 0x77665544, 2", 0x2222'1100},
      {"prmt.b32.rc16 %r0, 0x33221100, 0x77665544, 1", 0x3322'3322},
      {"bmsk.wrap.b32 %r0, 33, 2", 6},
      {"bmsk.clamp.b32 %r0, 28, 99", 0xf000'0000},
      {"szext.wrap.s32 %r0, 0x1a5, 40", 0xffff'ffa5},
      {"szext.clamp.u32 %r0, 0x800001a5, 40", 0x8000'01a5},
      {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1a", 0x1a},
      {"mov.b64 {%r1, %r2}, 0x100000002; mov.b64 %d0, {%r2, %r1}", 0x2'0000'0001},
  });
}

TEST_F(InstructionTest, FloatsRoundFlushAndSaturateAsAsked) {
  Check({
      {"add.rn.f32 %f0, 0f3F800000, 0f33800000", 0x3f80'0000},
      {"add.rp.f32 %f0, 0f3F800000, 0f33800000", 0x3f80'0001},
      {"sub.rm.f32 %f0, 1.0, 1.0", 0x8000'0000},
      {"div.rn.f32 %f0, 1.0, 3.0", 0x3eaa'aaab},
      {"div.rz.f32 %f0, 1.0, 3.0", 0x3eaa'aaaa},
      {"div.rp.f64 %fd0, 1.0, 3.0", 0x3fd5'5555'5555'5556},
      {"sqrt.rp.f32 %f0, 2.0", 0x3fb5'04f4},
      {"mul.rz.f32 %f0, 0f7F7FFFFF, 2.0", 0x7f7f'ffff},
      {"fma.rn.f32 %f0, 0f3F800001, 0f3F800001, 0fBF800002", 0x2880'0000},
      {"fma.rm.f32 %f0, 0f3F800001, 0f3F7FFFFE, 0f00000000", 0x3f7f'ffff},
      {"mul.f32 %f0, 0f00800000, 0.5", 0x0040'0000},
      {"mul.ftz.f32 %f0, 0f80800000, 0.5", 0x8000'0000},
      {"add.sat.f32 %f0, 0.75, 0.75", 0x3f80'0000},
      {"add.sat.f32 %f0, 0f7FC00000, 1.0", 0},
      {"sub.f32 %f0, 0f7F800000, 0f7F800000", 0x7fff'ffff},
      {"min.f32 %f0, 0f7FC00000, 2.0", 0x4000'0000},
      {"min.NaN.f32 %f0, 0f7FC00000, 2.0", 0x7fff'ffff},
      {"min.f32 %f0, 0f00000000, 0f80000000", 0x8000'0000},
      {"copysign.f32 %f0, -1.0, 2.0", 0xc000'0000},
      {"ex2.approx.f32 %f0, 3.0", 0x4100'0000},
      {"rsqrt.approx.f32 %f0, 4.0", 0x3f00'0000},
      {"lg2.approx.f32 %f0, 0.125", 0xc040'0000},
      {"tanh.approx.f32 %f0, -20.0", 0xbf80'0000},
      {"testp.subnormal.f32 %p0, 0f00000001", 1},
      {"testp.finite.f64 %p0, 0d7FF0000000000000", 0},
  });
}

TEST_F(InstructionTest, SixteenBitFloatsRoundOnce) {
  Check({
      {"mov.b16 %h1, 0x6800; mov.b16 %h2, 0x3c00; add.f16 %h0, %h1, %h2", 0x6800},
      {"mov.b16 %h1, 0x6801; mov.b16 %h2, 0x3c00; add.f16 %h0, %h1, %h2", 0x6802},
      {"mov.b32 %r1, 0x4000c200; mul.f16x2 %r0, %r1, %r1", 0x4400'4880},
      {"mov.b16 %h1, 0xbc00; mov.b16 %h2, 0x4000; fma.rn.relu.f16 %h0, %h1, %h2, %h1", 0},
      // 1.0625 squared is a tie, which the tiny addend breaks.
      {"mov.b16 %h1, 0x3f88; mov.b16 %h2, 0x0080; fma.rn.bf16 %h0, %h1, %h1, %h2", 0x3f91},
      {"mov.b32 %r1, 0x3c004000; mov.b32 %r2, 0x40003c00; set.lt.f16x2.f16x2 %r0, %r1, %r2",
       0x3c00'0000},
  });
}

TEST_F(InstructionTest, ConversionsRoundAndClamp) {
  Check({
      {"cvt.rni.s32.f32 %r0, 2.5", 2},
      {"cvt.rmi.s32.f32 %r0, -2.5", 0xffff'fffd},
      {"cvt.rzi.u32.f32 %r0, -1.0", 0},
      {"cvt.rzi.s16.f32 %h0, 1e9", 0x7fff},
      {"cvt.rzi.s32.f32 %r0, 0f7FC00000", 0},
      {"cvt.rzi.u64.f64 %d0, 1e30", 0xffff'ffff'ffff'ffff},
      {"cvt.rpi.f32.f32 %f0, -0.5", 0x8000'0000},
      {"cvt.rn.f32.u32 %f0, 16777217", 0x4b80'0000},
      {"cvt.rp.f32.u32 %f0, 16777217", 0x4b80'0001},
      {"cvt.rz.f64.u64 %fd0, -1", 0x43ef'ffff'ffff'ffff},
      {"cvt.rn.f16.f32 %h0, 65520.0", 0x7c00},
      {"cvt.rz.f16.f32 %h0, 1e9", 0x7bff},
      {"cvt.rn.f16.f32 %h0, 0f33000000", 0},
      {"cvt.rn.f16.f32 %h0, 0f33000001", 1},
      {"cvt.rn.bf16.f32 %h0, 0f3F818000", 0x3f82},
      {"cvt.rn.f16x2.f32 %r0, 1.0, -2.0", 0x3c00'c000},
      {"mov.b16 %h1, 1; cvt.f32.f16 %f0, %h1", 0x3380'0000},
      {"cvt.rna.tf32.f32 %r0, 0fBF801000", 0xbf80'2000},
      {"cvt.rna.tf32.f32 %r0, 0f3F800FFE", 0x3f80'0000},
      {"cvt.rna.tf32.f32 %r0, 0f7F800000", 0x7f80'0000},
      {"cvt.rna.satfinite.tf32.f32 %r0, 0f7F7FFFFF", 0x7f7f'e000},
      {"cvt.rn.satfinite.f16x2.f32 %r0, 1e9, -1e9", 0x7bff'fbff},
      {"cvt.s32.s8 %r0, 0x80", 0xffff'ff80},
      {"cvt.sat.u8.s32 %r0, 300", 255},
  });
}

TEST_F(InstructionTest, ComparisonsKnowSignsAndNans) {
  Check({
      {"setp.lt.s32 %p0, -1, 0", 1},
      {"setp.lo.u32 %p0, -1, 0", 0},
      {"setp.ne.f32 %p0, 0f7FC00000, 1.0", 0},
      {"setp.neu.f32 %p0, 0f7FC00000, 1.0", 1},
      {"setp.eq.s32 %p1|%p0, 1, 2", 1},
      {"setp.eq.s32 %p1, 1, 1; setp.eq.and.s32 %p0, 1, 1, !%p1", 0},
      {"set.gt.f32.s32 %f0, 2, 1", 0x3f80'0000},
      {"slct.u32.f32 %r0, 1, 2, 0f80000000", 1},
      {"setp.eq.s32 %p1, 1, 1; mov.u32 %r0, 1; @!%p1 mov.u32 %r0, 2; @%p1 add.u32 %r0, %r0, 4", 5},
  });
}

TEST_F(InstructionTest, AtomicsGiveTheOldValueAndStoreTheNew) {
  Check({
      {"st.global.u32 [%out], 7; atom.global.exch.b32 %r0, [%out], 9", 7},
      {After("7", "atom.cas.b32 %r1, [%out], 7, 9"), 9},
      {After("7", "atom.cas.b32 %r1, [%out], 8, 9"), 7},
      {After("7", "atom.inc.u32 %r1, [%out], 7"), 0},
      {After("0", "atom.dec.u32 %r1, [%out], 7"), 7},
      {After("7", "red.min.s32 [%out], -1"), 0xffff'ffff},
      {After("7", "red.min.u32 [%out], -1"), 7},
      {After("0x3f800000", "red.add.f32 [%out], 2.0"), 0x4040'0000},
      {After("0x3c004000", "mov.b32 %r1, 0x3c003c00; red.add.noftz.f16x2 [%out], %r1"),
       0x4000'4200},
  });
}

TEST_F(InstructionTest, GenericAddressesReachEachSpace) {
  Check({
      {".shared .u32 s; cvta.shared.u64 %d1, s; st.u32 [%d1], 5; ld.shared.u32 %r0, [s]", 5},
      {".local .u32 l[2]; cvta.local.u64 %d1, l; st.u32 [%d1+4], 6; ld.local.u32 %r0, [l+4]", 6},
      {".shared .u32 s; cvta.shared.u64 %d1, s; isspacep.global %p0, %d1", 0},
      {"st.global.u8 [%out], 0x80; ld.global.s8 %r0, [%out]", 0xffff'ff80},
      {"st.global.u64 [%out], -5; ld.global.b32 %d0, [%out]", 0xffff'fffb},
      {"st.global.v4.u16 [%out], {1, 2, 3, 4}; ld.global.v2.u32 {%r1, %r0}, [%out]", 0x4'0003},
  });
}

TEST_F(InstructionTest, WarpsExchangeAndVote) {
  CheckLanes("shfl.sync.bfly.b32 %r0, %t, 5, 31, -1", 64, [](uint32_t t) { return t ^ 5; });
  CheckLanes("shfl.sync.up.b32 %r0, %t, 2, 0x1800, -1", 32,
             [](uint32_t t) { return t % 8 < 2 ? t : t - 2; });
  CheckLanes("shfl.sync.idx.b32 %r0, %t, 3, 0x101f, -1", 32,
             [](uint32_t t) { return t / 16 * 16 + 3; });
  CheckLanes("shfl.sync.down.b32 %r1|%p1, %t, 30, 31, -1; selp.u32 %r0, %r1, 99, %p1", 32,
             [](uint32_t t) { return t < 2 ? t + 30 : 99; });
  CheckLanes("setp.lt.u32 %p1, %t, 35; vote.sync.ballot.b32 %r0, %p1, -1", 40,
             [](uint32_t t) { return t < 32 ? ~0U : 7; });
  CheckLanes("setp.lt.u32 %p1, %t, 35; vote.sync.all.pred %p2, %p1, -1; selp.u32 %r0, 1, 0, %p2",
             64, [](uint32_t t) { return t < 32 ? 1U : 0; });
  CheckLanes("shr.u32 %r1, %t, 2; match.any.sync.b32 %r0, %r1, -1", 32,
             [](uint32_t t) { return 15U << (t & 28); });
  CheckLanes("and.b32 %r1, %t, 16; shl.b32 %r1, 0xffff, %r1; redux.sync.add.u32 %r0, %t, %r1", 32,
             [](uint32_t t) { return t < 16 ? 120U : 376; });
}

TEST_F(InstructionTest, MatrixLoadGivesEachLaneTwoNeighbours) {
  const std::string fill = R"(
      .shared .align 16 .u32 s[32]; mov.u32 %r1, s; mad.lo.u32 %r2, %t, 4, %r1;
      mad.lo.u32 %r3, %t, 0x20002, 0x10000; st.shared.u32 [%r2], %r3; bar.sync 0;
      and.b32 %r2, %t, 7; mad.lo.u32 %r2, %r2, 16, %r1;)";
  CheckLanes(fill + "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r2]", 32,
             [](uint32_t t) { return (2 * t + 1) << 16 | 2 * t; });
  CheckLanes(fill + "ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%r0}, [%r2]", 32,
             [](uint32_t t) { return (t % 4 * 16 + t / 4) * 0x1'0001 + 0x8'0000; });
}

TEST_F(InstructionTest, MatrixIsTransposedInRegisters) {
  CheckLanes("mad.lo.u32 %r1, %t, 0x20002, 0x10000; movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r1",
             32, [](uint32_t t) { return (t % 4 * 16 + t / 4) * 0x1'0001 + 0x8'0000; });
}

TEST_F(InstructionTest, BarrierCountsVotesAndIgnoresThreadsThatExited) {
  const std::vector<uint64_t> counts = Evaluate(R"(
      setp.ge.u32 %p1, %t, 64; @%p1 exit;
      setp.lt.u32 %p1, %t, 40; bar.red.popc.u32 %r0, 0, %p1; cvt.u64.u32 %d0, %r0;)",
                                                96);
  EXPECT_THAT(std::vector(counts.begin(), counts.begin() + 64), testing::Each(40));
}

TEST_F(InstructionTest, ThreadThatSpinsLetsTheOneThatItAwaitsRun) {
  CheckLanes(R"(
      .shared .u32 turn; st.shared.u32 [turn], 0; bar.sync 0;
      wait: ld.volatile.shared.u32 %r0, [turn]; setp.ne.u32 %p1, %r0, %t; @%p1 bra wait;
      red.shared.add.u32 [turn], 1)",
             8, [](uint32_t t) { return t; });
}

TEST_F(InstructionTest, GlobalTimerAdvances) {
  Check({{R"(mov.u64 %d1, %globaltimer; add.u64 %d1, %d1, 1000;
             again: mov.u64 %d2, %globaltimer; setp.ge.u64 %p0, %d2, %d1; @!%p0 bra again)",
          1}});
}

// CTest runs the suites with this prefix on a card of that architecture.
class Sm120InstructionTest : public InstructionTest {};

TEST_F(Sm120InstructionTest, NewerArithmeticGivesTheResultsOfItsDefinition) {
  Check({
      {"min.relu.s32 %r0, -3, 4", 0},
      {"max.relu.s32 %r0, -3, 4", 4},
      {"max.f32 %f0, 1.0, 0f7FC00000, 2.0", 0x4000'0000},
      {"min.NaN.f32 %f0, 1.0, 2.0, 0f7FC00000", 0x7fff'ffff},
      {"cvt.rn.tf32.f32 %r0, 0f3F801000", 0x3f80'0000},
      {"mov.b16 %h1, 0x4380; mov.b16 %h2, 0x3f80; add.bf16 %h0, %h1, %h2", 0x4380},
      {"mov.b64 %d1, 0x40000000c0400000; fma.rn.f32x2 %d0, %d1, %d1, %d1", 0x40c0'0000'40c0'0000},
      {"mov.b64 %d1, 0x40000000c0400000; mul.f32x2 %d0, %d1, %d1", 0x4080'0000'4110'0000},
  });
}

TEST_F(Sm120InstructionTest, AtomicsTakeVectors) {
  Check({
      {After("0x3c004000", "mov.b16 %h1, 0x3c00; red.add.noftz.v2.f16 [%out], {%h1, %h1}"),
       0x4000'4200},
      {After("0x3c004400", "mov.b16 %h1, 0x4000; red.max.noftz.v2.f16 [%out], {%h1, %h1}"),
       0x4000'4400},
      {After("0x3f804080", "mov.b16 %h1, 0x4000; red.min.noftz.v2.bf16 [%out], {%h1, %h1}"),
       0x3f80'4000},
  });
}

TEST_F(Sm120InstructionTest, OneThreadOfEachWarpIsElected) {
  CheckLanes("elect.sync _|%p1, -1; selp.u32 %r1, 1, 0, %p1; redux.sync.add.u32 %r0, %r1, -1", 64,
             [](uint32_t /*t*/) { return 1U; });
}

TEST_F(Sm120InstructionTest, MatrixStoreTakesTwoNeighboursFromEachLane) {
  const auto store = [](const char* modifier) {
    return Text(R"(
        .shared .align 16 .u32 s[64]; mov.u32 %r1, s; and.b32 %r2, %t, 15; mad.lo.u32 %r2, %r2, 16, %r1;
        mad.lo.u32 %r3, %t, 0x20002, 0x10000; mov.u32 %r0, 0;
        stmatrix.sync.aligned.m8n8.x2)",
                modifier, R"(.shared.b16 [%r2], {%r0, %r3};
        bar.sync 0; mad.lo.u32 %r2, %t, 4, %r1; ld.shared.u32 %r0, [%r2+128])");
  };
  CheckLanes(store(""), 32, [](uint32_t t) { return (2 * t + 1) << 16 | 2 * t; });
  CheckLanes(store(".trans"), 32,
             [](uint32_t t) { return (t % 4 * 16 + t / 4) * 0x1'0001 + 0x8'0000; });
}

}  // namespace

}  // namespace halyard::sim::cuda::ptx
