#include "drivers/amdgpu/encoder.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <variant>

#include "drivers/amdgpu/packet_ring.h"
#include "halyard/driver/align.h"

namespace halyard::amdgpu {
namespace {

namespace builtin = amd::builtin;

// A kernel with recursion or indirect calls cannot know its stack. HIP's default is the same.
constexpr uint32_t kDynamicStackBytes = 1024;

class Encoder {
 public:
  Encoder(const Context& context, const driver::CommandList& list, Template& result)
      : builtins_(context.builtins),
        compute_units_(context.agent.info.compute_units),
        least_acquire_(context.agent.least_acquire),
        list_(list),
        result_(result) {}

  // Commands see each other's writes through agent-scope fences. Only the two ends of the list need
  // system-scope fences, which on some GPUs flush the whole L2 cache.
  void Run() {
    const size_t count = list_.commands.size();
    bool is_closed = false;
    for (size_t i = 0; i < count; ++i) {
      const driver::Command& command = list_.commands[i];
      // The overlap limit is halved because an indirect dispatch is two packets.
      const bool barrier = command.barrier || i % (PacketRing::kLongestOverlap / 2) == 0;
      is_closed = barrier && i + 1 == count;
      ordering_ = {.barrier = barrier,
                   .acquire = i == 0 ? HSA_FENCE_SCOPE_SYSTEM : least_acquire_,
                   .release = is_closed ? HSA_FENCE_SCOPE_SYSTEM : HSA_FENCE_SCOPE_AGENT};
      std::visit([this](const auto& action) { Add(action); }, command.action);
    }
    if (!is_closed) {
      result_.packets.push_back(BarrierPacket({}, {.release = HSA_FENCE_SCOPE_SYSTEM}));
    }
  }

 private:
  void Add(const driver::FillCommand& fill) {
    const uint32_t start = AddKernargs(sizeof(builtin::Fill));
    Write(start + offsetof(builtin::Fill, pattern), fill.pattern);
    AddBlit(builtins_.fill, start, fill.to.ref, start + offsetof(builtin::Fill, to),
            start + offsetof(builtin::Fill, size_bytes));
  }

  void Add(const driver::CopyCommand& copy) {
    const uint32_t start = AddKernargs(sizeof(builtin::Copy));
    WriteReference(copy.to.ref, start + offsetof(builtin::Copy, to));
    AddBlit(builtins_.copy, start, copy.from.ref, start + offsetof(builtin::Copy, from),
            start + offsetof(builtin::Copy, size_bytes));
  }

  void Add(const driver::TimestampCommand& timestamp) {
    const reference::Uint64Ref& to = timestamp.to.ref;
    const uint32_t start = AddKernargs(sizeof(builtin::Timestamp));
    WriteReference(reference::BufferRef::Make(to.kind(), to.value, to.offset(), sizeof(uint64_t)),
                   start + offsetof(builtin::Timestamp, to));
    result_.packets.push_back(DispatchPacket(builtins_.timestamp, kOne, kOne, start, ordering_));
  }

  void Add(const driver::DispatchCommand& dispatch) {
    const auto& kernel = static_cast<const Kernel&>(*dispatch.kernel);
    const amd::KernelAbi& abi = kernel.abi();
    const auto* direct = std::get_if<0>(&dispatch.workgroups);
    const std::array<uint32_t, 3>& workgroups = direct != nullptr ? *direct : kOne;
    const uint32_t start = AddKernargs(abi.kernarg_bytes, abi.kernarg_alignment);
    std::byte* kernargs = &result_.kernargs[start];
    const std::span<const std::byte> arguments = dispatch.arguments.Of(list_.arguments);
    std::copy_n(arguments.data(), arguments.size(), kernargs);
    for (const driver::Patch& patch : dispatch.patches.Of(list_.patches)) {
      WriteReference(patch.ref, start + (patch.offset_bytes - dispatch.arguments.first));
    }
    amd::WriteHiddenArguments(abi.hidden, workgroups, dispatch.shape, kernargs);
    result_.preloads_kernargs |= abi.preloads_kernargs;
    if (abi.hidden.queue) result_.hidden_queues.push_back(start + *abi.hidden.queue);

    if (direct == nullptr) AddPatcher();
    Packet& packet = result_.packets.emplace_back(
        DispatchPacket(kernel.descriptor(), workgroups, dispatch.shape.size, start, ordering_));
    packet.group_segment_size = abi.group_bytes + dispatch.shape.shared_memory_bytes;
    packet.private_segment_size = abi.private_bytes + (abi.dynamic_stack ? kDynamicStackBytes : 0);
    if (direct != nullptr) return;

    Template::Indirect& indirect = result_.indirects.emplace_back();
    indirect.packet = result_.packets.size() - 1;
    indirect.first_word = FirstWord(packet);
    indirect.workgroups = std::get<1>(dispatch.workgroups).ref;
    if (abi.hidden.workgroups) indirect.hidden_workgroups = start + *abi.hidden.workgroups;
    packet.header = kHeldHeader;
  }

  // Adds the `PatchDispatch` packet of an indirect dispatch. It takes the command's acquire, and
  // the dispatch keeps the release. Its kernargs name a ring slot, so each execution writes them.
  void AddPatcher() {
    Ordering ordering = ordering_;
    ordering.release = HSA_FENCE_SCOPE_AGENT;
    ordering_.acquire = least_acquire_;
    result_.packets.push_back(DispatchPacket(builtins_.patch_dispatch, kOne, kOne, 0, ordering));
  }

  // Adds a fill or a copy, whose size is that of the operand `range`.
  void AddBlit(uint64_t descriptor, uint32_t start, const reference::BufferRef& range,
               uint32_t address_offset, uint32_t length_offset) {
    WriteReference(range, address_offset, length_offset);
    if (range.length() == reference::kRestOfSlot) {
      result_.sized_blits.push_back({result_.packets.size(), range});
    }
    result_.packets.push_back(BuiltinPacket(descriptor, range.length() / builtin::kUnitBytes,
                                            compute_units_, start, ordering_));
  }

  // Appends `size_bytes` of zeroed kernargs, and returns their offset.
  uint32_t AddKernargs(uint32_t size_bytes, uint32_t alignment = kKernargAlignment) {
    result_.kernarg_alignment = std::max(result_.kernarg_alignment, alignment);
    const uint64_t start = driver::AlignUp(result_.kernargs.size(), alignment);
    result_.kernargs.resize(start + driver::AlignUp(std::max(size_bytes, 1U), kKernargAlignment));
    return static_cast<uint32_t>(start);
  }

  void Write(uint32_t offset, uint64_t value) {
    std::memcpy(&result_.kernargs[offset], &value, sizeof(value));
  }

  void WriteReference(const reference::BufferRef& ref, uint32_t address_offset,
                      uint32_t length_offset = builtin::Fixup::kNowhere) {
    const builtin::Fixup fixup = {ref, address_offset, length_offset};
    if (ref.kind() == reference::Kind::kSlot) {
      result_.fixups.push_back(fixup);
    } else {
      Apply(fixup, nullptr, result_.kernargs.data());
    }
  }

  static constexpr std::array<uint32_t, 3> kOne = {1, 1, 1};

  const Builtins& builtins_;
  const uint32_t compute_units_;
  const hsa_fence_scope_t least_acquire_;
  const driver::CommandList& list_;
  Template& result_;
  Ordering ordering_;  // The ordering of the current command.
};

}  // namespace

void Encode(const Context& context, const driver::CommandList& list, Template& result) {
  result.packets.clear();
  result.kernargs.clear();
  result.kernarg_alignment = kKernargAlignment;
  result.preloads_kernargs = false;
  result.fixups.clear();
  result.hidden_queues.clear();
  result.sized_blits.clear();
  result.indirects.clear();
  Encoder(context, list, result).Run();
}

Packet BuiltinPacket(uint64_t descriptor, uint64_t items, uint32_t compute_units, uint64_t kernargs,
                     const Ordering& ordering) {
  return DispatchPacket(descriptor, {builtin::WorkgroupsFor(items, compute_units), 1, 1},
                        {builtin::kWorkgroupSize, 1, 1}, kernargs, ordering);
}

void Apply(const builtin::Fixup& fixup, const reference::Binding* table, std::byte* kernargs) {
  const reference::Binding range = reference::Resolve(fixup.ref, table);
  std::memcpy(kernargs + fixup.address_offset, &range.address, sizeof(range.address));
  if (fixup.length_offset != builtin::Fixup::kNowhere) {
    std::memcpy(kernargs + fixup.length_offset, &range.length, sizeof(range.length));
  }
}

}  // namespace halyard::amdgpu
