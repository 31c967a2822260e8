// Captures the calls of a `Queue`.
//
// An operation is logged before the core sees it, and withdrawn if the core refuses it. So whatever
// another thread learns of it comes later in the log, and a replay from one thread never waits for
// something that it has yet to submit.

#ifndef HAL_SRC_CAPTURE_SUBMIT_H_
#define HAL_SRC_CAPTURE_SUBMIT_H_

#include "absl/status/status.h"
#include "hal/src/capture/objects.h"
#include "hal/src/layers/layer.h"

namespace halyard::internal::capturing {

absl::Status CaptureSubmit(const Objects& objects, const call::Submit& submit, Layer::Next next);
absl::Status CaptureFinish(const Objects& objects, const call::FinishQueue& finish,
                           Layer::Next next);

// Logs what the buffer holds now as `format::Store` or `format::Expect` entries.
template <typename Entry>
absl::Status LogContents(Log& log, Id id, const Buffer& buffer);

}  // namespace halyard::internal::capturing

#endif  // HAL_SRC_CAPTURE_SUBMIT_H_
