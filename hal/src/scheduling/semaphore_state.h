// What is behind `Semaphore`.

#ifndef HAL_SRC_SCHEDULING_SEMAPHORE_STATE_H_
#define HAL_SRC_SCHEDULING_SEMAPHORE_STATE_H_

#include <memory>
#include <string>

#include "hal/src/base/access.h"
#include "hal/src/layers/attachments.h"
#include "hal/src/scheduling/timeline.h"
#include "halyard/semaphore.h"

namespace halyard::internal {

// Only the user's handles hold this; work holds the timeline.
struct SemaphoreState {
  explicit SemaphoreState(const std::string& label) : timeline(std::make_shared<Timeline>(label)) {}
  ~SemaphoreState();

  // As those of `Semaphore`, but past any layers.
  absl::Status Signal(uint64_t value) const;
  absl::Status Fail(const absl::Status& error) const;
  absl::StatusOr<uint64_t> Query() const;

  const std::shared_ptr<Timeline> timeline;
  Attachments attachments;
};

// Likewise for `WaitAny` and `WaitAll`.
absl::StatusOr<size_t> WaitForPoints(absl::Span<const Point> points, bool any,
                                     absl::Duration timeout);

inline const std::shared_ptr<Timeline>& TimelineOf(const Point& point) {
  return Access::state(point.semaphore)->timeline;
}

}  // namespace halyard::internal

#endif  // HAL_SRC_SCHEDULING_SEMAPHORE_STATE_H_
