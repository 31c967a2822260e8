// Instructions on several values in each lane: packed pairs, mixed precision and dot products.

#include <cmath>
#include <type_traits>

#include "tools/sim/amdgpu/isa/instructions/vector.h"

namespace halyard::sim::amdgpu::isa {
namespace {

template <typename T, unsigned kBits>
constexpr auto kDot = [](I64 a, I64 b, I64 sum) {
  for (unsigned first = 0; first < 32; first += kBits) {
    sum += I64{ExtractBits<T>(a, first, kBits)} * ExtractBits<T>(b, first, kBits);
  }
  return sum;
};

constexpr auto kDotOfHalves = [](U32 a, U32 b, F32 sum) {
  return FromBits<F16>(a) * FromBits<F16>(b) + FromBits<F16>(a >> 16) * FromBits<F16>(b >> 16) +
         sum;
};

// On gfx90a, the dot products of halves have no subnormals, whatever the mode.
constexpr auto kFlushedDotOfHalves = [](U32 a, U32 b, F32 sum) {
  const auto flush = [](U32 pair) { return Pack(FlushHalf(pair), FlushHalf(pair >> 16)); };
  return Flush(static_cast<F32>(kDotOfHalves(flush(a), flush(b), Flush(sum))));
};

constexpr auto kDotOfBrainFloats = [](U32 a, U32 b, F32 sum) {
  return F64{FromBrainFloat(a)} * FromBrainFloat(b) +
         F64{FromBrainFloat(a >> 16)} * FromBrainFloat(b >> 16) + sum;
};

void AddDotOfHalves(const VectorSection& section, unsigned number, const char* name) {
  using Dot = F32(HalfPair, HalfPair, F32);
  section.Add<Dot>(number, name, kDotOfHalves).Until(Target::kGfx908);
  section.Add<Dot>(number, name, kFlushedDotOfHalves).Since(Target::kGfx90a).Until(Target::kGfx90a);
  section.Add<Dot>(number, name, kDotOfHalves).Since(Target::kGfx942);
}

void AddPairs(const VectorSection& pairs) {
  pairs.AddClamped<Ternary<I16>>(0, "v_pk_mad_i16", kMultiplyAdd);
  pairs.Add<Binary<U16>>(1, "v_pk_mul_lo_u16", kMultiplyLow);
  pairs.AddClamped<Binary<I16>>(2, "v_pk_add_i16", kAdd);
  pairs.AddClamped<Binary<I16>>(3, "v_pk_sub_i16", kSubtract);
  pairs.Add<Binary<U16>>(4, "v_pk_lshlrev_b16", kLeftBy);
  pairs.Add<Binary<U16>>(5, "v_pk_lshrrev_b16", kRightBy);
  pairs.Add<Binary<I16>>(6, "v_pk_ashrrev_i16", kRightBy);
  pairs.Add<Binary<I16>>(7, "v_pk_max_i16", kMax);
  pairs.Add<Binary<I16>>(8, "v_pk_min_i16", kMin);
  pairs.AddClamped<Ternary<U16>>(9, "v_pk_mad_u16", kMultiplyAdd);
  pairs.AddClamped<Binary<U16>>(10, "v_pk_add_u16", kAdd);
  pairs.AddClamped<Binary<U16>>(11, "v_pk_sub_u16", kSubtract);
  pairs.Add<Binary<U16>>(12, "v_pk_max_u16", kMax);
  pairs.Add<Binary<U16>>(13, "v_pk_min_u16", kMin);
  pairs.Add<Ternary<F16>>(14, "v_pk_fma_f16", kFma);
  pairs.Add<Binary<F16>>(15, "v_pk_add_f16", kAdd);
  pairs.Add<Binary<F16>>(16, "v_pk_mul_f16", kMultiply);
  pairs.Add<Binary<F16>>(17, "v_pk_min_f16", kMin);
  pairs.Add<Binary<F16>>(18, "v_pk_max_f16", kMax);
  pairs.Add<Ternary<F16>>(27, "v_pk_minimum3_f16", kOrNan<kMin3>).Since(Target::kGfx950);
  pairs.Add<Ternary<F16>>(28, "v_pk_maximum3_f16", kOrNan<kMax3>).Since(Target::kGfx950);
  pairs.Add<Ternary<F32>>(48, "v_pk_fma_f32", kFma).Since(Target::kGfx90a);
  pairs.Add<Binary<F32>>(49, "v_pk_mul_f32", kMultiply).Since(Target::kGfx90a);
  pairs.Add<Binary<F32>>(50, "v_pk_add_f32", kAdd).Since(Target::kGfx90a);
  pairs.Add<Unary<U32>>(51, "v_pk_mov_b32", kSame)
      .With(Operands::kPackedMove)
      .Since(Target::kGfx90a);
}

}  // namespace

void AddPacked(Table& table) {
  AddPairs({table, Encoding::kVop3p, Operands::kPacked});

  const VectorSection vop3p(table, Encoding::kVop3p);
  vop3p.Add<Ternary<F32>>(32, "v_fma_mix_f32", kFma).With(Operands::kMixed);
  vop3p.Add<F16(F32, F32, F32)>(33, "v_fma_mixlo_f16", kFma).With(Operands::kMixed);
  vop3p.Add<F16(F32, F32, F32)>(34, "v_fma_mixhi_f16", kFma).With(Operands::kMixedHigh);
  vop3p.AddClamped<Ternary<I32>>(40, "v_dot4_i32_i8", kDot<I32, 8>);
  vop3p.AddClamped<Ternary<U32>>(41, "v_dot4_u32_u8", kDot<U32, 8>);
  vop3p.AddClamped<Ternary<I32>>(42, "v_dot8_i32_i4", kDot<I32, 4>);
  vop3p.AddClamped<Ternary<U32>>(43, "v_dot8_u32_u4", kDot<U32, 4>);

  const VectorSection dot2(table, Encoding::kVop3p, Operands::kPackedFactors);
  dot2.Add<F32(BrainFloatPair, BrainFloatPair, F32)>(26, "v_dot2_f32_bf16", kDotOfBrainFloats)
      .Since(Target::kGfx950);
  AddDotOfHalves(dot2, 35, "v_dot2_f32_f16");
  dot2.AddClamped<Ternary<I32>>(38, "v_dot2_i32_i16", kDot<I32, 16>);
  dot2.AddClamped<Ternary<U32>>(39, "v_dot2_u32_u16", kDot<U32, 16>);

  const VectorSection accumulating(table, Encoding::kVop2, Operands::kAccumulate);
  accumulating
      .Add<F32(BrainFloatPair, BrainFloatPair, F32)>(22, "v_dot2c_f32_bf16", kDotOfBrainFloats)
      .Since(Target::kGfx950);
  AddDotOfHalves(accumulating, 55, "v_dot2c_f32_f16");
  accumulating.AddClamped<Ternary<I32>>(56, "v_dot2c_i32_i16", kDot<I32, 16>);
  accumulating.AddClamped<Ternary<I32>>(57, "v_dot4c_i32_i8", kDot<I32, 8>);
  accumulating.AddClamped<Ternary<I32>>(58, "v_dot8c_i32_i4", kDot<I32, 4>);
}

}  // namespace halyard::sim::amdgpu::isa
