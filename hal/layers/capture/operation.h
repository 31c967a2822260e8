// Logs each operation when it is issued to the vendor, or when its host step runs.
//
// The log thus holds only work that ran, in the order of its queue, and after all that it waited
// for. The replay never waits for a signal that is yet to come, and capture adds nothing to the
// run's queues.

#ifndef HAL_LAYERS_CAPTURE_OPERATION_H_
#define HAL_LAYERS_CAPTURE_OPERATION_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "hal/core/memory/ordered_storage.h"
#include "hal/core/queue/pipeline.h"
#include "hal/core/scheduling/intrusive_queue.h"
#include "hal/core/scheduling/observer.h"
#include "hal/core/scheduling/scheduler_lock.h"
#include "hal/layers/capture/objects.h"
#include "hal/layers/capture/translator.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::internal::capturing {

class OperationPool;

// The observer of one operation. The submitting call and the scheduler each hold a reference. It is
// reused once both have released it, so that a warm submission allocates nothing.
class CapturedOperation final : public Observer {
 public:
  struct LoggedPoint {
    std::shared_ptr<LoggedTimeline> timeline;
    uint64_t value;
  };

  // The call's arguments as they will be logged, set before the scheduler gets the operation.
  struct Plan {
    LoggedQueue* queue = nullptr;
    uint32_t card = 0;
    format::Operation operation;
    std::vector<LoggedPoint> waits;
    std::vector<LoggedPoint> signals;
    Uses uses;
    KeepAlive keep_alive;
    // The buffer of a `Read` or a `Write`. The replay never touches the file: it stores the
    // buffer's contents after a `Read`, and compares them after a `Write`.
    Buffer transferred;
    Id transferred_id = 0;
    bool is_read = false;
    // The destination of a `DownloadAsync`, which is compared once the operation has ended.
    format::Data downloaded;
    Id download_id = 0;
    // If true, logging the operation flushes the log. The caller may already be waiting by then,
    // and the operation may crash the process.
    bool flushes = false;
  };

  explicit CapturedOperation(OperationPool& pool) : pool_(pool) {}

  Plan& plan() { return plan_; }
  // Returns a new reference, for the scheduler.
  Owner Share();
  // Called just before the submitting call returns OK. If the work is still held, this copies or
  // logs whatever would not outlive the call.
  void DetachFromCall();

  void Issue(const Work& work, driver::Submission& submission) override;
  absl::Status RunHostStep(Step step) override;
  void Stop(const absl::Status& status) HALYARD_SCHEDULING override;
  void End() override;

  CapturedOperation* next = nullptr;  // The link in `OperationPool::stopped_`.

 private:
  friend class OperationPool;

  void BeginUses();
  void LogOperation();
  // Logs one of the operation's entries. The first has its waits, and the last has its signals. The
  // first also signals `gate`, if one is given, and the last waits for it.
  void LogPart(format::Operation part, bool is_first, bool is_last, format::Point gate = {});
  // Lets the replay name the buffer of an `Allocate` that is held.
  void DeclareAllocation(const format::Allocation& allocation)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void LogEnd();
  void Clear();

  OperationPool& pool_;
  Plan plan_;
  std::atomic<int> shares_ = 0;
  std::shared_ptr<void> keeps_file_open_;

  driver::Mutex mutex_;  // Keeps `DetachFromCall` and `LogOperation` apart.
  bool is_logged_ ABSL_GUARDED_BY(mutex_) = false;
  std::unique_ptr<std::byte[]> uploaded_ ABSL_GUARDED_BY(mutex_);
  Id allocation_gate_ ABSL_GUARDED_BY(mutex_) = 0;

  std::vector<HostUse> watched_;  // The pinned ranges to compare when the operation ends.
  uint64_t progress_value_ = 0;   // The value that its entry signals on `LoggedQueue::progress`.
  absl::Status status_;
};

// The operations of one capture. Thread-safe.
class OperationPool {
 public:
  explicit OperationPool(std::shared_ptr<Log> log);

  // Returns an unused operation, to which the caller holds the only reference.
  std::unique_ptr<CapturedOperation, Observer::Deleter> Take();

  // Logs the end of all work that has stopped.
  void LogEnds();
  // Logs `error` for the replay to report, if it is the run's first failure.
  void NoteFailure(const absl::Status& error);
  // Lets the file close once the last operation has ended.
  void Detach() { keeps_file_open_.reset(); }

 private:
  friend class CapturedOperation;

  void Recycle(CapturedOperation* operation);

  const std::shared_ptr<Log> log_;
  std::shared_ptr<void> keeps_file_open_;
  std::atomic<bool> has_failed_ = false;
  IntrusiveQueue<CapturedOperation> stopped_ HALYARD_SCHEDULED;
  driver::Mutex mutex_;  // Taken after an operation's lock, and before the scheduling lock.
  std::vector<std::unique_ptr<CapturedOperation>> spare_ ABSL_GUARDED_BY(mutex_);
};

// Logs what the buffer holds now as `format::Store` or `format::Expect` entries.
template <typename Entry>
absl::Status LogContents(Log& log, Id id, const Buffer& buffer) {
  if (buffer.size_bytes() == 0) return absl::OkStatus();
  HALYARD_ASSIGN_OR_RETURN(const Buffer pinned, Pin(buffer));
  return StreamOut(pinned, [&](std::span<std::byte> piece, uint64_t offset_bytes) {
    log.AddBytes<Entry>(id, buffer.offset_bytes() + offset_bytes, piece);
    return absl::OkStatus();
  });
}

}  // namespace halyard::internal::capturing

#endif  // HAL_LAYERS_CAPTURE_OPERATION_H_
