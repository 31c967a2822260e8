#include "drivers/vulkan/library.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "drivers/vulkan/parent_threads.h"
#include "halyard/driver/process.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

constexpr char kLoader[] = "libvulkan.so.1";

constinit std::atomic<VkInstance> shared_instance = VK_NULL_HANDLE;
constinit common::VendorUsers gpu_users;

// NVIDIA's exit handler tears down the device through memory that a forked child shares with its
// parent, whose next wait then never ends; seen in 580.178. No handler can be removed, so the
// child's `exit` ends where it comes to those that it has inherited. These two are the C library's
// own functions, since Halyard may be unloaded by then.
void SkipInheritedExitHandlers() {
  if (shared_instance == VK_NULL_HANDLE) return;
  const auto end = reinterpret_cast<void (*)()>(&_exit);
  const auto flush = reinterpret_cast<void (*)()>(&std::fflush);
  on_exit(reinterpret_cast<void (*)(int, void*)>(end), nullptr);
  abi::__cxa_atexit(reinterpret_cast<void (*)(void*)>(flush), nullptr, nullptr);
}

[[gnu::constructor]] void SkipInheritedExitHandlersAtForks() {
  pthread_atfork(nullptr, nullptr, SkipInheritedExitHandlers);
}

std::string Name(VkResult result) {
  switch (result) {
#define HALYARD_NAME(value) \
  case value:               \
    return #value
    HALYARD_NAME(VK_ERROR_DEVICE_LOST);
    HALYARD_NAME(VK_ERROR_EXTENSION_NOT_PRESENT);
    HALYARD_NAME(VK_ERROR_FEATURE_NOT_PRESENT);
    HALYARD_NAME(VK_ERROR_FRAGMENTED_POOL);
    HALYARD_NAME(VK_ERROR_INCOMPATIBLE_DRIVER);
    HALYARD_NAME(VK_ERROR_INITIALIZATION_FAILED);
    HALYARD_NAME(VK_ERROR_INVALID_EXTERNAL_HANDLE);
    HALYARD_NAME(VK_ERROR_INVALID_SHADER_NV);
    HALYARD_NAME(VK_ERROR_LAYER_NOT_PRESENT);
    HALYARD_NAME(VK_ERROR_MEMORY_MAP_FAILED);
    HALYARD_NAME(VK_ERROR_OUT_OF_DEVICE_MEMORY);
    HALYARD_NAME(VK_ERROR_OUT_OF_HOST_MEMORY);
    HALYARD_NAME(VK_ERROR_OUT_OF_POOL_MEMORY);
    HALYARD_NAME(VK_ERROR_TOO_MANY_OBJECTS);
    HALYARD_NAME(VK_ERROR_UNKNOWN);
#undef HALYARD_NAME
    default:
      return absl::StrCat("VkResult ", static_cast<int>(result));
  }
}

absl::StatusCode Code(VkResult result) {
  switch (result) {
    case VK_ERROR_DEVICE_LOST:
      return absl::StatusCode::kDataLoss;
    case VK_ERROR_FRAGMENTED_POOL:
    case VK_ERROR_MEMORY_MAP_FAILED:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_POOL_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
      return absl::StatusCode::kResourceExhausted;
    case VK_ERROR_INVALID_EXTERNAL_HANDLE:
    case VK_ERROR_INVALID_SHADER_NV:
      return absl::StatusCode::kInvalidArgument;
    default:
      return absl::StatusCode::kInternal;
  }
}

template <typename Function>
absl::Status Require(PFN_vkVoidFunction found, const char* name, Function& function) {
  if (found == nullptr) return absl::UnavailableError(absl::StrCat(kLoader, " has no ", name));
  function = reinterpret_cast<Function>(found);
  return absl::OkStatus();
}

absl::StatusOr<VkInstance> CreateInstance(PFN_vkGetInstanceProcAddr find) {
  PFN_vkCreateInstance create = nullptr;
  HALYARD_RETURN_IF_ERROR(Require(find(nullptr, "vkCreateInstance"), "vkCreateInstance", create));

  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .pEngineName = "Halyard",
                                         .apiVersion = VK_API_VERSION_1_3};
  const char* const portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR,
                               .pApplicationInfo = &application,
                               .enabledExtensionCount = 1,
                               .ppEnabledExtensionNames = &portability};
  VkInstance instance = VK_NULL_HANDLE;
  // Asking first whether the loader has the extension would make it load every vendor twice.
  VkResult result = create(&info, nullptr, &instance);
  if (result == VK_ERROR_EXTENSION_NOT_PRESENT) {
    info.flags = 0;
    info.enabledExtensionCount = 0;
    result = create(&info, nullptr, &instance);
  }
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
    return absl::UnavailableError(
        absl::StrCat(kLoader, " found no Vulkan driver (", Name(result), ")"));
  }
  if (result != VK_SUCCESS) {
    return absl::UnavailableError(Error(result, "vkCreateInstance").message());
  }
  return instance;
}

}  // namespace

absl::Status Error(VkResult result, const char* call) {
  return {Code(result), absl::StrCat(call, " failed with ", Name(result))};
}

#define HALYARD_SKIP(name)

absl::StatusOr<std::unique_ptr<Library>> Library::Open() {
  auto library = std::make_unique<Library>();
  HALYARD_ASSIGN_OR_RETURN(library->user_, gpu_users.Join("the GPU's Vulkan driver"));
  // The bare name finds a loader that the process already has. It is never closed: vendors leave
  // threads and exit handlers behind.
  void* loader = dlopen(kLoader, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (loader == nullptr) {
    return absl::UnavailableError(absl::StrCat("cannot load the Vulkan loader: ", dlerror()));
  }
  PFN_vkGetInstanceProcAddr find = nullptr;
  constexpr char kFind[] = "vkGetInstanceProcAddr";
  HALYARD_RETURN_IF_ERROR(
      Require(reinterpret_cast<PFN_vkVoidFunction>(dlsym(loader, kFind)), kFind, find));

  library->instance_ = shared_instance;
  if (library->instance_ == VK_NULL_HANDLE) {
    HALYARD_ASSIGN_OR_RETURN(library->instance_, CreateInstance(find));
    library->owns_instance_ = true;
    NoteInstanceCreated();
  }
  Symbols& vk = library->vk_;
  vk.list_matrices = reinterpret_cast<ListMatrices>(
      find(library->instance_, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  vk.list_flexible_matrices = reinterpret_cast<ListMatrices>(find(
      library->instance_, "vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV"));
#define HALYARD_LOAD(name) \
  HALYARD_RETURN_IF_ERROR(Require(find(library->instance_, #name), #name, vk.name));
#define HALYARD_TRY(name) vk.name = reinterpret_cast<PFN_##name>(find(library->instance_, #name));
  HALYARD_VULKAN_SYMBOLS(HALYARD_LOAD, HALYARD_TRY, HALYARD_SKIP)
#undef HALYARD_TRY
#undef HALYARD_LOAD
  return library;
}

absl::Status Library::LoadDeviceSymbols(VkDevice device, Symbols& vk) const {
#define HALYARD_LOAD(name) \
  HALYARD_RETURN_IF_ERROR(Require(vk_.vkGetDeviceProcAddr(device, #name), #name, vk.name));
  HALYARD_VULKAN_SYMBOLS(HALYARD_SKIP, HALYARD_SKIP, HALYARD_LOAD)
#undef HALYARD_LOAD
  return absl::OkStatus();
}

#undef HALYARD_SKIP

void Library::Share() {
  VkInstance none = VK_NULL_HANDLE;
  if (shared_instance.compare_exchange_strong(none, instance_)) Abandon();
}

Library::~Library() {
  const driver::ForkDelay fork_delay;
  if (owns_instance_ && vk_.vkDestroyInstance != nullptr) {
    vk_.vkDestroyInstance(instance_, nullptr);
    NoteInstanceDestroyed();
  }
  if (user_ != nullptr && instance_ != VK_NULL_HANDLE && !owns_instance_) {
    common::VendorUsers::Keep(std::move(user_));
  }
  user_.reset();
}

}  // namespace halyard::vulkan
