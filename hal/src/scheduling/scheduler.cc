// The scheduler's own life: its threads, its queues, closing and loss.

#include "hal/src/scheduling/scheduler.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "hal/src/base/fork.h"
#include "hal/src/scheduling/wait.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

// Enough for a long chain in flight, without keeping the memory of a rare burst for good.
constexpr size_t kMaxSpareOperations = 4096;
// Nothing announces that a thread has left `Advance`.
constexpr auto kAdvancePollTime = std::chrono::milliseconds(1);

driver::Clock::duration SpinTime(const driver::Queue& queue, driver::WaitPolicy policy) {
  if (policy == driver::WaitPolicy::kSpin) return driver::Clock::duration::max();
  if (policy == driver::WaitPolicy::kBlock) return driver::Clock::duration::zero();
  return queue.spin_time();
}

}  // namespace

absl::StatusOr<std::shared_ptr<Scheduler>> Scheduler::Create(std::shared_ptr<PhysicalDevice> device,
                                                             driver::WaitPolicy policy) {
  auto scheduler = std::make_shared<Scheduler>(std::move(device), policy);
  for (const std::shared_ptr<HardwareQueue>& hardware : scheduler->hardware_) {
    HALYARD_ASSIGN_OR_RETURN(
        driver::Thread watcher,
        driver::Thread::Start("halyard-watch", [hardware] { Watch(*hardware); }));
    scheduler->watchers_.push_back(std::move(watcher));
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

  // Work holds its scheduler, so every ticket of the last one is complete. This one counts on.
  auto scheduler = std::make_shared<Scheduler>(device, driver::WaitPolicy::kHybrid);
  for (const std::shared_ptr<HardwareQueue>& hardware : scheduler->hardware_) {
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
  for (driver::Queue* queue : device_->queues()) {
    hardware_.push_back(std::make_shared<HardwareQueue>(*this, *queue, SpinTime(*queue, policy)));
  }
}

Scheduler::~Scheduler() {
  StopThreads();
  delete offered_spare_.load();
}

std::shared_ptr<LogicalQueue> Scheduler::CreateQueue(LogicalQueue::Owner owner) {
  Transaction transaction;
  return MakeState<LogicalQueue>(shared_from_this(),
                                 *hardware_[created_queues_++ % hardware_.size()], owner);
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

void Scheduler::CancelHead(Transaction& transaction, LogicalQueue& queue) {
  queue.held.front()->status =
      Error(absl::StatusCode::kCancelled, "the device ", device_->info().uri,
            " was closed while the work waited for a signal that could not come");
  transaction.Claim(queue);
}

// Left to itself, one of the threads could end up releasing the vendor's objects while the process
// is exiting, which vendors do not survive.
bool Scheduler::Abandon(Siblings siblings) {
  const auto count_completed = [siblings] {
    Transaction transaction;
    uint64_t count = 0;
    for (const auto& scheduler : siblings) count += scheduler->completed_.value();
    return count;
  };
  // The work of one may release that of another, which has been drained already.
  for (bool moved = !CallbackScope::active(); moved;) {
    const uint64_t before = count_completed();
    for (const auto& scheduler : siblings) scheduler->Drain();
    moved = count_completed() != before;
  }
  Transaction transaction;
  bool finished = true;
  for (const auto& scheduler : siblings) {
    scheduler->abandoned_ = scheduler->stops_when_done_ = true;
    finished = finished && scheduler->is_spent();
    scheduler->StopIfDone(transaction);
  }
  return finished;
}

void Scheduler::StopIfDone(Transaction& transaction) {
  if (!stops_when_done_ || !completed_.Reached(submitted_)) return;
  stops_when_done_ = false;
  transaction.Keep(std::shared_ptr<const void>(
      nullptr, [self = shared_from_this()](const void* /*null*/) { self->StopThreads(); }));
}

void Scheduler::Lose(Transaction& transaction, const absl::Status& cause) {
  if (!lost_.ok()) return;
  device_->MarkLost(cause);
  lost_ = device_->status();
  for (LogicalQueue* queue = LogicalQueue::first_busy; queue != nullptr; queue = queue->next_busy) {
    if (queue->scheduler.get() == this && queue->waiter.subscribed()) transaction.Claim(*queue);
  }
}

void Scheduler::Drain() {
  for (;;) {
    Transaction transaction;
    HardwareQueue* busy = nullptr;
    for (const auto& hardware : hardware_) {
      if (!hardware->in_flight.empty()) busy = hardware.get();
    }
    const bool finished = completed_.Reached(submitted_);
    if (busy != nullptr) {
      Await(transaction, *busy, busy->issued_ticket, {}, kLongestSleep);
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
  {
    Transaction transaction;
    for (const auto& hardware : hardware_) {
      hardware->watcher_stopped = true;
      hardware->watcher_wake.NotifyOne();
    }
  }
  std::vector<driver::Thread> threads = std::exchange(watchers_, {});
  for (const auto& lane : workers_) std::ranges::move(lane->Stop(), std::back_inserter(threads));
  // Two schedulers' threads must never wait for each other to end.
  if (CallbackScope::active()) {
    for (driver::Thread& thread : threads) thread.Detach();
  }
}

}  // namespace halyard::internal
