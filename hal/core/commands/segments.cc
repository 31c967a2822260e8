#include "hal/core/commands/segments.h"

#include <algorithm>
#include <variant>

#include "halyard/driver/align.h"

namespace halyard::internal {
namespace {

// Appends a range of `from` to `to`, makes `range` name the copy, and gives that.
template <typename T>
std::span<T> AppendRange(driver::IndexRange& range, const std::vector<T>& from,
                         std::vector<T>& to) {
  const std::span<const T> items = range.Of(from);
  range.first = static_cast<uint32_t>(to.size());
  to.insert(to.end(), items.begin(), items.end());
  return std::span(to).subspan(range.first);
}

}  // namespace

void AppendCommand(driver::Command command, const driver::CommandList& from,
                   driver::CommandList& to, uint32_t first_slot) {
  const auto renumber = [first_slot](auto& operand) {
    if (operand.ref.kind() == reference::Kind::kSlot) operand.ref.value += first_slot;
  };
  driver::ForEachOperand(command, renumber);
  if (auto* dispatch = std::get_if<driver::DispatchCommand>(&command.action)) {
    const uint32_t old_start = dispatch->arguments.first;
    AppendRange(dispatch->arguments, from.arguments, to.arguments);
    to.arguments.resize(driver::AlignUp(to.arguments.size(), driver::kArgumentAlignment));
    for (driver::Patch& patch : AppendRange(dispatch->patches, from.patches, to.patches)) {
      patch.offset_bytes += dispatch->arguments.first - old_start;
      renumber(patch);
    }
    std::ranges::for_each(AppendRange(dispatch->descriptors, from.descriptors, to.descriptors),
                          renumber);
    if (dispatch->label != 0) {
      to.labels.emplace_back(from.LabelOf(*dispatch));
      dispatch->label = static_cast<uint32_t>(to.labels.size());
    }
  }
  command.barrier = command.barrier && !to.commands.empty();
  to.commands.push_back(command);
  to.slot_count = first_slot + from.slot_count;
}

bool NeedsHost(const driver::Command& command, const PhysicalDevice& device) {
  const auto* dispatch = std::get_if<driver::DispatchCommand>(&command.action);
  if (dispatch == nullptr) return false;
  if (dispatch->is_native) return !device.calls_native_functions();
  return dispatch->workgroups.index() == 1 && !device.info().capabilities.device_indirect_dispatch;
}

std::vector<Segment> Split(const driver::CommandList& list,
                           absl::FunctionRef<bool(const driver::Command&)> needs_host) {
  std::vector<Segment> segments;
  for (const driver::Command& command : list.commands) {
    const bool alone = needs_host(command);
    if (alone || segments.empty() || segments.back().needs_host) segments.push_back({alone});
    AppendCommand(command, list, segments.back().list);
  }
  return segments;
}

}  // namespace halyard::internal
