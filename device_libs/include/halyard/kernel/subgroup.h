// The subgroup and workgroup operations of <halyard/kernel.h>.
//
// A subgroup is a warp or a wave: invocations of one workgroup that run in step, as its lanes. On
// the CPU it has one lane. A subgroup is partial if the workgroup's size leaves it short of lanes.
// All the lanes that it has must reach a shuffle, a ballot or a reduction together.

#ifndef HALYARD_KERNEL_SUBGROUP_H_
#define HALYARD_KERNEL_SUBGROUP_H_

#include <cstdint>

#include "halyard/kernel/bits.h"
#include "halyard/kernel/lanes.h"

namespace halyard::kernel {
namespace internal {

template <typename Item>
concept Reducible = __is_same(Item, float) || __is_same(Item, int32_t) || __is_same(Item, uint32_t);

template <uint32_t (*Read)(uint32_t, uint32_t), typename Item>
HALYARD_INTERNAL_INLINE Item ShuffleWords(Item value, uint32_t source) {
  static_assert(__is_trivially_copyable(Item), "only plain data can be shuffled");
  uint32_t words[(sizeof(Item) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(Item));
#pragma GCC unroll 16
  for (uint32_t& word : words) word = Read(word, source);
  __builtin_memcpy(static_cast<void*>(&value), words, sizeof(Item));
  return value;
}

template <lanes::Reduction Kind, typename Item>
HALYARD_INTERNAL_INLINE Item ReduceSubgroup(Item value) {
  if constexpr (__is_same(Item, float) && Kind != lanes::Reduction::kSum) {
    value = Select(!__builtin_isnan(value), value, lanes::Identity<Kind, Item>());
#if defined(__NVPTX__) || defined(__AMDGCN__)
    // Integers take fewer instructions here, and have the same order in every lane for -0 and +0.
    const int32_t key = lanes::FlipNegative(__builtin_bit_cast(int32_t, value));
    return __builtin_bit_cast(float, lanes::FlipNegative(lanes::Reduce<Kind>(key)));
#endif
  }
  return lanes::Reduce<Kind>(value);
}

#ifdef HALYARD_INTERNAL_GPU

// Only on Vulkan can a workgroup have more subgroups than this. They then take turns.
inline constexpr uint32_t kSlotsPerTurn = 32;

// That loop is slow, and a kernel cannot know the size of a subgroup when it is translated. So a
// workgroup of up to this many invocations has a slot for each, and needs no loop.
#ifdef HALYARD_VULKAN
inline constexpr uint32_t kReductionSlots = 256;
#else
inline constexpr uint32_t kReductionSlots = kSlotsPerTurn;
#endif

HALYARD_INTERNAL_INLINE static uint32_t* ReductionSlots() {
  HALYARD_SHARED uint32_t slots[kReductionSlots];
  return slots;
}

template <lanes::Reduction Kind, typename Item>
HALYARD_INTERNAL_INLINE Item ReduceWorkgroup(Item value) {
  value = ReduceSubgroup<Kind>(value);
  const uint32_t count = lanes::Count();
  if (count == 1) {
    Barrier();
    return value;
  }

  // The lanes share the slots out only if no subgroup is partial, since every subgroup must combine
  // them in the same order.
  const bool whole = count * lanes::Size() == lanes::InvocationCount();
  const uint32_t first = whole ? lanes::Lane() : 0;
  const uint32_t step = whole ? lanes::Size() : 1;
#ifdef HALYARD_VULKAN
  // Vulkan does not say which lanes a partial subgroup has.
  const uint32_t writer = whole ? 0 : lanes::Reduce<lanes::Reduction::kMin>(lanes::Lane());
  const bool is_small = lanes::InvocationCount() <= kReductionSlots;
  const uint32_t per_turn = is_small ? kReductionSlots : kSlotsPerTurn;
  const uint32_t turns = is_small ? 1 : (count + kSlotsPerTurn - 1) / kSlotsPerTurn;
#else
  const uint32_t writer = 0;
  const uint32_t per_turn = kSlotsPerTurn;
  const uint32_t turns = 1;
#endif
  uint32_t* slots = ReductionSlots();
  Item total = lanes::Identity<Kind, Item>();
  for (uint32_t done = 0; done < turns * per_turn; done += per_turn) {
    const uint32_t slot = lanes::Id() - done;
    if (lanes::Lane() == writer && slot < per_turn) {
      slots[slot] = __builtin_bit_cast(uint32_t, value);
    }
    Barrier();
    const uint32_t end = count - done < per_turn ? count - done : per_turn;
#pragma nounroll
    for (uint32_t i = first; i < end; i += step) {
      total = lanes::Combine<Kind>(total, __builtin_bit_cast(Item, slots[i]));
    }
    Barrier();
  }
  return whole ? ReduceSubgroup<Kind>(total) : total;
}

#else

// Between two barriers the invocations run in order, on one thread. The first therefore saves the
// total before any other reads it, and may then start on the next reduction.
template <lanes::Reduction Kind, typename Item>
HALYARD_INTERNAL_INLINE static Item ReduceWorkgroup(Item value) {
  value = ReduceSubgroup<Kind>(value);
  if (lanes::InvocationCount() == 1) return value;
  HALYARD_SHARED Item running;
  HALYARD_SHARED Item total;
  const bool is_first = lanes::InvocationIndex() == 0;
  running = is_first ? value : lanes::Combine<Kind>(running, value);
  Barrier();
  if (is_first) total = running;
  return total;
}

#endif

}  // namespace internal

// The lanes of a subgroup that is not partial: a power of two, which need not be a constant.
template <typename = void>
HALYARD_INTERNAL_INLINE uint32_t SubgroupSize() {
  return internal::lanes::Size();
}

// The invocation's lane. Vulkan does not say how lanes and subgroups follow `LocalId`.
template <typename = void>
HALYARD_INTERNAL_INLINE uint32_t LaneId() {
  return internal::lanes::Lane();
}

// The subgroup's number in its workgroup, which is less than `SubgroupCount`.
template <typename = void>
HALYARD_INTERNAL_INLINE uint32_t SubgroupId() {
  return internal::lanes::Id();
}
template <typename = void>
HALYARD_INTERNAL_INLINE uint32_t SubgroupCount() {
  return internal::lanes::Count();
}

// Returns the `value` of lane `lane`, or an unspecified one if the subgroup lacks that lane.
template <typename Item>
HALYARD_INTERNAL_INLINE Item Shuffle(Item value, uint32_t lane) {
  return internal::ShuffleWords<internal::lanes::Read>(value, lane);
}

// The same for lane `LaneId() ^ mask`. All lanes pass the same `mask`.
template <typename Item>
HALYARD_INTERNAL_INLINE Item ShuffleXor(Item value, uint32_t mask) {
  return internal::ShuffleWords<internal::lanes::ReadXor>(value, mask);
}

// Bit `i` of the result is the `predicate` of lane `i`, or 0 if the subgroup lacks that lane.
template <typename = void>
HALYARD_INTERNAL_INLINE uint64_t Ballot(bool predicate) {
  return internal::lanes::Vote(predicate);
}

// These combine a `float`, `int32_t` or `uint32_t` from each lane. Every lane gets the same bits,
// on every run. An integer sum wraps. The least and the greatest pass over NaN, and are an infinity
// if there is nothing else.
template <internal::Reducible Item>
HALYARD_INTERNAL_INLINE Item SubgroupSum(Item value) {
  return internal::ReduceSubgroup<internal::lanes::Reduction::kSum>(value);
}
template <internal::Reducible Item>
HALYARD_INTERNAL_INLINE Item SubgroupMin(Item value) {
  return internal::ReduceSubgroup<internal::lanes::Reduction::kMin>(value);
}
template <internal::Reducible Item>
HALYARD_INTERNAL_INLINE Item SubgroupMax(Item value) {
  return internal::ReduceSubgroup<internal::lanes::Reduction::kMax>(value);
}

// The same over the workgroup, all of which must reach the call. Each includes a `Barrier`.
template <internal::Reducible Item>
HALYARD_INTERNAL_INLINE Item WorkgroupSum(Item value) {
  return internal::ReduceWorkgroup<internal::lanes::Reduction::kSum>(value);
}
template <internal::Reducible Item>
HALYARD_INTERNAL_INLINE Item WorkgroupMin(Item value) {
  return internal::ReduceWorkgroup<internal::lanes::Reduction::kMin>(value);
}
template <internal::Reducible Item>
HALYARD_INTERNAL_INLINE Item WorkgroupMax(Item value) {
  return internal::ReduceWorkgroup<internal::lanes::Reduction::kMax>(value);
}

}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_SUBGROUP_H_
