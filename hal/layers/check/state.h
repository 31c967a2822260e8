// What the checker keeps for the whole process, in which semaphores and copies tie devices
// together.

#ifndef HAL_LAYERS_CHECK_STATE_H_
#define HAL_LAYERS_CHECK_STATE_H_

#include <memory>
#include <set>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "hal/core/base/fork.h"
#include "hal/core/memory/storage.h"
#include "hal/layers/builtin.h"
#include "hal/layers/check/clock.h"
#include "hal/layers/check/region.h"
#include "halyard/driver/thread.h"

// Marks a function that runs with `check_mutex` held, and the data that it guards.
#define HALYARD_CHECKING ABSL_EXCLUSIVE_LOCKS_REQUIRED(::halyard::internal::check::check_mutex)
#define HALYARD_CHECKED ABSL_GUARDED_BY(::halyard::internal::check::check_mutex)

namespace halyard::internal::check {

// The lock over all race analysis. The scheduler's lock may be taken under it, to read a value.
constinit inline driver::Mutex check_mutex;

class SemaphoreLog;

// It is a layer so that all devices find the same attachments, and so it gets the calls of buffers
// and semaphores.
class State final : public Layer {
 public:
  // Makes the process's state, unless it has one. The child of a fork does not take its parent's.
  // It is never destroyed, since semaphores may outlive everything else.
  static State& Start();
  // Only after `Start`.
  static State& Get() { return *current_; }

  State() : Layer(kCheckRank) {}

  absl::Status Intercept(const call::Call& call, Next next) override;
  void Detach() override {}

  using Layer::Attach;
  Region& RegionOf(Storage& storage) { return Attach<Region>(storage.attachments, storage.label); }
  // For `Action::name`.
  const char* NameOf(const Kernel& kernel);

  Lanes lanes HALYARD_CHECKED;
  absl::flat_hash_set<SemaphoreLog*> semaphores HALYARD_CHECKED;
  Shadow addresses;  // Like every shadow, it is used under `check_mutex`.

 private:
  void SeeWait(const call::Wait& wait, const absl::Status& outcome);
  void SeeWrites(const Buffer& buffer, const absl::Status& outcome);

  static constinit inline State* current_ = nullptr;

  const ProcessStamp stamp_;
  driver::Mutex mutex_;
  std::set<std::string> dispatch_names_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_STATE_H_
