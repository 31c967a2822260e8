// Sets and maps of byte ranges, which merge adjacent ranges.

#ifndef HAL_LAYERS_INTERVALS_H_
#define HAL_LAYERS_INTERVALS_H_

#include <boost/icl/interval_map.hpp>
#include <boost/icl/interval_set.hpp>
#include <boost/icl/right_open_interval.hpp>
#include <cstdint>
#include <functional>
#include <ranges>

namespace halyard::internal {

using Interval = boost::icl::right_open_interval<uint64_t>;
using IntervalSet = boost::icl::interval_set<uint64_t, std::less, Interval>;

// The map omits ranges whose value is `T()`.
template <typename T>
using IntervalMap =
    boost::icl::interval_map<uint64_t, T, boost::icl::partial_absorber, std::less,
                             boost::icl::inplace_plus, boost::icl::inter_section, Interval>;

// Returns the entries of `container`, a set or a map, that overlap `interval`.
template <typename Container>
auto Overlapping(const Container& container, Interval interval) {
  const auto [first, last] = container.equal_range(interval);
  return std::ranges::subrange(first, last);
}

// Returns the parts of `interval` for which `map` has no value.
template <typename T>
IntervalSet Gaps(const IntervalMap<T>& map, Interval interval) {
  IntervalSet gaps(interval);
  for (const auto& [part, value] : Overlapping(map, interval)) gaps -= part;
  return gaps;
}

}  // namespace halyard::internal

#endif  // HAL_LAYERS_INTERVALS_H_
