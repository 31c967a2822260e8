// AQL packets, and which of them a card accepts.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_PACKET_H_
#define HALYARD_TOOLS_SIM_AMDGPU_PACKET_H_

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cstdint>

#include "tools/sim/amdgpu/isa/grid.h"
#include "tools/sim/amdgpu/settings.h"

namespace halyard::sim::amdgpu {

// The vendor's packet that runs a buffer of PM4 commands. No public header has it.
struct Pm4Packet {
  static constexpr uint8_t kFormat = 1;

  hsa_amd_vendor_packet_header_t header;
  uint32_t jump;
  uint32_t address_low;
  uint32_t address_high;
  uint32_t control;  // The low 20 bits are the buffer's size in words.
};

union alignas(64) Packet {
  hsa_packet_type_t type() const { return static_cast<hsa_packet_type_t>(header & 0xff); }
  bool has_barrier_bit() const { return (header >> HSA_PACKET_HEADER_BARRIER & 1) != 0; }
  uint32_t acquire_scope() const { return header >> HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE & 3; }
  uint32_t release_scope() const { return header >> HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE & 3; }

  // Every type has it in the same place.
  hsa_signal_t completion_signal() const { return dispatch.completion_signal; }

  uint16_t header;
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier;  // Barrier-OR has the same layout.
  hsa_amd_barrier_value_packet_t barrier_value;
  Pm4Packet pm4;
};
static_assert(sizeof(Packet) == 64);

enum class PacketKind { kDispatch, kBarrierAnd, kBarrierOr, kBarrierValue, kPm4 };

// Throws `BadPacket` if the packet's own fields are wrong, or `card` cannot run it.
PacketKind CheckPacket(const Packet& packet, const Card& card);

// For a dispatch that has passed the check. Where the packet came from is left out.
isa::Launch LaunchOf(const hsa_kernel_dispatch_packet_t& packet, const Card& card);

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_PACKET_H_
