// Spreads numbered items over threads.

#ifndef DRIVERS_CPU_WORKER_POOL_H_
#define DRIVERS_CPU_WORKER_POOL_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "drivers/cpu/gate.h"
#include "halyard/driver/thread.h"

namespace halyard::cpu {

// How long an idle worker looks for more work before it sleeps: a few times the cost of waking it.
inline constexpr auto kWorkerSpinTime = std::chrono::microseconds(200);

// Worker 0 is whichever thread calls `Run`; the pool starts the others.
//
// There are as many workers as processors, but the thread that submits work needs a processor too,
// and busy threads that outnumber the processors stall each other for whole time slices. So the
// last worker is in reserve: it takes part only while the host has lent its processor.
class WorkerPool {
 public:
  // Called with the worker's number and a range of items.
  using Body = absl::FunctionRef<void(uint32_t worker, uint64_t begin, uint64_t end)>;

  explicit WorkerPool(uint32_t size) : size_(size) {}
  ~WorkerPool();

  absl::Status Start();

  // Returns when items 0 to `count` are done. It never waits for a worker to turn up.
  void Run(uint64_t count, Body body);

  void Lend();
  void EndLoan() { lent_ = false; }
  bool lent() const { return lent_; }

 private:
  bool HasItems() const { return next_ < end_; }
  void TakeItems(uint32_t worker);
  void Serve(uint32_t worker);

  const uint32_t size_;

  // Items are numbered on from one run to the next, so a stale worker can never claim any. Only a
  // worker that has claimed some reads `first_` and `body_`.
  alignas(64) std::atomic<uint64_t> next_ = 0;
  std::atomic<uint64_t> end_ = 0;
  uint64_t first_ = 0;
  const Body* body_ = nullptr;
  alignas(64) std::atomic<uint64_t> done_ = 0;
  alignas(64) std::atomic<bool> lent_ = false;
  std::atomic<bool> stopping_ = false;

  Gate items_gate_;
  Gate loan_gate_;
  Gate done_gate_;
  std::vector<driver::Thread> threads_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_WORKER_POOL_H_
