// Timelines as the host uses them.

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

CTS_DRIVER_INDEPENDENT(SemaphoreTest);

TEST(SemaphoreTest, StartsAtZeroWhichIsReached) {
  const Semaphore semaphore;
  EXPECT_EQ(Must(semaphore.Query()), 0U);
  Must(semaphore.Wait(0, absl::ZeroDuration()));
}

TEST(SemaphoreTest, SignalReachesEveryLowerValue) {
  const Semaphore semaphore;
  Must(semaphore.Signal(5));
  EXPECT_EQ(Must(semaphore.Query()), 5U);
  for (uint64_t value = 0; value <= 5; ++value) Must(semaphore.Wait(value, absl::ZeroDuration()));
  ExpectPending(semaphore.At(6));
}

TEST(SemaphoreTest, SignalThatDoesNotRaiseTheValueIsRefused) {
  const Semaphore semaphore;
  ExpectError(semaphore.Signal(0), kInvalidArgument);
  Must(semaphore.Signal(75));
  ExpectError(semaphore.Signal(75), kInvalidArgument);
  ExpectError(semaphore.Signal(42), kInvalidArgument, {"42", "75"});
  EXPECT_EQ(Must(semaphore.Query()), 75U);
}

TEST(SemaphoreTest, CopiesAndPointsShareOneTimelineEvenAfterAMove) {
  Semaphore first;
  // NOLINTNEXTLINE(performance-move-const-arg): that this copies is the point.
  const Semaphore second = std::move(first);
  const Point point = second.At(3);
  Must(point.semaphore.Signal(point.value));
  EXPECT_EQ(Must(first.Query()), 3U);  // NOLINT(bugprone-use-after-move): it is never empty.
  EXPECT_EQ(Must(second.Query()), 3U);
}

TEST(SemaphoreTest, TimeoutLastsAsLongAsAskedAndCancelsNothing) {
  const Semaphore semaphore;
  ExpectError(semaphore.Wait(1, absl::ZeroDuration()), kDeadlineExceeded);
  ExpectError(semaphore.Wait(1, -absl::InfiniteDuration()), kDeadlineExceeded);
  const absl::Time start = absl::Now();
  ExpectError(semaphore.Wait(1, absl::Milliseconds(30)), kDeadlineExceeded);
  EXPECT_GE(absl::Now() - start, absl::Milliseconds(29));
  Must(semaphore.Signal(1));
  Must(semaphore.Wait(1));
}

TEST(SemaphoreTest, HugeTimeoutDoesNotWrapIntoThePast) {
  const Semaphore semaphore;
  const absl::Duration timeouts[] = {absl::InfiniteDuration(), absl::Hours(24 * 365 * 1000),
                                     absl::Nanoseconds(std::numeric_limits<int64_t>::max())};
  RunThreads(4, [&](int thread) {
    if (thread < 3) return Must(semaphore.Wait(1, timeouts[thread]));
    absl::SleepFor(kMoment);
    Must(semaphore.Signal(1));
  });
}

TEST(SemaphoreTest, FailureSparesTheValuesReachedBefore) {
  const Semaphore semaphore;
  Must(semaphore.Signal(2));
  Must(semaphore.Fail(Injected()));
  Await(semaphore.At(2));
  ExpectInjected(semaphore.Wait(3, kPatience));
  ExpectInjected(semaphore.Query());
}

TEST(SemaphoreTest, FirstFailureStandsForGood) {
  const Semaphore semaphore;
  Must(semaphore.Fail(Injected()));
  semaphore.Fail(absl::InternalError("a later fault")).IgnoreError();
  ExpectInjected(semaphore.Signal(1));
  ExpectInjected(semaphore.Wait(1, kPatience));
}

TEST(SemaphoreTest, FailingWithOkIsRefused) {
  const Semaphore semaphore;
  ExpectError(semaphore.Fail(absl::OkStatus()), kInvalidArgument);
  Must(semaphore.Signal(1));
}

TEST(SemaphoreTest, FailureWakesEveryKindOfWaiter) {
  const Semaphore failing;
  const Semaphore silent;
  RunThreads(4, [&](int thread) {
    if (thread == 0) return ExpectInjected(failing.Wait(1, kPatience));
    if (thread == 1) return ExpectInjected(WaitAll({silent.At(1), failing.At(1)}, kPatience));
    if (thread == 2) return ExpectInjected(WaitAny({silent.At(1), failing.At(1)}, kPatience));
    absl::SleepFor(kMoment);
    Must(failing.Fail(Injected()));
  });
}

TEST(SemaphoreTest, EachWaiterWakesAtItsOwnValue) {
  constexpr int kWaiters = 6;
  const Semaphore level;
  const Semaphore woken;
  RunThreads(kWaiters + 1, [&](int thread) {
    if (thread > 0) {
      Await(level.At(thread));
      EXPECT_EQ(Must(level.Query()), static_cast<uint64_t>(thread));
      return Must(woken.Signal(thread));
    }
    for (int value = 1; value <= kWaiters; ++value) {
      Must(level.Signal(value));
      Await(woken.At(value));
    }
  });
}

TEST(SemaphoreTest, WaitAllNeedsEveryPoint) {
  const Semaphore a;
  const Semaphore b;
  const Point points[] = {a.At(1), b.At(1), a.At(2)};
  Must(WaitAll({}, absl::ZeroDuration()));
  Must(a.Signal(1));
  Must(b.Signal(1));
  ExpectError(WaitAll(points, kMoment), kDeadlineExceeded);
  Must(a.Signal(2));
  Must(WaitAll(points, absl::ZeroDuration()));
}

TEST(SemaphoreTest, WaitAnyGivesTheLowestIndexThatIsReached) {
  std::vector<Point> points(100);
  for (Point& point : points) point.value = 1;
  ExpectError(WaitAny(points, kMoment), kDeadlineExceeded);
  for (const size_t index : {99, 40, 0}) {
    Must(points[index].semaphore.Signal(1));
    EXPECT_EQ(Must(WaitAny(points, kPatience)), index);
  }
}

TEST(SemaphoreTest, WaitAnyPrefersAReachedPointToAFailedOne) {
  const Semaphore failed;
  const Semaphore other;
  Must(failed.Fail(Injected()));
  ExpectInjected(WaitAny({failed.At(1), other.At(1)}, kPatience));
  Must(other.Signal(1));
  EXPECT_EQ(Must(WaitAny({failed.At(1), other.At(1)}, kPatience)), 1U);
}

TEST(SemaphoreTest, WaitAnyOfNothingIsRefused) {
  ExpectError(WaitAny({}, kPatience), kInvalidArgument);
}

// Each side waits for the other's answer, so one lost wake-up stops both.
TEST(SemaphoreTest, SignalsThatRaceWaitAnyAndWaitAllLoseNoWakeUp) {
  constexpr uint64_t kRounds = 50'000;  // Of two races each.
  const Semaphore pings[2];
  const Semaphore pongs[2];
  RunThreads(2, [&](int thread) {
    for (uint64_t round = 1; round <= kRounds; ++round) {
      const size_t side = round % 2;
      if (thread == 0) {
        Must(pings[side].Signal(round));
        Must(WaitAll({pongs[0].At(round), pongs[1].At(round)}, kPatience));
        ASSERT_EQ(std::min(Must(pongs[0].Query()), Must(pongs[1].Query())), round);
      } else {
        ASSERT_EQ(Must(WaitAny({pings[0].At(round), pings[1].At(round)}, kPatience)), side);
        ASSERT_EQ(Must(pings[side].Query()), round);
        Must(pongs[side].Signal(round));
        Must(pongs[1 - side].Signal(round));
      }
    }
  });
}

}  // namespace
}  // namespace halyard::cts
