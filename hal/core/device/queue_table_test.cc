// Which hardware queue each queue runs on.

#include <algorithm>
#include <cstddef>
#include <set>
#include <vector>

#include "hal/testing/fixture.h"

namespace halyard::fake {
namespace {

class QueueTableTest : public FakeDeviceTest {
 protected:
  void SetUp() override { device = OpenDevice("fake").value(); }

  Queue NewQueue(const QueueOptions& options = {}) const {
    return device.CreateQueue(options).value();
  }

  // The hardware queue that gets a fill of this queue.
  size_t PlaceOf(const Queue& queue) {
    for (auto& count : world.submissions) count = 0;
    EXPECT_OK(queue.Fill(NewWord(), 1));
    EXPECT_OK(queue.Finish());
    return std::find(world.submissions.begin(), world.submissions.end(), 1) -
           world.submissions.begin();
  }
};

TEST_F(QueueTableTest, AHardwareQueueIsStartedWhenFirstNeededAndThenUsedAgain) {
  EXPECT_EQ(world.calls(Hook::kStart), 0);
  for (int i = 0; i < 10; ++i) EXPECT_EQ(PlaceOf(NewQueue()), 0);
  EXPECT_EQ(world.calls(Hook::kStart), 1);
}

TEST_F(QueueTableTest, AFailedStartRefusesOnlyThatQueue) {
  world.FailCall(Hook::kStart, 1, absl::ResourceExhaustedError("FAKE_NO_QUEUE"));
  EXPECT_TRUE(IsError(device.CreateQueue().status(), absl::StatusCode::kResourceExhausted,
                      "FAKE_NO_QUEUE"));
  EXPECT_EQ(PlaceOf(NewQueue()), 0);
}

TEST_F(QueueTableTest, AQueueSharesAHardwareQueueIfTheVendorHasNoMore) {
  const Queue first = NewQueue();
  world.FailCall(Hook::kStart, 1, absl::ResourceExhaustedError("FAKE_NO_QUEUE"));
  EXPECT_EQ(PlaceOf(NewQueue({.role = QueueRole::kTransfer})), 0);
}

TEST_F(QueueTableTest, NoComputeQueueOfAnyPriorityTakesTheLastFreeHardwareQueue) {
  const Queue compute[] = {NewQueue(), NewQueue(), NewQueue(),
                           NewQueue({.priority = QueuePriority::kHigh})};
  EXPECT_EQ(PlaceOf(NewQueue({.exclusive = true})), 3);
}

TEST_F(QueueTableTest, NoLargeTransferLandsBehindTheKernelsOfAnyComputeQueue) {
  std::vector<Queue> compute(10);
  for (Queue& queue : compute) queue = NewQueue();
  const Queue transfers = NewQueue({.role = QueueRole::kTransfer});
  std::set<size_t> places;
  for (const Queue& queue : compute) places.insert(PlaceOf(queue));
  for (const size_t place : places) world.paused[place] = true;
  const std::vector<std::byte> bytes(2 << 20);
  const Buffer buffer = device.Allocate(bytes.size()).value();
  for (int i = 0; i < 8; ++i) EXPECT_OK(transfers.Upload(buffer, bytes));
  EXPECT_OK(transfers.Finish(kPatience));
}

TEST_F(QueueTableTest, EachPriorityGetsAHardwareQueueOfThatPriority) {
  const Queue normal = NewQueue();
  std::vector<Queue> others;
  for (const QueuePriority priority :
       {QueuePriority::kHigh, QueuePriority::kLow, QueuePriority::kHigh}) {
    EXPECT_EQ(world.priorities[PlaceOf(others.emplace_back(NewQueue({.priority = priority})))],
              priority);
  }
  EXPECT_EQ(world.priorities[PlaceOf(normal)], QueuePriority::kNormal);
}

TEST_F(QueueTableTest, AnExclusiveQueueKeepsItsHardwareQueueUntilItsWorkHasEnded) {
  const QueueOptions exclusive = {.exclusive = true};
  std::vector<Queue> own = {NewQueue(exclusive), NewQueue(exclusive), NewQueue(exclusive)};
  const auto refusal = [&] { return device.CreateQueue(exclusive).status(); };
  EXPECT_TRUE(IsError(refusal(), absl::StatusCode::kResourceExhausted, "has 4"));
  for (size_t i = 0; i < own.size(); ++i) EXPECT_EQ(PlaceOf(own[i]), i);
  for (const QueueRole role : {QueueRole::kCompute, QueueRole::kTransfer}) {
    EXPECT_EQ(PlaceOf(NewQueue({.role = role, .priority = QueuePriority::kHigh})), 3);
  }

  world.paused[2] = true;
  EXPECT_OK(own[2].Fill(NewWord(), 1));
  own.pop_back();
  EXPECT_FALSE(refusal().ok());
  world.paused[2] = false;
  EXPECT_TRUE(Eventually([&] { return refusal().ok(); }));
}

TEST_F(QueueTableTest, TheUriLimitsTheHardwareQueues) {
  Open("fake?queues=1");
  EXPECT_EQ(PlaceOf(c), 0);
  EXPECT_EQ(PlaceOf(NewQueue({.role = QueueRole::kTransfer})), 0);
  EXPECT_EQ(world.calls(Hook::kStart), 1);
}

}  // namespace
}  // namespace halyard::fake
