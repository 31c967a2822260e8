// Follows the work of one queue, and judges each operation as soon as it is known what that comes
// after: when it is submitted, or else when the last signal that it lacks is, or when the `Call`
// before it has returned.
//
// The scheduler holds an operation for at least as long, so one that is found at fault can still be
// kept from running.

#ifndef HAL_SRC_CHECK_TRACK_H_
#define HAL_SRC_CHECK_TRACK_H_

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "hal/src/check/judge.h"
#include "hal/src/check/state.h"
#include "hal/src/scheduling/logical_queue.h"
#include "hal/src/scheduling/referee.h"

namespace halyard::internal::check {

class Track;
class SemaphoreLog;

// The tracks whose oldest unjudged operations lack a signal of one semaphore, by value.
using WaitingTracks = std::multimap<uint64_t, Track*>;

// Tells the queue's track, while it lives, which call the calling thread is making.
class CallInProgress {
 public:
  explicit CallInProgress(const call::Submit& call)
      : call_(call), outer_(std::exchange(current_, this)) {}
  CallInProgress(const CallInProgress&) = delete;
  CallInProgress& operator=(const CallInProgress&) = delete;
  ~CallInProgress() { current_ = outer_; }

  // Of its operation; 0 unless that has been taken.
  uint64_t sequence() const { return sequence_; }
  // Whether it has got past the checks of the core.
  bool reached_track() const { return reached_track_; }

 private:
  friend class Track;

  static constinit inline thread_local CallInProgress* current_ = nullptr;

  const call::Submit& call_;
  CallInProgress* const outer_;
  uint64_t sequence_ = 0;
  bool reached_track_ = false;
};

class Track final : public Attachment, public Referee {
 public:
  Track(LogicalQueue& queue, std::string name, const void* device);
  ~Track() override;

  absl::Status Admit(Operation& operation) HALYARD_SCHEDULING override;
  void Start(Operation& operation) HALYARD_SCHEDULING override;

  // The host has seen the operations up to this one end.
  void HostSees(uint64_t sequence) HALYARD_SCHEDULING { state_.lanes.SeeQueue(lane_, sequence); }

  // Judges all that the tracks can now judge, and whatever that unblocks in turn.
  static void Resume(std::vector<Track*>& ready) HALYARD_SCHEDULING;

 private:
  friend class SemaphoreLog;

  struct Entry {
    Operation* operation = nullptr;
    Footprint footprint;
    bool is_call = false;
    size_t known_waits = 0;  // So many of its first waits have a known signal.
  };

  struct Blockage {
    WaitingTracks* list;
    WaitingTracks::iterator position;
  };

  absl::Status Describe(const call::Operation& call, bool at_once, Entry& entry) HALYARD_SCHEDULING;
  // Null if the signal for each wait is known.
  static const Operation::Edge* FindOpenWait(Entry& entry) HALYARD_SCHEDULING;
  // What a `Call` waits for or writes while it runs comes before the work behind it.
  bool AwaitsCall() const HALYARD_SCHEDULING { return !queue_.progress.Reached(last_call_); }
  // For an operation with no open wait. A refusal changes nothing.
  absl::Status Settle(const Entry& entry, std::vector<Track*>& ready) HALYARD_SCHEDULING;
  void Defer(const Entry& entry) HALYARD_SCHEDULING;
  void JudgeDeferred(std::vector<Track*>& ready) HALYARD_SCHEDULING;
  void Unblock() HALYARD_SCHEDULING;

  State& state_ = State::Get();
  LogicalQueue& queue_;
  uint32_t lane_ = 0;
  Entry current_ HALYARD_SCHEDULED;  // Kept for its capacity.
  std::list<Entry> deferred_ HALYARD_SCHEDULED;
  std::optional<Blockage> blockage_ HALYARD_SCHEDULED;
  uint64_t last_call_ HALYARD_SCHEDULED = 0;  // The sequence number of the last one judged.
  bool doomed_ HALYARD_SCHEDULED = false;     // None of the work that is not judged yet will run.
};

}  // namespace halyard::internal::check

#endif  // HAL_SRC_CHECK_TRACK_H_
