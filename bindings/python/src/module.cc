// `halyard._core`, whose classes and functions the package exports under its own name.

#include <nanobind/nanobind.h>

#include "bindings/python/src/commands.h"
#include "bindings/python/src/objects.h"

NB_MODULE(_core, module) {
  using namespace halyard::python;

  // Held work may keep Python's objects past the exit, which is no reason to print.
  nb::set_leak_warnings(false);
  WatchInterpreter();

  module.attr("VERSION") = HALYARD_VERSION;
  nb::class_<PyDevice> device(
      module, "Device",
      "One or more physical devices, from `open_device`. Leaving a `with` block closes it.\n\n"
      "An `affinity` is a mask of them. Its lowest bit selects one, and None stands for all.");
  DefineLeases(module);
  DefineScalars(module);
  DefineSemaphores(module);
  DefineBuffers(module);
  DefineReferences(module);
  DefineDevices(module, device);
  DefineImports(device);
  DefineExecutables(module, device);
  DefineRecorders(module, device);
  DefineQueues(module, device);
  DefineMemoryPlans(module);
}
