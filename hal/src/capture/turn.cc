#include "hal/src/capture/turn.h"

#include <algorithm>
#include <utility>

namespace halyard::internal::capturing {

bool Turn::writes_host_memory() const { return std::ranges::any_of(uses_, &HostUse::writes); }

void Turn::LogStop(const std::shared_ptr<Log>& log, Stop stop, format::Submit order) {
  if (!semaphore_) semaphore_.emplace(Name::OfNewSemaphore(log));
  const format::Point arrived = {semaphore_->id(), static_cast<uint64_t>(stop)};
  const format::Point left = {arrived.semaphore, arrived.value + 1};
  const format::Barrier barrier;
  log->Add(format::Submit{order.call, order.queue, barrier, std::move(order.wait), {arrived}});
  log->Add(format::Submit{order.call, order.queue, barrier, {left}, std::move(order.signal)});
}

void Turn::Before() {
  for (const auto& timeline : doubtful_) timeline->Update();
  if (!uses_host_memory()) return;
  Arrive(Stop::kBefore);
  for (const HostUse& use : uses_) use.mapping->BeginUse(use.range, use.writes);
  writing_ = true;
  Leave(Stop::kBefore);
  semaphore_->log().Flush();  // The operation may be what ends the process.
}

absl::Status Turn::After(absl::FunctionRef<absl::Status()> step) {
  Arrive(Stop::kAfter);
  absl::Status status = step();
  EndWrites(status.ok());
  if (status.ok()) {
    Leave(Stop::kAfter);
  } else {
    semaphore_->log().Add(format::Fail{semaphore_->id(), Shortened(status.ToString())});
  }
  return status;
}

void Turn::Arrive(Stop stop) const {
  semaphore_->log().Add(format::Wait{{semaphore_->id(), static_cast<uint64_t>(stop)}});
}

void Turn::Leave(Stop stop) const {
  semaphore_->log().Add(format::Signal{0, {semaphore_->id(), static_cast<uint64_t>(stop) + 1}});
}

void Turn::EndWrites(bool succeeded) {
  if (!std::exchange(writing_, false)) return;
  for (const HostUse& use : uses_) {
    if (use.writes) use.mapping->EndWrite(use.range, succeeded);
  }
}

}  // namespace halyard::internal::capturing
