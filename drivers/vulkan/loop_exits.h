// Keeps lavapipe from losing the values that lanes take out of a loop.
//
// Lavapipe runs a loop until its last lane leaves, and goes on computing for the others, whose
// loads give zeros. Only a value that is merged from two branches is kept for each lane. So the
// values that leave a loop are put through a branch that its compiler cannot see through.

#ifndef HALYARD_DRIVERS_VULKAN_LOOP_EXITS_H_
#define HALYARD_DRIVERS_VULKAN_LOOP_EXITS_H_

#include <cstdint>
#include <vector>

namespace halyard::vulkan {

// Edits the valid module `code`, which is from halyard-spirv. There, a value leaves a loop only in
// a variable that is set in the block that breaks.
void PinLoopExits(std::vector<uint32_t>& code);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_LOOP_EXITS_H_
