#include "cts/sim/amdgpu/dispatch.h"

#include <algorithm>

#include "cts/sim/text.h"

namespace halyard::sim::amdgpu {
namespace {

// The start of a kernel's descriptor.
struct SegmentSizes {
  uint32_t group_bytes;
  uint32_t private_bytes;
  uint32_t kernarg_bytes;
};

}  // namespace

Dispatch::Dispatch(Gpu& gpu, const Packet& packet, uint64_t queue_address, uint64_t id)
    : packet_(packet), gpu_(gpu), id_(id), grid_(Describe(queue_address), *this) {
  gpu.cache.Acquire(packet.acquire_scope());
  const auto address = reinterpret_cast<uint64_t>(packet.dispatch.kernarg_address);
  if (const Allocation* home = gpu.memory.Find(gpu.index, address)) gpu.cache.Bypass(*home);
  kernargs_ = ReadKernargs();
  if (gpu.cache.AreKernargsStale(address, kernargs_)) {
    throw isa::Fault(isa::Fault::Kind::kViolation,
                     "the kernargs were rewritten with no acquire fence since");
  }
}

void Dispatch::CheckKernargsAreUnchanged() const {
  const std::vector<std::byte> now = ReadKernargs();
  if (now == kernargs_) return;
  const auto offset = std::ranges::mismatch(now, kernargs_).in1 - now.begin();
  throw isa::Fault(isa::Fault::Kind::kViolation,
                   Text("byte ", offset, " of the kernargs changed before the dispatch completed"));
}

isa::Launch Dispatch::Describe(uint64_t queue_address) {
  isa::Launch launch = LaunchOf(packet_.dispatch, gpu_.card);
  launch.packet_address = reinterpret_cast<uint64_t>(&packet_);
  launch.queue_address = queue_address;
  launch.dispatch_id = id_;
  launch.seed = gpu_.random();
  return launch;
}

std::vector<std::byte> Dispatch::ReadKernargs() const {
  const uint32_t size = gpu_.At<SegmentSizes>(packet_.dispatch.kernel_object)->kernarg_bytes;
  if (size == 0) return {};
  const auto address = reinterpret_cast<uint64_t>(packet_.dispatch.kernarg_address);
  const std::byte* bytes = gpu_.At<std::byte>(address, size);
  return {bytes, bytes + size};
}

isa::Region Dispatch::Find(uint64_t address) {
  const auto packet_address = reinterpret_cast<uint64_t>(&packet_);
  if (address - packet_address < sizeof(packet_)) {
    return {.address = packet_address,
            .size = sizeof(packet_),
            .bytes = {std::shared_ptr<void>(), reinterpret_cast<std::byte*>(&packet_)}};
  }
  const std::lock_guard lock(gpu_.mutex);
  const Allocation* allocation = gpu_.memory.Find(gpu_.index, address);
  return allocation == nullptr ? isa::Region() : gpu_.cache.Reach(gpu_.index, *allocation, address);
}

}  // namespace halyard::sim::amdgpu
