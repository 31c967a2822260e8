#include "drivers/vulkan/recording_pool.h"

#include <iterator>
#include <variant>

#include "drivers/vulkan/executable.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

// A longer search would cost more than recording does.
constexpr int kMaxSearched = 32;

std::optional<RecordingPool::Signature> SignatureOf(const driver::CommandList& list) {
  if (list.commands.size() != 1 || !list.descriptors.empty()) return std::nullopt;
  const auto* dispatch = std::get_if<driver::DispatchCommand>(&list.commands[0].action);
  if (dispatch == nullptr) return std::nullopt;
  const Kernel& kernel = Kernel::From(dispatch->kernel);
  const auto* counts = std::get_if<std::array<uint32_t, 3>>(&dispatch->workgroups);
  if (!kernel.by_address() || counts == nullptr) return std::nullopt;
  return RecordingPool::Signature{kernel.pipeline().serial, *counts};
}

}  // namespace

void RecordingPool::Retire(uint64_t completed) {
  while (!running_.empty() && running_.front().ticket <= completed) {
    Entry& entry = running_.front();
    if (!entry.signature) entry.recording.Clear();
    Entries& idle = entry.signature ? kept_ : blank_;
    idle.splice(idle.begin(), running_, running_.begin());
  }
}

absl::StatusOr<const Recording*> RecordingPool::Record(const driver::Submission& submission) {
  const std::optional<Signature> signature = SignatureOf(*submission.list);
  auto kept = kept_.begin();
  for (int i = 0; signature && i < kMaxSearched && kept != kept_.end(); ++i, ++kept) {
    if (kept->signature != signature) continue;
    running_.splice(running_.end(), kept_, kept);
    kept->ticket = submission.ticket;
    kept->recording.WriteArguments(*submission.list, submission.bindings);
    return &kept->recording;
  }

  Recording& recording = Acquire(submission.ticket);
  HALYARD_RETURN_IF_ERROR(
      recording.Record(*submission.list, submission.bindings,
                       signature ? 0 : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT));
  running_.back().signature = signature;
  return &recording;
}

Recording& RecordingPool::Acquire(uint64_t ticket) {
  MoveIdleTo(running_);
  running_.back().ticket = ticket;
  return running_.back().recording;
}

void RecordingPool::MoveIdleTo(Entries& to) {
  if (!blank_.empty()) {
    to.splice(to.end(), blank_, blank_.begin());
  } else if (!kept_.empty()) {
    kept_.back().signature.reset();
    to.splice(to.end(), kept_, std::prev(kept_.end()));
  } else {
    to.emplace_back(resources_);
  }
}

void RecordingPool::Recycle(Entries& from) {
  for (Entry& entry : from) entry.recording.Clear();
  blank_.splice(blank_.begin(), from);
}

}  // namespace halyard::vulkan
