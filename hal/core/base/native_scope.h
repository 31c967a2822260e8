// Keeps the functions of `Queue::Native` and `Recorder::Native` from calling back into the core.

#ifndef HAL_CORE_BASE_NATIVE_SCOPE_H_
#define HAL_CORE_BASE_NATIVE_SCOPE_H_

#include "absl/status/status.h"
#include "hal/core/base/errors.h"

namespace halyard::internal {

// Marks a thread as inside such a function, where it may hold a hardware queue. A call
// that could issue work or wait for it would deadlock there.
class NativeScope {
 public:
  NativeScope() { active_ = true; }
  NativeScope(const NativeScope&) = delete;
  NativeScope& operator=(const NativeScope&) = delete;
  ~NativeScope() { active_ = false; }

  static absl::Status CheckOutside() {
    if (!active_) [[likely]] {
      return absl::OkStatus();
    }
    return Error(absl::StatusCode::kFailedPrecondition,
                 "the function of Queue::Native or Recorder::Native cannot submit, signal or wait");
  }

 private:
  static constinit inline thread_local bool active_ = false;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_NATIVE_SCOPE_H_
