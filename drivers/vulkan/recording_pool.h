// The recordings of one queue, used again as its work completes.

#ifndef HALYARD_DRIVERS_VULKAN_RECORDING_POOL_H_
#define HALYARD_DRIVERS_VULKAN_RECORDING_POOL_H_

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstdint>
#include <list>
#include <optional>

#include "absl/status/statusor.h"
#include "drivers/vulkan/recording.h"
#include "halyard/driver/queue.h"

namespace halyard::vulkan {

// It grows to the most that was ever in flight, and then never allocates. Not thread-safe.
class RecordingPool {
 public:
  // All that the commands of a lone dispatch depend on, if its kernel reads its arguments from
  // memory. Engines repeat such dispatches, and one that is found again needs no recording.
  struct Signature {
    uint64_t pipeline_serial;
    std::array<uint32_t, 3> workgroups;

    friend bool operator==(const Signature&, const Signature&) = default;
  };

  struct Entry {
    explicit Entry(RecordingResources& resources) : recording(resources) {}

    Recording recording;
    uint64_t ticket = 0;
    std::optional<Signature> signature;
  };

  // Entries move between lists, and never in memory.
  using Entries = std::list<Entry>;

  explicit RecordingPool(RecordingResources& resources) : resources_(resources) {}

  // Takes back what ran up to this ticket.
  void Retire(uint64_t completed);
  bool has_idle() const { return !blank_.empty() || !kept_.empty(); }

  // The commands for a submission, good for this once.
  absl::StatusOr<VkCommandBuffer> Record(const driver::Submission& submission);
  // A recording for the submission with this ticket.
  Recording& Acquire(uint64_t ticket);

  // Moves one entry to the end of `to`, or all of `from` back, which must not be running.
  void MoveIdleTo(Entries& to);
  void Recycle(Entries& from);

 private:
  RecordingResources& resources_;
  Entries running_;  // In the order of their tickets.
  Entries kept_;     // Idle with a signature, the latest first.
  Entries blank_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_RECORDING_POOL_H_
