#include "cts/support/data.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

namespace halyard::cts {

Data Noise(size_t size_bytes, uint64_t seed) {
  std::mt19937_64 random(seed);
  Data data((size_bytes + 7) / 8 * 8);
  for (size_t offset = 0; offset < data.size(); offset += 8) {
    const uint64_t bits = random();
    std::memcpy(&data[offset], &bits, 8);
  }
  data.resize(size_bytes);
  return data;
}

Data Repeated(uint64_t pattern, size_t width, size_t size_bytes) {
  Data data(size_bytes);
  for (size_t i = 0; i < std::min(width, size_bytes); ++i) {
    data[i] = static_cast<std::byte>(pattern >> (8 * i));
  }
  for (size_t done = width; done < size_bytes; done *= 2) {
    std::memcpy(&data[done], data.data(), std::min(done, size_bytes - done));
  }
  return data;
}

void Put(Data& data, size_t offset_bytes, std::span<const std::byte> bytes) {
  std::ranges::copy(bytes, std::span(data).subspan(offset_bytes).begin());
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
