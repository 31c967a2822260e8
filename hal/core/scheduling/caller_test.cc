// What a user's thread may rely on when its call returns.

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <optional>
#include <vector>

#include "hal/testing/fixture.h"

namespace halyard::fake {
namespace {

using CallerTest = FakeDeviceTest;

TEST_F(CallerTest, CancellingTheLastHeldWorkOfADroppedDeviceFreesItOnThatThread) {
  for (int round = 0; round < 50; ++round) {
    Open("fake");
    std::optional<Semaphore> gate(std::in_place);
    ASSERT_OK(a.Fill(device.Allocate(4), 1));
    ASSERT_OK(b.Barrier({.wait = {gate->At(1)}}));
    std::this_thread::sleep_for(std::chrono::microseconds(50 * round));
    Drop();
    gate.reset();
    ASSERT_EQ(world.live_objects, 0) << round;
  }
}

TEST_F(CallerTest, ACallReturnsThoughTheQueueThatItUnblockedKeepsBeingFed) {
  constexpr int kMostRounds = 100'000;
  const Semaphore gate;
  std::atomic<bool> returned = false;
  std::atomic<bool> fed_up = false;
  int rounds = 0;
  // Each call that fails submits the next as it is released.
  std::function<void()> feed = [&] {
    if (returned || ++rounds == kMostRounds) return void(fed_up = true);
    const std::shared_ptr<void> next(nullptr, [&](void*) { feed(); });
    a.Call([next] { return absl::OkStatus(); }, {.wait = {gate.At(1)}}).IgnoreError();
    if (rounds > 1000) std::this_thread::sleep_for(std::chrono::microseconds(50));
  };
  feed();
  ASSERT_OK(gate.Fail(absl::AbortedError("no")));
  returned = true;
  ASSERT_TRUE(Eventually([&] { return fed_up.load(); }));
  EXPECT_TRUE(absl::IsAborted(a.Finish(kPatience)));
  EXPECT_LT(rounds, kMostRounds);
}

TEST_F(CallerTest, CloseRunsAllTheUnheldWorkThatThreadsSubmittedTogether) {
  constexpr uint32_t kEach = 2000;
  for (int round = 0; round < 10; ++round) {
    Open("fake");
    const Buffer word = NewWord();
    const auto submit = [&] {
      for (uint32_t i = 0; i < kEach; ++i) EXPECT_OK(a.Dispatch(add, {}, {word, 1}));
    };
    std::thread other(submit);
    submit();
    other.join();
    ASSERT_OK(device.Close());
    ASSERT_EQ(Word(word), 2 * kEach) << round;
  }
}

TEST_F(CallerTest, ARaceFoundLateIsReportedOnlyAfterTheQueuesEarlierWork) {
  Open("fake?check=1");
  const Buffer shared = device.Allocate(4).value();
  const Semaphore gate;
  world.paused[0] = true;
  ASSERT_OK(a.Fill(device.Allocate(4), 1));
  ASSERT_OK(a.Fill(shared, 2, {.wait = {gate.At(1)}}));
  ASSERT_OK(b.Fill(shared, 3));
  ASSERT_OK(c.Call([] { return absl::OkStatus(); }, {.signal = {gate.At(1)}}));
  ASSERT_OK(gate.Wait(1, kPatience));
  EXPECT_TRUE(absl::IsDeadlineExceeded(a.Finish(kMoment)));
  world.paused[0] = false;
  EXPECT_TRUE(IsError(a.Finish(kPatience), absl::StatusCode::kFailedPrecondition, "race"));
}

TEST_F(CallerTest, AnUploadBehindAFileReadWaitsInsteadOfCopyingItsSource) {
  const Buffer buffer = device.Allocate(2 << 20).value();
  const int zeros = open("/dev/zero", O_RDONLY);
  for (auto& paused : world.paused) paused = true;
  ASSERT_OK(a.Read(buffer, zeros, 0));
  close(zeros);
  std::atomic<bool> returned = false;
  std::thread uploader([&] {
    EXPECT_OK(a.Upload(buffer, std::vector<std::byte>(2 << 20)));
    returned = true;
  });
  absl::SleepFor(kMoment);
  EXPECT_FALSE(returned);
  for (auto& paused : world.paused) paused = false;
  uploader.join();
}

}  // namespace
}  // namespace halyard::fake
