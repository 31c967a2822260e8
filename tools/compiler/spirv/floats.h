// LLVM's floating-point instructions. Halves and bfloat16s are computed as floats, and rounded.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_FLOATS_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_FLOATS_H_

#include <cstdint>

#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Type.h"
#include "tools/compiler/spirv/interface.h"
#include "tools/compiler/spirv/writer.h"

namespace halyard::compiler {

// Returns the float or the double that a lane of `type` stands for.
Scalar Widen(Scalar lane, const llvm::Type* type);

// Rounds a float or a double to the nearest number of `type`.
Scalar Round(Interface& interface, Scalar value, const llvm::Type* type);

// `opcode` is that of an LLVM binary operator. Unless it `may_reassociate`, the vendor's compiler
// has to keep the operation as it is.
Scalar CalculateFloats(unsigned opcode, Scalar a, Scalar b, bool may_reassociate);

Scalar CompareFloats(llvm::CmpInst::Predicate predicate, Scalar a, Scalar b);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_FLOATS_H_
