// Observes one queue, and checks each operation as soon as its predecessors are known: at
// submission, or once its last missing signal is submitted and any earlier `Call` has returned.
//
// The scheduler holds an operation at least that long, so a faulty one can be kept from running.

#ifndef HAL_LAYERS_CHECK_QUEUE_CHECKER_H_
#define HAL_LAYERS_CHECK_QUEUE_CHECKER_H_

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "hal/core/scheduling/logical_queue.h"
#include "hal/core/scheduling/observer.h"
#include "hal/layers/check/race_detector.h"
#include "hal/layers/check/semaphore_log.h"
#include "hal/layers/check/state.h"

namespace halyard::internal::check {

// A scope guard that tells the `QueueChecker` which call the current thread is making.
class CallInProgress {
 public:
  explicit CallInProgress(const call::Submit& call)
      : call_(call), outer_(std::exchange(current_, this)) {}
  CallInProgress(const CallInProgress&) = delete;
  CallInProgress& operator=(const CallInProgress&) = delete;
  ~CallInProgress() { current_ = outer_; }

  // Returns the sequence number of the call's operation, or 0 if it has not been admitted.
  uint64_t sequence() const { return sequence_; }

 private:
  friend class QueueChecker;

  static constinit inline thread_local CallInProgress* current_ = nullptr;

  const call::Submit& call_;
  CallInProgress* const outer_;
  uint64_t sequence_ = 0;
};

class QueueChecker final : public Attachment, public Observer {
 public:
  QueueChecker(LogicalQueue& queue, std::string name, const void* device);
  ~QueueChecker() override;

  absl::Status Admit(const Operation& operation) override;
  absl::Status Start(const Operation& operation) override;
  void End() override {}

  // Called after the host has waited for operation `sequence`, which may have timed out instead.
  void MarkSeenIfEnded(uint64_t sequence);

  // Checks the deferred operations of the queues in `ready`, and of any that this unblocks in turn.
  static void Resume(std::vector<QueueChecker*>& ready) HALYARD_CHECKING;
  // Removes this queue from the wait list of the semaphore that it waits for, if any.
  void Unblock() HALYARD_CHECKING;

 private:
  struct LoggedPoint {
    std::shared_ptr<SemaphoreLog> log;
    uint64_t value;
  };

  // An operation that has yet to be checked.
  struct Entry {
    uint64_t sequence = 0;
    Footprint footprint;
    absl::InlinedVector<LoggedPoint, 2> waits;
    absl::InlinedVector<LoggedPoint, 2> signals;
    size_t known_waits = 0;  // The number of leading `waits` that have a known signal.
    bool is_call = false;
    OrderedStorage* freeing = nullptr;
  };

  struct WaitListEntry {
    SemaphoreLog::WaitingQueues* list;
    SemaphoreLog::WaitingQueues::iterator position;
  };

  // Checks `current_`, or defers it if its predecessors are not yet known.
  absl::Status AdmitCurrent(const call::Submit& call, const Operation& operation) HALYARD_CHECKING;
  // Fills `footprint` with the memory accesses of `work`.
  absl::Status Describe(const call::Operation& call, const Work& work, bool immediate,
                        Footprint& footprint) HALYARD_CHECKING;
  // Returns the first wait of `entry` that has no known signal, or null.
  static const LoggedPoint* FindOpenWait(Entry& entry) HALYARD_CHECKING;
  bool HasEnded(uint64_t sequence) const;
  // Work behind a running `Call` is deferred, since it follows what the `Call` awaits or writes.
  bool AwaitsCall() const HALYARD_CHECKING { return last_call_ != 0 && !HasEnded(last_call_); }
  // Both require that `entry` has no open wait, and change nothing on an error. `Accept` also
  // records the operation's signals.
  absl::Status CheckAccesses(const Entry& entry) HALYARD_CHECKING;
  absl::Status Accept(const Entry& entry, std::vector<QueueChecker*>& ready) HALYARD_CHECKING;
  void Defer(const Entry& entry) HALYARD_CHECKING;
  void CheckDeferred(std::vector<QueueChecker*>& ready) HALYARD_CHECKING;

  State& state_ = State::Get();
  LogicalQueue& queue_;
  uint32_t queue_id_ = 0;
  Entry current_ HALYARD_CHECKED;  // A member only so that its capacity is reused.
  std::list<Entry> deferred_ HALYARD_CHECKED;
  std::optional<WaitListEntry> wait_list_entry_ HALYARD_CHECKED;
  uint64_t last_call_ HALYARD_CHECKED = 0;  // The sequence number of the last checked `Call`.
  bool will_fail_ HALYARD_CHECKED = false;  // If true, no operation still unchecked will run.
  // The deferred operation that failed its check, and its error.
  uint64_t faulty_sequence_ HALYARD_CHECKED = 0;
  absl::Status fault_ HALYARD_CHECKED;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_QUEUE_CHECKER_H_
