// Vulkan calls of the user's own, beside the driver's.

#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "drivers/vulkan/testing/fixture.h"

// One of Vulkan's functions, as a user would look it up from the native handles.
#define VK(function) \
  reinterpret_cast<PFN_##function>(RealSymbol(static_cast<VkInstance>(native_.context), #function))

namespace halyard::vulkan {
namespace {

using ::testing::ElementsAre;

class VulkanNativeTest : public VulkanTest {
 protected:
  void OpenNative() {
    Open();
    native_ = device_.native();
  }

  VkDevice vk_device() const { return reinterpret_cast<VkDevice>(native_.device); }

  NativeDevice native_;
};

TEST_F(VulkanNativeTest, CommandsOfTheFunctionRunInOrderBetweenTwoKernels) {
  OpenNative();
  const Buffer words = Make({1, 0, 0, 0});
  const Kernel add = LoadAdd();
  const auto copy = [this](const NativeWork& work) {
    const NativeBuffer& range = work.buffers[0];
    const auto buffer = reinterpret_cast<VkBuffer>(range.handle);
    const VkBufferCopy region = {range.offset_bytes, range.offset_bytes + 4, 4};
    VK(vkCmdCopyBuffer)(static_cast<VkCommandBuffer>(work.stream), buffer, buffer, 1, &region);
    return absl::OkStatus();
  };
  Must(queue_.Dispatch(add, {}, {words.Slice(4), words, 10}));
  Must(queue_.Native({words.Slice(4)}, copy));
  Run(add, {}, {words.Slice(12), words.Slice(8), 100});
  EXPECT_THAT(Read(words), ElementsAre(1, 11, 11, 111));
}

TEST_F(VulkanNativeTest, BufferOfTheUsersOwnIsImportedOnlyAsItReallyIs) {
  OpenNative();
  const VkBufferCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = 1024,
      .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                           .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, 1024, 0};
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  const absl::Cleanup destroy = [&] {
    VK(vkDestroyBuffer)(vk_device(), buffer, nullptr);
    VK(vkFreeMemory)(vk_device(), memory, nullptr);
  };
  ASSERT_EQ(VK(vkCreateBuffer)(vk_device(), &info, nullptr, &buffer), VK_SUCCESS);
  ASSERT_EQ(VK(vkAllocateMemory)(vk_device(), &allocation, nullptr, &memory), VK_SUCCESS);
  ASSERT_EQ(VK(vkBindBufferMemory)(vk_device(), buffer, memory, 0), VK_SUCCESS);
  const VkBufferDeviceAddressInfo query = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                           .buffer = buffer};
  const uint64_t address = VK(vkGetBufferDeviceAddress)(vk_device(), &query);
  const auto handle = reinterpret_cast<uint64_t>(buffer);

  const auto import = [&](const NativeBuffer& range) {
    return device_.ImportNative(range).status();
  };
  EXPECT_THAT(import({address, 4}), IsError(kInvalidArgument, "VkBuffer"));
  EXPECT_THAT(import({address, 4, handle, 512}), IsError(kInvalidArgument, "offset 512"));
  EXPECT_THAT(import({address, 2048, handle, 0}), IsError(kInvalidArgument, "1024 bytes"));

  const Buffer imported = Must(device_.ImportNative({address + 512, 4, handle, 512}));
  const Buffer result = Make({0});
  Must(queue_.Fill(imported, 7));
  Run(LoadAdd(), {}, {result, imported, 1});
  EXPECT_THAT(Read(result), ElementsAre(8));
}

void OfferMemoryBudget() {
  HALYARD_INTERCEPT(vkEnumerateDeviceExtensionProperties,
                    [](auto /*next*/, auto, auto, uint32_t* count, VkExtensionProperties* list) {
                      *count = 1;
                      if (list != nullptr) *list = {VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, 1};
                      return VK_SUCCESS;
                    });
  // Lavapipe does not have the extension.
  HALYARD_INTERCEPT(vkCreateDevice, [](auto next, auto physical, auto info, auto... rest) {
    VkDeviceCreateInfo plain = *info;
    plain.enabledExtensionCount = 0;
    return next(physical, &plain, rest...);
  });
  HALYARD_INTERCEPT(vkGetPhysicalDeviceMemoryProperties2, [](auto /*next*/, auto, auto memory) {
    auto* budget = static_cast<VkPhysicalDeviceMemoryBudgetPropertiesEXT*>(memory->pNext);
    budget->heapBudget[0] = 5000;
    budget->heapUsage[0] = 1000;
  });
}

TEST_F(VulkanNativeTest, FreeMemoryIsTheBudgetOfTheLocalHeapLessItsUse) {
  OfferMemoryBudget();
  OpenNative();
  EXPECT_EQ(device_.memory().vendor_free_bytes, 4000);
}

TEST_F(VulkanNativeTest, FreeMemoryIsNotAskedForOnceTheProcessIsExiting) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  static const Device* device = nullptr;
  const auto run = [this] {
    // It is registered before the driver's handler, and so runs after it.
    std::atexit([] { std::_Exit(device->memory().vendor_free_bytes ? 1 : 0); });
    OfferMemoryBudget();
    OpenNative();
    device = &device_;
    std::exit(2);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace halyard::vulkan

#undef VK
