// The host memory from which one queue's kernels read their arguments.

#ifndef HALYARD_DRIVERS_AMDGPU_KERNARG_RING_H_
#define HALYARD_DRIVERS_AMDGPU_KERNARG_RING_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "drivers/amdgpu/context.h"
#include "drivers/amdgpu/owned.h"

namespace halyard::amdgpu {

// For one thread at a time.
class KernargRing {
 public:
  explicit KernargRing(const Context& context) : context_(context) {}

  // Grows the ring if need be, so that `Take` of this size succeeds once earlier work is complete.
  absl::Status Reserve(uint64_t size_bytes);

  // Memory that is the ticket's until it is complete, or null while tickets after `completed` are
  // in the way. The size is a nonzero multiple of 16, and so is the address.
  std::byte* Take(uint64_t size_bytes, uint64_t ticket, uint64_t completed);

 private:
  static constexpr size_t kSegments = 16;

  const Context& context_;
  // The last is the ring. Work may still be reading those that it has outgrown, which together are
  // smaller.
  std::vector<Owned<void*>> memory_;
  uint64_t capacity_bytes_ = 0;
  uint64_t next_offset_ = 0;
  std::array<uint64_t, kSegments> last_tickets_ = {};  // To have used each part of the ring.
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_KERNARG_RING_H_
