#include "drivers/amdgpu/commands.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "drivers/amdgpu/buffer.h"
#include "halyard/driver/align.h"
#include "halyard/driver/errors.h"

namespace halyard::amdgpu {
namespace {

namespace builtin = amd::builtin;

// For fewer packets, the kernel that resolves references would cost more than it saves.
constexpr size_t kLeastPacketsOnDevice = 64;

// The ordering of a kernel that writes an `Instance`. It releases at system scope, because the
// packet processor itself reads the kernargs of kernels that preload them.
constexpr Ordering kUpdateOrdering = {.acquire = HSA_FENCE_SCOPE_SYSTEM,
                                      .release = HSA_FENCE_SCOPE_SYSTEM};

// Zero workgroup counts, with which `PatchDispatch` turns its packet into a barrier.
using NoWorkgroups = std::array<uint32_t, kKernargAlignment / sizeof(uint32_t)>;

reference::WorkgroupCountRef CountsAt(uint64_t address) {
  return reference::WorkgroupCountRef::From(
      reference::BufferRef::Make(reference::Kind::kPointer, address, 0, 0));
}

}  // namespace

// Fills an execution's kernargs from the front.
class Commands::Writer {
 public:
  Writer(std::byte* memory, uint32_t alignment)
      : next_(memory + (driver::AlignUp(AddressOf(memory), alignment) - AddressOf(memory))) {}

  template <typename T>
  std::byte* AppendAll(std::span<const T> items) {
    std::copy_n(std::as_bytes(items).data(), items.size_bytes(), next_);
    return std::exchange(next_, next_ + driver::AlignUp(items.size_bytes(), kKernargAlignment));
  }

  template <typename T>
  uint64_t Append(const T& item) {
    return AddressOf(AppendAll(std::span(&item, 1)));
  }

 private:
  std::byte* next_;
};

absl::Status Commands::Assign(const driver::CommandList& list) {
  Encode(context_, list, template_);
  slot_count_ = list.slot_count;
  if (template_.kernargs.size() > UINT32_MAX) {
    return driver::OutOfRange(
        "the arguments of one command buffer, with the hidden ones, are limited to 4 GiB");
  }
  return absl::OkStatus();
}

void Commands::MoveToDevice() {
  if (template_.packets.size() < kLeastPacketsOnDevice) return;
  const Agent& agent = context_.agent;
  const uint32_t alignment = template_.kernarg_alignment;
  const uint64_t stride = driver::AlignUp(InstanceBytes(), alignment);
  auto memory = AllocatePages(context_.hsa, agent.device_pool, kQueueCount * stride + alignment,
                              {&agent.handle, 1});
  // An engine may have filled the device. The list then runs with its kernargs in host memory.
  if (!memory.ok()) return;
  device_memory_ = *std::move(memory);
  uint64_t address = driver::AlignUp(AddressOf(device_memory_.get()), alignment);
  for (Instance& instance : instances_) {
    instance.address = std::exchange(address, address + stride);
    instance.table.resize(slot_count_);
  }
}

uint64_t Commands::KernargBytes(size_t queue_index) const {
  const uint64_t always =
      template_.kernarg_alignment + template_.indirects.size() * sizeof(builtin::PatchDispatch);
  if (device_memory_.get() == nullptr) return always + template_.kernargs.size();
  static_assert(sizeof(builtin::Copy) <= sizeof(builtin::Resolve));
  const uint64_t update = sizeof(builtin::Resolve) + slot_count_ * sizeof(reference::Binding) +
                          sizeof(builtin::PatchDispatch) + sizeof(NoWorkgroups);
  return always + update + (instances_[queue_index].is_filled ? 0 : InstanceBytes());
}

void Commands::Stage(const Execution& execution) {
  Writer writer(execution.kernargs, template_.kernarg_alignment);
  const uint64_t kernargs = device_memory_.get() == nullptr ? WriteKernargs(execution, writer)
                                                            : UpdateInstance(execution, writer);
  StagePackets(execution, kernargs, writer);
}

uint64_t Commands::InstanceBytes() const {
  return template_.kernargs.size() + std::span(template_.fixups).size_bytes();
}

uint64_t Commands::WriteKernargs(const Execution& execution, Writer& writer) const {
  std::byte* kernargs = writer.AppendAll(std::span(template_.kernargs));
  for (const builtin::Fixup& fixup : template_.fixups) {
    Apply(fixup, execution.bindings.ranges.data(), kernargs);
  }
  const uint64_t queue = AddressOf(execution.ring.queue());
  for (const uint32_t offset : template_.hidden_queues) {
    std::memcpy(kernargs + offset, &queue, sizeof(queue));
  }
  return AddressOf(kernargs);
}

// Only kernels write an instance, so it does not matter whether the host can reach device memory.
uint64_t Commands::UpdateInstance(const Execution& execution, Writer& writer) {
  Instance& instance = instances_[execution.queue_index];
  const std::span<const reference::Binding> table = execution.bindings.ranges.first(slot_count_);
  if (instance.is_filled && std::ranges::equal(table, instance.table)) return instance.address;
  const uint32_t compute_units = context_.agent.info.compute_units;
  if (!instance.is_filled) {
    const builtin::Copy copy = {.to = instance.address,
                                .from = WriteKernargs(execution, writer),
                                .size_bytes = InstanceBytes()};
    writer.AppendAll<builtin::Fixup>(template_.fixups);
    execution.ring.Stage(BuiltinPacket(context_.builtins.copy,
                                       copy.size_bytes / builtin::kUnitBytes, compute_units,
                                       writer.Append(copy), kUpdateOrdering));
  } else {
    const builtin::Resolve resolve = {.fixups = instance.address + template_.kernargs.size(),
                                      .count = template_.fixups.size(),
                                      .table = AddressOf(writer.AppendAll(table)),
                                      .kernargs = instance.address};
    execution.ring.Stage(BuiltinPacket(context_.builtins.resolve, resolve.count, compute_units,
                                       writer.Append(resolve), kUpdateOrdering));
  }
  if (template_.preloads_kernargs) StageGate(execution.ring, writer);
  instance.is_filled = true;
  std::copy_n(table.data(), table.size(), instance.table.data());
  return instance.address;
}

// HSA lets the packet processor read a kernel's arguments as soon as it reaches a valid packet,
// whatever the barrier bit says. So this stops the processor at a held packet. A kernel that waits
// for the earlier work then turns that packet into a barrier.
void Commands::StageGate(PacketRing& ring, Writer& writer) const {
  const Ordering ordering = {.acquire = context_.agent.least_acquire};
  const Packet opener =
      DispatchPacket(context_.builtins.patch_dispatch, {1, 1, 1}, {1, 1, 1}, 0, ordering);
  Packet gate = {};
  gate.header = kHeldHeader;
  const std::span<Packet> packets = ring.Stage(std::array{opener, gate});
  builtin::PatchDispatch patch = {};
  patch.workgroups = CountsAt(writer.Append(NoWorkgroups{}));
  patch.packet = ring.SlotAddress(packets.back());
  SetKernargs(packets.front(), writer.Append(patch));
}

void Commands::StagePackets(const Execution& execution, uint64_t kernargs, Writer& writer) const {
  const DeviceInfo& info = context_.agent.info;
  const reference::Binding* table = execution.bindings.ranges.data();
  const std::span<Packet> packets = execution.ring.Stage(template_.packets);
  for (Packet& packet : packets) {
    if (packet.kernel_object == 0) continue;
    SetKernargs(packet, kernargs + AddressOf(packet.kernarg_address));
  }
  for (const Template::SizedBlit& blit : template_.sized_blits) {
    const uint64_t units = reference::Resolve(blit.range, table).length / builtin::kUnitBytes;
    packets[blit.packet].grid_size_x =
        builtin::WorkgroupsFor(units, info.compute_units) * builtin::kWorkgroupSize;
  }
  for (const Template::Indirect& indirect : template_.indirects) {
    const std::array<uint32_t, 3>& limits = info.limits.max_workgroups;
    const uint64_t counts = reference::Resolve(indirect.workgroups, table).address;
    const builtin::PatchDispatch patch = {
        .workgroups = CountsAt(counts),
        .table = 0,
        .packet = execution.ring.SlotAddress(packets[indirect.packet]),
        .hidden_workgroups =
            indirect.hidden_workgroups ? kernargs + *indirect.hidden_workgroups : 0,
        .refusal = execution.refusal,
        .first_word = indirect.first_word,
        .max_workgroups = {limits[0], limits[1], limits[2]}};
    SetKernargs(packets[indirect.packet - 1], writer.Append(patch));
  }
  packets.back().completion_signal = execution.completion;
}

}  // namespace halyard::amdgpu
