// Functions of two words that bring out most of the instruction set. They use clang's vectors and
// builtins, so clang builds them for the host too. Neither build fuses what is written apart.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_TESTING_OPERATIONS_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_TESTING_OPERATIONS_H_

#include "tools/sim/amdgpu/isa/testing/names.h"

namespace halyard::sim::amdgpu::isa {

using namespace samples;  // NOLINT(google-build-using-namespace): one list names both sets.

template <typename T, int kCount>
using Vector __attribute__((ext_vector_type(kCount))) = T;

template <typename T>
T As(uint64_t bits) {
  return RealOfBits<T>(bits);
}

template <typename T>
uint64_t Word(T value) {
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(value));
  return bits;
}

inline uint64_t Word(_Float16 value) { return BitsOfReal(value); }
inline uint64_t Word(float value) { return BitsOfReal(value); }
inline uint64_t Word(double value) { return BitsOfReal(value); }
inline uint64_t Word(Vector<_Float16, 2> pair) { return Stir(Word(pair.x), Word(pair.y)); }
inline uint64_t Word(Vector<float, 2> pair) { return Stir(Word(pair.x), Word(pair.y)); }

template <typename... Values>
uint64_t Hash(Values... values) {
  uint64_t hash = 0;
  ((hash = Stir(hash, Word(values))), ...);
  return hash;
}

template <typename T>
T Min(T a, T b) {
  return a < b ? a : b;
}

template <typename T>
T Max(T a, T b) {
  return a > b ? a : b;
}

template <typename T>
uint64_t Order(uint64_t x, uint64_t y) {
  const T a = As<T>(x);
  const T b = As<T>(y);
  const T c = As<T>(x >> 32 ^ y >> 7);
  return Hash(Min(Min(a, b), c), Max(Max(a, T(~b)), c), Min(Max(a, T{3}), T{100}), Min(b, c),
              Max(a, c), __builtin_elementwise_add_sat(a, b), __builtin_elementwise_sub_sat(a, c));
}

inline uint64_t Orders(uint64_t a, uint64_t b) {
  return Hash(Order<int8_t>(a, b), Order<uint8_t>(a, b), Order<int16_t>(a, b),
              Order<uint16_t>(a, b), Order<int32_t>(a, b), Order<uint32_t>(a, b),
              Order<int64_t>(a, b), Order<Vector<int16_t, 2>>(a, b),
              Order<Vector<uint16_t, 2>>(a, b));
}

inline uint64_t Counts(uint64_t a, uint64_t b) {
  const auto x = As<uint32_t>(a);
  return Hash(__builtin_clzg(x, -1), __builtin_ctzg(x, -1), __builtin_clzg(a, 64),
              __builtin_ctzg(b, 64), __builtin_popcount(x), __builtin_popcountll(b),
              __builtin_clrsb(As<int>(b)), __builtin_bitreverse32(x), __builtin_bitreverse64(b),
              __builtin_bswap64(a), __builtin_rotateleft32(x, b), __builtin_parityll(a));
}

inline uint64_t Fields(uint64_t x, uint64_t y) {
  const auto a = As<uint32_t>(x);
  const auto b = As<uint32_t>(y);
  const auto c = As<uint32_t>(x >> 32);
  const uint32_t by = y >> 59;
  return Hash((a & b) | (~a & c), (a << by) + c, (a + b) << by, a << 3 | b, (a & c) | b, a | b | c,
              (a ^ b) + c, a + c + 77, ~(a ^ c), a & ~b, c | ~b, ~(b & c), ~(a | c),
              a >> by & ((1U << (b & 31)) - 1), ((1U << by) - 1) << (c & 31), a | 1U << by,
              b & ~(1U << by), (a >> by & 1) != 0 ? b : c, a << 16 | (b & 0xffff),
              (a & 0xffff'0000) | b >> 16, As<int8_t>(a >> 8) + As<int16_t>(b >> 16),
              (a >> 24) * (b >> 16 & 0xff), (x << 3) + y, static_cast<int64_t>(x << 9) >> 40);
}

inline uint64_t Products(uint64_t a, uint64_t b) {
  const int64_t p = As<int32_t>(a << 8) >> 8;
  const int64_t q = As<int32_t>(b) >> 8;
  const auto c = As<uint32_t>(b >> 32);
  uint32_t unsigned_dot = c;
  uint32_t signed_dot = c;
  for (int i = 0; i < 32; i += 8) {
    unsigned_dot += As<uint8_t>(a >> i) * As<uint8_t>(b >> i);
    signed_dot += As<int8_t>(a >> i) * As<int8_t>(b >> i);
  }
  const auto x = As<uint32_t>(a);
  return Hash(p * q, (a & 0xff'ffff) * (b >> 40), As<uint32_t>(a >> 40) * (c >> 8) + x,
              (As<int32_t>(a) >> 20) * (As<int32_t>(b) >> 14) + c,
              int64_t{As<int32_t>(a)} * As<int32_t>(b) + a, As<int32_t>(c) / 13,
              As<uint16_t>(As<uint32_t>(a) * As<uint32_t>(b) + c), unsigned_dot, signed_dot,
              Max(x, c) - Min(x, c) + 5, __builtin_elementwise_abs(As<int32_t>(a) >> 1));
}

inline uint64_t Pairs(uint64_t x, uint64_t y) {
  using Pair = Vector<uint16_t, 2>;
  using Bytes = Vector<uint8_t, 4>;
  const auto a = As<Pair>(x);
  const auto b = As<Pair>(y);
  const auto c = As<Pair>(x >> 32);
  const auto p = As<Bytes>(x);
  const auto q = As<Bytes>(y);
  return Hash(a + b.yx, a.xx - c, a * b + c.yy, b * c, a << (b & 15), a >> (c & 15), a + 7,
              b + Pair{1, 0xfffe}, As<Vector<int16_t, 2>>(y) >> 3, c * 0x3c00, p + q.wzyx, p * q,
              __builtin_shufflevector(p, q, 5, 0, 7, 2));
}

template <typename Real>
uint64_t Round(Real a, Real b, Real c) {
  return Hash(a + b, -a * c, __builtin_elementwise_abs(b) - c, a / b, a * Real(0.5) + Real(-4),
              __builtin_elementwise_fma(a, -b, c), __builtin_elementwise_fma(a, Real(1.25), b),
              __builtin_elementwise_fma(b, c, Real(3.5)), __builtin_elementwise_sqrt(a),
              __builtin_elementwise_floor(a), __builtin_elementwise_ceil(b),
              __builtin_elementwise_trunc(c), __builtin_elementwise_rint(a),
              __builtin_elementwise_round(b), __builtin_elementwise_copysign(a, Real(-1)));
}

// Machines differ over signalling NaNs and the order of the zeros, which adding zero does away
// with.
template <typename Real>
uint64_t Choose(Real a, Real b, Real c) {
  const auto min = [](Real x, Real y) { return __builtin_elementwise_min(x, y); };
  const auto max = [](Real x, Real y) { return __builtin_elementwise_max(x, y); };
  const Real zero = 0;
  a += zero;
  b += zero;
  c += zero;
  return Hash(min(min(a, b), c), max(max(a, b), c), min(max(a, zero), Real(1)),
              min(max(b, Real(2)), Real(4)), min(a, c), max(b, c));
}

template <typename Real>
uint64_t Classify(Real a, Real b) {
  return Hash(a > b, a <= b, !(a < b), a < b || a > b, __builtin_isunordered(a, b),
              __builtin_isnormal(a), __builtin_isfpclass(b, 0x2d3), __builtin_isinf(b));
}

template <typename Real>
uint64_t Floating(uint64_t x, uint64_t y) {
  const auto a = As<Real>(x);
  const auto b = As<Real>(y);
  const auto c = As<Real>(x >> 32 | y << 32);
  return Hash(Round(a, b, c), Choose(a, b, c));
}

inline uint64_t Halves(uint64_t a, uint64_t b) {
  return Hash(Floating<_Float16>(a, b), Classify(As<_Float16>(a), As<_Float16>(b)));
}

inline uint64_t Floats(uint64_t a, uint64_t b) {
  int exponent = 0;
  const float mantissa = __builtin_frexpf(As<float>(a & ~(1U << 23)), &exponent);
  return Hash(Floating<float>(a, b), Classify(As<float>(a), As<float>(b)), mantissa, exponent,
              __builtin_ldexpf(As<float>(a), As<int8_t>(b)));
}

inline uint64_t Doubles(uint64_t a, uint64_t b) {
  int exponent = 0;
  const double mantissa = __builtin_frexp(As<double>(a & ~(1ULL << 52)), &exponent);
  return Hash(Floating<double>(a, b), Classify(As<double>(a), As<double>(b)), mantissa, exponent,
              __builtin_ldexp(As<double>(a), As<int8_t>(b)));
}

inline uint64_t RealPairs(uint64_t x, uint64_t y) {
  const auto a = As<Vector<float, 2>>(x);
  const auto b = As<Vector<float, 2>>(y);
  const auto p = As<Vector<_Float16, 2>>(x);
  const auto q = As<Vector<_Float16, 2>>(y);
  return Hash(Floating<Vector<_Float16, 2>>(x, y), Floating<Vector<float, 2>>(x, y), a.yx * b.xx,
              a - b.yx, p.yx * q.xx, p - q.yy, a + Vector<float, 2>{1, 0});
}

inline uint64_t Mixtures(uint64_t x, uint64_t y) {
  const auto p = As<Vector<_Float16, 2>>(x);
  const auto b = As<float>(y);
  const Vector<_Float16, 2> narrowed = {static_cast<_Float16>(__builtin_fmaf(p.x, p.y, -b)),
                                        static_cast<_Float16>(__builtin_fmaf(p.y, b, p.x))};
  const _Float16 small = static_cast<_Float16>(As<int8_t>(x)) / 3;
  return Hash(__builtin_fmaf(-p.y, b, __builtin_fabsf(p.x)), narrowed, static_cast<_Float16>(b),
              static_cast<_Float16>(As<uint16_t>(y)), static_cast<int16_t>(small),
              static_cast<float>(As<uint8_t>(x >> 8)), static_cast<float>(As<uint8_t>(y >> 16)),
              static_cast<float>(As<uint8_t>(x >> 24)), static_cast<int>(As<int>(x) / 3.0F),
              static_cast<int>(As<int>(y) / 7.0), static_cast<uint32_t>(As<uint32_t>(y) * 0.3));
}

// Few bits in each operand and a quotient near the subnormals, where there are ties to get wrong.
inline uint64_t Quotients(uint64_t a, uint64_t b) {
  a = Stir(1, a);
  b = Stir(2, b);
  const auto narrow = [](uint64_t bits, uint32_t exponent) {
    return As<float>(exponent << 23 | (bits & 0x70'0001));
  };
  const auto wide = [](uint64_t bits, uint64_t exponent) {
    return As<double>(exponent << 52 | (bits & 0xe'0000'0000'0001));
  };
  const uint32_t low = a >> 57;
  const uint32_t gap = b >> 58;
  return Hash(narrow(a, low) / narrow(b, Min(low + 120 + gap / 2, 254U)),
              wide(a, 8 * low) / wide(b, Min(8 * low + 1016 + gap, 2046U)),
              narrow(a, low + 127) / narrow(b, gap), wide(a, 8 * low + 1023) / wide(b, gap));
}

// Loads and stores of every width, at places that the compiler cannot foresee, in 80 aligned bytes.
inline uint64_t Widths(uint64_t a, uint64_t b, uint32_t* words) {
  struct [[gnu::may_alias]] Three {
    uint32_t x, y, z;
  };
  using Short [[gnu::may_alias]] = int16_t;
  using Long [[gnu::may_alias]] = uint64_t;
  auto* const bytes = reinterpret_cast<uint8_t*>(words);
  auto* const shorts = reinterpret_cast<Short*>(words);
  auto* const longs = reinterpret_cast<Long*>(words);
  for (int i = 0; i < 10; ++i) longs[i] = Stir(a, i);
  const auto place = [&] { return (b = Stir(b, 1)) >> 32; };
  bytes[place() % 64] = a;
  bytes[place() % 64] = a >> 16;
  shorts[place() % 32] = As<int16_t>(a);
  shorts[place() % 32] = As<int16_t>(a >> 16);
  const uint64_t word = place() % 16;
  words[word] = a >> 32;
  words[word + 3] = b;
  const uint64_t pair = place() % 8;
  longs[pair] += a;
  longs[pair + 2] ^= b;
  const Three three = *reinterpret_cast<Three*>(words + place() % 4 * 4);
  *reinterpret_cast<Three*>(words + place() % 4 * 4) = {three.z, three.x, three.y};
  const Vector<int16_t, 2> halves = {shorts[place() % 32], As<int8_t>(bytes[place() % 64])};
  uint64_t hash = Hash(halves, bytes[place() % 64], int{As<int8_t>(bytes[place() % 64])},
                       int{shorts[place() % 32]}, words[word + 1] - words[word + 4]);
  for (int i = 0; i < 10; ++i) hash = Stir(hash, longs[i]);
  return hash;
}

inline uint64_t WidthsInScratch(uint64_t a, uint64_t b) {
  alignas(16) uint32_t words[20];
  return Widths(a, b, words);
}

// The compiler keeps these in registers, and indexes the registers.
inline uint64_t Elements(uint64_t a, uint64_t b) {
  Vector<uint32_t, 32> words;
#pragma unroll
  for (int i = 0; i < 32; ++i) words[i] = a >> i;
  words[b % 32] = b >> 32;
  return Hash(words[a % 32], words[b >> 59]);
}

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_TESTING_OPERATIONS_H_
