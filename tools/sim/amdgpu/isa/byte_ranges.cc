#include "tools/sim/amdgpu/isa/byte_ranges.h"

#include <algorithm>

namespace halyard::sim::amdgpu::isa {

void ByteRanges::Add(const ByteRanges& other) {
  for (const Range range : other.ranges_) Append(range);
}

void ByteRanges::Compact() {
  std::ranges::sort(ranges_, {}, &Range::begin);
  compacted_ = 0;
  for (const Range range : ranges_) {
    if (compacted_ != 0 && range.begin <= ranges_[compacted_ - 1].end) {
      ranges_[compacted_ - 1].end = std::max(ranges_[compacted_ - 1].end, range.end);
    } else {
      ranges_[compacted_++] = range;
    }
  }
  ranges_.resize(compacted_);
}

bool ByteRanges::Overlaps(uint64_t address, uint64_t size) const {
  const auto next = std::ranges::upper_bound(ranges_, address, {}, &Range::end);
  return next != ranges_.end() && next->begin < address + size;
}

// A kernel may write the same few places for ever.
void ByteRanges::Append(Range range) {
  constexpr size_t kSlack = 4096;
  ranges_.push_back(range);
  if (ranges_.size() > 2 * compacted_ + kSlack) Compact();
}

}  // namespace halyard::sim::amdgpu::isa
