#include "hal/core/device/queue_table.h"

#include <algorithm>
#include <tuple>

#include "hal/core/base/errors.h"
#include "halyard/driver/process.h"

namespace halyard::internal {

QueueTable::QueueTable(std::span<driver::Queue* const> queues, size_t limit)
    : entries_(std::min(queues.size(), limit)) {
  for (size_t i = 0; i < entries_.size(); ++i) {
    entries_[i].index = i;
    entries_[i].vendor = queues[i];
  }
}

absl::StatusOr<QueueTable::Lease> QueueTable::Take(const QueueOptions& options) {
  if (options.role > QueueRole::kTransfer || options.priority > QueuePriority::kHigh) {
    return Invalid("the queue's role or priority is unknown");
  }
  driver::MutexLock lock(mutex_);
  Entry* entry = Choose(options);
  if (entry == nullptr) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "no hardware queue is free to be exclusive; the device has ", entries_.size(),
                 ", of which one stays shared");
  }
  if (!entry->is_started) {
    const driver::DefaultFloatMode float_mode;
    absl::Status status = entry->vendor->Start(options.priority);
    entry->priority = options.priority;
    entry->is_started = status.ok();
    // If the vendor has no queue left, sharing one is better than failing.
    if (absl::IsResourceExhausted(status) && !options.exclusive) {
      const auto started = std::ranges::find_if(entries_, [](const Entry& each) {
        return each.is_started && (each.users == 0 || !each.is_exclusive);
      });
      if (started != entries_.end()) entry = &*started;
    }
    if (!entry->is_started) return status;
  }
  const bool is_first_user = entry->users++ == 0;
  if (is_first_user) {
    entry->role = options.role;
    entry->is_exclusive = options.exclusive;
  }
  if (is_first_user || options.role == QueueRole::kCompute) entry->vendor->SetRole(options.role);
  return Lease(entry);
}

QueueTable::Entry* QueueTable::Choose(const QueueOptions& options) {
  const auto has_priority = [&](const Entry& entry) {
    return !entry.is_started || entry.priority == options.priority;
  };
  // For both rankings, lower is better.
  const auto rank_unused = [&](const Entry& entry) {
    return std::tuple(!has_priority(entry), !entry.is_started);
  };
  const auto rank_shared = [&](const Entry& entry) {
    return std::tuple(entry.role != options.role, !has_priority(entry), entry.users.load());
  };
  Entry* unused = nullptr;
  Entry* shared = nullptr;
  size_t unused_count = 0;
  for (Entry& entry : entries_) {
    if (entry.users == 0) {
      ++unused_count;
      if (unused == nullptr || rank_unused(entry) < rank_unused(*unused)) unused = &entry;
    } else if (!entry.is_exclusive) {
      if (shared == nullptr || rank_shared(entry) < rank_shared(*shared)) shared = &entry;
    }
  }
  if (options.exclusive) return shared != nullptr || unused_count > 1 ? unused : nullptr;
  if (unused == nullptr || shared == nullptr) return unused != nullptr ? unused : shared;
  if (shared->role != options.role) return unused;
  if (options.role == QueueRole::kTransfer) return has_priority(*shared) ? shared : unused;
  // Compute queues spread out, but leave one hardware queue for transfers or an exclusive queue.
  return unused_count > 1 && (has_priority(*unused) || !has_priority(*shared)) ? unused : shared;
}

}  // namespace halyard::internal
