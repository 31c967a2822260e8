#include "drivers/vulkan/context.h"

#include <unistd.h>

#include <cstdlib>
#include <list>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "halyard/driver/thread.h"

namespace halyard::vulkan {
namespace {

constinit thread_local int passes_of_thread = 0;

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

absl::StatusOr<std::shared_ptr<const void>> Context::CountAllocation() const {
  const uint32_t limit = physical_.limits.maxMemoryAllocationCount;
  std::shared_ptr<const void> counted(this, [](const Context* self) { --self->allocations_; });
  if (++allocations_ <= limit) return counted;
  return absl::ResourceExhaustedError(
      absl::StrCat("all ", limit, " allocations and imports that the device allows are in use"));
}

absl::StatusOr<Context::Pass> Context::Enter() const {
  ++passes_;
  // A thread that has a pass is being waited for, and may take more.
  if (shutting_ && passes_of_thread == 0) {
    --passes_;
    shut_.wait(false);  // DataLoss promises that the device has stopped.
    return absl::DataLossError("Vulkan has shut down, because the process is exiting");
  }
  ++passes_of_thread;
  return Pass(this);
}

void Context::Leave::operator()(const Context* context) const {
  --passes_of_thread;
  --context->passes_;
}

void Context::ShutAll() {
  OpenContexts& contexts = Contexts();
  const driver::MutexLock lock(contexts.mutex);
  for (Context* context : contexts.all) context->Shut();
}

void Context::Shut() {
  if (shutting_.exchange(true)) return;
  // Waiting would never end in the child of a fork, which has none of the other threads, nor if the
  // vendor itself has called exit.
  if (process_ == getpid() && passes_of_thread == 0) {
    while (passes_ > 0) std::this_thread::yield();
    vk_.vkDeviceWaitIdle(device_);  // A lost device is idle too.
  }
  shut_ = true;
  shut_.notify_all();
}

}  // namespace halyard::vulkan
