#include "hal/layers/check/shadow.h"

#include <algorithm>

namespace halyard::internal::check {
namespace {

// A search of a small range among millions of events takes fewer.
constexpr uint64_t kMostQuickSteps = 96;

}  // namespace

Shadow::Finding Shadow::Inspect(ByteRange range, Mode mode, const Clock& clock,
                                const Lanes& lanes) {
  if (run_id_ != 0) EndRun(lanes);
  Finding finding;
  // Of rivals that are ordered among themselves, the last says the most.
  const auto consider = [&](ByteRange its, const Event& event) {
    const Event* known = finding.rival;
    if (known != nullptr &&
        (known->stamp() == event.stamp() || !lanes.Precedes(known->stamp(), event.clock))) {
      return;
    }
    finding.rival = &event;
    finding.range = {std::max(its.begin, range.begin), std::min(its.end, range.end)};
  };
  const uint64_t steps_before = steps();
  writes_.FindUnordered(range, clock, lanes, consider);
  if (IsExclusive(mode)) reads_.FindUnordered(range, clock, lanes, consider);
  finding.was_slow = steps() - steps_before > kMostQuickSteps;
  return finding;
}

void Shadow::Summarize(ByteRange range, Mode mode, const Clock& clock, Stamp witness,
                       const Lanes& lanes) {
  writes_.Summarize(range, clock, witness, lanes);
  if (IsExclusive(mode)) reads_.Summarize(range, clock, witness, lanes);
}

void Shadow::Note(ByteRange range, const Event& event, const Lanes& lanes) {
  if (run_id_ != 0) EndRun(lanes);
  const Mode mode = event.action.mode;
  const bool is_new_range = TreeOf(mode).Put(range, event, lanes);
  if (is_new_range && !claims_.empty()) claims_.Use(IntervalOf(range));
  if (IsWrite(mode)) {
    // Most buffers have been written as a whole, which is quick to see.
    const bool is_known = !written_.empty() && written_.begin()->lower() <= range.begin &&
                          range.end <= written_.begin()->upper();
    if (!is_known) written_ += IntervalOf(range);
  } else if (IsExclusive(mode)) {
    written_ -= IntervalOf(range);
  }
  if (event.action.position == Action::kAlone) return;
  if (std::exchange(noted_, event.stamp()) != event.stamp()) noted_actions_.clear();
  noted_actions_.emplace_back(range, event.action);
}

void Shadow::See(EventTree& events, ByteRange range, Lanes& lanes) {
  if (run_id_ != 0) EndRun(lanes);
  events.FindUnordered(range, Clock(), lanes, [&lanes](ByteRange /*its*/, const Event& event) {
    if (event.action.mode != Mode::kFree) lanes.See(event.clock);
  });
  events.Summarize(range, Clock(), Stamp(), lanes);
}

void Shadow::NoteRun(uint64_t id, const Event& execution) {
  run_id_ = id;
  latest_ = execution;
}

void Shadow::EndRun(const Lanes& lanes) {
  run_id_ = 0;
  Event event = std::exchange(latest_, Event());
  if (event.stamp() == noted_) return;
  for (const auto& [range, action] : noted_actions_) {
    event.action = action;
    TreeOf(action.mode).Put(range, event, lanes);
  }
}

void Shadow::Unclaim(ByteRange range, const Lanes& lanes) {
  for (const Interval& gap : claims_.Remove(IntervalOf(range))) {
    Forget({gap.lower(), gap.upper()}, lanes);
  }
}

void Shadow::Forget(ByteRange range, const Lanes& lanes) {
  if (run_id_ != 0) EndRun(lanes);
  reads_.Erase(range, lanes);
  writes_.Erase(range, lanes);
  written_ -= IntervalOf(range);
}

size_t Shadow::size() const {
  return reads_.size() + writes_.size() + written_.iterative_size() + claims_.size();
}

}  // namespace halyard::internal::check
