// How LLVM's values are held as scalars.
//
// A vector, an array or a struct is the lanes of its elements, in order. An integer of up to 64
// bits is one lane, zero-extended, and a wider one has a lane for each 32 bits. A half or a
// bfloat16 is its bits in a 32-bit lane. A pointer is a 64-bit address, except as pointers.h says.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_LANES_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_LANES_H_

#include <cstdint>

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/Type.h"
#include "tools/compiler/spirv/writer.h"

namespace halyard::compiler {

using Lanes = llvm::SmallVector<Scalar, 2>;

struct Lane {
  Kind kind;
  uint32_t bits;
  uint64_t offset_bits;  // In the value as memory holds it.
};

llvm::SmallVector<Lane, 2> LanesOf(llvm::Type* type, const llvm::DataLayout& layout);

// The bytes of a value as 32-bit words. What the last word has beyond them is unspecified.
using Image = llvm::SmallVector<Scalar, 4>;

// Returns the `bits` at `offset_bits` of `image`, zero-extended. There are at most 32.
Scalar ReadBits(llvm::ArrayRef<Scalar> image, uint64_t offset_bits, uint32_t bits);
// Sets the `bits` at `offset_bits` of `image`, which are zeros so far, to a zero-extended `value`.
void WriteBits(Image& image, uint64_t offset_bits, uint32_t bits, Scalar value);

Image Pack(llvm::ArrayRef<Scalar> values, llvm::ArrayRef<Lane> lanes);
Lanes Unpack(llvm::ArrayRef<Scalar> image, llvm::ArrayRef<Lane> lanes);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_LANES_H_
