// Captures the calls that submit an operation to a `Queue`.

#ifndef HAL_LAYERS_CAPTURE_SUBMIT_H_
#define HAL_LAYERS_CAPTURE_SUBMIT_H_

#include "absl/status/status.h"
#include "hal/core/base/layer.h"
#include "hal/layers/capture/objects.h"
#include "hal/layers/capture/operation.h"

namespace halyard::internal::capturing {

absl::Status CaptureSubmit(const Objects& objects, OperationPool& pool, const call::Submit& submit,
                           Layer::Next next);

}  // namespace halyard::internal::capturing

#endif  // HAL_LAYERS_CAPTURE_SUBMIT_H_
