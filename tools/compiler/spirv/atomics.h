// Atomic instructions, fences and barriers, in the Vulkan memory model.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_ATOMICS_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_ATOMICS_H_

#include "llvm/IR/Instruction.h"
#include "tools/compiler/spirv/context.h"

namespace halyard::compiler {

// `instruction` is a fence, or an atomic load, store, update or exchange.
Lanes TranslateAtomic(Context& context, const llvm::Instruction& instruction);

// Makes the invocations of `scope` wait for each other, and see each other's writes.
void EmitBarrier(Context& context, const llvm::Instruction& call, spv::Scope scope);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_ATOMICS_H_
