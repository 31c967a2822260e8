#include "hal/core/scheduling/batch.h"

#include "hal/core/commands/segments.h"

namespace halyard::internal {
namespace {

// The device may sit idle while the driver encodes a batch, so that must take only microseconds.
constexpr size_t kMaxBatchCommands = 128;
constexpr size_t kMaxBatchArgumentBytes = 16 << 10;
// After a long backlog, at most this many completed batches are kept for reuse.
constexpr size_t kMaxSpareBatches = 64;

bool IsBelowBatchLimits(const driver::CommandList& list) {
  return list.commands.size() < kMaxBatchCommands && list.arguments.size() < kMaxBatchArgumentBytes;
}

}  // namespace

bool Batches::CanMerge(const driver::Submission& submission) {
  return submission.compiled == nullptr && submission.native == nullptr &&
         submission.waits.empty() && IsBelowBatchLimits(*submission.list);
}

bool Batches::is_full() const { return !IsBelowBatchLimits(batches_.back().list); }

void Batches::Add(const driver::Submission& submission, uint64_t completed) {
  if (!is_open_) Open(completed);
  Batch& batch = batches_.back();
  const size_t first_command = batch.list.commands.size();
  const uint32_t first_slot = batch.list.slot_count;
  for (const driver::Command& command : submission.list->commands) {
    AppendCommand(command, *submission.list, batch.list, first_slot);
  }
  batch.list.commands[first_command].barrier = first_command != 0;
  const auto& [ranges, buffers] = submission.bindings;
  batch.ranges.insert(batch.ranges.end(), ranges.begin(), ranges.end());
  batch.buffers.insert(batch.buffers.end(), buffers.begin(), buffers.end());
}

driver::Submission Batches::Close(uint64_t ticket) {
  is_open_ = false;
  Batch& batch = batches_.back();
  batch.ticket = ticket;
  return {.ticket = ticket, .list = &batch.list, .bindings = {batch.ranges, batch.buffers}};
}

void Batches::Open(uint64_t completed) {
  is_open_ = true;
  const auto oldest_is_complete = [&] {
    return !batches_.empty() && batches_.front().ticket <= completed;
  };
  while (batches_.size() > kMaxSpareBatches && oldest_is_complete()) batches_.pop_front();
  if (!oldest_is_complete()) {
    Batch& batch = batches_.emplace_back();
    batch.list.commands.reserve(kMaxBatchCommands);
    batch.list.arguments.reserve(kMaxBatchArgumentBytes);
    return;
  }
  batches_.splice(batches_.end(), batches_, batches_.begin());
  batches_.back().list.Clear();
  batches_.back().ranges.clear();
  batches_.back().buffers.clear();
}

}  // namespace halyard::internal
