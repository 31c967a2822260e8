// Indirect dispatch through the host, for drivers without `device_indirect_dispatch`.

#ifndef HAL_SRC_QUEUE_HOST_INDIRECT_H_
#define HAL_SRC_QUEUE_HOST_INDIRECT_H_

#include "absl/status/status.h"
#include "hal/src/scheduling/operation.h"
#include "hal/src/scheduling/scheduler.h"

namespace halyard::internal {

// The body of a host step that runs the commands of `work` on a queue of its own. At each indirect
// dispatch it waits for the counts, and submits a direct one.
absl::Status RunThroughHost(Scheduler& scheduler, Work& work);

}  // namespace halyard::internal

#endif  // HAL_SRC_QUEUE_HOST_INDIRECT_H_
