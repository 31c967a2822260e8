#include "cts/support/data.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

namespace halyard::cts {
namespace {

void RepeatStart(Data& data, size_t start_bytes) {
  for (size_t done = start_bytes; done < data.size(); done *= 2) {
    std::memcpy(&data[done], data.data(), std::min(done, data.size() - done));
  }
}

}  // namespace

Data Noise(size_t size_bytes, uint64_t seed) {
  // One random block of a prime size, repeated: making each byte would take seconds under a
  // sanitizer.
  constexpr size_t kBlockBytes = 1'000'003;
  std::mt19937 random(seed);
  Data data(size_bytes);
  std::generate_n(data.begin(), std::min(kBlockBytes, size_bytes),
                  [&] { return static_cast<std::byte>(random()); });
  RepeatStart(data, kBlockBytes);
  return data;
}

Data Repeated(uint64_t pattern, size_t width, size_t size_bytes) {
  Data data(size_bytes);
  for (size_t i = 0; i < std::min(width, size_bytes); ++i) {
    data[i] = static_cast<std::byte>(pattern >> (8 * i));
  }
  RepeatStart(data, width);
  return data;
}

void Put(Data& data, size_t offset_bytes, std::span<const std::byte> bytes) {
  if (!bytes.empty()) std::memcpy(&data[offset_bytes], bytes.data(), bytes.size());
}

Words Iota(size_t count, uint32_t first) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

Words AfterMix(Words words, uint32_t add) {
  for (uint32_t& word : words) word = 3 * word + add;
  return words;
}

uint32_t AfterChurn(uint32_t value) {
  for (uint32_t step = 0; step < kChurnRounds; ++step) value = (value ^ (value >> 7)) * 33 + step;
  return value;
}

}  // namespace halyard::cts
