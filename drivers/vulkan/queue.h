// A VkQueue of the compute family, with a timeline semaphore that counts its tickets. While it has
// the transfer role, it sends the submissions that suit a copy engine to one of those.

#ifndef HALYARD_DRIVERS_VULKAN_QUEUE_H_
#define HALYARD_DRIVERS_VULKAN_QUEUE_H_

#include <vulkan/vulkan_core.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/vulkan/builtins.h"
#include "drivers/vulkan/commands.h"
#include "drivers/vulkan/context.h"
#include "drivers/vulkan/copy_engines.h"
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
  static absl::Status Create(const Context& context, Builtins& builtins, CopyEngines& copy_engines,
                             All& all);

  // Waits until all queues are idle, and makes them reject further work with `reason`. Until then
  // Vulkan counts submitted resources as in use, even on a lost device.
  static void Stop(const All& all, const absl::Status& reason);

  Queue(const Context& context, Builtins& builtins, CopyEngines& copy_engines, const All& all,
        Owned<VkSemaphore> timeline);

  absl::Status Start(QueuePriority priority) override;
  void SetRole(QueueRole role) override;
  absl::Status Submit(const driver::Submission& submission) override;
  absl::StatusOr<uint64_t> Poll() override;
  absl::StatusOr<uint64_t> Wait(uint64_t ticket, std::chrono::nanoseconds timeout) override;
  std::chrono::nanoseconds spin_time() const override;
  bool prefers_batches() const override { return true; }

  // Returns a reusable list's recording to the pool. It may be called from any thread.
  void Recycle(Family family, RecordingPool::Entries& entries);

 private:
  // The recordings for one family, since a command buffer runs only in the family of its pool.
  struct Lane {
    Lane(size_t index, RecordingResources resources)
        : index(index), resources(std::move(resources)), pool(this->resources) {}

    const size_t index;  // Counts the lanes of all queues, in the order of their creation.
    RecordingResources resources;
    RecordingPool pool;
  };

  absl::Status AddLane(Builtins& builtins, Family family);
  absl::Status TrySubmit(const driver::Submission& submission);
  absl::StatusOr<CommandBuffers> Prepare(Lane& lane, const driver::Submission& submission)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // `engine` is null for the queue's own VkQueue.
  absl::Status SubmitJobs(CopyEngines::Engine* engine, const CommandBuffers& commands,
                          const driver::Submission& submission)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  VkResult WaitFor(uint64_t ticket, std::chrono::nanoseconds timeout) const;
  // `awaited` is a ticket for which a wait has just succeeded, or 0.
  absl::StatusOr<uint64_t> ReadTimeline(uint64_t awaited = 0);
  absl::StatusOr<uint64_t> ReadTimelineAndRetire(uint64_t awaited = 0);
  // Stops all queues and returns `error`, which the core takes to mean that the device has stopped.
  absl::Status MarkLost(absl::Status error) const ABSL_LOCKS_EXCLUDED(mutex_);

  const Context& context_;
  WideClock& clock_;
  CopyEngines& copy_engines_;
  const All& all_;
  const uint32_t index_;
  std::atomic<uint32_t> vendor_index_ = UINT32_MAX;  // The index in the family, after `Start`.
  std::atomic<bool> uses_copy_engines_ = false;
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
  // The copy engine that had the last submission, or null if `queue_` had it.
  const CopyEngines::Engine* last_engine_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::optional<Lane> compute_ ABSL_GUARDED_BY(mutex_);
  std::optional<Lane> copy_ ABSL_GUARDED_BY(mutex_);  // Empty without a transfer-only family.
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_QUEUE_H_
