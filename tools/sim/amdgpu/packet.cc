#include "tools/sim/amdgpu/packet.h"

#include "tools/sim/amdgpu/error.h"
#include "tools/sim/amdgpu/topology.h"

namespace halyard::sim::amdgpu {
namespace {

isa::Target TargetOf(const Card& card) {
  if (card.processor == "gfx908") return isa::Target::kGfx908;
  if (card.processor == "gfx90a") return isa::Target::kGfx90a;
  if (card.processor == "gfx942") return isa::Target::kGfx942;
  if (card.processor == "gfx950") return isa::Target::kGfx950;
  throw BadPacket(QueueError::kIllegalInstruction, "there is no interpreter for ", card.processor);
}

void CheckDispatch(const hsa_kernel_dispatch_packet_t& packet, const Card& card) {
  const isa::Launch launch = LaunchOf(packet, card);
  if (packet.setup < 1 || packet.setup > 3) {
    throw BadPacket(QueueError::kDimensions, "a dispatch has ", packet.setup, " dimensions");
  }
  uint64_t work_items = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const uint32_t grid = launch.grid_size[axis];
    const uint32_t workgroup = launch.workgroup_size[axis];
    if (workgroup == 0 || grid < workgroup || (axis >= packet.setup && grid != 1)) {
      throw BadPacket(QueueError::kDimensions, "axis ", axis, " of a dispatch with ", packet.setup,
                      " dimensions has ", grid, " work-items in workgroups of ", workgroup);
    }
    work_items *= workgroup;
  }
  if (work_items > 1024) {
    throw BadPacket(QueueError::kWorkgroupSize, "a workgroup has ", work_items, " work-items");
  }
  if (packet.group_segment_size > kLdsBytes) {
    throw BadPacket(QueueError::kGroupMemory, "a workgroup has ", packet.group_segment_size,
                    " bytes of LDS");
  }
  if (packet.kernel_object == 0 || packet.kernel_object % 64 != 0) {
    throw BadPacket(QueueError::kCode, "the kernel object is ", Hex{packet.kernel_object});
  }
  if (launch.kernarg_address % 16 != 0) {
    throw BadPacket(QueueError::kFormat, "the kernargs at ", Hex{launch.kernarg_address},
                    " are not aligned to 16 bytes");
  }
}

PacketKind CheckVendorPacket(const Packet& packet, const Card& card) {
  const uint32_t format = packet.pm4.header.AmdFormat;
  constexpr uint32_t kIndirectBuffer = 0x3f;
  if (format == Pm4Packet::kFormat && (packet.pm4.jump >> 8 & 0xff) == kIndirectBuffer) {
    return PacketKind::kPm4;
  }
  const bool has_barrier_value =
      card.version >= 90010 && card.version < 100000 && card.processor != "gfx90c";
  if (format != HSA_AMD_PACKET_TYPE_BARRIER_VALUE || !has_barrier_value) {
    throw BadPacket(QueueError::kVendorFormat, card.processor,
                    " has no such vendor packet of format ", format);
  }
  if (packet.barrier_value.cond > HSA_SIGNAL_CONDITION_GTE) {
    throw BadPacket(QueueError::kVendorFormat, "a barrier's condition is ",
                    packet.barrier_value.cond);
  }
  return PacketKind::kBarrierValue;
}

}  // namespace

PacketKind CheckPacket(const Packet& packet, const Card& card) {
  constexpr int kHeaderBits = HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE + 2;
  const bool is_well_formed = packet.acquire_scope() <= HSA_FENCE_SCOPE_SYSTEM &&
                              packet.release_scope() <= HSA_FENCE_SCOPE_SYSTEM &&
                              packet.header >> kHeaderBits == 0;
  if (is_well_formed) {
    switch (packet.type()) {
      case HSA_PACKET_TYPE_KERNEL_DISPATCH:
        CheckDispatch(packet.dispatch, card);
        return PacketKind::kDispatch;
      case HSA_PACKET_TYPE_BARRIER_AND:
        return PacketKind::kBarrierAnd;
      case HSA_PACKET_TYPE_BARRIER_OR:
        return PacketKind::kBarrierOr;
      case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
        return CheckVendorPacket(packet, card);
      default:
        break;
    }
  }
  throw BadPacket(QueueError::kFormat, "the header is ", Hex{packet.header});
}

isa::Launch LaunchOf(const hsa_kernel_dispatch_packet_t& packet, const Card& card) {
  return {
      .target = TargetOf(card),
      .workgroup_size = {packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z},
      .grid_size = {packet.grid_size_x, packet.grid_size_y, packet.grid_size_z},
      .private_segment_bytes = packet.private_segment_size,
      .group_segment_bytes = packet.group_segment_size,
      .kernel_object = packet.kernel_object,
      .kernarg_address = reinterpret_cast<uint64_t>(packet.kernarg_address),
  };
}

}  // namespace halyard::sim::amdgpu
