#include "halyard/semaphore.h"

#include "absl/container/inlined_vector.h"
#include "hal/src/base/errors.h"
#include "hal/src/scheduling/semaphore_state.h"
#include "hal/src/scheduling/wait.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace {

using internal::Need;
using internal::Timeline;
using internal::Transaction;

absl::StatusOr<size_t> WaitForPoints(absl::Span<const Point> points, Need need,
                                     absl::Duration timeout) {
  absl::InlinedVector<internal::Goal, 8> goals;
  for (const Point& point : points)
    goals.push_back({internal::TimelineOf(point).get(), point.value});
  return internal::WaitFor(goals, need, timeout);
}

}  // namespace

Semaphore::Semaphore() : state_(std::make_shared<internal::SemaphoreState>()) {}

absl::Status Semaphore::Signal(uint64_t value) const {
  Timeline& timeline = *state_->timeline;
  Transaction transaction;
  HALYARD_RETURN_IF_ERROR(timeline.failure());
  if (timeline.Reached(value)) {
    return internal::Invalid("a signal of ", value, " does not raise a semaphore that is at ",
                             timeline.value());
  }
  timeline.Raise(transaction, value);
  return absl::OkStatus();
}

absl::Status Semaphore::Fail(const absl::Status& error) const {
  if (error.ok()) return internal::Invalid("a semaphore cannot fail with an OK status");
  Transaction transaction;
  state_->timeline->Fail(transaction, error);
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> Semaphore::Query() const {
  const Timeline& timeline = *state_->timeline;
  Transaction transaction;
  internal::Refresh(transaction, timeline);
  HALYARD_RETURN_IF_ERROR(timeline.failure());
  return timeline.value();
}

absl::Status Semaphore::Wait(uint64_t value, absl::Duration timeout) const {
  const internal::Goal goal{state_->timeline.get(), value};
  return internal::WaitFor({&goal, 1}, Need::kAll, timeout).status();
}

absl::Status WaitAll(absl::Span<const Point> points, absl::Duration timeout) {
  return WaitForPoints(points, Need::kAll, timeout).status();
}

absl::StatusOr<size_t> WaitAny(absl::Span<const Point> points, absl::Duration timeout) {
  if (points.empty()) return internal::Invalid("WaitAny needs at least one point");
  return WaitForPoints(points, Need::kAny, timeout);
}

}  // namespace halyard
