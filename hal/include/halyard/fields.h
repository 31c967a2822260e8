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
#define HALYARD_CAPABILITY_FIELDS(X)                    \
  X(globals, GLOBALS)                                   \
  X(timestamps, TIMESTAMPS)                             \
  X(host_import, HOST_IMPORT)                           \
  X(device_import, DEVICE_IMPORT)                       \
  X(native_stream, NATIVE_STREAM)                       \
  X(device_indirect_dispatch, DEVICE_INDIRECT_DISPATCH) \
  X(cooperative_launch, COOPERATIVE_LAUNCH)             \
  X(clusters, CLUSTERS)

// The members of `Features` that are flags. The second name ends that of the bit in the C API.
#define HALYARD_FEATURE_FLAGS(X)              \
  X(int8, INT8)                               \
  X(int16, INT16)                             \
  X(int64, INT64)                             \
  X(float16, FLOAT16)                         \
  X(float64, FLOAT64)                         \
  X(bfloat16, BFLOAT16)                       \
  X(float8, FLOAT8)                           \
  X(integer_dot_product, INTEGER_DOT_PRODUCT) \
  X(subgroup_vote, SUBGROUP_VOTE)             \
  X(subgroup_ballot, SUBGROUP_BALLOT)         \
  X(subgroup_shuffle, SUBGROUP_SHUFFLE)       \
  X(subgroup_arithmetic, SUBGROUP_ARITHMETIC)

// Each `ElementType`, with its name in text and the end of its name in the C API.
#define HALYARD_ELEMENT_TYPES(X)           \
  X(kInt8, int8, INT8)                     \
  X(kUint8, uint8, UINT8)                  \
  X(kInt16, int16, INT16)                  \
  X(kUint16, uint16, UINT16)               \
  X(kInt32, int32, INT32)                  \
  X(kUint32, uint32, UINT32)               \
  X(kInt64, int64, INT64)                  \
  X(kUint64, uint64, UINT64)               \
  X(kFloat8E4M3, float8_e4m3, FLOAT8_E4M3) \
  X(kFloat8E5M2, float8_e5m2, FLOAT8_E5M2) \
  X(kBFloat16, bfloat16, BFLOAT16)         \
  X(kFloat16, float16, FLOAT16)            \
  X(kFloat32, float32, FLOAT32)            \
  X(kFloat64, float64, FLOAT64)

// The members of `Launch` that are plain values. Each of the others has a form
// of its own in each language.
#define HALYARD_LAUNCH_FIELDS(X) \
  X(shared_memory_bytes)         \
  X(label)                       \
  X(cooperative)

namespace halyard::internal {

// The structured bindings fail to compile once a struct has a member that its table lacks.
inline void CheckFieldTables(const Limits& limits, const Capabilities& capabilities,
                             const Features& features, const Launch& launch) {
#define HALYARD_INTERNAL_REST(...) HALYARD_INTERNAL_DROP_FIRST(__VA_ARGS__)
#define HALYARD_INTERNAL_DROP_FIRST(first, ...) __VA_ARGS__
#define HALYARD_INTERNAL_FIELD(name) , name
#define HALYARD_INTERNAL_CAPABILITY(name, bit) , name
  [[maybe_unused]] const auto& [HALYARD_INTERNAL_REST(
      HALYARD_LIMIT_FIELDS(HALYARD_INTERNAL_FIELD))] = limits;
  [[maybe_unused]] const auto& [HALYARD_INTERNAL_REST(
      HALYARD_CAPABILITY_FIELDS(HALYARD_INTERNAL_CAPABILITY))] = capabilities;
  [[maybe_unused]] const auto& [min_subgroup_size, max_subgroup_size,
                                matrix_shapes HALYARD_FEATURE_FLAGS(HALYARD_INTERNAL_CAPABILITY)] =
      features;
  [[maybe_unused]] const auto& [workgroups, workgroup_size, cluster_size,
                                uses HALYARD_LAUNCH_FIELDS(HALYARD_INTERNAL_FIELD)] = launch;
}

}  // namespace halyard::internal

#endif  // HALYARD_FIELDS_H_
