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

// Thread-safe. Its lock is the innermost. After an error, or `Close`, it drops what it is given.
class Log {
 public:
  static absl::StatusOr<std::shared_ptr<Log>> Create(const OutputPath& path,
                                                     const format::Begin& begin);

  explicit Log(std::unique_ptr<OutputFile> file) : file_(std::move(file)) {}

  Id NewId() { return ++last_id_; }
  void Add(const format::Entry& entry);

  // An operation of `queue` has ended, whose entry signals `mark`. The replay waits for that ahead
  // of the next entry, unless that is only a further operation of the same queue. So whatever had
  // ended before something happened in the run has in the replay, however the engine knew of it.
  void NoteEnded(Id queue, format::Point mark);

  // `Entry` is `format::Store` or `format::Expect`.
  template <typename Entry>
  void AddBytes(Id buffer, uint64_t offset_bytes, format::Data bytes) {
    for (uint64_t start = 0; start < bytes.size(); start += format::kPieceBytes) {
      Add(Entry{buffer, offset_bytes + start, PieceAt(bytes, start)});
    }
  }
  static format::Data PieceAt(format::Data bytes, uint64_t start) {
    return bytes.subspan(start, std::min(format::kPieceBytes, bytes.size() - start));
  }

  // Hands all entries to the system, so that they outlive the process.
  void Flush();
  // As `Flush`, and marks the capture as whole so far.
  void FlushWhole();
  // The device takes no more work, so from now on each flush is a `FlushWhole`.
  void End();
  // Flushes if `End` has been called.
  void FlushIfEnded();
  void Close();

  // Stops the capture, unless an earlier error has.
  void Fail(const absl::Status& error);
  // The first error of an open file, for a caller that passes it on to the user.
  absl::Status Report();

 private:
  struct FreeCompressor {
    void operator()(ZSTD_CCtx* compressor) const { ZSTD_freeCCtx(compressor); }
  };

  void Append(const format::Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void AppendWaits() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WriteAll(bool as_whole) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Makes a record of the first bytes of `pending_`.
  void WriteRecord(size_t size_bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Compress(size_t size_bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::atomic<Id> last_id_ = 0;
  driver::Mutex mutex_;
  std::unique_ptr<OutputFile> file_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<ZSTD_CCtx, FreeCompressor> compressor_ ABSL_GUARDED_BY(mutex_){ZSTD_createCCtx()};
  std::string pending_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::byte> record_ ABSL_GUARDED_BY(mutex_);
  uint64_t record_count_ ABSL_GUARDED_BY(mutex_) = 0;
  // By queue, the last mark that the replay has yet to wait for.
  absl::flat_hash_map<Id, format::Point> ended_ ABSL_GUARDED_BY(mutex_);
  bool is_whole_ ABSL_GUARDED_BY(mutex_) = false;  // The last entry is `format::End`.
  bool has_ended_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

// The id of an object, whose release is logged when this is destroyed.
class Name {
 public:
  explicit Name(std::shared_ptr<Log> log) : log_(std::move(log)), id_(log_->NewId()) {}
  Name(Name&&) = default;
  ~Name() {
    if (log_) log_->Add(format::Release{id_});
  }

  static Name OfNewSemaphore(std::shared_ptr<Log> log, const std::string& label = {});

  Id id() const { return id_; }
  Log& log() const { return *log_; }

 private:
  std::shared_ptr<Log> log_;
  Id id_;
};

inline std::string Shortened(const std::string& text) {
  return text.substr(0, format::kMaxTextBytes);
}

}  // namespace halyard::internal::capturing

#endif  // HAL_LAYERS_CAPTURE_LOG_H_
