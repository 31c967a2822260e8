#include "tools/halyard/scalar_type.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <system_error>

#include "absl/numeric/int128.h"
#include "absl/strings/str_format.h"
#include "halyard/status_macros.h"
#include "tools/halyard/number.h"

namespace halyard::tools {
namespace {

absl::Status DoesNotFit(std::string_view text) {
  return absl::OutOfRangeError(absl::StrFormat("%s is too large or too small for the type", text));
}

// Takes off one sign, and tells whether it was a minus.
bool ConsumeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

template <typename T>
absl::StatusOr<Scalar> ParseInteger(std::string_view text) {
  std::string_view digits = text;
  const bool negative = ConsumeSign(digits);
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  if (hexadecimal) digits.remove_prefix(2);

  uint64_t magnitude = 0;
  const std::errc error = ParseNumber(digits, magnitude, hexadecimal ? 16 : 10);
  if (error == std::errc::invalid_argument) {
    return absl::InvalidArgumentError(absl::StrFormat("'%s' is not an integer", text));
  }
  const absl::int128 value = negative ? -absl::int128(magnitude) : absl::int128(magnitude);
  using Limits = std::numeric_limits<T>;
  if (error != std::errc() || value < Limits::min() || value > Limits::max()) {
    return absl::OutOfRangeError(
        absl::StrFormat("%s is outside %d to %d", text, Limits::min(), Limits::max()));
  }
  return Scalar(static_cast<T>(absl::Int128Low64(value)), NumberKind::kInteger);
}

template <typename T>
absl::StatusOr<T> ParseReal(std::string_view text) {
  std::string_view digits = text;
  const bool negative = ConsumeSign(digits);
  T magnitude = 0;
  const std::errc error = ParseNumber(digits, magnitude);
  if (error == std::errc::invalid_argument || digits.starts_with('-')) {
    return absl::InvalidArgumentError(absl::StrFormat("'%s' is not a number", text));
  }
  if (error != std::errc()) return DoesNotFit(text);
  return negative ? -magnitude : magnitude;
}

template <typename T>
absl::StatusOr<Scalar> ParseFloat(std::string_view text) {
  HALYARD_ASSIGN_OR_RETURN(const T value, ParseReal<T>(text));
  return Scalar(value);
}

// For the 16-bit formats, which differ only in how they divide their bits.
template <int FractionBits>
absl::StatusOr<Scalar> ParseFloat16(std::string_view text) {
  constexpr int kExponentBits = 15 - FractionBits;
  constexpr int kLowestExponent = 2 - (1 << (kExponentBits - 1));
  constexpr int kInfinity = ((1 << kExponentBits) - 1) << FractionBits;

  HALYARD_ASSIGN_OR_RETURN(const double value, ParseReal<double>(text));
  int bits = 0;
  if (std::isnan(value)) {
    bits = kInfinity | 1 << (FractionBits - 1);
  } else if (std::isinf(value)) {
    bits = kInfinity;
  } else if (value != 0) {
    // The significand's leading one adds to the exponent field, and so does a carry from rounding.
    const int exponent = std::max(std::ilogb(value), kLowestExponent);
    const double significand = std::nearbyint(std::ldexp(std::abs(value), FractionBits - exponent));
    bits = ((exponent - kLowestExponent) << FractionBits) + static_cast<int>(significand);
    if (bits == 0 || bits >= kInfinity) return DoesNotFit(text);
  }
  return Scalar(static_cast<uint16_t>(std::signbit(value) ? bits | 0x8000 : bits),
                NumberKind::kFloat);
}

absl::StatusOr<Scalar> ParseBool(std::string_view text) {
  if (text == "true" || text == "1") return Scalar(true);
  if (text == "false" || text == "0") return Scalar(false);
  return absl::InvalidArgumentError(absl::StrFormat("'%s' is not true, false, 1 or 0", text));
}

constexpr ScalarType kTypes[] = {
    {"f16", "<f2", 2, ParseFloat16<10>},
    {"bf16", "<u2", 2, ParseFloat16<7>},  // NumPy has no such type, so a file has its bits.
    {"f32", "<f4", 4, ParseFloat<float>},
    {"f64", "<f8", 8, ParseFloat<double>},
    {"i8", "|i1", 1, ParseInteger<int8_t>},
    {"i16", "<i2", 2, ParseInteger<int16_t>},
    {"i32", "<i4", 4, ParseInteger<int32_t>},
    {"i64", "<i8", 8, ParseInteger<int64_t>},
    {"u8", "|u1", 1, ParseInteger<uint8_t>},
    {"u16", "<u2", 2, ParseInteger<uint16_t>},
    {"u32", "<u4", 4, ParseInteger<uint32_t>},
    {"u64", "<u8", 8, ParseInteger<uint64_t>},
    {"bool", "|b1", 1, ParseBool},
};

}  // namespace

absl::StatusOr<ScalarType> FindScalarType(std::string_view name) {
  std::string known;
  for (const ScalarType& type : kTypes) {
    if (type.name == name) return type;
    absl::StrAppendFormat(&known, " %s", type.name);
  }
  return absl::InvalidArgumentError(
      absl::StrFormat("'%s' is not a type; the types are%s", name, known));
}

}  // namespace halyard::tools
