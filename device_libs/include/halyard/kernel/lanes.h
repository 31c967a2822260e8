// What kernel/subgroup.h needs of each target. Not for kernel authors.
//
//   Size(), Lane(), Id(), Count()   As `SubgroupSize`, `LaneId`, `SubgroupId` and `SubgroupCount`.
//   Read(word, lane)                Returns the word of that lane.
//   ReadXor(word, mask)             Returns the word of lane `Lane() ^ mask`.
//   Vote(predicate)                 As `Ballot`.
//   Reduce<Kind>(value)             Combines the lanes' values, which are NaN only in a
//                                   sum. The subgroup may be partial.

#ifndef HALYARD_KERNEL_LANES_H_
#define HALYARD_KERNEL_LANES_H_

#include <cstdint>

#include "halyard/kernel/bits.h"
#if defined(HALYARD_VULKAN)
#include "halyard/kernel/vulkan.h"
#elif defined(__NVPTX__)
#include "halyard/kernel/ptx.h"
#elif defined(__AMDGCN__)
#include "halyard/kernel/amdgpu.h"
#else
#include "halyard/kernel/host.h"
#endif

namespace halyard::kernel::internal::lanes {

enum class Reduction { kSum, kMin, kMax };

// The value that changes nothing when it is combined with another.
template <Reduction Kind, typename Item>
HALYARD_INTERNAL_INLINE constexpr Item Identity() {
  if constexpr (Kind == Reduction::kSum) {
    return 0;
  } else if constexpr (__is_same(Item, float)) {
    return Kind == Reduction::kMin ? kInfinity : -kInfinity;
  } else if constexpr (__is_same(Item, int32_t)) {
    return Kind == Reduction::kMin ? INT32_MAX : INT32_MIN;
  } else {
    return Kind == Reduction::kMin ? UINT32_MAX : 0;
  }
}

template <Reduction Kind, typename Item>
HALYARD_INTERNAL_INLINE Item Combine(Item a, Item b) {
  if constexpr (Kind != Reduction::kSum) {
    return (Kind == Reduction::kMin ? b < a : a < b) ? b : a;
  } else if constexpr (__is_same(Item, float)) {
    return a + b;
  } else {
    return static_cast<Item>(static_cast<uint32_t>(a) + static_cast<uint32_t>(b));
  }
}

// Turns the bits of a float into a signed integer of the same order, and back.
HALYARD_INTERNAL_INLINE int32_t FlipNegative(int32_t bits) {
  return bits ^ (bits >> 31 & INT32_MAX);
}

HALYARD_INTERNAL_INLINE uint32_t InvocationCount() {
  const Uint3 size = WorkgroupSize();
  return size.x * size.y * size.z;
}

HALYARD_INTERNAL_INLINE uint32_t InvocationIndex() {
  const Uint3 size = WorkgroupSize();
  const Uint3 id = LocalId();
  return id.x + size.x * (id.y + size.y * id.z);
}

#if defined(HALYARD_VULKAN)

HALYARD_INTERNAL_INLINE uint32_t Size() { return halyard_vulkan_subgroup_size(); }
HALYARD_INTERNAL_INLINE uint32_t Lane() { return halyard_vulkan_lane_id(); }
HALYARD_INTERNAL_INLINE uint32_t SubgroupsInRow() {
  return (WorkgroupSize().x + Size() - 1) / Size();
}
HALYARD_INTERNAL_INLINE uint32_t Id() {
  if (halyard_vulkan_row_subgroups() == 0) return halyard_vulkan_subgroup_id();
  const Uint3 id = LocalId();
  return (id.y + WorkgroupSize().y * id.z) * SubgroupsInRow() + id.x / Size();
}
HALYARD_INTERNAL_INLINE uint32_t Count() {
  if (halyard_vulkan_row_subgroups() == 0) return halyard_vulkan_subgroup_count();
  return WorkgroupSize().y * WorkgroupSize().z * SubgroupsInRow();
}
HALYARD_INTERNAL_INLINE uint32_t Read(uint32_t word, uint32_t lane) {
  return halyard_vulkan_shuffle(word, lane);
}
HALYARD_INTERNAL_INLINE uint32_t ReadXor(uint32_t word, uint32_t mask) {
  return halyard_vulkan_shuffle_xor(word, mask);
}
HALYARD_INTERNAL_INLINE uint64_t Vote(bool predicate) { return halyard_vulkan_ballot(predicate); }

template <Reduction Kind, typename Item>
HALYARD_INTERNAL_INLINE Item Reduce(Item value) {
  constexpr bool kLeast = Kind == Reduction::kMin;
  if constexpr (__is_same(Item, float)) {
    if constexpr (Kind == Reduction::kSum) return halyard_vulkan_subgroup_fadd(value);
    return kLeast ? halyard_vulkan_subgroup_fmin(value) : halyard_vulkan_subgroup_fmax(value);
  } else if constexpr (Kind == Reduction::kSum) {
    return halyard_vulkan_subgroup_add(value);
  } else if constexpr (__is_same(Item, int32_t)) {
    return kLeast ? halyard_vulkan_subgroup_smin(value) : halyard_vulkan_subgroup_smax(value);
  } else {
    return kLeast ? halyard_vulkan_subgroup_umin(value) : halyard_vulkan_subgroup_umax(value);
  }
}

#elif defined(__NVPTX__)

// An instruction does not wait for those of these lanes that a partial warp lacks.
inline constexpr uint32_t kWarp = ~0U;

HALYARD_INTERNAL_INLINE uint32_t Size() { return 32; }
HALYARD_INTERNAL_INLINE uint32_t Lane() { return __nvvm_read_ptx_sreg_laneid(); }
HALYARD_INTERNAL_INLINE uint32_t Id() { return InvocationIndex() / 32; }
HALYARD_INTERNAL_INLINE uint32_t Count() { return (InvocationCount() + 31) / 32; }
HALYARD_INTERNAL_INLINE uint32_t Read(uint32_t word, uint32_t lane) {
  return __nvvm_shfl_sync_idx_i32(kWarp, word, lane, 31);
}
HALYARD_INTERNAL_INLINE uint32_t ReadXor(uint32_t word, uint32_t mask) {
  return __nvvm_shfl_sync_bfly_i32(kWarp, word, mask, 31);
}
HALYARD_INTERNAL_INLINE uint64_t Vote(bool predicate) {
  return __nvvm_vote_ballot_sync(kWarp, predicate);
}

template <Reduction Kind, typename Item>
HALYARD_INTERNAL_INLINE Item Reduce(Item value) {
#if __CUDA_ARCH__ >= 800
  if constexpr (!__is_same(Item, float)) {
    constexpr bool kLeast = Kind == Reduction::kMin;
    if constexpr (Kind == Reduction::kSum) return __nvvm_redux_sync_add(value, kWarp);
    if constexpr (__is_same(Item, int32_t)) {
      return kLeast ? __nvvm_redux_sync_min(value, kWarp) : __nvvm_redux_sync_max(value, kWarp);
    }
    return kLeast ? __nvvm_redux_sync_umin(value, kWarp) : __nvvm_redux_sync_umax(value, kWarp);
  }
#endif
  if (InvocationCount() % 32 == 0) [[likely]] {
#pragma unroll
    for (uint32_t mask = 16; mask != 0; mask /= 2) {
      const uint32_t other = ReadXor(__builtin_bit_cast(uint32_t, value), mask);
      value = Combine<Kind>(value, __builtin_bit_cast(Item, other));
    }
    return value;
  }
  // A missing lane relays nothing, so only lane 0 is sure to hear from all the others.
  const uint32_t present = Vote(true);
#pragma nounroll
  for (uint32_t mask = 16; mask != 0; mask /= 2) {
    const uint32_t other = ReadXor(__builtin_bit_cast(uint32_t, value), mask);
    if (present >> (Lane() ^ mask) & 1)
      value = Combine<Kind>(value, __builtin_bit_cast(Item, other));
  }
  return __builtin_bit_cast(Item, Read(__builtin_bit_cast(uint32_t, value), 0));
}

#elif defined(__AMDGCN__)

HALYARD_INTERNAL_INLINE uint32_t Size() { return __builtin_amdgcn_wavefrontsize(); }
HALYARD_INTERNAL_INLINE uint32_t Lane() {
  const uint32_t low = __builtin_amdgcn_mbcnt_lo(~0U, 0);
  return Size() == 32 ? low : __builtin_amdgcn_mbcnt_hi(~0U, low);
}
HALYARD_INTERNAL_INLINE uint32_t Id() {
  return __builtin_amdgcn_readfirstlane(InvocationIndex()) / Size();
}
HALYARD_INTERNAL_INLINE uint32_t Count() { return (InvocationCount() + Size() - 1) / Size(); }
HALYARD_INTERNAL_INLINE uint64_t Vote(bool predicate) {
  return __builtin_amdgcn_ballot_w64(predicate);
}

// The controls of data-parallel primitives (DPP), which move words within rows of 16 lanes.
inline constexpr uint32_t kRowShiftLeft = 0x100;
inline constexpr uint32_t kRowRotateRight = 0x120;
inline constexpr uint32_t kRowXor = 0x160;  // From gfx10.
template <uint32_t Mask>
inline constexpr uint32_t kQuadXor = 0b11'10'01'00 ^ Mask * 0b01'01'01'01;

// Returns the value of the lane that `Control` names, or `missing` if there is none.
template <uint32_t Control, typename Item>
HALYARD_INTERNAL_INLINE Item MoveInRow(Item value, Item missing) {
  constexpr uint32_t kAll = 0xf;
  return __builtin_bit_cast(Item, __builtin_amdgcn_update_dpp(__builtin_bit_cast(int32_t, missing),
                                                              __builtin_bit_cast(int32_t, value),
                                                              Control, kAll, kAll, false));
}

HALYARD_INTERNAL_INLINE uint32_t Read(uint32_t word, uint32_t lane) {
  if (__builtin_constant_p(lane)) return __builtin_amdgcn_readlane(word, lane);
  uint32_t result = __builtin_amdgcn_ds_bpermute(4 * lane, word);
#ifndef __GFX9__
  // From gfx10 that instruction stays within its half of a wave of 64. The lanes that want a word
  // from the other half get it through a scalar register, one source at a time.
  if (Size() == 64) {
    for (uint64_t waiting = Vote((lane ^ Lane()) & 32); waiting != 0;) {
      const uint32_t source = __builtin_amdgcn_readlane(lane, __builtin_ctzll(waiting));
      const uint32_t far = __builtin_amdgcn_readlane(word, source);
      result = lane == source ? far : result;
      waiting &= Vote(lane != source);
    }
  }
#endif
  return result;
}

template <uint32_t Mask>
HALYARD_INTERNAL_INLINE uint32_t ReadConstantXor(uint32_t word) {
  if constexpr (Mask < 4) return MoveInRow<kQuadXor<Mask % 4>>(word, 0U);
  if constexpr (Mask == 8) return MoveInRow<kRowRotateRight + 8>(word, 0U);
#ifndef __GFX9__
  if constexpr (Mask < 16) return MoveInRow<kRowXor + Mask % 16>(word, 0U);
#endif
  return __builtin_amdgcn_ds_swizzle(word, Mask << 10 | 31);
}

HALYARD_INTERNAL_INLINE uint32_t ReadXor(uint32_t word, uint32_t mask) {
  if (__builtin_constant_p(mask)) {
    if (mask == 1) return ReadConstantXor<1>(word);
    if (mask == 2) return ReadConstantXor<2>(word);
    if (mask == 4) return ReadConstantXor<4>(word);
    if (mask == 8) return ReadConstantXor<8>(word);
    if (mask == 16) return ReadConstantXor<16>(word);
    if (mask < 32) return __builtin_amdgcn_ds_bpermute(4 * (Lane() ^ mask), word);
  }
  return Read(word, Lane() ^ mask);
}

// The first lane of each row collects the row, and scalar registers then collect the rows.
template <Reduction Kind, typename Item>
HALYARD_INTERNAL_INLINE Item Reduce(Item value) {
  constexpr Item kIdentity = Identity<Kind, Item>();
  value = Combine<Kind>(value, MoveInRow<kRowShiftLeft + 1>(value, kIdentity));
  value = Combine<Kind>(value, MoveInRow<kRowShiftLeft + 2>(value, kIdentity));
  value = Combine<Kind>(value, MoveInRow<kRowShiftLeft + 4>(value, kIdentity));
  value = Combine<Kind>(value, MoveInRow<kRowShiftLeft + 8>(value, kIdentity));
  const auto word = __builtin_bit_cast(uint32_t, value);
  const uint64_t present = Vote(true);
  Item total = __builtin_bit_cast(Item, __builtin_amdgcn_readlane(word, 0));
#pragma unroll
  for (uint32_t lane = 16; lane < 64; lane += 16) {
    if (lane >= Size()) break;
    const Item row = __builtin_bit_cast(Item, __builtin_amdgcn_readlane(word, lane));
    total = Combine<Kind>(total, present >> lane & 1 ? row : kIdentity);
  }
  return total;
}

#else

HALYARD_INTERNAL_INLINE uint32_t Size() { return 1; }
HALYARD_INTERNAL_INLINE uint32_t Lane() { return 0; }
HALYARD_INTERNAL_INLINE uint32_t Id() { return InvocationIndex(); }
HALYARD_INTERNAL_INLINE uint32_t Count() { return InvocationCount(); }
HALYARD_INTERNAL_INLINE uint32_t Read(uint32_t word, uint32_t /*lane*/) { return word; }
HALYARD_INTERNAL_INLINE uint32_t ReadXor(uint32_t word, uint32_t /*mask*/) { return word; }
HALYARD_INTERNAL_INLINE uint64_t Vote(bool predicate) { return predicate; }

template <Reduction Kind, typename Item>
HALYARD_INTERNAL_INLINE Item Reduce(Item value) {
  return value;
}

#endif

}  // namespace halyard::kernel::internal::lanes

#endif  // HALYARD_KERNEL_LANES_H_
