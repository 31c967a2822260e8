// Rewrites what SPIR-V has no instruction for into simpler IR.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_EXPAND_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_EXPAND_H_

#include "llvm/IR/Function.h"

namespace halyard::compiler {

// Replaces the constant expressions of `function` with instructions, and its intrinsics with plain
// loads, stores and arithmetic where SPIR-V lacks them. Its vector arithmetic must have been split.
void Expand(llvm::Function& function);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_EXPAND_H_
