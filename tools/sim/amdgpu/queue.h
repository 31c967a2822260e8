// The packet processor of one AQL queue.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_QUEUE_H_
#define HALYARD_TOOLS_SIM_AMDGPU_QUEUE_H_

#include <hsa/amd_hsa_queue.h>
#include <linux/kfd_ioctl.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tools/sim/amdgpu/dispatch.h"
#include "tools/sim/amdgpu/exceptions.h"
#include "tools/sim/amdgpu/gpu.h"
#include "tools/sim/amdgpu/packet.h"

namespace halyard::sim::amdgpu {

// Needs the machine's lock. What processes packets throws `BadPacket` and `isa::Fault`.
class Queue {
 public:
  // Throws `Refusal`.
  Queue(Gpu& gpu, const kfd_ioctl_create_queue_args& args, uint32_t doorbell_index);

  // Takes note of a write to the doorbell, and says whether there was one.
  bool CollectDoorbell();

  // Launches packets, and completes barriers, until one must wait. Says whether anything happened.
  bool Advance();

  // Completes one of `running()`, whose kernel has finished.
  void Complete(const Dispatch& dispatch);

  // Stops for good, and tells ROCr why.
  void Fail(QueueError error);

  void Suspend(bool suspended) { suspended_ = suspended; }
  void MarkAsApplications() { is_applications_ = true; }

  Gpu& gpu() const { return gpu_; }
  const Exceptions& exceptions() const { return exceptions_; }
  uint64_t address() const { return address_; }  // Of its hsa_queue_t.
  uint32_t doorbell_index() const { return doorbell_index_; }
  uint64_t next_id() const { return next_id_; }
  bool is_applications() const { return is_applications_; }  // Rather than ROCr's own.
  bool is_alive() const { return !stopped_ && !gpu_.faulted; }
  bool can_run() const { return is_alive() && !suspended_ && !gpu_.paused; }
  const std::vector<std::unique_ptr<Dispatch>>& running() const { return running_; }

 private:
  struct Barrier {
    Packet packet;
    PacketKind kind;
    uint64_t start_ticks;
  };

  amd_queue_t& Shared() const { return *gpu_.At<amd_queue_t>(address_); }
  Packet& NextSlot() const;
  bool Fetch();
  bool Launch();
  bool HasScratchFor(const hsa_kernel_dispatch_packet_t& packet);
  bool AwaitsRuntime();
  void AskRuntime(uint32_t code);
  bool IsSatisfied(const Barrier& barrier) const;
  void Finish(const Packet& packet, uint64_t start_ticks);

  Gpu& gpu_;
  uint64_t address_;
  uint64_t ring_address_;
  uint32_t ring_packets_;
  uint32_t doorbell_index_;
  Exceptions exceptions_;

  uint64_t next_id_ = 0;
  uint64_t rung_end_ = 0;             // One past the highest index that the doorbell was given.
  bool reads_past_doorbell_ = false;  // Until it next runs dry.
  std::optional<Packet> fetched_;     // The next packet, from when its header was first valid.
  std::vector<std::byte> preloaded_;  // Its `PreloadedKernargs` at that time.
  std::optional<Barrier> barrier_;    // Launched, and holding back all later packets.
  std::vector<std::unique_ptr<Dispatch>> running_;
  bool asked_runtime_ = false;
  bool suspended_ = false;
  bool stopped_ = false;
  bool is_applications_ = false;
};

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_QUEUE_H_
