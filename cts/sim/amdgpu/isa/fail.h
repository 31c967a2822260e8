// How the interpreter stops a kernel. The workgroup adds where that happened.

#ifndef HALYARD_CTS_SIM_AMDGPU_ISA_FAIL_H_
#define HALYARD_CTS_SIM_AMDGPU_ISA_FAIL_H_

#include <cstdint>
#include <string>

#include "cts/sim/amdgpu/isa/grid.h"

namespace halyard::sim::amdgpu::isa {

std::string Hex(uint64_t value);

[[noreturn]] void Violation(const std::string& what);
[[noreturn]] void Illegal(const std::string& what);

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_CTS_SIM_AMDGPU_ISA_FAIL_H_
