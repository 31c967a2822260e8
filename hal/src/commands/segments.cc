#include "hal/src/commands/segments.h"

#include <variant>

#include "hal/src/base/align.h"

namespace halyard::internal {
namespace {

// Appends a stretch of `from` to `to`, and makes it name the copy.
template <typename T>
void Carry(driver::Stretch& stretch, const std::vector<T>& from, std::vector<T>& to) {
  const std::span<const T> items = stretch.Of(from);
  stretch.first = static_cast<uint32_t>(to.size());
  to.insert(to.end(), items.begin(), items.end());
}

void Carry(driver::Command command, const driver::CommandList& from, driver::CommandList& to) {
  if (auto* dispatch = std::get_if<driver::DispatchCommand>(&command.action)) {
    const uint32_t old_start = dispatch->arguments.first;
    Carry(dispatch->arguments, from.arguments, to.arguments);
    Carry(dispatch->patches, from.patches, to.patches);
    Carry(dispatch->descriptors, from.descriptors, to.descriptors);
    to.arguments.resize(AlignUp(to.arguments.size(), driver::kArgumentAlignment));
    for (driver::Patch& patch : std::span(to.patches).subspan(dispatch->patches.first)) {
      patch.offset_bytes += dispatch->arguments.first - old_start;
    }
  }
  command.barrier = command.barrier && !to.commands.empty();
  to.commands.push_back(command);
  to.slot_count = from.slot_count;
}

}  // namespace

const driver::Operand<reference::WorkgroupCountRef>* IndirectCounts(
    const driver::Command& command) {
  const auto* dispatch = std::get_if<driver::DispatchCommand>(&command.action);
  return dispatch != nullptr ? std::get_if<1>(&dispatch->workgroups) : nullptr;
}

std::vector<Segment> SplitAtIndirectDispatches(const driver::CommandList& list) {
  std::vector<Segment> segments;
  bool extends_last = false;
  for (const driver::Command& command : list.commands) {
    const bool is_direct = IndirectCounts(command) == nullptr;
    if (!is_direct || !extends_last) segments.emplace_back();
    Carry(command, list, segments.back().list);
    extends_last = is_direct;
  }
  return segments;
}

}  // namespace halyard::internal
