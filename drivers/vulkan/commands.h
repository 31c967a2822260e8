// Reusable command lists.

#ifndef HALYARD_DRIVERS_VULKAN_COMMANDS_H_
#define HALYARD_DRIVERS_VULKAN_COMMANDS_H_

#include <vulkan/vulkan_core.h>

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

// The command buffers of one submission.
struct CommandBuffers {
  std::span<const VkCommandBuffer> jobs = {};
  VkCommandBuffer update = VK_NULL_HANDLE;  // If set, it runs at the start of the first job.
};

// Keeps one recording for each queue and family that has run the list. When the binding table
// changes, it takes the first of these options that applies:
//
// - If only pointers in memory-resident kernel arguments differ, it rewrites those pointers:
//   at once if the recording is idle, and otherwise with a copy that runs ahead of it. On a device
//   that cuts lists into jobs, the buffers must not have grown so much that the cuts are too few.
// - If the recording is idle, it records the list again.
// - Otherwise it makes a separate recording for this one submission.
class CompiledCommands final : public driver::CompiledCommands {
 public:
  CompiledCommands(const Context& context, const driver::CommandList& list,
                   std::span<const std::unique_ptr<Queue>> queues);
  ~CompiledCommands() override;

  // Below, `lane` is the `Lane::index` of a queue and a family.

  // Returns the ticket of the last submission that used the recording of `lane`, or 0.
  uint64_t last_ticket(size_t lane) const { return instances_[lane].last_ticket; }

  // Returns the command buffers to submit. `pool` and `completed` are the recording pool and the
  // highest complete ticket of `lane`. Different queues may call this concurrently.
  absl::StatusOr<CommandBuffers> Prepare(size_t lane, RecordingPool& pool, uint64_t completed,
                                         const driver::Submission& submission);

  // Discards the recording of `lane`. Called if the result of `Prepare` was not submitted.
  void Forget(size_t lane) { instances_[lane].is_recorded = false; }

 private:
  struct Instance {
    Queue* queue = nullptr;
    Family family = Family::kCompute;
    RecordingPool::Entries entry = {};  // Holds at most one entry.
    bool is_recorded = false;
    uint64_t last_ticket = 0;
    // The binding table that the recording holds once all submitted work is done.
    std::vector<reference::Binding> ranges = {};
    std::vector<uint64_t> buffer_serials = {};  // One for each of `recorded_slots_`.
    // For each slot, the largest binding that the cuts suit. Empty if any does.
    std::vector<uint64_t> max_slot_bytes = {};
  };

  bool Fits(const Instance& instance, const driver::Bindings& bindings) const;

  // The slots whose bindings are written into the Vulkan commands themselves.
  std::vector<uint32_t> recorded_slots_;
  // By how much every slot can grow before the list has another job's work. 0 if it is never cut.
  const uint64_t spare_slot_bytes_;
  std::vector<Instance> instances_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_COMMANDS_H_
