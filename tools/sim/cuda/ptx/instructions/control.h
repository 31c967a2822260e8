// The handlers that the decoder emits itself, for what is not written as a plain instruction.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_CONTROL_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_CONTROL_H_

#include <optional>
#include <string_view>

#include "tools/sim/cuda/ptx/program.h"

namespace halyard::sim::cuda::ptx {

// Go `offset` instructions on: always, or if the predicate in the first slot is true or false.
const Instruction* Branch(Thread& thread, const Instruction& in);
const Instruction* BranchIf(Thread& thread, const Instruction& in);
const Instruction* BranchUnless(Thread& thread, const Instruction& in);

// Calls the address in the first slot; `offset` indexes the caller's `calls`.
const Instruction* Call(Thread& thread, const Instruction& in);
const Instruction* Return(Thread& thread, const Instruction& in);

// The body of a function that the driver supplies, such as `__assertfail`; null for other names.
Handler FindSystemCall(std::string_view name);

// Sets the first slot to a special register such as `%tid.x`; null for other names.
Handler FindSpecialRegister(std::string_view name);

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_CONTROL_H_
