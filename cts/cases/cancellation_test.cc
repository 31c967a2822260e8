// Work that can never run.

#include <memory>
#include <optional>
#include <vector>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using CancellationTest = DeviceTest;

TEST_F(CancellationTest, DroppingTheLastHandleOfASemaphoreCancelsItsWaits) {
  const Buffer word = MakeWords({0});
  const Queue queue = NewQueue();
  const Semaphore done;
  std::optional<Semaphore> gate(std::in_place);
  std::optional<Point> point = gate->At(1);
  Must(queue.Fill(word, 1, {.wait = {*point}, .signal = {done.At(1)}}));
  gate.reset();
  ExpectPending(done.At(1));
  point.reset();
  ExpectError(done.Wait(1, kPatience), kCancelled);
  ExpectError(queue.Finish(kPatience), kCancelled);
  ExpectWords(word, {0});
}

TEST_F(CancellationTest, WaitSurvivesItsHandleWhileHeldWorkWillSignalIt) {
  const Buffer word = MakeWords({0});
  const Semaphore gate;
  {
    const Semaphore first;
    const Semaphore second;
    Must(queue_.Fill(word, 1, {.wait = {second.At(1)}}));
    Must(NewQueue().Barrier({.wait = {first.At(1)}, .signal = {second.At(1)}}));
    Must(NewQueue().Barrier({.wait = {gate.At(1)}, .signal = {first.At(1)}}));
  }
  ExpectError(queue_.Finish(kMoment), kDeadlineExceeded);
  Must(gate.Signal(1));
  ExpectWords(word, {1});
}

TEST_F(CancellationTest, WaitSurvivesItsHandleWhileARunningCallWillSignalIt) {
  const Semaphore proceed;
  {
    const Semaphore called;
    Must(NewQueue().Call(BlockUntil(proceed.At(1)), {.signal = {called.At(1)}}));
    Must(queue_.Barrier({.wait = {called.At(1)}}));
  }
  ExpectError(queue_.Finish(kMoment), kDeadlineExceeded);
  Must(proceed.Signal(1));
  Await(queue_);
}

TEST_F(CancellationTest, OnlyWaitsAboveTheLastPossibleValueAreCancelled) {
  const Queue within = NewQueue();
  const Queue beyond = NewQueue();
  const Semaphore gate;
  {
    const Semaphore level;
    Must(queue_.Barrier({.wait = {gate.At(1)}, .signal = {level.At(2)}}));
    Must(within.Barrier({.wait = {level.At(2)}}));
    Must(beyond.Barrier({.wait = {level.At(3)}}));
  }
  Must(gate.Signal(1));
  Await(within);
  ExpectError(beyond.Finish(kPatience), kCancelled);
}

TEST_F(CancellationTest, CycleOfHeldWorkIsCancelledAndFreedWithItsLastHandle) {
  for (const size_t length : {2, 3, 7}) {
    SCOPED_TRACE(length);
    const Semaphore done;
    {
      const std::vector<Semaphore> links(length);
      for (size_t i = 0; i < length; ++i) {
        Must(NewQueue().Fill(
            Must(device_.Allocate(kKiB)), 0,
            {.wait = {links[i].At(1)}, .signal = {links[(i + 1) % length].At(1), done.At(1)}}));
      }
      ExpectPending(done.At(1));
    }
    ExpectError(done.Wait(1, kPatience), kCancelled);
    ExpectLiveBytesSoon(0);
  }
}

TEST_F(CancellationTest, CycleThroughTheOrderOfQueuesOnTwoDevicesIsCancelled) {
  const Device other = Must(OpenDevice(DeviceUri()));
  const Queue other_queue = Must(other.CreateQueue());
  {
    const Semaphore ours;
    const Semaphore theirs;
    Must(queue_.Barrier({.wait = {theirs.At(1)}}));
    Must(queue_.Barrier({.signal = {ours.At(1)}}));
    Must(other_queue.Barrier({.wait = {ours.At(1)}}));
    Must(other_queue.Barrier({.signal = {theirs.At(1)}}));
  }
  ExpectError(queue_.Finish(kPatience), kCancelled);
  ExpectError(other_queue.Finish(kPatience), kCancelled);
}

TEST_F(CancellationTest, CycleThatTheHostCanStillBreakIsLeftAlone) {
  const Queue other = NewQueue();
  const Semaphore kept;
  {
    const Semaphore dropped;
    Must(queue_.Barrier({.wait = {dropped.At(1)}, .signal = {kept.At(1)}}));
    Must(other.Barrier({.wait = {kept.At(1)}, .signal = {dropped.At(1)}}));
  }
  ExpectPending(kept.At(1));
  Must(kept.Signal(1));
  Await(queue_);
  Await(other);
}

TEST_F(CancellationTest, DroppingEveryHandleFreesHeldWorkInEitherOrder) {
  for (const bool semaphore_first : {true, false}) {
    SCOPED_TRACE(semaphore_first);
    const auto token = std::make_shared<int>(0);
    std::optional<Semaphore> gate(std::in_place);
    {
      const Device device = Must(OpenDevice(DeviceUri()));
      const Queue queue = Must(device.CreateQueue());
      const Buffer buffer = Must(device.Allocate(kKiB));
      Must(queue.Fill(buffer, 0));
      Must(queue.Fill(buffer, 1, {.wait = {gate->At(1)}}));
      Must(queue.Call([token] {
        *token = 1;
        return absl::OkStatus();
      }));
      if (semaphore_first) gate.reset();
    }
    gate.reset();
    ExpectSoon([&] { return token.use_count() == 1; });
    EXPECT_EQ(*token, 0);
  }
}

}  // namespace
}  // namespace halyard::cts
