#include "tools/compiler/spirv/context.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "tools/compiler/spirv/builtins.h"

namespace halyard::compiler {
namespace {

bool UsesData(const llvm::Instruction& instruction) {
  return llvm::any_of(instruction.operands(), [](const llvm::Value* operand) {
    return llvm::isa<llvm::GlobalVariable>(operand) && !IsShared(*operand);
  });
}

bool Synchronizes(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr) return instruction.isAtomic();
  const Builtin* builtin = FindBuiltin(call->getCalledOperand()->getName());
  return builtin != nullptr && builtin->effect == Effect::kSynchronizes;
}

}  // namespace

Context::Context(const Kernel& kernel, uint32_t level, Data& data)
    : layout(kernel.function->getDataLayout()),
      pointers(*kernel.function),
      writer(level),
      interface(writer, kernel, llvm::any_of(llvm::instructions(*kernel.function), UsesData)),
      memory(writer, interface, llvm::any_of(llvm::instructions(*kernel.function), Synchronizes)),
      data_(data) {}

Lanes Context::Get(const llvm::Value* value) {
  if (const auto found = values_.find(value); found != values_.end()) return found->second;
  if (ArrayOf(value) != nullptr) return {writer.U32(0)};  // It is the variable itself.
  if (const auto* constant = llvm::dyn_cast<llvm::Constant>(value)) return GetConstant(*constant);
  return values_[value] = interface.Load(*llvm::cast<llvm::Argument>(value));
}

Lanes Context::GetAsData(const llvm::Value* value) {
  const Array* array = ArrayOf(value);
  return array != nullptr ? Lanes{Memory::AddressOf(*array, Get(value)[0])} : Get(value);
}

Lanes Context::GetFor(const llvm::Value* value, const llvm::Value* user) {
  if (ArrayOf(user) == nullptr) return GetAsData(value);
  return ArrayOf(value) != nullptr ? Get(value) : Lanes{writer.U32(0)};  // The value is undefined.
}

Lanes Context::GetConstant(const llvm::Constant& constant) {
  if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&constant)) {
    return {interface.data_address() + data_.OffsetOf(*variable, current)};
  }
  Lanes lanes;
  if (constant.getType()->isAggregateType() || constant.getType()->isVectorTy()) {
    const bool is_empty = llvm::isa<llvm::UndefValue>(constant) || constant.isNullValue();
    for (unsigned i = 0; !is_empty && constant.getAggregateElement(i) != nullptr; ++i) {
      lanes.append(GetConstant(*constant.getAggregateElement(i)));
    }
    if (!is_empty) return lanes;
  }
  llvm::APInt bits;
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&constant)) {
    bits = integer->getValue();
  }
  if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&constant)) {
    bits = real->getValueAPF().bitcastToAPInt();
  }
  for (const Lane& lane : LanesOf(constant.getType(), layout)) {
    const uint64_t part =
        bits.isZero() ? 0 : bits.extractBitsAsZExtValue(lane.bits, lane.offset_bits);
    lanes.push_back(writer.Constant(lane.kind, part));
  }
  return lanes;
}

}  // namespace halyard::compiler
