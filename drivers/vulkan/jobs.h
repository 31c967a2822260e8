// The command buffers of one recording, each of which is submitted as a job of its own.

#ifndef HALYARD_DRIVERS_VULKAN_JOBS_H_
#define HALYARD_DRIVERS_VULKAN_JOBS_H_

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <span>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "drivers/vulkan/context.h"

namespace halyard::vulkan {

// The command buffers belong to the pool, and are kept for the next recording. Not thread-safe.
class Jobs {
 public:
  Jobs(const Context& context, VkCommandPool pool) : context_(context), pool_(pool) {}

  std::span<const VkCommandBuffer> handles() const { return {handles_.data(), count_}; }
  // The command buffer that is being recorded.
  VkCommandBuffer last() const { return handles_[count_ - 1]; }

  // Starts the first job. There must be none.
  absl::Status Begin(VkCommandBufferUsageFlags usage);
  // Ends the last job and starts another, in which nothing is bound.
  absl::Status Cut();
  absl::Status End();

  // Resets the command buffers, which must not be running.
  void Clear();

 private:
  absl::Status BeginNext();

  const Context& context_;
  const VkCommandPool pool_;
  VkCommandBufferUsageFlags usage_ = 0;
  absl::InlinedVector<VkCommandBuffer, 1> handles_;
  size_t count_ = 0;  // The number of `handles_` that are in use.
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_JOBS_H_
