#include "hal/src/check/track.h"

#include <memory>
#include <variant>

#include "hal/src/base/errors.h"
#include "hal/src/check/operands.h"
#include "hal/src/check/report.h"
#include "hal/src/check/signals.h"
#include "hal/src/check/summary.h"
#include "hal/src/scheduling/scheduler.h"
#include "halyard/status_macros.h"

namespace halyard::internal::check {

// The signals of one semaphore, and the tracks that wait to hear of more.
class SemaphoreLog final : public Witness {
 public:
  static SemaphoreLog& Of(Timeline& timeline) HALYARD_SCHEDULING {
    if (!timeline.witness) {
      timeline.witness = std::make_unique<SemaphoreLog>(timeline);
      timeline.witness->HostSignals(timeline.value());
    }
    return static_cast<SemaphoreLog&>(*timeline.witness);
  }

  explicit SemaphoreLog(const Timeline& timeline) : timeline_(timeline) {}

  void HostSignals(uint64_t value) HALYARD_SCHEDULING override {
    std::vector<Track*> ready;
    Add(value, Clock(), ready);
    Track::Resume(ready);
  }

  void HostSees(uint64_t value) HALYARD_SCHEDULING override {
    Lanes& lanes = state_.lanes;
    VisitClock(value, [&lanes](const Clock& clock) HALYARD_SCHEDULING { lanes.See(clock); });
  }

  // A failure is reported once the work before it has stopped, and leaves no record of which.
  void HostSeesFailure() HALYARD_SCHEDULING override {
    state_.lanes.See(state_.lanes.Everything());
  }

  bool IsSignalled(uint64_t value) const HALYARD_SCHEDULING {
    return signals_.Reach(value) || timeline_.Reached(value) ||
           timeline_.FindIssued(value) != nullptr;
  }

  // Calls `visit` with what a wait for a signalled value comes after, unless that is nothing. A
  // value that no known signal reaches is a `Call`'s, which like the host's adds nothing.
  template <typename Visit>
  void VisitClock(uint64_t value, Visit visit) const HALYARD_SCHEDULING {
    // An unchecked queue may have waited for anything.
    if (timeline_.has_unchecked_signals()) return visit(state_.lanes.Everything());
    if (const Clock* clock = signals_.ClockOf(value)) visit(*clock);
  }

  void Add(uint64_t value, const Clock& clock, std::vector<Track*>& ready) HALYARD_SCHEDULING {
    signals_.Add(value, clock, state_.lanes);
    while (!waiting_.empty() && waiting_.begin()->first <= value) {
      ready.push_back(waiting_.begin()->second);
      ready.back()->Unblock();
    }
  }

  WaitingTracks& waiting() { return waiting_; }

 private:
  State& state_ = State::Get();
  const Timeline& timeline_;
  Signals signals_;
  WaitingTracks waiting_;
};

Track::Track(LogicalQueue& queue, std::string name, const void* device) : queue_(queue) {
  driver::MutexLock lock(scheduling_mutex);
  lane_ = state_.lanes.Open(std::move(name), device);
}

Track::~Track() {
  driver::MutexLock lock(scheduling_mutex);
  state_.lanes.Retire(lane_);
}

absl::Status Track::Admit(Operation& operation) {
  const uint64_t sequence = queue_.submitted + 1;
  CallInProgress& caller = *CallInProgress::current_;  // Only its calls submit to a checked queue.
  caller.reached_track_ = true;

  if (!doomed_ && queue_.failure.ok()) {
    current_.operation = &operation;
    current_.is_call = false;
    current_.known_waits = 0;
    current_.footprint.stamp = {lane_, state_.lanes[lane_].start + sequence};
    current_.footprint.commands = nullptr;
    current_.footprint.touches.clear();
    current_.footprint.runs = {};
    const bool at_once = deferred_.empty() && !AwaitsCall() && FindOpenWait(current_) == nullptr;
    HALYARD_RETURN_IF_ERROR(Describe(caller.call_.operation, at_once, current_));
    std::vector<Track*> ready;
    if (at_once) {
      HALYARD_RETURN_IF_ERROR(Settle(current_, ready));
    } else {
      Defer(current_);
      if (deferred_.size() == 1) ready.push_back(this);
    }
    Resume(ready);
  }
  caller.sequence_ = sequence;
  return absl::OkStatus();
}

absl::Status Track::Describe(const call::Operation& call, bool at_once, Entry& entry) {
  if (const auto* execute = std::get_if<call::Execute>(&call)) {
    CommandBufferState& commands = *Access::state(execute->commands);
    const Summary& summary = state_.Attach<Summary>(commands.attachments, commands);
    absl::Status status = summary.Resolve(execute->bindings, at_once, entry.footprint);
    if (status.ok()) return status;
    return queue_.Refusal("Execute", WithLabel(status, "command buffer", commands.label));
  }

  std::vector<Touch>& touches = entry.footprint.touches;
  const auto* dispatch = std::get_if<call::Dispatch>(&call);
  const char* name = dispatch != nullptr ? state_.NameOf(dispatch->kernel) : call::NameOf(call);
  const auto add = [&](Storage* storage, uint64_t offset_bytes, uint64_t size_bytes, Mode mode) {
    if (storage == nullptr || size_bytes == 0) return;
    touches.push_back({&state_.RegionOf(*storage),
                       {offset_bytes, offset_bytes + size_bytes},
                       {name, Action::kAlone, mode}});
  };
  const auto add_operand = [&add](const Ref& ref, uint64_t size_bytes, Mode mode) {
    const Buffer& buffer = Access::buffer(ref);
    add(Access::state(buffer).get(), buffer.offset_bytes(), size_bytes, mode);
  };
  const uint32_t card = queue_.scheduler->device()->index();
  std::visit([&](const auto& kind) { ForEachOperand(kind, card, add_operand); }, call);

  if (std::holds_alternative<call::HostCall>(call)) {
    entry.is_call = true;
  } else if (const auto* allocate = std::get_if<call::Allocate>(&call)) {
    Storage& storage = *entry.operation->work.allocating;
    state_.RegionOf(storage).exposed = false;
    add(&storage, 0, allocate->size_bytes, Mode::kAllocate);
  } else if (const auto* freed = std::get_if<call::Free>(&call)) {
    add(Access::state(freed->buffer).get(), 0, freed->buffer.size_bytes(), Mode::kFree);
  }
  return absl::OkStatus();
}

const Operation::Edge* Track::FindOpenWait(Entry& entry) {
  const std::vector<Operation::Edge>& waits = entry.operation->waits;
  for (; entry.known_waits < waits.size(); ++entry.known_waits) {
    const Operation::Edge& wait = waits[entry.known_waits];
    if (!SemaphoreLog::Of(*wait.timeline).IsSignalled(wait.value)) return &wait;
  }
  return nullptr;
}

absl::Status Track::Settle(const Entry& entry, std::vector<Track*>& ready) {
  const Footprint& footprint = entry.footprint;
  Lanes& lanes = state_.lanes;
  const Lane& lane = lanes[lane_];
  Clock start = lane.clock;
  Stamp witness = start.stamp();
  const auto join = [&](const Clock& signal) HALYARD_SCHEDULING {
    if (start.Includes(signal, lanes)) return;
    const bool signal_has_all = signal.stamp().time != 0 && lanes.Precedes(witness, signal);
    witness = signal_has_all ? signal.stamp() : footprint.stamp;
    start.Join(signal, lanes);
  };
  for (const Operation::Edge& wait : entry.operation->waits) {
    SemaphoreLog::Of(*wait.timeline).VisitClock(wait.value, join);
  }
  HALYARD_RETURN_IF_ERROR(Judge(footprint, std::move(start), witness, lanes));

  if (entry.is_call) {
    last_call_ = footprint.stamp.time - lane.start;
    return absl::OkStatus();  // Its signals count as the host's.
  }
  for (const Operation::Edge& signal : entry.operation->signals) {
    SemaphoreLog::Of(*signal.timeline).Add(signal.value, lane.clock, ready);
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
  while (!deferred_.empty() && !doomed_ && !AwaitsCall()) {
    Operation& operation = *deferred_.front().operation;
    if (const Operation::Edge* wait = FindOpenWait(deferred_.front())) {
      WaitingTracks& list = SemaphoreLog::Of(*wait->timeline).waiting();
      blockage_ = {&list, list.emplace(wait->value, this)};
      return;
    }
    if (operation.status.ok()) operation.status = Settle(deferred_.front(), ready);
    doomed_ = !operation.status.ok();
    deferred_.pop_front();
  }
}

void Track::Unblock() {
  if (blockage_) blockage_->list->erase(blockage_->position);
  blockage_.reset();
}

void Track::Start(Operation& operation) {
  if (!deferred_.empty() && deferred_.front().operation == &operation) {
    // It is to fail, or else a `Call` or an unchecked queue has released it.
    Unblock();
    doomed_ |= !operation.status.ok();
    std::vector<Track*> ready;
    if (doomed_) {
      deferred_.pop_front();
    } else {
      ready.push_back(this);
    }
    Resume(ready);
  }
  if (operation.status.ok()) {
    // The function may tell any thread that its turn has come, by means that nothing here sees.
    if (operation.sequence == last_call_) state_.lanes.See(state_.lanes[lane_].clock);
    return;
  }
  // What becomes of a buffer whose `Allocate` or `Free` has failed is for the core to say.
  for (Storage* storage : {operation.work.allocating.get(), operation.work.freeing.get()}) {
    if (storage != nullptr) state_.RegionOf(*storage).stage = Region::Stage::kLive;
  }
}

}  // namespace halyard::internal::check
