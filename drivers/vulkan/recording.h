// A command buffer with all that it needs while it runs.

#ifndef HALYARD_DRIVERS_VULKAN_RECORDING_H_
#define HALYARD_DRIVERS_VULKAN_RECORDING_H_

#include <vulkan/vulkan_core.h>

#include <cstdint>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "drivers/vulkan/argument_pool.h"
#include "drivers/vulkan/builtins.h"
#include "drivers/vulkan/context.h"
#include "drivers/vulkan/encoder.h"
#include "halyard/driver/commands.h"

namespace halyard::vulkan {

// What the recordings of one queue share. One thread at a time may use any of them.
struct RecordingResources {
  const Context& context;
  Owned<VkCommandPool> command_pool;
  ArgumentPool arguments;
  Encoder encoder;
};

// Nothing may change it while it runs. Its command buffer and arguments last as long as the
// resources, so it is used again rather than destroyed.
class Recording {
 public:
  explicit Recording(RecordingResources& resources) : resources_(resources) {}

  VkCommandBuffer handle() const { return target_.commands; }

  // These three replace what it held.
  absl::Status Record(const driver::CommandList& list, const driver::Bindings& bindings,
                      VkCommandBufferUsageFlags usage);
  // Records what `running.Rebind(list, bindings)` would do, to happen in the order of the queue.
  absl::Status RecordRebind(const Recording& running, const driver::CommandList& list,
                            const driver::Bindings& bindings);
  absl::Status RecordNative(absl::AnyInvocable<void(void* stream)>& native);

  // For kernels that read their arguments from memory: replaces all of those, or only the slots.
  void WriteArguments(const driver::CommandList& list, const driver::Bindings& bindings);
  void Rebind(const driver::CommandList& list, const driver::Bindings& bindings);

  // Gives up the commands and their memory.
  void Clear();

 private:
  absl::Status Begin(const ResourceNeeds& needs, VkCommandBufferUsageFlags usage);
  absl::Status GrowPools(const ResourceNeeds& needs);
  absl::Status End();

  RecordingResources& resources_;
  Target target_;
  bool is_clear_ = true;
  ResourceNeeds capacity_;  // Of the two pools.
  Owned<VkDescriptorPool> descriptors_;
  Owned<VkQueryPool> queries_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_RECORDING_H_
