#include "drivers/cpu/queue.h"

#include <utility>

#include "halyard/status_macros.h"

namespace halyard::cpu {
namespace {

// While the host spins, the pool is one worker short.
constexpr auto kHostSpinTime = std::chrono::microseconds(100);
constexpr auto kNoSpin = std::chrono::microseconds(0);

}  // namespace

absl::StatusOr<std::unique_ptr<Queue>> Queue::Start(const Machine& machine, Options options) {
  auto queue = std::make_unique<Queue>(machine, options);
  HALYARD_RETURN_IF_ERROR(queue->interpreter_.Reserve());
  HALYARD_RETURN_IF_ERROR(queue->pool_.Start());
  const auto serve = [self = queue.get(), first = queue->unfilled_] { self->Serve(first); };
  HALYARD_ASSIGN_OR_RETURN(queue->thread_, queue->pool_.StartWorker(serve));
  return queue;
}

// On one processor nothing spins, since that would only delay the thread that is being waited for.
Queue::Queue(const Machine& machine, Options options)
    : host_spin_time_(options.processors > 1 ? kHostSpinTime : kNoSpin),
      idle_spin_time_(options.processors > 1 && options.wait != driver::WaitPolicy::kBlock
                          ? kWorkerSpinTime
                          : kNoSpin),
      pool_(options.workers, options.processors),
      interpreter_(pool_, machine) {}

Queue::~Queue() {
  stopping_ = true;
  submitted_event_.Notify();
}

absl::Status Queue::Submit(const driver::Submission& submission) {
  Entry* fresh = oldest_;
  if (fresh != unfilled_ && fresh->ticket <= completed_) {
    oldest_ = fresh->next.exchange(nullptr, std::memory_order_relaxed);
  } else {
    fresh = &entries_.emplace_back();
  }
  Entry& entry = *std::exchange(unfilled_, fresh);
  entry.ticket = submission.ticket;
  entry.list = submission.list;
  entry.bindings = submission.bindings;
  entry.next = fresh;
  submitted_event_.Notify();
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> Queue::Poll() {
  if (lost_) return loss_;
  return completed_.load();
}

absl::StatusOr<uint64_t> Queue::Wait(uint64_t ticket, std::chrono::nanoseconds timeout) {
  if (completed_ < ticket) pool_.EnableReserve();
  completed_event_.WaitUntil([this, ticket] { return completed_ >= ticket || lost_; }, kNoSpin,
                             driver::Clock::now() + timeout);
  return Poll();
}

void Queue::Serve(Entry* entry) {
  for (;;) {
    submitted_event_.WaitUntil([&] { return entry->next != nullptr || stopping_; },
                               idle_spin_time_);
    Entry* next = entry->next;
    if (next == nullptr) return;
    if (absl::Status status = interpreter_.Run(*entry->list, entry->bindings); !status.ok()) {
      loss_ = std::move(status);
      lost_ = true;
      completed_event_.Notify();
      // Keep the thread alive, since the executables still have thread-local variables on it.
      return submitted_event_.WaitUntil([this] { return stopping_.load(); }, kNoSpin);
    }
    if (pool_.reserve_enabled() && next->next == nullptr) pool_.DisableReserve();
    completed_ = entry->ticket;
    completed_event_.Notify();
    entry = next;
  }
}

}  // namespace halyard::cpu
