// The CPU's one hardware queue.

#ifndef DRIVERS_CPU_QUEUE_H_
#define DRIVERS_CPU_QUEUE_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>

#include "absl/status/statusor.h"
#include "drivers/cpu/commands.h"
#include "drivers/cpu/event_count.h"
#include "drivers/cpu/machine.h"
#include "drivers/cpu/worker_pool.h"
#include "halyard/driver/driver.h"
#include "halyard/driver/queue.h"
#include "halyard/driver/thread.h"

namespace halyard::cpu {

// The queue's thread takes submissions from a lock-free list, and is worker 0 of the pool. Kernels
// never run on a user's thread, which could then not honour a timeout.
class Queue final : public driver::Queue {
 public:
  struct Options {
    uint32_t workers;
    uint32_t processors;
    driver::WaitPolicy wait;
  };

  // `machine` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Queue>> Start(const Machine& machine, Options options);

  Queue(const Machine& machine, Options options);
  ~Queue() override;

  absl::Status Submit(const driver::Submission& submission) override;
  absl::StatusOr<uint64_t> Poll() override;
  absl::StatusOr<uint64_t> Wait(uint64_t ticket, std::chrono::nanoseconds timeout) override;
  std::chrono::nanoseconds spin_time() const override { return host_spin_time_; }

 private:
  // The list always ends with an entry that is not filled yet, and the thread waits on that.
  struct alignas(64) Entry {
    std::atomic<Entry*> next = nullptr;  // Set after the other members.
    uint64_t ticket = 0;
    const driver::CommandList* list = nullptr;
    driver::Bindings bindings;
  };

  void Serve(Entry* entry);

  const std::chrono::nanoseconds host_spin_time_;
  const std::chrono::nanoseconds idle_spin_time_;
  WorkerPool pool_;
  Interpreter interpreter_;

  // Only the submitting thread uses these members. It reuses entries that are complete.
  alignas(64) std::deque<Entry> entries_{1};
  Entry* oldest_ = &entries_.front();
  Entry* unfilled_ = oldest_;

  alignas(64) std::atomic<uint64_t> completed_ = 0;
  std::atomic<bool> lost_ = false;
  absl::Status loss_;  // Set before `lost_`.
  alignas(64) std::atomic<bool> stopping_ = false;
  EventCount submitted_event_;
  EventCount completed_event_;
  driver::Thread thread_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_QUEUE_H_
