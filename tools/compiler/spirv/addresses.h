// LLVM's address arithmetic, loads and stores.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_ADDRESSES_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_ADDRESSES_H_

#include "llvm/IR/Instructions.h"
#include "tools/compiler/spirv/context.h"

namespace halyard::compiler {

Scalar TranslateOffset(Context& context, const llvm::GetElementPtrInst& step);

// `instruction` is a load or a store that is not atomic.
Lanes TranslateAccess(Context& context, const llvm::Instruction& instruction);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_ADDRESSES_H_
