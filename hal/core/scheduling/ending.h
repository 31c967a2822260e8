// Ending a device, and ending the process, without losing work that can still run.

#ifndef HAL_CORE_SCHEDULING_ENDING_H_
#define HAL_CORE_SCHEDULING_ENDING_H_

#include "absl/status/status.h"
#include "hal/core/scheduling/scheduler.h"

namespace halyard::internal {

// As `Device::Close`.
absl::Status Close(Scheduler::Siblings siblings);

// The user has dropped the last `Device` and `Queue` handle of these schedulers.
void Abandon(Scheduler::Siblings siblings);

// Has the process finish its work at exit. Exit handlers run last in, first out, so each call puts
// that before the end of every vendor's library and static object that exists by then.
absl::Status FinishWorkAtExit();

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_ENDING_H_
