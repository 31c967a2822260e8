// Divides a few large vendor allocations, the slabs, among many buffers.

#ifndef HAL_CORE_DEVICE_POOL_H_
#define HAL_CORE_DEVICE_POOL_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <tuple>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "halyard/buffer.h"
#include "halyard/driver/device.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

// A best-fit allocator with coalescing. It keeps empty slabs for reuse until a request outgrows
// them, memory runs short, or the pool is trimmed.
class Pool {
 public:
  struct Block {
    const driver::Buffer* slab = nullptr;
    uint64_t slab_id = 0;
    uint64_t offset_bytes = 0;
    uint64_t size_bytes = 0;
  };

  struct Usage {
    uint64_t live_bytes = 0;
    uint64_t peak_bytes = 0;
    uint64_t reserved_bytes = 0;
    // The part of the live bytes that has been freed, and only waits for issued work to end.
    uint64_t draining_bytes = 0;
  };

  Pool(driver::Device& device, Memory memory, uint64_t budget_bytes, uint64_t max_slab_bytes);

  // Sizes are nonzero multiples of `kAllocationAlignment`, at most `max_slab_bytes`.
  absl::StatusOr<Block> Allocate(uint64_t size_bytes);
  // Like `Allocate`, but uses only existing slabs and never calls the vendor.
  std::optional<Block> Reuse(uint64_t size_bytes);

  void MarkDraining(const Block& block);
  void Free(const Block& block, bool draining);
  void Trim();

  Usage usage() const;
  uint64_t budget_bytes() const { return budget_bytes_; }

 private:
  struct Slab {
    std::unique_ptr<driver::Buffer> buffer;
    uint64_t size_bytes = 0;
    bool shared = false;                 // True if sized for more than one buffer.
    std::map<uint64_t, uint64_t> holes;  // Maps the offset of each free range to its size.
  };

  enum class Fit : uint8_t { kTight, kAny };

  std::optional<Block> Take(uint64_t size_bytes, Fit fit) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Slab> NewSlab(uint64_t size_bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(vendor_mutex_);
  // Frees the empty slabs that are smaller than `below_bytes`. Returns true if there were any.
  bool ReleaseEmptySlabs(uint64_t below_bytes = UINT64_MAX)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(vendor_mutex_);
  void AddHole(uint64_t slab_id, uint64_t offset_bytes, uint64_t size_bytes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns the size of the removed hole.
  uint64_t RemoveHole(uint64_t slab_id, uint64_t offset_bytes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  driver::Device& device_;
  const Memory memory_;
  const uint64_t budget_bytes_;
  const uint64_t max_slab_bytes_;

  // Held while slabs are allocated or freed. A vendor's free may wait for the whole device, so
  // `mutex_`, which retiring work needs, is never held across a vendor call.
  driver::Mutex vendor_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable driver::Mutex mutex_;
  std::map<uint64_t, Slab> slabs_ ABSL_GUARDED_BY(mutex_);
  // Every slab's holes as size, slab and offset. Ties go to older slabs, so newer ones can empty.
  std::set<std::tuple<uint64_t, uint64_t, uint64_t>> holes_ ABSL_GUARDED_BY(mutex_);
  uint64_t next_slab_id_ ABSL_GUARDED_BY(mutex_) = 0;
  Usage usage_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::internal

#endif  // HAL_CORE_DEVICE_POOL_H_
