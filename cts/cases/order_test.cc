// The order of work on one queue, between queues and between devices.

#include <limits>
#include <vector>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using OrderTest = DeviceTest;

TEST_F(OrderTest, EachKindOfOperationSeesTheOneBeforeIt) {
  const Buffer a = MakeWords({0, 0});
  const Buffer b = MakeWords({0, 0});
  const CommandBuffer mix = RecordMix(2, 4);
  Must(queue_.Fill(a, 5));
  Must(queue_.Upload(a.Slice(4), AsBytes(Words{6})));
  Must(queue_.Dispatch(Find("mix"), {.workgroups = {2}}, {b, a, 1}));
  Must(queue_.Copy(a, b));
  Must(queue_.Execute(mix, {b, a}));
  Must(queue_.Fill(a, 9));
  ExpectWords(b, {52, 61});
  ExpectWords(a, {9, 9});
}

TEST_F(OrderTest, LongChainRunsInTheOrderSubmitted) {
  Words expected = {1};
  const Buffer word = MakeWords(expected);
  const Kernel mix = Find("mix");
  // Longer than a vendor's ring is likely to be.
  for (uint32_t step = 0; step < 2500; ++step) {
    Must(queue_.Dispatch(mix, {}, {word, word, step}));
    expected = AfterMix(expected, step);
  }
  ExpectWords(word, expected);
}

TEST_F(OrderTest, ReadOnlyRemovesNoBarrier) {
  const Buffer first = MakeWords({1});
  const Buffer second = MakeWords({0});
  const Buffer third = MakeWords({0});
  const Kernel churn = Find("churn");
  Must(queue_.Dispatch(churn, {}, {ReadOnly(second), ReadOnly(first), kChurnRounds}));
  Must(queue_.Dispatch(churn, {}, {third, ReadOnly(second), kChurnRounds}));
  Must(queue_.Fill(second, 0));
  ExpectWords(third, {AfterChurn(AfterChurn(1))});
}

TEST_F(OrderTest, EveryOperationWaitsAndThenSignals) {
  const Buffer a = MakeWords({0});
  const Buffer b = MakeWords({0});
  const Kernel nothing = Find("nothing");
  const CommandBuffer mix = RecordMix(1, 0);
  const Semaphore gate;
  const Semaphore done;
  uint64_t count = 0;
  const auto next = [&] {
    ++count;
    return Order{.wait = {gate.At(count)}, .signal = {done.At(count)}};
  };
  Must(queue_.Fill(a, 1, next()));
  Must(queue_.Copy(b, a, next()));
  Must(queue_.Dispatch(nothing, {}, {}, next()));
  Must(queue_.Execute(mix, {a, b}, next()));
  Must(queue_.Barrier(next()));
  Must(queue_.Upload(b, AsBytes(Words{2}), next()));
  Must(queue_.Call(Tally().Call(), next()));
  Must(queue_.Native({a}, [](const NativeWork&) { return absl::OkStatus(); }, next()));
  const Buffer scratch = Must(queue_.Allocate(16, next()));
  Must(queue_.Free(scratch, next()));
  for (uint64_t value = 1; value <= count; ++value) {
    SCOPED_TRACE(value);
    ExpectPending(done.At(value));
    Must(gate.Signal(value));
    Await(done.At(value));
  }
}

TEST_F(OrderTest, HeldWorkTouchesNothingAndHoldsWhatFollows) {
  const Buffer words = MakeWords({0, 0});
  const Queue held = NewQueue();
  const Semaphore gate;
  const Semaphore done;
  Must(held.Fill(words.Slice(0, 4), 1, {.wait = {gate.At(2)}}));
  Must(held.Fill(words.Slice(4, 4), 2, {.signal = {done.At(1)}}));
  Must(gate.Signal(1));
  ExpectPending(done.At(1));
  ExpectWords(words, {0, 0});
  Must(gate.Signal(2));
  Await(done.At(1));
  ExpectWords(words, {1, 2});
}

TEST_F(OrderTest, ConsumerSubmittedBeforeItsProducerSeesTheData) {
  const Buffer input = MakeWords({7});
  const Buffer middle = MakeWords({0});
  const Buffer output = MakeWords({0});
  const Semaphore produced;
  Must(queue_.Copy(output, middle, {.wait = {produced.At(1)}}));
  Must(NewQueue().Dispatch(Find("churn"), {}, {middle, input, kChurnRounds},
                           {.signal = {produced.At(1)}}));
  ExpectWords(output, {AfterChurn(7)});
}

TEST_F(OrderTest, ConsumerWaitsForAProducerThatIsStillRunning) {
  const Buffer word = MakeWords({7});
  const Buffer output = MakeWords({0});
  const Queue producer = NewQueue();
  const Semaphore produced;
  Must(producer.Dispatch(Find("churn"), {}, {word, word, kChurnRounds},
                         {.signal = {produced.At(1)}}));
  Must(queue_.Copy(output, word, {.wait = {produced.At(1)}}));
  ExpectWords(output, {AfterChurn(7)});
}

TEST_F(OrderTest, HeldQueuesNeverStopAnother) {
  const Buffer counter = MakeWords({0});
  const Kernel count = Find("count");
  const Semaphore gate;
  // More than any device has hardware queues.
  std::vector<Queue> held(200);
  for (Queue& queue : held) {
    queue = NewQueue();
    Must(queue.Dispatch(count, {}, {counter}, {.wait = {gate.At(1)}}));
  }
  Must(queue_.Fill(counter, 1000));
  ExpectWords(counter, {1000});
  Must(gate.Signal(1));
  for (const Queue& queue : held) Await(queue);
  ExpectWords(counter, {1200});
}

TEST_F(OrderTest, ChainSubmittedBackwardsRunsForwards) {
  constexpr uint32_t kLinks = 50;
  Words expected = {1};
  const Buffer word = MakeWords(expected);
  const Kernel mix = Find("mix");
  const Semaphore turn;
  for (uint32_t link = kLinks; link-- > 0;) {
    Must(NewQueue().Dispatch(mix, {}, {word, word, link},
                             {.wait = {turn.At(link)}, .signal = {turn.At(link + 1)}}));
  }
  for (uint32_t link = 0; link < kLinks; ++link) expected = AfterMix(expected, link);
  Await(turn.At(kLinks));
  ExpectWords(word, expected);
}

// Releasing each link from the one before it would overflow the stack.
TEST_F(OrderTest, OneSignalReleasesAVeryLongChain) {
  constexpr uint64_t kLinks = 20'000;
  const Queue queues[] = {queue_, NewQueue()};
  const Semaphore turn;
  for (uint64_t link = 1; link <= kLinks; ++link) {
    Must(queues[link % 2].Barrier({.wait = {turn.At(link)}, .signal = {turn.At(link + 1)}}));
  }
  Must(turn.Signal(1));
  Await(turn.At(kLinks + 1));
}

TEST_F(OrderTest, OperationTakesManyWaitsAndManySignals) {
  Order order;
  for (int i = 0; i < 20; ++i) {
    order.wait.push_back(Semaphore().At(1));
    order.signal.push_back(Semaphore().At(3));
  }
  Must(queue_.Fill(MakeWords({0}), 1, order));
  for (size_t i = 0; i < order.wait.size(); ++i) {
    if (i != 11) Must(order.wait[i].semaphore.Signal(1));
  }
  ExpectPending(order.signal[0]);
  Must(order.wait[11].semaphore.Signal(1));
  Must(WaitAll(order.signal, kPatience));
}

TEST_F(OrderTest, JoinWaitsForEveryBranch) {
  const Buffer words = MakeWords({1, 2, 3});
  const Buffer joined = MakeWords({0, 0, 0});
  const Kernel churn = Find("churn");
  Order join;
  for (uint64_t branch = 0; branch < 3; ++branch) {
    const Ref word = words.Slice(4 * branch, 4);
    join.wait.push_back(Semaphore().At(1));
    Must(
        NewQueue().Dispatch(churn, {}, {word, word, kChurnRounds}, {.signal = {join.wait.back()}}));
  }
  Must(queue_.Copy(joined, words, join));
  ExpectWords(joined, {AfterChurn(1), AfterChurn(2), AfterChurn(3)});
}

TEST_F(OrderTest, BarrierSignalsOnlyAfterTheWorkBeforeIt) {
  const Buffer word = MakeWords({3}, Memory::kHost);
  const Semaphore done;
  Must(queue_.Dispatch(Find("churn"), {}, {word, word, kChurnRounds}));
  Must(queue_.Barrier({.signal = {done.At(1)}}));
  Await(done.At(1));
  ExpectSameBytes({word.data(), 4}, AsBytes(Words{AfterChurn(3)}));
}

TEST_F(OrderTest, SignalBehindAWaitForTheSamePointIsRefused) {
  const Buffer word = MakeWords({0});
  const Semaphore gate;
  ExpectError(queue_.Barrier({.wait = {gate.At(1)}, .signal = {gate.At(1)}}), kInvalidArgument);
  Must(queue_.Barrier({.wait = {gate.At(1)}}));
  ExpectError(queue_.Fill(word, 1, {.signal = {gate.At(1)}}), kInvalidArgument);
  Must(gate.Signal(1));
  ExpectWords(word, {0});
}

TEST_F(OrderTest, QueueMayWaitForItsOwnEarlierSignal) {
  const Semaphore turn;
  for (uint64_t value = 1; value <= 5; ++value) {
    Must(queue_.Barrier({.wait = {turn.At(value)}, .signal = {turn.At(value + 1)}}));
  }
  Must(turn.Signal(1));
  Await(turn.At(6));
}

TEST_F(OrderTest, LateSignalFromAQueueDoesNothing) {
  const Semaphore gate;
  const Semaphore done;
  Must(queue_.Fill(MakeWords({0}), 1, {.wait = {gate.At(1)}, .signal = {done.At(3)}}));
  Must(done.Signal(10));
  Must(gate.Signal(1));
  Must(queue_.Barrier({.signal = {done.At(2)}}));
  Await(queue_);
  EXPECT_EQ(Must(done.Query()), 10U);
}

TEST_F(OrderTest, HigherSignalReleasesAWaitWhoseOwnSignalIsHeld) {
  const Semaphore gate;
  const Semaphore level;
  Must(NewQueue().Barrier({.wait = {gate.At(1)}, .signal = {level.At(1)}}));
  Must(queue_.Barrier({.wait = {level.At(1)}}));
  Must(NewQueue().Fill(MakeWords({0}), 1, {.signal = {level.At(5)}}));
  Await(queue_);
  Await(level.At(5));
}

TEST_F(OrderTest, TimelinesUseAllSixtyFourBits) {
  const Buffer word = MakeWords({0});
  const Semaphore gate;
  const Semaphore done;
  for (const uint64_t value :
       {uint64_t{1} << 32, uint64_t{1} << 63, std::numeric_limits<uint64_t>::max()}) {
    Must(queue_.Fill(word, 1, {.wait = {gate.At(value)}, .signal = {done.At(value)}}));
    Must(gate.Signal(value - 1));
    ExpectPending(done.At(value));
    Must(gate.Signal(value));
    Await(done.At(value));
    EXPECT_EQ(Must(done.Query()), value);
  }
}

TEST_F(OrderTest, QueryAloneSeesWorkComplete) {
  const Semaphore done;
  Must(queue_.Fill(MakeWords({0}), 1, {.signal = {done.At(4)}}));
  ExpectSoon([&] { return Must(done.Query()) == 4; });
}

TEST_F(OrderTest, WaitAnyWakesForDeviceWorkAmongSilentPoints) {
  const Buffer word = MakeWords({1}, Memory::kHost);
  const Semaphore silent;
  const Semaphore done;
  Must(queue_.Dispatch(Find("churn"), {}, {word, word, kChurnRounds}, {.signal = {done.At(1)}}));
  EXPECT_EQ(Must(WaitAny({silent.At(1), done.At(2), done.At(1)}, kPatience)), 2U);
  ExpectSameBytes({word.data(), 4}, AsBytes(Words{AfterChurn(1)}));
}

TEST_F(OrderTest, FinishTimesOutOnHeldWorkAndCancelsNothing) {
  Must(queue_.Finish(absl::ZeroDuration()));
  const Buffer word = MakeWords({0});
  const Semaphore gate;
  Must(queue_.Fill(word, 8, {.wait = {gate.At(1)}}));
  ExpectError(queue_.Finish(absl::ZeroDuration()), kDeadlineExceeded);
  ExpectError(queue_.Finish(kMoment), kDeadlineExceeded);
  Must(gate.Signal(1));
  ExpectWords(word, {8});
}

TEST_F(OrderTest, OneSemaphoreOrdersWorkOnTwoDevices) {
  const Device other = Must(OpenDevice(DeviceUri()));
  const Queue other_queue = Must(other.CreateQueue());
  const Buffer theirs = Must(other.Allocate(4, {.memory = Memory::kHost}));
  const Buffer ours = MakeWords({0});
  const Semaphore turn;
  Must(other_queue.Fill(theirs, 2, {.wait = {turn.At(2)}, .signal = {turn.At(3)}}));
  Must(queue_.Fill(ours, 1, {.wait = {turn.At(1)}, .signal = {turn.At(2)}}));
  Must(queue_.Barrier({.wait = {turn.At(3)}}));
  ExpectPending(turn.At(3));
  Must(turn.Signal(1));
  ExpectWords(ours, {1});
  ExpectSameBytes({theirs.data(), 4}, AsBytes(Words{2}));
}

}  // namespace
}  // namespace halyard::cts
