// Clocks that share their nodes say the same as sets of operations do.

#include "hal/layers/check/vector_clock.h"

#include <bitset>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace halyard::internal::check {
namespace {

TEST(ClockTest, RandomJoinsMeetsAndHostWaitsAgreeWithSetsOfOperations) {
  constexpr size_t kOperations = 300;
  constexpr uint32_t kQueues = 30;
  struct Known {
    VectorClock clock;
    std::bitset<kOperations> operations;
  };
  for (uint32_t seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    QueueClocks clocks;
    // The queues in use lie in one node, or on several levels.
    const uint32_t spacing = 1 + seed * seed;
    for (uint32_t i = 0; i < kQueues * spacing; ++i) clocks.Open("queue", nullptr);
    std::vector<Known> known(1);
    std::vector<Known> tails(kQueues * spacing + 1);
    std::vector<Epoch> epochs;
    std::bitset<kOperations> all;
    std::bitset<kOperations> seen;
    const auto recent = [&] { return known[known.size() - 1 - random() % 20 % known.size()]; };

    while (epochs.size() < kOperations) {
      const auto queue_id = static_cast<uint32_t>(1 + random() % kQueues * spacing);
      Known next = tails[queue_id];
      const uint64_t choice = random() % 50;
      if (choice == 0) {
        const Known& shown = known[random() % known.size()];
        clocks.MarkSeen(shown.clock);
        seen |= shown.operations;
      } else if (choice == 1) {
        next = {clocks.AllWork(), all};
      } else if (choice < 12) {
        const Known other = recent();
        next.clock.Meet(other.clock, clocks);
        next.operations &= other.operations;
      } else {
        const Epoch epoch = {queue_id, next.clock.epoch().time + 1};
        for (uint64_t waits = random() % 3; waits > 0; --waits) {
          const Known signal = recent();
          next.clock.Join(signal.clock, clocks);
          next.operations |= signal.operations;
        }
        next.clock.Advance(epoch);
        all |= next.operations.set(epochs.size());
        epochs.push_back(epoch);
        clocks.Advance(next.clock);
        tails[queue_id] = next;
      }
      for (size_t i = 0; i < epochs.size(); ++i) {
        ASSERT_EQ(clocks.HappensBefore(epochs[i], next.clock), next.operations[i] || seen[i]) << i;
      }
      known.push_back(next);
    }
  }
}

}  // namespace
}  // namespace halyard::internal::check
