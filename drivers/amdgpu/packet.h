// AQL packets: the 64-byte commands that a GPU's packet processor reads from a ring.

#ifndef HALYARD_DRIVERS_AMDGPU_PACKET_H_
#define HALYARD_DRIVERS_AMDGPU_PACKET_H_

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

namespace halyard::amdgpu {

// Holds any kind of packet, since all have the header and the completion signal in the same places.
using Packet = hsa_kernel_dispatch_packet_t;

// How a packet is ordered with those around it.
struct Ordering {
  bool barrier = true;  // True if the packet waits until all earlier ones are complete.
  hsa_fence_scope_t acquire = HSA_FENCE_SCOPE_NONE;
  hsa_fence_scope_t release = HSA_FENCE_SCOPE_NONE;
};

constexpr uint16_t Header(hsa_packet_type_t type, const Ordering& ordering) {
  return static_cast<uint16_t>(type << HSA_PACKET_HEADER_TYPE |
                               int{ordering.barrier} << HSA_PACKET_HEADER_BARRIER |
                               ordering.acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                               ordering.release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE);
}

// The packet processor stops at such a header until someone replaces it.
inline constexpr uint16_t kHeldHeader = Header(HSA_PACKET_TYPE_INVALID, {.barrier = false});

// Returns the first four bytes of `packet`. Storing them hands the packet to the GPU.
constexpr uint32_t FirstWord(const Packet& packet) {
  return packet.header | uint32_t{packet.setup} << 16;
}

inline void SetKernargs(Packet& packet, uint64_t address) {
  packet.kernarg_address = reinterpret_cast<void*>(address);
}

// Returns a dispatch packet with no group or private memory.
inline Packet DispatchPacket(uint64_t descriptor, const std::array<uint32_t, 3>& workgroups,
                             const std::array<uint32_t, 3>& workgroup_size, uint64_t kernargs,
                             const Ordering& ordering) {
  Packet packet = {};
  packet.header = Header(HSA_PACKET_TYPE_KERNEL_DISPATCH, ordering);
  packet.setup = 3 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS;
  packet.workgroup_size_x = static_cast<uint16_t>(workgroup_size[0]);
  packet.workgroup_size_y = static_cast<uint16_t>(workgroup_size[1]);
  packet.workgroup_size_z = static_cast<uint16_t>(workgroup_size[2]);
  packet.grid_size_x = workgroups[0] * workgroup_size[0];
  packet.grid_size_y = workgroups[1] * workgroup_size[1];
  packet.grid_size_z = workgroups[2] * workgroup_size[2];
  packet.kernel_object = descriptor;
  SetKernargs(packet, kernargs);
  return packet;
}

// Returns a packet that blocks the queue until all `signals`, at most five, are zero.
inline Packet BarrierPacket(std::span<const hsa_signal_t> signals, const Ordering& ordering) {
  hsa_barrier_and_packet_t packet = {};
  packet.header = Header(HSA_PACKET_TYPE_BARRIER_AND, ordering);
  std::ranges::copy(signals, packet.dep_signal);
  return std::bit_cast<Packet>(packet);
}

// Returns a packet that blocks the queue until `signal` is below `value`. It needs
// `Agent::has_barrier_value`. No other condition is known to work in the firmware.
inline Packet BarrierValuePacket(hsa_signal_t signal, hsa_signal_value_t value) {
  hsa_amd_barrier_value_packet_t packet = {};
  packet.header.header = Header(HSA_PACKET_TYPE_VENDOR_SPECIFIC, {});
  packet.header.AmdFormat = HSA_AMD_PACKET_TYPE_BARRIER_VALUE;
  packet.signal = signal;
  packet.value = value;
  packet.mask = INT64_MAX;
  packet.cond = HSA_SIGNAL_CONDITION_LT;
  return std::bit_cast<Packet>(packet);
}

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_PACKET_H_
