#include "tools/sim/cuda/ptx/floats.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace halyard::sim::cuda::ptx {
namespace {

struct Format {
  int fraction_bits;
  int exponent_bits;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  uint64_t sign() const { return uint64_t{1} << (fraction_bits + exponent_bits); }
  uint64_t least_normal() const { return uint64_t{1} << fraction_bits; }
  uint64_t infinity() const { return sign() - least_normal(); }
};

Format FormatOf(Type type) {
  switch (type) {
    case Type::kF16:
      return {10, 5};
    case Type::kBf16:
      return {7, 8};
    case Type::kTf32:
      return {10, 8};
    case Type::kF32:
      return {23, 8};
    default:
      return {52, 11};
  }
}

// Rounds `magnitude` times two to the `exponent`.
uint64_t Encode(bool negative, uint64_t magnitude, int exponent, Format format, Rounding rounding) {
  const uint64_t sign = negative ? format.sign() : 0;
  if (magnitude == 0) return sign;
  const int leading = exponent + 63 - std::countl_zero(magnitude);
  const int binade = std::max(leading, 1 - format.bias());
  const int dropped_bits = std::min(binade - format.fraction_bits - exponent, 100);
  const bool away = rounding == (negative ? Rounding::kDown : Rounding::kUp);

  Int128 kept = magnitude;
  if (dropped_bits <= 0) {
    kept <<= -dropped_bits;
  } else {
    kept >>= dropped_bits;
    const Int128 rest = magnitude - (kept << dropped_bits);
    const Int128 half = Int128{1} << (dropped_bits - 1);
    const bool nearer_above = rest > half || (rest == half && kept % 2 == 1);
    if (rounding == Rounding::kNearest ? nearer_above : away && rest != 0) ++kept;
  }

  // The leading bit of `kept` carries into the exponent field.
  const Int128 bits = (Int128{binade + format.bias() - 1} << format.fraction_bits) + kept;
  if (bits < format.infinity()) return sign | static_cast<uint64_t>(bits);
  return sign |
         (rounding == Rounding::kNearest || away ? format.infinity() : format.infinity() - 1);
}

double WidenHalf(uint64_t bits) {
  const auto sign = static_cast<uint32_t>(bits & 0x8000) << 16;
  const auto rest = static_cast<uint32_t>(bits & 0x7fff) << 13;
  if ((bits & 0x7c00) == 0x7c00) return std::bit_cast<float>(sign | 0x7f80'0000 | rest);
  return std::bit_cast<float>(sign | rest) * 0x1p112;  // The difference of the biases.
}

}  // namespace

double Widen(uint64_t bits, Type type, bool flush) {
  if (flush) bits = Flush(bits, type);
  switch (type) {
    case Type::kF16:
      return WidenHalf(bits);
    case Type::kBf16:
      return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case Type::kTf32:
      return std::bit_cast<float>(
          static_cast<uint32_t>(bits >> kTf32UnusedBits << kTf32UnusedBits));
    case Type::kF32:
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    default:
      return std::bit_cast<double>(bits);
  }
}

uint64_t Narrow(double value, Type type, Rounding rounding) {
  const Format format = FormatOf(type);
  if (std::isnan(value)) return format.sign() - 1;
  if (std::isinf(value)) return (value < 0 ? format.sign() : 0) | format.infinity();
  constexpr int kDigits = std::numeric_limits<double>::digits;
  int exponent = 0;
  const double fraction = std::frexp(std::abs(value), &exponent);
  const auto magnitude = static_cast<uint64_t>(fraction * (uint64_t{1} << kDigits));
  return Encode(std::signbit(value), magnitude, exponent - kDigits, format, rounding);
}

uint64_t NarrowInteger(Int128 value, Type type, Rounding rounding) {
  const auto magnitude = static_cast<uint64_t>(value < 0 ? -value : value);
  return Encode(value < 0, magnitude, 0, FormatOf(type), rounding);
}

uint64_t Flush(uint64_t bits, Type type) {
  const Format format = FormatOf(type);
  return (bits & format.infinity()) == 0 ? bits & format.sign() : bits;
}

}  // namespace halyard::sim::cuda::ptx
