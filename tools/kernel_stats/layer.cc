// A Vulkan layer that reports the vendor's statistics of each compute pipeline, through
// VK_KHR_pipeline_executable_properties. On a device that lacks the extension it does nothing.

#include "tools/kernel_stats/layer.h"

#include <vulkan/vk_layer.h>
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <mutex>
#include <sstream>
#include <string_view>
#include <vector>

namespace halyard::tools {
namespace {

constexpr std::string_view kExtension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;

// How to reach the next layer from an instance and its physical devices, or from a device.
struct Next {
  VkInstance instance = VK_NULL_HANDLE;
  PFN_vkGetInstanceProcAddr instance_lookup = nullptr;
  PFN_vkGetDeviceProcAddr device_lookup = nullptr;
  bool has_statistics = false;
};

// Each dispatchable handle points to the loader's table, which identifies its instance or device.
Next& NextOf(const void* handle) {
  static auto* const mutex = new std::mutex;
  static auto* const all = new std::map<const void*, Next>;
  const std::lock_guard lock(*mutex);
  return (*all)[*static_cast<const void* const*>(handle)];
}

#define HALYARD_NEXT(lookup, handle, name) reinterpret_cast<PFN_##name>(lookup(handle, #name))

// Returns the first structure of the chain that has this type and satisfies `matches`.
template <typename Structure>
Structure* FindInChain(const void* chain, VkStructureType type, auto matches) {
  for (auto* link = static_cast<const VkBaseInStructure*>(chain); link; link = link->pNext) {
    auto* structure = reinterpret_cast<Structure*>(const_cast<VkBaseInStructure*>(link));
    if (link->sType == type && matches(*structure)) return structure;
  }
  return nullptr;
}

// Takes this layer's entry off the loader's list, and returns it.
template <typename LoaderInfo>
auto TakeLink(const void* chain, VkStructureType type) {
  auto* info = FindInChain<LoaderInfo>(
      chain, type, [](const LoaderInfo& each) { return each.function == VK_LAYER_LINK_INFO; });
  const auto* link = info->u.pLayerInfo;
  info->u.pLayerInfo = link->pNext;
  return link;
}

// Calls a Vulkan function that enumerates, once for the count and again for the items.
template <typename Item>
std::vector<Item> Enumerate(const Item& blank, auto function, auto... arguments) {
  uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<Item> items(count, blank);
  if (function(arguments..., &count, items.data()) < VK_SUCCESS) count = 0;
  items.resize(count);
  return items;
}

std::ostream& operator<<(std::ostream& out, const VkPipelineExecutableStatisticKHR& statistic) {
  out << statistic.name << '=';
  switch (statistic.format) {
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR:
      return out << statistic.value.b32;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR:
      return out << statistic.value.i64;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_FLOAT64_KHR:
      return out << statistic.value.f64;
    default:
      return out << statistic.value.u64;
  }
}

void Report(VkDevice device, VkPipeline pipeline, const char* entry_point) {
  const PFN_vkGetDeviceProcAddr lookup = NextOf(device).device_lookup;
  const VkPipelineInfoKHR whole = {.sType = VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR,
                                   .pipeline = pipeline};
  const std::vector executables = Enumerate<VkPipelineExecutablePropertiesKHR>(
      {.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR},
      HALYARD_NEXT(lookup, device, vkGetPipelineExecutablePropertiesKHR), device, &whole);
  std::ostringstream lines;
  for (uint32_t i = 0; i < executables.size(); ++i) {
    lines << "Entry point=" << entry_point << "\tSubgroup size=" << executables[i].subgroupSize;
    const VkPipelineExecutableInfoKHR part = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
        .pipeline = pipeline,
        .executableIndex = i};
    const std::vector statistics = Enumerate<VkPipelineExecutableStatisticKHR>(
        {.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR},
        HALYARD_NEXT(lookup, device, vkGetPipelineExecutableStatisticsKHR), device, &part);
    for (const VkPipelineExecutableStatisticKHR& each : statistics) lines << '\t' << each;
    lines << '\n';
  }
  if (const char* path = std::getenv(kStatsFileVariable)) {
    std::ofstream file(path, std::ios::app);
    if (!(file << lines.str() << std::flush)) {
      std::cerr << kStatsLayer << ": cannot write " << path << '\n';
    }
  } else {
    std::cerr << lines.str();
  }
}

VkResult CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkInstance* instance) {
  const PFN_vkGetInstanceProcAddr lookup =
      TakeLink<VkLayerInstanceCreateInfo>(info->pNext,
                                          VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
          ->pfnNextGetInstanceProcAddr;
  const VkResult result =
      HALYARD_NEXT(lookup, nullptr, vkCreateInstance)(info, allocator, instance);
  if (result == VK_SUCCESS) NextOf(*instance) = {.instance = *instance, .instance_lookup = lookup};
  return result;
}

VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* given,
                      const VkAllocationCallbacks* allocator, VkDevice* device) {
  const auto* link =
      TakeLink<VkLayerDeviceCreateInfo>(given->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  const PFN_vkGetInstanceProcAddr lookup = link->pfnNextGetInstanceProcAddr;
  const VkInstance instance = NextOf(physical).instance;
  const std::vector offered = Enumerate<VkExtensionProperties>(
      {}, HALYARD_NEXT(lookup, instance, vkEnumerateDeviceExtensionProperties), physical, nullptr);
  const Next next = {.device_lookup = link->pfnNextGetDeviceProcAddr,
                     .has_statistics = std::ranges::any_of(offered, [](const auto& each) {
                       return each.extensionName == kExtension;
                     })};

  VkDeviceCreateInfo info = *given;
  std::vector<const char*> extensions(info.ppEnabledExtensionNames,
                                      info.ppEnabledExtensionNames + info.enabledExtensionCount);
  using Feature = VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR;
  Feature feature = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
      .pNext = const_cast<void*>(info.pNext),
      .pipelineExecutableInfo = VK_TRUE};
  if (next.has_statistics) {
    if (std::ranges::count(extensions, kExtension) == 0) extensions.push_back(kExtension.data());
    info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
    info.ppEnabledExtensionNames = extensions.data();
    // A chain may have only one structure of a type.
    if (auto* own = FindInChain<Feature>(info.pNext, feature.sType, [](auto&) { return true; })) {
      own->pipelineExecutableInfo = VK_TRUE;
    } else {
      info.pNext = &feature;
    }
  }
  const VkResult result =
      HALYARD_NEXT(lookup, instance, vkCreateDevice)(physical, &info, allocator, device);
  if (result == VK_SUCCESS) NextOf(*device) = next;
  return result;
}

// The caller's cache is left out, since a pipeline from there may have no statistics.
VkResult CreateComputePipelines(VkDevice device, VkPipelineCache /*cache*/, uint32_t count,
                                const VkComputePipelineCreateInfo* given,
                                const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  std::vector<VkComputePipelineCreateInfo> infos(given, given + count);
  for (auto& info : infos) info.flags |= VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
  const VkResult result =
      HALYARD_NEXT(NextOf(device).device_lookup, device, vkCreateComputePipelines)(
          device, VK_NULL_HANDLE, count, infos.data(), allocator, pipelines);
  if (result != VK_SUCCESS) return result;
  for (uint32_t i = 0; i < count; ++i) Report(device, pipelines[i], infos[i].stage.pName);
  return result;
}

template <typename Function>
PFN_vkVoidFunction Erased(Function* function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

PFN_vkVoidFunction DeviceLookup(VkDevice device, const char* text) {
  const std::string_view name = text;
  const Next& next = NextOf(device);
  if (name == "vkGetDeviceProcAddr") return Erased(DeviceLookup);
  if (name == "vkCreateComputePipelines" && next.has_statistics) {
    return Erased(CreateComputePipelines);
  }
  return next.device_lookup(device, text);
}

PFN_vkVoidFunction InstanceLookup(VkInstance instance, const char* text) {
  const std::string_view name = text;
  if (name == "vkGetInstanceProcAddr") return Erased(InstanceLookup);
  if (name == "vkGetDeviceProcAddr") return Erased(DeviceLookup);
  if (name == "vkCreateInstance") return Erased(CreateInstance);
  if (name == "vkCreateDevice") return Erased(CreateDevice);
  return instance != VK_NULL_HANDLE ? NextOf(instance).instance_lookup(instance, text) : nullptr;
}

}  // namespace
}  // namespace halyard::tools

extern "C" [[gnu::visibility("default")]] VkResult vkNegotiateLoaderLayerInterfaceVersion(
    VkNegotiateLayerInterface* pVersionStruct) {
  pVersionStruct->loaderLayerInterfaceVersion = 2;
  pVersionStruct->pfnGetInstanceProcAddr = halyard::tools::InstanceLookup;
  pVersionStruct->pfnGetDeviceProcAddr = halyard::tools::DeviceLookup;
  pVersionStruct->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
