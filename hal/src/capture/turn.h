// What has to be logged at the time that an operation runs, not when it is submitted.
//
// The replay's queue stops before the operation or after it, on a semaphore of its own. The entries
// that are logged between a wait for that stop and the signal that ends it then act at the same
// place in the queue as they did in the run.

#ifndef HAL_SRC_CAPTURE_TURN_H_
#define HAL_SRC_CAPTURE_TURN_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "hal/src/capture/objects.h"

namespace halyard::internal::capturing {

// The host steps of one operation share it, and run one after the other.
class Turn {
 public:
  // The queue signals the value of a stop, and goes on at the next higher one.
  enum class Stop : uint8_t { kBefore = 1, kAfter = 3 };

  // `doubtful` are semaphores that the operation waits for and that another device may signal.
  Turn(std::vector<HostUse> uses, std::vector<std::shared_ptr<LoggedTimeline>> doubtful)
      : uses_(std::move(uses)), doubtful_(std::move(doubtful)) {}
  ~Turn() { EndWrites(/*succeeded=*/false); }

  bool uses_host_memory() const { return !uses_.empty(); }
  bool writes_host_memory() const;
  bool needs_step_before() const { return uses_host_memory() || !doubtful_.empty(); }

  // Logs the barriers of a stop. `order` has their call and queue, what the first waits for and
  // what the last signals.
  void LogStop(const std::shared_ptr<Log>& log, Stop stop, format::Submit order);

  // The operation's waits and all before it on its queue have ended, and it has yet to start.
  void Before();
  // It has ended. `step` is what else the host does at this place.
  absl::Status After(absl::FunctionRef<absl::Status()> step);

 private:
  void Arrive(Stop stop) const;
  void Leave(Stop stop) const;
  void EndWrites(bool succeeded);

  const std::vector<HostUse> uses_;
  const std::vector<std::shared_ptr<LoggedTimeline>> doubtful_;
  // If a step never runs, the release of this cancels the replay's queue.
  std::optional<Name> semaphore_;
  bool writing_ = false;
};

}  // namespace halyard::internal::capturing

#endif  // HAL_SRC_CAPTURE_TURN_H_
