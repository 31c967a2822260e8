// A VkQueue, with a timeline semaphore that counts its tickets.

#ifndef HALYARD_DRIVERS_VULKAN_QUEUE_H_
#define HALYARD_DRIVERS_VULKAN_QUEUE_H_

#include <vulkan/vulkan_core.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/vulkan/builtins.h"
#include "drivers/vulkan/commands.h"
#include "drivers/vulkan/context.h"
#include "drivers/vulkan/recording.h"
#include "drivers/vulkan/recording_pool.h"
#include "drivers/vulkan/wide_clock.h"
#include "halyard/driver/queue.h"
#include "halyard/driver/thread.h"

namespace halyard::vulkan {

class Queue final : public driver::Queue {
 public:
  // The queues of a device, by their index.
  using All = std::vector<std::unique_ptr<Queue>>;

  // Appends a new queue to `all`, which must not move afterwards.
  static absl::Status Create(const Context& context, Builtins& builtins, All& all);

  // Waits until all queues are idle, and makes them reject further work with `reason`. Until then
  // Vulkan counts submitted resources as in use, even on a lost device.
  static void Stop(const All& all, const absl::Status& reason);

  Queue(const Context& context, Builtins& builtins, const All& all, Owned<VkSemaphore> timeline,
        Owned<VkCommandPool> command_pool);

  absl::Status Start(QueuePriority priority) override;
  absl::Status Submit(const driver::Submission& submission) override;
  absl::StatusOr<uint64_t> Poll() override;
  absl::StatusOr<uint64_t> Wait(uint64_t ticket, std::chrono::nanoseconds timeout) override;
  std::chrono::nanoseconds spin_time() const override;
  bool prefers_batches() const override { return true; }

  // Returns a reusable list's recording to the pool. It may be called from any thread.
  void Recycle(RecordingPool::Entries& entries);

 private:
  absl::Status TrySubmit(const driver::Submission& submission);
  absl::StatusOr<CommandBuffers> Prepare(const driver::Submission& submission)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  VkResult WaitFor(uint64_t ticket, std::chrono::nanoseconds timeout) const;
  // `awaited` is a ticket for which a wait has just succeeded, or 0.
  absl::StatusOr<uint64_t> ReadTimeline(uint64_t awaited = 0);
  absl::StatusOr<uint64_t> ReadTimelineAndRetire(uint64_t awaited = 0);
  // Stops all queues and returns `error`, which the core takes to mean that the device has stopped.
  absl::Status MarkLost(absl::Status error) const ABSL_LOCKS_EXCLUDED(mutex_);

  const Context& context_;
  WideClock& clock_;
  const All& all_;
  const uint32_t index_;
  std::atomic<uint32_t> vendor_index_ = UINT32_MAX;  // The index in the family, after `Start`.
  const Owned<VkSemaphore> timeline_;
  std::atomic<uint64_t> submitted_ = 0;
  // A ticket that is known to be complete; not always the highest.
  std::atomic<uint64_t> completed_ = 0;
  std::atomic<uint64_t> first_dispatch_ticket_ = UINT64_MAX;  // Reset once it is complete.

  driver::Mutex mutex_;
  VkQueue queue_ ABSL_GUARDED_BY(mutex_) = VK_NULL_HANDLE;
  absl::Status loss_ ABSL_GUARDED_BY(mutex_);  // The reason why the queue has stopped.
  bool has_had_work_ ABSL_GUARDED_BY(mutex_) = false;
  bool has_dispatched_ ABSL_GUARDED_BY(mutex_) = false;
  RecordingResources resources_ ABSL_GUARDED_BY(mutex_);
  RecordingPool pool_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_QUEUE_H_
