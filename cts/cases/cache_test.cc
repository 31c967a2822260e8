// Writes that a card's cache could hide.

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using CacheTest = DeviceTest;

TEST_F(CacheTest, KernelSeesAPeersWriteBesideAWordThatAnotherQueueIsUsing) {
  const QueueAffinity reader = AffinityOf(device_.physical_device_count() - 1);
  if ((device_.peers(reader) & queue_.affinity()) == 0) GTEST_SKIP() << "the cards are not peers";
  const Buffer words = MakeWords({0, 0});
  const Buffer results = MakeBytes(Data(8), Memory::kHost, reader);
  const Queue slow = Must(device_.CreateQueue({.affinity = reader}));
  const Queue quick = Must(device_.CreateQueue({.affinity = reader}));
  const Kernel churn = Find("churn");
  const Kernel mix = Find("mix");
  for (uint32_t value = 1; value <= 8; ++value) {
    Must(slow.Dispatch(churn, {}, {results.Slice(0, 4), words.Slice(0, 4), kChurnRounds}));
    Must(queue_.Fill(words.Slice(4), value));
    Await(queue_);
    Must(quick.Dispatch(mix, {}, {results.Slice(4), words.Slice(4), 0}));
    Await(quick);
    ExpectSameBytes({results.data() + 4, 4}, AsBytes(AfterMix({value}, 0)));
    Await(slow);
  }
}

}  // namespace
}  // namespace halyard::cts
