// Keeps lavapipe from following an address that no invocation would.
//
// Lavapipe runs short branches, and the rest of a loop after a `break`, even if no lane is active.
// It then masks a load whose address differs by lane, but not one whose address is uniform, which
// may be null or out of bounds. So such a load gets a harmless address while no lane is active.

#ifndef HALYARD_DRIVERS_VULKAN_LOAD_GUARD_H_
#define HALYARD_DRIVERS_VULKAN_LOAD_GUARD_H_

#include <cstdint>
#include <vector>

namespace halyard::vulkan {

// Edits the valid module `code`, whose workgroup has `width` invocations along x. Loads from the
// struct type `arguments` are always safe.
void GuardUniformLoads(std::vector<uint32_t>& code, uint32_t width, uint32_t arguments);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_LOAD_GUARD_H_
