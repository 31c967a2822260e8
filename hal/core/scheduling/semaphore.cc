#include "halyard/semaphore.h"

#include "absl/container/inlined_vector.h"
#include "hal/core/base/errors.h"
#include "hal/core/base/layer_stack.h"
#include "hal/core/scheduling/semaphore_state.h"
#include "hal/core/scheduling/wait.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

LayerStack LayersOf(absl::Span<const Point> points) {
  LayerStack layers;
  for (const Point& point : points) layers.Add(Access::state(point.semaphore)->attachments);
  return layers;
}

// Runs `body`, a wait or a query, under the layers of the semaphores in `points`. Another thread
// may attach a further layer during the wait by submitting work, and that layer sees the call
// afterwards, with its result.
template <typename Kind, typename Body>
auto InterceptWait(absl::Span<const Point> points, const Kind& kind, const Body& body) {
  const LayerStack before = LayersOf(points);
  auto result = before.empty() ? body() : before.Run(kind, body);
  const LayerStack after = LayersOf(points).Without(before);
  return after.empty() ? result : after.Run(kind, [&result] { return result; });
}

absl::StatusOr<size_t> WaitForPoints(absl::Span<const Point> points, WaitMode mode,
                                     absl::Duration timeout) {
  absl::InlinedVector<TimelinePoint, 8> awaited;
  for (const Point& point : points) awaited.push_back({TimelineOf(point).get(), point.value});
  return InterceptWait(points, call::Wait{points, mode == WaitMode::kAny},
                       [&] { return WaitFor(awaited, mode, timeout); });
}

}  // namespace

SemaphoreState::~SemaphoreState() {
  SchedulerLock guard;
  if (!timeline->CheckProcess().ok()) {
    Leak(timeline);
    return;
  }
  // Cancelled work may hold the next semaphore of a long chain, which must not recurse.
  SchedulerLock* outer = SchedulerLock::releasing();
  timeline->Abandon(outer != nullptr ? *outer : guard);
}

}  // namespace internal

using internal::SchedulerLock;
using internal::Timeline;
namespace call = internal::call;

Semaphore::Semaphore() : Semaphore(SemaphoreOptions()) {}

Semaphore::Semaphore(const SemaphoreOptions& options)
    : state_(std::make_shared<internal::SemaphoreState>(options.label)) {}

const std::string& Semaphore::label() const { return state_->timeline->label(); }

absl::Status Semaphore::Signal(uint64_t value) const {
  return Intercept(state_->attachments, call::Signal{*this, value}, [&] {
    Timeline& timeline = *state_->timeline;
    SchedulerLock guard;
    HALYARD_RETURN_IF_ERROR(CheckUsable(timeline));
    HALYARD_RETURN_IF_ERROR(timeline.failure().Report());
    if (timeline.Reached(value)) {
      return internal::Invalid("a signal of ", value, " does not raise ",
                               internal::Labelled("a semaphore", label()), " that is at ",
                               timeline.value());
    }
    timeline.Raise(guard, value);
    return absl::OkStatus();
  });
}

absl::Status Semaphore::Fail(const absl::Status& error) const {
  return Intercept(state_->attachments, call::Fail{error}, [&] {
    if (error.ok()) return internal::Invalid("a semaphore cannot fail with an OK status");
    SchedulerLock guard;
    HALYARD_RETURN_IF_ERROR(CheckUsable(*state_->timeline));
    state_->timeline->Fail(guard, internal::Failure(error));
    return absl::OkStatus();
  });
}

absl::StatusOr<uint64_t> Semaphore::Query() const {
  return internal::InterceptWait({At(0)}, call::Query{*this}, [&]() -> absl::StatusOr<uint64_t> {
    Timeline& timeline = *state_->timeline;
    SchedulerLock guard;
    HALYARD_RETURN_IF_ERROR(CheckUsable(timeline));
    Refresh(guard, timeline);
    HALYARD_RETURN_IF_ERROR(timeline.failure().Report());
    return timeline.value();
  });
}

absl::Status Semaphore::Wait(uint64_t value, absl::Duration timeout) const {
  return WaitAll({At(value)}, timeout);
}

absl::Status WaitAll(absl::Span<const Point> points, absl::Duration timeout) {
  return internal::WaitForPoints(points, internal::WaitMode::kAll, timeout).status();
}

absl::StatusOr<size_t> WaitAny(absl::Span<const Point> points, absl::Duration timeout) {
  if (points.empty()) return internal::Invalid("WaitAny needs at least one point");
  return internal::WaitForPoints(points, internal::WaitMode::kAny, timeout);
}

}  // namespace halyard
