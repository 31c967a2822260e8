#include "hal/layers/trace/timed_list.h"

#include <span>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "hal/layers/trace/writer.h"

namespace halyard::internal::trace {
namespace {

void AddTimestamp(TimedList& timed) {
  const auto ref =
      reference::BufferRef::Make(reference::Kind::kSlot, timed.list.slot_count - 1,
                                 sizeof(uint64_t) * timed.timestamp_count++, sizeof(uint64_t));
  timed.list.commands.push_back({driver::TimestampCommand{{reference::Uint64Ref::From(ref)}},
                                 /*barrier=*/!timed.list.commands.empty()});
}

void AddGroup(TimedList& timed, std::span<const driver::Command> group) {
  absl::flat_hash_map<std::pair<std::string, std::string>, size_t> places;
  for (const driver::Command& command : group) {
    timed.list.commands.push_back({command.action});
    if (std::holds_alternative<driver::TimestampCommand>(command.action)) continue;
    const auto* dispatch = std::get_if<driver::DispatchCommand>(&command.action);
    const std::string kernel = dispatch != nullptr ? dispatch->kernel->info().name : "";
    const std::string name(dispatch != nullptr ? timed.list.LabelOf(*dispatch) : NameOf(command));
    const auto [place, is_new] = places.try_emplace({kernel, name}, timed.parts.size());
    if (is_new) {
      timed.parts.push_back({.first_timestamp = timed.timestamp_count - 1,
                             .name = name.empty() ? kernel : name,
                             .kernel = name.empty() ? "" : kernel,
                             .group_size = static_cast<uint32_t>(group.size())});
    }
    TimedList::Part& part = timed.parts[place->second];
    ++part.count;
    if (dispatch == nullptr) part.transfers.push_back(timed.list.commands.size() - 1);
  }
}

}  // namespace

TimedList::TimedList(const driver::CommandList& original) : list(original) {
  list.commands.clear();
  ++list.slot_count;
  const std::span<const driver::Command> commands = original.commands;
  for (size_t first = 0, end = 1; first < commands.size(); ++end) {
    if (end < commands.size() && !commands[end].barrier) continue;
    AddTimestamp(*this);
    AddGroup(*this, commands.subspan(first, end - first));
    first = end;
  }
  AddTimestamp(*this);
  for (Part& part : parts) {
    if (part.transfers.empty()) part.description = Describe(part, {});
  }
}

std::string TimedList::Describe(const Part& part, const driver::Bindings& bindings) const {
  std::string arguments;
  if (part.group_size > 1) {
    absl::StrAppend(&arguments, R"("count":)", part.count, R"(,"concurrent":)", part.group_size);
  }
  if (!part.kernel.empty()) {
    absl::StrAppend(&arguments, arguments.empty() ? "" : ",", R"("kernel":)",
                    JsonText(part.kernel));
  }
  if (part.transfers.empty()) return trace::Describe("kernel", part.name, arguments);
  uint64_t bytes = 0;
  for (const uint32_t place : part.transfers) {
    bytes += driver::Visit(
        list.commands[place],
        [&](const driver::FillCommand& fill) { return bindings.Resolve(fill.to).size_bytes; },
        [&](const driver::CopyCommand& copy) { return bindings.Resolve(copy.from).size_bytes; },
        [](const driver::DispatchCommand&) { return uint64_t{0}; },
        [](const driver::TimestampCommand&) { return uint64_t{0}; });
  }
  absl::StrAppend(&arguments, arguments.empty() ? "" : ",", R"("bytes":)", bytes);
  return trace::Describe("transfer", part.name, arguments);
}

}  // namespace halyard::internal::trace
