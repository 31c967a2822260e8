// The storage of a queue-ordered allocation, whose memory comes and goes in queue order.

#ifndef HAL_CORE_MEMORY_ORDERED_STORAGE_H_
#define HAL_CORE_MEMORY_ORDERED_STORAGE_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hal/core/base/access.h"
#include "hal/core/memory/storage.h"
#include "halyard/driver/thread.h"
#include "halyard/fwd.h"
#include "halyard/status_macros.h"

namespace halyard::internal {

// The storage has a block from the issue of its `Allocate` to the issue of its `Free`. Work takes
// its own reference to the block at issue, so the pool gets it back once all such work has retired.
class OrderedStorage : public Storage {
 public:
  OrderedStorage(std::shared_ptr<PhysicalDevice> device, Memory memory, uint64_t size_bytes);
  ~OrderedStorage() override;

  OrderedStorage* ordered() override { return this; }
  uint64_t size_bytes() const { return size_bytes_; }

  // Allocates the block, unless that has been done. Returns false if the caller should retry once
  // more work has retired. `queue_is_busy` says that waiting would not leave the queue idle.
  absl::StatusOr<bool> Bind(bool queue_is_busy);
  // Called when the `Allocate` has ended. If it never ran, the storage will never have a block.
  void EndAllocate();

  // Called as the `Free` is submitted to `queue`, is issued, and ends. `Unbind` returns the block.
  absl::Status BeginFree(const LogicalQueue& queue);
  absl::StatusOr<std::shared_ptr<Storage>> Unbind();
  void EndFree();
  // Adds a clause to the error for a use after the `Free`, such as which operation that was.
  void ExplainFree(std::string clause);

  // Returns FailedPrecondition if new work on `queue` (which may be null) would follow the `Free`.
  // Work after a failed `Allocate` is accepted, so that it fails its signals with that failure.
  absl::Status CheckUsable(const LogicalQueue* queue) const;

  // Returns a reference to the current block, or FailedPrecondition if there is none.
  absl::StatusOr<std::shared_ptr<Storage>> Pin() const;

 private:
  enum class Stage : uint8_t { kWaiting, kBound, kFreed, kNeverBound };

  bool from_pool() const override { return true; }
  absl::Status NoBlockError(Stage stage) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const uint64_t size_bytes_;
  mutable driver::Mutex mutex_;
  Stage stage_ ABSL_GUARDED_BY(mutex_) = Stage::kWaiting;
  std::shared_ptr<PooledStorage> block_ ABSL_GUARDED_BY(mutex_);
  const LogicalQueue* freeing_queue_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::string free_clause_ ABSL_GUARDED_BY(mutex_);
};

// Returns the current block of `storage` if it is queue-ordered, and otherwise `storage` itself.
inline absl::StatusOr<std::shared_ptr<Storage>> Pin(const std::shared_ptr<Storage>& storage) {
  if (const OrderedStorage* ordered = storage->ordered()) return ordered->Pin();
  return storage;
}

inline absl::StatusOr<Buffer> Pin(const Buffer& buffer) {
  HALYARD_ASSIGN_OR_RETURN(auto storage, Pin(Access::state(buffer)));
  return Access::View(std::move(storage), buffer.offset_bytes(), buffer.size_bytes());
}

}  // namespace halyard::internal

#endif  // HAL_CORE_MEMORY_ORDERED_STORAGE_H_
