// target.h for AMD gfx9 and gfx10: loads from global memory straight into LDS.
//
// These are assembly, not `__builtin_amdgcn_global_load_lds`. The compiler cannot tell one stage of
// an array from another, so after the builtin it may wait for every stage before a read of any.
//
// The counter `vmcnt` holds the vector memory instructions in flight, and loads finish in order.
// So the compiler's waits, which know nothing of these loads, and ours, which know nothing of the
// kernel's other accesses, can each only wait for more than they need.

#ifndef HALYARD_ASYNC_COPY_AMDGPU_H_
#define HALYARD_ASYNC_COPY_AMDGPU_H_

#include <cstdint>

namespace halyard::kernel::internal::target {

#ifdef __GFX9__
inline constexpr uint32_t kSubgroupSize = 64;
#else
inline constexpr uint32_t kSubgroupSize = 32;
#endif

// Transfers of 1, 2 and 12 bytes exist too, but take 4, 4 and 16 in LDS: a tile would have holes.
#ifdef __gfx950__
inline constexpr uint32_t kDirectBytes[] = {16, 4};
#else
inline constexpr uint32_t kDirectBytes[] = {4};
#endif

// No macro reveals -mwavefrontsize64, but the optimizer folds this.
inline bool IsSubgroupSizeRight() { return __builtin_amdgcn_wavefrontsize() == kSubgroupSize; }

inline uint32_t Uniform(uint32_t value) { return __builtin_amdgcn_readfirstlane(value); }

// The compiler sees no hazards in assembly. Before the load, M0 needs a cycle after it is written.
// After it, the clause must end, or a replay after a page fault could find the address overwritten;
// and gfx10.1 must have read M0 before anything writes it.
#if defined(__gfx1010__) || defined(__gfx1011__) || defined(__gfx1012__) || \
    defined(__gfx1013__) || defined(__gfx10_1_generic__)
#define HALYARD_INTERNAL_GUARDED(load) "s_nop 0\n\t" load "\n\ts_waitcnt_depctr 0xffe3"
#else
#define HALYARD_INTERNAL_GUARDED(load) "s_nop 0\n\t" load "\n\ts_nop 0"
#endif

#if defined(__gfx942__) || defined(__gfx950__) || defined(__gfx9_4_generic__)
#define HALYARD_INTERNAL_LOAD_4 "global_load_lds_dword %0, off"
#else
#define HALYARD_INTERNAL_LOAD_4 "global_load_dword %0, off lds"
#endif

// Lanes beyond an edge read this. If they sat out instead, they would leave their place as it was,
// and a subgroup that skipped the instruction would upset the count that `Wait` relies on.
alignas(16) static constexpr uint32_t kZeros[4] = {};

template <uint32_t Bytes>
[[gnu::always_inline]] inline void Transfer(void* tile, uint32_t run, uint32_t /*lane*/,
                                            const char* data, uint64_t offset, bool inside) {
  // M0 holds the offset in LDS, to which the hardware adds the lane's part.
  const uint32_t start = reinterpret_cast<uintptr_t>((__attribute__((address_space(3))) void*)tile);
  const uint32_t base = Uniform(start + run);
  const void* address = inside ? static_cast<const void*>(data + offset) : kZeros;
  if constexpr (Bytes == 16) {
    asm volatile(HALYARD_INTERNAL_GUARDED("global_load_lds_dwordx4 %0, off")
                 :
                 : "v"(address), "{m0}"(base)
                 : "memory");
  } else {
    asm volatile(HALYARD_INTERNAL_GUARDED(HALYARD_INTERNAL_LOAD_4)
                 :
                 : "v"(address), "{m0}"(base)
                 : "memory");
  }
}

#undef HALYARD_INTERNAL_GUARDED
#undef HALYARD_INTERNAL_LOAD_4

inline void Commit() {}

// `Wait` will count on transfers that were never made, so no older one may be left for it.
inline void CommitNothing() { asm volatile("s_waitcnt vmcnt(0)" : : : "memory"); }

template <uint32_t Copies, uint32_t Turns>
[[gnu::always_inline]] inline void Wait() {
  constexpr uint32_t kMaxCount = 63;
  asm volatile("s_waitcnt vmcnt(%0)" : : "n"(Turns < kMaxCount ? Turns : kMaxCount) : "memory");
  // Not `Barrier()`, whose fences also cover global memory and so may wait for the newer copies.
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

}  // namespace halyard::kernel::internal::target

#endif  // HALYARD_ASYNC_COPY_AMDGPU_H_
