#include "halyard/semaphore.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "hal/src/base/errors.h"
#include "hal/src/layers/stack.h"
#include "hal/src/scheduling/semaphore_state.h"
#include "hal/src/scheduling/wait.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

absl::StatusOr<size_t> WaitThroughLayers(absl::Span<const Point> points, bool any,
                                         absl::Duration timeout) {
  const auto is_watched = [](const Point& point) {
    return !Access::state(point.semaphore)->attachments.empty();
  };
  if (std::ranges::none_of(points, is_watched)) return WaitForPoints(points, any, timeout);
  return ResultOf<size_t>(
      [&](size_t& index) { return RunThroughAttached(call::Wait{points, any, timeout, index}); });
}

}  // namespace

SemaphoreState::~SemaphoreState() {
  Transaction transaction;
  if (!timeline->CheckProcess().ok()) {
    Leak(timeline);
    return;
  }
  // Cancelled work may hold the next semaphore of a long chain, which must not recurse.
  Transaction* outer = Transaction::releasing();
  timeline->Abandon(outer != nullptr ? *outer : transaction);
}

absl::Status SemaphoreState::Signal(uint64_t value) const {
  Transaction transaction;
  HALYARD_RETURN_IF_ERROR(CheckUsable(*timeline));
  HALYARD_RETURN_IF_ERROR(timeline->failure().Report());
  if (timeline->Reached(value)) {
    return Invalid("a signal of ", value, " does not raise ",
                   Labelled("a semaphore", timeline->label()), " that is at ", timeline->value());
  }
  if (timeline->witness) timeline->witness->HostSignals(value);
  timeline->Raise(transaction, value);
  return absl::OkStatus();
}

absl::Status SemaphoreState::Fail(const absl::Status& error) const {
  if (error.ok()) return Invalid("a semaphore cannot fail with an OK status");
  Transaction transaction;
  HALYARD_RETURN_IF_ERROR(CheckUsable(*timeline));
  timeline->Fail(transaction, Failure(error));
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> SemaphoreState::Query() const {
  Transaction transaction;
  HALYARD_RETURN_IF_ERROR(CheckUsable(*timeline));
  Refresh(transaction, *timeline);
  HALYARD_RETURN_IF_ERROR(timeline->failure().Report());
  return timeline->value();
}

absl::StatusOr<size_t> WaitForPoints(absl::Span<const Point> points, bool any,
                                     absl::Duration timeout) {
  absl::InlinedVector<Goal, 8> goals;
  for (const Point& point : points) goals.push_back({TimelineOf(point).get(), point.value});
  return WaitFor(goals, any ? Need::kAny : Need::kAll, timeout);
}

}  // namespace internal

Semaphore::Semaphore() : Semaphore(SemaphoreOptions()) {}

Semaphore::Semaphore(const SemaphoreOptions& options)
    : state_(std::make_shared<internal::SemaphoreState>(options.label)) {}

const std::string& Semaphore::label() const { return state_->timeline->label(); }

absl::Status Semaphore::Signal(uint64_t value) const {
  if (state_->attachments.empty()) return state_->Signal(value);
  return internal::RunThroughAttached(internal::call::Signal{*this, value});
}

absl::Status Semaphore::Fail(const absl::Status& error) const {
  if (state_->attachments.empty()) return state_->Fail(error);
  return internal::RunThroughAttached(internal::call::Fail{*this, error});
}

absl::StatusOr<uint64_t> Semaphore::Query() const {
  if (state_->attachments.empty()) return state_->Query();
  return internal::ResultOf<uint64_t>([&](uint64_t& value) {
    return internal::RunThroughAttached(internal::call::Query{*this, value});
  });
}

absl::Status Semaphore::Wait(uint64_t value, absl::Duration timeout) const {
  if (!state_->attachments.empty()) return WaitAll({At(value)}, timeout);
  const internal::Goal goal{state_->timeline.get(), value};
  return internal::WaitFor({&goal, 1}, internal::Need::kAll, timeout).status();
}

absl::Status WaitAll(absl::Span<const Point> points, absl::Duration timeout) {
  return internal::WaitThroughLayers(points, /*any=*/false, timeout).status();
}

absl::StatusOr<size_t> WaitAny(absl::Span<const Point> points, absl::Duration timeout) {
  if (points.empty()) return internal::Invalid("WaitAny needs at least one point");
  return internal::WaitThroughLayers(points, /*any=*/true, timeout);
}

}  // namespace halyard
