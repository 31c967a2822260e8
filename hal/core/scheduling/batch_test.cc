// Merged submissions, and how many threads wait in the vendor.

#include <latch>
#include <thread>
#include <vector>

#include "hal/testing/fixture.h"

namespace halyard::fake {
namespace {

class BatchTest : public FakeDeviceTest {
 protected:
  void SetUp() override {
    world.prefers_batches = true;
    FakeDeviceTest::SetUp();
    word = NewWord();
  }

  void TearDown() override {
    word = {};
    FakeDeviceTest::TearDown();
  }

  absl::Status Add(const Order& order = {}) const { return a.Dispatch(add, {}, {word, 1U}, order); }

  // Pauses the device with two submissions on it, so that later ones are gathered.
  void KeepBusy() {
    world.paused[0] = true;
    for (int i = 0; i < 2; ++i) EXPECT_OK(Add({.signal = {Semaphore().At(1)}}));
    EXPECT_EQ(world.submissions[0], 2);
  }

  Buffer word;
};

TEST_F(BatchTest, AnIdleDeviceGetsItsWorkWithinTheCall) {
  for (int i = 1; i <= 20; ++i) {
    EXPECT_OK(Add());
    EXPECT_EQ(world.submissions[0], i);
    EXPECT_OK(a.Finish());
  }
}

TEST_F(BatchTest, ABusyDeviceGetsBatchesOfBoundedSizeAndRunsThemWithNoFurtherCall) {
  KeepBusy();
  for (int i = 0; i < 1000; ++i) EXPECT_OK(Add());
  EXPECT_EQ(world.submissions[0], 2 + 1000 / 128);
  EXPECT_EQ(world.longest_list[0], 128);
  world.paused[0] = false;
  EXPECT_TRUE(Eventually([&] { return world.submissions[0] == 3 + 1000 / 128; }));
  EXPECT_OK(a.Finish());
  EXPECT_EQ(Word(word), 1002);
}

TEST_F(BatchTest, ASignalOrAnotherQueuesWorkEndsTheBatch) {
  Open("fake?queues=1");
  word = NewWord();
  KeepBusy();
  EXPECT_OK(Add());
  EXPECT_OK(a.Barrier({.signal = {Semaphore().At(1)}}));
  EXPECT_EQ(world.submissions[0], 3);
  EXPECT_OK(Add());
  EXPECT_OK(b.Fill(NewWord(), 1));
  EXPECT_EQ(world.submissions[0], 4);
  EXPECT_EQ(world.longest_list[0], 1);
}

TEST_F(BatchTest, EachOperationKeepsItsOwnSlots) {
  KeepBusy();
  std::vector<Buffer> results;
  for (uint32_t i = 0; i < 5; ++i) {
    const Buffer scratch = a.Allocate(4).value();
    EXPECT_OK(a.Fill(scratch, i));
    EXPECT_OK(a.Dispatch(add, {}, {scratch, 100U}));
    EXPECT_OK(a.Copy(results.emplace_back(NewWord()), scratch));
  }
  world.paused[0] = false;
  EXPECT_OK(a.Finish());
  EXPECT_EQ(world.longest_list[0], 15);
  for (uint32_t i = 0; i < 5; ++i) EXPECT_EQ(Word(results[i]), 100 + i);
}

TEST_F(BatchTest, ABatchThatTheVendorRefusesFailsItsQueueAlone) {
  for (const bool is_waited_for : {false, true}) {
    Open("fake?queues=1");
    word = NewWord();
    world.submissions[0] = 0;
    KeepBusy();
    world.FailCall(Hook::kSubmit, 1, absl::ResourceExhaustedError("FAKE_NO_ROOM"));
    for (int i = 0; i < 10; ++i) EXPECT_OK(Add());
    if (!is_waited_for) {
      EXPECT_OK(b.Dispatch(add, {}, {word, 100U}));
    }
    world.paused[0] = false;
    EXPECT_TRUE(IsError(a.Finish(kPatience), absl::StatusCode::kResourceExhausted, "FAKE_NO_ROOM"));
    EXPECT_OK(b.Finish(kPatience));
    EXPECT_EQ(Word(word), is_waited_for ? 2 : 102);
  }
}

TEST_F(BatchTest, WorkBehindARefusedBatchNeverRuns) {
  Open("fake?queues=1");
  word = NewWord();
  KeepBusy();
  EXPECT_OK(Add());
  world.FailCall(Hook::kSubmit, 1, absl::ResourceExhaustedError("FAKE_NO_ROOM"));
  EXPECT_OK(b.Fill(NewWord(), 1));
  const Buffer copy = NewWord();
  a.Copy(copy, word).IgnoreError();
  world.paused[0] = false;
  EXPECT_TRUE(IsError(copy.WaitForWrites(), absl::StatusCode::kResourceExhausted, "FAKE_NO_ROOM"));
  EXPECT_EQ(Word(copy), 0);
}

TEST_F(BatchTest, ABatchStartsWhileTheWatcherIsInAUsersCallback) {
  std::latch entered(1);
  std::latch leave(1);
  uint32_t memory = 0;
  world.paused[0] = true;
  const auto release = [&] {
    entered.count_down();
    leave.wait();
  };
  EXPECT_OK(a.Fill(
      device.Import(std::as_writable_bytes(std::span(&memory, 1)), {.release = release}), 1));
  world.paused[0] = false;
  entered.wait();
  world.submissions[0] = 0;
  KeepBusy();
  EXPECT_OK(Add());
  world.paused[0] = false;
  EXPECT_TRUE(Eventually([&] { return world.submissions[0] == 3; }));
  leave.count_down();
  EXPECT_OK(a.Finish());
}

TEST_F(BatchTest, LaterWorkDoesNotJoinABatchThatAParkedThreadWaitsFor) {
  KeepBusy();
  std::vector<std::jthread> followers(4);  // They take every place in the vendor's wait.
  for (std::jthread& thread : followers) thread = std::jthread([this] { EXPECT_OK(a.Finish()); });
  absl::SleepFor(5 * kMoment);
  EXPECT_OK(Add());
  EXPECT_TRUE(absl::IsDeadlineExceeded(a.Finish(kMoment)));
  EXPECT_OK(Add());
  world.paused[0] = false;
  EXPECT_OK(a.Finish());
  EXPECT_EQ(world.longest_list[0], 1);
}

TEST_F(BatchTest, ALossEndsTheWorkOfAnOpenBatch) {
  KeepBusy();
  EXPECT_OK(Add());
  world.FailCall(Hook::kPoll, 1, absl::DataLossError("FAKE_LOST"));
  EXPECT_TRUE(IsError(a.Finish(kPatience), absl::StatusCode::kDataLoss, "FAKE_LOST"));
}

using WaitingThreadsTest = FakeDeviceTest;

TEST_F(WaitingThreadsTest, OnlyAFewOfManyWaitInTheVendor) {
  Open("fake?queues=1&wait=block");
  world.paused[0] = true;
  std::vector<std::jthread> threads(32);
  for (std::jthread& thread : threads) {
    thread = std::jthread([this] {
      const Queue queue = device.CreateQueue().value();
      EXPECT_OK(queue.Fill(NewWord(), 1));
      EXPECT_OK(queue.Finish(kPatience));
    });
  }
  EXPECT_TRUE(Eventually([&] { return world.submissions[0] == 32; }));
  absl::SleepFor(kMoment);
  world.paused[0] = false;
  threads.clear();
  EXPECT_LE(world.most_threads_in_wait, 4 + 1);  // The watcher is one more.
}

}  // namespace
}  // namespace halyard::fake
