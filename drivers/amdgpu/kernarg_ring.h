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

// Not thread-safe.
class KernargRing {
 public:
  explicit KernargRing(const Context& context) : context_(context) {}

  // Grows the ring if needed, so that `Take(size_bytes)` succeeds once earlier work is complete.
  absl::Status Reserve(uint64_t size_bytes);

  // Returns memory that belongs to `ticket` until it is complete, or null if tickets after
  // `completed` still use the space. `size_bytes` and the address are nonzero multiples of 16.
  std::byte* Take(uint64_t size_bytes, uint64_t ticket, uint64_t completed);

 private:
  static constexpr size_t kSegments = 16;

  const Context& context_;
  // The last allocation is the ring. Work may still be reading the earlier, outgrown ones, which
  // together are smaller.
  std::vector<Owned<void*>> memory_;
  uint64_t capacity_bytes_ = 0;
  uint64_t next_offset_ = 0;
  std::array<uint64_t, kSegments> last_tickets_ = {};  // The last user of each segment.
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_KERNARG_RING_H_
