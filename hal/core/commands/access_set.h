// The memory that some commands read and write, for telling whether another command conflicts.

#ifndef HAL_CORE_COMMANDS_ACCESS_SET_H_
#define HAL_CORE_COMMANDS_ACCESS_SET_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "hal/core/memory/region.h"

namespace halyard::internal {

class AccessSet {
 public:
  void Add(const Region& region, bool writes) {
    for (const Range& range : RangesOf(region)) Insert(writes ? written_ : read_, range);
  }

  // Whether the region overlaps one of the set, and at least one of the two is written.
  bool ConflictsWith(const Region& region, bool writes) const {
    return std::ranges::any_of(RangesOf(region), [&](const Range& range) {
      return Overlaps(written_, range) || (writes && Overlaps(read_, range));
    });
  }

  // Returns the number of disjoint ranges, which bounds the cost of `Add`.
  size_t size() const { return read_.size() + written_.size(); }

  // Empties the set, and keeps its capacity.
  void Clear() {
    read_.clear();
    written_.clear();
  }

 private:
  using Position = std::pair<uintptr_t, uint64_t>;  // An address space, and an address in it.
  struct Range {
    Position begin;
    Position end;
  };
  using Ranges = std::vector<Range>;  // Sorted, and neither overlapping nor adjacent.

  // Mapped memory is also known by the host's addresses, as in `Region::Overlaps`.
  static std::array<Range, 2> RangesOf(const Region& region) {
    const auto space = reinterpret_cast<uintptr_t>(region.space);
    const uint64_t host_bytes = region.host_address != 0 ? region.size_bytes : 0;
    return {Range{{space, region.address}, {space, region.address + region.size_bytes}},
            Range{{0, region.host_address}, {0, region.host_address + host_bytes}}};
  }

  static bool Overlaps(const Ranges& ranges, const Range& range) {
    const auto next = std::ranges::upper_bound(ranges, range.begin, {}, &Range::end);
    return range.begin != range.end && next != ranges.end() && next->begin < range.end;
  }

  static void Insert(Ranges& ranges, const Range& range) {
    if (range.begin == range.end) return;
    const auto first = std::ranges::lower_bound(ranges, range.begin, {}, &Range::end);
    const auto last = std::ranges::upper_bound(first, ranges.end(), range.end, {}, &Range::begin);
    if (first == last) {
      ranges.insert(first, range);
      return;
    }
    *first = {std::min(first->begin, range.begin), std::max((last - 1)->end, range.end)};
    ranges.erase(first + 1, last);
  }

  Ranges read_;
  Ranges written_;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_COMMANDS_ACCESS_SET_H_
