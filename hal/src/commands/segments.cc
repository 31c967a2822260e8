#include "hal/src/commands/segments.h"

#include <variant>

#include "halyard/driver/align.h"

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
    to.arguments.resize(driver::AlignUp(to.arguments.size(), driver::kArgumentAlignment));
    for (driver::Patch& patch : std::span(to.patches).subspan(dispatch->patches.first)) {
      patch.offset_bytes += dispatch->arguments.first - old_start;
    }
  }
  command.barrier = command.barrier && !to.commands.empty();
  to.commands.push_back(command);
  to.slot_count = from.slot_count;
}

}  // namespace

bool IsIndirect(const driver::Command& command) {
  const auto* dispatch = std::get_if<driver::DispatchCommand>(&command.action);
  return dispatch != nullptr && dispatch->workgroups.index() == 1;
}

std::vector<Segment> Split(const driver::CommandList& list,
                           absl::FunctionRef<bool(const driver::Command&)> needs_host) {
  std::vector<Segment> segments;
  for (const driver::Command& command : list.commands) {
    const bool alone = needs_host(command);
    if (alone || segments.empty() || segments.back().needs_host) segments.push_back({alone});
    Carry(command, list, segments.back().list);
  }
  return segments;
}

}  // namespace halyard::internal
