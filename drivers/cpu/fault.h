// The error that ends a device's work.

#ifndef DRIVERS_CPU_FAULT_H_
#define DRIVERS_CPU_FAULT_H_

#include <atomic>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "halyard/driver/thread.h"

namespace halyard::cpu {

// Keeps the first fault that any worker reports.
class Fault {
 public:
  void Report(const std::string& cause) {
    const driver::MutexLock lock(mutex_);
    status_.Update(absl::DataLossError(cause));
    happened_ = true;
  }

  bool happened() const { return happened_; }

  absl::Status status() const {
    const driver::MutexLock lock(mutex_);
    return status_;
  }

 private:
  std::atomic<bool> happened_ = false;
  mutable driver::Mutex mutex_;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_FAULT_H_
