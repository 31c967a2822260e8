// The end of a call's way through the layers.

#ifndef HAL_SRC_LAYERS_PERFORM_H_
#define HAL_SRC_LAYERS_PERFORM_H_

#include "absl/status/status.h"
#include "hal/src/layers/call.h"

namespace halyard::internal {

// Has the core do it. `device` has no layers, and is read only by the calls of a `Device`.
absl::Status Perform(const Device& device, const call::Call& call);

}  // namespace halyard::internal

#endif  // HAL_SRC_LAYERS_PERFORM_H_
