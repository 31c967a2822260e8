// Retires the operations that the vendor reports complete, and raises their signals.

#include <algorithm>
#include <utility>

#include "hal/core/scheduling/failed_writes.h"
#include "hal/core/scheduling/scheduler.h"
#include "hal/core/scheduling/unreported.h"

namespace halyard::internal {
namespace {

absl::StatusOr<uint64_t> PollOrWait(driver::Queue& vendor, uint64_t ticket,
                                    driver::Clock::duration spin, driver::Clock::duration sleep) {
  constexpr auto kNone = driver::Clock::duration::zero();
  if (spin > kNone || sleep == kNone) {
    for (driver::Spinner spinner(spin);;) {
      absl::StatusOr<uint64_t> completed = vendor.Poll();
      if (!completed.ok() || *completed >= ticket) return completed;
      if (spinner.Spin()) continue;
      if (sleep == kNone) return completed;
      break;
    }
  }
  return vendor.Wait(ticket, sleep);
}

}  // namespace

void Scheduler::Await(SchedulerLock& guard, HardwareQueue& hardware, uint64_t ticket,
                      driver::Clock::duration spin, driver::Clock::duration sleep) {
  if (hardware.has_open_batch && ticket >= hardware.issued_ticket) SubmitBatch(guard, hardware);
  // The ticket of a batch that the vendor has refused may never come.
  ticket = std::min(ticket, hardware.submitted_ticket());
  if (hardware.completed_ticket < ticket && lost_.ok()) {
    ++hardware.awaiting_threads;
    const absl::StatusOr<uint64_t> completed =
        SchedulerLock::Unlocked([&] { return PollOrWait(hardware.vendor, ticket, spin, sleep); });
    --hardware.awaiting_threads;
    if (completed.ok()) {
      hardware.completed_ticket = std::max(hardware.completed_ticket, *completed);
    } else {
      OnDeviceLost(guard, completed.status());
    }
  } else if (retiring_ && sleep > driver::Clock::duration::zero()) {
    retired_.Wait(scheduling_mutex, driver::Clock::now() + sleep);
  }
  Retire(guard);
  guard.Flush();
}

void Scheduler::SubmitBatch(SchedulerLock& guard, HardwareQueue& hardware) {
  const absl::Status status = SchedulerLock::Unlocked([&hardware] {
    driver::MutexLock lock(hardware.submit_mutex);
    return hardware.SubmitBatch();
  });
  if (absl::IsDataLoss(status)) OnDeviceLost(guard, status);
}

void Scheduler::Poll() {
  SchedulerLock guard;
  for (const auto& hardware : hardware_) {
    Await(guard, *hardware, hardware->issued_ticket, {}, {});
  }
}

void Scheduler::Retire(SchedulerLock& guard) {
  if (retiring_) return;  // The retiring thread checks for more before it stops.
  retiring_ = true;
  for (;;) {
    IntrusiveQueue<Operation> batch;
    for (const auto& hardware : hardware_) {
      CollectComplete(*hardware, hardware->completed_ticket, batch);
    }
    if (!lost_.ok()) {
      for (const auto& hardware : hardware_) {
        while (Operation* operation = hardware->in_flight.pop_front()) {
          operation->status = lost_;
          batch.push_back(operation);
        }
      }
    }
    if (batch.empty()) break;

    for (Operation* operation = batch.front(); operation != nullptr; operation = operation->next) {
      BeginRelease(*operation);
    }
    // Releasing comes first, so that whoever sees a signal also finds the memory free.
    guard.Release([&batch] {
      for (Operation* operation = batch.front(); operation != nullptr;
           operation = operation->next) {
        operation->work.Release();
      }
    });
    while (Operation* operation = batch.pop_front()) Complete(guard, *operation);
  }
  retiring_ = false;
  retired_.NotifyAll();
}

// Moves the operations of `hardware` up to `ticket` into `batch`. Their dependencies are complete
// too, and go first so that they signal first.
void Scheduler::CollectComplete(HardwareQueue& hardware, uint64_t ticket,
                                IntrusiveQueue<Operation>& batch) {
  hardware.completed_ticket = std::max(hardware.completed_ticket, ticket);
  while (!hardware.in_flight.empty() && hardware.in_flight.front()->ticket <= ticket) {
    Operation* operation = hardware.in_flight.pop_front();
    for (const driver::Dependency& dependency : operation->dependencies) {
      for (const auto& other : hardware_) {
        if (&other->vendor == dependency.queue) CollectComplete(*other, dependency.ticket, batch);
      }
    }
    batch.push_back(operation);
  }
}

void Scheduler::AssignFailure(Operation& operation) {
  Failure& failure = operation.failure;
  // Work that was issued ahead of a failure has run, but reports that failure.
  if (!operation.queue->failure.ok()) failure = operation.queue->failure;
  for (const Operation::Edge& wait : operation.waits) {
    const Timeline& timeline = *wait.timeline;
    if (failure.ok() && !timeline.Reached(wait.value) &&
        (operation.status.ok() || operation.status == timeline.failure().status())) {
      failure = timeline.failure();
    }
  }
  if (failure.ok() && !operation.status.ok()) failure = Failure(operation.status);
}

void Scheduler::BeginRelease(Operation& operation) {
  operation.is_releasing = true;
  operation.work.observers.Stop(operation.status);
  if (operation.status.ok()) return FailedWrites::Overwrite(operation.work);
  AssignFailure(operation);
  FailedWrites::Mark(operation.work, operation.failure);
}

void Scheduler::Complete(SchedulerLock& guard, Operation& operation) {
  LogicalQueue& queue = *operation.queue;
  AssignFailure(operation);
  if (!operation.failure.ok() && queue.failure.ok()) {
    if (queue.owner == LogicalQueue::Owner::kUser) {
      NoteUnreported(operation.failure, device_->group());
    }
    queue.failure = operation.failure;
    queue.failed_sequence = operation.sequence;
    if (queue.waiter.subscribed()) guard.Claim(queue);
  }

  for (const Operation::Edge& signal : operation.signals) {
    if (operation.failure.ok()) {
      signal.timeline->Raise(guard, signal.value);
    } else {
      signal.timeline->Fail(guard, operation.failure);
    }
  }
  queue.progress.Raise(guard, operation.sequence);
  completed_.Raise(guard, completed_.value() + 1);
  if (operation.sequence == queue.submitted) guard.Keep(queue.MarkIdle());
  Recycle(&operation);
  if (stops_when_done_) StopIfDone(guard);
}

}  // namespace halyard::internal
