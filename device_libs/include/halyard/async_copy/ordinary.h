// target.h for targets without a direct copy.

#ifndef HALYARD_ASYNC_COPY_ORDINARY_H_
#define HALYARD_ASYNC_COPY_ORDINARY_H_

#include <cstdint>

#include "halyard/kernel.h"

namespace halyard::kernel::internal::target {

// The CPU has no subgroups, but takes the same shapes as these GPUs.
inline constexpr uint32_t kSubgroupSize = 32;
inline constexpr uint32_t kDirectBytes[] = {0};

// Named only in code that is discarded.
bool IsSubgroupSizeRight();
uint32_t Uniform(uint32_t value);
template <uint32_t Bytes>
void Transfer(void* tile, uint32_t run, uint32_t lane, const char* data, uint64_t offset,
              bool inside);
void Commit();
void CommitNothing();

template <uint32_t Copies, uint32_t Turns>
void Wait() {
  Barrier();
}

}  // namespace halyard::kernel::internal::target

#endif  // HALYARD_ASYNC_COPY_ORDINARY_H_
