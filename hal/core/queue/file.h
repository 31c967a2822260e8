// The files that `Queue::Read` and `Queue::Write` are given.

#ifndef HAL_CORE_QUEUE_FILE_H_
#define HAL_CORE_QUEUE_FILE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

// Owns a descriptor. Closing it would release all the record locks that the process has on the
// file, so it stays open if the file has any.
class File {
 public:
  enum class Access : uint8_t { kRead, kWrite };

  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  // Both move all of the bytes, or fail.
  absl::Status Read(std::span<std::byte> to, uint64_t offset_bytes) const;
  absl::Status Write(std::span<const std::byte> from, uint64_t offset_bytes) const;

  // Whether any process has an `fcntl` record lock on the file.
  bool IsLocked() const;

  // Returns the file's name for error messages.
  std::string name() const;

 private:
  const int descriptor_;
};

// Lets unfinished operations on one file share a duplicate, since a model has more tensors than a
// process may have descriptors.
class OpenFiles {
 public:
  // Returns a duplicate of `descriptor`, or InvalidArgument unless that allows `access` at any
  // offset and length.
  absl::StatusOr<std::shared_ptr<const File>> Duplicate(int descriptor, File::Access access);

 private:
  using Identity = std::tuple<uint64_t, uint64_t, int>;  // The device, the inode and the flags.

  driver::Mutex mutex_;
  std::map<Identity, std::weak_ptr<const File>> files_ ABSL_GUARDED_BY(mutex_);
  // Keeps locked files open for later operations, until one finds that their locks are gone.
  std::vector<std::shared_ptr<const File>> locked_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::internal

#endif  // HAL_CORE_QUEUE_FILE_H_
