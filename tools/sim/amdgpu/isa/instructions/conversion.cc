// Conversions between formats.

#include <algorithm>
#include <cmath>
#include <limits>

#include "tools/sim/amdgpu/isa/instructions/vector.h"

namespace halyard::sim::amdgpu::isa {
namespace {

// Towards zero, saturating, and zero for a NaN.
template <typename T>
constexpr auto kToInteger = [](double a) -> T {
  using Limits = std::numeric_limits<T>;
  return std::isnan(a) ? 0 : static_cast<T>(std::clamp<double>(a, Limits::min(), Limits::max()));
};

constexpr auto kRoundHalfUp = [](double a) { return kToInteger<I32>(std::floor(a + 0.5)); };
constexpr auto kRoundDown = [](double a) { return kToInteger<I32>(std::floor(a)); };

template <unsigned kIndex>
constexpr auto kByte = [](U32 a) { return Field(a, 8 * kIndex, 8); };

U16 HalfTowardsZero(F32 a) {
  const F16 nearest = a;
  return ToBits(nearest) - (std::abs(+nearest) > std::abs(a) ? 1 : 0);
}
constexpr auto kPackTowardsZero = [](F32 a, F32 b) {
  return Pack(HalfTowardsZero(a), HalfTowardsZero(b));
};

constexpr auto kWidenBrainFloat = [](U32 a) { return FromBrainFloat(a); };
constexpr auto kPackBrainFloats = [](F32 a, F32 b) {
  return Pack(ToBrainFloat(a), ToBrainFloat(b));
};
constexpr auto kPackHalves = [](F16 a, F16 b) { return Pack(ToBits(a), ToBits(b)); };

template <typename T>
constexpr auto kPackSaturated = [](I64 a, I64 b) { return Pack(Saturate<T>(a), Saturate<T>(b)); };

template <typename T>
U32 PackBytes(I64 low, I64 high) {
  return static_cast<uint8_t>(Saturate<T>(high)) << 8 | static_cast<uint8_t>(Saturate<T>(low));
}
constexpr auto kSaturateHalves = [](I32 a) {
  return PackBytes<uint8_t>(static_cast<I16>(a), a >> 16);
};
template <typename T>
constexpr auto kShiftAndPack =
    [](I32 a, I32 b, U32 by) { return PackBytes<T>(kShiftRight(a, by), kShiftRight(b, by)); };

}  // namespace

void AddConversions(Table& table) {
  const VectorSection vop1(table, Encoding::kVop1);
  vop1.Add<I32(F64)>(3, "v_cvt_i32_f64", kToInteger<I32>);
  vop1.Add<F64(I32)>(4, "v_cvt_f64_i32", kSame);
  vop1.Add<F32(I32)>(5, "v_cvt_f32_i32", kSame);
  vop1.Add<F32(U32)>(6, "v_cvt_f32_u32", kSame);
  vop1.Add<U32(F32)>(7, "v_cvt_u32_f32", kToInteger<U32>);
  vop1.Add<I32(F32)>(8, "v_cvt_i32_f32", kToInteger<I32>);
  vop1.Add<F16(F32)>(10, "v_cvt_f16_f32", kSame);
  vop1.Add<F32(F16)>(11, "v_cvt_f32_f16", kSame);
  vop1.Add<I32(F32)>(12, "v_cvt_rpi_i32_f32", kRoundHalfUp);
  vop1.Add<I32(F32)>(13, "v_cvt_flr_i32_f32", kRoundDown);
  vop1.Add<F32(F64)>(15, "v_cvt_f32_f64", kSame);
  vop1.Add<F64(F32)>(16, "v_cvt_f64_f32", kSame);
  vop1.Add<F32(U32)>(17, "v_cvt_f32_ubyte0", kByte<0>);
  vop1.Add<F32(U32)>(18, "v_cvt_f32_ubyte1", kByte<1>);
  vop1.Add<F32(U32)>(19, "v_cvt_f32_ubyte2", kByte<2>);
  vop1.Add<F32(U32)>(20, "v_cvt_f32_ubyte3", kByte<3>);
  vop1.Add<U32(F64)>(21, "v_cvt_u32_f64", kToInteger<U32>);
  vop1.Add<F64(U32)>(22, "v_cvt_f64_u32", kSame);
  vop1.Add<F16(U16)>(57, "v_cvt_f16_u16", kSame);
  vop1.Add<F16(I16)>(58, "v_cvt_f16_i16", kSame);
  vop1.Add<U16(F16)>(59, "v_cvt_u16_f16", kToInteger<U16>);
  vop1.Add<I16(F16)>(60, "v_cvt_i16_f16", kToInteger<I16>);
  vop1.Add<U32(I32)>(79, "v_sat_pk_u8_i16", kSaturateHalves);
  vop1.Add<F32(BrainFloatPair)>(91, "v_cvt_f32_bf16", kWidenBrainFloat).Since(Target::kGfx950);

  const VectorSection vop3(table, Encoding::kVop3);
  vop3.Add<U16(I32, I32, U32)>(613, "v_ashr_pk_i8_i32", kShiftAndPack<int8_t>)
      .Since(Target::kGfx950);
  vop3.Add<U16(I32, I32, U32)>(614, "v_ashr_pk_u8_i32", kShiftAndPack<uint8_t>)
      .Since(Target::kGfx950);
  vop3.Add<U32(F32, F32)>(615, "v_cvt_pk_f16_f32", kPackHalves).Since(Target::kGfx950);
  vop3.Add<U32(F32, F32)>(616, "v_cvt_pk_bf16_f32", kPackBrainFloats).Since(Target::kGfx950);
  vop3.Add<U32(F32, F32)>(662, "v_cvt_pkrtz_f16_f32", kPackTowardsZero);
  vop3.Add<U32(U32, U32)>(663, "v_cvt_pk_u16_u32", kPackSaturated<U16>);
  vop3.Add<U32(I32, I32)>(664, "v_cvt_pk_i16_i32", kPackSaturated<I16>);
  vop3.Add<U32(F16, F16)>(672, "v_pack_b32_f16", kPackHalves);
}

}  // namespace halyard::sim::amdgpu::isa
