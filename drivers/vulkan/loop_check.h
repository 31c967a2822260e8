// Finds out when lavapipe has cut a kernel's loops short, which it does without a word.
//
// All the loops of a kernel share one budget of iterations there. Once that is spent, each loop
// ends after its first. So a loop of two iterations at the kernel's end tells.

#ifndef HALYARD_DRIVERS_VULKAN_LOOP_CHECK_H_
#define HALYARD_DRIVERS_VULKAN_LOOP_CHECK_H_

#include <cstdint>
#include <vector>

namespace halyard::vulkan {

// Makes the entry point with this function write 1 to the word at `flag_address` if it was cut
// short. `code` must be valid SPIR-V, and stays as it is if it has no loop.
void AddLoopCheck(std::vector<uint32_t>& code, uint32_t function, uint64_t flag_address);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_LOOP_CHECK_H_
