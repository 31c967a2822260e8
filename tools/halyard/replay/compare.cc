#include "tools/halyard/replay/compare.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "absl/strings/str_format.h"

namespace halyard::tools {
namespace {

using ByteSpan = std::span<const std::byte>;

struct Layout {
  const char* name;
  size_t size_bytes;
  int fraction_bits;
};

// By `FloatType`.
constexpr Layout kLayouts[] = {
    {"f16", 2, 10},
    {"bf16", 2, 7},
    {"f32", 4, 23},
    {"f64", 8, 52},
};

uint64_t BitsOf(ByteSpan bytes) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  return bits;
}

// None for what is more likely an integer, such as a token. Small integers read as subnormal
// numbers, which any tolerance would take for equal, and small negative ones as NaN. Only f16 has
// subnormal numbers that are of any use.
std::optional<double> NumberOf(ByteSpan bytes, const Layout& layout) {
  if (bytes.size() != layout.size_bytes) return std::nullopt;
  const uint64_t bits = BitsOf(bytes);
  const int sign_place = static_cast<int>(8 * layout.size_bytes) - 1;
  const int top_exponent = (1 << (sign_place - layout.fraction_bits)) - 1;
  const int exponent = static_cast<int>(bits >> layout.fraction_bits) & top_exponent;
  const uint64_t one = uint64_t{1} << layout.fraction_bits;
  const uint64_t significand = bits % one + (exponent != 0 ? one : 0);
  const bool is_subnormal = exponent == 0 && significand != 0;
  if (exponent == top_exponent || (is_subnormal && &layout != &kLayouts[0])) return std::nullopt;
  const double magnitude =
      std::ldexp(static_cast<double>(significand),
                 std::max(exponent, 1) - top_exponent / 2 - layout.fraction_bits);
  return bits >> sign_place != 0 ? -magnitude : magnitude;
}

std::string Shown(ByteSpan bytes, const Layout& layout) {
  const std::string bits = absl::StrFormat("0x%0*x", 2 * bytes.size(), BitsOf(bytes));
  const std::optional<double> number = NumberOf(bytes, layout);
  return number ? absl::StrFormat("%s (%s %.9g)", bits, layout.name, *number) : bits;
}

bool IsInTimestamp(ByteSpan bytes, size_t at) {
  constexpr size_t kSize = sizeof(kAnyTime);
  for (size_t start = at - std::min(at, kSize - 1); start <= at; ++start) {
    if (start + kSize <= bytes.size() && BitsOf(bytes.subspan(start, kSize)) == kAnyTime) {
      return true;
    }
  }
  return false;
}

bool AreClose(std::optional<double> captured, std::optional<double> replayed, double limit) {
  return limit > 0 && captured && replayed &&
         std::abs(*captured - *replayed) <= limit * std::max(1.0, std::abs(*captured));
}

}  // namespace

std::optional<std::string> FindDifference(ByteSpan captured, ByteSpan replayed,
                                          uint64_t offset_bytes, const Tolerance& tolerance) {
  const Layout& layout = kLayouts[static_cast<size_t>(tolerance.type)];
  for (size_t at = 0; at < captured.size(); ++at) {
    if (captured[at] == replayed[at] || IsInTimestamp(replayed, at)) continue;
    const size_t inside = (offset_bytes + at) % layout.size_bytes;
    const size_t start = at - std::min(at, inside);
    const size_t end = std::min(captured.size(), at + layout.size_bytes - inside);
    const ByteSpan was = captured.subspan(start, end - start);
    const ByteSpan is = replayed.subspan(start, end - start);
    if (!AreClose(NumberOf(was, layout), NumberOf(is, layout), tolerance.limit)) {
      return absl::StrFormat("at byte %d: captured %s, replayed %s", offset_bytes + start,
                             Shown(was, layout), Shown(is, layout));
    }
    at = end - 1;
  }
  return std::nullopt;
}

}  // namespace halyard::tools
