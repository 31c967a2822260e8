// `Device::Close` and `FinishAll`.

#include <atomic>
#include <functional>

#include "absl/time/clock.h"
#include "cts/support/file.h"
#include "cts/support/fixture.h"
#include "cts_portable_kernels.h"

namespace halyard::cts {
namespace {

using CloseTest = DeviceTest;
using FinishAllTest = DeviceTest;
CTS_DRIVER_INDEPENDENT(FinishAllTest);

// A host call that is still running when the case goes on to close the device, and then does
// `rest`.
absl::AnyInvocable<absl::Status()> Linger(std::function<absl::Status()> rest = absl::OkStatus) {
  return [rest = std::move(rest)] {
    absl::SleepFor(3 * kMoment);
    return rest();
  };
}

TEST_F(CloseTest, CancelsHeldWorkAndDrainsTheRest) {
  const Buffer words = Must(device_.Allocate(8, {.memory = Memory::kHost}));
  const Ref issued = words.Slice(0, 4);
  const Tally calls;
  const Semaphore gate;
  const Semaphore progress;
  Must(queue_.Fill(words, 3));
  Must(queue_.Dispatch(Find("churn"), {}, {issued, issued, kChurnRounds},
                       {.signal = {progress.At(1)}}));
  Must(queue_.Fill(words, 0, {.wait = {gate.At(1)}, .signal = {progress.At(2)}}));
  Must(queue_.Call(calls.Call()));
  Must(device_.Close());
  Must(progress.Wait(1, absl::ZeroDuration()));
  ExpectError(progress.Wait(2, absl::ZeroDuration()), kCancelled);
  ExpectError(queue_.Finish(kPatience), kCancelled);
  Must(gate.Signal(1));
  ExpectSameBytes({words.data(), 8}, AsBytes(Words{AfterChurn(3), 3}));
  EXPECT_EQ(calls.count(), 0);
}

TEST_F(CloseTest, WaitsForARunningCall) {
  const Semaphore progress;
  Must(queue_.Call([progress] {
    HALYARD_RETURN_IF_ERROR(progress.Signal(1));
    absl::SleepFor(3 * kMoment);
    return progress.Signal(2);
  }));
  Await(progress.At(1));
  Must(device_.Close());
  EXPECT_EQ(Must(progress.Query()), 2U);
}

TEST_F(CloseTest, RefusesToMakeOrSubmitAnythingAfterwards) {
  const Buffer buffer = Must(device_.Allocate(16));
  const Kernel nothing = Find("nothing");
  const CommandBuffer mix = RecordMix(1, 0);
  Data host(16);
  Must(device_.Close());
  ExpectError(device_.Allocate(16), kFailedPrecondition);
  ExpectError(device_.CreateQueue(), kFailedPrecondition);
  ExpectError(device_.LoadExecutable(cts_portable_kernels()), kFailedPrecondition);
  ExpectError(device_.Record().Finish(), kFailedPrecondition);
  ExpectError(Program().FindKernel("count"), kFailedPrecondition);
  ExpectError(queue_.Fill(buffer, 0), kFailedPrecondition);
  ExpectError(queue_.Copy(buffer.Slice(8), buffer.Slice(0, 8)), kFailedPrecondition);
  ExpectError(queue_.Dispatch(nothing, {}), kFailedPrecondition);
  ExpectError(queue_.Execute(mix, {buffer, buffer}), kFailedPrecondition);
  ExpectError(queue_.Barrier({}), kFailedPrecondition);
  ExpectError(queue_.Upload(buffer, host), kFailedPrecondition);
  ExpectError(queue_.Download(host, buffer), kFailedPrecondition);
  ExpectError(queue_.Call(Tally().Call()), kFailedPrecondition);
  ExpectError(queue_.Native({}, [](const NativeWork&) { return absl::OkStatus(); }),
              kFailedPrecondition);
  ExpectError(queue_.Allocate(16), kFailedPrecondition);
  if (device_.info().capabilities.host_import) {
    ExpectError(device_.Import(host), kFailedPrecondition);
  }
}

TEST_F(CloseTest, BuffersKeepTheirMemoryUntilReleased) {
  const Buffer buffer = Must(device_.Allocate(kKiB));
  const uint64_t address = AddressOf(buffer);
  Must(device_.Close());
  device_.Trim();
  EXPECT_EQ(AddressOf(buffer), address);
  EXPECT_EQ(device_.memory().live_bytes, kKiB);
}

TEST_F(CloseTest, ClosingAgainOrFromManyThreadsDoesNoHarm) {
  Must(queue_.Fill(Must(device_.Allocate(kMiB)), 0));
  RunThreads(4, [&](int) { Must(device_.Close()); });
  Must(device_.Close());
  Await(queue_);
}

TEST_F(CloseTest, DoesNotBlockInsideACall) {
  const Semaphore closed;
  Must(queue_.Call([device = device_, closed] {
    HALYARD_RETURN_IF_ERROR(device.Close());
    return closed.Signal(1);
  }));
  Await(closed.At(1));
  ExpectError(device_.CreateQueue(), kFailedPrecondition);
}

TEST_F(CloseTest, WakesThreadsThatWaitForHeldWork) {
  const Buffer buffer = Must(device_.Allocate(4));
  const Semaphore gate;
  const Semaphore done;
  Must(queue_.Barrier({.wait = {gate.At(1)}, .signal = {done.At(1)}}));
  RunThreads(4, [&](int thread) {
    if (thread == 0) return ExpectError(done.Wait(1, kPatience), kCancelled);
    if (thread == 1) return ExpectError(queue_.Finish(kPatience), kCancelled);
    if (thread == 2) {
      Data host(4);
      const absl::Status status = queue_.Download(host, buffer);
      const bool came_late = absl::IsFailedPrecondition(status);
      return ExpectError(status, came_late ? kFailedPrecondition : kCancelled);
    }
    absl::SleepFor(kMoment);
    Must(device_.Close());
  });
}

TEST_F(CloseTest, LeavesASecondOpenOfTheSameDeviceWorking) {
  const Buffer word = MakeWords({2});
  const Device second = Must(OpenDevice(DeviceUri()));
  const Semaphore gate;
  Must(queue_.Dispatch(Find("mix"), {}, {word, word, 1}, {.wait = {gate.At(1)}}));
  Must(Must(second.CreateQueue()).Barrier({.wait = {gate.At(1)}}));
  EXPECT_EQ(second.memory().live_bytes, 0U);
  Must(second.Close());
  Must(gate.Signal(1));
  ExpectWords(word, {7});
}

TEST_F(CloseTest, RunsHostStepsAndAllThatFollowsThem) {
  const Data weights = Noise(5 * kMiB);
  const Descriptor source = FileWith(weights);
  const Descriptor result = FileWith({});
  const Buffer first = Must(device_.Allocate(weights.size()));
  const Buffer second = Must(device_.Allocate(weights.size()));
  const Semaphore copied;
  const Tally calls;
  const Queue other = NewQueue();
  Must(other.Write(result.get(), 0, second, {.wait = {copied.At(1)}}));
  Must(other.Call(calls.Call()));
  Must(queue_.Call(Linger()));
  Must(queue_.Read(first, source.get(), 0));
  Must(queue_.Copy(second, first, {.signal = {copied.At(1)}}));
  Must(device_.Close());
  ExpectSameBytes(result.Contents(), weights);
  EXPECT_EQ(calls.count(), 1);
}

TEST_F(CloseTest, RunsWorkWhoseSignalAnotherDeviceIsYetToGive) {
  const Queue foreign = Must(Must(OpenDevice(DeviceUri())).CreateQueue());
  const Semaphore done;
  const Tally calls;
  Must(foreign.Call(Linger()));
  Must(foreign.Barrier({.signal = {done.At(1)}}));
  Must(queue_.Call(calls.Call(), {.wait = {done.At(1)}}));
  Must(device_.Close());
  EXPECT_EQ(calls.count(), 1);
}

TEST_F(CloseTest, RunsWorkThatARunningCallReleasesOrSubmits) {
  const Buffer word = Must(device_.Allocate(4));
  const Semaphore gate;
  const Tally calls;
  Words result = {0};
  Must(NewQueue().Call(calls.Call(), {.wait = {gate.At(1)}}));
  Must(queue_.Call(Linger([&] {
    HALYARD_ASSIGN_OR_RETURN(const Queue own, device_.CreateQueue());
    HALYARD_RETURN_IF_ERROR(own.Fill(word, 9));
    HALYARD_RETURN_IF_ERROR(own.Download(std::as_writable_bytes(std::span(result)), word));
    HALYARD_RETURN_IF_ERROR(own.Call(calls.Call()));
    return gate.Signal(1);
  })));
  Must(device_.Close());
  EXPECT_EQ(result, Words{9});
  EXPECT_EQ(calls.count(), 2);
}

TEST_F(CloseTest, RunsAChainOfCallsToItsEndAsFinishAllDoes) {
  FinishAll().IgnoreError();  // Earlier cases may have left failures unheard.
  int links = 0;
  std::function<absl::Status()> link = [&] {
    absl::SleepFor(kMoment / 10);
    return ++links % 20 != 0 ? NewQueue().Call(link) : absl::OkStatus();
  };
  Must(queue_.Call(link));
  Must(FinishAll());
  EXPECT_EQ(links, 20);
  Must(queue_.Call(link));
  Must(device_.Close());
  EXPECT_EQ(links, 40);
}

TEST_F(CloseTest, InsideACallOfAnotherDeviceFinishesAndReportsAllThatDoesNotNeedTheCall) {
  const Queue foreign = Must(Must(OpenDevice(DeviceUri())).CreateQueue());
  const Semaphore called;
  const Semaphore last;
  const Tally calls;
  const auto close = [&] {
    Must(NewQueue().Call(calls.Call(), {.wait = {called.At(1)}, .signal = {last.At(1)}}));
    Must(NewQueue().Call(Linger([] { return Injected(); })));
    ExpectInjected(device_.Close());
    return absl::OkStatus();
  };
  Must(foreign.Call(close, {.signal = {called.At(1)}}));
  Await(last.At(1));
  Await(foreign);
  EXPECT_EQ(calls.count(), 1);
}

TEST_F(CloseTest, CancelsOnlyTheHeldWorkThatACallIsWaitingFor) {
  const Semaphore never;
  const Semaphore held;
  const Semaphore called;
  const Tally calls;
  Must(NewQueue().Barrier({.wait = {never.At(1)}, .signal = {held.At(1)}}));
  Must(NewQueue().Call(calls.Call(), {.wait = {called.At(1)}}));
  const auto outlive = [&] {
    ExpectError(held.Wait(1, kPatience), kCancelled);
    return absl::OkStatus();
  };
  Must(queue_.Call(outlive, {.signal = {called.At(1)}}));
  Must(device_.Close());
  EXPECT_EQ(calls.count(), 1);
}

TEST_F(CloseTest, CancelsCyclesAndWorkBehindAnotherDevicesHeldWork) {
  const Queue foreign = Must(Must(OpenDevice(DeviceUri())).CreateQueue());
  const Queue queues[] = {NewQueue(), NewQueue(), NewQueue()};
  const Semaphore first;
  const Semaphore second;
  const Semaphore gate;
  Must(queues[0].Barrier({.wait = {first.At(1)}, .signal = {second.At(1)}}));
  Must(queues[1].Barrier({.wait = {second.At(1)}, .signal = {first.At(1)}}));
  Must(foreign.Barrier({.wait = {gate.At(1)}, .signal = {gate.At(2)}}));
  Must(queues[2].Barrier({.wait = {gate.At(2)}}));
  Must(device_.Close());
  for (const Queue& queue : queues) ExpectError(queue.Finish(absl::ZeroDuration()), kCancelled);
  Must(gate.Signal(1));
  Await(foreign);
}

TEST_F(CloseTest, GoesOnAfterItHasReturnedInsideACall) {
  const Semaphore never;
  const Semaphore submitted;
  const Queue held = NewQueue();
  const Tally calls;
  Must(held.Barrier({.wait = {never.At(1)}}));
  Must(queue_.Call([device = device_] { return device.Close(); }, {.wait = {submitted.At(1)}}));
  Must(queue_.Call(calls.Call()));
  Must(submitted.Signal(1));
  Await(queue_);
  EXPECT_EQ(calls.count(), 1);
  ExpectError(held.Finish(kPatience), kCancelled);
}

TEST_F(CloseTest, ReportsOnceAFailureThatNoCallHasReturned) {
  const Descriptor full(open("/dev/full", O_WRONLY | O_CLOEXEC));
  const Buffer bytes = Must(device_.Allocate(64, {.memory = Memory::kHost}));
  const Queue queue = NewQueue();
  Must(queue.Fill(bytes, 0));
  Must(queue.Write(full.get(), 0, bytes));
  ExpectError(device_.Close(), kResourceExhausted, {"/dev/full"});
  Must(device_.Close());
}

TEST_F(CloseTest, DoesNotRepeatAFailureWhicheverCallReturnedIt) {
  using Hear = std::function<absl::Status(const Queue&, const Semaphore&)>;
  const Hear ways[] = {
      [](const Queue& queue, const Semaphore&) { return queue.Finish(); },
      [](const Queue& queue, const Semaphore&) { return queue.Barrier({}); },
      [](const Queue&, const Semaphore& failed) { return failed.Wait(1); },
      [](const Queue&, const Semaphore& failed) { return failed.Query().status(); },
      [](const Queue&, const Semaphore& failed) { return WaitAny({failed.At(1)}).status(); }};
  for (const Hear& hear : ways) {
    const Queue queue = NewQueue();
    const Semaphore failed;
    Must(NewQueue().Barrier({.wait = {failed.At(1)}}));
    Must(queue.Call([] { return Injected(); }, {.signal = {failed.At(1)}}));
    ExpectSoon([&] { return hear(queue, failed) == Injected(); });
  }
  Must(device_.Close());
}

TEST_F(CloseTest, FindsTheOneUnreportedFailureAmongManyWithTheSameText) {
  for (int i = 0; i < 200; ++i) {
    const Queue queue = NewQueue();
    Must(queue.Call([] { return Injected(); }));
    if (i != 70) ExpectInjected(queue.Finish(kPatience));
  }
  ExpectInjected(device_.Close());
}

TEST_F(CloseTest, ReportsAFailureThatCameFromAnotherDeviceButNoneThatStayedThere) {
  const Device other = Must(OpenDevice(DeviceUri()));
  const Semaphore failed;
  Must(Must(other.CreateQueue()).Call([] { return Injected("theirs alone"); }));
  Must(queue_.Barrier({.wait = {failed.At(1)}}));
  Must(Must(other.CreateQueue()).Call([] { return Injected(); }, {.signal = {failed.At(1)}}));
  ExpectInjected(device_.Close());
  EXPECT_EQ(other.Close(), Injected("theirs alone"));
}

TEST_F(FinishAllTest, FinishesADroppedDeviceAndLeavesHeldWorkHeld) {
  FinishAll().IgnoreError();  // Earlier cases may have left failures unheard.
  const Tally calls;
  const Semaphore gate;
  Must(queue_.Call(calls.Call(), {.wait = {gate.At(1)}}));
  Must(NewQueue().Call(BlockUntil(gate.At(1))));
  {
    const Queue dropped = Must(Must(OpenDevice(DeviceUri())).CreateQueue());
    Must(dropped.Call(Linger()));
    Must(dropped.Call(calls.Call()));
    Must(dropped.Call([] { return Injected(); }));
  }
  ExpectInjected(FinishAll());
  EXPECT_EQ(calls.count(), 1);
  Must(gate.Signal(1));
  Must(FinishAll());
  EXPECT_EQ(calls.count(), 2);
}

TEST_F(FinishAllTest, GivesUpOnACallThatKeepsSubmittingItselfAsCloseDoes) {
  FinishAll().IgnoreError();
  std::function<absl::Status()> again = [&] {
    absl::SleepFor(kMoment);
    return queue_.Call(again);
  };
  Must(queue_.Call(again));
  ExpectError(FinishAll(), kDeadlineExceeded, {"submitting"});
  ExpectError(device_.Close(), kFailedPrecondition, {"closed"});
}

TEST_F(FinishAllTest, WaitsForACallThatPausesButNotForOneThatPolls) {
  FinishAll().IgnoreError();
  const Semaphore stop;
  const Tally calls;
  Must(queue_.Call([stop] {
    ExpectError(stop.Wait(1, 5 * kMoment), kDeadlineExceeded);
    return absl::OkStatus();
  }));
  Must(queue_.Call(calls.Call()));
  Must(queue_.Call([stop] {
    while (!stop.Wait(1, kMoment).ok()) continue;
    return absl::OkStatus();
  }));
  Must(FinishAll());
  EXPECT_EQ(calls.count(), 1);
  Must(stop.Signal(1));
  Await(queue_);
}

TEST_F(FinishAllTest, EndsBesideAThreadThatKeepsSubmittingAndIsRefusedInsideACall) {
  std::atomic<bool> ended = false;
  RunThreads(2, [&](int thread) {
    for (const Queue queue = NewQueue(); thread == 0 && !ended; absl::SleepFor(kMoment / 2)) {
      Must(queue.Call([&] {
        if (!ended) absl::SleepFor(kMoment);
        return absl::OkStatus();
      }));
    }
    if (thread == 1) absl::SleepFor(2 * kMoment);
    FinishAll().IgnoreError();
    ended = true;
  });
  Must(queue_.Call(FinishAll));
  ExpectError(queue_.Finish(kPatience), kFailedPrecondition, {"callback"});
}

}  // namespace
}  // namespace halyard::cts
