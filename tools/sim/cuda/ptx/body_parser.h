// The syntax of a function's body.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_BODY_PARSER_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_BODY_PARSER_H_

#include "tools/sim/cuda/ptx/assembler.h"
#include "tools/sim/cuda/ptx/declaration.h"
#include "tools/sim/cuda/ptx/lexer.h"

namespace halyard::sim::cuda::ptx {

// Reads from after the opening brace to the closing one, which closes the assembler's only scope.
void ParseBody(Lexer& lexer, ModuleScope& module, Assembler& assembler);

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_BODY_PARSER_H_
