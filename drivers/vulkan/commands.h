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

// The command buffers of one submission, in the order in which they run.
struct CommandBuffers {
  void Add(VkCommandBuffer handle) { handles[count++] = handle; }

  std::array<VkCommandBuffer, 2> handles = {};
  uint32_t count = 0;
};

// Keeps one recording for each queue that has run the list. When the binding table changes, it
// takes the first of these options that applies:
//
// - If only pointers in memory-resident kernel arguments differ, it rewrites those pointers:
//   at once if the recording is idle, and otherwise with a copy that runs ahead of it.
// - If the recording is idle, it records the list again.
// - Otherwise it makes a separate recording for this one submission.
class CompiledCommands final : public driver::CompiledCommands {
 public:
  CompiledCommands(const driver::CommandList& list, std::span<const std::unique_ptr<Queue>> queues);
  ~CompiledCommands() override;

  // Returns the ticket of the last submission that used the recording of `queue`, or 0.
  uint64_t last_ticket(size_t queue) const { return instances_[queue].last_ticket; }

  // Returns the command buffers to submit. `pool` and `completed` are the recording pool and the
  // highest complete ticket of `queue`. Different queues may call this concurrently.
  absl::StatusOr<CommandBuffers> Prepare(size_t queue, RecordingPool& pool, uint64_t completed,
                                         const driver::Submission& submission);

  // Discards the recording of `queue`. Called if the result of `Prepare` was not submitted.
  void Forget(size_t queue) { instances_[queue].is_recorded = false; }

 private:
  struct Instance {
    Queue* queue = nullptr;
    RecordingPool::Entries entry = {};  // Holds at most one entry.
    bool is_recorded = false;
    uint64_t last_ticket = 0;
    // The binding table that the recording holds once all submitted work is done.
    std::vector<reference::Binding> ranges = {};
    std::vector<uint64_t> buffer_serials = {};  // One for each of `recorded_slots_`.
  };

  bool Fits(const Instance& instance, const driver::Bindings& bindings) const;

  // The slots whose bindings are written into the Vulkan commands themselves.
  std::vector<uint32_t> recorded_slots_;
  std::vector<Instance> instances_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_COMMANDS_H_
