// What the library says of devices and executables. It owns these structs and their strings, and
// keeps them for as long as the handle or the list that they came from.

#ifndef HALYARD_C_INFO_H_
#define HALYARD_C_INFO_H_

#include "halyard/c/base.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  HALYARD_DEVICE_KIND_DISCRETE_GPU = 0,
  HALYARD_DEVICE_KIND_INTEGRATED_GPU = 1,
  HALYARD_DEVICE_KIND_SOFTWARE_GPU = 2,
  HALYARD_DEVICE_KIND_CPU = 3
};

enum {
  HALYARD_CAPABILITY_GLOBALS = 1,
  HALYARD_CAPABILITY_TIMESTAMPS = 2,
  HALYARD_CAPABILITY_HOST_IMPORT = 4,
  HALYARD_CAPABILITY_DEVICE_IMPORT = 8,
  HALYARD_CAPABILITY_NATIVE_STREAM = 16,
  HALYARD_CAPABILITY_DEVICE_INDIRECT_DISPATCH = 32
};

typedef struct halyard_device_info {
  size_t struct_size;
  const char* driver;
  const char* uri;
  const char* name;
  const char* uuid;
  const char* pci_address;
  const char* const* targets;
  size_t target_count;
  uint32_t ordinal;
  uint32_t kind;  // HALYARD_DEVICE_KIND_*
  uint64_t memory_bytes;
  uint32_t compute_units;
  uint32_t subgroup_size;
  double timestamp_period_ns;
  uint64_t capabilities;  // HALYARD_CAPABILITY_*
  uint64_t max_allocation_bytes;
  uint64_t max_descriptor_bytes;
  uint32_t max_workgroups[3];
  uint32_t max_workgroup_size[3];
  uint64_t max_grid_size[3];
  uint32_t max_workgroup_invocations;
  uint32_t max_shared_memory_bytes;
} halyard_device_info;

typedef struct halyard_driver_info {
  size_t struct_size;
  const char* name;
  const halyard_error* error;  // Why it is unavailable, or null.
  const halyard_device_info* const* devices;
  size_t device_count;
} halyard_driver_info;

typedef struct halyard_driver_list {
  size_t struct_size;
  const halyard_driver_info* const* drivers;
  size_t driver_count;
} halyard_driver_list;

halyard_error* halyard_list_devices(const halyard_driver_list** list);
void halyard_driver_list_release(const halyard_driver_list* list);

enum {
  HALYARD_PARAMETER_POINTER = 0,
  HALYARD_PARAMETER_VALUE = 1,
  HALYARD_PARAMETER_DESCRIPTOR = 2
};

enum { HALYARD_NUMBER_UNKNOWN = 0, HALYARD_NUMBER_INTEGER = 1, HALYARD_NUMBER_FLOAT = 2 };

enum {
  HALYARD_MUTABILITY_UNKNOWN = 0,
  HALYARD_MUTABILITY_CONST = 1,
  HALYARD_MUTABILITY_MUTABLE = 2
};

typedef struct halyard_parameter_info {
  size_t struct_size;
  const char* name;
  uint32_t kind;  // HALYARD_PARAMETER_*
  uint32_t offset_bytes;
  uint32_t size_bytes;
  uint32_t buffer_alignment_bytes;
  uint32_t number_kind;  // HALYARD_NUMBER_*
  uint32_t mutability;   // HALYARD_MUTABILITY_*
} halyard_parameter_info;

typedef struct halyard_constant_info {
  size_t struct_size;
  const char* name;
  uint32_t id;
  uint32_t size_bytes;
  uint64_t number_kind;  // HALYARD_NUMBER_*
} halyard_constant_info;

typedef struct halyard_kernel_info {
  size_t struct_size;
  const char* name;
  const halyard_parameter_info* const* parameters;
  size_t parameter_count;
  const halyard_constant_info* const* constants;
  size_t constant_count;
  uint64_t argument_bytes;
  uint32_t workgroup_size[3];  // All 0 if it declares none.
  uint32_t shared_memory_bytes;
} halyard_kernel_info;

typedef struct halyard_global_info {
  size_t struct_size;
  const char* name;
  uint64_t size_bytes;
  uint64_t constant;  // 0 or 1.
} halyard_global_info;

typedef struct halyard_executable_info {
  size_t struct_size;
  const char* target;
  uint64_t size_bytes;
  uint64_t reflected;  // 0 or 1.
  const halyard_kernel_info* const* kernels;
  size_t kernel_count;
  const halyard_global_info* const* globals;
  size_t global_count;
} halyard_executable_info;

typedef struct halyard_variant_list {
  size_t struct_size;
  const halyard_executable_info* const* variants;
  size_t variant_count;
} halyard_variant_list;

halyard_error* halyard_inspect_executable(const void* bytes, size_t size_bytes,
                                          const halyard_variant_list** list);
void halyard_variant_list_release(const halyard_variant_list* list);

// Each gives null for a null handle, or an affinity that selects nothing.
const halyard_device_info* halyard_device_get_info(const halyard_device* device,
                                                   halyard_affinity affinity);
const halyard_executable_info* halyard_executable_get_info(const halyard_executable* executable,
                                                           halyard_affinity affinity);
const halyard_kernel_info* halyard_kernel_get_info(const halyard_kernel* kernel,
                                                   halyard_affinity affinity);

#ifdef __cplusplus
}
#endif

#endif  // HALYARD_C_INFO_H_
