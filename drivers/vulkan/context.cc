#include "drivers/vulkan/context.h"

#include <unistd.h>

#include <cstdlib>
#include <list>
#include <mutex>
#include <vector>

#include "halyard/driver/thread.h"

namespace halyard::vulkan {
namespace {

struct OpenContexts {
  driver::Mutex mutex;
  std::list<Context*> all ABSL_GUARDED_BY(mutex);
};

// Never destroyed, and not on the heap, where unloading the library would leak it.
OpenContexts& Contexts() {
  alignas(OpenContexts) static std::byte storage[sizeof(OpenContexts)];
  static auto* const contexts = new (storage) OpenContexts;
  return *contexts;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Context>> Context::Open(Library& library, PhysicalDevice physical) {
  auto context = std::make_unique<Context>(library, std::move(physical));
  PhysicalDevice& device = context->physical_;
  const std::vector<float> priorities(device.queue_count, 0.5f);
  const VkDeviceQueueCreateInfo queues = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                          .queueFamilyIndex = device.queue_family,
                                          .queueCount = device.queue_count,
                                          .pQueuePriorities = priorities.data()};
  const VkDeviceCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = device.features.Chain(),
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queues,
      .enabledExtensionCount = static_cast<uint32_t>(device.features.extensions.size()),
      .ppEnabledExtensionNames = device.features.extensions.data()};
  VkDevice handle = VK_NULL_HANDLE;
  const VkResult result = library.vk().vkCreateDevice(device.handle, &info, nullptr, &handle);
  if (result != VK_SUCCESS) {
    return absl::UnavailableError(Error(result, "vkCreateDevice").message());
  }
  context->device_ = handle;
  HALYARD_RETURN_IF_ERROR(library.LoadDeviceSymbols(handle, context->vk_));

  // Handlers run last in, first out, and the loader may just have loaded the vendor anew. So each
  // context registers again.
  if (std::atexit(&ShutAll) != 0) return absl::ResourceExhaustedError("atexit failed");
  OpenContexts& contexts = Contexts();
  const driver::MutexLock lock(contexts.mutex);
  contexts.all.push_back(context.get());
  return context;
}

Context::Context(Library& library, PhysicalDevice physical)
    : library_(library), physical_(std::move(physical)), vk_(library.vk()), process_(getpid()) {}

Context::~Context() {
  {
    OpenContexts& contexts = Contexts();
    const driver::MutexLock lock(contexts.mutex);
    contexts.all.remove(this);
  }
  if (shut_) {
    library_.Abandon();
  } else if (vk_.vkDestroyDevice != nullptr) {
    vk_.vkDestroyDevice(device_, nullptr);
  }
}

absl::StatusOr<Context::Pass> Context::Enter() const {
  Pass pass(passes_);
  if (shut_) return absl::DataLossError("Vulkan has shut down, because the process is exiting");
  return pass;
}

void Context::ShutAll() {
  OpenContexts& contexts = Contexts();
  const driver::MutexLock lock(contexts.mutex);
  for (Context* context : contexts.all) {
    // The child of a fork has none of the threads that would finish the work or return a pass.
    if (context->process_ != getpid()) context->shut_ = true;
    if (context->shut_) continue;
    const std::unique_lock no_passes(context->passes_);
    context->vk_.vkDeviceWaitIdle(context->device_);  // A lost device is idle too.
    context->shut_ = true;
  }
}

}  // namespace halyard::vulkan
