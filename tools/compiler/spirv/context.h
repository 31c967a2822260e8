// The state that the parts of one kernel's translation share.

#ifndef HALYARD_TOOLS_COMPILER_SPIRV_CONTEXT_H_
#define HALYARD_TOOLS_COMPILER_SPIRV_CONTEXT_H_

#include <cstdint>
#include <map>
#include <utility>

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/InstrTypes.h"
#include "tools/compiler/spirv/data.h"
#include "tools/compiler/spirv/interface.h"
#include "tools/compiler/spirv/lanes.h"
#include "tools/compiler/spirv/memory.h"
#include "tools/compiler/spirv/pointers.h"
#include "tools/compiler/spirv/program.h"
#include "tools/compiler/spirv/writer.h"

namespace halyard::compiler {

class Context {
 public:
  Context(const Kernel& kernel, uint32_t level, Data& data);

  // Returns the lanes of a constant, an argument, or an instruction that has been translated. A
  // pointer is in the form that its targets give it.
  Lanes Get(const llvm::Value* value);
  // The same, but a pointer is a 64-bit address, as it is in memory and within an aggregate.
  Lanes GetAsData(const llvm::Value* value);
  // Returns `value` in the form that `user` has, which may be a pointer with more targets.
  Lanes GetFor(const llvm::Value* value, const llvm::Value* user);
  Scalar Operand(const llvm::User& user, unsigned index) { return Get(user.getOperand(index))[0]; }
  void Set(const llvm::Value* value, Lanes lanes) { values_[value] = std::move(lanes); }

  // Returns the array in which `value` is an offset, or null if it is held otherwise.
  const Array* ArrayOf(const llvm::Value* value) const {
    return value->getType()->isPointerTy() ? pointers.TargetsOf(value).only() : nullptr;
  }

  // Emits `access` for each place that `pointer` may be, and returns what the right one gives.
  Lanes Visit(const llvm::Value* pointer, llvm::function_ref<Lanes(const Place&)> access) {
    return memory.Visit(pointers.TargetsOf(pointer), Get(pointer)[0], access);
  }

  const llvm::DataLayout& layout;
  const Pointers pointers;
  Writer writer;
  Interface interface;
  Memory memory;
  const llvm::Instruction* current = nullptr;  // The one that is being translated.
  // The arrays of cooperative matrices, by the variable that names them and by their `TileType`.
  std::map<std::pair<const Array*, uint32_t>, Id> tiles;

 private:
  Lanes GetConstant(const llvm::Constant& constant);

  Data& data_;
  llvm::DenseMap<const llvm::Value*, Lanes> values_;
};

}  // namespace halyard::compiler

#endif  // HALYARD_TOOLS_COMPILER_SPIRV_CONTEXT_H_
