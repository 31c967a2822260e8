// Follows the work of one queue, and judges each operation as soon as it is known what that comes
// after: when it is submitted, or else when the last signal that it lacks is, or when the `Call`
// before it has returned.
//
// The scheduler holds an operation for at least as long, so one that is found at fault can still be
// kept from running.

#ifndef HAL_LAYERS_CHECK_TRACK_H_
#define HAL_LAYERS_CHECK_TRACK_H_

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
#include "hal/layers/check/judge.h"
#include "hal/layers/check/semaphore_log.h"
#include "hal/layers/check/state.h"

namespace halyard::internal::check {

// Tells the queue's track, while it lives, which call the calling thread is making.
class CallInProgress {
 public:
  explicit CallInProgress(const call::Submit& call)
      : call_(call), outer_(std::exchange(current_, this)) {}
  CallInProgress(const CallInProgress&) = delete;
  CallInProgress& operator=(const CallInProgress&) = delete;
  ~CallInProgress() { current_ = outer_; }

  // The sequence number of its operation, or 0 unless that has been admitted.
  uint64_t sequence() const { return sequence_; }

 private:
  friend class Track;

  static constinit inline thread_local CallInProgress* current_ = nullptr;

  const call::Submit& call_;
  CallInProgress* const outer_;
  uint64_t sequence_ = 0;
};

// It observes every operation of its queue.
class Track final : public Attachment, public Observer {
 public:
  Track(LogicalQueue& queue, std::string name, const void* device);
  ~Track() override;

  absl::Status Admit(const Operation& operation) override;
  absl::Status Start(const Operation& operation) override;
  void End() override {}

  // The host has waited for an operation, and has seen it end unless the wait timed out.
  void SeeIfEnded(uint64_t sequence);

  // Judges all that the tracks can now judge, and whatever that unblocks in turn.
  static void Resume(std::vector<Track*>& ready) HALYARD_CHECKING;
  // Takes the track off the list of the semaphore that it waits for, if any.
  void Unblock() HALYARD_CHECKING;

 private:
  struct LoggedPoint {
    std::shared_ptr<SemaphoreLog> log;
    uint64_t value;
  };

  // An operation that is to be judged.
  struct Entry {
    uint64_t sequence = 0;
    Footprint footprint;
    absl::InlinedVector<LoggedPoint, 2> waits;
    absl::InlinedVector<LoggedPoint, 2> signals;
    size_t known_waits = 0;  // So many of its first waits have a known signal.
    bool is_call = false;
    OrderedStorage* freeing = nullptr;
  };

  struct Blockage {
    SemaphoreLog::WaitingTracks* list;
    SemaphoreLog::WaitingTracks::iterator position;
  };

  // Judges `current_`, or defers that.
  absl::Status AdmitCurrent(const call::Submit& call, const Operation& operation) HALYARD_CHECKING;
  // Fills in what the work does to memory.
  absl::Status Describe(const call::Operation& call, const Work& work, bool at_once,
                        Footprint& footprint) HALYARD_CHECKING;
  // Null if the signal for each wait is known.
  static const LoggedPoint* FindOpenWait(Entry& entry) HALYARD_CHECKING;
  bool HasEnded(uint64_t sequence) const;
  // What a `Call` waits for or writes while it runs comes before the work behind it.
  bool AwaitsCall() const HALYARD_CHECKING { return last_call_ != 0 && !HasEnded(last_call_); }
  // Both are for an operation with no open wait, and a refusal changes nothing. `Accept` also
  // passes the operation's signals on.
  absl::Status CheckAccesses(const Entry& entry) HALYARD_CHECKING;
  absl::Status Accept(const Entry& entry, std::vector<Track*>& ready) HALYARD_CHECKING;
  void Defer(const Entry& entry) HALYARD_CHECKING;
  void JudgeDeferred(std::vector<Track*>& ready) HALYARD_CHECKING;

  State& state_ = State::Get();
  LogicalQueue& queue_;
  uint32_t lane_ = 0;
  Entry current_ HALYARD_CHECKED;  // Kept for its capacity.
  std::list<Entry> deferred_ HALYARD_CHECKED;
  std::optional<Blockage> blockage_ HALYARD_CHECKED;
  uint64_t last_call_ HALYARD_CHECKED = 0;  // The sequence number of the last `Call` judged.
  bool will_fail_ HALYARD_CHECKED = false;  // None of the work that is not judged yet will run.
  // A deferred operation that was found at fault, and its error.
  uint64_t faulty_sequence_ HALYARD_CHECKED = 0;
  absl::Status fault_ HALYARD_CHECKED;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_TRACK_H_
