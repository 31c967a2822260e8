// Tells the host's writes to a `Memory::kHost` buffer from the device's.
//
// What has changed in a range by the time that an operation on it starts was written by the host,
// and the replay stores it. What changes while an operation that may write it runs is a result,
// which the replay has to bring about by itself.

#ifndef HAL_SRC_CAPTURE_MAPPING_H_
#define HAL_SRC_CAPTURE_MAPPING_H_

#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "hal/src/capture/log.h"
#include "halyard/buffer.h"
#include "halyard/driver/thread.h"

namespace halyard::internal::capturing {

// Thread-safe. Each `Buffer` is a view of the one storage that this belongs to.
class Mapping {
 public:
  Mapping(const Name& name, uint64_t size_bytes) : name_(name), size_bytes_(size_bytes) {}

  // The host is given a pointer.
  void Expose(const Buffer& buffer);
  // An operation on `range` starts, and the replay stands right before it.
  void BeginUse(const Buffer& range, bool writes);
  // One that writes has ended. If it `succeeded`, the replay stands right after it.
  void EndWrite(const Buffer& range, bool succeeded);

 private:
  using Interval = std::pair<uint64_t, uint64_t>;  // Where it begins and ends.

  // The parts of `interval` that no running operation may write.
  std::vector<Interval> QuietParts(Interval interval) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Logs each run of `grain`s in the quiet parts that differs from `known_`, as an `Entry`.
  template <typename Entry>
  void LogChanges(const std::byte* data, Interval interval, uint64_t grain)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Name& name_;
  const uint64_t size_bytes_;
  driver::Mutex mutex_;
  bool used_ ABSL_GUARDED_BY(mutex_) = false;
  bool exposed_ ABSL_GUARDED_BY(mutex_) = false;
  // The contents as the log has them. Empty until the buffer is both used and exposed.
  std::vector<std::byte> known_ ABSL_GUARDED_BY(mutex_);
  std::multiset<Interval> being_written_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::internal::capturing

#endif  // HAL_SRC_CAPTURE_MAPPING_H_
