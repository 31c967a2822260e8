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
#include <utility>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Function.h"

namespace halyard::compiler {

inline constexpr uint32_t kVectorBytes = 16;

// A variable that is not in a buffer.
struct Array {
  enum Storage : uint8_t { kLocal, kShared, kArgument };

  const llvm::Value* variable;
  Storage storage;
  uint32_t number;      // Its place among the kernel's arrays.
  uint64_t size_bytes;  // 0 for dynamic shared memory.
  // elements.h sets the rest.
  uint32_t element_bytes = 4;          // An integer of 1 to 8 bytes, or a vector of four words.
  uint32_t unit_bytes = kVectorBytes;  // What an offset counts; at most `element_bytes`.
  bool is_copied = false;              // It is an argument that the kernel may assign to.

  bool has_vectors() const { return element_bytes == kVectorBytes; }
};

// Where a pointer may point.
struct Targets {
  llvm::SmallSetVector<Array*, 2> arrays = {};
  bool buffer = false;
  bool null = false;
  bool is_guess = false;  // The pointer comes from memory or from an integer.

  // Returns the array if the pointer is held as an offset, or else null.
  const Array* only() const { return arrays.size() == 1 && !buffer && !null ? arrays[0] : nullptr; }
};

class Pointers {
 public:
  explicit Pointers(llvm::Function& kernel);

  const Targets& TargetsOf(const llvm::Value* pointer) const;

 private:
  void AddSource(const llvm::Value& pointer);
  bool Propagate(const llvm::Instruction& instruction);

  const llvm::DataLayout& layout_;
  std::deque<Array> arrays_;
  llvm::DenseMap<const llvm::Value*, Targets> targets_;
  // The targets of a pointer that comes from memory or from an integer: buffers, and each array
  // whose address goes to one of these.
  Targets anywhere_ = {.buffer = true, .is_guess = true};
};

// Returns the pointer of a load, a store or an atomic update, and the type that it accesses.
std::pair<const llvm::Value*, llvm::Type*> AccessOf(const llvm::Instruction& instruction);

bool IsShared(const llvm::Value& variable);

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_POINTERS_H_
