// What is inside the Python objects that several files use.

#ifndef BINDINGS_PYTHON_SRC_OBJECTS_H_
#define BINDINGS_PYTHON_SRC_OBJECTS_H_

#include <nanobind/nanobind.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "bindings/python/src/interpreter.h"
#include "bindings/python/src/lease.h"
#include "bindings/python/src/scalar.h"
#include "halyard/halyard.h"

namespace halyard::python {

// The physical devices of a `Device`, for what is made from it but must not count as its handle.
using Siblings = std::shared_ptr<const std::vector<DeviceInfo>>;

// The first that the affinity selects. Raises if there is none.
const DeviceInfo& Select(const Siblings& siblings, QueueAffinity affinity);
// An affinity that selects one, from an argument.
QueueAffinity ToSelection(const Siblings& siblings, nb::handle affinity);

struct PyDevice {
  Held<Device> device;
  Siblings siblings;
};

struct PyQueue {
  Held<Queue> queue;
  Siblings siblings;
};

// What all the views of one storage share.
struct Root {
  Siblings siblings;
  bool freed = false;
  // The tensors and memory views that point into it, which `Queue.free` would leave dangling.
  std::atomic<int> exports = 0;
};

struct PyBuffer {
  // The first view of a storage.
  static PyBuffer Of(Buffer buffer, const Siblings& siblings) {
    auto root = std::make_shared<Root>();
    root->siblings = siblings;
    return {Held(std::move(buffer)), std::move(root)};
  }

  Held<Buffer> buffer;
  std::shared_ptr<Root> root;
  Leases leases = {};
};

struct PyKernel {
  Held<Kernel> kernel;
  Siblings siblings;
  // One for each parameter, or none at all. Null where the argument states its own type.
  std::vector<const ScalarType*> types;
};

struct PyCommandBuffer {
  Held<CommandBuffer> commands;
  Leases leases;
};

struct PySemaphore {
  Held<Semaphore> semaphore;
};

struct PyPoint {
  nb::object semaphore;
  uint64_t value;
};

struct PyRef {
  Held<Ref> ref;
  std::string repr;
  Leases leases = {};
};

struct PyIndirect {
  nb::object counts;
};

struct PyStruct {
  std::vector<std::byte> bytes;
  std::vector<uint64_t> offsets;
  nb::object refs;  // A tuple, with one for each offset.
};

// Each adds one part of the module.
void DefineSemaphores(nb::module_& module);
void DefineBuffers(nb::module_& module);
void DefineExecutables(nb::module_& module, nb::class_<PyDevice>& device);
void DefineRecorders(nb::module_& module, nb::class_<PyDevice>& device);
void DefineQueues(nb::module_& module, nb::class_<PyDevice>& device);
void DefineTransfers(nb::class_<PyQueue>& queue);
void DefineImports(nb::class_<PyDevice>& device);
void DefineDevices(nb::module_& module, nb::class_<PyDevice>& device);
void DefineMemoryPlans(nb::module_& module);

// `Buffer::WaitForWrites`, which a signal can interrupt.
absl::Status WaitForWritesInterruptibly(const Buffer& buffer,
                                        absl::Duration timeout = absl::InfiniteDuration());

// `Queue::Finish`, which a signal can interrupt.
absl::Status FinishInterruptibly(const Queue& queue,
                                 absl::Duration timeout = absl::InfiniteDuration());

}  // namespace halyard::python

#endif  // BINDINGS_PYTHON_SRC_OBJECTS_H_
