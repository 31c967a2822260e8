// Handles, errors and the conventions of the C API.
//
// A function that can fail gives null, or an error that the caller releases. Its last parameters
// receive its results, and are left as they were on an error. A handle that is received has one
// reference, which the caller releases; no function takes over a reference.
//
// A struct that starts with `struct_size` may grow. To pass one, zero it and set that member to its
// `sizeof`: zero is the default of every other member, and a null pointer stands for all defaults.
// Before reading a member that a later release added to one of the library's, check the size.
// Other structs never change.

#ifndef HALYARD_C_BASE_H_
#define HALYARD_C_BASE_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Declares a thread-safe handle with its two functions, both of which accept null.
#define HALYARD_HANDLE(name)         \
  typedef struct name name;          \
  name* name##_retain(name* handle); \
  void name##_release(name* handle)

HALYARD_HANDLE(halyard_buffer);
HALYARD_HANDLE(halyard_bound_plan);
HALYARD_HANDLE(halyard_command_buffer);
HALYARD_HANDLE(halyard_device);
HALYARD_HANDLE(halyard_executable);
HALYARD_HANDLE(halyard_kernel);
HALYARD_HANDLE(halyard_plan);
HALYARD_HANDLE(halyard_queue);
HALYARD_HANDLE(halyard_semaphore);

#undef HALYARD_HANDLE

// Rises with each release that adds to the C API.
#define HALYARD_C_API_VERSION 1

#define HALYARD_TO_END UINT64_MAX   // As a size: all that follows the offset.
#define HALYARD_FOREVER UINT64_MAX  // As a timeout in nanoseconds.

// Bit i is the i-th physical device of the URI. Here 0 means any.
typedef uint64_t halyard_affinity;

// The numbers are those of absl::StatusCode and gRPC.
typedef int32_t halyard_code;
enum {
  HALYARD_OK = 0,
  HALYARD_CANCELLED = 1,
  HALYARD_UNKNOWN = 2,
  HALYARD_INVALID_ARGUMENT = 3,
  HALYARD_DEADLINE_EXCEEDED = 4,
  HALYARD_NOT_FOUND = 5,
  HALYARD_ALREADY_EXISTS = 6,
  HALYARD_PERMISSION_DENIED = 7,
  HALYARD_RESOURCE_EXHAUSTED = 8,
  HALYARD_FAILED_PRECONDITION = 9,
  HALYARD_ABORTED = 10,
  HALYARD_OUT_OF_RANGE = 11,
  HALYARD_UNIMPLEMENTED = 12,
  HALYARD_INTERNAL = 13,
  HALYARD_UNAVAILABLE = 14,
  HALYARD_DATA_LOSS = 15,
  HALYARD_UNAUTHENTICATED = 16
};

typedef struct halyard_error halyard_error;

// For a callback to return, or to fail a semaphore with. Null for `HALYARD_OK`.
halyard_error* halyard_error_create(halyard_code code, const char* message);
// These three accept null, which is `HALYARD_OK` with an empty message.
halyard_code halyard_error_code(const halyard_error* error);
const char* halyard_error_message(const halyard_error* error);
void halyard_error_release(halyard_error* error);

// The release of the library that is loaded, such as "0.1.0".
const char* halyard_version(void);

// Tells that the library is done with `context`. It may be called on any thread.
typedef void (*halyard_release_function)(void* context);

#ifdef __cplusplus
}
#endif

#endif  // HALYARD_C_BASE_H_
