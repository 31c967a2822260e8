// Lavapipe dressed up as hardware: a discrete card's memory, several queues, odd addresses.

#include <atomic>
#include <map>
#include <vector>

#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

using ::testing::ElementsAre;

enum MemoryType : uint32_t { kUncached, kWindow, kVram, kSystem, kMemoryTypes };

class DiscreteCardTest : public VulkanTest {
 protected:
  void SetUp() override {
    HALYARD_INTERCEPT(vkGetPhysicalDeviceMemoryProperties, [](auto next, auto device, auto memory) {
      next(device, memory);
      constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
      constexpr VkMemoryPropertyFlags kMapped =
          VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
      memory->memoryHeapCount = 3;
      memory->memoryHeaps[1] = {uint64_t{4} << 30, 0};
      memory->memoryHeaps[2] = {256 << 20, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT};
      memory->memoryTypeCount = kMemoryTypes;
      memory->memoryTypes[kUncached] = {kMapped, 1};
      memory->memoryTypes[kWindow] = {kLocal | kMapped, 2};
      memory->memoryTypes[kVram] = {kLocal, 0};
      memory->memoryTypes[kSystem] = {kMapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 1};
    });
    HALYARD_INTERCEPT(vkGetBufferMemoryRequirements,
                      [](auto next, auto device, auto buffer, VkMemoryRequirements* needs) {
                        next(device, buffer, needs);
                        needs->memoryTypeBits = (1 << kMemoryTypes) - 1;
                      });
    HALYARD_INTERCEPT(vkAllocateMemory, [this](auto next, auto device, auto given, auto allocator,
                                               VkDeviceMemory* memory) {
      const uint32_t type = given->memoryTypeIndex;
      if (type == kWindow && window_is_full_) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
      VkMemoryAllocateInfo info = *given;
      info.memoryTypeIndex = 0;
      const VkResult result = next(device, &info, allocator, memory);
      types_[*memory] = type;
      allocated_.push_back(type);
      return result;
    });
    HALYARD_INTERCEPT(vkMapMemory, [this](auto next, auto device, auto memory, auto... rest) {
      EXPECT_NE(types_.at(memory), kVram);
      return next(device, memory, rest...);
    });
    Open();
  }

  // Takes a word through device memory and a kernel that adds 2.
  uint32_t AddOnDevice(uint32_t word) {
    const Buffer buffer = Must(device_.Allocate(sizeof(word)));
    Must(queue_.Upload(buffer, std::as_bytes(std::span(&word, 1))));
    Must(queue_.Dispatch(LoadAdd(), {}, {buffer, buffer, 2u}));
    Must(queue_.Download(std::as_writable_bytes(std::span(&word, 1)), buffer));
    return word;
  }

  bool window_is_full_ = false;
  std::map<VkDeviceMemory, uint32_t> types_;
  std::vector<uint32_t> allocated_;
};

TEST_F(DiscreteCardTest, DataIsLocalStagingIsCachedAndArgumentsAreInTheWindow) {
  EXPECT_EQ(AddOnDevice(40), 42);
  EXPECT_EQ(allocated_.front(), kVram);
  EXPECT_THAT(allocated_, testing::IsSupersetOf({kSystem, kWindow}));
  EXPECT_THAT(allocated_, testing::Not(testing::Contains(kUncached)));
}

TEST_F(DiscreteCardTest, ArgumentsMoveToHostMemoryWhenTheWindowIsFull) {
  window_is_full_ = true;
  EXPECT_EQ(AddOnDevice(40), 42);
}

using DeviceTest = VulkanTest;

TEST_F(DeviceTest, WithoutUnifiedDeviceMemoryIsNeverMapped) {
  std::atomic<int> mappings = 0;
  HALYARD_COUNT(vkMapMemory, mappings);
  Open("vulkan://?unified=0");
  Must(device_.Allocate(1024));
  EXPECT_EQ(mappings, 0);
}

TEST_F(DeviceTest, AllocationsPastTheVendorsCountAreRefusedUntilOneIsReleased) {
  HALYARD_INTERCEPT(vkGetPhysicalDeviceProperties2, [](auto next, auto device, auto properties) {
    next(device, properties);
    properties->properties.limits.maxMemoryAllocationCount = 2;
  });
  Open();
  std::byte memory[1];
  Buffer first = Must(device_.Import(memory));
  const Buffer second = Must(device_.Import(memory));
  EXPECT_THAT(device_.Import(memory).status(), IsError(kResourceExhausted, "all 2 allocations"));
  first = {};
  EXPECT_EQ(device_.Import(memory).status(), absl::OkStatus());
}

TEST_F(DeviceTest, AddressesAreAlignedWhereTheVendorsAreNot) {
  // Each buffer starts this far into its memory.
  static constexpr uint64_t kSkew = 64;
  HALYARD_INTERCEPT(vkAllocateMemory, [](auto next, auto device, auto given, auto... rest) {
    VkMemoryAllocateInfo info = *given;
    info.allocationSize += kSkew;
    return next(device, &info, rest...);
  });
  HALYARD_INTERCEPT(vkBindBufferMemory, [](auto next, auto device, auto buffer, auto memory, auto) {
    return next(device, buffer, memory, kSkew);
  });
  HALYARD_INTERCEPT(vkMapMemory, [](auto next, auto device, auto memory, auto, auto... rest) {
    return next(device, memory, kSkew, rest...);
  });
  Open();
  const Buffer buffer = Make({0, 0});
  EXPECT_EQ(buffer.address() % kAllocationAlignment, 0);
  Must(queue_.Fill(buffer, 5u));
  Run(LoadAdd(), {}, {buffer, buffer, 1u});
  EXPECT_THAT(Read(buffer), ElementsAre(6, 5));
}

TEST_F(DeviceTest, WorkOnSeveralHardwareQueuesWaitsOnTheDevice) {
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
  std::atomic<uint32_t> waits = 0;
  HALYARD_INTERCEPT(vkQueueSubmit, [&](auto next, auto queue, auto count, auto info, auto fence) {
    waits += info->waitSemaphoreCount;
    return next(queue, count, info, fence);
  });
  Open();
  const Queue queues[] = {queue_, Must(device_.CreateQueue())};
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

}  // namespace
}  // namespace halyard::vulkan
