// The whole public API of Halyard. docs/api.md has the rules that span several classes.
//
// Every class but `Recorder` is a cheap, copyable, thread-safe handle, and handles may be released
// in any order. A default-constructed handle is empty: its fallible calls give InvalidArgument.
// A `label` is any text, by which errors and traces name an object.

#ifndef HALYARD_HALYARD_H_
#define HALYARD_HALYARD_H_

// IWYU pragma: begin_exports
#include "halyard/affinity.h"
#include "halyard/arguments.h"
#include "halyard/buffer.h"
#include "halyard/command_buffer.h"
#include "halyard/device.h"
#include "halyard/device_info.h"
#include "halyard/executable.h"
#include "halyard/launch.h"
#include "halyard/memory_plan.h"
#include "halyard/native.h"
#include "halyard/queue.h"
#include "halyard/ref.h"
#include "halyard/reflection.h"
#include "halyard/registry.h"
#include "halyard/scalar.h"
#include "halyard/semaphore.h"
#include "halyard/status_macros.h"
// IWYU pragma: end_exports

#endif  // HALYARD_HALYARD_H_
