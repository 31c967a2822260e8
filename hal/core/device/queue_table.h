// Decides which of a device's hardware queues each queue of the API runs on.

#ifndef HAL_CORE_DEVICE_QUEUE_TABLE_H_
#define HAL_CORE_DEVICE_QUEUE_TABLE_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "halyard/device.h"
#include "halyard/driver/queue.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

// A hardware queue is started when it is first chosen, and keeps that priority. Thread-safe.
class QueueTable {
 public:
  struct Entry {
    size_t index = 0;
    driver::Queue* vendor = nullptr;
    std::atomic<bool> is_started = false;
    std::atomic<size_t> users = 0;
    // The table's mutex guards these three.
    QueuePriority priority = QueuePriority::kNormal;
    QueueRole role = QueueRole::kCompute;
    bool is_exclusive = false;
  };

  struct EndLease {
    void operator()(Entry* entry) const { --entry->users; }
  };
  // A lease counts as one user of a hardware queue. It must not outlive the table.
  using Lease = std::unique_ptr<Entry, EndLease>;

  // Uses at most the first `limit` of the driver's queues.
  QueueTable(std::span<driver::Queue* const> queues, size_t limit);

  std::span<const Entry> entries() const { return entries_; }

  absl::StatusOr<Lease> Take(const QueueOptions& options);

 private:
  // Returns the best entry for `options`, or null if no entry is free for an exclusive queue.
  Entry* Choose(const QueueOptions& options) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  driver::Mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_DEVICE_QUEUE_TABLE_H_
