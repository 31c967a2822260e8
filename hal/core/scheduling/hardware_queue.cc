#include "hal/core/scheduling/hardware_queue.h"

#include <utility>

#include "hal/core/scheduling/logical_queue.h"
#include "halyard/status_macros.h"

namespace halyard::internal {

absl::Status HardwareQueue::Submit(Operation& operation, uint64_t completed,
                                   bool is_batch_awaited) {
  HALYARD_RETURN_IF_ERROR(operation.queue->batch_error);
  Work& work = operation.work;
  driver::Submission submission = work.Describe();
  submission.waits = operation.dependencies;
  work.observers.Issue(work, submission);
  if (work.native) submission.native = &work.native;
  const bool has_work =
      !submission.list->commands.empty() || !submission.waits.empty() || submission.native;
  const bool can_merge = uses_batches && Batches::CanMerge(submission);
  // A signal must not wait for later work, and a host step waits for its own at once.
  const bool may_be_held =
      operation.signals.empty() && operation.queue->owner == LogicalQueue::Owner::kUser;

  // The `Finish` of the queue that submitted last must not have to wait for another queue's work.
  const bool is_other_queue = last_queue != operation.queue;
  if (batches.is_open() && (is_other_queue || !can_merge || is_batch_awaited)) {
    absl::Status status = SubmitBatch();
    if (!status.ok() && (!is_other_queue || absl::IsDataLoss(status))) return status;
  }
  if (has_work) {
    if (is_other_queue) vendor.MarkLastTicket();
    last_queue = operation.queue;
    if (can_merge && (batches.is_open() || (may_be_held && IsBusy(completed)))) {
      batches.Add(submission, completed);
    } else {
      submission.ticket = last_ticket + 1;
      HALYARD_RETURN_IF_ERROR(SubmitToVendor(submission));
    }
  }
  if (batches.is_open() && (!may_be_held || batches.is_full())) {
    HALYARD_RETURN_IF_ERROR(SubmitBatch());
  }
  operation.ticket = last_ticket + (batches.is_open() ? 1 : 0);
  if (!operation.signals.empty()) vendor.MarkLastTicket();
  return absl::OkStatus();
}

absl::Status HardwareQueue::SubmitBatch() {
  if (!batches.is_open()) return absl::OkStatus();
  absl::Status status = SubmitToVendor(batches.Close(last_ticket + 1));
  driver::MutexLock lock(scheduling_mutex);
  has_open_batch = false;
  if (status.ok()) return status;
  // The batch's operations now end with the work before them.
  issued_ticket = last_ticket;
  for (Operation* operation = in_flight.front(); operation != nullptr;
       operation = operation->next) {
    if (operation->ticket <= last_ticket) continue;
    operation->ticket = last_ticket;
    operation->status = operation->queue->batch_error = status;
  }
  return status;
}

void HardwareQueue::AddInFlight(Operation& operation, bool is_in_batch) {
  in_flight.push_back(&operation);
  issued_ticket = operation.ticket;
  const bool opens_batch = is_in_batch && !std::exchange(has_open_batch, true);
  if (opens_batch) batch_start = driver::Clock::now();
  if (opens_batch && std::exchange(timer_asleep, false)) timer_wake.NotifyOne();
  if (watcher_asleep && issued_ticket > completed_ticket) {
    watcher_asleep = false;
    watcher_wake.NotifyOne();
  }
}

bool HardwareQueue::IsBusy(uint64_t completed) {
  if (completed >= last_ticket) return false;
  if (driver::Clock::now() - last_submit_time < kBatchTime) return true;
  // With two submissions ahead, the end of the first is the time to submit the batch.
  return vendor.Poll().value_or(last_ticket) + 2 <= last_ticket;
}

absl::Status HardwareQueue::SubmitToVendor(const driver::Submission& submission) {
  HALYARD_RETURN_IF_ERROR(vendor.Submit(submission));
  ++last_ticket;
  if (uses_batches) last_submit_time = driver::Clock::now();
  return absl::OkStatus();
}

}  // namespace halyard::internal
