// Spreads numbered items over threads.

#ifndef DRIVERS_CPU_WORKER_POOL_H_
#define DRIVERS_CPU_WORKER_POOL_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/cpu/event_count.h"
#include "halyard/driver/thread.h"

namespace halyard::cpu {

// How long an idle worker looks for more work before it sleeps: a few times the cost of waking it.
inline constexpr auto kWorkerSpinTime = std::chrono::microseconds(200);

// Worker 0 is whichever thread calls `Run`; the pool starts the others.
//
// The thread that submits work needs a processor too, and busy threads that outnumber the
// processors stall each other for whole time slices. So unless the workers leave a processor free,
// the last one is a reserve: it works only between `EnableReserve`, which a thread calls as it
// starts to wait for the device, and `DisableReserve`.
class WorkerPool {
 public:
  // Called with the worker's number and a range of items.
  using Body = absl::FunctionRef<void(uint32_t worker, uint64_t begin, uint64_t end)>;

  WorkerPool(uint32_t size, uint32_t processors) : size_(size), has_reserve_(size >= processors) {}
  ~WorkerPool();

  // Starts a thread whose stack suits kernels. The thread must outlive the executables it runs.
  absl::StatusOr<driver::Thread> StartWorker(const std::function<void()>& body) const;

  absl::Status Start();

  uint32_t size() const { return size_; }

  // Runs `body` on items [0, `count`), and returns when all are done. Only the first `limit`
  // workers take part, or all if that is 0. It never waits for a worker to wake. If none joins in,
  // each run of items costs one atomic operation.
  template <typename Function>
  void Run(uint64_t count, uint32_t limit, const Function& body) {
    if (limit == 0 || limit > size_) limit = size_;
    if (count <= 1 || limit == 1) return body(0, 0, count);
    if (limit != limit_.load(std::memory_order_relaxed)) {
      limit_ = limit;
      reserve_event_.Notify();
    }
    const Body shared = body;
    body_ = &shared;
    const uint64_t first = first_ = end_.load(std::memory_order_relaxed);
    const uint64_t helped = helped_.load(std::memory_order_relaxed);
    uint64_t taken = RunLength(count);
    next_.store(first + taken, std::memory_order_relaxed);
    end_ = first + count;
    items_event_.Notify();
    body(0, 0, taken);
    taken += TakeItems(first + count,
                       [&](uint64_t begin, uint64_t end) { body(0, begin - first, end - first); });
    if (taken == count) return;
    done_event_.WaitUntil([&] { return helped_ - helped == count - taken; }, kWorkerSpinTime);
  }

  void EnableReserve();
  void DisableReserve() { reserve_enabled_ = false; }
  bool reserve_enabled() const { return reserve_enabled_; }

 private:
  bool HasItems() const { return next_ < end_; }

  // Runs are long at first, for locality, and short at the end, so that workers finish together.
  uint64_t RunLength(uint64_t left) const {
    const uint64_t workers = limit_.load(std::memory_order_relaxed);
    return left < 4 * workers ? 1 : left / (2 * workers);
  }

  // Claims runs of the items below `end` until none is left, and returns how many items it ran.
  template <typename Function>
  uint64_t TakeItems(uint64_t end, const Function& run) {
    uint64_t taken = 0;
    for (uint64_t begin = next_; begin < end;) {
      const uint64_t count = RunLength(end - begin);
      if (!next_.compare_exchange_weak(begin, begin + count)) continue;
      run(begin, begin + count);
      taken += count;
      begin += count;
    }
    return taken;
  }

  void Help(uint32_t worker);
  void Serve(uint32_t worker);

  const uint32_t size_;
  const bool has_reserve_;

  // Item numbers continue from one `Run` to the next, so a stale worker can never claim any. Only a
  // worker that has claimed items reads `first_` and `body_`.
  alignas(64) std::atomic<uint64_t> next_ = 0;
  std::atomic<uint64_t> end_ = 0;
  uint64_t first_ = 0;
  const Body* body_ = nullptr;
  alignas(64) std::atomic<uint64_t> helped_ = 0;  // Counts the items run by workers other than 0.
  alignas(64) std::atomic<bool> reserve_enabled_ = false;
  std::atomic<uint32_t> limit_ = size_;  // The workers from this number on sleep.
  std::atomic<bool> stopping_ = false;

  EventCount items_event_;
  EventCount reserve_event_;
  EventCount done_event_;
  std::vector<driver::Thread> threads_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_WORKER_POOL_H_
