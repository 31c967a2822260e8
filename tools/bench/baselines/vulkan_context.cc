#define VOLK_IMPLEMENTATION
#include "tools/bench/baselines/vulkan_context.h"

#include <algorithm>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "halyard/status_macros.h"

namespace halyard::bench {
namespace {

absl::StatusOr<uint32_t> FindMemoryType(VkPhysicalDevice device, uint32_t allowed_types,
                                        VkMemoryPropertyFlags required) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(device, &memory);
  const VkMemoryPropertyFlags best = required | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  for (const VkMemoryPropertyFlags wanted : {best, required}) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      const bool allowed = (allowed_types >> type & 1) != 0;
      if (allowed && (memory.memoryTypes[type].propertyFlags & wanted) == wanted) return type;
    }
  }
  return absl::UnavailableError(absl::StrFormat("no memory has the properties %#x", required));
}

}  // namespace

absl::Status VulkanError(const char* function, VkResult result) {
  return absl::InternalError(absl::StrFormat("%s gave VkResult %d", function, int{result}));
}

VulkanContext::~VulkanContext() {
  if (device_ != VK_NULL_HANDLE) {
    vkDeviceWaitIdle(device_);
    for (; !destructors_.empty(); destructors_.pop_back()) destructors_.back()();
    vkDestroyDevice(device_, nullptr);
  }
  if (instance_ != VK_NULL_HANDLE) vkDestroyInstance(instance_, nullptr);
}

absl::Status VulkanContext::Open(std::string_view uuid) {
  if (volkInitialize() != VK_SUCCESS) return absl::UnavailableError("there is no Vulkan loader");
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application};
  HALYARD_BENCH_VK(vkCreateInstance, &info, nullptr, &instance_);
  volkLoadInstanceOnly(instance_);
  HALYARD_RETURN_IF_ERROR(FindPhysicalDevice(uuid));
  return CreateDevice();
}

absl::Status VulkanContext::FindPhysicalDevice(std::string_view uuid) {
  const std::string digits = absl::StrReplaceAll(std::string(uuid), {{"-", ""}});
  uint32_t count = 0;
  HALYARD_BENCH_VK(vkEnumeratePhysicalDevices, instance_, &count, nullptr);
  std::vector<VkPhysicalDevice> candidates(count);
  HALYARD_BENCH_VK(vkEnumeratePhysicalDevices, instance_, &count, candidates.data());
  for (VkPhysicalDevice candidate : candidates) {
    VkPhysicalDeviceIDProperties id = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 properties = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &id};
    vkGetPhysicalDeviceProperties2(candidate, &properties);
    const auto* bytes = reinterpret_cast<const char*>(id.deviceUUID);
    if (absl::BytesToHexString({bytes, VK_UUID_SIZE}) == digits) {
      physical_device_ = candidate;
      is_software_ = properties.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
      return absl::OkStatus();
    }
  }
  return absl::UnavailableError(absl::StrFormat("no Vulkan device has the UUID %s", uuid));
}

absl::Status VulkanContext::CreateDevice() {
  uint32_t count = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(physical_device_, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(physical_device_, &count, families.data());
  const auto family = std::ranges::find_if(families, [](const VkQueueFamilyProperties& candidate) {
    return (candidate.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
  });
  if (family == families.end()) return absl::UnavailableError("the device has no compute queue");
  queue_family_ = family - families.begin();

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = queue_family_,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  const VkPhysicalDeviceVulkan12Features features = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .timelineSemaphore = VK_TRUE,
      .bufferDeviceAddress = VK_TRUE};
  const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                   .pNext = &features,
                                   .queueCreateInfoCount = 1,
                                   .pQueueCreateInfos = &queue};
  HALYARD_BENCH_VK(vkCreateDevice, physical_device_, &info, nullptr, &device_);
  volkLoadDevice(device_);
  vkGetDeviceQueue(device_, queue_family_, 0, &queue_);
  return absl::OkStatus();
}

absl::StatusOr<VkDeviceMemory> VulkanContext::Allocate(uint64_t size_bytes,
                                                       uint32_t memory_type) const {
  const VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                           .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                           .pNext = &flags,
                                           .allocationSize = size_bytes,
                                           .memoryTypeIndex = memory_type};
  VkDeviceMemory memory;
  HALYARD_BENCH_VK(vkAllocateMemory, device_, &allocation, nullptr, &memory);
  return memory;
}

absl::StatusOr<VulkanBuffer> VulkanContext::CreateBuffer(uint64_t size_bytes,
                                                         VkMemoryPropertyFlags required) {
  VulkanBuffer buffer;
  const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                   .size = size_bytes,
                                   .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                            VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                            VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  HALYARD_BENCH_VK(vkCreateBuffer, device_, &info, nullptr, &buffer.handle);
  Own(buffer.handle, vkDestroyBuffer);

  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device_, buffer.handle, &needs);
  HALYARD_ASSIGN_OR_RETURN(buffer.memory_type,
                           FindMemoryType(physical_device_, needs.memoryTypeBits, required));
  HALYARD_ASSIGN_OR_RETURN(VkDeviceMemory memory, Allocate(needs.size, buffer.memory_type));
  Own(memory, vkFreeMemory);
  HALYARD_BENCH_VK(vkBindBufferMemory, device_, buffer.handle, memory, 0);

  if ((required & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0) {
    HALYARD_BENCH_VK(vkMapMemory, device_, memory, 0, VK_WHOLE_SIZE, 0, &buffer.data);
  }
  const VkBufferDeviceAddressInfo address = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                             .buffer = buffer.handle};
  buffer.address = vkGetBufferDeviceAddress(device_, &address);
  return buffer;
}

absl::StatusOr<VkPipelineLayout> VulkanContext::CreateLayout(uint32_t push_constant_bytes) {
  const VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, push_constant_bytes};
  const VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                           .pushConstantRangeCount = 1,
                                           .pPushConstantRanges = &range};
  VkPipelineLayout layout;
  HALYARD_BENCH_VK(vkCreatePipelineLayout, device_, &info, nullptr, &layout);
  return Own(layout, vkDestroyPipelineLayout);
}

absl::StatusOr<VkPipeline> VulkanContext::CreatePipeline(VkPipelineLayout layout,
                                                         std::span<const uint32_t> spirv) {
  const VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                         .codeSize = spirv.size_bytes(),
                                         .pCode = spirv.data()};
  VkShaderModule shader;
  HALYARD_BENCH_VK(vkCreateShaderModule, device_, &code, nullptr, &shader);
  const VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = Own(shader, vkDestroyShaderModule),
                .pName = "main"},
      .layout = layout};
  VkPipeline pipeline;
  HALYARD_BENCH_VK(vkCreateComputePipelines, device_, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline);
  return Own(pipeline, vkDestroyPipeline);
}

absl::StatusOr<std::vector<VkCommandBuffer>> VulkanContext::CreateCommandBuffers(uint32_t count) {
  const VkCommandPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                        .queueFamilyIndex = queue_family_};
  VkCommandPool pool;
  HALYARD_BENCH_VK(vkCreateCommandPool, device_, &info, nullptr, &pool);
  const VkCommandBufferAllocateInfo allocation = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = Own(pool, vkDestroyCommandPool),
      .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
      .commandBufferCount = count};
  std::vector<VkCommandBuffer> buffers(count);
  HALYARD_BENCH_VK(vkAllocateCommandBuffers, device_, &allocation, buffers.data());
  return buffers;
}

absl::StatusOr<VkSemaphore> VulkanContext::CreateTimeline() {
  const VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                          .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                      .pNext = &type};
  VkSemaphore semaphore;
  HALYARD_BENCH_VK(vkCreateSemaphore, device_, &info, nullptr, &semaphore);
  return Own(semaphore, vkDestroySemaphore);
}

}  // namespace halyard::bench
