#include "tools/compiler/spirv/pointers.h"

#include <algorithm>
#include <bit>

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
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
  const bool grew = (from.buffer && !to.buffer) || (from.null && !to.null);
  to.buffer |= from.buffer;
  to.null |= from.null;
  return to.arrays.set_union(from.arrays) || grew;
}

// Lowers `bytes`, a power of two, until it divides `multiple`.
void Divide(uint32_t& bytes, uint64_t multiple) { bytes = llvm::MinAlign(bytes, multiple); }

}  // namespace

uint32_t ArgumentElementBytes(uint64_t size_bytes, uint64_t alignment) {
  return llvm::MinAlign(llvm::MinAlign(size_bytes, alignment), sizeof(uint32_t));
}

bool IsShared(const llvm::Value& variable) {
  constexpr unsigned kSharedAddressSpace = 3;
  return llvm::isa<llvm::GlobalVariable>(variable) &&
         variable.getType()->getPointerAddressSpace() == kSharedAddressSpace;
}

Pointers::Pointers(const llvm::Function& kernel) : layout_(kernel.getDataLayout()) {
  for (const llvm::Argument& argument : kernel.args()) AddSource(argument);
  for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
    AddSource(instruction);
    for (const llvm::Value* operand : instruction.operands()) AddSource(*operand);
  }
  for (bool grew = true; std::exchange(grew, false);) {
    for (const llvm::Instruction& each : llvm::instructions(kernel)) grew |= Propagate(each);
  }
  for (const llvm::Instruction& instruction : llvm::instructions(kernel)) Measure(instruction);
  for (const llvm::Instruction& instruction : llvm::instructions(kernel)) MeasureWrite(instruction);
  // An atomic needs an element of its own size, whatever that costs narrower stores.
  for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (!llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) continue;
    const uint32_t bytes = layout_.getTypeStoreSize(instruction.getOperand(1)->getType());
    for (Array* array : TargetsOf(instruction.getOperand(0)).arrays) {
      array->element_bytes = std::max({array->element_bytes, bytes, 4u});
    }
  }
  for (Array& array : arrays_) {
    if (array.storage == Array::kArgument && !array.may_be_written) {
      const auto& argument = *llvm::cast<llvm::Argument>(array.variable);
      array.element_bytes =
          ArgumentElementBytes(array.size_bytes, argument.getPointerAlignment(layout_).value());
    }
    Divide(array.unit_bytes, array.element_bytes);
  }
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
    const std::optional<llvm::TypeSize> size_bytes = local->getAllocationSize(layout_);
    if (!size_bytes) Refuse(*local, "has a local array whose length is not a constant");
    add_array(Array::kLocal, std::max<uint64_t>(*size_bytes, 1));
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

// Finds the unit in which all of an array's offsets are whole numbers.
void Pointers::Measure(const llvm::Instruction& instruction) {
  const auto* step = llvm::dyn_cast<llvm::GEPOperator>(&instruction);
  if (step == nullptr || TargetsOf(step).only() == nullptr) return;
  uint32_t& unit_bytes = TargetsOf(step).arrays[0]->unit_bytes;
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> scales;
  llvm::APInt offset(64, 0);
  step->collectOffset(layout_, 64, scales, offset);
  Divide(unit_bytes, offset.getZExtValue());
  for (const auto& [index, scale] : scales) Divide(unit_bytes, scale.getZExtValue());
}

void Pointers::MeasureWrite(const llvm::Instruction& instruction) {
  const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  if (store == nullptr && !llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) {
    return;
  }
  const Targets& targets = TargetsOf(instruction.getOperand(store != nullptr ? 1 : 0));
  for (Array* array : targets.arrays) {
    array->may_be_written = true;
    if (store == nullptr || array->storage != Array::kShared) continue;
    const uint64_t unit_bytes = targets.only() != nullptr ? array->unit_bytes : 1;
    Divide(array->element_bytes, std::max(store->getAlign().value(), unit_bytes));
    Divide(array->element_bytes, layout_.getTypeStoreSize(store->getValueOperand()->getType()));
  }
}

}  // namespace halyard::compiler
