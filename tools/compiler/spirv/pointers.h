// Finds which variables each pointer of a kernel may point into.
//
// SPIR-V has addresses only for buffers. Every other variable becomes an array of integers, which
// lets any type be read at any offset. A pointer that can only be into one such array is held as a
// 32-bit offset. Any other is held as a 64-bit address, in which an array has a range that no
// buffer can have, and an access through it branches on that range.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_POINTERS_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_POINTERS_H_

#include <cstdint>
#include <deque>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Function.h"

namespace halyard::compiler {

// A variable that is not in a buffer.
struct Array {
  enum Storage : uint8_t { kLocal, kShared, kArgument };

  const llvm::Value* variable;
  Storage storage;
  uint32_t number;      // Its place among the kernel's arrays.
  uint64_t size_bytes;  // 0 for dynamic shared memory.
  // Stores to shared memory must not touch other bytes, so the narrowest of them decides.
  uint32_t element_bytes = 4;
  uint32_t unit_bytes = 4;  // What an offset counts; at most `element_bytes`.
  bool may_be_written = false;
};

// Where a pointer may point.
struct Targets {
  llvm::SmallSetVector<Array*, 2> arrays = {};
  bool buffer = false;
  bool null = false;

  // Returns the array if the pointer is held as an offset, or else null.
  const Array* only() const { return arrays.size() == 1 && !buffer && !null ? arrays[0] : nullptr; }
};

class Pointers {
 public:
  explicit Pointers(const llvm::Function& kernel);

  const Targets& TargetsOf(const llvm::Value* pointer) const;

 private:
  void AddSource(const llvm::Value& pointer);
  bool Propagate(const llvm::Instruction& instruction);
  void Measure(const llvm::Instruction& instruction);
  void MeasureWrite(const llvm::Instruction& instruction);

  const llvm::DataLayout& layout_;
  std::deque<Array> arrays_;
  llvm::DenseMap<const llvm::Value*, Targets> targets_;
  // The targets of a pointer that comes from memory or from an integer: buffers, and each array
  // whose address goes to one of these.
  Targets anywhere_ = {.buffer = true};
};

// Returns the element size with which the argument block holds a value that is no number.
uint32_t ArgumentElementBytes(uint64_t size_bytes, uint64_t alignment);

bool IsShared(const llvm::Value& variable);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_POINTERS_H_
