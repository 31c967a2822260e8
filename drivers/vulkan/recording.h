// The command buffers of a list, and the resources that they need while they run.

#ifndef HALYARD_DRIVERS_VULKAN_RECORDING_H_
#define HALYARD_DRIVERS_VULKAN_RECORDING_H_

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <span>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "drivers/vulkan/argument_pool.h"
#include "drivers/vulkan/builtins.h"
#include "drivers/vulkan/context.h"
#include "drivers/vulkan/encoder.h"
#include "drivers/vulkan/jobs.h"
#include "halyard/driver/commands.h"

namespace halyard::vulkan {

// The resources that the recordings of one queue and family share. Only one thread at a time may
// use them.
struct RecordingResources {
  const Context& context;
  Owned<VkCommandPool> command_pool;
  ArgumentPool arguments;
  Encoder encoder;
};

// A recording must not be changed while it runs. Its command buffers and arguments last as long as
// the `RecordingResources`, so it is reused rather than destroyed.
class Recording {
 public:
  explicit Recording(RecordingResources& resources)
      : resources_(resources), jobs_(resources.context, resources.command_pool.get()) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  // Only `Record` may make more than one.
  std::span<const VkCommandBuffer> jobs() const { return jobs_.handles(); }

  // `Record`, `RecordRebind` and `RecordNative` each replace the previous content.
  absl::Status Record(const driver::CommandList& list, const driver::Bindings& bindings,
                      VkCommandBufferUsageFlags usage);
  // Records a copy that has the effect of `running.Rebind(list, bindings)`, in queue order.
  absl::Status RecordRebind(const Recording& running, const driver::CommandList& list,
                            const driver::Bindings& bindings);
  absl::Status RecordNative(absl::AnyInvocable<void(void* stream)>& native);

  // For kernels that read their arguments from memory, `WriteArguments` replaces all the arguments,
  // and `Rebind` only those that refer to slots.
  void WriteArguments(const driver::CommandList& list, const driver::Bindings& bindings);
  void Rebind(const driver::CommandList& list, const driver::Bindings& bindings);

  // Resets the command buffers and releases the argument memory.
  void Clear();

 private:
  absl::Status Begin(const ResourceNeeds& needs, VkCommandBufferUsageFlags usage);
  absl::Status GrowPools(const ResourceNeeds& needs);

  RecordingResources& resources_;
  Jobs jobs_;
  Target target_ = {.jobs = &jobs_};
  ResourceNeeds capacity_;  // The sizes of `descriptors_` and `queries_`.
  Owned<VkDescriptorPool> descriptors_;
  Owned<VkQueryPool> queries_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_RECORDING_H_
