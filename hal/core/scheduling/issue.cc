// Takes operations from submission to the vendor's queue, or to a host worker.

#include <algorithm>
#include <mutex>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "hal/core/base/errors.h"
#include "hal/core/scheduling/deadlock.h"
#include "hal/core/scheduling/scheduler.h"
#include "hal/core/scheduling/semaphore_state.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

// A thread that advances a queue issues at most this many operations that other threads submit
// meanwhile. Submitting is faster than issuing, so its call could otherwise last as long as they go
// on.
constexpr uint64_t kMaxIssuedForOthers = 64;

bool IsInsideCallbackOf(const LogicalQueue& queue) {
  return LogicalQueue::running == &queue || SchedulerLock::releasing() != nullptr;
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

void AddDependency(std::vector<driver::Dependency>& dependencies, const Timeline::Issued& signal) {
  driver::Queue* queue = &signal.hardware->vendor;
  const auto known = std::ranges::find(dependencies, queue, &driver::Dependency::queue);
  if (known == dependencies.end()) {
    dependencies.push_back({queue, signal.ticket});
  } else {
    known->ticket = std::max(known->ticket, signal.ticket);
  }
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

absl::StatusOr<bool> Scheduler::Admit(const Request& request, Operation& operation,
                                      Admission admission) {
  LogicalQueue& queue = request.queue;
  // A host step that has started runs to its end, so its own queues stay open.
  if (closed_ && queue.owner == LogicalQueue::Owner::kUser) {
    HALYARD_RETURN_IF_ERROR(device_->status());
  }
  for (const auto* edges : {&operation.waits, &operation.signals}) {
    for (const Operation::Edge& edge : *edges) {
      HALYARD_RETURN_IF_ERROR(edge.timeline->CheckProcess());
    }
  }
  HALYARD_RETURN_IF_ERROR(CheckSignals(queue, operation));
  if (admission == Admission::kOnlyIssuedWork && MayNeedCaller(queue, request.order)) return false;
  operation.queue = &queue;
  operation.sequence = queue.submitted + 1;
  if (request.observers == nullptr) return true;
  HALYARD_RETURN_IF_ERROR(
      SchedulerLock::Unlocked([&] { return request.observers->Admit(operation); }));
  std::swap(operation.work.observers, *request.observers);
  return true;
}

absl::StatusOr<uint64_t> Scheduler::Submit(const Request& request, Draft draft,
                                           Admission admission) {
  const auto& [queue, order, observers] = request;
  for (const Point& point : order.wait) draft->waits.push_back({TimelineOf(point), point.value});
  for (const Point& point : order.signal) {
    draft->signals.push_back({TimelineOf(point), point.value});
  }

  std::unique_lock admission_lock(queue.admission_mutex, std::defer_lock);
  if (observers != nullptr) admission_lock.lock();
  SchedulerLock guard;  // It ends before a refused draft is released.
  HALYARD_ASSIGN_OR_RETURN(const bool is_admitted, Admit(request, *draft, admission));
  if (!is_admitted) return uint64_t{0};
  if (observers != nullptr) admission_lock.unlock();

  if (offered_spare_.load(std::memory_order_relaxed) == nullptr) {
    offered_spare_.store(TakeSpare(), std::memory_order_release);
  }
  Operation& operation = *draft.release();
  ++queue.submitted;
  operation.outlives_close = !closed_ || driver::Clock::now() < end_of_grace_;
  if (LogicalQueue::running != nullptr) queue.last_from_step = operation.sequence;
  if (operation.work.is_call) queue.last_call = operation.sequence;
  ++submitted_;
  for (Operation::Edge& wait : operation.waits) {
    ++wait.timeline->submitted_waits;
    wait.held = wait.timeline->Unsignalled(wait.value);
    if (wait.held) ++queue.held_waits[wait.key()];
  }
  for (const Operation::Edge& signal : operation.signals) {
    signal.timeline->AddHeldSignal(queue, signal.value);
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
  if (unclaimed) Advance(guard, queue);
  return result;
}

void Scheduler::Advance(SchedulerLock& guard, LogicalQueue& queue) {
  ++advancing_threads_;
  const uint64_t last_sequence = queue.submitted + kMaxIssuedForOthers;
  while (Operation* operation = queue.held.front()) {
    if (operation->sequence > last_sequence && HandOver(queue)) break;
    if (!Unblock(guard, queue, *operation)) break;
    if (const Observers& observers = operation->work.observers; !observers.empty()) {
      absl::Status verdict = SchedulerLock::Unlocked([&] { return observers.Start(*operation); });
      if (operation->status.ok() && !verdict.ok()) {
        operation->status = std::move(verdict);
        continue;  // A failure waits for the work before it.
      }
    }
    if (!operation->status.ok()) {
      BeginRelease(*operation);
      guard.Release([operation] { operation->work.Release(); });
      Dequeue(*operation);
      Complete(guard, *operation);
    } else if (operation->work.host_step) {
      const int own = operation->work.is_call ? 0 : 1;
      own_host_steps_ += own;
      // This may start a thread, which takes too long for the lock.
      absl::Status status = SchedulerLock::Unlocked([&] {
        return workers(operation->work.pool).Run([this, operation] { RunHostStep(*operation); });
      });
      if (status.ok()) break;  // The worker has the claim now.
      own_host_steps_ -= own;
      operation->status = std::move(status);
    } else {
      Issue(guard, *operation);
    }
  }
  --advancing_threads_;
  // A barrier on an idle queue is complete at once. Retiring lets go of the lock, so it has to
  // wait until the claim on the queue has ended.
  const Operation* oldest = queue.hardware.in_flight.front();
  if (oldest != nullptr && (oldest->ticket <= queue.hardware.completed_ticket || !lost_.ok())) {
    Retire(guard);
  }
}

bool Scheduler::HandOver(LogicalQueue& queue) {
  const auto advance = [this, &queue] {
    SchedulerLock guard;
    guard.Keep(queue.self);
    --advancing_threads_;
    Advance(guard, queue);
  };
  ++advancing_threads_;  // `Drain` has to wait for the worker too.
  const bool is_taken = SchedulerLock::Unlocked([&] { return RunInBackground(advance).ok(); });
  if (!is_taken) --advancing_threads_;
  return is_taken;
}

bool Scheduler::Unblock(SchedulerLock& guard, LogicalQueue& queue, Operation& operation) {
  absl::Status& status = operation.status;
  if (status.ok()) status = queue.failure.status();
  if (status.ok()) status = lost_;
  if (status.ok()) SubscribeToWaits(guard, queue, operation);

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
    // If no work is in flight, the memory is held by another device's work, or by a thread that is
    // about to free it or to issue its work. No operation of this device need end when that
    // happens, so the operation retries at the next tick.
    bool will_complete = retiring_ || own_host_steps_ != 0;
    for (const auto& hardware : hardware_) {
      if (hardware->in_flight.empty()) continue;
      hardware->Expedite(hardware->in_flight.front()->ticket);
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

// Resolves each wait of `operation`: it is already satisfied, becomes a dependency on the device,
// subscribes the queue, or fails the operation.
void Scheduler::SubscribeToWaits(SchedulerLock& guard, LogicalQueue& queue, Operation& operation) {
  operation.dependencies.clear();
  const Operation::Edge* deadlocked = nullptr;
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
    } else if (IsDeadlocked(guard, queue, {&timeline, wait.value})) {
      deadlocked = &wait;  // A failed wait, if one follows, is the better error.
    } else {
      queue.waiter.Subscribe(timeline, wait.value);
    }
  }
  if (deadlocked != nullptr) {
    operation.status =
        Error(absl::StatusCode::kCancelled, "the work waits for value ", deadlocked->value, " of ",
              Labelled("a semaphore", deadlocked->timeline->label()), " that is at ",
              deadlocked->timeline->value(), ", and nothing is left to signal it");
  }
}

// Gives `operation` to its hardware queue. If it fails or has to wait for memory, it stays at the
// head of `held`.
void Scheduler::Issue(SchedulerLock& guard, Operation& operation) {
  LogicalQueue& queue = *operation.queue;
  HardwareQueue& hardware = queue.hardware;
  const bool queue_is_busy = !queue.progress.Reached(operation.sequence - 1);
  const uint64_t retry_at = completed_.value() + 1;
  const uint64_t completed = hardware.completed_ticket;
  const bool is_batch_awaited =
      hardware.has_open_batch && hardware.urgent_ticket >= hardware.issued_ticket;
  bool is_in_batch = false;

  scheduling_mutex.Unlock();
  absl::StatusOr<bool> issued = operation.work.Prepare(queue_is_busy);
  if (issued.value_or(false)) {
    driver::MutexLock lock(hardware.submit_mutex);
    const absl::Status status = hardware.Submit(operation, completed, is_batch_awaited);
    if (!status.ok()) issued = status;
    is_in_batch = hardware.batches.is_open();
    scheduling_mutex.Lock();
  } else {
    scheduling_mutex.Lock();
  }

  if (!issued.ok()) {
    if (absl::IsDataLoss(issued.status())) OnDeviceLost(guard, issued.status());
    operation.status = lost_.ok() ? issued.status() : lost_;
    return;
  }
  if (!*issued) {
    operation.retry_at = retry_at;
    return;
  }
  if (operation.work.native) operation.status = operation.work.late_failure;
  Dequeue(operation);
  hardware.AddInFlight(operation, is_in_batch);
  queue.progress.NoteIssued(guard, {operation.sequence, &hardware, operation.ticket});
  for (const Operation::Edge& signal : operation.signals) {
    signal.timeline->NoteIssued(guard, {signal.value, &hardware, operation.ticket});
  }
}

void Scheduler::RunHostStep(Operation& operation) {
  LogicalQueue& queue = *operation.queue;
  const bool is_call = operation.work.is_call;
  LogicalQueue::running = &queue;
  if (operation.outlives_close) PhysicalDevice::usable_while_closing = device_->group();
  Work& work = operation.work;
  absl::Status status = work.observers.RunHostStep([&work] { return work.host_step(); });

  SchedulerLock guard;
  guard.Keep(queue.self);
  operation.status = std::move(status);
  BeginRelease(operation);
  guard.Release([&work] { work.Release(); });
  PhysicalDevice::usable_while_closing = 0;
  LogicalQueue::running = nullptr;
  queue.step_has_timed_out = false;
  if (!is_call) --own_host_steps_;
  Dequeue(operation);
  Complete(guard, operation);
  Advance(guard, queue);
}

void Scheduler::Dequeue(Operation& operation) {
  LogicalQueue& queue = *operation.queue;
  queue.held.pop_front();
  for (const Operation::Edge& wait : operation.waits) {
    if (!wait.held) continue;
    const auto entry = queue.held_waits.find(wait.key());
    if (--entry->second == 0) queue.held_waits.erase(entry);
  }
  for (const Operation::Edge& signal : operation.signals) signal.timeline->RemoveHeldSignal(queue);
}

}  // namespace halyard::internal
