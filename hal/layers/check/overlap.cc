#include "hal/layers/check/overlap.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace halyard::internal::check {
namespace {

// Tracks the two usages of different owners whose ranges end last.
class Furthest {
 public:
  const Usage* NotOf(uint64_t owner) const {
    return first_ != nullptr && first_->owner == owner ? second_ : first_;
  }

  void Add(const Usage& usage) {
    if (first_ == nullptr || usage.range.end > first_->range.end) {
      second_ = NotOf(usage.owner);
      first_ = &usage;
    } else if (usage.owner != first_->owner &&
               (second_ == nullptr || usage.range.end > second_->range.end)) {
      second_ = &usage;
    }
  }

 private:
  const Usage* first_ = nullptr;
  const Usage* second_ = nullptr;
};

}  // namespace

std::optional<Overlap> FindOverlap(std::span<Usage> usages) {
  std::ranges::sort(usages, {}, [](const Usage& usage) {
    return std::tie(usage.space, usage.range.begin, usage.index);
  });
  Furthest any;
  Furthest exclusive;
  uintptr_t space = 0;
  for (const Usage& usage : usages) {
    if (std::exchange(space, usage.space) != usage.space) any = exclusive = Furthest();
    const Usage* conflict = (usage.exclusive ? any : exclusive).NotOf(usage.owner);
    if (conflict != nullptr && conflict->range.end > usage.range.begin) {
      return Overlap{std::min(conflict->index, usage.index),
                     std::max(conflict->index, usage.index),
                     {usage.range.begin, std::min(conflict->range.end, usage.range.end)}};
    }
    any.Add(usage);
    if (usage.exclusive) exclusive.Add(usage);
  }
  return std::nullopt;
}

}  // namespace halyard::internal::check
