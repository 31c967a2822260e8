// Claims say the same as a count and a flag for each byte do.

#include "hal/layers/claims.h"

#include <cstddef>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace halyard::internal {
namespace {

TEST(ClaimsTest, RandomClaimsAndUsesAgreeWithACountForEachByte) {
  constexpr uint64_t kBytes = 100;
  for (const uint64_t base : {uint64_t{0}, uint64_t{4059}, ~uint64_t{0} - kBytes}) {
    std::mt19937 random(base);
    const auto part_of = [&random](Interval whole) {
      const uint64_t begin = whole.lower() + random() % boost::icl::length(whole);
      return Interval(begin, begin + 1 + random() % (whole.upper() - begin));
    };
    Claims claims;
    std::vector<Interval> live;
    IntervalMap<int> counts;
    IntervalSet used;
    for (int step = 0; step < 5000 || !live.empty(); ++step) {
      if (step < 5000 && random() % 8 >= live.size()) {
        claims.Add(live.emplace_back(part_of({base, base + kBytes})));
        counts.add({live.back(), 1});
        continue;
      }
      const auto one = live.begin() + static_cast<ptrdiff_t>(random() % live.size());
      if (random() % 2 == 0) {
        const Interval part = part_of(*one);
        claims.Use(part);
        used += part;
      } else {
        counts.subtract({*one, 1});
        const IntervalSet lost = Gaps(counts, *one) & used;
        ASSERT_EQ(claims.Remove(*one), lost);
        used -= lost;
        live.erase(one);
      }
      const uint64_t address = base + random() % kBytes;
      ASSERT_EQ(claims.Has(address), counts(address) != 0);
    }
    EXPECT_EQ(claims.size(), 0U);
  }
}

}  // namespace
}  // namespace halyard::internal
