#include "hal/core/scheduling/ending.h"

#include <cxxabi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "hal/core/base/fork.h"
#include "hal/core/base/layer_stack.h"
#include "hal/core/scheduling/deadlock.h"
#include "hal/core/scheduling/stall.h"
#include "hal/core/scheduling/unreported.h"
#include "hal/core/scheduling/wait.h"
#include "halyard/driver/process.h"
#include "halyard/registry.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

using Group = std::optional<uint64_t>;  // The physical devices of one `Device`, or all.

// Adds each of the user's queues in the group that has not reached its operation `last`.
void AddUnfinished(Group group, uint64_t LogicalQueue::* last,
                   std::vector<QueuePosition>& positions) HALYARD_SCHEDULING {
  for (LogicalQueue* queue = LogicalQueue::first_busy; queue != nullptr; queue = queue->next_busy) {
    const uint64_t its_group = queue->scheduler->device()->group();
    if (queue->owner == LogicalQueue::Owner::kUser && its_group == group.value_or(its_group) &&
        !queue->progress.Reached(queue->*last)) {
      positions.push_back({queue->self, queue->*last});
    }
  }
  std::ranges::reverse(positions);  // The oldest work is the likeliest to end first.
}

std::vector<QueuePosition> UnfinishedWork(Group group) {
  std::vector<QueuePosition> positions;
  const SchedulerLock guard;
  AddUnfinished(group, &LogicalQueue::submitted, positions);
  return positions;
}

// Cancels each operation that directly waits for a missing signal. Its dependents then fail with
// it, except `Call`s, which go on. If there is no such operation, a cycle or another device stalls
// the queues, and all are cancelled. Returns false if no queue was blocked.
bool CancelStalled(const std::vector<QueuePosition>& positions) {
  SchedulerLock guard;
  if (!AreStalled(positions, BlockedCalls::kWaitForThem)) return true;
  std::vector<LogicalQueue*> blocked;
  std::vector<LogicalQueue*> unsignalled;
  for (const QueuePosition& position : positions) {
    const std::vector<TimelinePoint> open = OpenWaits(*position.queue);
    if (!open.empty()) blocked.push_back(position.queue.get());
    const auto is_missing = [](const TimelinePoint& point) HALYARD_SCHEDULING {
      return point.timeline->IsMissing(point.value);
    };
    if (std::ranges::any_of(open, is_missing)) unsignalled.push_back(position.queue.get());
  }
  for (LogicalQueue* queue : unsignalled.empty() ? blocked : unsignalled) {
    queue->scheduler->CancelHead(guard, *queue);
  }
  return !blocked.empty();
}

// A running `Call` may yet signal or submit, so nothing is cancelled while anything moves.
void FinishOrCancel(uint64_t group) {
  for (std::vector<QueuePosition> work; !(work = UnfinishedWork(group)).empty();) {
    WaitUntilStalled(work, BlockedCalls::kWaitForThem);
    work = UnfinishedWork(group);
    if (work.empty() || CancelStalled(work)) continue;
    // Only `Call`s are left, and they wait for another device's held work.
    WaitForProgress(*work.front().queue, work.front().sequence, absl::FromChrono(kLongestSleep));
  }
}

// Waiting until no work is left would never end while another thread keeps submitting. So this
// waits for all work twice, the second time for work that `Call`s made other threads submit, and
// after that only for work that `Call`s submit themselves.
absl::Status FinishRunnableWork(
    Group group,
    absl::FunctionRef<void(const QueuePosition&)> on_each = [](const QueuePosition&) {}) {
  const auto wait_for = [on_each](std::vector<QueuePosition>& work) {
    for (const QueuePosition& position : work) on_each(position);
    WaitUntilStalled(work, BlockedCalls::kCountAsStalled);
  };
  std::vector<QueuePosition> stalled;
  for (int round = 0; round < 2; ++round) {
    stalled = UnfinishedWork(group);
    wait_for(stalled);
  }
  for (const auto deadline = driver::Clock::now() + kGracePeriod;;) {
    std::vector<QueuePosition> work = stalled;
    {
      const SchedulerLock guard;
      AddUnfinished(group, &LogicalQueue::last_from_step, work);
      if (AreStalled(work, BlockedCalls::kCountAsStalled)) return absl::OkStatus();
    }
    if (driver::Clock::now() > deadline) {
      return Error(absl::StatusCode::kDeadlineExceeded, "work is left, since Calls have gone on ",
                   "submitting more for ", kGracePeriod.count(), " seconds");
    }
    wait_for(work);
  }
}

// Once a dropped device's work has ended, its last owner releases the vendor's objects. That must
// be the thread that exits, since a worker would do it just as the exit tears the vendor down.
void BecomeLastOwner(const std::shared_ptr<Scheduler>& scheduler) {
  const driver::Clock::time_point deadline = DeadlineAfter(absl::Seconds(1));
  for (; scheduler.use_count() != 1; std::this_thread::yield()) {
    const SchedulerLock guard;
    if (!scheduler->is_finished()) return;
    if (driver::Clock::now() > deadline) return Leak(scheduler);
  }
}

void FinishAtExit() {
  // A signal handler, a vendor or a `release` that calls `exit` has interrupted the scheduler's own
  // work on this thread, which can then never end.
  if (SchedulerLock::is_open()) return;
  absl::flat_hash_set<std::shared_ptr<Scheduler>> schedulers;
  const auto keep = [&](const QueuePosition& each) { schedulers.insert(each.queue->scheduler); };
  // Many copies of this handler may be registered, and only the first waits for endless `Call`s.
  static constinit bool has_given_up = false;
  has_given_up = has_given_up || !FinishRunnableWork(std::nullopt, keep).ok();
  for (const std::shared_ptr<Scheduler>& scheduler : schedulers) BecomeLastOwner(scheduler);
  FinishLayers().IgnoreError();
}

// The address of this variable stands in for a DSO handle, so `__cxa_finalize` runs one handler.
constinit char before_statics = 0;

// Work may need statics that are younger than any exit handler of ours, and so destroyed before it.
// `exit` first destroys the variables of its thread, and those of the main thread end only then.
// A `thread_local` of ours would keep `dlclose` from unloading this code, so the destructor is a
// function of the C library, which runs our handler if that is still registered.
[[gnu::constructor]] void FinishBeforeStatics() {
  static constinit thread_local bool is_registered = false;
  if (gettid() != getpid() || std::exchange(is_registered, true)) return;
  abi::__cxa_atexit([](void* /*unused*/) { FinishAtExit(); }, nullptr, &before_statics);
  abi::__cxa_thread_atexit(abi::__cxa_finalize, &before_statics,
                           reinterpret_cast<void*>(abi::__cxa_finalize));
}

[[gnu::destructor]] void FinishBeforeUnloading() { abi::__cxa_finalize(&before_statics); }

}  // namespace

absl::Status Close(Scheduler::Siblings siblings) {
  HALYARD_RETURN_IF_ERROR(siblings.front()->device()->CheckProcess());
  HALYARD_RETURN_IF_ERROR(NativeScope::CheckOutside());
  const uint64_t group = siblings.front()->device()->group();
  if (PhysicalDevice::usable_while_closing == group) PhysicalDevice::usable_while_closing = 0;
  {
    const SchedulerLock guard;
    for (const auto& scheduler : siblings) scheduler->BeginClosing();
  }
  if (CallbackScope::active()) {
    // A `Call` of another device can wait for all but the work that needs it to end.
    const LogicalQueue* running = LogicalQueue::running;
    if (running != nullptr && running->scheduler->device()->group() != group &&
        !SchedulerLock::is_open()) {
      FinishRunnableWork(group).IgnoreError();
    }
    HALYARD_RETURN_IF_ERROR(siblings.front()->RunInBackground([group] { FinishOrCancel(group); }));
  } else {
    FinishOrCancel(group);
  }
  const SchedulerLock guard;
  absl::Status status;
  for (const auto& scheduler : siblings) status.Update(scheduler->lost());
  status.Update(TakeUnreported(group));
  return status;
}

void Abandon(Scheduler::Siblings siblings) {
  if (siblings.empty()) return;
  if (!Scheduler::Abandon(siblings)) FinishWorkAtExit().IgnoreError();
  const SchedulerLock guard;
  OrphanUnreported(siblings.front()->device()->group());
}

absl::Status FinishWorkAtExit() {
  const driver::ForkDelay fork_delay;  // A child's exit would wait for the lock that atexit takes.
  driver::finish_work_at_exit = FinishAtExit;
  FinishBeforeStatics();  // Another thread may have loaded the library, or forked this process.
  if (std::atexit(FinishAtExit) == 0) return absl::OkStatus();
  return absl::ResourceExhaustedError("atexit failed");
}

}  // namespace internal

absl::Status FinishAll() {
  if (internal::CallbackScope::active() || internal::SchedulerLock::is_open()) {
    return absl::FailedPreconditionError("FinishAll inside a callback would wait for itself");
  }
  const absl::Status of_rest = internal::FinishRunnableWork(std::nullopt);
  const absl::Status of_layers = internal::FinishLayers();
  const internal::SchedulerLock guard;
  absl::Status status = internal::TakeUnreported(std::nullopt);
  status.Update(of_rest);
  status.Update(of_layers);
  return status;
}

}  // namespace halyard
