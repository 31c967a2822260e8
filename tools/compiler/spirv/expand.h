// Rewrites what SPIR-V has no instruction for into simpler IR.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_EXPAND_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_EXPAND_H_

#include "llvm/IR/Function.h"

namespace halyard::compiler {

// Replaces the intrinsics and wide divisions of `function` that SPIR-V lacks with plain loads,
// stores and arithmetic. Its vector arithmetic must have been split.
void ExpandIntrinsics(llvm::Function& function);

// Replaces constant expressions with instructions. Most of LLVM's passes would fold them back.
void ExpandConstants(llvm::Function& function);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_EXPAND_H_
