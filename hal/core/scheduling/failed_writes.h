// Remembers the memory that failed work was to write, so that `Buffer::WaitForWrites` reports it.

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
  // Marks every range that `work` was to write with `failure`.
  static void Mark(const Work& work, const Failure& failure) HALYARD_SCHEDULING;

  // Drops the reported marks that the successful `work` has overwritten completely.
  static void Overwrite(const Work& work) HALYARD_SCHEDULING {
    if (list_ != nullptr) [[unlikely]] {
      DropMarksUnder(work);
    }
  }

  // Returns the failure of a mark that overlaps `region`, unless another kind of call has returned
  // it. Callers such as NumPy retry after an error, so the mark stays.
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
