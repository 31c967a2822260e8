#include "hal/src/capture/timelines.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace halyard::internal::capturing {
namespace {

struct Reading {
  uint64_t value;
  absl::Status failure;
};

Reading ReadNow(const Timeline& timeline) {
  driver::MutexLock lock(scheduling_mutex);
  return {timeline.value(), timeline.failure().status()};
}

}  // namespace

LoggedTimeline::LoggedTimeline(std::shared_ptr<Log> log, std::shared_ptr<Timelines> timelines,
                               std::shared_ptr<const Timeline> timeline)
    : name_(Name::OfNewSemaphore(std::move(log), timeline->label())),
      timelines_(std::move(timelines)),
      timeline_(std::move(timeline)) {
  driver::MutexLock lock(timelines_->mutex);
  timelines_->all.insert(this);
}

LoggedTimeline::~LoggedTimeline() {
  driver::MutexLock lock(timelines_->mutex);
  timelines_->all.erase(this);
}

void LoggedTimeline::Update() {
  driver::MutexLock lock(timelines_->mutex);
  UpdateLocked();
}

bool LoggedTimeline::Explains(uint64_t value) {
  driver::MutexLock lock(timelines_->mutex);
  UpdateLocked();
  return value <= explained_ || promised_.contains(value);
}

void LoggedTimeline::Promise(uint64_t value) {
  driver::MutexLock lock(timelines_->mutex);
  UpdateLocked();
  promised_.insert(value);
}

void LoggedTimeline::Retract(uint64_t value) {
  driver::MutexLock lock(timelines_->mutex);
  if (const auto found = promised_.find(value); found != promised_.end()) promised_.erase(found);
  UpdateLocked();
}

void LoggedTimeline::Observe(uint64_t value) {
  driver::MutexLock lock(timelines_->mutex);
  UpdateLocked();
  LogWait(value);
}

void LoggedTimeline::UpdateLocked() {
  const Reading now = ReadNow(*timeline_);
  KeepPromisesUpTo(now.value);
  if (now.value > explained_) {
    // Whoever signalled it may have waited for any of the captured work.
    for (LoggedTimeline* other : timelines_->all) {
      if (other != this) other->KeepPromisesUpTo(ReadNow(*other->timeline_).value);
      other->LogWait(other->explained_);
    }
    name_.log().Add(format::Signal{0, {id(), now.value}});
    explained_ = awaited_ = now.value;
  }
  if (!now.failure.ok() && !std::exchange(failed_, true)) {
    LogWait(now.value);  // The failure must not overtake what was reached before it.
    name_.log().Add(format::Fail{id(), Shortened(now.failure.ToString())});
  }
}

void LoggedTimeline::KeepPromisesUpTo(uint64_t value) {
  const auto end = promised_.upper_bound(value);
  if (end != promised_.begin()) explained_ = std::max(explained_, *std::prev(end));
  promised_.erase(promised_.begin(), end);
}

void LoggedTimeline::LogWait(uint64_t value) {
  if (value <= awaited_) return;
  name_.log().Add(format::Wait{{id(), value}});
  awaited_ = value;
}

}  // namespace halyard::internal::capturing
