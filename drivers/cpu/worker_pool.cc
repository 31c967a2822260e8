#include "drivers/cpu/worker_pool.h"

#include <utility>

#include "drivers/cpu/device_limits.h"
#include "halyard/driver/host_library.h"
#include "halyard/status_macros.h"

namespace halyard::cpu {

WorkerPool::~WorkerPool() {
  stopping_ = true;
  items_gate_.Notify();
  loan_gate_.Notify();
}

absl::StatusOr<driver::Thread> WorkerPool::StartWorker(absl::AnyInvocable<void()> body) {
  auto main = [body = std::move(body)]() mutable {
    driver::HostLibrary::AdoptThread();
    body();
  };
  return driver::Thread::Start("halyard-cpu", std::move(main), kWorkerStack);
}

absl::Status WorkerPool::Start() {
  for (uint32_t worker = 1; worker < size_; ++worker) {
    HALYARD_ASSIGN_OR_RETURN(driver::Thread thread, StartWorker([this, worker] { Serve(worker); }));
    threads_.push_back(std::move(thread));
  }
  return absl::OkStatus();
}

void WorkerPool::Lend() {
  if (lent_) return;
  lent_ = true;
  loan_gate_.Notify();
}

void WorkerPool::Help(uint32_t worker) {
  const uint64_t taken = TakeItems(
      end_, [&](uint64_t begin, uint64_t end) { (*body_)(worker, begin - first_, end - first_); });
  if (taken == 0) return;
  helped_ += taken;
  done_gate_.Notify();
}

void WorkerPool::Serve(uint32_t worker) {
  const bool in_reserve = has_reserve_ && worker == size_ - 1;
  const auto benched = [&] { return in_reserve && !lent_; };
  while (!stopping_) {
    loan_gate_.WaitUntil([&] { return !benched() || stopping_; }, {});
    items_gate_.WaitUntil([&] { return HasItems() || benched() || stopping_; }, kWorkerSpinTime);
    if (!benched()) Help(worker);
  }
}

}  // namespace halyard::cpu
