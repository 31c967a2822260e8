// The process's HSA queues. From 6.1 on, ROCr keeps a pointer to each queue that it has destroyed,
// and follows it when memory runs out. So a queue that still works is kept for the next device.

#ifndef HALYARD_DRIVERS_AMDGPU_QUEUE_POOL_H_
#define HALYARD_DRIVERS_AMDGPU_QUEUE_POOL_H_

#include <hsa/hsa.h>

#include "absl/status/statusor.h"
#include "drivers/amdgpu/faults.h"
#include "drivers/amdgpu/library.h"
#include "halyard/device_info.h"
#include "halyard/driver/thread.h"

namespace halyard::amdgpu {

// Held while a device opens or a queue is created. From 6.1 on, ROCr keeps a list of each GPU's
// queues without a lock.
constinit inline driver::Mutex opening_mutex;

// Returns an idle queue, whose errors go to `faults` until it is given back or stopped.
absl::StatusOr<hsa_queue_t*> TakeQueue(const Library& hsa, hsa_agent_t agent, Faults& faults);

// `queue` must come from `TakeQueue` and be idle. An error leaves the priority unchanged.
absl::Status SetQueuePriority(const Library& hsa, hsa_queue_t* queue, QueuePriority priority);

// Returns `queue` to the pool. It must have finished all its packets.
void GiveBackQueue(hsa_queue_t* queue);

// Stops a queue that came from `TakeQueue`. Once this returns, none of its work runs.
void StopQueue(const Library& hsa, hsa_queue_t* queue);

bool HasIdleQueues();

// Call it just before stopping ROCr.
void DestroyIdleQueues(const Library& hsa);

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_QUEUE_POOL_H_
