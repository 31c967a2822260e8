// Detects when lavapipe has silently cut a kernel's loops short.
//
// In lavapipe, all the loops of a kernel share one budget of iterations. Once that is spent, each
// loop ends after its first iteration. So a two-iteration loop at the kernel's end detects it.

#ifndef HALYARD_DRIVERS_VULKAN_LOOP_CHECK_H_
#define HALYARD_DRIVERS_VULKAN_LOOP_CHECK_H_

#include <cstdint>
#include <vector>

namespace halyard::vulkan {

// Edits `code` so that the entry point of `function` writes 1 to the word at `flag` if its
// loops were cut short. `code` must be valid SPIR-V, and is left unchanged if it has no loop.
void AddLoopCheck(std::vector<uint32_t>& code, uint32_t function, const void* flag);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_LOOP_CHECK_H_
