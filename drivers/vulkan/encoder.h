// Translates a command list into Vulkan commands.

#ifndef HALYARD_DRIVERS_VULKAN_ENCODER_H_
#define HALYARD_DRIVERS_VULKAN_ENCODER_H_

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "drivers/vulkan/argument_pool.h"
#include "drivers/vulkan/builtins.h"
#include "drivers/vulkan/context.h"
#include "drivers/vulkan/executable.h"
#include "drivers/vulkan/jobs.h"
#include "halyard/driver/commands.h"

namespace halyard::vulkan {

// The resources that a command list needs besides a command buffer.
struct ResourceNeeds {
  static ResourceNeeds Of(const driver::CommandList& list);

  // Covers the list's arguments, followed by the patterns of its fills.
  uint64_t argument_bytes = 0;
  uint32_t descriptor_sets = 0;
  uint32_t descriptors = 0;
  uint32_t queries = 0;
};

// Returns true if the transfer-only family can run `list`: it has only copies and fills that need
// no kernel, on the driver's own buffers. That family can neither reset nor copy out a timestamp.
bool SuitsCopyFamily(const driver::CommandList& list, const driver::Bindings& bindings);

// The jobs that are being recorded, and resources that satisfy their list's `ResourceNeeds`.
struct Target {
  Jobs* jobs = nullptr;
  ArgumentBlock arguments = {};
  VkDescriptorPool descriptors = VK_NULL_HANDLE;
  VkQueryPool queries = VK_NULL_HANDLE;
};

// Every list ends with a barrier for the host and for later work on its queue, so none starts with
// one. A cut between jobs needs no barrier of its own, since barriers order all that a queue is
// given. An encoder reuses its scratch memory between lists, and is not thread-safe.
class Encoder {
 public:
  Encoder(const Context& context, Builtins& builtins, Family family);

  // The caller writes the list's arguments to the start of `target.arguments`.
  absl::Status Encode(const Target& target, const driver::CommandList& list,
                      const driver::Bindings& bindings);

  // Encodes a copy of the first `size_bytes` of `target.arguments` to `to`.
  void EncodeUpdate(const Target& target, const ArgumentBlock& to, uint64_t size_bytes);

  // Encodes a barrier that orders all kinds of commands, and host accesses.
  void EncodeFullBarrier(const Target& target);

 private:
  absl::Status Add(const driver::FillCommand& fill);
  absl::Status Add(const driver::CopyCommand& copy);
  absl::Status Add(const driver::DispatchCommand& dispatch);
  absl::Status Add(const driver::TimestampCommand& timestamp);

  // Counts a command with this much work, after starting a new job if the last has no room for it.
  absl::Status MakeRoom(uint64_t work);
  absl::Status CutJob();

  absl::Status FillWithKernel(const driver::Range& to, uint64_t pattern);
  absl::Status WidenTimestamp(uint64_t address);
  void Bind(const Pipeline& pipeline);
  absl::Status BindDescriptors(const Kernel& kernel, const driver::DispatchCommand& dispatch);
  void Push(const Kernel& kernel, const driver::DispatchCommand& dispatch);
  void Barrier(VkPipelineStageFlags before, VkPipelineStageFlags after);

  const Context& context_;
  const Symbols& vk_;
  Builtins& builtins_;
  const VkPipelineStageFlags all_stages_;  // Those that the family has, and the host.
  const uint64_t max_job_work_;
  const uint64_t max_transfer_bytes_;

  // The list that is being encoded, and the progress through it.
  Target target_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;  // The last of the target's jobs.
  uint64_t job_work_ = 0;
  const driver::CommandList* list_ = nullptr;
  driver::Bindings bindings_;
  uint64_t next_pattern_offset_ = 0;
  uint32_t next_query_ = 0;
  const Pipeline* bound_ = nullptr;
  // The descriptors that are bound for `bound_`.
  std::vector<VkDescriptorBufferInfo> buffers_;

  std::vector<VkWriteDescriptorSet> writes_;
  std::vector<std::byte> push_constants_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_ENCODER_H_
