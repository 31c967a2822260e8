// Clocks that share their nodes say the same as sets of operations do.

#include "hal/layers/check/clock.h"

#include <bitset>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace halyard::internal::check {
namespace {

TEST(ClockTest, RandomJoinsMeetsAndSightingsAgreeWithSetsOfOperations) {
  constexpr size_t kOperations = 300;
  constexpr uint32_t kLanes = 30;
  struct Known {
    Clock clock;
    std::bitset<kOperations> operations;
  };
  for (uint32_t seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Lanes lanes;
    // The lanes in use lie in one node, or on several levels.
    const uint32_t spacing = 1 + seed * seed;
    for (uint32_t i = 0; i < kLanes * spacing; ++i) lanes.Open("queue", nullptr);
    std::vector<Known> known(1);
    std::vector<Known> tails(kLanes * spacing + 1);
    std::vector<Stamp> stamps;
    std::bitset<kOperations> all;
    std::bitset<kOperations> seen;
    const auto recent = [&] { return known[known.size() - 1 - random() % 20 % known.size()]; };

    while (stamps.size() < kOperations) {
      const auto lane = static_cast<uint32_t>(1 + random() % kLanes * spacing);
      Known next = tails[lane];
      const uint64_t choice = random() % 50;
      if (choice == 0) {
        const Known& shown = known[random() % known.size()];
        lanes.See(shown.clock);
        seen |= shown.operations;
      } else if (choice == 1) {
        next = {lanes.Everything(), all};
      } else if (choice < 12) {
        const Known other = recent();
        next.clock.Meet(other.clock, lanes);
        next.operations &= other.operations;
      } else {
        const Stamp stamp = {lane, next.clock.stamp().time + 1};
        for (uint64_t waits = random() % 3; waits > 0; --waits) {
          const Known signal = recent();
          next.clock.Join(signal.clock, lanes);
          next.operations |= signal.operations;
        }
        next.clock.Advance(stamp);
        all |= next.operations.set(stamps.size());
        stamps.push_back(stamp);
        lanes.Advance(next.clock);
        tails[lane] = next;
      }
      for (size_t i = 0; i < stamps.size(); ++i) {
        ASSERT_EQ(lanes.Precedes(stamps[i], next.clock), next.operations[i] || seen[i]) << i;
      }
      known.push_back(next);
    }
  }
}

}  // namespace
}  // namespace halyard::internal::check
