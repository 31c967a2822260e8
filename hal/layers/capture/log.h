// Writes the entries of a capture to its file.

#ifndef HAL_LAYERS_CAPTURE_LOG_H_
#define HAL_LAYERS_CAPTURE_LOG_H_

#include <zstd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hal/layers/capture/format.h"
#include "hal/layers/output_file.h"
#include "halyard/driver/thread.h"

namespace halyard::internal::capturing {

namespace format = capture::format;
using format::Id;

// Thread-safe. Its lock is the innermost. After an error or `Close`, it drops all entries.
class Log {
 public:
  static absl::StatusOr<std::shared_ptr<Log>> Create(const OutputPath& path,
                                                     const format::Begin& begin);

  explicit Log(std::unique_ptr<OutputFile> file) : file_(std::move(file)) {}

  Id NewId() { return ++last_id_; }
  void Add(const format::Entry& entry);

  // Records the end of the operation of `queue` that signals `progress`. The replay waits for that
  // point before the next entry, unless the entry is just another operation of the same queue. So
  // work that had ended before an event in the run also has in the replay, however the engine knew.
  void NoteEnded(Id queue, format::Point progress);

  // Logs `bytes` in pieces, as entries of type `format::Store` or `format::Expect`.
  template <typename Entry>
  void AddBytes(Id buffer, uint64_t offset_bytes, format::Data bytes) {
    for (uint64_t start = 0; start < bytes.size(); start += format::kPieceBytes) {
      Add(Entry{buffer, offset_bytes + start, PieceAt(bytes, start)});
    }
  }
  static format::Data PieceAt(format::Data bytes, uint64_t start) {
    return bytes.subspan(start, std::min(format::kPieceBytes, bytes.size() - start));
  }

  // Writes all entries to the file, so that they survive a crash of the process.
  void Flush();
  // Like `Flush`, but also marks the capture as complete so far.
  void FlushComplete();
  // Called when the device takes no more work. This and all later flushes act as `FlushComplete`.
  void End();
  // Flushes if `End` has been called.
  void FlushIfEnded();
  void Close();

  // Stops the capture with `error`, unless an earlier error has stopped it.
  void Fail(const absl::Status& error);
  // Returns the first error, for the caller to pass on to the user, or OK once the file is closed.
  absl::Status Report();

 private:
  struct FreeCompressor {
    void operator()(ZSTD_CCtx* compressor) const { ZSTD_freeCCtx(compressor); }
  };

  void Append(const format::Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void AppendWaits() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WriteAll(bool as_complete) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Compresses the first `size_bytes` of `pending_`, and writes them as one record.
  void WriteRecord(size_t size_bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Compress(size_t size_bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::atomic<Id> last_id_ = 0;
  driver::Mutex mutex_;
  std::unique_ptr<OutputFile> file_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<ZSTD_CCtx, FreeCompressor> compressor_ ABSL_GUARDED_BY(mutex_){ZSTD_createCCtx()};
  std::string pending_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::byte> record_ ABSL_GUARDED_BY(mutex_);
  uint64_t record_count_ ABSL_GUARDED_BY(mutex_) = 0;
  // For each queue, the last point of its progress semaphore that the replay has yet to wait for.
  absl::flat_hash_map<Id, format::Point> ended_ ABSL_GUARDED_BY(mutex_);
  bool is_complete_ ABSL_GUARDED_BY(mutex_) = false;  // The last entry is `format::End`.
  bool has_ended_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

// Owns the id of an object, and logs the object's release when it is destroyed.
class ScopedId {
 public:
  explicit ScopedId(std::shared_ptr<Log> log) : log_(std::move(log)), value_(log_->NewId()) {}
  ScopedId(ScopedId&&) = default;
  ~ScopedId() {
    if (log_) log_->Add(format::Release{value_});
  }

  static ScopedId OfNewSemaphore(std::shared_ptr<Log> log, const std::string& label = {});

  Id value() const { return value_; }
  Log& log() const { return *log_; }

 private:
  std::shared_ptr<Log> log_;
  Id value_;
};

inline std::string Shortened(const std::string& text) {
  return text.substr(0, format::kMaxTextBytes);
}

}  // namespace halyard::internal::capturing

#endif  // HAL_LAYERS_CAPTURE_LOG_H_
