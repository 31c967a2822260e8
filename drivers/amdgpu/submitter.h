// Turns one queue's submissions into packets in its ring. A submission that does not fit in the
// packet ring or the kernarg ring waits in a backlog on the host, so nothing ever blocks.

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

// A device's submitters put markers into each other's rings, so one lock must cover them all.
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

  // Takes an HSA queue from the pool. It may be called again after an error.
  absl::Status Create();
  hsa_queue_t* queue() const { return ring_.queue(); }

  // Implements `driver::Queue::Submit`, with `waits` in place of the submission's own.
  absl::Status Submit(const driver::Submission& submission, const Dependencies& waits);

  // Implements `driver::Queue::MarkLastTicket`.
  void MarkLastTicket();

  // Moves as much of the backlog into the rings as fits.
  void DrainBacklog();
  bool has_backlog() const { return ring_.has_staged() || !backlog_.empty(); }

  // See `PacketRing::Stop`.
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
  Commands one_shot_;  // Encodes lists that were not compiled.
  uint64_t one_shot_ticket_ = 0;
  std::vector<Job> backlog_;
  size_t backlog_start_ = 0;    // The jobs before this index have been placed.
  uint64_t placed_ticket_ = 0;  // The last ticket whose packets are staged or in the ring.
  bool marks_early_ = false;
  Markers markers_;
  KernargRing kernargs_;
  PacketRing ring_;  // Declared last, so that the GPU stops before the other members are destroyed.
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_SUBMITTER_H_
