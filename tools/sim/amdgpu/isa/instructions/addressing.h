// How scalar, flat, global, scratch and buffer instructions find their addresses.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_ADDRESSING_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_ADDRESSING_H_

#include "tools/sim/amdgpu/isa/instruction.h"

namespace halyard::sim::amdgpu::isa {

void ExecuteScalarLoad(Wave& wave, const Instruction& instruction);
void ExecuteScalarBufferLoad(Wave& wave, const Instruction& instruction);
void ExecuteFlat(Wave& wave, const Instruction& instruction);
void ExecuteGlobal(Wave& wave, const Instruction& instruction);
void ExecuteScratch(Wave& wave, const Instruction& instruction);
void ExecuteBuffer(Wave& wave, const Instruction& instruction);

// The first register that a scalar memory instruction writes.
inline unsigned ScalarData(const Instruction& instruction) { return Field(instruction.bits, 6, 7); }

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_ADDRESSING_H_
