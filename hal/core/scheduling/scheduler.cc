// Creates and ends a scheduler, its threads and its queues, and handles device loss.

#include "hal/core/scheduling/scheduler.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "hal/core/base/fork.h"
#include "hal/core/scheduling/wait.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

// The pool of spare operations covers a long chain in flight, but does not keep the memory of a
// rare burst.
constexpr size_t kMaxSpareOperations = 4096;
// No event is raised when a thread leaves `Advance`, so `Drain` polls at this interval.
constexpr auto kAdvancePollTime = std::chrono::milliseconds(1);

driver::Clock::duration SpinTime(const driver::Queue& queue, driver::WaitPolicy policy) {
  if (policy == driver::WaitPolicy::kSpin) return driver::Clock::duration::max();
  if (policy == driver::WaitPolicy::kBlock) return driver::Clock::duration::zero();
  return queue.spin_time();
}

}  // namespace

std::shared_ptr<Scheduler> Scheduler::Create(std::shared_ptr<PhysicalDevice> device,
                                             driver::WaitPolicy policy) {
  auto scheduler = std::make_shared<Scheduler>(std::move(device), policy);
  {
    driver::MutexLock lock(scheduler->watchers_mutex_);
    scheduler->starts_watchers_ = true;
  }
  PhysicalDevice& physical = *scheduler->device_;
  driver::MutexLock lock(physical.scheduler_mutex_);
  physical.scheduler_ = scheduler;
  return scheduler;
}

absl::StatusOr<std::shared_ptr<Scheduler>> Scheduler::Of(
    const std::shared_ptr<PhysicalDevice>& device) {
  driver::MutexLock lock(device->scheduler_mutex_);
  if (std::shared_ptr<Scheduler> scheduler = device->scheduler_.lock()) return scheduler;
  if (absl::Status status = device->status(); absl::IsDataLoss(status)) return status;

  // Work keeps its scheduler alive, so all tickets of the previous scheduler are complete. The new
  // one continues their numbering.
  auto scheduler = std::make_shared<Scheduler>(device, driver::WaitPolicy::kHybrid);
  for (const QueueTable::Entry& entry : device->queues().entries()) {
    if (!entry.is_started) continue;
    HardwareQueue* hardware = scheduler->hardware_[entry.index].get();
    HALYARD_ASSIGN_OR_RETURN(const uint64_t ticket, hardware->vendor.Poll());
    driver::MutexLock submit_lock(hardware->submit_mutex);
    driver::MutexLock scheduling_lock(scheduling_mutex);
    hardware->last_ticket = hardware->issued_ticket = hardware->completed_ticket = ticket;
  }
  device->scheduler_ = scheduler;
  return scheduler;
}

Scheduler::Scheduler(std::shared_ptr<PhysicalDevice> device, driver::WaitPolicy policy)
    : device_(std::move(device)) {
  for (const QueueTable::Entry& entry : device_->queues().entries()) {
    driver::Queue& vendor = *entry.vendor;
    hardware_.push_back(std::make_shared<HardwareQueue>(*this, vendor, SpinTime(vendor, policy)));
  }
}

Scheduler::~Scheduler() {
  StopThreads();
  delete offered_spare_.load();
}

absl::StatusOr<std::shared_ptr<LogicalQueue>> Scheduler::CreateQueue(const QueueOptions& options,
                                                                     LogicalQueue::Owner owner) {
  HALYARD_ASSIGN_OR_RETURN(QueueTable::Lease lease, device_->queues().Take(options));
  const std::shared_ptr<HardwareQueue>& hardware = hardware_[lease->index];
  HALYARD_RETURN_IF_ERROR(StartWatcher(hardware));
  return MakeState<LogicalQueue>(shared_from_this(), *hardware, owner, std::move(lease));
}

absl::Status Scheduler::StartWatcher(const std::shared_ptr<HardwareQueue>& hardware) {
  const auto exchange_has_watcher = [&hardware](bool value) {
    driver::MutexLock lock(scheduling_mutex);
    return std::exchange(hardware->has_watcher, value);
  };
  driver::MutexLock lock(watchers_mutex_);
  if (!starts_watchers_ || exchange_has_watcher(true)) return absl::OkStatus();
  const auto start = [&](const char* name, void (*body)(HardwareQueue&))
                         ABSL_EXCLUSIVE_LOCKS_REQUIRED(watchers_mutex_) -> absl::Status {
    HALYARD_ASSIGN_OR_RETURN(driver::Thread thread,
                             driver::Thread::Start(name, [hardware, body] { body(*hardware); }));
    watchers_.push_back(std::move(thread));
    return absl::OkStatus();
  };
  absl::Status status =
      hardware->uses_batches ? start("halyard-batch", TimeBatches) : absl::OkStatus();
  if (status.ok()) status = start("halyard-watch", Watch);
  if (!status.ok()) exchange_has_watcher(false);
  return status;
}

Scheduler::Draft Scheduler::NewOperation() {
  Operation* operation = offered_spare_.exchange(nullptr, std::memory_order_acquire);
  if (operation == nullptr) {
    driver::MutexLock lock(scheduling_mutex);
    operation = TakeSpare();
  }
  return Draft(operation != nullptr ? operation : new Operation(*device_), {this});
}

Operation* Scheduler::TakeSpare() {
  if (spare_operations_.empty()) return nullptr;
  Operation* operation = spare_operations_.back().release();
  spare_operations_.pop_back();
  return operation;
}

void Scheduler::Recycler::operator()(Operation* operation) const {
  operation->work.Release();
  driver::MutexLock lock(scheduling_mutex);
  scheduler->Recycle(operation);
}

void Scheduler::Recycle(Operation* operation) {
  std::unique_ptr<Operation> spare(operation);
  if (spare_operations_.size() == kMaxSpareOperations) return;
  spare->waits.clear();
  spare->signals.clear();
  spare->dependencies.clear();
  spare->status = absl::OkStatus();
  if (!spare->failure.ok()) spare->failure = {};
  spare->is_releasing = false;
  spare->retry_at = 0;
  spare_operations_.push_back(std::move(spare));
}

void Scheduler::BeginClosing() {
  if (!std::exchange(closed_, true)) end_of_grace_ = driver::Clock::now() + kGracePeriod;
  device_->MarkClosed();
}

void Scheduler::CancelHead(SchedulerLock& guard, LogicalQueue& queue) {
  queue.held.front()->status =
      Error(absl::StatusCode::kCancelled, "the device ", device_->info().uri,
            " was closed while the work waited for a signal that could not come");
  guard.Claim(queue);
}

// The caller waits for issued work, because otherwise a watcher or worker could be releasing the
// vendor's objects while the process exits, which crashes vendors' libraries.
bool Scheduler::Abandon(Siblings siblings) {
  const auto count_completed = [siblings] {
    SchedulerLock guard;
    uint64_t count = 0;
    for (const auto& scheduler : siblings) count += scheduler->completed_.value();
    return count;
  };
  // One scheduler's work may unblock that of a sibling which has already been drained.
  for (bool moved = !CallbackScope::active(); moved;) {
    const uint64_t before = count_completed();
    for (const auto& scheduler : siblings) scheduler->Drain();
    moved = count_completed() != before;
  }
  SchedulerLock guard;
  bool finished = true;
  for (const auto& scheduler : siblings) {
    scheduler->abandoned_ = scheduler->stops_when_done_ = true;
    finished = finished && scheduler->is_finished();
    scheduler->StopIfDone(guard);
  }
  return finished;
}

void Scheduler::StopIfDone(SchedulerLock& guard) {
  if (!stops_when_done_ || !completed_.Reached(submitted_)) return;
  stops_when_done_ = false;
  guard.Keep(std::shared_ptr<const void>(
      nullptr, [self = shared_from_this()](const void* /*null*/) { self->StopThreads(); }));
}

void Scheduler::OnDeviceLost(SchedulerLock& guard, const absl::Status& cause) {
  if (!lost_.ok()) return;
  device_->MarkLost(cause);
  lost_ = device_->status();
  for (LogicalQueue* queue = LogicalQueue::first_busy; queue != nullptr; queue = queue->next_busy) {
    if (queue->scheduler.get() == this && queue->waiter.subscribed()) guard.Claim(*queue);
  }
}

void Scheduler::Drain() {
  for (;;) {
    SchedulerLock guard;
    HardwareQueue* busy = nullptr;
    for (const auto& hardware : hardware_) {
      if (!hardware->in_flight.empty()) busy = hardware.get();
    }
    const bool finished = completed_.Reached(submitted_);
    if (busy != nullptr) {
      Await(guard, *busy, busy->issued_ticket, {}, kLongestSleep);
    } else if (retiring_ || (advancing_threads_ + own_host_steps_ != 0 && !finished)) {
      Waiter waiter;
      waiter.Subscribe(completed_, completed_.value() + 1);
      waiter.Park(driver::Clock::now() + kAdvancePollTime);
    } else {
      return;
    }
  }
}

void Scheduler::StopThreads() {
  std::vector<driver::Thread> threads;
  {
    driver::MutexLock lock(watchers_mutex_);
    starts_watchers_ = false;
    threads = std::exchange(watchers_, {});
    driver::MutexLock scheduling_lock(scheduling_mutex);
    for (const auto& hardware : hardware_) {
      hardware->has_watcher = false;
      hardware->watcher_wake.NotifyOne();
      hardware->timer_wake.NotifyAll();
    }
  }
  for (const auto& pool : workers_) std::ranges::move(pool->Stop(), std::back_inserter(threads));
  // Two schedulers' threads must never wait for each other to end.
  if (CallbackScope::active()) {
    for (driver::Thread& thread : threads) thread.Detach();
  }
}

}  // namespace halyard::internal
