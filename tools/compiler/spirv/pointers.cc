#include "tools/compiler/spirv/pointers.h"

#include <algorithm>
#include <utility>

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "tools/compiler/spirv/elements.h"
#include "tools/compiler/spirv/error.h"

namespace halyard::compiler {
namespace {

// Returns true if the result of `instruction` is a pointer that it derives from its operands.
bool Derives(const llvm::Instruction& instruction) {
  return instruction.getType()->isPointerTy() &&
         llvm::isa<llvm::GetElementPtrInst, llvm::AddrSpaceCastInst, llvm::FreezeInst,
                   llvm::PHINode, llvm::SelectInst>(instruction);
}

// Returns true if `use` turns a pointer into data.
bool Escapes(const llvm::Use& use) {
  const auto& user = *llvm::cast<llvm::Instruction>(use.getUser());
  if (llvm::isa<llvm::StoreInst>(user)) return use.getOperandNo() == 0;
  if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(user)) return use.getOperandNo() > 0;
  return !Derives(user) && !llvm::isa<llvm::LoadInst, llvm::ICmpInst, llvm::CallInst>(user);
}

// Returns true if `to` grew.
bool Merge(Targets& to, const Targets& from) {
  const bool grew =
      (from.buffer && !to.buffer) || (from.null && !to.null) || (from.is_guess && !to.is_guess);
  to.is_guess |= from.is_guess;
  to.buffer |= from.buffer;
  to.null |= from.null;
  return to.arrays.set_union(from.arrays) || grew;
}

}  // namespace

std::pair<const llvm::Value*, llvm::Type*> AccessOf(const llvm::Instruction& instruction) {
  if (const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction)) {
    return {pointer, llvm::getLoadStoreType(&instruction)};
  }
  return {instruction.getOperand(0), instruction.getOperand(1)->getType()};
}

bool IsShared(const llvm::Value& variable) {
  constexpr unsigned kSharedAddressSpace = 3;
  return llvm::isa<llvm::GlobalVariable>(variable) &&
         variable.getType()->getPointerAddressSpace() == kSharedAddressSpace;
}

Pointers::Pointers(llvm::Function& kernel) : layout_(kernel.getDataLayout()) {
  for (const llvm::Argument& argument : kernel.args()) AddSource(argument);
  for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
    AddSource(instruction);
    for (const llvm::Value* operand : instruction.operands()) AddSource(*operand);
  }
  for (bool grew = true; std::exchange(grew, false);) {
    for (const llvm::Instruction& each : llvm::instructions(kernel)) grew |= Propagate(each);
  }
  ChooseElements(kernel, *this, arrays_);
}

const Targets& Pointers::TargetsOf(const llvm::Value* pointer) const {
  const auto found = targets_.find(pointer);
  return found != targets_.end() ? found->second : anywhere_;
}

void Pointers::AddSource(const llvm::Value& pointer) {
  if (!pointer.getType()->isPointerTy() || targets_.contains(&pointer)) return;
  const auto add_array = [&](Array::Storage storage, uint64_t size_bytes) {
    const auto number = static_cast<uint32_t>(arrays_.size());
    targets_[&pointer].arrays.insert(
        &arrays_.emplace_back(Array{&pointer, storage, number, size_bytes}));
  };
  const auto* argument = llvm::dyn_cast<llvm::Argument>(&pointer);
  if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&pointer)) {
    if (!local->isStaticAlloca()) {
      Refuse(*local, "has an array of variable length, or calls alloca");
    }
    add_array(Array::kLocal, std::max<uint64_t>(*local->getAllocationSize(layout_), 1));
  } else if (IsShared(pointer)) {
    const auto& variable = llvm::cast<llvm::GlobalVariable>(pointer);
    const uint64_t size_bytes = layout_.getTypeAllocSize(variable.getValueType());
    add_array(Array::kShared, variable.isDeclaration() ? 0 : std::max<uint64_t>(size_bytes, 1));
  } else if (argument != nullptr && argument->hasByValAttr()) {
    add_array(Array::kArgument, layout_.getTypeAllocSize(argument->getParamByValType()));
  } else if (const auto* instruction = llvm::dyn_cast<llvm::Instruction>(&pointer)) {
    if (Derives(*instruction)) targets_[&pointer];
  } else {
    targets_[&pointer] = {.buffer = !llvm::isa<llvm::ConstantData>(pointer),
                          .null = llvm::isa<llvm::ConstantPointerNull>(pointer)};
  }
}

bool Pointers::Propagate(const llvm::Instruction& instruction) {
  bool grew = false;
  for (const llvm::Use& use : instruction.operands()) {
    if (!use->getType()->isPointerTy()) continue;
    const Targets from = TargetsOf(use);
    if (Derives(instruction)) grew |= Merge(targets_[&instruction], from);
    if (Escapes(use)) grew |= Merge(anywhere_, from);
  }
  return grew;
}

}  // namespace halyard::compiler
