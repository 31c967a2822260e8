#include "drivers/cpu/worker_pool.h"

#include <algorithm>
#include <utility>

#include "halyard/status_macros.h"

namespace halyard::cpu {

WorkerPool::~WorkerPool() {
  stopping_ = true;
  items_gate_.Notify();
  loan_gate_.Notify();
}

absl::Status WorkerPool::Start() {
  for (uint32_t worker = 1; worker < size_; ++worker) {
    HALYARD_ASSIGN_OR_RETURN(
        driver::Thread thread,
        driver::Thread::Start("halyard-cpu", [this, worker] { Serve(worker); }));
    threads_.push_back(std::move(thread));
  }
  return absl::OkStatus();
}

void WorkerPool::Run(uint64_t count, Body body) {
  if (count <= 1 || size_ == 1) return body(0, 0, count);
  body_ = &body;
  first_ = end_.load(std::memory_order_relaxed);
  const uint64_t end = first_ + count;
  end_ = end;
  items_gate_.Notify();
  TakeItems(0);
  done_gate_.WaitUntil([this, end] { return done_ == end; }, kWorkerSpinTime);
}

void WorkerPool::Lend() {
  if (lent_) return;
  lent_ = true;
  loan_gate_.Notify();
}

void WorkerPool::TakeItems(uint32_t worker) {
  const uint64_t end = end_;
  uint64_t taken = 0;
  // Long runs first, for locality; short ones last, so that all finish together.
  for (uint64_t begin = next_; begin < end;) {
    const uint64_t count = std::max<uint64_t>(1, (end - begin) / (2 * size_));
    if (!next_.compare_exchange_weak(begin, begin + count)) continue;
    (*body_)(worker, begin - first_, begin - first_ + count);
    taken += count;
    begin += count;
  }
  if (taken == 0) return;
  const bool was_last = done_.fetch_add(taken) + taken == end;
  if (was_last && worker != 0) done_gate_.Notify();
}

void WorkerPool::Serve(uint32_t worker) {
  const bool in_reserve = worker == size_ - 1;
  const auto benched = [&] { return in_reserve && !lent_; };
  while (!stopping_) {
    loan_gate_.WaitUntil([&] { return !benched() || stopping_; }, {});
    items_gate_.WaitUntil([&] { return HasItems() || benched() || stopping_; }, kWorkerSpinTime);
    if (!benched()) TakeItems(worker);
  }
}

}  // namespace halyard::cpu
