// Translates one LLVM instruction that is neither a phi nor a terminator.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_INSTRUCTIONS_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_INSTRUCTIONS_H_

#include "llvm/IR/Instruction.h"
#include "tools/compiler/spirv/context.h"

namespace halyard::compiler {

Lanes TranslateInstruction(Context& context, const llvm::Instruction& instruction);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_INSTRUCTIONS_H_
