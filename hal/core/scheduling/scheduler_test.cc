// What the CTS cannot see from outside: which thread does what, and what reaches the driver.

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "hal/testing/fixture.h"

namespace halyard::fake {
namespace {

using absl::StatusCode;
using SchedulerTest = FakeDeviceTest;

TEST_F(SchedulerTest, TheSubmittingThreadCallsTheVendor) {
  ASSERT_OK(a.Fill(NewWord(), 1));
  EXPECT_EQ(world.calls(Hook::kSubmit), 1);
  EXPECT_EQ(world.last_submitter, std::this_thread::get_id());
}

TEST_F(SchedulerTest, HeldWorkReachesTheVendorOnlyFromTheThreadThatSignals) {
  Semaphore ready;
  ASSERT_OK(a.Fill(NewWord(), 1, {.wait = {ready.At(1)}}));
  EXPECT_EQ(world.calls(Hook::kSubmit), 0);
  std::thread([&] {
    EXPECT_OK(ready.Signal(1));
    EXPECT_EQ(world.last_submitter, std::this_thread::get_id());
  }).join();
}

TEST_F(SchedulerTest, EmptyWorkNeverReachesTheVendor) {
  Semaphore done;
  const Buffer scratch = a.Allocate(64).value();
  ASSERT_OK(a.Dispatch(add, {.workgroups = {0}}, {scratch, 1}));
  ASSERT_OK(a.Free(scratch, {.signal = {done.At(1)}}));
  EXPECT_EQ(done.Query().value(), 1);
  EXPECT_EQ(world.calls(Hook::kSubmit), 0);
}

TEST_F(SchedulerTest, AnIssuedSignalOnAnotherHardwareQueueBecomesOneDependency) {
  const Buffer word = NewWord();
  Semaphore made;
  world.paused[0] = true;
  ASSERT_OK(b.Dispatch(add, {}, {word, 2}, {.wait = {made.At(1), made.At(2)}}));
  ASSERT_OK(a.Fill(word, 10, {.signal = {made.At(1)}}));
  ASSERT_OK(a.Fill(word, 40, {.signal = {made.At(2)}}));
  EXPECT_EQ(world.calls(Hook::kSubmit), 3);
  EXPECT_EQ(world.dependencies, 1);
  world.paused[0] = false;
  ASSERT_OK(b.Finish(kPatience));
  EXPECT_EQ(Word(word), 42);
}

TEST_F(SchedulerTest, ASignalOnTheSameHardwareQueueNeedsNoDependency) {
  const Queue beside_a = device.CreateQueue().value();
  Semaphore made;
  world.paused[0] = true;
  ASSERT_OK(a.Fill(NewWord(), 1, {.signal = {made.At(1)}}));
  ASSERT_OK(beside_a.Fill(NewWord(), 1, {.wait = {made.At(1)}}));
  EXPECT_EQ(world.calls(Hook::kSubmit), 2);
  EXPECT_EQ(world.dependencies, 0);
}

TEST_F(SchedulerTest, WorkRetiresWhatItDependedOnBeforeItself) {
  const Buffer word = NewWord();
  Semaphore first, second;
  for (uint64_t i = 1; i <= 100; ++i) {
    ASSERT_OK(c.Fill(word, 1, {.signal = {first.At(i)}}));
    ASSERT_OK(a.Fill(word, 2, {.wait = {first.At(i)}, .signal = {second.At(i)}}));
    ASSERT_OK(second.Wait(i, kPatience));
    // Unlike a query, a refused signal does not ask the device.
    ASSERT_TRUE(IsError(first.Signal(i), StatusCode::kInvalidArgument, "does not raise"));
  }
}

TEST_F(SchedulerTest, WorkForAnotherDeviceIsHeldUntilTheSignalIsReached) {
  const Device other = OpenDevice("spare").value();
  const Queue first = other.CreateQueue().value();
  const Queue second = other.CreateQueue().value();
  Semaphore made;
  world.paused[0] = true;
  ASSERT_OK(a.Fill(NewWord(), 1, {.signal = {made.At(1)}}));
  ASSERT_OK(second.Fill(other.Allocate(4), 1, {.wait = {made.At(1)}}));
  EXPECT_EQ(second.Finish(kMoment).code(), StatusCode::kDeadlineExceeded);
  EXPECT_EQ(world.calls(Hook::kSubmit), 1);
  world.paused[0] = false;
  EXPECT_OK(second.Finish(kPatience));
}

TEST_F(SchedulerTest, TheWatcherRetiresWorkThatNobodyWaitsForEvenAfterALongRest) {
  for (const absl::Duration rest : {absl::ZeroDuration(), 10 * kMoment}) {
    absl::SleepFor(rest);
    uint32_t word = 0;
    std::atomic<bool> released = false;
    ASSERT_OK(a.Fill(device.Import(std::as_writable_bytes(std::span(&word, 1)),
                                   {.release = [&] { released = true; }}),
                     7));
    ASSERT_TRUE(Eventually([&] { return released.load(); }));
    EXPECT_EQ(word, 7);
  }
}

TEST_F(SchedulerTest, AnIdleDeviceIsNeverPolled) {
  ASSERT_OK(a.Fill(NewWord(), 1));
  ASSERT_OK(a.Finish(kPatience));
  absl::SleepFor(kMoment);
  const int polls = world.calls(Hook::kPoll);
  absl::SleepFor(2 * kMoment);
  EXPECT_EQ(world.calls(Hook::kPoll), polls);
}

TEST_F(SchedulerTest, AFailureIsReportedOnlyOnceEarlierWorkHasStopped) {
  Semaphore earlier, poisoned, later;
  world.paused[0] = true;
  ASSERT_OK(a.Fill(NewWord(), 1, {.signal = {earlier.At(1)}}));
  ASSERT_OK(a.Fill(NewWord(), 1, {.wait = {poisoned.At(1)}, .signal = {later.At(1)}}));
  ASSERT_OK(poisoned.Fail(absl::AbortedError("poison")));
  EXPECT_EQ(later.Wait(1, kMoment).code(), StatusCode::kDeadlineExceeded);
  world.paused[0] = false;
  EXPECT_EQ(later.Wait(1, kPatience), absl::AbortedError("poison"));
  EXPECT_OK(earlier.Wait(1, absl::ZeroDuration()));
}

TEST_F(SchedulerTest, AnIssuedDependantReportsAFailureThatCameAfterItsIssue) {
  Semaphore made, done, never, behind;
  world.paused[0] = true;
  ASSERT_OK(a.Fill(NewWord(), 1, {.signal = {made.At(1)}}));
  ASSERT_OK(b.Fill(NewWord(), 1, {.wait = {made.At(1)}, .signal = {done.At(1)}}));
  ASSERT_OK(b.Fill(NewWord(), 1, {.wait = {never.At(1)}, .signal = {behind.At(1)}}));
  ASSERT_OK(made.Fail(absl::AbortedError("late")));
  world.paused[0] = false;
  EXPECT_EQ(done.Wait(1, kPatience), absl::AbortedError("late"));
  EXPECT_EQ(behind.Wait(1, kPatience), absl::AbortedError("late"));
  EXPECT_OK(a.Finish(kPatience));
}

TEST_F(SchedulerTest, AThreadInTheVendorsWaitHearsOfAHostFailure) {
  Semaphore done;
  world.paused[0] = true;
  ASSERT_OK(a.Fill(NewWord(), 1, {.signal = {done.At(1)}}));
  std::jthread failer([&] {
    absl::SleepFor(kMoment);
    EXPECT_OK(done.Fail(absl::AbortedError("enough")));
  });
  EXPECT_EQ(done.Wait(1, kPatience), absl::AbortedError("enough"));
}

TEST_F(SchedulerTest, WaitAnySeesTheQueueThatFinishesWhileAnotherIsStuck) {
  Semaphore stuck, slow;
  world.paused[0] = world.paused[1] = true;
  ASSERT_OK(a.Fill(NewWord(), 1, {.signal = {stuck.At(1)}}));
  ASSERT_OK(b.Fill(NewWord(), 1, {.signal = {slow.At(1)}}));
  std::jthread resumer([&] {
    absl::SleepFor(kMoment);
    world.paused[1] = false;
  });
  EXPECT_EQ(WaitAny({stuck.At(1), slow.At(1)}, kPatience).value_or(2), 1);
}

TEST_F(SchedulerTest, ARefusedSubmissionFailsOnlyItsQueue) {
  world.FailCall(Hook::kSubmit, 1, absl::ResourceExhaustedError("FAKE_FULL"));
  a.Fill(NewWord(), 1).IgnoreError();
  EXPECT_EQ(a.Finish(kPatience), absl::ResourceExhaustedError("FAKE_FULL"));
  const Queue beside_a = device.CreateQueue().value();
  EXPECT_OK(beside_a.Fill(NewWord(), 1));
  EXPECT_OK(beside_a.Finish(kPatience));
}

TEST_F(SchedulerTest, LosingTheDeviceEndsEveryWaitWithTheCause) {
  Semaphore running, elsewhere, never, held;
  world.paused[0] = world.paused[1] = true;
  const Buffer word = NewWord();
  ASSERT_OK(a.Fill(word, 1, {.signal = {running.At(1)}}));
  ASSERT_OK(b.Fill(word, 1, {.signal = {elsewhere.At(1)}}));
  ASSERT_OK(c.Fill(word, 1, {.wait = {never.At(1)}, .signal = {held.At(1)}}));
  world.FailCall(Hook::kPoll, 10, absl::InternalError("FAKE_FELL_OFF_THE_BUS"));

  // Nothing but the watchers can notice it for the first of these.
  for (const absl::Status& status :
       {held.Wait(1, kPatience), running.Wait(1, kPatience), elsewhere.Wait(1, kPatience),
        a.Fill(word, 1), device.Allocate(4).status(), device.Close()}) {
    EXPECT_TRUE(IsError(status, StatusCode::kDataLoss, "FAKE_FELL_OFF_THE_BUS"));
  }
  world.paused[0] = false;
  Open("fake");
  EXPECT_OK(a.Fill(NewWord(), 1));
  EXPECT_OK(a.Finish(kPatience));
}

TEST_F(SchedulerTest, DroppingTheLastHandleWaitsForIssuedWorkAndThenReleasesTheVendor) {
  world.paused[0] = true;
  ASSERT_OK(a.Fill(NewWord(), 1));
  std::jthread resumer([&] {
    absl::SleepFor(kMoment);
    world.paused[0] = false;
  });
  Drop();
  EXPECT_EQ(world.live_objects, 0);
}

TEST_F(SchedulerTest, ALongChainOfQueuesIsReleasedWithoutRecursion) {
  constexpr uint64_t kLength = 20'000;
  Semaphore baton;
  for (uint64_t i = kLength; i > 0; --i) {
    ASSERT_OK(device.CreateQueue()->Barrier({.wait = {baton.At(i)}, .signal = {baton.At(i + 1)}}));
  }
  ASSERT_OK(baton.Signal(1));
  EXPECT_OK(baton.Wait(kLength + 1, kPatience));
}

TEST_F(SchedulerTest, ACallThatWaitsForItsOwnQueueIsRefused) {
  ASSERT_OK(a.Call([this] { return a.Finish(); }));
  EXPECT_TRUE(IsError(a.Finish(kPatience), StatusCode::kFailedPrecondition, "wait for itself"));
}

TEST_F(SchedulerTest, AFailureWaitsForTheIssuedWorkThatItWaitsForOrWouldOvertake) {
  Semaphore made, shared, poisoned, end;
  world.paused[0] = true;
  ASSERT_OK(a.Fill(NewWord(), 1, {.signal = {made.At(1), shared.At(1)}}));
  ASSERT_OK(b.Barrier({.wait = {made.At(1), poisoned.At(1)}, .signal = {end.At(1)}}));
  ASSERT_OK(c.Barrier({.wait = {poisoned.At(1)}, .signal = {shared.At(2)}}));
  ASSERT_OK(poisoned.Fail(absl::AbortedError("poison")));
  EXPECT_EQ(WaitAny({end.At(1), shared.At(2)}, kMoment).status().code(),
            StatusCode::kDeadlineExceeded);
  world.paused[0] = false;
  EXPECT_EQ(end.Wait(1, kPatience), absl::AbortedError("poison"));
  EXPECT_EQ(shared.Wait(2, kPatience), absl::AbortedError("poison"));
  EXPECT_OK(shared.Wait(1, absl::ZeroDuration()));
}

TEST_F(SchedulerTest, HeldWorkHearsOfTheFailureOfAWaitThatWasIssued) {
  Semaphore made, never, done;
  world.paused[0] = true;
  ASSERT_OK(a.Fill(NewWord(), 1, {.signal = {made.At(1)}}));
  ASSERT_OK(b.Barrier({.wait = {made.At(1), never.At(1)}, .signal = {done.At(1)}}));
  ASSERT_OK(made.Fail(absl::AbortedError("late")));
  EXPECT_EQ(done.Wait(1, kPatience), absl::AbortedError("late"));
}

TEST_F(SchedulerTest, ADestructorThatWaitsForItsCancelledCallIsRefused) {
  absl::Status finished;
  std::shared_ptr<void> engine(nullptr, [&](void*) { finished = a.Finish(kPatience); });
  Semaphore never;
  ASSERT_OK(
      a.Call([engine = std::move(engine)] { return absl::OkStatus(); }, {.wait = {never.At(1)}}));
  EXPECT_OK(device.Close());
  EXPECT_EQ(finished.code(), StatusCode::kFailedPrecondition);
}

TEST_F(SchedulerTest, ALongChainOfCallsIsCancelledWithoutRecursion) {
  std::vector<Semaphore> links(20'000);
  Queue last;
  for (size_t i = 0; i + 1 < links.size(); ++i) {
    last = device.CreateQueue().value();
    ASSERT_OK(
        last.Call([next = links[i + 1]] { return next.Signal(1); }, {.wait = {links[i].At(1)}}));
  }
  links.erase(links.begin() + 1, links.end());
  links.clear();
  EXPECT_EQ(last.Finish(kPatience).code(), StatusCode::kCancelled);
}

TEST_F(SchedulerTest, DroppingTheLastHandleWaitsForTheLibrarysOwnHostSteps) {
  const Buffer counts = device.Allocate(12).value();
  const Buffer sum = NewWord();
  world.paused[0] = true;
  ASSERT_OK(a.Fill(counts, 2));
  ASSERT_OK(a.Dispatch(add, {.workgroups = Indirect(counts)}, {sum, 1}));
  world.paused[0] = false;
  Drop();
  EXPECT_EQ(Word(sum), 8);
}

}  // namespace
}  // namespace halyard::fake
