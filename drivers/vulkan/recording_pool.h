// The recordings of one queue and family, which are reused as its work completes.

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

// The pool grows to the most that was ever in flight, and then never allocates. Not thread-safe.
class RecordingPool {
 public:
  // Determines the commands of a single dispatch whose kernel reads its arguments from memory.
  // Engines repeat such dispatches, and an idle recording with the same signature is reused as is.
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

  // Entries are spliced between lists, so their addresses never change.
  using Entries = std::list<Entry>;

  explicit RecordingPool(RecordingResources& resources) : resources_(resources) {}

  // Makes the recordings of all tickets up to `completed` idle.
  void Retire(uint64_t completed);
  bool has_idle() const { return !blank_.empty() || !kept_.empty(); }

  // Returns a recording of `submission`, to be submitted once.
  absl::StatusOr<const Recording*> Record(const driver::Submission& submission);
  // Returns a recording that stays in use until `ticket` is retired.
  Recording& Acquire(uint64_t ticket);

  // `MoveIdleTo` appends one idle entry to `to`. `Recycle` takes back all of `from`, none of which
  // may be running.
  void MoveIdleTo(Entries& to);
  void Recycle(Entries& from);

 private:
  RecordingResources& resources_;
  Entries running_;  // In the order of their tickets.
  Entries kept_;     // Idle entries that have a signature, the latest first.
  Entries blank_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_RECORDING_POOL_H_
