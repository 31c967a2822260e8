// What the checker knows of one semaphore: its signals, and the queues that wait to hear of more.

#ifndef HAL_LAYERS_CHECK_SEMAPHORE_LOG_H_
#define HAL_LAYERS_CHECK_SEMAPHORE_LOG_H_

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "hal/core/scheduling/timeline.h"
#include "hal/layers/check/signals.h"
#include "hal/layers/check/state.h"

namespace halyard::internal::check {

class Track;

// Held work may outlive the semaphore's handles, and so shares the log. It is made and destroyed
// under `check_mutex`.
class SemaphoreLog {
 public:
  // The tracks whose oldest unjudged operations lack a signal of this semaphore, by value.
  using WaitingTracks = std::multimap<uint64_t, Track*>;

  static const std::shared_ptr<SemaphoreLog>& Of(const Semaphore& semaphore) HALYARD_CHECKING;

  explicit SemaphoreLog(std::shared_ptr<Timeline> timeline) HALYARD_CHECKING;
  ~SemaphoreLog() ABSL_NO_THREAD_SAFETY_ANALYSIS;

  // Notes a signal of the host, unless the core is going to refuse it.
  void HostWillSignal(uint64_t value) HALYARD_CHECKING;
  void HostSees(uint64_t value) HALYARD_CHECKING;
  // The host may learn through a queue that is not checked of all that the queue has waited for. So
  // if any such queue has waited for this semaphore, the host counts as having seen its value.
  void SeeUncheckedWaits() HALYARD_CHECKING;

  bool HasFailedWith(const absl::Status& error) const;
  // Whether a signal that reaches the value is known, has been issued or has been given.
  bool IsSignalled(uint64_t value) const HALYARD_CHECKING;
  // Calls `visit` with what a wait for a signalled value comes after, unless that is nothing.
  void VisitClock(uint64_t value,
                  absl::FunctionRef<void(const Clock&)> visit) const HALYARD_CHECKING;

  // Notes a signal that comes after `clock`, and adds the tracks that it unblocks to `ready`.
  void Add(uint64_t value, const Clock& clock, std::vector<Track*>& ready) HALYARD_CHECKING;

  WaitingTracks waiting HALYARD_CHECKED;
  // Those of the timeline's submitted waits and signals that are of checked queues.
  uint64_t checked_waits HALYARD_CHECKED = 0;
  uint64_t checked_signals HALYARD_CHECKED = 0;

 private:
  State& state_ = State::Get();
  const std::shared_ptr<Timeline> timeline_;
  Signals signals_;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_SEMAPHORE_LOG_H_
