// Cuts a list at its indirect dispatches, for a device that cannot read their counts itself.

#ifndef HAL_SRC_COMMANDS_SEGMENTS_H_
#define HAL_SRC_COMMANDS_SEGMENTS_H_

#include <memory>
#include <vector>

#include "halyard/driver/commands.h"

namespace halyard::internal {

// Either one indirect dispatch, or commands without any. It has the slots of the whole list.
struct Segment {
  driver::CommandList list;
  std::unique_ptr<driver::CompiledCommands> compiled;
};

// Null unless it is an indirect dispatch.
const driver::Operand<reference::WorkgroupCountRef>* IndirectCounts(const driver::Command& command);

std::vector<Segment> SplitAtIndirectDispatches(const driver::CommandList& list);

}  // namespace halyard::internal

#endif  // HAL_SRC_COMMANDS_SEGMENTS_H_
