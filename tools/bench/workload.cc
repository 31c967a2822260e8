#include "tools/bench/workload.h"

#include <cstddef>

#include "absl/strings/str_format.h"

namespace halyard::bench {

void Expectation::AddSequence(uint32_t table) {
  uint32_t* values = &values_[table * kBuffersPerTable];
  for (uint32_t index = 0; index < kSteps; ++index) {
    const auto [a, b, sum, terms] = StepAt(index);
    values[sum] += values[a] + values[b] + terms.x + terms.y + terms.z + terms.w;
  }
}

absl::Status Expectation::Check(Grid grid, std::span<const uint32_t> words) const {
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t buffer = i / grid.buffer_words();
    const uint32_t expected = i % kWordsPerWorkgroup == 0 ? values_[buffer] : 0;
    if (words[i] != expected) {
      return absl::InternalError(
          absl::StrFormat("wrong result: word %d of buffer %d is %d, and should be %d",
                          i % grid.buffer_words(), buffer, words[i], expected));
    }
  }
  return absl::OkStatus();
}

}  // namespace halyard::bench
