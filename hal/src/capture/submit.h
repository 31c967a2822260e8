// Captures the calls that submit an operation to a `Queue`.

#ifndef HAL_SRC_CAPTURE_SUBMIT_H_
#define HAL_SRC_CAPTURE_SUBMIT_H_

#include "absl/status/status.h"
#include "hal/src/capture/objects.h"
#include "hal/src/capture/turn.h"
#include "hal/src/layers/layer.h"

namespace halyard::internal::capturing {

absl::Status CaptureSubmit(const Objects& objects, Turns& turns, const call::Submit& submit,
                           Layer::Next next);

}  // namespace halyard::internal::capturing

#endif  // HAL_SRC_CAPTURE_SUBMIT_H_
