// What the checker keeps for the whole process, in which semaphores and copies tie devices
// together.

#ifndef HAL_SRC_CHECK_STATE_H_
#define HAL_SRC_CHECK_STATE_H_

#include <memory>
#include <set>
#include <string>

#include "hal/src/base/fork.h"
#include "hal/src/check/clock.h"
#include "hal/src/check/region.h"
#include "hal/src/layers/layer.h"
#include "hal/src/memory/storage.h"
#include "hal/src/scheduling/transaction.h"
#include "halyard/driver/thread.h"

namespace halyard::internal::check {

// It is a layer so that all devices find the same attachments, and so it gets the calls of buffers.
class State final : public Layer {
 public:
  // Makes the process's state, unless it has one. The child of a fork does not take its parent's.
  // It is never destroyed, since semaphores may outlive everything else.
  static State& Start();
  // Only after `Start`.
  static State& Get() { return *current_; }

  State() : Layer(Rank::kCheck) {}

  absl::Status Intercept(const call::Call& call, Next next) override;
  void Detach() override {}

  using Layer::Attach;
  Region& RegionOf(Storage& storage) { return Attach<Region>(storage.attachments, storage.label); }
  // For `Action::name`.
  const char* NameOf(const Kernel& kernel);

  Lanes lanes HALYARD_SCHEDULED;
  Shadow addresses;  // Like every shadow, it is used under the scheduling lock.

 private:
  void SeeWrites(const Buffer& buffer, const absl::Status& outcome);

  static constinit inline State* current_ = nullptr;

  const ProcessStamp stamp_;
  driver::Mutex mutex_;
  std::set<std::string> dispatch_names_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::internal::check

#endif  // HAL_SRC_CHECK_STATE_H_
