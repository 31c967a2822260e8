// What is behind `Semaphore`.

#ifndef HAL_SRC_SCHEDULING_SEMAPHORE_STATE_H_
#define HAL_SRC_SCHEDULING_SEMAPHORE_STATE_H_

#include <memory>

#include "hal/src/base/access.h"
#include "hal/src/scheduling/timeline.h"
#include "halyard/semaphore.h"

namespace halyard::internal {

// Only the user's handles hold this; work holds the timeline.
struct SemaphoreState {
  ~SemaphoreState() {
    Transaction transaction;
    // Cancelled work may hold the next semaphore of a long chain, which must not recurse.
    Transaction* outer = Transaction::releasing();
    timeline->Abandon(outer != nullptr ? *outer : transaction);
  }

  const std::shared_ptr<Timeline> timeline = std::make_shared<Timeline>();
};

inline const std::shared_ptr<Timeline>& TimelineOf(const Point& point) {
  return Access::state(point.semaphore)->timeline;
}

}  // namespace halyard::internal

#endif  // HAL_SRC_SCHEDULING_SEMAPHORE_STATE_H_
