// Reusable command lists.

#ifndef HALYARD_DRIVERS_VULKAN_COMMANDS_H_
#define HALYARD_DRIVERS_VULKAN_COMMANDS_H_

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/vulkan/recording_pool.h"
#include "halyard/driver/commands.h"
#include "halyard/driver/queue.h"

namespace halyard::vulkan {

class Queue;

// What one submission runs, in this order.
struct CommandBuffers {
  void Add(VkCommandBuffer handle) { handles[count++] = handle; }

  std::array<VkCommandBuffer, 2> handles = {};
  uint32_t count = 0;
};

// Keeps one recording for each queue that has run the list. Given another table, it does the first
// of these that it can:
//
// - If only the pointers of kernels that read their arguments from memory differ, it writes those:
//   at once if the recording is idle, and otherwise with a copy that runs ahead of it.
// - If the recording is idle, it records it again.
// - It records the list for this one submission.
class CompiledCommands final : public driver::CompiledCommands {
 public:
  CompiledCommands(const driver::CommandList& list, std::span<const std::unique_ptr<Queue>> queues);
  ~CompiledCommands() override;

  // The ticket of the last submission to use the recording for this queue, or 0.
  uint64_t last_ticket(size_t queue) const { return instances_[queue].last_ticket; }

  // What to submit, given the queue's pool and its highest complete ticket. Each queue may call
  // this at the same time as the others.
  absl::StatusOr<CommandBuffers> Prepare(size_t queue, RecordingPool& pool, uint64_t completed,
                                         const driver::Submission& submission);

  // Called when what `Prepare` gave was not submitted after all.
  void Forget(size_t queue) { instances_[queue].is_recorded = false; }

 private:
  struct Instance {
    Queue* queue = nullptr;
    RecordingPool::Entries entry = {};  // At most one.
    bool is_recorded = false;
    uint64_t last_ticket = 0;
    // The table that it holds once all submitted work is done.
    std::vector<reference::Binding> ranges = {};
    std::vector<uint64_t> buffer_serials = {};  // For each of `recorded_slots_`.
  };

  bool Fits(const Instance& instance, const driver::Bindings& bindings) const;

  // The slots whose bindings are written into the Vulkan commands themselves.
  std::vector<uint32_t> recorded_slots_;
  std::vector<Instance> instances_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_COMMANDS_H_
