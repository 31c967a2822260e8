// Plain C++ that the host's compiler, clang and nvcc all build, for their results to be compared.
// No product is added to anything in floating point, since a compiler may fuse the two.

#ifndef HALYARD_TOOLS_SIM_TESTING_FUNCTIONS_H_
#define HALYARD_TOOLS_SIM_TESTING_FUNCTIONS_H_

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): kernels have no C++ library.

#ifdef __CUDACC__
#define SIM_DEVICE __device__
#else
#define SIM_DEVICE
#endif

#define SIM_FUNCTIONS(X) X(Integers) X(Bits) X(Reals) X(Conversions) X(Calls) X(Branches) X(Arrays)

namespace halyard::sim::samples {

SIM_DEVICE inline uint64_t Stir(uint64_t hash, uint64_t value) {
  return (hash ^ value ^ (hash >> 29)) * 0x9e37'79b9'7f4a'7c15;
}

template <typename T>
SIM_DEVICE uint64_t Arithmetic(T a, T b) {
  const auto wide = static_cast<uint64_t>(static_cast<int64_t>(a));
  const T divisor = b == 0 || b == static_cast<T>(-1) ? T{3} : b;
  uint64_t hash = Stir(wide * static_cast<uint64_t>(b), wide - static_cast<uint64_t>(b));
  hash = Stir(hash, a / divisor);
  hash = Stir(hash, a % divisor);
  hash = Stir(hash, a / 7);
  hash = Stir(hash, a >> (b & (8 * sizeof(T) - 1)));
  hash = Stir(hash, a < b ? a : b);
  return Stir(hash, (a <= b) + 2 * (a > divisor) + 4 * (a == b));
}

SIM_DEVICE inline uint64_t Integers(uint64_t a, uint64_t b) {
  __extension__ using Wide = unsigned __int128;
  uint64_t hash = Stir(Arithmetic<int8_t>(static_cast<int8_t>(a), static_cast<int8_t>(b)),
                       Arithmetic<uint8_t>(a, b));
  hash = Stir(hash, Arithmetic<int16_t>(static_cast<int16_t>(a), static_cast<int16_t>(b)) +
                        Arithmetic<uint16_t>(a, b));
  hash = Stir(hash, Arithmetic<int32_t>(static_cast<int32_t>(a), static_cast<int32_t>(b)) +
                        Arithmetic<uint32_t>(a, b));
  hash = Stir(hash, Arithmetic<int64_t>(static_cast<int64_t>(a), static_cast<int64_t>(b)) +
                        Arithmetic<uint64_t>(a, b));
  const Wide sum = Wide{a} * b + (Wide{hash} << 40) - a;
  return Stir(static_cast<uint64_t>(sum), static_cast<uint64_t>(sum >> 64));
}

SIM_DEVICE inline uint64_t Bits(uint64_t a, uint64_t b) {
  const auto low = static_cast<uint32_t>(a);
  uint64_t hash = Stir(low << (b & 31) | low >> (-b & 31), a >> (b & 63) | a << (-b & 63));
  hash = Stir(hash, low >> 24 | (low >> 8 & 0xff00) | (low << 8 & 0xff'0000) | low << 24);
  hash = Stir(hash, (a >> 13 & 0x3ff) | (b & ~uint64_t{0x3ff}));
  hash = Stir(hash, static_cast<int32_t>(low << 7) >> 20);
  for (uint64_t rest = a; rest != 0; rest &= rest - 1) ++hash;
  return hash;
}

// Which NaN an operation gives differs between machines.
template <typename Real>
SIM_DEVICE uint64_t BitsOfReal(Real value) {
  uint64_t bits = 0;
  if (!__builtin_isnan(value)) __builtin_memcpy(&bits, &value, sizeof(value));
  return bits;
}

template <typename Real>
SIM_DEVICE Real RealOfBits(uint64_t bits) {
  Real value;
  __builtin_memcpy(&value, &bits, sizeof(value));
  return value;
}

template <typename Real>
SIM_DEVICE uint64_t RealArithmetic(Real a, Real b) {
  uint64_t hash = Stir(BitsOfReal(a + b), BitsOfReal(a - b));
  hash = Stir(hash, BitsOfReal(a * b));
  hash = Stir(hash, BitsOfReal(-a / b));
  return Stir(hash, (a < b) + 2 * !(a >= b) + 4 * (a != b) + 8 * (a == b));
}

SIM_DEVICE inline uint64_t Reals(uint64_t a, uint64_t b) {
  return Stir(RealArithmetic(RealOfBits<float>(a), RealOfBits<float>(b)),
              RealArithmetic(RealOfBits<double>(a), RealOfBits<double>(b)));
}

SIM_DEVICE inline uint64_t Conversions(uint64_t a, uint64_t b) {
  const auto whole = static_cast<int64_t>(a);
  uint64_t hash = Stir(BitsOfReal(static_cast<float>(a)), BitsOfReal(static_cast<double>(a)));
  hash = Stir(hash, BitsOfReal(static_cast<float>(whole)));
  hash = Stir(hash, BitsOfReal(static_cast<float>(static_cast<int16_t>(a))));
  hash = Stir(hash, BitsOfReal(static_cast<float>(RealOfBits<double>(b))));
  hash = Stir(hash, BitsOfReal(static_cast<double>(RealOfBits<float>(b))));
  hash = Stir(hash, static_cast<int64_t>(static_cast<double>(whole) / 1000));
  return Stir(hash, static_cast<uint32_t>(static_cast<float>(b & 0xffff'ffff) / 3));
}

struct Record {
  uint8_t small;
  uint64_t large;
  int16_t three[3];
};

SIM_DEVICE __attribute__((noinline)) inline Record Shift(Record record, int8_t by,
                                                         uint64_t* count) {
  record.three[record.small % 3] = static_cast<int16_t>(2 * by);
  record.large += by;
  ++*count;
  return record;
}

SIM_DEVICE __attribute__((noinline)) inline uint64_t Recurse(uint64_t seed, uint32_t depth) {
  return depth == 0 ? seed : Stir(Recurse(seed + 1, depth - 1), Recurse(seed * 3, depth / 2));
}

SIM_DEVICE inline uint64_t Calls(uint64_t a, uint64_t b) {
  static uint64_t (*const kTable[])(uint64_t, uint64_t) = {Bits, Stir, Reals};
  uint64_t count = b;
  const Record record =
      Shift({static_cast<uint8_t>(a), b, {1, 2, 3}}, static_cast<int8_t>(b), &count);
  const uint64_t hash = Stir(record.large + count, record.three[a % 3]);
  return kTable[b % 3](hash, Recurse(a, b % 5));
}

SIM_DEVICE inline uint64_t Branches(uint64_t a, uint64_t b) {
  for (uint32_t step = 0; step < 12; ++step) {
    switch ((a >> (3 * step)) & 7) {
      case 0:
        b += step;
        break;
      case 1:
        b ^= a;
        break;
      case 2:
        b *= 5;
        continue;
      case 3:
        b = ~b;
        break;
      case 4:
        b /= step + 1;
        break;
      case 5:
        b <<= 1;
        break;
      case 6:
        return b;
      default:
        b -= a;
    }
    b = Stir(b, step);
  }
  return b;
}

SIM_DEVICE inline uint64_t Arrays(uint64_t a, uint64_t b) {
  static const int16_t kPrimes[] = {2, -3, 5, -7, 11, -13, 17, -19};
  static const char* const kWords[] = {"halyard", "sheets!", "rigging"};
  int8_t sorted[8];
  for (int i = 0; i < 8; ++i) {
    const auto value = static_cast<int8_t>(a >> (8 * i));
    int place = i;
    for (; place > 0 && sorted[place - 1] > value; --place) sorted[place] = sorted[place - 1];
    sorted[place] = value;
  }
  return Stir(sorted[b % 8] * kPrimes[a % 8], kWords[a % 3][b % 7]);
}

}  // namespace halyard::sim::samples

#endif  // HALYARD_TOOLS_SIM_TESTING_FUNCTIONS_H_
