// Runs a random program on a device.

#ifndef CTS_MODEL_INTERPRETER_H_
#define CTS_MODEL_INTERPRETER_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "cts/model/program.h"
#include "halyard/halyard.h"

namespace halyard::cts::model {

// Orders conflicting steps by semaphores alone. `schedule_seed` decides how the queues' submissions
// and the host's signals interleave, so waits often come before their signals. Gives an error that
// describes the first difference from `Predict(steps)`.
absl::Status RunAndCompare(const Device& device, const Kernel& mix, const std::vector<Step>& steps,
                           uint32_t schedule_seed);

}  // namespace halyard::cts::model

#endif  // CTS_MODEL_INTERPRETER_H_
