// Ending a device, and ending the process, without losing work that can still run.

#ifndef HAL_CORE_SCHEDULING_ENDING_H_
#define HAL_CORE_SCHEDULING_ENDING_H_

#include "absl/status/status.h"
#include "hal/core/scheduling/scheduler.h"

namespace halyard::internal {

// Implements `Device::Close`.
absl::Status Close(Scheduler::Siblings siblings);

// Called when the user drops the last `Device` or `Queue` handle of these schedulers.
void Abandon(Scheduler::Siblings siblings);

// Registers an exit handler that finishes the process's work. Handlers run last in, first out, so
// it runs before any vendor's library or static object that exists at this call is destroyed.
absl::Status FinishWorkAtExit();

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_ENDING_H_
