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
  HALYARD_CAPABILITY_DEVICE_INDIRECT_DISPATCH = 32,
  HALYARD_CAPABILITY_COOPERATIVE_LAUNCH = 64,
  HALYARD_CAPABILITY_CLUSTERS = 128
};

enum {
  HALYARD_FEATURE_INT8 = 1,
  HALYARD_FEATURE_INT16 = 2,
  HALYARD_FEATURE_INT64 = 4,
  HALYARD_FEATURE_FLOAT16 = 8,
  HALYARD_FEATURE_FLOAT64 = 16,
  HALYARD_FEATURE_BFLOAT16 = 32,
  HALYARD_FEATURE_FLOAT8 = 64,
  HALYARD_FEATURE_INTEGER_DOT_PRODUCT = 128,
  HALYARD_FEATURE_SUBGROUP_VOTE = 256,
  HALYARD_FEATURE_SUBGROUP_BALLOT = 512,
  HALYARD_FEATURE_SUBGROUP_SHUFFLE = 1024,
  HALYARD_FEATURE_SUBGROUP_ARITHMETIC = 2048
};

enum {
  HALYARD_ELEMENT_INT8 = 0,
  HALYARD_ELEMENT_UINT8 = 1,
  HALYARD_ELEMENT_INT16 = 2,
  HALYARD_ELEMENT_UINT16 = 3,
  HALYARD_ELEMENT_INT32 = 4,
  HALYARD_ELEMENT_UINT32 = 5,
  HALYARD_ELEMENT_INT64 = 6,
  HALYARD_ELEMENT_UINT64 = 7,
  HALYARD_ELEMENT_FLOAT8_E4M3 = 8,
  HALYARD_ELEMENT_FLOAT8_E5M2 = 9,
  HALYARD_ELEMENT_BFLOAT16 = 10,
  HALYARD_ELEMENT_FLOAT16 = 11,
  HALYARD_ELEMENT_FLOAT32 = 12,
  HALYARD_ELEMENT_FLOAT64 = 13
};

typedef struct halyard_matrix_shape {
  size_t struct_size;
  uint32_t m;
  uint32_t n;
  uint32_t k;
  uint32_t a;  // This and the next three are HALYARD_ELEMENT_*.
  uint32_t b;
  uint32_t c;
  uint64_t result;
} halyard_matrix_shape;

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
  uint64_t features;  // HALYARD_FEATURE_*
  uint32_t min_subgroup_size;
  uint32_t max_subgroup_size;
  const halyard_matrix_shape* const* matrix_shapes;
  size_t matrix_shape_count;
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
  uint32_t set;
  uint32_t binding;
  uint32_t array_index;
  uint32_t array_length;
  uint64_t array_is_unsized;  // 0 or 1.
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
  uint32_t sizes_depend_on_constants;  // 0 or 1.
  uint32_t has_unknown_shared_memory;  // 0 or 1.
  const char* problem;                 // Empty if the kernel could be described.
  uint32_t needs_cooperative_launch;   // 0 or 1.
  uint32_t cluster_size[3];            // All 0 if it declares none.
  uint64_t awaits_earlier_work;        // 0 or 1.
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

typedef struct halyard_kernel_description {
  size_t struct_size;
  const halyard_kernel_info* kernel;
} halyard_kernel_description;

// Reads one kernel's declaration, and compiles nothing. The result may outlive the executable.
halyard_error* halyard_executable_describe_kernel(const halyard_executable* executable,
                                                  const char* name, halyard_affinity affinity,
                                                  const halyard_kernel_description** description);
void halyard_kernel_description_release(const halyard_kernel_description* description);

// Each gives null for a null handle, or an affinity that selects nothing. The first call for an
// executable reads all its kernels, and also gives null if there is no memory for that.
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
