// The facts that a dispatch of an AMD kernel needs, beyond its `KernelInfo`.

#ifndef HALYARD_DRIVERS_AMD_KERNEL_ABI_H_
#define HALYARD_DRIVERS_AMD_KERNEL_ABI_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include "halyard/driver/executable.h"

namespace halyard::amd {

// The kernarg offsets of the hidden arguments, which the launcher writes. All lie past the
// parameters and within `KernelAbi::kernarg_bytes`. Any hidden argument not listed here is zero.
struct HiddenArguments {
  std::optional<uint32_t> workgroups = {};            // Three uint32_t.
  std::optional<uint32_t> workgroup_size = {};        // Three uint16_t.
  std::optional<uint32_t> grid_dimensions = {};       // A uint16_t, as in the packet.
  std::optional<uint32_t> dynamic_shared_bytes = {};  // A uint32_t.
  std::optional<uint32_t> queue = {};                 // The address of the `hsa_queue_t`.
};

struct KernelAbi {
  std::string symbol = {};          // The descriptor's symbol, such as "saxpy.kd".
  uint32_t kernarg_bytes = 0;       // Includes the hidden arguments.
  uint32_t kernarg_alignment = 16;  // A power of two, and at least 16.
  uint32_t group_bytes = 0;         // Static shared memory; a launch adds its own.
  uint32_t private_bytes = 0;       // For each invocation.
  bool dynamic_stack = false;       // True if the stack may exceed `private_bytes`.
  bool preloads_kernargs = false;   // True if the packet processor reads some kernargs.
  uint32_t wave_size = 64;
  uint32_t max_workgroup_invocations = 0;
  HiddenArguments hidden = {};
  // The runtime service that the kernel needs, such as "printf or assert", or null.
  const char* needed_service = nullptr;
};

// Writes all hidden arguments but `queue`, for a three-dimensional packet. The kernargs past the
// parameters must have been zeroed.
inline void WriteHiddenArguments(const HiddenArguments& hidden,
                                 const std::array<uint32_t, 3>& workgroups,
                                 const driver::WorkgroupShape& shape, std::byte* kernargs) {
  const auto write = [kernargs](const std::optional<uint32_t>& offset, const auto& value) {
    if (offset) std::memcpy(kernargs + *offset, &value, sizeof(value));
  };
  const std::array size = {static_cast<uint16_t>(shape.size[0]),
                           static_cast<uint16_t>(shape.size[1]),
                           static_cast<uint16_t>(shape.size[2])};
  write(hidden.workgroups, workgroups);
  write(hidden.workgroup_size, size);
  write(hidden.grid_dimensions, uint16_t{3});
  write(hidden.dynamic_shared_bytes, shape.shared_memory_bytes);
}

}  // namespace halyard::amd

#endif  // HALYARD_DRIVERS_AMD_KERNEL_ABI_H_
