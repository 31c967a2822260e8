// Loads and stores in buffers, and in the arrays that stand for all other variables.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_MEMORY_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_MEMORY_H_

#include <cstdint>
#include <map>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "tools/compiler/spirv/interface.h"
#include "tools/compiler/spirv/lanes.h"
#include "tools/compiler/spirv/pointers.h"
#include "tools/compiler/spirv/writer.h"

namespace halyard::compiler {

// A pointer whose variable is known.
struct Place {
  const Array* array;  // Null for a buffer.
  Scalar position;     // The address in a buffer, or the offset in an array.
  uint32_t unit_bytes = 1;

  bool is_private() const { return array != nullptr && array->storage != Array::kShared; }
};

struct Access {
  uint64_t size_bytes = 0;
  uint64_t alignment = 1;
  bool is_volatile = false;
  bool is_constant = false;  // Nothing writes the memory while the kernel runs.
};

// An integer or a vector that SPIR-V can point to, and where some bytes are in it.
struct Element {
  Id pointer;
  uint32_t bytes;
  Scalar shift_bits;

  Kind kind() const { return bytes == sizeof(uint64_t) ? Kind::kU64 : Kind::kU32; }
};

class Memory {
 public:
  // If the kernel `synchronizes`, other invocations may see what it accesses.
  Memory(Writer& writer, Interface& interface, bool synchronizes)
      : writer_(writer), interface_(interface), synchronizes_(synchronizes) {}

  // Returns the 64-bit form of an offset in `array`.
  static Scalar AddressOf(const Array& array, Scalar offset);

  // Emits `access` for each place that `pointer` may be, and returns what the right one gives.
  Lanes Visit(const Targets& targets, Scalar pointer,
              llvm::function_ref<Lanes(const Place&)> access);

  Image Load(const Place& place, const Access& access);
  void Store(const Place& place, const Access& access, const Image& image);

  // Returns the integer that holds the byte `at` bytes after `place`, which has this `alignment`.
  // In a buffer, that is a word or, if `wide`, two.
  Element Locate(const Place& place, uint64_t alignment, uint64_t at = 0, bool wide = false);
  // The same for an array's whole element, which may be a vector. A buffer counts as an array of
  // words, which cooperative matrices need for their stride.
  Element ElementAt(const Place& place, uint64_t alignment, uint64_t at = 0);

  // Returns the memory operands of an instruction that reads or writes at `place`.
  Words Operands(const Place& place, const Access& access, bool writes);

  // Returns a pointer to a value of `type` in a buffer.
  Id BufferPointer(Scalar address, Id type, bool is_constant = false);

  // Returns the scope of the invocations that can reach `place`.
  Id ScopeOf(const Place& place);

 private:
  Id VariableOf(const Array& array);
  std::pair<Scalar, Scalar> IndexAndShift(const Place& place, uint64_t alignment, uint64_t at);
  Scalar LoadPiece(const Place& place, const Access& access, uint64_t at, uint32_t bytes);
  Id WholePointer(const Place& place, const Access& access, uint64_t at, uint32_t bytes);
  void StorePiece(const Place& place, const Access& access, uint64_t at, uint32_t bytes,
                  Scalar value);
  Id ElementType(const Array& array);

  Writer& writer_;
  Interface& interface_;
  const bool synchronizes_;
  llvm::DenseMap<const Array*, Id> variables_;
  Id words_block_ = 0;
  std::map<Id, Id> constant_blocks_;  // By the type of their member.
};

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_MEMORY_H_
