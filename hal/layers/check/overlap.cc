#include "hal/layers/check/overlap.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace halyard::internal::check {
namespace {

// The two usages of different parties that reach furthest.
class Furthest {
 public:
  const Usage* NotOf(uint64_t party) const {
    return first_ != nullptr && first_->party == party ? second_ : first_;
  }

  void Add(const Usage& usage) {
    if (first_ == nullptr || usage.range.end > first_->range.end) {
      second_ = NotOf(usage.party);
      first_ = &usage;
    } else if (usage.party != first_->party &&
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
    const Usage* rival = (usage.exclusive ? any : exclusive).NotOf(usage.party);
    if (rival != nullptr && rival->range.end > usage.range.begin) {
      return Overlap{std::min(rival->index, usage.index),
                     std::max(rival->index, usage.index),
                     {usage.range.begin, std::min(rival->range.end, usage.range.end)}};
    }
    any.Add(usage);
    if (usage.exclusive) exclusive.Add(usage);
  }
  return std::nullopt;
}

}  // namespace halyard::internal::check
