// Surviving the end of the process. Vendors tear themselves down in exit handlers, which run before
// the destructors of older statics and while other threads go on. So a handler of ours first lets
// the work finish, and then shuts a gate through which every call to the vendor has to pass.
//
// The child of a fork shuts only the gates that it has made itself.

#ifndef HALYARD_DRIVERS_COMMON_EXIT_GATE_H_
#define HALYARD_DRIVERS_COMMON_EXIT_GATE_H_

#include <atomic>
#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"

namespace halyard::common {

class ExitGate {
 public:
  struct Leave {
    void operator()(const ExitGate* gate) const;
  };
  using Pass = std::unique_ptr<const ExitGate, Leave>;

  // Call it once the vendor has started, since handlers run last in, first out. At exit, when no
  // pass is out, `drain` waits for the device.
  static absl::StatusOr<std::unique_ptr<ExitGate>> Create(absl::AnyInvocable<void()> drain);

  // Has all gates shut before the handlers that vendors have registered since. Some do that only
  // when they are first given work.
  static absl::Status Renew();

  explicit ExitGate(absl::AnyInvocable<void()> drain);
  ExitGate(const ExitGate&) = delete;
  ExitGate& operator=(const ExitGate&) = delete;
  ~ExitGate();

  // Null once the device has been drained. A thread may hold several.
  Pass Enter() const;

 private:
  static void ShutAll();
  void Shut();

  absl::AnyInvocable<void()> drain_;
  ExitGate* next_ = nullptr;  // In the process's list, and guarded by its mutex.
  mutable std::atomic<int> passes_ = 0;
  std::atomic<bool> shutting_ = false;
  std::atomic<bool> shut_ = false;
};

}  // namespace halyard::common

#endif  // HALYARD_DRIVERS_COMMON_EXIT_GATE_H_
