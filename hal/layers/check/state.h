// The checker's process-wide state. Semaphores and copies link devices, so all share one state.

#ifndef HAL_LAYERS_CHECK_STATE_H_
#define HAL_LAYERS_CHECK_STATE_H_

#include <memory>
#include <set>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "hal/core/base/fork.h"
#include "hal/core/memory/storage.h"
#include "hal/layers/builtin.h"
#include "hal/layers/check/region.h"
#include "hal/layers/check/vector_clock.h"
#include "halyard/driver/thread.h"

// These mark a function that runs with `check_mutex` held, and the data that the mutex guards.
#define HALYARD_CHECKING ABSL_EXCLUSIVE_LOCKS_REQUIRED(::halyard::internal::check::check_mutex)
#define HALYARD_CHECKED ABSL_GUARDED_BY(::halyard::internal::check::check_mutex)

namespace halyard::internal::check {

// The lock over all race analysis. The scheduler's lock may be taken under it, to read a value.
constinit inline driver::Mutex check_mutex;

class SemaphoreLog;

// `State` is a layer so that all devices find the same attachments, and so that it receives the
// calls on buffers and semaphores.
class State final : public Layer {
 public:
  // Creates the process's state if there is none yet; a forked child gets a new one. The state is
  // never destroyed, since semaphores may outlive everything else.
  static State& Start();
  // Requires an earlier call of `Start`.
  static State& Get() { return *current_; }

  State() : Layer(kCheckRank) {}

  absl::Status Intercept(const call::Call& call, Next next) override;
  void Detach() override {}

  using Layer::Attach;
  Region& RegionOf(Storage& storage) { return Attach<Region>(storage.attachments, storage.label); }
  // Returns the interned `Action::name` for a dispatch of `kernel`.
  const char* NameOf(const Kernel& kernel);

  QueueClocks clocks HALYARD_CHECKED;
  absl::flat_hash_set<SemaphoreLog*> semaphores HALYARD_CHECKED;
  Shadow addresses;  // Like every shadow, it is used under `check_mutex`.

 private:
  void MarkWaitSeen(const call::Wait& wait, const absl::Status& outcome);
  void MarkWritesSeen(const Buffer& buffer, const absl::Status& outcome);

  static constinit inline State* current_ = nullptr;

  const ProcessStamp stamp_;
  driver::Mutex mutex_;
  std::set<std::string> dispatch_names_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_STATE_H_
