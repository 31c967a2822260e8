// How the interpreter stops a kernel. The workgroup adds where that happened.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_FAIL_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_FAIL_H_

#include "tools/sim/amdgpu/isa/grid.h"
#include "tools/sim/text.h"

namespace halyard::sim::amdgpu::isa {

template <typename... Parts>
[[noreturn]] void Violation(const Parts&... parts) {
  throw Fault(Fault::Kind::kViolation, Text(parts...));
}

template <typename... Parts>
[[noreturn]] void Illegal(const Parts&... parts) {
  throw Fault(Fault::Kind::kIllegalInstruction, Text(parts...));
}

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_FAIL_H_
