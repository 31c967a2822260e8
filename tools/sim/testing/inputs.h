// Seeded inputs for comparisons with the host.

#ifndef HALYARD_TOOLS_SIM_TESTING_INPUTS_H_
#define HALYARD_TOOLS_SIM_TESTING_INPUTS_H_

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

namespace halyard::sim::samples {

// Words of every width, with the edges of the integer and floating-point types among them.
inline std::vector<uint64_t> RandomWords(size_t count, uint32_t seed) {
  constexpr uint64_t kEdges[] = {0, 1, 0x7f80'0000, 0x8000'0000, 0x7ffULL << 52, 1ULL << 63};
  std::mt19937_64 random(seed);
  std::vector<uint64_t> words(count);
  for (uint64_t& word : words) {
    const uint64_t kind = random() % 4;
    word = random();
    if (kind == 0) word = kEdges[word % std::size(kEdges)] - random() % 2;
    if (kind == 1) word >>= random() % 64;
  }
  return words;
}

}  // namespace halyard::sim::samples

#endif  // HALYARD_TOOLS_SIM_TESTING_INPUTS_H_
