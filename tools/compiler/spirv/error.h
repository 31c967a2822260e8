// Ends the program with a compile error.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_ERROR_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_ERROR_H_

#include "llvm/ADT/Twine.h"
#include "llvm/IR/Instruction.h"

namespace halyard::compiler {

[[noreturn]] void Fail(const llvm::Twine& message);

// Reports `message` at the innermost line of the user's that `instruction` comes from.
[[noreturn]] void Fail(const llvm::Instruction& instruction, const llvm::Twine& message);

// Reports that `instruction` cannot be translated, because its kernel does `what`.
[[noreturn]] void Refuse(const llvm::Instruction& instruction, const llvm::Twine& what);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_ERROR_H_
