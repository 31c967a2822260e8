// Estimates of how long commands take, by which a list is cut into jobs.
//
// A unit of work is one byte that is filled or copied. The estimates are coarse, since nothing
// tells how often a kernel loops, so a job is given a small part of the time that it is allowed.

#ifndef HALYARD_DRIVERS_VULKAN_WORK_H_
#define HALYARD_DRIVERS_VULKAN_WORK_H_

#include <cstdint>

#include "halyard/driver/commands.h"

namespace halyard::vulkan {

// What any command costs, with the barrier before it.
inline constexpr uint64_t kCommandWork = 16 << 10;

// Returns the work of a dispatch of `list`, beyond `kCommandWork`.
uint64_t WorkOf(const driver::DispatchCommand& dispatch, const driver::CommandList& list,
                const driver::Bindings& bindings);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_WORK_H_
