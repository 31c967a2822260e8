// Devices, buffers and executables. A function that cannot fail gives 0 for a null handle.

#ifndef HALYARD_C_DEVICE_H_
#define HALYARD_C_DEVICE_H_

#include "halyard/c/base.h"

#ifdef __cplusplus
extern "C" {
#endif

halyard_error* halyard_load_driver_plugin(const char* path);
halyard_error* halyard_open_device(const char* uri, halyard_device** device);
halyard_error* halyard_device_close(const halyard_device* device);
halyard_error* halyard_finish_all(void);

uint32_t halyard_device_physical_device_count(const halyard_device* device);
halyard_affinity halyard_device_peers(const halyard_device* device, halyard_affinity affinity);

typedef struct halyard_native_device {
  size_t struct_size;
  uint64_t device;
  void* context;
  void* physical_device;
  uint64_t queue_family;
} halyard_native_device;

typedef struct halyard_memory_use {
  size_t struct_size;
  uint64_t budget_bytes;
  uint64_t live_bytes;
  uint64_t peak_bytes;
  uint64_t reserved_bytes;
  uint64_t vendor_free_bytes;  // UINT64_MAX if the vendor does not say.
  uint64_t host_live_bytes;
  uint64_t host_reserved_bytes;
} halyard_memory_use;

// The caller sets `struct_size`, and these fill in the rest.
halyard_error* halyard_device_native(const halyard_device* device, halyard_affinity affinity,
                                     halyard_native_device* native);
halyard_error* halyard_device_memory(const halyard_device* device, halyard_affinity affinity,
                                     halyard_memory_use* use);
halyard_error* halyard_device_trim(const halyard_device* device);

enum { HALYARD_MEMORY_DEVICE = 0, HALYARD_MEMORY_HOST = 1 };

typedef struct halyard_allocate_options {
  size_t struct_size;
  uint64_t memory;  // HALYARD_MEMORY_*
  halyard_affinity affinity;
  const char* label;
} halyard_allocate_options;

typedef struct halyard_import_options {
  size_t struct_size;
  halyard_release_function release;  // Never called if the import fails.
  void* context;
  halyard_affinity affinity;
  const char* label;
  uint64_t read_only;  // 0 or 1.
} halyard_import_options;

typedef struct halyard_native_buffer {
  uint64_t address;
  uint64_t size_bytes;
  uint64_t handle;
  uint64_t offset_bytes;
} halyard_native_buffer;

halyard_error* halyard_device_allocate(const halyard_device* device, uint64_t size_bytes,
                                       const halyard_allocate_options* options,
                                       halyard_buffer** buffer);
halyard_error* halyard_device_import(const halyard_device* device, void* memory, size_t size_bytes,
                                     const halyard_import_options* options,
                                     halyard_buffer** buffer);
halyard_error* halyard_device_import_native(const halyard_device* device,
                                            halyard_native_buffer memory,
                                            const halyard_import_options* options,
                                            halyard_buffer** buffer);

uint64_t halyard_buffer_size_bytes(const halyard_buffer* buffer);
uint64_t halyard_buffer_offset_bytes(const halyard_buffer* buffer);
uint64_t halyard_buffer_memory(const halyard_buffer* buffer);
halyard_affinity halyard_buffer_affinity(const halyard_buffer* buffer);
const char* halyard_buffer_label(const halyard_buffer* buffer);
uint64_t halyard_buffer_read_only(const halyard_buffer* buffer);
uint64_t halyard_buffer_alignment_bytes(const halyard_buffer* buffer);
uint64_t halyard_buffer_address(const halyard_buffer* buffer);
void* halyard_buffer_data(const halyard_buffer* buffer);
halyard_native_buffer halyard_buffer_native(const halyard_buffer* buffer);
halyard_error* halyard_buffer_slice(const halyard_buffer* buffer, uint64_t offset_bytes,
                                    uint64_t size_bytes, halyard_buffer** slice);
halyard_error* halyard_buffer_wait_for_writes(const halyard_buffer* buffer, uint64_t timeout_ns);

typedef struct halyard_constant {
  uint32_t id;
  const void* value;
  size_t size_bytes;
} halyard_constant;

typedef struct halyard_array_length {
  uint32_t set;
  uint32_t binding;
  uint32_t length;
} halyard_array_length;

typedef struct halyard_kernel_options {
  size_t struct_size;
  const halyard_constant* constants;
  size_t constant_count;
  uint32_t ignore_unknown_constants;  // 0 or 1.
  uint32_t subgroup_size;
  const halyard_array_length* array_lengths;
  size_t array_length_count;
  uint32_t awaits_earlier_work;  // 0 or 1.
  uint32_t skips_grid_sync;      // 0 or 1.
} halyard_kernel_options;

typedef struct halyard_load_options {
  size_t struct_size;
} halyard_load_options;

halyard_error* halyard_device_load_executable(const halyard_device* device, const void* bytes,
                                              size_t size_bytes,
                                              const halyard_load_options* options,
                                              halyard_executable** executable);
halyard_error* halyard_executable_find_kernel(const halyard_executable* executable,
                                              const char* name,
                                              const halyard_kernel_options* options,
                                              halyard_kernel** kernel);
halyard_error* halyard_executable_find_global(const halyard_executable* executable,
                                              const char* name, halyard_affinity affinity,
                                              halyard_buffer** global);

#ifdef __cplusplus
}
#endif

#endif  // HALYARD_C_DEVICE_H_
