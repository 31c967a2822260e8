// A kernel dispatch between its launch and its completion.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_DISPATCH_H_
#define HALYARD_TOOLS_SIM_AMDGPU_DISPATCH_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tools/sim/amdgpu/gpu.h"
#include "tools/sim/amdgpu/isa/grid.h"
#include "tools/sim/amdgpu/packet.h"

namespace halyard::sim::amdgpu {

// The arguments that the packet processor itself reads for a kernel, if the packet has one.
std::vector<std::byte> PreloadedKernargs(const Gpu& gpu, const Packet& packet);

// Needs the machine's lock, but for `Step`. Everything may throw `isa::Fault`.
class Dispatch : private isa::GlobalMemory {
 public:
  // `id` is the packet's index in the queue whose amd_queue_t is at `queue_address`.
  Dispatch(Gpu& gpu, const Packet& packet, uint64_t queue_address, uint64_t id);

  // Runs a slice, and says whether the kernel has finished.
  bool Step() { return grid_.Step(); }

  void CheckKernargsAreUnchanged() const;

  const Packet& packet() const { return packet_; }
  const isa::ByteRanges& written() const { return grid_.written(); }
  uint64_t id() const { return id_; }
  uint64_t start_ticks() const { return start_ticks_; }

 private:
  isa::Launch Describe(uint64_t queue_address);
  std::vector<std::byte> ReadKernargs() const;
  isa::Region Find(uint64_t address) override;

  Packet packet_;  // The kernel reads this copy, since the ring's slot is free at once.
  Gpu& gpu_;
  uint64_t id_;
  uint64_t start_ticks_ = isa::RealTimeTicks();
  std::vector<std::byte> kernargs_;
  isa::Grid grid_;
};

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_DISPATCH_H_
