// Turns one queue's submissions into packets in its ring. Whatever finds no room, there or in the
// kernarg ring, waits on the host until `DrainBacklog` does, so nothing ever blocks.

#ifndef HALYARD_DRIVERS_AMDGPU_SUBMITTER_H_
#define HALYARD_DRIVERS_AMDGPU_SUBMITTER_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "drivers/amdgpu/commands.h"
#include "drivers/amdgpu/context.h"
#include "drivers/amdgpu/kernarg_ring.h"
#include "drivers/amdgpu/markers.h"
#include "drivers/amdgpu/packet_ring.h"
#include "drivers/amdgpu/timeline.h"
#include "halyard/driver/queue.h"

namespace halyard::amdgpu {

// A device's feeders put markers into each other's rings, so one lock must cover them all.
class Submitter {
 public:
  struct Dependency {
    Submitter* submitter = nullptr;
    uint64_t ticket = 0;
  };
  using Dependencies = absl::InlinedVector<Dependency, kQueueCount>;

  // `refusal` is as in `Execution`.
  Submitter(const Context& context, size_t index, const Timeline& timeline, uint64_t refusal);
  ~Submitter();

  // Takes an HSA queue. It may be called again after an error.
  absl::Status Create();
  hsa_queue_t* queue() const { return ring_.queue(); }

  // As `driver::Queue::Submit`, with `waits` in place of the submission's own.
  absl::Status Submit(const driver::Submission& submission, const Dependencies& waits);

  // As `driver::Queue::MarkLastTicket`.
  void MarkLastTicket();

  // Passes on what has been waiting, as far as there is room.
  void DrainBacklog();
  bool has_backlog() const { return ring_.has_staged() || !backlog_.empty(); }

  // As `PacketRing::Stop`.
  void Stop() { ring_.Stop(); }
  bool IsIntercepted() const { return ring_.IsIntercepted(); }

 private:
  struct Job {
    driver::Submission submission;
    Dependencies waits;
    uint64_t kernarg_bytes;
  };

  using WaitPackets = absl::InlinedVector<Packet, kQueueCount>;

  bool Place(const Job& job);
  bool MakeWaits(const Job& job, WaitPackets& packets);
  bool HasMarkerAfter(uint64_t ticket);
  bool AddMarker();

  const Context& context_;
  const size_t index_;
  const Timeline& timeline_;
  const uint64_t refusal_;
  Commands one_shot_;  // For lists that were not compiled.
  uint64_t one_shot_ticket_ = 0;
  std::vector<Job> backlog_;
  size_t backlog_start_ = 0;    // Those before it have been placed.
  uint64_t placed_ticket_ = 0;  // The last whose packets are staged or in the ring.
  bool marks_early_ = false;
  Markers markers_;
  KernargRing kernargs_;
  PacketRing ring_;  // Last, so that the GPU lets go of the rest before it is destroyed.
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_SUBMITTER_H_
