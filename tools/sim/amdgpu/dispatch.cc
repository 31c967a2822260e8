#include "tools/sim/amdgpu/dispatch.h"

#include <algorithm>

#include "tools/sim/amdgpu/isa/descriptor.h"
#include "tools/sim/amdgpu/isa/fail.h"

namespace halyard::sim::amdgpu {
namespace {

uint64_t KernargAddress(const Packet& packet) {
  return reinterpret_cast<uint64_t>(packet.dispatch.kernarg_address);
}

std::vector<std::byte> Read(const Gpu& gpu, uint64_t address, uint64_t size) {
  if (size == 0) return {};
  const std::byte* bytes = gpu.At<std::byte>(address, size);
  return {bytes, bytes + size};
}

}  // namespace

std::vector<std::byte> PreloadedKernargs(const Gpu& gpu, const Packet& packet) {
  const uint64_t address = packet.dispatch.kernel_object;
  if (packet.type() != HSA_PACKET_TYPE_KERNEL_DISPATCH || address % sizeof(isa::Descriptor) != 0) {
    return {};
  }
  try {
    const auto& descriptor = *gpu.At<isa::Descriptor>(address);
    return Read(gpu, KernargAddress(packet) + sizeof(uint32_t) * descriptor.first_preloaded_word(),
                sizeof(uint32_t) * descriptor.preloaded_words());
  } catch (const isa::Fault&) {
    return {};  // A bad address is reported once it is the packet's turn.
  }
}

Dispatch::Dispatch(Gpu& gpu, const Packet& packet, uint64_t queue_address, uint64_t id)
    : packet_(packet), gpu_(gpu), id_(id), grid_(Describe(queue_address), *this) {
  const uint64_t address = KernargAddress(packet);
  if (const Allocation* home = gpu.memory.Find(gpu.index, address)) gpu.cache.Bypass(*home);
  kernargs_ = ReadKernargs();
  if (gpu.fences.AreKernargsStale(address, kernargs_)) {
    isa::Violation("the kernargs were rewritten with no acquire fence since");
  }
}

void Dispatch::CheckKernargsAreUnchanged() const {
  const std::vector<std::byte> now = ReadKernargs();
  if (now == kernargs_) return;
  const auto offset = std::ranges::mismatch(now, kernargs_).in1 - now.begin();
  isa::Violation("byte ", offset, " of the kernargs changed before the dispatch completed");
}

isa::Launch Dispatch::Describe(uint64_t queue_address) {
  isa::Launch launch = LaunchOf(packet_.dispatch, gpu_.card);
  launch.packet_address = reinterpret_cast<uint64_t>(&packet_);
  launch.queue_address = queue_address;
  launch.dispatch_id = id_;
  launch.unfenced = gpu_.fences.Unfenced();
  launch.seed = gpu_.random();
  return launch;
}

std::vector<std::byte> Dispatch::ReadKernargs() const {
  const auto& descriptor = *gpu_.At<isa::Descriptor>(packet_.dispatch.kernel_object);
  return Read(gpu_, KernargAddress(packet_), descriptor.kernarg_bytes);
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
