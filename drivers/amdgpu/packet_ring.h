// An HSA queue: a ring of packets, and the doorbell that tells the GPU of new ones.

#ifndef HALYARD_DRIVERS_AMDGPU_PACKET_RING_H_
#define HALYARD_DRIVERS_AMDGPU_PACKET_RING_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "drivers/amdgpu/context.h"
#include "drivers/amdgpu/packet.h"

namespace halyard::amdgpu {

// Packets are staged on the host first, so there may be more than fit in the ring. Not thread-safe.
class PacketRing {
 public:
  // At most this many packets may follow each other without the barrier bit. A running kernel reads
  // its own packet, which the read index may have passed, and this limit bounds by how far.
  static constexpr uint32_t kLongestOverlap = 512;

  explicit PacketRing(const Context& context) : context_(context) {}
  PacketRing(const PacketRing&) = delete;
  PacketRing& operator=(const PacketRing&) = delete;
  ~PacketRing() { Stop(); }

  absl::Status Create();

  // Stops the queue. Once this returns, none of its work runs. The ring must not be used again.
  void Stop();

  // Returns the queue to the pool for a later device. All its packets must have finished, and the
  // ring must not be used again.
  void GiveBack();

  // Returns true if a profiler intercepts the queue. A profiler copies packets when the doorbell
  // rings, so it never sees one that a kernel completes later.
  bool IsIntercepted() const;

  // Stages copies of `packets`, which may be changed until the next call of `Stage` or `Flush`.
  std::span<Packet> Stage(std::span<const Packet> packets);
  Packet& Stage(const Packet& packet) { return staged_.emplace_back(packet); }

  // Returns the address in the ring that the packet `staged` will have.
  uint64_t SlotAddress(const Packet& staged) const;

  // Hands the GPU as many staged packets as fit, with one doorbell. A packet with `kHeldHeader` is
  // never separated from the one before it.
  void Flush();

  bool has_staged() const { return !staged_.empty(); }
  hsa_queue_t* queue() const { return queue_; }

 private:
  Packet* Slot(uint64_t id) const {
    return static_cast<Packet*>(queue_->base_address) + (id & (queue_->size - 1));
  }

  const Context& context_;
  hsa_queue_t* queue_ = nullptr;
  std::vector<Packet> staged_;
  size_t flushed_ = 0;    // The number of staged packets that are already in the ring.
  uint64_t next_id_ = 0;  // The write index.
  uint64_t end_id_ = 0;   // The slots of packets before this one are known to be free.
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_PACKET_RING_H_
