// The state behind a `Semaphore` handle.

#ifndef HAL_CORE_SCHEDULING_SEMAPHORE_STATE_H_
#define HAL_CORE_SCHEDULING_SEMAPHORE_STATE_H_

#include <memory>
#include <string>

#include "hal/core/base/access.h"
#include "hal/core/base/attachments.h"
#include "hal/core/scheduling/timeline.h"
#include "halyard/semaphore.h"

namespace halyard::internal {

// Only the user's handles hold this; work holds the timeline.
struct SemaphoreState {
  explicit SemaphoreState(const std::string& label) : timeline(std::make_shared<Timeline>(label)) {}
  ~SemaphoreState();

  const std::shared_ptr<Timeline> timeline;
  Attachments attachments;
};

inline const std::shared_ptr<Timeline>& TimelineOf(const Point& point) {
  return Access::state(point.semaphore)->timeline;
}

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_SEMAPHORE_STATE_H_
