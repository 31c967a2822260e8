// The members of the API's structs by name, for code that carries all of them into another form:
// C, Python, JSON and capture. Each table calls `X` with every member, in order.

#ifndef HALYARD_FIELDS_H_
#define HALYARD_FIELDS_H_

#include "halyard/device_info.h"
#include "halyard/launch.h"

#define HALYARD_LIMIT_FIELDS(X) \
  X(max_allocation_bytes)       \
  X(max_descriptor_bytes)       \
  X(max_workgroups)             \
  X(max_workgroup_size)         \
  X(max_grid_size)              \
  X(max_workgroup_invocations)  \
  X(max_shared_memory_bytes)

// The second name ends that of the capability's bit in the C API.
#define HALYARD_CAPABILITY_FIELDS(X) \
  X(globals, GLOBALS)                \
  X(timestamps, TIMESTAMPS)          \
  X(host_import, HOST_IMPORT)        \
  X(device_import, DEVICE_IMPORT)    \
  X(native_stream, NATIVE_STREAM)    \
  X(device_indirect_dispatch, DEVICE_INDIRECT_DISPATCH)

// The members of `Launch` that are plain values. `workgroups`, `workgroup_size` and `uses` have a
// form of their own in each language.
#define HALYARD_LAUNCH_FIELDS(X) \
  X(shared_memory_bytes)         \
  X(label)

namespace halyard::internal {

// The structured bindings fail to compile once a struct has a member that its table lacks.
inline void CheckFieldTables(const Limits& limits, const Capabilities& capabilities,
                             const Launch& launch) {
#define HALYARD_INTERNAL_REST(...) HALYARD_INTERNAL_DROP_FIRST(__VA_ARGS__)
#define HALYARD_INTERNAL_DROP_FIRST(first, ...) __VA_ARGS__
#define HALYARD_INTERNAL_FIELD(name) , name
#define HALYARD_INTERNAL_CAPABILITY(name, bit) , name
  [[maybe_unused]] const auto& [HALYARD_INTERNAL_REST(
      HALYARD_LIMIT_FIELDS(HALYARD_INTERNAL_FIELD))] = limits;
  [[maybe_unused]] const auto& [HALYARD_INTERNAL_REST(
      HALYARD_CAPABILITY_FIELDS(HALYARD_INTERNAL_CAPABILITY))] = capabilities;
  [[maybe_unused]] const auto& [workgroups, workgroup_size,
                                uses HALYARD_LAUNCH_FIELDS(HALYARD_INTERNAL_FIELD)] = launch;
}

}  // namespace halyard::internal

#endif  // HALYARD_FIELDS_H_
