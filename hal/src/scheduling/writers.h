// `Buffer::WaitForWrites`. Submission keeps no index of who writes what, so this searches all
// unfinished work.

#ifndef HAL_SRC_SCHEDULING_WRITERS_H_
#define HAL_SRC_SCHEDULING_WRITERS_H_

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "halyard/buffer.h"

namespace halyard::internal {

// As the method, but past any layers. The buffer is not empty.
absl::Status WaitForWrites(const Buffer& buffer, absl::Duration timeout);

}  // namespace halyard::internal

#endif  // HAL_SRC_SCHEDULING_WRITERS_H_
