// A VkQueue, with a timeline semaphore that counts its tickets.

#ifndef HALYARD_DRIVERS_VULKAN_QUEUE_H_
#define HALYARD_DRIVERS_VULKAN_QUEUE_H_

#include <vulkan/vulkan_core.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/vulkan/builtins.h"
#include "drivers/vulkan/commands.h"
#include "drivers/vulkan/context.h"
#include "drivers/vulkan/recording.h"
#include "drivers/vulkan/recording_pool.h"
#include "halyard/driver/queue.h"
#include "halyard/driver/thread.h"

namespace halyard::vulkan {

class Queue final : public driver::Queue {
 public:
  static absl::StatusOr<std::unique_ptr<Queue>> Create(const Context& context, Builtins& builtins,
                                                       uint32_t index);

  Queue(const Context& context, Builtins& builtins, uint32_t index, Owned<VkSemaphore> timeline,
        Owned<VkCommandPool> command_pool);

  absl::Status Submit(const driver::Submission& submission) override;
  absl::StatusOr<uint64_t> Poll() override;
  absl::StatusOr<uint64_t> Wait(uint64_t ticket, std::chrono::nanoseconds timeout) override;
  std::chrono::nanoseconds spin_time() const override;

  // Ends the loan of a reusable list's recording. From any thread.
  void TakeBack(RecordingPool::Entries& entries);

 private:
  absl::StatusOr<CommandBuffers> Prepare(const driver::Submission& submission)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<uint64_t> ReadTimeline();
  absl::StatusOr<uint64_t> ReadTimelineAndRetire();

  const Context& context_;
  const uint32_t index_;
  VkQueue queue_ = VK_NULL_HANDLE;
  const Owned<VkSemaphore> timeline_;
  std::atomic<uint64_t> submitted_ = 0;
  // A ticket that is known to be complete; not always the highest.
  std::atomic<uint64_t> completed_ = 0;

  driver::Mutex mutex_;
  Workshop workshop_ ABSL_GUARDED_BY(mutex_);
  RecordingPool pool_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_QUEUE_H_
