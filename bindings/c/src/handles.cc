#include "bindings/c/src/handles.h"

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a type.
#define HALYARD_C_COUNT_REFERENCES(name)                               \
  name* name##_retain(name* handle) {                                  \
    if (handle != nullptr) ++handle->references;                       \
    return handle;                                                     \
  }                                                                    \
  void name##_release(name* handle) {                                  \
    if (handle != nullptr && --handle->references == 0) delete handle; \
  }
// NOLINTEND(bugprone-macro-parentheses)

HALYARD_C_COUNT_REFERENCES(halyard_bound_plan)
HALYARD_C_COUNT_REFERENCES(halyard_buffer)
HALYARD_C_COUNT_REFERENCES(halyard_command_buffer)
HALYARD_C_COUNT_REFERENCES(halyard_device)
HALYARD_C_COUNT_REFERENCES(halyard_executable)
HALYARD_C_COUNT_REFERENCES(halyard_kernel)
HALYARD_C_COUNT_REFERENCES(halyard_plan)
HALYARD_C_COUNT_REFERENCES(halyard_queue)
HALYARD_C_COUNT_REFERENCES(halyard_semaphore)
