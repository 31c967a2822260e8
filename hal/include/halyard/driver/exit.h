// The driver contract: the end of the process.

#ifndef HALYARD_DRIVER_EXIT_H_
#define HALYARD_DRIVER_EXIT_H_

#include <atomic>

namespace halyard::driver {

// The core's exit handler, which finishes all work that can run. It is registered after each device
// has opened. A built-in driver whose own handler may be registered later than that calls it first.
inline constinit std::atomic<void (*)()> finish_work_at_exit = nullptr;

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_EXIT_H_
