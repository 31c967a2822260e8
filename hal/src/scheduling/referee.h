// Where the race checker meets the scheduler. It has to see work in the order in which the
// scheduler takes it, and after the core's own checks, which a layer alone cannot.

#ifndef HAL_SRC_SCHEDULING_REFEREE_H_
#define HAL_SRC_SCHEDULING_REFEREE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "hal/src/scheduling/transaction.h"

namespace halyard::internal {

struct Operation;

// Of one queue.
class Referee {
 public:
  // The last word on a submission, which then gets the queue's next sequence number.
  virtual absl::Status Admit(Operation& operation) HALYARD_SCHEDULING = 0;
  // The head of the queue is about to run, or to fail if it has a status, which this may give it.
  // It may come more than once for one operation.
  virtual void Start(Operation& operation) HALYARD_SCHEDULING = 0;

 protected:
  ~Referee() = default;
};

// Of one semaphore: it is told what the host does with it. It may be destroyed under the lock.
class Witness {
 public:
  virtual ~Witness() = default;

  // Comes before the value is raised.
  virtual void HostSignals(uint64_t value) HALYARD_SCHEDULING = 0;
  virtual void HostSees(uint64_t value) HALYARD_SCHEDULING = 0;
  virtual void HostSeesFailure() HALYARD_SCHEDULING = 0;
};

}  // namespace halyard::internal

#endif  // HAL_SRC_SCHEDULING_REFEREE_H_
