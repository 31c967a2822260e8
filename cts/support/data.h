// Test data, and what the kernels must make of it.

#ifndef CTS_SUPPORT_DATA_H_
#define CTS_SUPPORT_DATA_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace halyard::cts {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;

using Data = std::vector<std::byte>;
using Words = std::vector<uint32_t>;

template <typename T>
std::span<const std::byte> AsBytes(const std::vector<T>& values) {
  return std::as_bytes(std::span(values));
}

// Random bytes whose period is a large prime, so that a misplaced block shows.
Data Noise(size_t size_bytes, uint64_t seed = 1);

// The low `width` bytes of `pattern`, over and over.
Data Repeated(uint64_t pattern, size_t width, size_t size_bytes);

// Overwrites part of `data`.
void Put(Data& data, size_t offset_bytes, std::span<const std::byte> bytes);

// `first`, `first + 1` and so on.
Words Iota(size_t count, uint32_t first = 0);

// The result of the kernel `mix`.
Words AfterMix(Words words, uint32_t add);

// The result of the kernel `churn` for this many rounds. Lavapipe ends loops at 65,535.
inline constexpr uint32_t kChurnRounds = 20'000;
uint32_t AfterChurn(uint32_t value);

}  // namespace halyard::cts

#endif  // CTS_SUPPORT_DATA_H_
