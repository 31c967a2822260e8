// The error of failed work, and whether the user has heard of it.

#ifndef HAL_CORE_BASE_FAILURE_H_
#define HAL_CORE_BASE_FAILURE_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"

namespace halyard::internal {

// A failure spreads to queues, semaphores and buffers as copies, which share one record of whether
// it has been reported. The scheduling lock guards that record.
class Failure {
 public:
  enum class Stage : uint8_t {
    kUnreported,
    kReportedForMemory,  // Only `Buffer::WaitForWrites` has returned it, and keeps returning it.
    kReported,
  };

  Failure() = default;
  explicit Failure(absl::Status error)
      : status_(std::move(error)), stage_(std::make_shared<Stage>()) {}

  bool ok() const { return stage_ == nullptr; }
  const absl::Status& status() const { return status_; }
  Stage stage() const { return ok() ? Stage::kReported : *stage_; }

  // Advances the failure to `stage`, and returns the status for the caller to give to the user.
  const absl::Status& Report(Stage stage = Stage::kReported) const {
    if (!ok()) *stage_ = std::max(*stage_, stage);
    return status_;
  }

  // Returns a key that is the same for all copies of one failure.
  const void* identity() const { return stage_.get(); }
  int64_t copy_count() const { return stage_.use_count(); }

 private:
  absl::Status status_;
  std::shared_ptr<Stage> stage_;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_FAILURE_H_
