// Vector moves, and arithmetic on integers and bits.

#include <bit>
#include <string>

#include "tools/sim/amdgpu/isa/instructions/vector.h"

namespace halyard::sim::amdgpu::isa {
namespace {

template <typename T>
constexpr auto kLow24 = [](I64 a) -> I64 {
  return std::is_signed_v<T> ? I64{SignedField(a, 0, 24)} : I64{Field(a, 0, 24)};
};
template <typename T>
constexpr auto kMultiply24 =
    [](I64 a, I64 b, I64 c = 0) { return kLow24<T>(a) * kLow24<T>(b) + c; };
template <typename T>
constexpr auto kMultiplyHigh24 = [](T a, T b) { return kMultiply24<T>(a, b) >> 32; };

constexpr auto kSubtractFromWithBorrow = [](U32 a, U32 b, bool borrow = false) {
  return kSubtractWithBorrow(b, a, borrow);
};

constexpr auto kMultiplyAddUnsigned = [](U64 a, U64 b, U64 c) {
  return Flagged<U64>{a * b + c, a * b + c < c};
};

// The flag is bit 64 of the exact sum.
constexpr auto kMultiplyAddSigned = [](I64 a, I64 b, I64 c) {
  I64 sum = 0;
  const bool overflows = __builtin_add_overflow(a * b, c, &sum);
  return Flagged<I64>{sum, (sum < 0) != overflows};
};

constexpr auto kExtract = [](auto a, U32 first, U32 width) {
  return ExtractBits(a, first, width % 32);
};
constexpr auto kInsert = [](U32 mask, U32 a, U32 b) { return (mask & a) | (~mask & b); };

template <unsigned kUnit>
constexpr auto kAlign =
    [](U32 high, U32 low, U32 by) { return Join(low, high) >> by * kUnit % 32; };

constexpr auto kPermuteBytes = [](U32 high, U32 low, U32 selectors) {
  const U64 bytes = Join(low, high);
  U32 result = 0;
  for (unsigned first = 0; first < 32; first += 8) {
    const U32 selector = Field(selectors, first, 8);
    U32 byte = selector == 12 ? 0 : 0xff;
    if (selector < 8) {
      byte = Field(bytes, 8 * selector, 8);
    } else if (selector < 12) {
      byte = Bit(bytes, 16 * (selector - 8) + 15) ? 0xff : 0;
    }
    result |= byte << first;
  }
  return result;
};

template <unsigned kBits>
constexpr auto kSumOfDifferences = [](I64 a, I64 b, I64 sum) {
  for (unsigned first = 0; first < 32; first += kBits) {
    sum += std::abs(I64{Field(a, first, kBits)} - Field(b, first, kBits));
  }
  return sum;
};

template <unsigned kFirstLane>
constexpr auto kCountBelow = [](U32 mask, U32 count, U32 lane) {
  return count + std::popcount(U64{mask} << kFirstLane & ((U64{1} << lane) - 1));
};

constexpr auto kLookUp = [](U32 a, U32 b, U32 c, U32 truth) {
  U32 result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    const U32 match = (Bit(row, 2) ? a : ~a) & (Bit(row, 1) ? b : ~b) & (Bit(row, 0) ? c : ~c);
    result |= Bit(truth, row) ? match : 0;
  }
  return result;
};

void AddUnary(const VectorSection& vop1) {
  vop1.Add<Unary<U32>>(1, "v_mov_b32", kSame);
  vop1.Add<Unary<U32>>(43, "v_not_b32", kNot);
  vop1.Add<Unary<U32>>(44, "v_bfrev_b32", kReverseBits);
  vop1.Add<Unary<U32>>(45, "v_ffbh_u32", kHighestOne);
  vop1.Add<Unary<U32>>(46, "v_ffbl_b32", kLowestOne);
  vop1.Add<Unary<I32>>(47, "v_ffbh_i32", kHighestUnlikeSign);
  vop1.Add<Unary<U64>>(56, "v_mov_b64", kSame).Since(Target::kGfx942);
  vop1.Add<Unary<U32>>(82, "v_accvgpr_mov_b32", kSame)
      .With(Operands::kAccumulators)
      .Since(Target::kGfx90a);
}

void AddBinary(const VectorSection& vop2) {
  using CarryOut = Flagged<U32>(U32, U32);
  using CarryThrough = Flagged<U32>(U32, U32, bool);
  vop2.Add<U32(U32, U32, bool)>(0, "v_cndmask_b32", [](U32 a, U32 b, bool c) { return c ? b : a; });
  vop2.AddClamped<Binary<I32>>(6, "v_mul_i32_i24", kMultiply24<I32>);
  vop2.Add<Binary<I32>>(7, "v_mul_hi_i32_i24", kMultiplyHigh24<I32>);
  vop2.AddClamped<Binary<U32>>(8, "v_mul_u32_u24", kMultiply24<U32>);
  vop2.Add<Binary<U32>>(9, "v_mul_hi_u32_u24", kMultiplyHigh24<U32>);
  vop2.Add<Binary<I32>>(12, "v_min_i32", kMin);
  vop2.Add<Binary<I32>>(13, "v_max_i32", kMax);
  vop2.Add<Binary<U32>>(14, "v_min_u32", kMin);
  vop2.Add<Binary<U32>>(15, "v_max_u32", kMax);
  vop2.Add<Binary<U32>>(16, "v_lshrrev_b32", kRightBy);
  vop2.Add<Binary<I32>>(17, "v_ashrrev_i32", kRightBy);
  vop2.Add<Binary<U32>>(18, "v_lshlrev_b32", kLeftBy);
  vop2.Add<Binary<U32>>(19, "v_and_b32", kAnd);
  vop2.Add<Binary<U32>>(20, "v_or_b32", kOr);
  vop2.Add<Binary<U32>>(21, "v_xor_b32", kXor);
  vop2.Add<CarryOut>(25, "v_add_co_u32", kAddWithCarry);
  vop2.Add<CarryOut>(26, "v_sub_co_u32", kSubtractWithBorrow);
  vop2.Add<CarryOut>(27, "v_subrev_co_u32", kSubtractFromWithBorrow);
  vop2.Add<CarryThrough>(28, "v_addc_co_u32", kAddWithCarry);
  vop2.Add<CarryThrough>(29, "v_subb_co_u32", kSubtractWithBorrow);
  vop2.Add<CarryThrough>(30, "v_subbrev_co_u32", kSubtractFromWithBorrow);
  vop2.AddClamped<Binary<U16>>(38, "v_add_u16", kAdd);
  vop2.AddClamped<Binary<U16>>(39, "v_sub_u16", kSubtract);
  vop2.AddClamped<Binary<U16>>(40, "v_subrev_u16", kSubtractFrom);
  vop2.Add<Binary<U16>>(41, "v_mul_lo_u16", kMultiplyLow);
  vop2.Add<Binary<U16>>(42, "v_lshlrev_b16", kLeftBy);
  vop2.Add<Binary<U16>>(43, "v_lshrrev_b16", kRightBy);
  vop2.Add<Binary<I16>>(44, "v_ashrrev_i16", kRightBy);
  vop2.Add<Binary<U16>>(47, "v_max_u16", kMax);
  vop2.Add<Binary<I16>>(48, "v_max_i16", kMax);
  vop2.Add<Binary<U16>>(49, "v_min_u16", kMin);
  vop2.Add<Binary<I16>>(50, "v_min_i16", kMin);
  vop2.AddClamped<Binary<U32>>(52, "v_add_u32", kAdd);
  vop2.AddClamped<Binary<U32>>(53, "v_sub_u32", kSubtract);
  vop2.AddClamped<Binary<U32>>(54, "v_subrev_u32", kSubtractFrom);
  vop2.Add<Binary<U32>>(61, "v_xnor_b32", kXnor);
}

template <typename T>
void AddOrders(const VectorSection& vop3, unsigned first, const std::string& type) {
  vop3.Add<Ternary<T>>(first, "v_min3_" + type, kMin3);
  vop3.Add<Ternary<T>>(first + 3, "v_max3_" + type, kMax3);
  vop3.Add<Ternary<T>>(first + 6, "v_med3_" + type, kMedian);
}

void AddLongArithmetic(const VectorSection& vop3) {
  AddOrders<I32>(vop3, 465, "i32");
  AddOrders<U32>(vop3, 466, "u32");
  AddOrders<I16>(vop3, 501, "i16");
  AddOrders<U16>(vop3, 502, "u16");
  vop3.AddClamped<Ternary<I32>>(450, "v_mad_i32_i24", kMultiply24<I32>);
  vop3.AddClamped<Ternary<U32>>(451, "v_mad_u32_u24", kMultiply24<U32>);
  vop3.AddClamped<Ternary<U32>>(473, "v_sad_u8", kSumOfDifferences<8>);
  vop3.AddClamped<Ternary<U32>>(475, "v_sad_u16", kSumOfDifferences<16>);
  vop3.AddClamped<Ternary<U32>>(476, "v_sad_u32", kSumOfDifferences<32>);
  vop3.Add<Flagged<U64>(U32, U32, U64)>(488, "v_mad_u64_u32", kMultiplyAddUnsigned);
  vop3.Add<Flagged<I64>(I32, I32, I64)>(489, "v_mad_i64_i32", kMultiplyAddSigned);
  vop3.AddClamped<Ternary<U16>>(491, "v_mad_legacy_u16", kMultiplyAdd);
  vop3.AddClamped<Ternary<I16>>(492, "v_mad_legacy_i16", kMultiplyAdd);
  vop3.AddClamped<U32(U16, U16, U32)>(497, "v_mad_u32_u16", kMultiplyAdd);
  vop3.AddClamped<I32(I16, I16, I32)>(498, "v_mad_i32_i16", kMultiplyAdd);
  vop3.Add<Ternary<U32>>(511, "v_add3_u32", [](U32 a, U32 b, U32 c) { return a + b + c; });
  vop3.AddClamped<Ternary<U16>>(516, "v_mad_u16", kMultiplyAdd);
  vop3.AddClamped<Ternary<I16>>(517, "v_mad_i16", kMultiplyAdd);
  vop3.Add<Binary<U32>>(645, "v_mul_lo_u32", kMultiply);
  vop3.Add<Binary<U32>>(646, "v_mul_hi_u32", kMultiplyHigh);
  vop3.Add<Binary<I32>>(647, "v_mul_hi_i32", kMultiplyHigh);
  vop3.AddClamped<Binary<I32>>(668, "v_add_i32", kAdd);
  vop3.AddClamped<Binary<I32>>(669, "v_sub_i32", kSubtract);
  vop3.AddClamped<Binary<I16>>(670, "v_add_i16", kAdd);
  vop3.AddClamped<Binary<I16>>(671, "v_sub_i16", kSubtract);
}

void AddLongBits(const VectorSection& vop3) {
  using Three = Ternary<U32>;
  constexpr auto kShiftAndAdd = [](U64 a, U32 by, U64 b) { return (a << by % 8) + b; };
  vop3.Add<Three>(456, "v_bfe_u32", kExtract);
  vop3.Add<Ternary<I32>>(457, "v_bfe_i32", kExtract);
  vop3.Add<Three>(458, "v_bfi_b32", kInsert);
  vop3.Add<Three>(462, "v_alignbit_b32", kAlign<1>);
  vop3.Add<Three>(463, "v_alignbyte_b32", kAlign<8>);
  vop3.Add<Three>(493, "v_perm_b32", kPermuteBytes);
  vop3.Add<Three>(499, "v_xad_u32", [](U32 a, U32 b, U32 c) { return (a ^ b) + c; });
  vop3.Add<Three>(509, "v_lshl_add_u32", [](U32 a, U32 b, U32 c) { return kShiftLeft(a, b) + c; });
  vop3.Add<Three>(510, "v_add_lshl_u32", [](U32 a, U32 b, U32 c) { return kShiftLeft(a + b, c); });
  vop3.Add<Three>(512, "v_lshl_or_b32", [](U32 a, U32 b, U32 c) { return kShiftLeft(a, b) | c; });
  vop3.Add<Three>(513, "v_and_or_b32", [](U32 a, U32 b, U32 c) { return (a & b) | c; });
  vop3.Add<Three>(514, "v_or3_b32", [](U32 a, U32 b, U32 c) { return a | b | c; });
  vop3.Add<U64(U64, U32, U64)>(520, "v_lshl_add_u64", kShiftAndAdd).Since(Target::kGfx942);
  vop3.Add<Binary<U32>>(651, "v_bcnt_u32_b32", [](U32 a, U32 b) { return std::popcount(a) + b; });
  vop3.Add<U32(U32, U32, LaneNumber)>(652, "v_mbcnt_lo_u32_b32", kCountBelow<0>);
  vop3.Add<U32(U32, U32, LaneNumber)>(653, "v_mbcnt_hi_u32_b32", kCountBelow<32>);
  vop3.Add<U64(U32, U64)>(655, "v_lshlrev_b64", kLeftBy);
  vop3.Add<U64(U32, U64)>(656, "v_lshrrev_b64", kRightBy);
  vop3.Add<I64(U32, I64)>(657, "v_ashrrev_i64", kRightBy);
  vop3.Add<Binary<U32>>(659, "v_bfm_b32", kBitMask<U32>);
}

}  // namespace

void AddIntegers(Table& table) {
  AddUnary({table, Encoding::kVop1});
  AddBinary({table, Encoding::kVop2});
  AddLongArithmetic({table, Encoding::kVop3});
  AddLongBits({table, Encoding::kVop3});

  const VectorSection tables(table, Encoding::kVop3, Operands::kTruthTable);
  tables.Add<U16(U16, U16, U16, U32)>(563, "v_bitop3_b16", kLookUp).Since(Target::kGfx950);
  tables.Add<U32(U32, U32, U32, U32)>(564, "v_bitop3_b32", kLookUp).Since(Target::kGfx950);

  const VectorSection vop3p(table, Encoding::kVop3p);
  vop3p.Add<Unary<U32>>(88, "v_accvgpr_read_b32", kSame).With(Operands::kFromAccumulator);
  vop3p.Add<Unary<U32>>(89, "v_accvgpr_write_b32", kSame).With(Operands::kToAccumulator);
}

}  // namespace halyard::sim::amdgpu::isa
