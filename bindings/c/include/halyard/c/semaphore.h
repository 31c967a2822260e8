// Timelines, and the order of work.

#ifndef HALYARD_C_SEMAPHORE_H_
#define HALYARD_C_SEMAPHORE_H_

#include "halyard/c/base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct halyard_point {
  const halyard_semaphore* semaphore;
  uint64_t value;
} halyard_point;

typedef struct halyard_order {
  size_t struct_size;
  const halyard_point* wait;
  size_t wait_count;
  const halyard_point* signal;
  size_t signal_count;
} halyard_order;

typedef struct halyard_semaphore_options {
  size_t struct_size;
  const char* label;
} halyard_semaphore_options;

halyard_error* halyard_semaphore_create(const halyard_semaphore_options* options,
                                        halyard_semaphore** semaphore);
const char* halyard_semaphore_label(const halyard_semaphore* semaphore);
halyard_error* halyard_semaphore_signal(const halyard_semaphore* semaphore, uint64_t value);
// The caller keeps `error`.
halyard_error* halyard_semaphore_fail(const halyard_semaphore* semaphore,
                                      const halyard_error* error);
halyard_error* halyard_semaphore_query(const halyard_semaphore* semaphore, uint64_t* value);
halyard_error* halyard_semaphore_wait(const halyard_semaphore* semaphore, uint64_t value,
                                      uint64_t timeout_ns);
halyard_error* halyard_wait_all(const halyard_point* points, size_t count, uint64_t timeout_ns);
halyard_error* halyard_wait_any(const halyard_point* points, size_t count, uint64_t timeout_ns,
                                size_t* index);

#ifdef __cplusplus
}
#endif

#endif  // HALYARD_C_SEMAPHORE_H_
