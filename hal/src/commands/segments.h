// Cuts a list at the commands that the device cannot run by itself.

#ifndef HAL_SRC_COMMANDS_SEGMENTS_H_
#define HAL_SRC_COMMANDS_SEGMENTS_H_

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "halyard/driver/commands.h"

namespace halyard::internal {

// Either one command that needs the host, or others. It has the slots of the whole list.
struct Segment {
  bool needs_host = false;
  driver::CommandList list = {};
  std::unique_ptr<driver::CompiledCommands> compiled = nullptr;
};

bool IsIndirect(const driver::Command& command);

std::vector<Segment> Split(const driver::CommandList& list,
                           absl::FunctionRef<bool(const driver::Command&)> needs_host);

}  // namespace halyard::internal

#endif  // HAL_SRC_COMMANDS_SEGMENTS_H_
