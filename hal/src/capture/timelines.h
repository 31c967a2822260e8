// Keeps the replay's semaphores in step with the run's. What the captured work and the host signal
// is in the log already; what another device signals, and every failure, is found by looking.

#ifndef HAL_SRC_CAPTURE_TIMELINES_H_
#define HAL_SRC_CAPTURE_TIMELINES_H_

#include <cstdint>
#include <memory>
#include <set>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_set.h"
#include "hal/src/capture/log.h"
#include "hal/src/scheduling/timeline.h"
#include "halyard/driver/thread.h"

namespace halyard::internal::capturing {

class LoggedTimeline;

// All those of one capture.
struct Timelines {
  driver::Mutex mutex;
  absl::flat_hash_set<LoggedTimeline*> all ABSL_GUARDED_BY(mutex);
};

// Thread-safe. It is no handle of its semaphore, so it does not keep hopeless work from ending.
class LoggedTimeline {
 public:
  LoggedTimeline(std::shared_ptr<Log> log, std::shared_ptr<Timelines> timelines,
                 std::shared_ptr<const Timeline> timeline);
  ~LoggedTimeline();

  Id id() const { return name_.id(); }

  // Logs what has happened to the semaphore that the log does not explain.
  void Update();
  // Whether the log holds the very signal that a wait for `value` ends with.
  bool Explains(uint64_t value);
  // A signal of `value` is about to be logged.
  void Promise(uint64_t value);
  // That signal has been withdrawn.
  void Retract(uint64_t value);
  // The host has seen `value` reached.
  void Observe(uint64_t value);

 private:
  // The caller of these holds the mutex of `timelines_`.
  void UpdateLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(timelines_->mutex);
  void KeepPromisesUpTo(uint64_t value);
  void LogWait(uint64_t value);

  const Name name_;
  const std::shared_ptr<Timelines> timelines_;
  const std::shared_ptr<const Timeline> timeline_;
  std::multiset<uint64_t> promised_;  // Logged signals that were not reached at the last look.
  uint64_t explained_ = 0;            // The highest logged signal that was.
  uint64_t awaited_ = 0;              // The replay has come this far for certain.
  bool failed_ = false;
};

}  // namespace halyard::internal::capturing

#endif  // HAL_SRC_CAPTURE_TIMELINES_H_
