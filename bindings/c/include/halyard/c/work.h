// Queues and command buffers. What a call is given need only last until it returns.

#ifndef HALYARD_C_WORK_H_
#define HALYARD_C_WORK_H_

#include "halyard/c/base.h"
#include "halyard/c/device.h"
#include "halyard/c/semaphore.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  HALYARD_REF_NULL = 0,
  HALYARD_REF_BUFFER = 1,  // A range of the halyard_buffer `object`.
  HALYARD_REF_SLOT = 2,    // A range of entry `index` of the binding table.
  HALYARD_REF_PLANNED = 3  // The whole halyard_plan_value `index` of the bound plan `object`.
};

// As the `kind` of the `ref` of a halyard_argument that has a `value`: what that value is.
enum {
  HALYARD_VALUE_INTEGER = 0x4e01,
  HALYARD_VALUE_FLOAT = 0x4e02,
  HALYARD_VALUE_STRUCT = 0x4e03
};

// How commands name memory. All zeros is null; the functions below make the other kinds.
typedef struct halyard_ref {
  uint32_t kind;
  uint32_t read_only;  // 0 or 1.
  const void* object;
  uint64_t index;
  uint64_t offset_bytes;
  uint64_t size_bytes;
} halyard_ref;

static inline halyard_ref halyard_range(const halyard_buffer* buffer, uint64_t offset_bytes,
                                        uint64_t size_bytes) {
  const halyard_ref ref = {HALYARD_REF_BUFFER, 0, buffer, 0, offset_bytes, size_bytes};
  return ref;
}

static inline halyard_ref halyard_whole(const halyard_buffer* buffer) {
  return halyard_range(buffer, 0, HALYARD_TO_END);
}

static inline halyard_ref halyard_slot(uint32_t index, uint64_t offset_bytes, uint64_t size_bytes) {
  const halyard_ref ref = {HALYARD_REF_SLOT, 0, NULL, index, offset_bytes, size_bytes};
  return ref;
}

static inline halyard_ref halyard_read_only(halyard_ref ref) {
  ref.read_only = 1;
  return ref;
}

// The bytes at `value` if that is not null, and otherwise `ref`.
typedef struct halyard_argument {
  halyard_ref ref;
  const void* value;
  size_t size_bytes;
} halyard_argument;

static inline halyard_argument halyard_by_ref(halyard_ref ref) {
  const halyard_argument argument = {ref, NULL, 0};
  return argument;
}

// Bytes of no stated type, such as a struct's. Only their size is checked.
static inline halyard_argument halyard_by_value(const void* value, size_t size_bytes) {
  const halyard_argument argument = {{HALYARD_REF_NULL, 0, NULL, 0, 0, 0}, value, size_bytes};
  return argument;
}

// A number of 1, 2, 4 or 8 bytes. A parameter that is known to take the other kind refuses it.
static inline halyard_argument halyard_by_integer(const void* value, size_t size_bytes) {
  const halyard_argument argument = {{HALYARD_VALUE_INTEGER, 0, NULL, 0, 0, 0}, value, size_bytes};
  return argument;
}

static inline halyard_argument halyard_by_float(const void* value, size_t size_bytes) {
  const halyard_argument argument = {{HALYARD_VALUE_FLOAT, 0, NULL, 0, 0, 0}, value, size_bytes};
  return argument;
}

// The address of `ref` replaces the eight bytes at the offset, which is a multiple of 8.
typedef struct halyard_inner_ref {
  uint64_t offset_bytes;
  halyard_ref ref;
} halyard_inner_ref;

// A struct's bytes with references inside, which count as pointer arguments do.
static inline halyard_argument halyard_by_struct(const void* value, size_t size_bytes,
                                                 const halyard_inner_ref* refs, size_t ref_count) {
  const halyard_argument argument = {
      {HALYARD_VALUE_STRUCT, 0, refs, ref_count, 0, 0}, value, size_bytes};
  return argument;
}

typedef struct halyard_launch {
  size_t struct_size;
  uint64_t workgroups[3];      // Unused axes are 1. A 0 means no work, but {n, 0, 0} is refused.
  uint64_t workgroup_size[3];  // All 0 for the size that the kernel's bundle declares, or else 1.
  uint64_t shared_memory_bytes;
  const halyard_ref* indirect;  // If not null, it has the counts instead of `workgroups`.
  const halyard_ref* uses;
  size_t use_count;
  const char* label;
  uint64_t cooperative;      // 0 or 1.
  uint64_t cluster_size[3];  // All 0 for the size that the kernel declares, if any.
} halyard_launch;

// Along x alone. A size of 0 is the one that the kernel's bundle declares.
static inline halyard_launch halyard_launch_1d(uint64_t workgroups, uint64_t workgroup_size) {
  const uint64_t unused = workgroup_size != 0;
  const halyard_launch launch = {sizeof(halyard_launch),
                                 {workgroups, 1, 1},
                                 {workgroup_size, unused, unused},
                                 0,
                                 NULL,
                                 NULL,
                                 0,
                                 NULL,
                                 0,
                                 {0, 0, 0}};
  return launch;
}

// Reads only the workgroup size, shared memory and cluster size of `launch`.
halyard_error* halyard_kernel_max_resident_workgroups(const halyard_kernel* kernel,
                                                      const halyard_launch* launch,
                                                      halyard_affinity affinity, uint32_t* count);

typedef struct halyard_record_options {
  size_t struct_size;
  uint64_t one_shot;
  halyard_affinity affinity;
  const char* label;
  uint64_t infer_barriers;  // 0 or 1.
  uint64_t max_threads;
} halyard_record_options;

// It belongs to one thread at a time, and keeps the first error for `halyard_recorder_finish`.
typedef struct halyard_recorder halyard_recorder;

halyard_error* halyard_device_record(const halyard_device* device,
                                     const halyard_record_options* options,
                                     halyard_recorder** recorder);
void halyard_recorder_fill(halyard_recorder* recorder, halyard_ref to, const void* pattern,
                           size_t pattern_bytes);
void halyard_recorder_copy(halyard_recorder* recorder, halyard_ref to, halyard_ref from);
void halyard_recorder_dispatch(halyard_recorder* recorder, const halyard_kernel* kernel,
                               const halyard_launch* launch, const halyard_argument* arguments,
                               size_t argument_count);
void halyard_recorder_timestamp(halyard_recorder* recorder, halyard_ref to);
void halyard_recorder_begin_concurrent(halyard_recorder* recorder);
void halyard_recorder_end_concurrent(halyard_recorder* recorder);
halyard_error* halyard_recorder_finish(halyard_recorder* recorder,
                                       halyard_command_buffer** commands);
// Needed whether or not it was finished.
void halyard_recorder_release(halyard_recorder* recorder);

uint32_t halyard_command_buffer_slot_count(const halyard_command_buffer* commands);
const char* halyard_command_buffer_label(const halyard_command_buffer* commands);

enum { HALYARD_QUEUE_ROLE_COMPUTE = 0, HALYARD_QUEUE_ROLE_TRANSFER = 1 };
enum {
  HALYARD_QUEUE_PRIORITY_LOW = -1,
  HALYARD_QUEUE_PRIORITY_NORMAL = 0,
  HALYARD_QUEUE_PRIORITY_HIGH = 1
};

typedef struct halyard_queue_options {
  size_t struct_size;
  halyard_affinity affinity;
  const char* label;
  uint64_t role;       // HALYARD_QUEUE_ROLE_*
  int64_t priority;    // HALYARD_QUEUE_PRIORITY_*
  uint64_t exclusive;  // 0 or 1.
} halyard_queue_options;

halyard_error* halyard_device_create_queue(const halyard_device* device,
                                           const halyard_queue_options* options,
                                           halyard_queue** queue);
halyard_affinity halyard_queue_affinity(const halyard_queue* queue);
const char* halyard_queue_label(const halyard_queue* queue);

halyard_error* halyard_queue_fill(const halyard_queue* queue, halyard_ref to, const void* pattern,
                                  size_t pattern_bytes, const halyard_order* order);
halyard_error* halyard_queue_copy(const halyard_queue* queue, halyard_ref to, halyard_ref from,
                                  const halyard_order* order);
halyard_error* halyard_queue_dispatch(const halyard_queue* queue, const halyard_kernel* kernel,
                                      const halyard_launch* launch,
                                      const halyard_argument* arguments, size_t argument_count,
                                      const halyard_order* order);
halyard_error* halyard_queue_timestamp(const halyard_queue* queue, halyard_ref to,
                                       const halyard_order* order);
halyard_error* halyard_queue_execute(const halyard_queue* queue,
                                     const halyard_command_buffer* commands,
                                     const halyard_ref* bindings, size_t binding_count,
                                     const halyard_order* order);
halyard_error* halyard_queue_barrier(const halyard_queue* queue, const halyard_order* order);
halyard_error* halyard_queue_upload(const halyard_queue* queue, halyard_ref to, const void* from,
                                    size_t size_bytes, const halyard_order* order);
halyard_error* halyard_queue_download(const halyard_queue* queue, void* to, size_t size_bytes,
                                      halyard_ref from, const halyard_order* order);
// Unlike all else that a call is given, `to` must last until the operation has ended: until a
// signal of it is reached or, after a failure, until halyard_queue_finish has returned.
halyard_error* halyard_queue_download_async(const halyard_queue* queue, void* to, size_t size_bytes,
                                            halyard_ref from, const halyard_order* order);
halyard_error* halyard_queue_read(const halyard_queue* queue, halyard_ref to, int file_descriptor,
                                  uint64_t file_offset_bytes, const halyard_order* order);
halyard_error* halyard_queue_write(const halyard_queue* queue, int file_descriptor,
                                   uint64_t file_offset_bytes, halyard_ref from,
                                   const halyard_order* order);
halyard_error* halyard_queue_allocate(const halyard_queue* queue, uint64_t size_bytes,
                                      const halyard_allocate_options* options,
                                      const halyard_order* order, halyard_buffer** buffer);
halyard_error* halyard_queue_free(const halyard_queue* queue, const halyard_buffer* buffer,
                                  const halyard_order* order);
halyard_error* halyard_queue_finish(const halyard_queue* queue, uint64_t timeout_ns);

typedef struct halyard_native_work {
  size_t struct_size;
  void* stream;
  const halyard_native_buffer* buffers;
  size_t buffer_count;
} halyard_native_work;

// The library takes over the error that these return.
typedef halyard_error* (*halyard_call_function)(void* context);
typedef halyard_error* (*halyard_native_function)(void* context, const halyard_native_work* work);

// `release` may be null. It is called exactly once, even if the call is refused or never runs.
halyard_error* halyard_queue_call(const halyard_queue* queue, halyard_call_function function,
                                  halyard_release_function release, void* context,
                                  const halyard_order* order);
halyard_error* halyard_queue_native(const halyard_queue* queue, const halyard_ref* refs,
                                    size_t ref_count, halyard_native_function function,
                                    halyard_release_function release, void* context,
                                    const halyard_order* order);

typedef struct halyard_native_options {
  size_t struct_size;
  uint64_t capturable;  // 0 or 1.
} halyard_native_options;

// `function` is called for each execution, perhaps for several at once. `release` is as above.
void halyard_recorder_native(halyard_recorder* recorder, const halyard_ref* refs, size_t ref_count,
                             halyard_native_function function, halyard_release_function release,
                             void* context, const halyard_native_options* options);

#ifdef __cplusplus
}
#endif

#endif  // HALYARD_C_WORK_H_
