// The VkQueues of the transfer-only family, which the hardware queues borrow for fills and copies.

#ifndef HALYARD_DRIVERS_VULKAN_COPY_ENGINES_H_
#define HALYARD_DRIVERS_VULKAN_COPY_ENGINES_H_

#include <vulkan/vulkan_core.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "drivers/vulkan/context.h"
#include "halyard/driver/thread.h"

namespace halyard::vulkan {

// An engine serves one hardware queue until that one's work on it is complete, so no queue's work
// is ever stuck behind another's waits. Thread-safe; the caller holds a pass of the context.
class CopyEngines {
 public:
  class Engine {
   public:
    VkResult Submit(const Symbols& vk, const VkSubmitInfo& info);

   private:
    friend class CopyEngines;

    // The work can be complete, and the engine lent again, before vkQueueSubmit has returned.
    driver::Mutex mutex_;
    VkQueue queue_ ABSL_GUARDED_BY(mutex_) = VK_NULL_HANDLE;
    // The progress of the last borrower, and its last ticket here. `CopyEngines` guards them.
    const std::atomic<uint64_t>* completed_ = nullptr;
    uint64_t ticket_ = 0;
  };

  explicit CopyEngines(const Context& context) : context_(context) {}

  // Returns an engine for `ticket` of the hardware queue whose progress is `completed`, or null if
  // all have other queues' work.
  Engine* Borrow(const std::atomic<uint64_t>& completed, uint64_t ticket);

  void WaitUntilIdle();

 private:
  const Context& context_;
  driver::Mutex mutex_;
  std::array<Engine, kMaxQueues> engines_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_COPY_ENGINES_H_
