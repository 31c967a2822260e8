// Cuts a list at the commands that the device cannot run by itself, and joins lists.

#ifndef HAL_CORE_COMMANDS_SEGMENTS_H_
#define HAL_CORE_COMMANDS_SEGMENTS_H_

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "hal/core/device/physical_device.h"
#include "halyard/driver/commands.h"

namespace halyard::internal {

// A segment is one command that needs the host, or a run of commands that do not. It uses the slot
// numbers of the whole list.
struct Segment {
  bool needs_host = false;
  driver::CommandList list = {};
  std::unique_ptr<driver::CompiledCommands> compiled = nullptr;
};

// Appends one of the commands of `from` to another list, in which its slots begin at `first_slot`.
void AppendCommand(driver::Command command, const driver::CommandList& from,
                   driver::CommandList& to, uint32_t first_slot = 0);

// Whether the command is an indirect dispatch or a native function that `device` leaves to the
// host.
bool NeedsHost(const driver::Command& command, const PhysicalDevice& device);

std::vector<Segment> Split(const driver::CommandList& list,
                           absl::FunctionRef<bool(const driver::Command&)> needs_host);

}  // namespace halyard::internal

#endif  // HAL_CORE_COMMANDS_SEGMENTS_H_
