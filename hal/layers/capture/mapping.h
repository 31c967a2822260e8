// Tells the host's writes to a `Memory::kHost` buffer from the device's.
//
// What has changed in a range by the time that an operation on it is issued was written by the
// host, and the replay stores it. The host cannot write it later, since nothing tells it that
// issued work has yet to start. What changes from then until the end of an operation that may write
// the range is a result, which the replay has to bring about by itself. What changes meanwhile in
// a range that kernels only read may be a flag that they wait for.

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

// What the log says of some host memory, by address. All imports share one, since they may overlap.
struct KnownMemory {
  // A copy of the bytes from `address` on.
  struct Copy {
    bool operator==(const Copy&) const = default;

    std::shared_ptr<std::byte> bytes;
    uint64_t address = 0;
  };

  driver::Mutex mutex;
  // The contents as the replay has them, where the host has a pointer and work has named them.
  IntervalMap<Copy> contents ABSL_GUARDED_BY(mutex);
  IntervalMap<int> writers ABSL_GUARDED_BY(mutex);  // Counts the running operations.
  Claims imports ABSL_GUARDED_BY(mutex);            // What has contents counts as used.
  std::multiset<uint64_t> import_starts ABSL_GUARDED_BY(mutex);
};

// Thread-safe. Each `Buffer` is a view of the one storage that this belongs to, with its memory in
// place (see `Pin`).
class Mapping {
 public:
  // Of an allocation.
  Mapping(const Name& name, uint64_t size_bytes);
  // Of an import.
  Mapping(const Name& name, std::span<const std::byte> memory, std::shared_ptr<KnownMemory> known);
  ~Mapping();

  // The host is given a pointer. False if it had one already.
  bool Expose(const Buffer& buffer);
  // An operation on `range` is about to be logged, and to run.
  void BeginUse(const Buffer& range, bool writes);
  // One that writes has ended. If it `succeeded`, the log knows that.
  void EndWrite(const Buffer& range, bool succeeded);
  // One whose kernels read has ended, and the log does not know that yet. Logs what the host has
  // written meanwhile, and tells whether there was any.
  bool EndRead(const Buffer& range, Id marks);

  uint64_t size_bytes() const { return size_bytes_; }

 private:
  // Notes that the replay has zeros there, and gives the copy. Null stops the capture.
  std::byte* AddContents(Interval interval) ABSL_EXCLUSIVE_LOCKS_REQUIRED(known_->mutex);
  void StoreUnknownParts(const Buffer& range) ABSL_EXCLUSIVE_LOCKS_REQUIRED(known_->mutex);
  // Visits each run of `grain`s that differs from the known contents, in the parts of `range` that
  // no running operation may write. A `grain` of 0 takes all for different.
  using Visit = absl::FunctionRef<void(uint64_t offset_bytes, std::span<std::byte> known)>;
  void FindChanges(const Buffer& range, uint64_t grain, Visit visit)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(known_->mutex);
  // Logs those runs as `Entry`s, and takes them into the known contents.
  template <typename Entry>
  void LogChanges(const Buffer& range, uint64_t grain) ABSL_EXCLUSIVE_LOCKS_REQUIRED(known_->mutex);

  const Name& name_;
  const uint64_t size_bytes_;
  const Interval imported_;
  const std::shared_ptr<KnownMemory> known_;
  bool exposed_ ABSL_GUARDED_BY(known_->mutex) = false;
  bool cleared_ ABSL_GUARDED_BY(known_->mutex) = false;  // It was used before it was exposed.
};

// The imports, and the allocations that the host has been given a pointer to. Thread-safe.
class HostMemory {
 public:
  const std::shared_ptr<KnownMemory>& imported() const { return imported_; }

  void AddAllocation(const std::shared_ptr<Storage>& storage, uint64_t size_bytes);
  // The address of an allocation that still has some of these bytes, or 0.
  uint64_t FindAllocation(uint64_t address, uint64_t size_bytes);

  // Whether the word is a pointer to any of it, as far as that can be told from a number.
  bool IsPointer(uint64_t word);

 private:
  struct Allocation {
    std::weak_ptr<const Storage> storage;
    uint64_t address;
  };

  const std::shared_ptr<KnownMemory> imported_ = std::make_shared<KnownMemory>();
  driver::Mutex mutex_;
  std::map<uint64_t, Allocation> by_end_ ABSL_GUARDED_BY(mutex_);  // They lie apart.
  size_t size_to_prune_at_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace halyard::internal::capturing

#endif  // HAL_LAYERS_CAPTURE_MAPPING_H_
