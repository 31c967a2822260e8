// target.h for NVIDIA sm_80 and later: cp.async, with a group for each copy.

#ifndef HALYARD_ASYNC_COPY_PTX_H_
#define HALYARD_ASYNC_COPY_PTX_H_

#include <cstdint>

#include "halyard/kernel.h"

namespace halyard::kernel::internal::target {

inline constexpr uint32_t kSubgroupSize = 32;
inline constexpr uint32_t kDirectBytes[] = {16, 8, 4};

inline bool IsSubgroupSizeRight() { return true; }
inline uint32_t Uniform(uint32_t value) { return value; }

template <uint32_t Bytes>
[[gnu::always_inline]] inline void Transfer(void* tile, uint32_t run, uint32_t lane,
                                            const char* data, uint64_t offset, bool inside) {
  // No other kind of cast changes an address space.
  auto* shared = (__attribute__((address_space(3))) char*)tile + (run + lane * Bytes);
  const auto* global = (const __attribute__((address_space(1))) char*)data + (inside ? offset : 0);
  // The instruction reads this many bytes, and fills the rest with zeros.
  const uint32_t source_bytes = inside ? Bytes : 0;
  if constexpr (Bytes == 16) {
    // Only this size can pass by the L1 cache, where a tile would be of no further use.
    __nvvm_cp_async_cg_shared_global_16(shared, global, source_bytes);
  } else if constexpr (Bytes == 8) {
    __nvvm_cp_async_ca_shared_global_8(shared, global, source_bytes);
  } else {
    __nvvm_cp_async_ca_shared_global_4(shared, global, source_bytes);
  }
}

inline void Commit() { __nvvm_cp_async_commit_group(); }

// An empty group counts like any other.
inline void CommitNothing() { Commit(); }

template <uint32_t Copies, uint32_t Turns>
[[gnu::always_inline]] inline void Wait() {
  __nvvm_cp_async_wait_group(Copies);
  Barrier();
}

}  // namespace halyard::kernel::internal::target

#endif  // HALYARD_ASYNC_COPY_PTX_H_
