// Takes a call of a `Queue` method through the queue's layers to the scheduler.

#ifndef HAL_CORE_QUEUE_SUBMIT_H_
#define HAL_CORE_QUEUE_SUBMIT_H_

#include <cstdint>
#include <utility>

#include "hal/core/base/access.h"
#include "hal/core/base/layer_stack.h"
#include "hal/core/queue/through_host.h"
#include "hal/core/scheduling/scheduler.h"

namespace halyard::internal {

// Passes the call `kind` through the queue's layers, and then calls `body` with its `Request`.
template <typename Kind, typename Body>
absl::Status InterceptSubmit(const Queue& handle, const Kind& kind, const Order& order,
                             const Body& body) {
  LogicalQueue* queue = Access::state(handle).get();
  HALYARD_RETURN_IF_ERROR(CheckQueue(queue));
  if (!queue->layers) return body(Request{*queue, order});
  Observers observers;
  return queue->layers->Run(call::Submit{*queue, kind, order, observers},
                            [&] { return body(Request{*queue, order, &observers}); });
}

// Submits the `Work` that `describe` sets up, and returns its sequence number. Errors are prefixed
// with the call's `name`.
template <typename Describe>
absl::StatusOr<uint64_t> SubmitWork(const Request& request, const char* name,
                                    const Describe& describe,
                                    Scheduler::Admission admission = Scheduler::Admission::kAny) {
  Scheduler& scheduler = *request.queue.scheduler;
  Scheduler::Draft draft = scheduler.NewOperation();
  Work& work = draft->work;
  absl::Status status = describe(work);
  if (status.ok() && !work.commands) status = work.BindSingle(request.queue);
  if (!status.ok()) return request.queue.Refusal(name, status);
  if (!work.host_step) InvolveHostIfNeeded(request.queue, work);
  return scheduler.Submit(request, std::move(draft), admission);
}

// Combines `InterceptSubmit` and `SubmitWork`, for a call that is one operation.
template <typename Kind, typename Describe>
absl::Status SubmitCall(const Queue& handle, const Kind& kind, const Order& order,
                        const Describe& describe) {
  return InterceptSubmit(handle, kind, order, [&](const Request& request) {
    return SubmitWork(request, Kind::kName, describe).status();
  });
}

}  // namespace halyard::internal

#endif  // HAL_CORE_QUEUE_SUBMIT_H_
