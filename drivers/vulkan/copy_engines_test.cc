// A device with a transfer-only family. Every queue is really lavapipe's one, so the fixture checks
// the rules of families itself.

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

class CopyEnginesTest : public VulkanTest {
 protected:
  static constexpr uint32_t kCompute = 0;
  static constexpr uint32_t kCopy = 2;

  struct Submitted {
    uint32_t family;
    uint32_t waits;

    friend bool operator==(const Submitted&, const Submitted&) = default;
  };

  void SetUp() override {
    PoseFamilies();
    CheckCommands();
    Open("vulkan?unified=0");
    transfers_ = Must(device_.CreateQueue({.role = QueueRole::kTransfer}));
  }

  // The hooks use the members of this class.
  void TearDown() override {
    transfers_ = {};
    queue_ = {};
    device_ = {};
  }

  // Returns the submissions since the last call.
  std::vector<Submitted> TakeSubmitted() {
    const std::lock_guard lock(mutex_);
    return std::exchange(submitted_, {});
  }

  // Returns the family of the one submission of an operation on `queue`, once that is done.
  uint32_t FamilyOf(const Queue& queue, const absl::Status& operation) {
    Must(operation);
    Must(queue.Finish());
    const std::vector<Submitted> submitted = TakeSubmitted();
    EXPECT_EQ(submitted.size(), 1);
    return submitted.at(0).family;
  }

  Queue transfers_;
  std::atomic<int> idle_copy_waits_ = 0;

 private:
  // A VkQueue that the driver is given points to its family's element of this.
  static inline uint32_t families_[] = {0, 1, 2};

  static uint32_t FamilyOf(VkQueue queue) { return *reinterpret_cast<uint32_t*>(queue); }

  void PoseFamilies() {
    HALYARD_INTERCEPT(vkGetPhysicalDeviceQueueFamilyProperties,
                      [](auto next, auto device, uint32_t* count, VkQueueFamilyProperties* all) {
                        *count = 1;
                        next(device, count, all);
                        *count = 3;
                        if (all == nullptr) return;
                        constexpr VkQueueFlags kVideoDecode = 0x20;
                        all[kCompute].queueCount = 4;
                        all[1] = {VK_QUEUE_TRANSFER_BIT | kVideoDecode, 1};
                        all[kCopy] = {VK_QUEUE_TRANSFER_BIT | VK_QUEUE_SPARSE_BINDING_BIT, 1};
                      });
    HALYARD_INTERCEPT(vkCreateDevice, [](auto next, auto physical, auto given, auto... rest) {
      EXPECT_EQ(given->queueCreateInfoCount, 2);
      EXPECT_EQ(given->pQueueCreateInfos[1].queueFamilyIndex, kCopy);
      VkDeviceQueueCreateInfo one = given->pQueueCreateInfos[0];
      one.queueCount = 1;
      VkDeviceCreateInfo info = *given;
      info.queueCreateInfoCount = 1;
      info.pQueueCreateInfos = &one;
      return next(physical, &info, rest...);
    });
    HALYARD_INTERCEPT(vkGetDeviceQueue,
                      [this](auto next, auto device, uint32_t family, auto, VkQueue* queue) {
                        const std::lock_guard lock(mutex_);
                        next(device, 0, 0, &real_queue_);
                        *queue = reinterpret_cast<VkQueue>(&families_[family]);
                      });
    HALYARD_INTERCEPT(vkQueueWaitIdle, [this](auto next, VkQueue queue) {
      const std::lock_guard lock(mutex_);
      if (FamilyOf(queue) == kCopy) ++idle_copy_waits_;
      return next(real_queue_);
    });
    HALYARD_INTERCEPT(vkCreateBuffer, [](auto next, auto device, auto given, auto... rest) {
      VkBufferCreateInfo info = *given;
      EXPECT_EQ(std::exchange(info.sharingMode, VK_SHARING_MODE_EXCLUSIVE),
                VK_SHARING_MODE_CONCURRENT);
      EXPECT_EQ(
          Words(info.pQueueFamilyIndices, info.pQueueFamilyIndices + info.queueFamilyIndexCount),
          Words({kCompute, kCopy}));
      return next(device, &info, rest...);
    });
  }

  void CheckCommands() {
    HALYARD_INTERCEPT(vkCreateCommandPool, [this](auto next, auto device, auto given,
                                                  auto allocator, VkCommandPool* pool) {
      VkCommandPoolCreateInfo info = *given;
      info.queueFamilyIndex = 0;
      const VkResult result = next(device, &info, allocator, pool);
      const std::lock_guard lock(mutex_);
      family_of_[*pool] = given->queueFamilyIndex;
      return result;
    });
    HALYARD_INTERCEPT(vkAllocateCommandBuffers,
                      [this](auto next, auto device, auto info, VkCommandBuffer* commands) {
                        const VkResult result = next(device, info, commands);
                        const std::lock_guard lock(mutex_);
                        family_of_[*commands] = family_of_.at(info->commandPool);
                        return result;
                      });
    HALYARD_INTERCEPT(vkCmdPipelineBarrier, [this](auto next, auto commands, VkFlags before,
                                                   VkFlags after, auto... rest) {
      if (const std::lock_guard lock(mutex_); family_of_.at(commands) == kCopy) {
        constexpr VkFlags kAllowed = VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT;
        EXPECT_EQ((before | after) & ~kAllowed, 0);
      }
      next(commands, before, after, rest...);
    });
    HALYARD_INTERCEPT(vkQueueSubmit, [this](auto next, VkQueue queue, uint32_t count,
                                            const VkSubmitInfo* info, auto fence) {
      const std::lock_guard lock(mutex_);
      for (uint32_t i = 0; i < info->commandBufferCount; ++i) {
        EXPECT_EQ(family_of_.at(info->pCommandBuffers[i]), FamilyOf(queue));
      }
      submitted_.push_back({FamilyOf(queue), info->waitSemaphoreCount});
      return next(real_queue_, count, info, fence);
    });
  }

  std::mutex mutex_;
  VkQueue real_queue_ = VK_NULL_HANDLE;
  std::map<const void*, uint32_t> family_of_;  // Of command pools and command buffers.
  std::vector<Submitted> submitted_;
};

TEST_F(CopyEnginesTest, FillsAndCopiesOfAnyAlignmentGoThereOnlyFromATransferQueue) {
  const Buffer words = Make({0, 0, 0, 0});
  EXPECT_EQ(FamilyOf(transfers_, transfers_.Fill(words.Slice(1, 9), uint8_t{7})), kCopy);
  EXPECT_EQ(FamilyOf(transfers_, transfers_.Copy(words.Slice(13), words.Slice(9, 1))), kCopy);
  EXPECT_THAT(Read(words), ElementsAre(0x07070700, 0x07070707, 0x0707, 0x0700));
  EXPECT_EQ(FamilyOf(queue_, queue_.Fill(words, 1u)), kCompute);
}

TEST_F(CopyEnginesTest, WhatTheFamilyCannotDoGoesToTheComputeFamily) {
  const Buffer words = Make({0, 0, 0, 0});
  EXPECT_EQ(FamilyOf(transfers_, transfers_.Fill(words, uint64_t{0x100000002})), kCompute);
  EXPECT_EQ(FamilyOf(transfers_, transfers_.Dispatch(LoadAdd(), {}, {words, words, 3u})), kCompute);
  EXPECT_EQ(FamilyOf(transfers_, transfers_.Timestamp(words.Slice(8))), kCompute);
  const auto nothing = [](const NativeWork&) { return absl::OkStatus(); };
  EXPECT_EQ(FamilyOf(transfers_, transfers_.Native({}, nothing)), kCompute);
  EXPECT_EQ(Read(Must(words.Slice(0, 8))), Words({5, 1}));
  EXPECT_NE(Read(Must(words.Slice(8))), Words({2, 1}));
}

TEST_F(CopyEnginesTest, EachChangeOfFamilyWaitsForTheSubmissionBefore) {
  const Buffer words = Make({0, 0, 0});
  const Kernel add = LoadAdd();
  // Signals keep the operations out of batches.
  const Semaphore step;
  HoldDevice();
  Must(transfers_.Fill(words, 1u, {.signal = {step.At(1)}}));
  Must(transfers_.Fill(words.Slice(0, 4), 2u, {.signal = {step.At(2)}}));
  Must(transfers_.Dispatch(add, {}, {words.Slice(4), words, 10u}, {.signal = {step.At(3)}}));
  Must(transfers_.Copy(words.Slice(8), words.Slice(4, 4), {.signal = {step.At(4)}}));
  Must(queue_.Dispatch(add, {}, {words, words.Slice(8), 100u}, {.wait = {step.At(4)}}));
  ReleaseDevice();
  Must(queue_.Finish());
  EXPECT_THAT(Read(words), ElementsAre(112, 12, 12));
  EXPECT_EQ(
      TakeSubmitted(),
      (std::vector<Submitted>{{kCopy, 0}, {kCopy, 0}, {kCompute, 1}, {kCopy, 1}, {kCompute, 1}}));
}

TEST_F(CopyEnginesTest, ListIsRecordedForEachFamilyAndKeepsImportedVkBuffersOffTheEngines) {
  Recorder recorder = device_.Record();
  recorder.Copy(Slot(0, 4, 4), Slot(0, 0, 4));
  const CommandBuffer copy = Must(recorder.Finish());
  const Buffer words = Make({0, 0});
  NativeBuffer native;
  Must(queue_.Native({words}, [&](const NativeWork& work) {
    native = work.buffers[0];
    return absl::OkStatus();
  }));
  Must(queue_.Finish());
  TakeSubmitted();
  const Buffer imported = Must(device_.ImportNative(native));
  for (uint32_t i = 1; i <= 6; ++i) {
    std::memcpy(words.data(), &i, sizeof(i));
    const Queue& queue = i % 3 == 0 ? queue_ : transfers_;
    EXPECT_EQ(FamilyOf(queue, queue.Execute(copy, {i % 3 == 2 ? imported : words})),
              i % 3 == 1 ? kCopy : kCompute);
    EXPECT_THAT(Read(words), ElementsAre(i, i));
  }
}

TEST_F(CopyEnginesTest, LargeTransfersOfAComputeQueueUseTheEngines) {
  Words sent(1 << 20);
  for (uint32_t i = 0; i < sent.size(); ++i) sent[i] = i;
  Words received(sent.size());
  const Buffer buffer = Must(device_.Allocate(4 * sent.size()));
  Must(queue_.Upload(buffer, std::as_bytes(std::span(sent))));
  Must(queue_.Download(std::as_writable_bytes(std::span(received)), buffer));
  EXPECT_EQ(received, sent);
  EXPECT_THAT(TakeSubmitted(),
              testing::AllOf(testing::SizeIs(8), Each(testing::Field(&Submitted::family, kCopy))));
}

TEST_F(CopyEnginesTest, EngineIsLentToAnotherQueueOnlyWhenItsWorkIsDone) {
  const Queue other = Must(device_.CreateQueue({.role = QueueRole::kTransfer, .exclusive = true}));
  const Buffer words = Make({0, 0});
  HoldDevice();
  Must(transfers_.Fill(words.Slice(0, 4), 1u));
  Must(other.Fill(words.Slice(4), 2u));
  ReleaseDevice();
  Must(transfers_.Finish());
  Must(other.Finish());
  EXPECT_EQ(TakeSubmitted(), (std::vector<Submitted>{{kCopy, 0}, {kCompute, 0}}));
  EXPECT_EQ(FamilyOf(other, other.Fill(words.Slice(4), 3u)), kCopy);
  EXPECT_THAT(Read(words), ElementsAre(1, 3));
}

TEST_F(CopyEnginesTest, HardwareQueueLeavesTheEnginesWhenAComputeQueueJoinsIt) {
  TearDown();
  device_ = Must(OpenDevice("vulkan?queues=1"));
  transfers_ = Must(device_.CreateQueue({.role = QueueRole::kTransfer}));
  const Buffer word = Make({0});
  EXPECT_EQ(FamilyOf(transfers_, transfers_.Fill(word, 1u)), kCopy);
  queue_ = Must(device_.CreateQueue());
  EXPECT_EQ(FamilyOf(queue_, queue_.Fill(word, 2u)), kCompute);
  EXPECT_THAT(Read(word), ElementsAre(2));
}

TEST_F(CopyEnginesTest, EnginesAreIdleBeforeTheDeviceIsDestroyed) {
  EXPECT_EQ(FamilyOf(transfers_, transfers_.Fill(Make({0}), 1u)), kCopy);
  TearDown();
  EXPECT_EQ(idle_copy_waits_, 1);
}

}  // namespace
}  // namespace halyard::vulkan
