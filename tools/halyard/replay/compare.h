// Compares a replay's results with the captured ones.

#ifndef HALYARD_TOOLS_HALYARD_REPLAY_COMPARE_H_
#define HALYARD_TOOLS_HALYARD_REPLAY_COMPARE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace halyard::tools {

enum class FloatType : uint8_t { kF16, kBf16, kF32, kF64 };

// Buffers have no type, so all of them are read as `type`.
struct Tolerance {
  // Two numbers match if they differ by at most this, times the captured one where that is above 1.
  // With 0, all bits must match.
  double limit = 0;
  FloatType type = FloatType::kF32;
};

// What a verifying replay writes in place of a timestamp. It matches anything, wherever it is
// copied to.
inline constexpr uint64_t kAnyTime = 0x9D5A'C3E1'7B28'F46B;

// Describes the first difference, if there is one. The two are of one size, and start at
// `offset_bytes` of their buffer.
std::optional<std::string> FindDifference(std::span<const std::byte> captured,
                                          std::span<const std::byte> replayed,
                                          uint64_t offset_bytes, const Tolerance& tolerance);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_REPLAY_COMPARE_H_
