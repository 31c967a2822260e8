#include "hal/layers/check/shadow.h"

#include <algorithm>

namespace halyard::internal::check {
namespace {

// A search of a small range takes fewer steps than this, even among millions of events.
constexpr uint64_t kMostQuickSteps = 96;

}  // namespace

Shadow::Finding Shadow::Inspect(ByteRange range, Mode mode, const VectorClock& clock,
                                const QueueClocks& clocks) {
  if (run_id_ != 0) EndRun(clocks);
  Finding finding;
  // Of conflicting events that are ordered among themselves, report the last.
  const auto consider = [&](ByteRange event_range, const Event& event) {
    const Event* known = finding.conflict;
    if (known != nullptr &&
        (known->epoch() == event.epoch() || !clocks.HappensBefore(known->epoch(), event.clock))) {
      return;
    }
    finding.conflict = &event;
    finding.range = {std::max(event_range.begin, range.begin),
                     std::min(event_range.end, range.end)};
  };
  const uint64_t steps_before = steps();
  writes_.FindUnordered(range, clock, clocks, consider);
  if (IsExclusive(mode)) reads_.FindUnordered(range, clock, clocks, consider);
  finding.was_slow = steps() - steps_before > kMostQuickSteps;
  return finding;
}

void Shadow::Summarize(ByteRange range, Mode mode, const VectorClock& clock, Epoch successor,
                       const QueueClocks& clocks) {
  writes_.Summarize(range, clock, successor, clocks);
  if (IsExclusive(mode)) reads_.Summarize(range, clock, successor, clocks);
}

void Shadow::Record(ByteRange range, const Event& event, const QueueClocks& clocks) {
  if (run_id_ != 0) EndRun(clocks);
  const Mode mode = event.action.mode;
  const bool is_new_range = TreeOf(mode).Put(range, event, clocks);
  if (is_new_range && !claims_.empty()) claims_.Use(IntervalOf(range));
  if (IsWrite(mode)) {
    // Fast path: most buffers have been written as a whole.
    const bool is_known = !written_.empty() && written_.begin()->lower() <= range.begin &&
                          range.end <= written_.begin()->upper();
    if (!is_known) written_ += IntervalOf(range);
  } else if (IsExclusive(mode)) {
    written_ -= IntervalOf(range);
  }
  if (event.action.position == Action::kNoPosition) return;
  if (std::exchange(recorded_, event.epoch()) != event.epoch()) recorded_actions_.clear();
  recorded_actions_.emplace_back(range, event.action);
}

void Shadow::MarkSeen(EventTree& events, ByteRange range, QueueClocks& clocks) {
  if (run_id_ != 0) EndRun(clocks);
  events.FindUnordered(range, VectorClock(), clocks,
                       [&clocks](ByteRange /*event_range*/, const Event& event) {
                         if (event.action.mode != Mode::kFree) clocks.MarkSeen(event.clock);
                       });
  events.Summarize(range, VectorClock(), Epoch(), clocks);
}

void Shadow::RecordRun(uint64_t id, const Event& execution) {
  run_id_ = id;
  latest_ = execution;
}

void Shadow::EndRun(const QueueClocks& clocks) {
  run_id_ = 0;
  Event event = std::exchange(latest_, Event());
  if (event.epoch() == recorded_) return;
  for (const auto& [range, action] : recorded_actions_) {
    event.action = action;
    TreeOf(action.mode).Put(range, event, clocks);
  }
}

void Shadow::Unclaim(ByteRange range, const QueueClocks& clocks) {
  for (const Interval& gap : claims_.Remove(IntervalOf(range))) {
    Forget({gap.lower(), gap.upper()}, clocks);
  }
}

void Shadow::Forget(ByteRange range, const QueueClocks& clocks) {
  if (run_id_ != 0) EndRun(clocks);
  reads_.Erase(range, clocks);
  writes_.Erase(range, clocks);
  written_ -= IntervalOf(range);
}

size_t Shadow::size() const {
  return reads_.size() + writes_.size() + written_.iterative_size() + claims_.size();
}

}  // namespace halyard::internal::check
