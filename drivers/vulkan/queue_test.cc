// Several hardware queues, submissions that fail, and the ways in which vendors report a loss.

#include <atomic>
#include <cstdlib>
#include <utility>

#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

using ::testing::ElementsAre;

class QueueTest : public VulkanTest {
 protected:
  static void PoseWithTwoQueues() {
    HALYARD_INTERCEPT(vkGetPhysicalDeviceQueueFamilyProperties,
                      [](auto next, auto device, auto count, VkQueueFamilyProperties* families) {
                        next(device, count, families);
                        if (families != nullptr) families[0].queueCount = 2;
                      });
    // Both are really the one queue, which this test's one thread submits to.
    HALYARD_INTERCEPT(vkCreateDevice, [](auto next, auto physical, auto given, auto... rest) {
      VkDeviceQueueCreateInfo queues = *given->pQueueCreateInfos;
      EXPECT_EQ(std::exchange(queues.queueCount, 1), 2);
      VkDeviceCreateInfo info = *given;
      info.pQueueCreateInfos = &queues;
      return next(physical, &info, rest...);
    });
    HALYARD_INTERCEPT(vkGetDeviceQueue, [](auto next, auto device, auto family, auto, auto queue) {
      next(device, family, 0, queue);
    });
  }

  const QueueOptions transfers_ = {.role = QueueRole::kTransfer};
  std::atomic<VkResult> error_ = VK_SUCCESS;
};

TEST_F(QueueTest, WorkOnSeveralHardwareQueuesWaitsOnTheDevice) {
  PoseWithTwoQueues();
  std::atomic<uint32_t> waits = 0;
  HALYARD_INTERCEPT(vkQueueSubmit, [&](auto next, auto queue, auto count, auto info, auto fence) {
    waits += info->waitSemaphoreCount;
    return next(queue, count, info, fence);
  });
  Open();
  const Queue queues[] = {queue_, Must(device_.CreateQueue(transfers_))};
  Recorder recorder = device_.Record();
  recorder.Dispatch(LoadAdd(), {}, {Slot(0), Slot(1), 1u});
  const CommandBuffer step = Must(recorder.Finish());
  const Buffer words = Make(Words(7));
  const Semaphore turn;
  HoldDevice();
  for (uint64_t i = 0; i < 6; ++i) {
    Must(queues[i % 2].Execute(step, {words.Slice(4 * i + 4), words.Slice(4 * i)},
                               {.wait = {turn.At(i)}, .signal = {turn.At(i + 1)}}));
  }
  ReleaseDevice();
  Must(turn.Wait(6));
  EXPECT_THAT(Read(words), ElementsAre(0, 1, 2, 3, 4, 5, 6));
  EXPECT_EQ(waits, 5);
}

TEST_F(QueueTest, ListWhoseSubmissionFailedRunsLaterWithTheRightTable) {
  std::atomic<VkResult> errors[3] = {};
  HALYARD_FAIL(vkBeginCommandBuffer, errors[0]);
  HALYARD_FAIL(vkEndCommandBuffer, errors[1]);
  HALYARD_FAIL(vkQueueSubmit, errors[2]);
  Open();
  Recorder recorder = device_.Record();
  recorder.Dispatch(LoadAdd(), {}, {Slot(0), Slot(0), 1u});
  const CommandBuffer count = Must(recorder.Finish());
  for (std::atomic<VkResult>& error : errors) {
    const Buffer first = Make({0});
    const Buffer second = Make({0});
    const Queue doomed = Must(device_.CreateQueue());
    HoldDevice();
    Must(queue_.Execute(count, {first}));
    error = VK_ERROR_OUT_OF_HOST_MEMORY;
    doomed.Execute(count, {second}).IgnoreError();
    error = VK_SUCCESS;
    Must(queue_.Execute(count, {second}));
    ReleaseDevice();
    EXPECT_THAT(doomed.Finish(), IsError(kResourceExhausted, "VK_ERROR_OUT_OF_HOST_MEMORY"));
    Must(queue_.Finish());
    EXPECT_THAT(Read(first), ElementsAre(1));
    EXPECT_THAT(Read(second), ElementsAre(1));
  }
}

TEST_F(QueueTest, LostDeviceFailsItsWaitersAndCanBeOpenedAgain) {
  // The work is dropped, since a lost device touches no memory.
  HALYARD_INTERCEPT(vkQueueSubmit, [](auto...) { return VK_SUCCESS; });
  HALYARD_FAIL(vkWaitSemaphores, error_);
  Open();
  const Semaphore done;
  Must(queue_.Fill(Make({0}), 1u, {.signal = {done.At(1)}}));
  error_ = VK_ERROR_DEVICE_LOST;
  EXPECT_THAT(done.Wait(1), IsError(kDataLoss, "VK_ERROR_DEVICE_LOST"));
  EXPECT_THAT(device_.Allocate(1).status(), IsError(kDataLoss, "VK_ERROR_DEVICE_LOST"));
  queue_ = {};
  device_ = {};
  EXPECT_EQ(OpenDevice("vulkan").status(), absl::OkStatus());
}

TEST_F(QueueTest, LossAtSubmissionIsDataLoss) {
  HALYARD_FAIL(vkQueueSubmit, error_);
  Open();
  error_ = VK_ERROR_DEVICE_LOST;
  queue_.Fill(Make({0}), 1u).IgnoreError();
  EXPECT_THAT(queue_.Finish(), IsError(kDataLoss, "VK_ERROR_DEVICE_LOST"));
}

TEST_F(QueueTest, SemaphoreThatJumpsPastAllWorkIsALoss) {
  HALYARD_INTERCEPT(vkQueueSubmit, [](auto...) { return VK_SUCCESS; });
  HALYARD_INTERCEPT(vkGetSemaphoreCounterValue, [](auto, auto, auto, uint64_t* value) {
    *value = ~uint64_t{0};
    return VK_SUCCESS;
  });
  Open();
  queue_.Fill(Make({0}), 1u).IgnoreError();
  EXPECT_THAT(queue_.Finish(), IsError(kDataLoss, "lost"));
}

TEST_F(QueueTest, ResetThatOnlyAWaitRevealsIsNotTakenForProgress) {
  PoseAsDriver(VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA);
  // The reset comes just after a wait has timed out, and before the counter is read.
  HALYARD_INTERCEPT(vkWaitSemaphores, [](auto, auto, auto, uint64_t timeout) {
    return timeout > 0 ? VK_TIMEOUT : VK_ERROR_DEVICE_LOST;
  });
  Open();
  Must(queue_.Fill(Make({0}), 1u));
  EXPECT_THAT(queue_.Finish(), IsError(kDataLoss, "VK_ERROR_DEVICE_LOST"));
}

TEST_F(QueueTest, VendorThatIsShortOfMemoryToWaitOrPollLosesNothing) {
  HALYARD_FAIL(vkWaitSemaphores, error_);
  HALYARD_FAIL(vkGetSemaphoreCounterValue, error_);
  Open();
  const Buffer word = Make({0});
  const Semaphore done;
  HoldDevice();
  Must(queue_.Fill(word, 7u, {.signal = {done.At(1)}}));
  error_ = VK_ERROR_OUT_OF_HOST_MEMORY;
  EXPECT_THAT(done.Wait(1, absl::Milliseconds(50)), IsError(kDeadlineExceeded, ""));
  error_ = VK_SUCCESS;
  ReleaseDevice();
  Must(done.Wait(1));
  EXPECT_THAT(Read(word), ElementsAre(7));
}

TEST_F(QueueTest, ExitDrainsTheDeviceBeforeHandlersThatItsFirstWorkRegistered) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  static std::atomic<int> drains = 0;
  const auto run = [this] {
    HALYARD_COUNT(vkDeviceWaitIdle, drains);
    HALYARD_INTERCEPT(vkQueueSubmit, [](auto next, auto... arguments) {
      std::atexit([] { std::_Exit(drains == 1 ? EXIT_SUCCESS : EXIT_FAILURE); });
      return next(arguments...);
    });
    Open();
    Must(queue_.Fill(Make({0}), 1u));
    std::exit(EXIT_FAILURE);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(EXIT_SUCCESS), "");
}

// The core frees what the work used as soon as it hears of the error.
class StoppingTest : public QueueTest {
 protected:
  void ExpectBothQueuesIdleBeforeTheError() {
    PoseWithTwoQueues();
    HALYARD_COUNT(vkQueueWaitIdle, idle_waits_);
    Open();
    Must(device_.CreateQueue(transfers_));
    queue_.Fill(Make({0}), 1u).IgnoreError();
    EXPECT_THAT(queue_.Finish(), IsError(kDataLoss, "VK_ERROR_"));
    EXPECT_GE(idle_waits_, 2);
    queue_ = {};
    device_ = {};
  }

  std::atomic<int> idle_waits_ = 0;
};

TEST_F(StoppingTest, LossAtSubmissionIsReportedOnceEveryQueueIsIdle) {
  error_ = VK_ERROR_DEVICE_LOST;
  HALYARD_FAIL(vkQueueSubmit, error_);
  ExpectBothQueuesIdleBeforeTheError();
}

TEST_F(StoppingTest, LossInAWaitIsReportedOnceEveryQueueIsIdle) {
  // The work is dropped, so that only the wait can end it.
  HALYARD_INTERCEPT(vkQueueSubmit, [](auto...) { return VK_SUCCESS; });
  error_ = VK_ERROR_DEVICE_LOST;
  HALYARD_FAIL(vkWaitSemaphores, error_);
  ExpectBothQueuesIdleBeforeTheError();
}

TEST_F(StoppingTest, EveryQueueIsIdleBeforeAnyIsDestroyed) {
  PoseWithTwoQueues();
  HALYARD_COUNT(vkQueueWaitIdle, idle_waits_);
  std::atomic<int> destroyed = 0;
  HALYARD_INTERCEPT(vkDestroySemaphore, [&](auto next, auto... arguments) {
    EXPECT_EQ(idle_waits_, 2);
    ++destroyed;
    next(arguments...);
  });
  {
    const Device device = Must(OpenDevice("vulkan"));
    const Queue queues[] = {Must(device.CreateQueue()), Must(device.CreateQueue(transfers_))};
  }
  EXPECT_EQ(destroyed, 2);
}

}  // namespace
}  // namespace halyard::vulkan
