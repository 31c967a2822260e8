// Distinguishes the host's writes to a `Memory::kHost` buffer from the device's.
//
// A change in a range before an operation on it is issued is a host write, which the replay stores.
// The host cannot safely write later, since it cannot know that issued work has yet to start. A
// change between the issue and the end of an operation that may write the range is a result, which
// the replay must compute itself. A change during an operation that only reads the range may be a
// flag that its kernels poll.

#ifndef HAL_LAYERS_CAPTURE_MAPPING_H_
#define HAL_LAYERS_CAPTURE_MAPPING_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "hal/layers/capture/log.h"
#include "hal/layers/claims.h"
#include "hal/layers/intervals.h"
#include "halyard/buffer.h"
#include "halyard/driver/thread.h"

namespace halyard::internal::capturing {

// The logged contents of host memory, by address. All imports share one, since they may overlap.
struct KnownMemory {
  // A copy of the bytes from `address` on.
  struct Copy {
    bool operator==(const Copy&) const = default;

    std::shared_ptr<std::byte> bytes;
    uint64_t address = 0;
  };

  driver::Mutex mutex;
  // The contents that the replay will have, for bytes that are exposed and that work has used.
  IntervalMap<Copy> contents ABSL_GUARDED_BY(mutex);
  IntervalMap<int> writers ABSL_GUARDED_BY(mutex);  // Counts each range's running writers.
  Claims imports ABSL_GUARDED_BY(mutex);            // Bytes in `contents` are marked as used.
  std::multiset<uint64_t> import_starts ABSL_GUARDED_BY(mutex);
};

// Tracks the contents of one storage. Every `Buffer` argument must be a view of that storage that
// `Pin` has returned. Thread-safe.
class Mapping {
 public:
  // Tracks an allocation.
  Mapping(const ScopedId& id, uint64_t size_bytes);
  // Tracks an import.
  Mapping(const ScopedId& id, std::span<const std::byte> memory,
          std::shared_ptr<KnownMemory> known);
  ~Mapping();

  // Records that the host is being given a pointer. Returns false if it already had one.
  bool Expose(const Buffer& buffer);
  // Called just before an operation on `range` is logged and run. Logs the host's earlier writes.
  void BeginUse(const Buffer& range, bool writes);
  // Called when an operation that writes `range` has ended. If it `succeeded`, its end is logged.
  void EndWrite(const Buffer& range, bool succeeded);
  // Called when an operation whose kernels read `range` has ended, before that end is logged. Logs
  // the host's writes during the operation, and returns true if there were any.
  bool EndRead(const Buffer& range, Id progress);

  uint64_t size_bytes() const { return size_bytes_; }

 private:
  // Adds zeroed contents for `interval` and returns them. Without memory, it stops the capture and
  // returns null.
  std::byte* AddContents(Interval interval) ABSL_EXCLUSIVE_LOCKS_REQUIRED(known_->mutex);
  void StoreUnknownParts(const Buffer& range) ABSL_EXCLUSIVE_LOCKS_REQUIRED(known_->mutex);
  // Visits each run of bytes that differs from the known contents, in units of `granularity`, where
  // no running operation may write `range`. A `granularity` of 0 treats all bytes as changed.
  using Visit = absl::FunctionRef<void(uint64_t offset_bytes, std::span<std::byte> known)>;
  void FindChanges(const Buffer& range, uint64_t granularity, Visit visit)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(known_->mutex);
  // Logs each changed run as an `Entry`, and updates the known contents.
  template <typename Entry>
  void LogChanges(const Buffer& range, uint64_t granularity)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(known_->mutex);

  const ScopedId& id_;
  const uint64_t size_bytes_;
  const Interval imported_;
  const std::shared_ptr<KnownMemory> known_;
  bool exposed_ ABSL_GUARDED_BY(known_->mutex) = false;
  bool cleared_ ABSL_GUARDED_BY(known_->mutex) = false;  // True if used before it was exposed.
};

// The imports, and the allocations that the host has been given a pointer to. Thread-safe.
class HostMemory {
 public:
  const std::shared_ptr<KnownMemory>& imported() const { return imported_; }

  void AddAllocation(const std::shared_ptr<Storage>& storage, uint64_t size_bytes);
  // Returns the address of a live allocation that overlaps the given range, or 0.
  uint64_t FindAllocation(uint64_t address, uint64_t size_bytes);

  // Guesses whether `word` is a pointer into an import or an exposed allocation.
  bool IsPointer(uint64_t word);

 private:
  struct Allocation {
    std::weak_ptr<const Storage> storage;
    uint64_t address;
  };

  const std::shared_ptr<KnownMemory> imported_ = std::make_shared<KnownMemory>();
  driver::Mutex mutex_;
  std::map<uint64_t, Allocation> by_end_ ABSL_GUARDED_BY(mutex_);  // They never overlap.
  size_t size_to_prune_at_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace halyard::internal::capturing

#endif  // HAL_LAYERS_CAPTURE_MAPPING_H_
