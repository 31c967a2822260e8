#include "drivers/vulkan/physical_device.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "halyard/device.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

Workarounds WorkaroundsFor(const VkPhysicalDeviceProperties& properties, VkDriverId driver,
                           DeviceKind kind) {
  constexpr uint32_t kAmd = 0x1002;
  constexpr uint32_t kNvidia = 0x10de;
  Workarounds workarounds;
  // Lavapipe, seen in Mesa 22.3: a transfer's length passes through a signed 32-bit integer.
  if (driver == VK_DRIVER_ID_MESA_LLVMPIPE) workarounds.max_transfer_bytes = uint64_t{1} << 30;
  // Lavapipe, seen in Mesa 22.3 and not in 26.2: a kernel's loops end after 65,535 iterations.
  workarounds.check_loops = driver == VK_DRIVER_ID_MESA_LLVMPIPE &&
                            properties.driverVersion < VK_MAKE_API_VERSION(0, 26, 2, 0);
  // Lavapipe, in the same versions: a lane that leaves a loop early loses what it last loaded.
  workarounds.pin_loop_exits = workarounds.check_loops;
  // Lavapipe, in the same versions: a fence waits like a workgroup's barrier, so one that not all
  // subgroups reach lets the others pass a real barrier. It needs no fences: a subgroup's lanes run
  // in step, and its atomics are sequentially consistent.
  workarounds.drop_fences = workarounds.check_loops;
  // Lavapipe, seen in Mesa 26.2 and not in 22.3: it loads from a uniform address even where no lane
  // is active, and so crashes on a pointer that a test guards.
  workarounds.guard_loads = driver == VK_DRIVER_ID_MESA_LLVMPIPE &&
                            properties.driverVersion >= VK_MAKE_API_VERSION(0, 23, 0, 0);
  // Lavapipe, seen in Mesa 22.3 and not in 26.2: each row of a workgroup starts a new subgroup, but
  // SubgroupId and NumSubgroups count only whole ones. The version of the fix is an estimate.
  workarounds.row_subgroups = driver == VK_DRIVER_ID_MESA_LLVMPIPE &&
                              properties.driverVersion < VK_MAKE_API_VERSION(0, 24, 0, 0);
  // NVIDIA, reported in 2023 with no fixed version known: a fill of over 4 KiB may write from the
  // multiple of 16 below its offset, and so also stop short.
  if (driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY) workarounds.fill_alignment_bytes = 16;
  // NVIDIA, reported in 2026 with no fixed version known: once a process has destroyed about ten
  // instances, the next one fails or computes wrong results.
  if (properties.vendorID == kNvidia) workarounds.share_instance = true;
  // Mesa's drivers for Intel and AMD, since 22.0: a reset of the GPU raises the semaphores of the
  // work that it killed. A wait asks the kernel about resets, but reading the counter does not.
  if (driver == VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA || driver == VK_DRIVER_ID_MESA_RADV) {
    workarounds.confirm_progress = true;
  }
  // AMD, all drivers: the kernel resets the GPU when a job takes 2 seconds. These are about a
  // quarter of a second on a slow APU or card, which does a unit of work in 1 ns or 0.25 ns.
  if (properties.vendorID == kAmd) {
    workarounds.max_job_work = uint64_t{1} << (kind == DeviceKind::kDiscreteGpu ? 30 : 28);
  }
  // Software devices, all versions: a polling thread takes a core, and a lock, from the work.
  if (kind == DeviceKind::kSoftwareGpu) workarounds.never_spin = true;
  return workarounds;
}

DeviceKind KindOf(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) return DeviceKind::kSoftwareGpu;
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return DeviceKind::kDiscreteGpu;
  return DeviceKind::kIntegratedGpu;
}

std::string FormatUuid(std::span<const uint8_t, VK_UUID_SIZE> uuid) {
  std::string text;
  for (size_t i = 0; i < uuid.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    absl::StrAppendFormat(&text, "%02x", uuid[i]);
  }
  return text;
}

// Prefers a family with timestamps, and then one that does not share its queues with the display.
std::optional<uint32_t> ChooseFamily(std::span<const VkQueueFamilyProperties> families) {
  const auto rank = [&](uint32_t i) {
    return std::tuple(families[i].timestampValidBits > 0,
                      (families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0);
  };
  std::optional<uint32_t> best;
  for (uint32_t i = 0; i < families.size(); ++i) {
    if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) continue;
    if (!best || rank(i) > rank(*best)) best = i;
  }
  return best;
}

// Video and optical-flow families also take transfers, but are not the copy engines.
bool IsCopyFamily(const VkQueueFamilyProperties& family) {
  constexpr VkQueueFlags kHarmless = VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_PROTECTED_BIT;
  return (family.queueFlags & ~kHarmless) == VK_QUEUE_TRANSFER_BIT;
}

// Every device has a local heap.
size_t LargestLocalHeap(const VkPhysicalDeviceMemoryProperties& memory) {
  const std::span heaps(memory.memoryHeaps, memory.memoryHeapCount);
  const auto local_bytes = [](const VkMemoryHeap& heap) {
    return (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0 ? heap.size : 0;
  };
  return std::ranges::max_element(heaps, {}, local_bytes) - heaps.begin();
}

// Returns true if any whole host pages can back one of the driver's buffers. Rounding an import to
// more than a page would include memory that may not be mapped.
bool ImportsPages(const Symbols& vk, VkPhysicalDevice device, uint64_t alignment_bytes) {
  const VkPhysicalDeviceExternalBufferInfo buffer = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
      .usage = kBufferUsage,
      .handleType = kHostAllocation};
  VkExternalBufferProperties properties = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
  vk.vkGetPhysicalDeviceExternalBufferProperties(device, &buffer, &properties);
  const VkExternalMemoryFeatureFlags flags =
      properties.externalMemoryProperties.externalMemoryFeatures;
  // Host memory can never be a dedicated allocation.
  return (flags & VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT) != 0 &&
         (flags & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT) == 0 &&
         alignment_bytes <= static_cast<uint64_t>(getpagesize());
}

Features KernelFeatures(const DeviceFeatures& features, uint32_t subgroup_size) {
  const bool stores_8_bits = features.Has("storageBuffer8BitAccess");
  const bool stores_16_bits = features.Has("storageBuffer16BitAccess");
  return {.int8 = features.Has("shaderInt8") && stores_8_bits,
          .int16 = features.Has("shaderInt16") && stores_16_bits,
          .int64 = features.Has("shaderInt64"),
          .float16 = features.Has("shaderFloat16") && stores_16_bits,
          .float64 = features.Has("shaderFloat64"),
          .bfloat16 = features.Has("shaderBFloat16Type") && stores_16_bits,
          .float8 = features.Has("shaderFloat8") && stores_8_bits,
          .integer_dot_product = features.Has("shaderIntegerDotProduct"),
          .min_subgroup_size = subgroup_size,
          .max_subgroup_size = subgroup_size,
          .subgroup_vote = features.Has("VK_SUBGROUP_FEATURE_VOTE_BIT"),
          .subgroup_ballot = features.Has("VK_SUBGROUP_FEATURE_BALLOT_BIT"),
          .subgroup_shuffle = features.Has("VK_SUBGROUP_FEATURE_SHUFFLE_BIT"),
          .subgroup_arithmetic = features.Has("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT")};
}

// Fills in the members of `device` that come from its properties. Its features must be set.
void ReadProperties(const Symbols& vk, std::span<const VkExtensionProperties> extensions,
                    PhysicalDevice& device) {
  VkPhysicalDeviceProperties2 properties = {.sType =
                                                VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  const auto link = [&](auto& more, VkStructureType type) {
    more.sType = type;
    more.pNext = properties.pNext;
    properties.pNext = &more;
  };
  VkPhysicalDeviceVulkan11Properties v11 = {};
  VkPhysicalDeviceVulkan12Properties v12 = {.driverID = VK_DRIVER_ID_MAX_ENUM};
  VkPhysicalDeviceVulkan13Properties v13 = {.maxBufferSize = ~uint64_t{0}};
  VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {};
  VkPhysicalDeviceExternalMemoryHostPropertiesEXT host = {};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {};
  VkPhysicalDeviceShaderCoreProperties2AMD amd = {};
  const auto offers = [&](std::string_view name) {
    return std::ranges::any_of(extensions,
                               [&](const auto& one) { return one.extensionName == name; });
  };
  const DeviceFeatures& features = device.features;
  const bool has_pci = features.Has(VK_EXT_PCI_BUS_INFO_EXTENSION_NAME);
  const bool has_import = features.Has(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME) &&
                          vk.vkGetMemoryHostPointerPropertiesEXT != nullptr;
  link(v11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  link(v12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  if (features.api_version() >= VK_API_VERSION_1_3) {
    link(v13, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES);
  }
  if (has_pci) link(pci, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT);
  if (has_import) link(host, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT);
  if (offers(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
    link(nvidia, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV);
  }
  if (offers(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) {
    link(amd, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD);
  }
  vk.vkGetPhysicalDeviceProperties2(device.handle, &properties);
  vk.vkGetPhysicalDeviceMemoryProperties(device.handle, &device.memory);

  const VkPhysicalDeviceLimits& limits = device.limits = properties.properties.limits;
  DeviceInfo& info = device.info;
  info.name = properties.properties.deviceName;
  info.uuid = FormatUuid(v11.deviceUUID);
  if (has_pci) {
    info.pci_address = absl::StrFormat("%04x:%02x:%02x.%x", pci.pciDomain, pci.pciBus,
                                       pci.pciDevice, pci.pciFunction);
  }
  info.kind = KindOf(properties.properties.deviceType);
  info.targets = {"spirv"};
  info.memory_bytes = device.memory.memoryHeaps[LargestLocalHeap(device.memory)].size;
  info.compute_units = std::max(nvidia.shaderSMCount, amd.activeComputeUnitCount);
  info.subgroup_size = v11.subgroupSize;
  info.timestamp_period_ns = limits.timestampPeriod;
  const uint64_t largest =
      std::min({v11.maxMemoryAllocationSize, v13.maxBufferSize, info.memory_bytes});
  info.limits = {.max_allocation_bytes = largest - largest % kAllocationAlignment,
                 .max_descriptor_bytes = limits.maxStorageBufferRange,
                 .max_workgroups = std::to_array(limits.maxComputeWorkGroupCount),
                 .max_workgroup_size = std::to_array(limits.maxComputeWorkGroupSize),
                 .max_workgroup_invocations = limits.maxComputeWorkGroupInvocations,
                 .max_shared_memory_bytes = limits.maxComputeSharedMemorySize};
  info.capabilities = {
      .globals = true,
      .host_import =
          has_import && ImportsPages(vk, device.handle, host.minImportedHostPointerAlignment),
      .device_import = true,
      .native_stream = true,
      .device_indirect_dispatch = true};
  info.features = KernelFeatures(features, info.subgroup_size);
  if (features.Has("subgroupSizeControl") && features.Has("computeFullSubgroups") &&
      (v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0) {
    device.max_fixed_subgroups = v13.maxComputeWorkgroupSubgroups;
    info.features.min_subgroup_size = v13.minSubgroupSize;
    info.features.max_subgroup_size = v13.maxSubgroupSize;
  }
  device.workarounds = WorkaroundsFor(properties.properties, v12.driverID, info.kind);
}

}  // namespace

absl::StatusOr<PhysicalDevice> PhysicalDevice::Describe(const Symbols& vk,
                                                        VkPhysicalDevice handle) {
  VkPhysicalDeviceProperties properties;
  vk.vkGetPhysicalDeviceProperties(handle, &properties);
  const auto unusable = [&](const auto&... reason) {
    return absl::UnavailableError(absl::StrCat(properties.deviceName, " ", reason...));
  };
  if (properties.apiVersion < VK_API_VERSION_1_2) {
    return unusable("has Vulkan ", VK_API_VERSION_MAJOR(properties.apiVersion), ".",
                    VK_API_VERSION_MINOR(properties.apiVersion), ", and 1.2 is needed");
  }

  HALYARD_ASSIGN_OR_RETURN(
      const auto extensions,
      ListAll<VkExtensionProperties>("vkEnumerateDeviceExtensionProperties", [&](auto... list) {
        return vk.vkEnumerateDeviceExtensionProperties(handle, nullptr, list...);
      }));
  PhysicalDevice device = {
      .handle = handle,
      .features = DeviceFeatures::Query(vk, handle, properties.apiVersion, extensions)};
  if (!device.features.Has("bufferDeviceAddress")) return unusable("lacks bufferDeviceAddress");
  if (!device.features.Has("timelineSemaphore")) return unusable("lacks timelineSemaphore");
  ReadProperties(vk, extensions, device);
  HALYARD_ASSIGN_OR_RETURN(device.matrices, MatrixSupport::Query(vk, handle, device.features));
  device.info.features.matrix_shapes = device.matrices.Shapes();

  uint32_t count = 0;
  vk.vkGetPhysicalDeviceQueueFamilyProperties(handle, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vk.vkGetPhysicalDeviceQueueFamilyProperties(handle, &count, families.data());
  const std::optional<uint32_t> family = ChooseFamily(families);
  if (!family) return unusable("has no compute queue");
  device.queue_family = *family;
  device.queue_count = std::min(families[*family].queueCount, kMaxQueues + 2);
  device.timestamp_bits = families[*family].timestampValidBits;
  device.info.capabilities.timestamps = device.timestamp_bits > 0;
  // Its `minImageTransferGranularity` does not concern buffers, which it copies to the byte.
  if (const auto copy = std::ranges::find_if(families, IsCopyFamily); copy != families.end()) {
    device.copy_family = static_cast<uint32_t>(copy - families.begin());
    device.copy_queue_count = std::min(copy->queueCount, kMaxQueues);
  }
  return device;
}

std::optional<uint64_t> PhysicalDevice::FreeBytes(const Symbols& vk) const {
  if (!features.Has(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME)) return std::nullopt;
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {};
  budget.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT;
  VkPhysicalDeviceMemoryProperties2 properties = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
  vk.vkGetPhysicalDeviceMemoryProperties2(handle, &properties);
  const size_t heap = LargestLocalHeap(memory);
  return budget.heapBudget[heap] - std::min(budget.heapUsage[heap], budget.heapBudget[heap]);
}

}  // namespace halyard::vulkan
