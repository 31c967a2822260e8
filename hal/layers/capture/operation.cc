#include "hal/layers/capture/operation.h"

#include <algorithm>
#include <new>
#include <variant>

#include "hal/core/base/errors.h"

namespace halyard::internal::capturing {
namespace {

constexpr size_t kMaxSpareOperations = 1024;

// The values of the semaphore between a queue and the side queue of its held `Allocate`.
constexpr uint64_t kMayAllocate = 1;
constexpr uint64_t kHasAllocated = 2;

}  // namespace

Observer::Owner CapturedOperation::Share() {
  ++shares_;
  return Owner(this);
}

void CapturedOperation::DetachFromCall() {
  driver::MutexLock lock(mutex_);
  if (is_logged_) return;
  plan_.flushes = true;
  if (const auto* allocation = std::get_if<format::Allocation>(&plan_.operation)) {
    DeclareAllocation(*allocation);
  } else if (auto* upload = std::get_if<format::Upload>(&plan_.operation)) {
    const format::Data bytes = std::exchange(upload->bytes, {});
    uploaded_.reset(new (std::nothrow) std::byte[bytes.size()]);
    if (!uploaded_) {
      return pool_.log_->Fail(Error(absl::StatusCode::kResourceExhausted, "no host memory to keep ",
                                    bytes.size(), " bytes of a held Upload"));
    }
    std::ranges::copy(bytes, uploaded_.get());
    upload->bytes = {uploaded_.get(), bytes.size()};
  }
}

// The caller may record commands on the buffer at once. So the replay submits the `Allocate` now,
// to a side queue, where it is held until the original queue reaches the operation.
void CapturedOperation::DeclareAllocation(const format::Allocation& allocation) {
  const std::shared_ptr<Log>& log = pool_.log_;
  auto gate = std::make_shared<const ScopedId>(ScopedId::OfNewSemaphore(log));
  auto side = std::make_shared<const ScopedId>(log);
  allocation_gate_ = gate->value();
  log->Add(format::CreateQueue{side->value(), plan_.card, "held Allocate"});
  log->Add(format::Submit{0,
                          side->value(),
                          allocation,
                          {{gate->value(), kMayAllocate}},
                          {{gate->value(), kHasAllocated}}});
  plan_.keep_alive.Keep(std::move(gate));
  plan_.keep_alive.Keep(std::move(side));
}

void CapturedOperation::Issue(const Work& /*work*/, driver::Submission& /*submission*/) {
  BeginUses();
  LogOperation();
}

absl::Status CapturedOperation::RunHostStep(Step step) {
  // A `Call`, a `Read` and a `Write` are barriers in the replay, which must not signal ahead of
  // what the step does.
  const bool is_barrier = std::holds_alternative<format::Barrier>(plan_.operation);
  BeginUses();
  if (!is_barrier) LogOperation();
  absl::Status status = step();
  Log& log = *pool_.log_;
  if (plan_.is_read) {
    // Even a failed `Read` may have filled part of the buffer.
    status.Update(LogContents<format::Store>(log, plan_.transferred_id, plan_.transferred));
  } else if (status.ok()) {
    status = LogContents<format::Expect>(log, plan_.transferred_id, plan_.transferred);
  }
  if (is_barrier && status.ok()) LogOperation();
  return status;
}

void CapturedOperation::BeginUses() {
  const bool may_poll = std::holds_alternative<format::Dispatch>(plan_.operation) ||
                        std::holds_alternative<format::Execute>(plan_.operation);
  for (const auto& [range, mapping, writes] : plan_.uses.host) {
    absl::StatusOr<Buffer> pinned = Pin(range);
    if (!pinned.ok()) continue;
    mapping->BeginUse(*pinned, writes);
    if (writes || may_poll) watched_.push_back({*std::move(pinned), mapping, writes});
  }
}

void CapturedOperation::LogOperation() {
  driver::MutexLock lock(mutex_);
  is_logged_ = true;
  if (allocation_gate_ != 0) {
    LogPart(format::Barrier(), /*is_first=*/true, /*is_last=*/false,
            {allocation_gate_, kMayAllocate});
    LogPart(format::Barrier(), /*is_first=*/false, /*is_last=*/true,
            {allocation_gate_, kHasAllocated});
  } else if (const auto* upload = std::get_if<format::Upload>(&plan_.operation)) {
    uint64_t start = 0;
    do {
      const format::Data piece = Log::PieceAt(upload->bytes, start);
      const format::Range to = {upload->to.buffer, upload->to.offset_bytes + start, piece.size()};
      LogPart(format::Upload{to, piece}, start == 0, start + piece.size() == upload->bytes.size());
      start += piece.size();
    } while (start < upload->bytes.size());
    uploaded_.reset();
  } else {
    LogPart(std::move(plan_.operation), /*is_first=*/true, /*is_last=*/true);
  }
  if (plan_.flushes) pool_.log_->Flush();
}

void CapturedOperation::LogPart(format::Operation part, bool is_first, bool is_last,
                                format::Point gate) {
  Log& log = *pool_.log_;
  format::Submit entry = {0, plan_.queue->id.value(), std::move(part), {}, {}};
  if (gate.semaphore != 0) (is_last ? entry.wait : entry.signal).push_back(gate);

  driver::MutexLock lock(pool_.mutex_);
  for (const auto& [timeline, value] : is_first ? plan_.waits : std::span<LoggedPoint>()) {
    entry.wait.push_back({timeline->id.value(), value});
    if (value <= timeline->highest_signal) continue;
    // The host or another device signalled this value. In the replay, the host signals it.
    log.Add(format::Signal{0, entry.wait.back()});
    timeline->highest_signal = value;
  }
  if (is_last) {
    for (const auto& [timeline, value] : plan_.signals) {
      if (value <= timeline->highest_signal) continue;
      entry.signal.push_back({timeline->id.value(), value});
      timeline->highest_signal = value;
    }
    progress_value_ = ++plan_.queue->last_progress_value;
    entry.signal.push_back({plan_.queue->progress.value(), progress_value_});
  }
  log.Add(std::move(entry));
}

void CapturedOperation::Stop(const absl::Status& status) {
  status_ = status;
  pool_.stopped_.push_back(this);
}

void CapturedOperation::LogEnd() {
  const bool succeeded = status_.ok();
  if (succeeded) {
    const format::Point end = {plan_.queue->progress.value(), progress_value_};
    bool may_have_polled = false;
    for (const auto& [range, mapping, writes] : watched_) {
      if (!writes) may_have_polled |= mapping->EndRead(range, end.semaphore);
    }
    if (may_have_polled) pool_.log_->Add(format::Wait{end});
    pool_.log_->NoteEnded(plan_.queue->id.value(), end);
    pool_.log_->AddBytes<format::Expect>(plan_.download_id, 0, plan_.downloaded);
  } else {
    pool_.NoteFailure(status_);
  }
  for (const auto& [range, mapping, writes] : watched_) {
    if (writes) mapping->EndWrite(range, succeeded);
  }
}

void CapturedOperation::End() {
  pool_.LogEnds();
  if (--shares_ == 0) pool_.Recycle(this);
}

void CapturedOperation::Clear() {
  {
    driver::MutexLock lock(mutex_);
    is_logged_ = false;
    uploaded_.reset();
    allocation_gate_ = 0;
  }
  watched_.clear();
  plan_.waits.clear();
  plan_.signals.clear();
  plan_.uses = {};
  plan_.transferred = {};
  plan_.downloaded = {};
  plan_.is_read = plan_.flushes = false;
  plan_.keep_alive.Clear();
  pool_.log_->FlushIfEnded();
  keeps_file_open_.reset();
}

OperationPool::OperationPool(std::shared_ptr<Log> log)
    : log_(std::move(log)), keeps_file_open_(log_.get(), [](Log* own) { own->Close(); }) {}

std::unique_ptr<CapturedOperation, Observer::Deleter> OperationPool::Take() {
  driver::MutexLock lock(mutex_);
  if (spare_.empty()) spare_.push_back(std::make_unique<CapturedOperation>(*this));
  std::unique_ptr<CapturedOperation, Observer::Deleter> operation(spare_.back().release());
  spare_.pop_back();
  operation->shares_ = 1;
  operation->keeps_file_open_ = keeps_file_open_;
  return operation;
}

void OperationPool::LogEnds() {
  driver::MutexLock lock(mutex_);
  IntrusiveQueue<CapturedOperation> stopped;
  {
    driver::MutexLock scheduling_lock(scheduling_mutex);
    stopped = std::exchange(stopped_, {});
  }
  while (CapturedOperation* operation = stopped.pop_front()) operation->LogEnd();
}

void OperationPool::NoteFailure(const absl::Status& error) {
  if (has_failed_.exchange(true)) return;
  // Work that depended on the failure is not logged, so the entry fails an unused semaphore.
  log_->Add(format::Fail{ScopedId::OfNewSemaphore(log_).value(), Shortened(error.ToString())});
}

void OperationPool::Recycle(CapturedOperation* operation) {
  std::unique_ptr<CapturedOperation> spare(operation);
  spare->Clear();  // This may run an import's `release`, and so comes before the lock.
  driver::MutexLock lock(mutex_);
  if (spare_.size() < kMaxSpareOperations) spare_.push_back(std::move(spare));
}

}  // namespace halyard::internal::capturing
