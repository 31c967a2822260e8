// Logs each operation when its turn comes: as it goes to the vendor, or its host step runs.
//
// So the log has only work that ran, in the order of its queue, and after all that it waited for.
// The replay therefore never waits for a signal that is yet to come, and capture adds nothing to
// the run's queues.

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

// One operation. The call that submits it shares it with the scheduler, and it is reused once both
// have done with it, so that a warm submission allocates nothing.
class CapturedOperation final : public Observer {
 public:
  struct LoggedPoint {
    std::shared_ptr<LoggedTimeline> timeline;
    uint64_t value;
  };

  // What the call says. It is set before the scheduler is given the operation.
  struct Plan {
    LoggedQueue* queue = nullptr;
    uint32_t card = 0;
    format::Operation operation;
    std::vector<LoggedPoint> waits;
    std::vector<LoggedPoint> signals;
    Uses uses;
    Referents referents;
    // The buffer of a `Read` or a `Write`. The replay never touches the file, and is given, or
    // checks, what the buffer holds afterwards.
    Buffer transferred;
    Id transferred_id = 0;
    bool is_read = false;
    // The destination of a `DownloadAsync`, which is compared once the operation has ended.
    format::Data downloaded;
    Id download_id = 0;
    // The caller may be waiting by the time that it runs, and it may be what ends the process.
    bool flushes = false;
  };

  explicit CapturedOperation(OperationPool& pool) : pool_(pool) {}

  Plan& plan() { return plan_; }
  // Gives the scheduler its share.
  Owner Share();
  // The call has succeeded, and is about to return. Makes work that is still held independent of
  // it.
  void OutliveCall();

  void Issue(const Work& work, driver::Submission& submission) override;
  absl::Status RunHostStep(Step step) override;
  void Stop(const absl::Status& status) HALYARD_SCHEDULING override;
  void End() override;

  CapturedOperation* next = nullptr;  // Among those that have stopped.

 private:
  friend class OperationPool;

  void BeginUses();
  void LogOperation();
  // Logs one of the entries that the operation takes. The first waits, and the last signals.
  // A `gate` is signalled by the first, or awaited by the last.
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

  driver::Mutex mutex_;  // Keeps `OutliveCall` and `LogOperation` apart.
  bool is_logged_ ABSL_GUARDED_BY(mutex_) = false;
  std::unique_ptr<std::byte[]> uploaded_ ABSL_GUARDED_BY(mutex_);
  Id allocation_gate_ ABSL_GUARDED_BY(mutex_) = 0;

  std::vector<HostUse> watched_;  // Those to compare at its end, with their memory in place.
  uint64_t mark_ = 0;             // Of its entry.
  absl::Status status_;
};

// The operations of one capture. Thread-safe.
class OperationPool {
 public:
  explicit OperationPool(std::shared_ptr<Log> log);

  // The caller has one share of it.
  std::unique_ptr<CapturedOperation, Observer::Deleter> Take();

  // Logs the end of all work that has stopped.
  void LogEnds();
  // Has the replay tell of the run's first failure.
  void NoteFailure(const absl::Status& error);
  // The file is closed once the last operation has ended.
  void Detach() { keeps_file_open_.reset(); }

 private:
  friend class CapturedOperation;

  void Recycle(CapturedOperation* operation);

  const std::shared_ptr<Log> log_;
  std::shared_ptr<void> keeps_file_open_;
  std::atomic<bool> has_failed_ = false;
  IntrusiveQueue<CapturedOperation> stopped_ HALYARD_SCHEDULED;
  driver::Mutex mutex_;  // It is taken before the scheduling lock, and after that of an operation.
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
