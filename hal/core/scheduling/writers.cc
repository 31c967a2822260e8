// `Buffer::WaitForWrites`. Submission keeps no index of who writes what, so this searches all
// unfinished work.

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "hal/core/base/errors.h"
#include "hal/core/scheduling/diagnosis.h"
#include "hal/core/scheduling/failed_writes.h"
#include "hal/core/scheduling/hardware_queue.h"
#include "hal/core/scheduling/stall.h"
#include "hal/core/scheduling/wait.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

// The regions through which work may write one buffer's bytes.
using Aliases = absl::InlinedVector<Region, 2>;

// Returns the last operation of each queue that may write any of `aliases`.
std::vector<QueuePosition> FindWriters(const Aliases& aliases) HALYARD_SCHEDULING {
  absl::flat_hash_map<LogicalQueue*, uint64_t> last_writers;
  const auto search = [&](const IntrusiveQueue<Operation>& operations) {
    for (const Operation* next = operations.front(); next != nullptr; next = next->next) {
      const auto is_written = [next](const Region& alias) { return next->work.MayWrite(alias); };
      // The host step that owns a queue is a writer itself, and so stands for that queue's work.
      if (next->queue->owner == LogicalQueue::Owner::kUser && !next->is_releasing &&
          std::ranges::any_of(aliases, is_written)) {
        last_writers[next->queue] = std::max(last_writers[next->queue], next->sequence);
      }
    }
  };
  absl::flat_hash_set<const HardwareQueue*> searched;
  for (LogicalQueue* queue = LogicalQueue::first_busy; queue != nullptr; queue = queue->next_busy) {
    search(queue->held);
    if (searched.insert(&queue->hardware).second) search(queue->hardware.in_flight);
  }
  std::vector<QueuePosition> writers;
  writers.reserve(last_writers.size());
  for (const auto& [queue, sequence] : last_writers) writers.push_back({queue->self, sequence});
  return writers;
}

absl::Status Stalled(const std::string& cause) {
  return Error(absl::StatusCode::kFailedPrecondition,
               "work that writes it cannot run yet: ", cause);
}

// Refuses at once a writer that waits for a missing signal, even if work before it is still
// running.
absl::Status CheckSignalled(const QueuePosition& writer) HALYARD_SCHEDULING {
  for (const Operation* next = writer.queue->held.front();
       next != nullptr && next->sequence <= writer.sequence; next = next->next) {
    for (const Operation::Edge& wait : next->waits) {
      if (!wait.timeline->IsMissing(wait.value) || !next->status.ok()) continue;
      return Stalled(DiagnosePoint(*wait.timeline, wait.value));
    }
  }
  return absl::OkStatus();
}

absl::Status AwaitWriters(const Aliases& aliases, absl::Duration timeout) {
  std::vector<QueuePosition> writers;
  {
    const SchedulerLock guard;
    writers = FindWriters(aliases);
    for (const QueuePosition& writer : writers) HALYARD_RETURN_IF_ERROR(CheckSignalled(writer));
  }
  if (!writers.empty() && SchedulerLock::is_open()) {
    return Stalled("the caller is inside a callback that must not wait for the device");
  }
  const bool in_time =
      WaitUntilStalled(writers, BlockedCalls::kCountAsStalled, DeadlineAfter(timeout));

  const SchedulerLock guard;
  for (const QueuePosition& writer : writers) {
    if (writer.reached()) continue;
    const std::string cause = writer.queue.get() == LogicalQueue::running
                                  ? "it is behind the Call that the caller is in"
                                  : DiagnoseQueue(*writer.queue);
    if (in_time) return Stalled(cause);
    return Error(absl::StatusCode::kDeadlineExceeded, "after ", absl::FormatDuration(timeout),
                 " work that writes it has not ended: ", cause);
  }
  for (const Region& alias : aliases) HALYARD_RETURN_IF_ERROR(FailedWrites::Report(alias));
  return absl::OkStatus();
}

absl::Status WaitForWrites(const Buffer& buffer, absl::Duration timeout) {
  Storage& storage = *Access::state(buffer);
  HALYARD_RETURN_IF_ERROR(storage.device()->CheckProcess());
  Aliases aliases = {storage.RegionAt(buffer.offset_bytes(), buffer.size_bytes())};
  if (storage.all_globals != nullptr) aliases.push_back(storage.all_globals->RegionAt(0, 1));
  const std::shared_ptr<Storage> block =
      storage.ordered() != nullptr ? storage.ordered()->Pin().value_or(nullptr) : nullptr;
  if (block) aliases.push_back(block->RegionAt(buffer.offset_bytes(), buffer.size_bytes()));
  return Within(AwaitWriters(aliases, timeout), "cannot read ",
                Labelled("the buffer", storage.label));
}

}  // namespace
}  // namespace internal

absl::Status Buffer::WaitForWrites(absl::Duration timeout) const {
  if (!state_) return internal::EmptyHandle("Buffer");
  return Intercept(state_->attachments, internal::call::WaitForWrites{*this},
                   [&] { return internal::WaitForWrites(*this, timeout); });
}

}  // namespace halyard
