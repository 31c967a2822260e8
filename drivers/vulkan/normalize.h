// Reads a SPIR-V file into the form that the rest of the driver works on.

#ifndef HALYARD_DRIVERS_VULKAN_NORMALIZE_H_
#define HALYARD_DRIVERS_VULKAN_NORMALIZE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

namespace halyard::vulkan {

// Returns the words of `image` without decoration groups, and without the debug information and
// annotations that have no effect on what the module computes. Those change with each release of a
// compiler, and need extensions of the device. Names and line numbers stay, and so do calls of
// `debugPrintfEXT` if `keeps_printf`.
//
// The error is InvalidArgument if the words do not divide into instructions, and Unimplemented for
// a version of SPIR-V after 1.6.
absl::StatusOr<std::vector<uint32_t>> Normalize(std::span<const std::byte> image,
                                                bool keeps_printf);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_NORMALIZE_H_
