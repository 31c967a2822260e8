#include "hal/layers/check/track.h"

#include <memory>
#include <variant>

#include "hal/core/base/errors.h"
#include "hal/layers/check/report.h"
#include "hal/layers/check/summary.h"
#include "halyard/status_macros.h"

namespace halyard::internal::check {

Track::Track(LogicalQueue& queue, std::string name, const void* device) : queue_(queue) {
  driver::MutexLock lock(check_mutex);
  lane_ = state_.lanes.Open(std::move(name), device);
}

Track::~Track() {
  driver::MutexLock lock(check_mutex);
  state_.lanes.Retire(lane_);
}

absl::Status Track::Admit(const Operation& operation) {
  CallInProgress& caller = *CallInProgress::current_;  // Only its calls submit to a checked queue.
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

absl::Status Track::AdmitCurrent(const call::Submit& call, const Operation& operation) {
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
  footprint.stamp = {lane_, state_.lanes[lane_].start + operation.sequence};
  footprint.labels = nullptr;
  footprint.touches.clear();
  footprint.runs = {};
  const bool at_once = deferred_.empty() && !AwaitsCall() && FindOpenWait(current_) == nullptr;
  HALYARD_RETURN_IF_ERROR(Describe(call.operation, work, at_once, footprint));
  std::vector<Track*> ready;
  if (at_once) {
    HALYARD_RETURN_IF_ERROR(Accept(current_, ready));
  } else {
    Defer(current_);
    if (deferred_.size() == 1) ready.push_back(this);
  }
  Resume(ready);
  return absl::OkStatus();
}

absl::Status Track::Describe(const call::Operation& call, const Work& work, bool at_once,
                             Footprint& footprint) {
  if (const auto* execute = std::get_if<call::Execute>(&call)) {
    CommandBufferState& commands = *work.commands;
    const Summary& summary = state_.Attach<Summary>(commands.attachments, commands);
    const bool has_all_barriers = work.prepared != &commands.prepared;
    absl::Status status = summary.Resolve(execute->bindings, has_all_barriers, at_once, footprint);
    return queue_.Refusal("Execute", WithLabel(status, "command buffer", commands.label));
  }

  const char* name = call::NameOf(call);
  if (const auto* dispatch = std::get_if<call::Dispatch>(&call)) {
    name = state_.NameOf(dispatch->kernel);
    if (const std::string& label = dispatch->launch.label; !label.empty()) {
      footprint.labels = std::make_shared<const Labels>(Labels{"", {{Action::kAlone, label}}});
    }
  }
  const auto add = [&](Storage& storage, uint64_t offset_bytes, uint64_t size_bytes, Mode mode) {
    if (size_bytes == 0) return;
    footprint.touches.push_back({&state_.RegionOf(storage),
                                 {offset_bytes, offset_bytes + size_bytes},
                                 {name, Action::kAlone, mode}});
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
    add(*work.allocating, 0, work.allocated.size_bytes, Mode::kAllocate);
  } else if (work.freeing) {
    add(*work.freeing, 0, work.freeing->ordered()->size_bytes(), Mode::kFree);
  }
  return absl::OkStatus();
}

const Track::LoggedPoint* Track::FindOpenWait(Entry& entry) {
  for (; entry.known_waits < entry.waits.size(); ++entry.known_waits) {
    const LoggedPoint& wait = entry.waits[entry.known_waits];
    if (!wait.log->IsSignalled(wait.value)) return &wait;
  }
  return nullptr;
}

bool Track::HasEnded(uint64_t sequence) const {
  driver::MutexLock lock(scheduling_mutex);
  return queue_.progress.Reached(sequence);
}

void Track::SeeIfEnded(uint64_t sequence) {
  if (sequence == 0 || !HasEnded(sequence)) return;
  driver::MutexLock lock(check_mutex);
  state_.lanes.SeeQueue(lane_, sequence);
}

absl::Status Track::CheckAccesses(const Entry& entry) {
  Lanes& lanes = state_.lanes;
  Clock start = lanes[lane_].clock;
  Stamp witness = start.stamp();
  const auto join = [&](const Clock& signal) {
    if (start.Includes(signal, lanes)) return;
    const bool signal_has_all = signal.stamp().time != 0 && lanes.Precedes(witness, signal);
    witness = signal_has_all ? signal.stamp() : entry.footprint.stamp;
    start.Join(signal, lanes);
  };
  for (const LoggedPoint& wait : entry.waits) wait.log->VisitClock(wait.value, join);
  return Judge(entry.footprint, std::move(start), witness, lanes);
}

absl::Status Track::Accept(const Entry& entry, std::vector<Track*>& ready) {
  if (!CheckAccesses(entry).ok()) {
    // Only now is it worth a look at every semaphore.
    for (SemaphoreLog* log : state_.semaphores) log->SeeUncheckedWaits();
    HALYARD_RETURN_IF_ERROR(CheckAccesses(entry));
  }
  if (entry.freeing != nullptr && !entry.footprint.touches.empty()) {
    // The core itself refuses a buffer whose `Free` has been issued, but cannot say which that was.
    entry.freeing->ExplainFree("; it had its " +
                               entry.footprint.touches.front().region->stage_owner);
  }
  if (entry.is_call) {
    last_call_ = entry.sequence;
    return absl::OkStatus();  // Its signals count as the host's.
  }
  for (const LoggedPoint& signal : entry.signals) {
    signal.log->Add(signal.value, state_.lanes[lane_].clock, ready);
  }
  return absl::OkStatus();
}

void Track::Defer(const Entry& entry) {
  const Footprint& footprint = deferred_.emplace_back(entry).footprint;
  if (footprint.touches.empty() || footprint.touches.front().action.mode != Mode::kAllocate) return;
  const Touch& touch = footprint.touches.front();
  touch.region->stage = Region::Stage::kUnallocated;
  touch.region->stage_owner = DescribeEvent(EventOf(footprint, touch.action), state_.lanes);
}

void Track::Resume(std::vector<Track*>& ready) {
  // In order of arrival, and without recursion, since one signal may release a very long chain.
  for (size_t i = 0; i < ready.size(); ++i) ready[i]->JudgeDeferred(ready);
}

void Track::JudgeDeferred(std::vector<Track*>& ready) {
  while (!deferred_.empty() && !will_fail_ && !AwaitsCall()) {
    Entry& entry = deferred_.front();
    if (const LoggedPoint* wait = FindOpenWait(entry)) {
      blockage_ = {&wait->log->waiting, wait->log->waiting.emplace(wait->value, this)};
      return;
    }
    fault_ = Accept(entry, ready);
    will_fail_ = !fault_.ok();
    if (will_fail_) faulty_sequence_ = entry.sequence;
    deferred_.pop_front();
  }
}

void Track::Unblock() {
  if (blockage_) blockage_->list->erase(blockage_->position);
  blockage_.reset();
}

absl::Status Track::Start(const Operation& operation) {
  driver::MutexLock lock(check_mutex);
  if (!deferred_.empty() && deferred_.front().sequence == operation.sequence) {
    // It is to fail, or else a `Call` or a queue that is not checked has released it.
    Unblock();
    will_fail_ |= !operation.status.ok();
    std::vector<Track*> ready;
    if (will_fail_) {
      deferred_.pop_front();
    } else {
      ready.push_back(this);
    }
    Resume(ready);
  }
  if (operation.status.ok()) {
    if (operation.sequence == faulty_sequence_) return fault_;
    // The function may tell any thread that its turn has come, by means that nothing here sees.
    if (operation.sequence == last_call_) state_.lanes.See(state_.lanes[lane_].clock);
    return absl::OkStatus();
  }
  // What becomes of a buffer whose `Allocate` or `Free` has failed is for the core to say.
  for (Storage* storage : {operation.work.allocating.get(), operation.work.freeing.get()}) {
    if (storage != nullptr) state_.RegionOf(*storage).stage = Region::Stage::kLive;
  }
  return absl::OkStatus();
}

}  // namespace halyard::internal::check
