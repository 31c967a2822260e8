// The memory that failed work was to write, for `Buffer::WaitForWrites` to refuse.

#ifndef HAL_CORE_SCHEDULING_FAILED_WRITES_H_
#define HAL_CORE_SCHEDULING_FAILED_WRITES_H_

#include "absl/status/status.h"
#include "hal/core/base/failure.h"
#include "hal/core/memory/region.h"
#include "hal/core/scheduling/operation.h"
#include "hal/core/scheduling/scheduler_lock.h"

namespace halyard::internal {

class FailedWrites {
 public:
  // Marks all that the work was to write.
  static void Mark(const Work& work, const Failure& failure) HALYARD_SCHEDULING;

  // Drops the marks that have been reported and that work which succeeded has written over.
  static void Overwrite(const Work& work) HALYARD_SCHEDULING {
    if (list_ != nullptr) [[unlikely]] {
      DropMarksUnder(work);
    }
  }

  // The failure of a mark in the region, unless another kind of call has returned it. Callers such
  // as NumPy retry after an error, so reporting it here leaves the mark.
  static absl::Status Report(const Region& region) HALYARD_SCHEDULING;

  // In the child of a fork, drops the parent's marks.
  static void Forget() HALYARD_SCHEDULING;

 private:
  struct List;

  static void DropMarksUnder(const Work& work) HALYARD_SCHEDULING;
  static void Prune() HALYARD_SCHEDULING;

  static constinit inline List* list_ HALYARD_SCHEDULED = nullptr;  // Null if there are none.
};

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_FAILED_WRITES_H_
