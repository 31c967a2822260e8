// C++ structs as the frozen dataclasses of halyard/_info.py.

#ifndef BINDINGS_PYTHON_SRC_INFO_H_
#define BINDINGS_PYTHON_SRC_INFO_H_

#include <nanobind/nanobind.h>

#include "bindings/python/src/convert.h"
#include "halyard/halyard.h"

namespace halyard::python {

Hint<"halyard._info.DeviceInfo"> Describe(const DeviceInfo& info);
Hint<"halyard._info.DriverInfo"> Describe(const DriverInfo& info);
Hint<"halyard._info.MemoryUse"> Describe(const MemoryUse& use);
Hint<"halyard._info.KernelInfo"> Describe(const KernelInfo& info);
Hint<"halyard._info.ExecutableInfo"> Describe(const ExecutableInfo& info);
Hint<"halyard._info.NativeDevice"> Describe(const NativeDevice& native);
Hint<"halyard._info.NativeBuffer"> Describe(const NativeBuffer& native);
Hint<"halyard._info.NativeWork"> Describe(const NativeWork& work);
Hint<"halyard._info.PlanSummary"> Describe(const PlanSummary& summary);

using MemoryName = Hint<"typing.Literal['device', 'host']">;

MemoryName Describe(Memory memory);
Memory ToMemory(nb::handle name);

}  // namespace halyard::python

#endif  // BINDINGS_PYTHON_SRC_INFO_H_
