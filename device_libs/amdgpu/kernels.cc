// The kernels that kernels.h describes. build_binaries.py compiles them, for AMD GPUs alone.

#include "kernels.h"

#ifdef __AMDGCN__

namespace halyard::amd::builtin {
namespace {

using Unit = uint64_t __attribute__((ext_vector_type(2)));

// GPUs from gfx9 on take global memory at any alignment, with the same instructions.
template <typename T>
struct [[gnu::packed]] Unaligned {
  T value;
};

// In the global address space, which spares each access the test for group and private memory.
template <typename T>
auto* At(uint64_t address) {
  return reinterpret_cast<__attribute__((address_space(1))) T*>(address);
}

template <typename Reference>
reference::Binding Find(const Reference& ref, uint64_t table) {
  return reference::Resolve(ref, reinterpret_cast<const reference::Binding*>(table));
}

uint64_t InvocationIndex() {
  return __builtin_amdgcn_workgroup_id_x() * kWorkgroupSize + __builtin_amdgcn_workitem_id_x();
}

uint64_t InvocationCount() { return __builtin_amdgcn_grid_size_x(); }

// Shares a range among the grid: its aligned units, and the single bytes before and after them.
void Blit(uint64_t address, uint64_t size_bytes, auto write_byte, auto write_unit) {
  const uint64_t index = InvocationIndex();
  const uint64_t to_boundary = -address % kUnitBytes;
  const uint64_t head = to_boundary < size_bytes ? to_boundary : size_bytes;
  const uint64_t body = (size_bytes - head) / kUnitBytes * kUnitBytes;
  if (index < size_bytes - body) write_byte(address + index + (index < head ? 0 : body));
  const uint64_t stride = InvocationCount() * kUnitBytes;
  for (uint64_t at = index * kUnitBytes; at < body; at += stride) write_unit(address + head + at);
}

// An AQL dispatch packet, as far as `PatchDispatch` needs it. A barrier has its five signals where
// this has `grid` and `rest`.
struct Packet {
  uint32_t first_word;
  uint16_t workgroup_size[3];
  uint16_t reserved;
  uint32_t grid[3];
  uint64_t rest[4];
  uint64_t completion_signal;
};
static_assert(sizeof(Packet) == 64);

// The first word of a barrier-AND packet that is ordered and fenced as the dispatch would be.
uint32_t AsBarrier(uint32_t first_word) {
  constexpr uint32_t kBarrierAndFenceBits = 0xff00;
  constexpr uint32_t kBarrierAndType = 3;
  return (first_word & kBarrierAndFenceBits) | kBarrierAndType;
}

void Publish(auto* word, uint32_t value) { __atomic_store_n(word, value, __ATOMIC_RELEASE); }

}  // namespace

#define BUILTIN(invocations)                                        \
  extern "C" __attribute__((amdgpu_kernel, visibility("protected"), \
                            amdgpu_flat_work_group_size(1, invocations))) void

// The first three take their members one by one, as HIP passes them.
BUILTIN(kWorkgroupSize) halyard_fill(uint64_t to, uint64_t pattern, uint64_t size_bytes) {
  Blit(
      to, size_bytes,
      [&](uint64_t at) { *At<uint8_t>(at) = static_cast<uint8_t>(pattern >> (at % 8 * 8)); },
      [&](uint64_t at) { *At<Unit>(at) = Unit{pattern, pattern}; });
}

BUILTIN(kWorkgroupSize) halyard_copy(uint64_t to, uint64_t from, uint64_t size_bytes) {
  const uint64_t distance = from - to;
  Blit(
      to, size_bytes, [&](uint64_t at) { *At<uint8_t>(at) = *At<uint8_t>(at + distance); },
      [&](uint64_t at) { *At<Unit>(at) = At<Unaligned<Unit>>(at + distance)->value; });
}

BUILTIN(1) halyard_timestamp(uint64_t to) { *At<uint64_t>(to) = __builtin_readsteadycounter(); }

BUILTIN(1) halyard_timestamp_at(TimestampAt arguments) {
  const uint64_t now = __builtin_readsteadycounter();
  *At<uint64_t>(Find(arguments.to, arguments.table).address) = now;
}

BUILTIN(kWorkgroupSize) halyard_resolve(Resolve arguments) {
  const auto write = [&](uint32_t offset, uint64_t value) {
    At<Unaligned<uint64_t>>(arguments.kernargs + offset)->value = value;
  };
  for (uint64_t i = InvocationIndex(); i < arguments.count; i += InvocationCount()) {
    const Fixup fixup = reinterpret_cast<const Fixup*>(arguments.fixups)[i];
    const reference::Binding range = Find(fixup.ref, arguments.table);
    write(fixup.address_offset, range.address);
    if (fixup.length_offset != Fixup::kNowhere) write(fixup.length_offset, range.length);
  }
}

BUILTIN(1) halyard_patch_dispatch(PatchDispatch arguments) {
  auto* packet = At<Packet>(arguments.packet);
  const auto* source = At<const uint32_t>(Find(arguments.workgroups, arguments.table).address);
  const uint32_t counts[] = {source[0], source[1], source[2]};
  uint64_t grid[3];
  bool is_empty = false;
  bool is_over = false;
  for (int axis = 0; axis < 3; ++axis) {
    grid[axis] = uint64_t{counts[axis]} * packet->workgroup_size[axis];
    is_empty |= counts[axis] == 0;
    is_over |= counts[axis] > arguments.max_workgroups[axis] || grid[axis] > UINT32_MAX;
  }

  if (!is_empty && !is_over) {
    for (int axis = 0; axis < 3; ++axis) packet->grid[axis] = static_cast<uint32_t>(grid[axis]);
    if (arguments.hidden_workgroups != 0) {
      auto* hidden = At<uint32_t>(arguments.hidden_workgroups);
      for (int axis = 0; axis < 3; ++axis) hidden[axis] = counts[axis];
    }
    Publish(&packet->first_word, arguments.first_word);
    return;
  }

  if (!is_empty && arguments.refusal != 0) {
    auto* refusal = At<Refusal>(arguments.refusal);
    for (int axis = 0; axis < 3; ++axis) refusal->workgroups[axis] = counts[axis];
    Publish(&refusal->refused, 1);
  }
  constexpr int kSignalWord = __builtin_offsetof(Packet, completion_signal) / sizeof(uint32_t);
  for (int word = 1; word < kSignalWord; ++word) At<uint32_t>(arguments.packet)[word] = 0;
  Publish(&packet->first_word, AsBarrier(arguments.first_word));
}

}  // namespace halyard::amd::builtin

#endif  // __AMDGCN__
