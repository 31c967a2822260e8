// LLVM's integer instructions, at any width.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_INTEGERS_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_INTEGERS_H_

#include <cstdint>

#include "llvm/IR/InstrTypes.h"
#include "tools/compiler/spirv/lanes.h"

namespace halyard::compiler {

// An integer as lanes.h holds it.
struct Integer {
  Lanes lanes;
  uint32_t bits;
};

// `opcode` is that of an LLVM binary operator. Division is for at most 64 bits.
Lanes Calculate(unsigned opcode, const Integer& a, const Integer& b);

Scalar CompareIntegers(llvm::CmpInst::Predicate predicate, const Integer& a, const Integer& b);

// Extends or truncates `value` to `bits`.
Lanes Convert(const Integer& value, uint32_t bits, bool is_signed);

// Returns an integer of at most 64 bits, with its sign in the rest of its lane.
Scalar SignExtend(const Integer& value);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_INTEGERS_H_
