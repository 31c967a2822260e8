// The scheduler's first half: from submission to the vendor's queue, or to a host worker.

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "hal/src/base/errors.h"
#include "hal/src/scheduling/deadlock.h"
#include "hal/src/scheduling/scheduler.h"
#include "hal/src/scheduling/semaphore_state.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

// Of what other threads add to a queue while one advances it, that one issues no more than this.
// Adding is faster than issuing, so its own call could otherwise last as long as they go on.
constexpr uint64_t kMostLatecomers = 64;

bool IsInsideCallbackOf(const LogicalQueue& queue) {
  return LogicalQueue::running == &queue || Transaction::releasing() != nullptr;
}

bool HasUnsignalledWait(const Order& order) HALYARD_SCHEDULING {
  for (const Point& wait : order.wait) {
    if (TimelineOf(wait)->Unsignalled(wait.value)) return true;
  }
  return false;
}

// Whether an operation submitted now might not end until the calling thread has done more.
bool MayNeedCaller(const LogicalQueue& queue, const Order& order) HALYARD_SCHEDULING {
  return HasUnsignalledWait(order) || !queue.held_waits.empty() ||
         !queue.progress.Reached(queue.last_call) || IsInsideCallbackOf(queue);
}

absl::Status CheckSignals(const LogicalQueue& queue,
                          const Operation& operation) HALYARD_SCHEDULING {
  constexpr size_t kMostSearched = 16;
  absl::flat_hash_set<Operation::Edge::Key> many_waits;
  if (std::min(operation.waits.size(), operation.signals.size()) > kMostSearched) {
    for (const Operation::Edge& wait : operation.waits) many_waits.insert(wait.key());
  }
  for (const Operation::Edge& signal : operation.signals) {
    const bool is_own_wait = many_waits.empty() ? std::ranges::count(operation.waits, signal.key(),
                                                                     &Operation::Edge::key) != 0
                                                : many_waits.contains(signal.key());
    if (is_own_wait || (!queue.held_waits.empty() && signal.timeline->Unsignalled(signal.value) &&
                        queue.held_waits.contains(signal.key()))) {
      return Invalid("the signal of value ", signal.value,
                     " is behind a wait for that same point on the same queue");
    }
  }
  return absl::OkStatus();
}

bool IsInFlight(const Operation::Edge& wait) HALYARD_SCHEDULING {
  return !wait.timeline->Reached(wait.value) && wait.timeline->FindIssued(wait.value) != nullptr;
}

// The race checker cannot follow a queue without a referee, from which the host may learn of all
// that the queue has waited for.
void ShowWaitsToHost(const Operation& operation) HALYARD_SCHEDULING {
  for (const Operation::Edge& wait : operation.waits) {
    Timeline& timeline = *wait.timeline;
    if (timeline.witness && timeline.Reached(wait.value)) timeline.witness->HostSees(wait.value);
  }
}

void AddDependency(std::vector<driver::Dependency>& dependencies, const Timeline::Issued& signal) {
  driver::Queue* queue = &signal.hardware->vendor;
  const auto known = std::ranges::find(dependencies, queue, &driver::Dependency::queue);
  if (known == dependencies.end()) {
    dependencies.push_back({queue, signal.ticket});
  } else {
    known->ticket = std::max(known->ticket, signal.ticket);
  }
}

// Gives the operation its ticket. One with nothing to run or to wait for shares the last one.
absl::Status SubmitToVendor(HardwareQueue& hardware, Operation& operation)
    ABSL_EXCLUSIVE_LOCKS_REQUIRED(hardware.submit_mutex) {
  driver::Submission submission = operation.work.Describe();
  submission.ticket = hardware.last_ticket + 1;
  submission.waits = operation.dependencies;
  if (operation.work.probe) operation.work.probe->Issue(operation.work, submission);
  if (operation.work.native) submission.native = &operation.work.native;
  if (!submission.list->commands.empty() || !submission.waits.empty() || submission.native) {
    // Otherwise the `Finish` of the other queue might have to wait for this work too.
    if (std::exchange(hardware.last_queue, operation.queue) != operation.queue) {
      hardware.vendor.MarkLastTicket();
    }
    HALYARD_RETURN_IF_ERROR(hardware.vendor.Submit(submission));
    ++hardware.last_ticket;
  }
  operation.ticket = hardware.last_ticket;
  if (!operation.signals.empty()) hardware.vendor.MarkLastTicket();
  return absl::OkStatus();
}

}  // namespace

absl::Status Scheduler::CheckMayBlock(const LogicalQueue& queue, const char* call) {
  if (!IsInsideCallbackOf(queue)) return absl::OkStatus();
  return Error(absl::StatusCode::kFailedPrecondition, call,
               " inside a callback of the queue's work would wait for itself");
}

bool Scheduler::IsUnheld(const LogicalQueue& queue, const Order& order) {
  return queue.held.empty() && !HasUnsignalledWait(order);
}

absl::StatusOr<uint64_t> Scheduler::Submit(LogicalQueue& queue, Draft draft, const Order& order,
                                           Admission admission) {
  ProbeOffer::Take(queue, draft->work.probe);
  for (const Point& point : order.wait) draft->waits.push_back({TimelineOf(point), point.value});
  for (const Point& point : order.signal) {
    draft->signals.push_back({TimelineOf(point), point.value});
  }

  Transaction transaction;  // It ends before a refused draft is released.
  // A host step that has started runs to its end, so its own queues stay open.
  if (closed_ && queue.owner == LogicalQueue::Owner::kUser) {
    HALYARD_RETURN_IF_ERROR(device_->status());
  }
  for (const auto* edges : {&draft->waits, &draft->signals}) {
    for (const Operation::Edge& edge : *edges)
      HALYARD_RETURN_IF_ERROR(edge.timeline->CheckProcess());
  }
  HALYARD_RETURN_IF_ERROR(CheckSignals(queue, *draft));
  if (admission == Admission::kOnlyIssuedWork && MayNeedCaller(queue, order)) return uint64_t{0};
  if (queue.referee != nullptr) HALYARD_RETURN_IF_ERROR(queue.referee->Admit(*draft));

  if (offered_spare_.load(std::memory_order_relaxed) == nullptr) {
    offered_spare_.store(TakeSpare(), std::memory_order_release);
  }
  Operation& operation = *draft.release();
  operation.queue = &queue;
  operation.sequence = ++queue.submitted;
  operation.outlives_close = !closed_ || driver::Clock::now() < end_of_grace_;
  if (LogicalQueue::running != nullptr) queue.last_from_step = operation.sequence;
  if (operation.work.is_call) queue.last_call = operation.sequence;
  ++submitted_;
  for (Operation::Edge& wait : operation.waits) {
    wait.held = wait.timeline->Unsignalled(wait.value);
    if (wait.held) ++queue.held_waits[wait.key()];
  }
  for (const Operation::Edge& signal : operation.signals) {
    signal.timeline->AddPromise(queue, signal.value);
  }
  queue.MarkBusy();
  const bool unclaimed = queue.held.empty();
  queue.held.push_back(&operation);

  absl::StatusOr<uint64_t> result = operation.sequence;
  if (!queue.failure.ok()) {
    result = queue.failure.Report();
  } else if (!lost_.ok()) {
    result = lost_;
  }
  if (unclaimed) Advance(transaction, queue);
  return result;
}

void Scheduler::Advance(Transaction& transaction, LogicalQueue& queue) {
  ++advancing_threads_;
  const uint64_t last_turn = queue.submitted + kMostLatecomers;
  while (Operation* operation = queue.held.front()) {
    if (operation->sequence > last_turn && HandOver(queue)) break;
    if (!Unblock(transaction, queue, *operation)) break;
    if (queue.referee != nullptr) {
      const bool was_ok = operation->status.ok();
      queue.referee->Start(*operation);
      if (was_ok && !operation->status.ok()) continue;  // A failure waits for the work before it.
    } else {
      ShowWaitsToHost(*operation);
    }
    if (!operation->status.ok()) {
      BeginRelease(*operation);
      transaction.Release([operation] { operation->work.Release(); });
      Dequeue(*operation);
      Complete(transaction, *operation);
    } else if (operation->work.host_step) {
      const int own = operation->work.is_call ? 0 : 1;
      absl::Status status =
          workers(operation->work.lane).Run([this, operation] { RunHostStep(*operation); });
      if (status.ok()) {
        own_host_steps_ += own;
        break;  // The worker has the claim now.
      }
      operation->status = std::move(status);
    } else {
      Issue(transaction, *operation);
    }
  }
  --advancing_threads_;
  // A barrier on an idle queue is complete at once. Retiring lets go of the lock, so it has to
  // wait until the claim on the queue has ended.
  const Operation* oldest = queue.hardware.in_flight.front();
  if (oldest != nullptr && (oldest->ticket <= queue.hardware.completed_ticket || !lost_.ok())) {
    Retire(transaction);
  }
}

bool Scheduler::HandOver(LogicalQueue& queue) {
  const absl::Status status = RunInBackground([this, &queue] {
    Transaction transaction;
    transaction.Keep(queue.self);
    --advancing_threads_;
    Advance(transaction, queue);
  });
  if (status.ok()) ++advancing_threads_;  // So that draining waits for the worker.
  return status.ok();
}

bool Scheduler::Unblock(Transaction& transaction, LogicalQueue& queue, Operation& operation) {
  absl::Status& status = operation.status;
  if (status.ok()) status = queue.failure.status();
  if (status.ok()) status = lost_;
  if (status.ok()) SubscribeToWaits(transaction, queue, operation);

  if (!status.ok()) {
    queue.waiter.Unsubscribe();
    for (const Operation::Edge& wait : operation.waits) {
      if (IsInFlight(wait)) queue.waiter.Subscribe(*wait.timeline, wait.value);
    }
    // Failing a semaphore must not overtake the lower values that are on their way.
    for (const Operation::Edge& signal : operation.signals) {
      if (const Timeline::Issued* earlier = signal.timeline->FindIssuedBelow(signal.value)) {
        queue.waiter.Subscribe(*signal.timeline, earlier->value);
      }
    }
  } else if (queue.waiter.subscribed()) {
    for (const Operation::Edge& wait : operation.waits) {
      if (IsInFlight(wait)) queue.waiter.SubscribeToFailure(*wait.timeline, wait.value);
    }
  } else if (!completed_.Reached(operation.retry_at)) {
    // With no work in flight, the memory is in the hands of another device's work, or of a thread
    // that is about to give it back or to issue its work. No operation of this device need end for
    // that, so this one tries again in a moment.
    bool will_complete = retiring_ || own_host_steps_ != 0;
    for (const auto& hardware : hardware_) {
      if (hardware->in_flight.empty()) continue;
      hardware->Urge(hardware->in_flight.front()->ticket);
      will_complete = true;
    }
    if (will_complete) {
      queue.waiter.Subscribe(completed_, operation.retry_at);
    } else {
      operation.retry_at = 0;
      queue.hardware.SubscribeToNextTick(queue.waiter);
    }
  }
  // A host step sees the results of the work before it, and a failure is reported only once that
  // work, like the issued work that it waits for, has stopped touching memory.
  if ((!status.ok() || operation.work.host_step) &&
      !queue.progress.Reached(operation.sequence - 1)) {
    queue.waiter.Subscribe(queue.progress, operation.sequence - 1);
  }
  return !queue.waiter.subscribed();
}

// Turns each wait into nothing, a dependency on the device, a subscription, or a failure.
void Scheduler::SubscribeToWaits(Transaction& transaction, LogicalQueue& queue,
                                 Operation& operation) {
  operation.dependencies.clear();
  const Operation::Edge* hopeless = nullptr;
  for (const Operation::Edge& wait : operation.waits) {
    Timeline& timeline = *wait.timeline;
    if (timeline.Reached(wait.value)) continue;
    if (!timeline.failure().ok()) {
      operation.status = timeline.failure().status();
      return;
    }
    const Timeline::Issued* signal = timeline.FindIssued(wait.value);
    if (signal != nullptr && &signal->hardware->scheduler == this && !operation.work.host_step) {
      if (signal->hardware != &queue.hardware) AddDependency(operation.dependencies, *signal);
    } else if (IsHopeless(transaction, queue, {&timeline, wait.value})) {
      hopeless = &wait;  // A real failure among the other waits says more.
    } else {
      queue.waiter.Subscribe(timeline, wait.value);
    }
  }
  if (hopeless != nullptr) {
    operation.status =
        Error(absl::StatusCode::kCancelled, "the work waits for value ", hopeless->value, " of ",
              Labelled("a semaphore", hopeless->timeline->label()), " that is at ",
              hopeless->timeline->value(), ", and nothing is left to signal it");
  }
}

// Leaves the operation at the head of its queue if it has failed or has to wait for memory.
void Scheduler::Issue(Transaction& transaction, Operation& operation) {
  LogicalQueue& queue = *operation.queue;
  HardwareQueue& hardware = queue.hardware;
  const bool queue_is_busy = !queue.progress.Reached(operation.sequence - 1);
  const uint64_t retry_at = completed_.value() + 1;

  scheduling_mutex.Unlock();
  absl::StatusOr<bool> issued = operation.work.Prepare(queue_is_busy);
  if (issued.value_or(false)) {
    driver::MutexLock lock(hardware.submit_mutex);
    if (absl::Status status = SubmitToVendor(hardware, operation); !status.ok()) issued = status;
    scheduling_mutex.Lock();
  } else {
    scheduling_mutex.Lock();
  }

  if (!issued.ok()) {
    if (absl::IsDataLoss(issued.status())) Lose(transaction, issued.status());
    operation.status = lost_.ok() ? issued.status() : lost_;
    return;
  }
  if (!*issued) {
    operation.retry_at = retry_at;
    return;
  }
  if (operation.work.native) operation.status = operation.work.late_failure;
  Dequeue(operation);
  hardware.in_flight.push_back(&operation);
  hardware.issued_ticket = operation.ticket;
  queue.progress.NoteIssued(transaction, {operation.sequence, &hardware, operation.ticket});
  for (const Operation::Edge& signal : operation.signals) {
    signal.timeline->NoteIssued(transaction, {signal.value, &hardware, operation.ticket});
  }
  if (hardware.watcher_asleep && operation.ticket > hardware.completed_ticket) {
    hardware.watcher_asleep = false;
    hardware.watcher_wake.NotifyOne();
  }
}

void Scheduler::RunHostStep(Operation& operation) {
  LogicalQueue& queue = *operation.queue;
  const bool is_call = operation.work.is_call;
  LogicalQueue::running = &queue;
  if (operation.outlives_close) PhysicalDevice::usable_while_closing = device_->group();
  Work& work = operation.work;
  const auto step = [&work] { return work.host_step(); };
  absl::Status status = work.probe ? work.probe->RunHostStep(step) : step();

  Transaction transaction;
  transaction.Keep(queue.self);
  operation.status = std::move(status);
  BeginRelease(operation);
  transaction.Release([&work] { work.Release(); });
  PhysicalDevice::usable_while_closing = 0;
  LogicalQueue::running = nullptr;
  queue.step_has_timed_out = false;
  if (!is_call) --own_host_steps_;
  Dequeue(operation);
  Complete(transaction, operation);
  Advance(transaction, queue);
}

void Scheduler::Dequeue(Operation& operation) {
  LogicalQueue& queue = *operation.queue;
  queue.held.pop_front();
  for (const Operation::Edge& wait : operation.waits) {
    if (!wait.held) continue;
    const auto entry = queue.held_waits.find(wait.key());
    if (--entry->second == 0) queue.held_waits.erase(entry);
  }
  for (const Operation::Edge& signal : operation.signals) signal.timeline->RemovePromise(queue);
}

}  // namespace halyard::internal
