// Halyard's C API, the stable binary interface of libhalyard.so. Each function does what the C++
// function of the like name does, which has the full description; docs/c-api.md has the rules.

#ifndef HALYARD_C_API_H_
#define HALYARD_C_API_H_

// IWYU pragma: begin_exports
#include "halyard/c/base.h"
#include "halyard/c/device.h"
#include "halyard/c/info.h"
#include "halyard/c/memory_plan.h"
#include "halyard/c/semaphore.h"
#include "halyard/c/work.h"
// IWYU pragma: end_exports

#endif  // HALYARD_C_API_H_
