#include "hal/layers/check/queue_checker.h"

#include <memory>
#include <variant>

#include "hal/core/base/errors.h"
#include "hal/layers/check/report.h"
#include "hal/layers/check/summary.h"
#include "halyard/status_macros.h"

namespace halyard::internal::check {

QueueChecker::QueueChecker(LogicalQueue& queue, std::string name, const void* device)
    : queue_(queue) {
  driver::MutexLock lock(check_mutex);
  queue_id_ = state_.clocks.Open(std::move(name), device);
}

QueueChecker::~QueueChecker() {
  driver::MutexLock lock(check_mutex);
  state_.clocks.Retire(queue_id_);
}

absl::Status QueueChecker::Admit(const Operation& operation) {
  CallInProgress& caller = *CallInProgress::current_;  // Set by `CheckLayer` for every submit.
  const Order& order = caller.call_.order;
  driver::MutexLock lock(check_mutex);
  for (const auto& [semaphore, value] : order.wait) {
    current_.waits.push_back({SemaphoreLog::Of(semaphore), value});
  }
  for (const auto& [semaphore, value] : order.signal) {
    current_.signals.push_back({SemaphoreLog::Of(semaphore), value});
  }
  absl::Status status = will_fail_ ? absl::OkStatus() : AdmitCurrent(caller.call_, operation);
  if (status.ok()) {
    for (const LoggedPoint& wait : current_.waits) ++wait.log->checked_waits;
    for (const LoggedPoint& signal : current_.signals) ++signal.log->checked_signals;
    caller.sequence_ = operation.sequence;
  }
  current_.waits.clear();
  current_.signals.clear();
  return status;
}

absl::Status QueueChecker::AdmitCurrent(const call::Submit& call, const Operation& operation) {
  {
    driver::MutexLock lock(scheduling_mutex);
    if (!queue_.failure.ok()) return absl::OkStatus();
  }
  const Work& work = operation.work;
  current_.sequence = operation.sequence;
  current_.known_waits = 0;
  current_.is_call = std::holds_alternative<call::HostCall>(call.operation);
  current_.freeing = work.freeing ? work.freeing->ordered() : nullptr;
  Footprint& footprint = current_.footprint;
  footprint.epoch = {queue_id_, state_.clocks[queue_id_].start + operation.sequence};
  footprint.labels = nullptr;
  footprint.accesses.clear();
  footprint.runs = {};
  const bool immediate = deferred_.empty() && !AwaitsCall() && FindOpenWait(current_) == nullptr;
  HALYARD_RETURN_IF_ERROR(Describe(call.operation, work, immediate, footprint));
  std::vector<QueueChecker*> ready;
  if (immediate) {
    HALYARD_RETURN_IF_ERROR(Accept(current_, ready));
  } else {
    Defer(current_);
    if (deferred_.size() == 1) ready.push_back(this);
  }
  Resume(ready);
  return absl::OkStatus();
}

absl::Status QueueChecker::Describe(const call::Operation& call, const Work& work, bool immediate,
                                    Footprint& footprint) {
  if (const auto* execute = std::get_if<call::Execute>(&call)) {
    CommandBufferState& commands = *work.commands;
    const Summary& summary = state_.Attach<Summary>(commands.attachments, commands);
    const bool has_all_barriers = work.prepared != &commands.prepared;
    absl::Status status =
        summary.Resolve(execute->bindings, has_all_barriers, immediate, footprint);
    return queue_.Refusal("Execute", WithLabel(status, "command buffer", commands.label));
  }

  const char* name = call::NameOf(call);
  if (const auto* dispatch = std::get_if<call::Dispatch>(&call)) {
    name = state_.NameOf(dispatch->kernel);
    if (const std::string& label = dispatch->launch.label; !label.empty()) {
      footprint.labels = std::make_shared<const Labels>(Labels{"", {{Action::kNoPosition, label}}});
    }
  }
  const auto add = [&](Storage& storage, uint64_t offset_bytes, uint64_t size_bytes, Mode mode) {
    if (size_bytes == 0) return;
    footprint.accesses.push_back({&state_.RegionOf(storage),
                                  {offset_bytes, offset_bytes + size_bytes},
                                  {name, Action::kNoPosition, mode}});
  };
  const bool uploads = std::holds_alternative<call::Upload>(call);
  const bool downloads = std::holds_alternative<call::Download>(call);
  for (const MemoryAccess& recorded : work.single.accesses()) {
    if (recorded.writes() ? downloads : uploads) continue;  // The core's own staging.
    const MemoryAccess access = work.bindings.Resolve(recorded);
    add(*access.storage, access.offset_bytes, access.size_bytes, ModeOf(access));
  }
  if (work.allocating) {
    state_.RegionOf(*work.allocating).exposed = false;
    add(*work.allocating, 0, work.also_written.size_bytes, Mode::kAllocate);
  } else if (work.freeing) {
    add(*work.freeing, 0, work.freeing->ordered()->size_bytes(), Mode::kFree);
  }
  return absl::OkStatus();
}

const QueueChecker::LoggedPoint* QueueChecker::FindOpenWait(Entry& entry) {
  for (; entry.known_waits < entry.waits.size(); ++entry.known_waits) {
    const LoggedPoint& wait = entry.waits[entry.known_waits];
    if (!wait.log->IsSignalled(wait.value)) return &wait;
  }
  return nullptr;
}

bool QueueChecker::HasEnded(uint64_t sequence) const {
  driver::MutexLock lock(scheduling_mutex);
  return queue_.progress.Reached(sequence);
}

void QueueChecker::MarkSeenIfEnded(uint64_t sequence) {
  if (sequence == 0 || !HasEnded(sequence)) return;
  driver::MutexLock lock(check_mutex);
  state_.clocks.MarkQueueSeen(queue_id_, sequence);
}

absl::Status QueueChecker::CheckAccesses(const Entry& entry) {
  QueueClocks& clocks = state_.clocks;
  VectorClock start = clocks[queue_id_].clock;
  Epoch successor = start.epoch();
  const auto join = [&](const VectorClock& signal) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (start.Includes(signal, clocks)) return;
    const bool signal_has_all = signal.epoch().time != 0 && clocks.HappensBefore(successor, signal);
    successor = signal_has_all ? signal.epoch() : entry.footprint.epoch;
    start.Join(signal, clocks);
  };
  for (const LoggedPoint& wait : entry.waits) wait.log->VisitClock(wait.value, join);
  return CheckAndRecord(entry.footprint, std::move(start), successor, clocks);
}

absl::Status QueueChecker::Accept(const Entry& entry, std::vector<QueueChecker*>& ready) {
  if (!CheckAccesses(entry).ok()) {
    // Scanning every semaphore is slow, so it is done only to rule out a false report.
    for (SemaphoreLog* log : state_.semaphores) log->MarkUncheckedWaitsSeen();
    HALYARD_RETURN_IF_ERROR(CheckAccesses(entry));
  }
  if (entry.freeing != nullptr && !entry.footprint.accesses.empty()) {
    // The core itself refuses a buffer whose `Free` has been issued, but cannot say which that was.
    entry.freeing->ExplainFree("; it had its " +
                               entry.footprint.accesses.front().region->stage_owner);
  }
  if (entry.is_call) {
    last_call_ = entry.sequence;
    return absl::OkStatus();  // A `Call`'s signals count as the host's.
  }
  for (const LoggedPoint& signal : entry.signals) {
    signal.log->Add(signal.value, state_.clocks[queue_id_].clock, ready);
  }
  return absl::OkStatus();
}

void QueueChecker::Defer(const Entry& entry) {
  const Footprint& footprint = deferred_.emplace_back(entry).footprint;
  if (footprint.accesses.empty() || footprint.accesses.front().action.mode != Mode::kAllocate) {
    return;
  }
  const RegionAccess& access = footprint.accesses.front();
  access.region->stage = Region::Stage::kUnallocated;
  access.region->stage_owner = DescribeEvent(EventOf(footprint, access.action), state_.clocks);
}

void QueueChecker::Resume(std::vector<QueueChecker*>& ready) {
  // Use a FIFO instead of recursion, since one signal may release a very long chain.
  for (size_t i = 0; i < ready.size(); ++i) ready[i]->CheckDeferred(ready);
}

void QueueChecker::CheckDeferred(std::vector<QueueChecker*>& ready) {
  while (!deferred_.empty() && !will_fail_ && !AwaitsCall()) {
    Entry& entry = deferred_.front();
    if (const LoggedPoint* wait = FindOpenWait(entry)) {
      wait_list_entry_ = {&wait->log->waiting, wait->log->waiting.emplace(wait->value, this)};
      return;
    }
    fault_ = Accept(entry, ready);
    will_fail_ = !fault_.ok();
    if (will_fail_) faulty_sequence_ = entry.sequence;
    deferred_.pop_front();
  }
}

void QueueChecker::Unblock() {
  if (wait_list_entry_) wait_list_entry_->list->erase(wait_list_entry_->position);
  wait_list_entry_.reset();
}

absl::Status QueueChecker::Start(const Operation& operation) {
  driver::MutexLock lock(check_mutex);
  if (!deferred_.empty() && deferred_.front().sequence == operation.sequence) {
    // The operation is about to fail, or else a `Call` or an unchecked queue has released it.
    Unblock();
    will_fail_ |= !operation.status.ok();
    std::vector<QueueChecker*> ready;
    if (will_fail_) {
      deferred_.pop_front();
    } else {
      ready.push_back(this);
    }
    Resume(ready);
  }
  if (operation.status.ok()) {
    if (operation.sequence == faulty_sequence_) return fault_;
    // A `Call`'s function may tell any thread that it has started, in ways the checker cannot see.
    if (operation.sequence == last_call_) state_.clocks.MarkSeen(state_.clocks[queue_id_].clock);
    return absl::OkStatus();
  }
  // After a failed `Allocate` or `Free`, the core decides whether the buffer may be used.
  for (Storage* storage : {operation.work.allocating.get(), operation.work.freeing.get()}) {
    if (storage != nullptr) state_.RegionOf(*storage).stage = Region::Stage::kLive;
  }
  return absl::OkStatus();
}

}  // namespace halyard::internal::check
