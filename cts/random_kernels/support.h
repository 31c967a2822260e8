// The types and functions that random kernels use. Each function is defined for all arguments, and
// gives the same result on every target.

#ifndef CTS_RANDOM_KERNELS_SUPPORT_H_
#define CTS_RANDOM_KERNELS_SUPPORT_H_

#include <halyard/kernel.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

// Random code is full of what compilers warn of, which would bury their errors.
#ifdef __clang__
#pragma clang diagnostic ignored "-Weverything"
#else
#pragma GCC diagnostic ignored "-Woverflow"
#endif

#define NOINLINE __attribute__((noinline))

// LLVM 22 converts a choice between null and workgroup memory to PTX's shared address space and
// back, after which it is not null. There the kernel's argument takes the constant's place.
#ifdef __NVPTX__
#define NULL_POINTER(T) static_cast<T*>(null)
#else
#define NULL_POINTER(T) nullptr
#endif

namespace hk = halyard::kernel;

using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;
using i128 = __int128;
using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using u128 = unsigned __int128;
using f16 = _Float16;
using f32 = float;
using f64 = double;
using u8x4 = u8 __attribute__((vector_size(4)));
using u16x4 = u16 __attribute__((vector_size(8)));
using u32x4 = u32 __attribute__((vector_size(16)));
using i32x4 = i32 __attribute__((vector_size(16)));
using f32x4 = f32 __attribute__((vector_size(16)));
using u64x2 = u64 __attribute__((vector_size(16)));

// launch.py has the same sizes.
inline constexpr u32 kLanes = 12;
inline constexpr u32 kInvocations = 2 * kLanes;

// All that is compared. It starts as zeros.
struct Results {
  u64 hashes[kInvocations];
  // Each total takes one commutative operation.
  u64 wide_sum;
  u32 sum, difference, any, parity, most;
  i32 least;
  f32 float_sum;
};

template <typename T>
using Pointer = T*;

template <typename T>
struct Array {
  T at[7];
};

template <typename A, typename B>
struct Pair {
  A first;
  B second;
};

// Integers.

template <typename T>
constexpr u32 kBits = 8 * sizeof(T);
template <typename T>
constexpr bool kSigned = T(-1) < T(0);
template <typename T>
constexpr T kLeast = kSigned<T> ? T(u128{1} << (kBits<T> - 1)) : T(0);
template <typename T>
constexpr T kMost = T(~kLeast<T>);

template <typename T>
bool Divisible(T a, T b) {
  return b != 0 && !(kSigned<T> && a == kLeast<T> && b == T(-1));
}

template <typename T>
T Quotient(T a, T b) {
  return Divisible(a, b) ? a / b : a;
}

template <typename T>
T Remainder(T a, T b) {
  return Divisible(a, b) ? a % b : b;
}

template <typename T>
T Lesser(T a, T b) {
  return a < b ? a : b;
}

template <typename T>
T Greater(T a, T b) {
  return a > b ? a : b;
}

template <typename T>
T Magnitude(T a) {
  return a < 0 && a != kLeast<T> ? -a : a;
}

template <typename T>
int Order(T a, T b) {
  return (a > b) - (a < b);
}

// The high half of `high` and `low` joined and shifted left. `T` is unsigned.
template <typename T>
T Funnel(T high, T low, u32 count) {
  count %= kBits<T>;
  return count == 0 ? high : T(high << count | low >> (kBits<T> - count));
}

template <typename T>
T Rotate(T a, u32 count) {
  return a << (count % kBits<T>) | a >> (-count % kBits<T>);
}

template <typename T>
T SaturatedSum(T a, T b) {
  T sum;
  return !__builtin_add_overflow(a, b, &sum) ? sum : a < 0 ? kLeast<T> : kMost<T>;
}

template <typename T>
T SaturatedDifference(T a, T b) {
  T difference;
  if (!__builtin_sub_overflow(a, b, &difference)) return difference;
  return kSigned<T> && a >= 0 ? kMost<T> : kLeast<T>;
}

// These give the wrapped result, inverted if the exact one does not fit in `T`.
template <typename T>
T CheckedSum(auto a, auto b) {
  T sum;
  return __builtin_add_overflow(a, b, &sum) ? ~sum : sum;
}

template <typename T>
T CheckedDifference(auto a, auto b) {
  T difference;
  return __builtin_sub_overflow(a, b, &difference) ? ~difference : difference;
}

template <typename T>
T CheckedProduct(T a, T b) {
  T product;
  return __builtin_mul_overflow(a, b, &product) ? ~product : product;
}

template <typename T>
int LeadingZeros(T a) {
  if (a == 0) return kBits<T>;
  return sizeof(T) == 8 ? __builtin_clzll(a) : __builtin_clz(a) - (32 - kBits<T>);
}

template <typename T>
int TrailingZeros(T a) {
  if (a == 0) return kBits<T>;
  return sizeof(T) == 8 ? __builtin_ctzll(a) : __builtin_ctz(a);
}

template <typename T>
T ReverseBits(T a) {
#ifdef __clang__
  return __builtin_bitreverse64(a) >> (64 - kBits<T>);
#else
  T reversed = 0;
  for (u32 i = 0; i < kBits<T>; ++i) reversed = reversed << 1 | (a >> i & 1);
  return reversed;
#endif
}

// Floats.

// A multiple of 1/4 between -8 and 8. A product of two plus a third is exact even as a half.
template <typename F>
F Small(i32 a) {
  return F(a % 32) * F(0.25);
}

// Keeps infinities and makes NaN quiet. Other numbers come to lie where neither they nor their
// products are subnormal, since Vulkan may flush those.
template <typename F>
F Tame(F x) {
  if (x != x) return F(__builtin_nanf(""));
  if constexpr (sizeof(F) == 2) {
    return x;
  } else {
    return x > F(-1e-9) && x < F(1e-9) ? F(0) : x;
  }
}

// A number between 2^-31 and 2^33 in magnitude, with all of its digits from `bits`.
template <typename F>
F Moderate(u64 bits) {
  if constexpr (sizeof(F) == 8) {
    return __builtin_bit_cast(f64, (bits & 0x83ff'ffff'ffff'ffff) + 0x3e00'0000'0000'0000);
  } else {
    return F(__builtin_bit_cast(f32, (u32(bits) & 0x9fff'ffff) + 0x3000'0000));
  }
}

// The bits of `x`, but for what targets differ in: the sign of zero, and which NaN it is.
template <typename F>
u64 Bits(F x) {
  if (x != x) return 1;
  if (x == 0) return 0;
  if constexpr (sizeof(F) == 2) return __builtin_bit_cast(u16, x);
  if constexpr (sizeof(F) == 4) return __builtin_bit_cast(u32, x);
  if constexpr (sizeof(F) == 8) return __builtin_bit_cast(u64, x);
}

template <typename T, typename F>
T Truncate(F x) {
  return f64(x) > f64(kLeast<T>) && f64(x) < f64(kMost<T>) ? T(x) : T(7);
}

// Vectors.

template <typename V>
V WithLane(V vector, u32 lane, u32 value) {
  vector[lane % 4] = value;
  return vector;
}

template <typename V>
u32 Lane(V vector, u32 lane) {
  return vector[lane % 4];
}

inline f32x4 SmallLanes(u32x4 a) { return __builtin_convertvector(i32x4(a) >> 24, f32x4); }

// Memory. A pointer has four elements from where it points.

// These reach as many bytes of a `U` as fit, at any alignment.
template <typename U, typename T>
U Load(const T* from, u32 offset) {
  constexpr u32 kSize = sizeof(U) < 4 * sizeof(T) ? sizeof(U) : 4 * sizeof(T);
  U value = {};
  std::memcpy(&value, reinterpret_cast<const u8*>(from) + offset % (4 * sizeof(T) - kSize + 1),
              kSize);
  return value;
}

template <typename U, typename T>
void Store(T* to, u32 offset, U value) {
  constexpr u32 kSize = sizeof(U) < 4 * sizeof(T) ? sizeof(U) : 4 * sizeof(T);
  std::memcpy(reinterpret_cast<u8*>(to) + offset % (4 * sizeof(T) - kSize + 1), &value, kSize);
}

template <typename U>
struct __attribute__((may_alias)) Alias {
  U value;
};

// An aligned `U` in a block of 16 elements.
template <typename U, typename T>
Alias<U>* View(T* block, u32 index) {
  return reinterpret_cast<Alias<U>*>(block) + index % (16 * sizeof(T) / sizeof(U));
}

template <typename T>
T* OrElse(T* first, T* second) {
  return first != nullptr ? first : second;
}

template <typename T>
NOINLINE T Choose(bool first, T a, T b) {
  return first ? a : b;
}

template <typename A, typename B>
NOINLINE Pair<A, B> MakePair(A a, B b) {
  return {a, b};
}

template <typename T>
void Swap(T& a, T& b) {
  const T old = a;
  a = b;
  b = old;
}

// The start and the end of a kernel.

template <typename T>
T Input(const u64* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof(T));  // Unlike std::memcpy, this keeps the alignment.
  return value;
}

template <typename T>
void Fill(T* to, u32 count, const u64* from) {
#pragma GCC unroll 1
  for (u32 i = 0; i < count; ++i) to[i] = Input<T>(from + i * i);
}

template <typename T>
u64 Hash(T value) {
  if constexpr (__is_class(T) || __is_union(T)) {
    return value.Hash();
  } else if constexpr (requires { value[0]; }) {
    return value[0] + 3 * (value[1] + 3 * (value[2] + u64{3} * value[3]));
  } else if constexpr (sizeof(T) == 16) {
    return u64(value) + 3 * u64(value >> 64);
  } else {
    return value;
  }
}

template <typename T>
u64 Hash(const T* values, u32 count) {
  u64 hash = 0;
#pragma GCC unroll 1
  for (u32 i = 0; i < count; ++i) hash = hash * 33 + Hash(values[i]);
  return hash;
}

#endif  // CTS_RANDOM_KERNELS_SUPPORT_H_
