// The checker's record of one semaphore: its signals, and the queues that are waiting for more.

#ifndef HAL_LAYERS_CHECK_SEMAPHORE_LOG_H_
#define HAL_LAYERS_CHECK_SEMAPHORE_LOG_H_

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "hal/core/scheduling/timeline.h"
#include "hal/layers/check/signal_clocks.h"
#include "hal/layers/check/state.h"

namespace halyard::internal::check {

class QueueChecker;

// Held work may outlive the semaphore's handles, so it shares ownership of the log. The log is
// created and destroyed under `check_mutex`.
class SemaphoreLog {
 public:
  // The queues whose oldest unchecked operation lacks a signal of this semaphore, by awaited value.
  using WaitingQueues = std::multimap<uint64_t, QueueChecker*>;

  static const std::shared_ptr<SemaphoreLog>& Of(const Semaphore& semaphore) HALYARD_CHECKING;

  explicit SemaphoreLog(std::shared_ptr<Timeline> timeline) HALYARD_CHECKING;
  ~SemaphoreLog() ABSL_NO_THREAD_SAFETY_ANALYSIS;

  // Records a host signal of `value`, unless the core is going to refuse it.
  void HostWillSignal(uint64_t value) HALYARD_CHECKING;
  void MarkValueSeen(uint64_t value) HALYARD_CHECKING;
  // Marks the semaphore's current value as seen if any unchecked queue has waited for it. Through
  // such a queue, the host may learn that everything the queue waited for has ended.
  void MarkUncheckedWaitsSeen() HALYARD_CHECKING;

  bool HasFailedWith(const absl::Status& error) const;
  // Returns true if a signal that reaches `value` is recorded, has been issued or has happened.
  bool IsSignalled(uint64_t value) const HALYARD_CHECKING;
  // Calls `visit` with the clock that a wait for the signalled `value` follows, if there is one.
  void VisitClock(uint64_t value,
                  absl::FunctionRef<void(const VectorClock&)> visit) const HALYARD_CHECKING;

  // Records a signal of `value` that follows `clock`. Adds the queues that it unblocks to `ready`.
  void Add(uint64_t value, const VectorClock& clock,
           std::vector<QueueChecker*>& ready) HALYARD_CHECKING;

  WaitingQueues waiting HALYARD_CHECKED;
  // These count the timeline's submitted waits and signals that came from checked queues.
  uint64_t checked_waits HALYARD_CHECKED = 0;
  uint64_t checked_signals HALYARD_CHECKED = 0;

 private:
  State& state_ = State::Get();
  const std::shared_ptr<Timeline> timeline_;
  SignalClocks signals_;
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_SEMAPHORE_LOG_H_
