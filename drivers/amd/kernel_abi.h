// What it takes to dispatch an AMD kernel, beyond its `KernelInfo`.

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

// Where in the kernargs a kernel expects what its launcher adds. All lie past the parameters and
// within `KernelAbi::kernarg_bytes`. Any hidden argument that is not here takes zeros.
struct HiddenArguments {
  std::optional<uint32_t> workgroups = {};            // Three uint32_t.
  std::optional<uint32_t> workgroup_size = {};        // Three uint16_t.
  std::optional<uint32_t> grid_dimensions = {};       // A uint16_t, as in the packet.
  std::optional<uint32_t> dynamic_shared_bytes = {};  // A uint32_t.
  std::optional<uint32_t> queue = {};                 // The address of the `hsa_queue_t`.
};

struct KernelAbi {
  std::string symbol = {};          // Of its descriptor, such as "saxpy.kd".
  uint32_t kernarg_bytes = 0;       // With the hidden arguments.
  uint32_t kernarg_alignment = 16;  // A power of two, and at least 16.
  uint32_t group_bytes = 0;         // What it declares; a launch adds its own.
  uint32_t private_bytes = 0;       // For each invocation.
  bool dynamic_stack = false;       // It needs private memory past `private_bytes`.
  bool preloads_kernargs = false;   // The packet processor reads some of them for it.
  uint32_t wave_size = 64;
  uint32_t max_workgroup_invocations = 0;
  HiddenArguments hidden = {};
  // What it needs of a language's runtime, such as "printf or assert"; null if nothing.
  const char* needed_service = nullptr;
};

// Fills in all but `queue`, for a packet of three dimensions. The kernargs past the parameters must
// have been zeroed.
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
