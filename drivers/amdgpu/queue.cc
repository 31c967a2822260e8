#include "drivers/amdgpu/queue.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "device_libs/amdgpu/kernels.h"
#include "drivers/amdgpu/buffer.h"
#include "drivers/amdgpu/queue_pool.h"
#include "drivers/amdgpu/submitter.h"
#include "drivers/amdgpu/timeline.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::amdgpu {

class Queues::Queue final : public driver::Queue {
 public:
  Queue(Queues& group, size_t index)
      : group_(group),
        timeline_(group.context_.hsa),
        submitter_(group.context_, index, timeline_, AddressOf(group.refusal_.get())) {}

  absl::Status Create() {
    HALYARD_RETURN_IF_ERROR(timeline_.Create());
    return submitter_.Create();
  }

  Submitter& submitter() { return submitter_; }

  // The group's lock keeps `MarkLost` from stopping a queue that is only half created.
  absl::Status Start(QueuePriority priority) override {
    driver::MutexLock opening_lock(opening_mutex);
    driver::MutexLock lock(group_.mutex_);
    if (group_.HasError()) return group_.MarkLost();
    if (submitter_.queue() == nullptr) HALYARD_RETURN_IF_ERROR(Create());
    return SetQueuePriority(group_.context_.hsa, submitter_.queue(), priority);
  }

  absl::Status Submit(const driver::Submission& submission) override {
    Submitter::Dependencies waits;
    for (const auto& [queue, ticket] : submission.waits) {
      if (ticket != 0) waits.push_back({&static_cast<Queue*>(queue)->submitter_, ticket});
    }
    driver::MutexLock lock(group_.mutex_);
    if (group_.HasError()) return group_.MarkLost();
    HALYARD_RETURN_IF_ERROR(submitter_.Submit(submission, waits));
    group_.DrainBacklog();
    return absl::OkStatus();
  }

  void MarkLastTicket() override {
    if (group_.context_.agent.has_barrier_value) return;
    driver::MutexLock lock(group_.mutex_);
    if (group_.HasError()) return;
    submitter_.MarkLastTicket();
    group_.DrainBacklog();
  }

  // The core keeps polling or waiting while work is in flight, which keeps the backlogs draining.
  absl::StatusOr<uint64_t> Poll() override {
    const uint64_t completed = timeline_.completed();  // Read first: this work may have failed.
    if (group_.HasError()) {
      driver::MutexLock lock(group_.mutex_);
      return group_.MarkLost();
    }
    if (group_.has_backlog_.load(std::memory_order_relaxed) && group_.mutex_.TryLock()) {
      if (!group_.HasError()) group_.DrainBacklog();
      group_.mutex_.Unlock();
    }
    NoteProgress(completed);
    return completed;
  }

  absl::StatusOr<uint64_t> Wait(uint64_t ticket, std::chrono::nanoseconds timeout) override {
    const driver::Clock::time_point deadline = driver::Clock::now() + timeout;
    for (;;) {
      HALYARD_ASSIGN_OR_RETURN(const uint64_t completed, Poll());
      const driver::Clock::time_point now = driver::Clock::now();
      if (completed >= ticket || now >= deadline) return completed;
      if (group_.has_backlog_.load(std::memory_order_relaxed)) {
        // No signal tells when a ring has space again, so poll.
        constexpr auto kPollInterval = std::chrono::milliseconds(1);
        std::this_thread::sleep_until(std::min(deadline, now + kPollInterval));
      } else {
        timeline_.Sleep(ticket, deadline);
      }
    }
  }

 private:
  void NoteProgress(uint64_t completed) {
    uint64_t known = known_ticket_.load(std::memory_order_relaxed);
    while (known < completed) {
      if (known_ticket_.compare_exchange_weak(known, completed, std::memory_order_relaxed)) {
        return group_.context_.faults->NoteCompleted(completed - known);
      }
    }
  }

  Queues& group_;
  Timeline timeline_;
  std::atomic<uint64_t> known_ticket_ = 0;  // The highest ticket that was seen complete.
  Submitter submitter_;
};

Queues::Queues(const Context& context) : context_(context) {}

Queues::~Queues() = default;

absl::Status Queues::Create() {
  const Agent& agent = context_.agent;
  HALYARD_ASSIGN_OR_RETURN(
      refusal_, AllocatePages(context_.hsa, agent.kernarg_pool, sizeof(amd::builtin::Refusal),
                              {&agent.handle, 1}));
  new (refusal_.get()) amd::builtin::Refusal{};
  for (size_t index = 0; index < kQueueCount; ++index) {
    queues_.push_back(std::make_unique<Queue>(*this, index));
  }
  return queues_.front()->Create();
}

std::vector<driver::Queue*> Queues::all() const {
  std::vector<driver::Queue*> queues;
  queues.reserve(queues_.size());
  for (const auto& queue : queues_) queues.push_back(queue.get());
  return queues;
}

bool Queues::AreIntercepted() const { return queues_.front()->submitter().IsIntercepted(); }

bool Queues::HasError() const {
  auto* refusal = static_cast<amd::builtin::Refusal*>(refusal_.get());
  return context_.faults->raised() ||
         std::atomic_ref(refusal->refused).load(std::memory_order_acquire) != 0;
}

absl::Status Queues::MarkLost() {
  if (!loss_.ok()) return loss_;
  for (const auto& queue : queues_) queue->submitter().Stop();
  if (context_.faults->raised()) {
    loss_ = context_.faults->cause();
  } else {
    const auto* refusal = static_cast<const amd::builtin::Refusal*>(refusal_.get());
    loss_ = driver::Error(absl::StatusCode::kDataLoss,
                          "a dispatch did not run: the indirect workgroup counts ",
                          absl::StrJoin(refusal->workgroups, "x"), " are over the limit of ",
                          absl::StrJoin(context_.agent.info.limits.max_workgroups, "x"),
                          ", or make 2^32 invocations or more along an axis");
  }
  return loss_;
}

void Queues::DrainBacklog() {
  for (const auto& queue : queues_) {
    if (queue->submitter().has_backlog()) queue->submitter().DrainBacklog();
  }
  // Check in a second pass, since draining one queue may have staged a marker on another.
  const auto has_backlog = [](const auto& queue) { return queue->submitter().has_backlog(); };
  has_backlog_.store(std::ranges::any_of(queues_, has_backlog), std::memory_order_relaxed);
}

}  // namespace halyard::amdgpu
