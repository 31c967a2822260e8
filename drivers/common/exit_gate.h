// Keeps calls to a vendor safe while the process exits. Vendors tear themselves down in exit
// handlers, which run before the destructors of older statics and while other threads go on. So
// Halyard's own handler first lets the work finish, and then shuts a gate that every call to the
// vendor must pass.
//
// The child of a fork shuts only the gates that it has created itself.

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

  // Call this after the vendor has started, since exit handlers run in reverse order. At exit, once
  // no thread holds a pass, `drain` is called to wait for the device.
  static absl::StatusOr<std::unique_ptr<ExitGate>> Create(absl::AnyInvocable<void()> drain);

  // Registers the exit handler again, so that it runs before those that vendors have registered
  // since. Some vendors register theirs only when they are first given work.
  static absl::Status Renew();

  explicit ExitGate(absl::AnyInvocable<void()> drain);
  ExitGate(const ExitGate&) = delete;
  ExitGate& operator=(const ExitGate&) = delete;
  ~ExitGate();

  // Returns a pass, or null once the device has been drained. A thread may hold several.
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
