#include "tools/compiler/spirv/addresses.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Operator.h"
#include "tools/compiler/spirv/integers.h"

namespace halyard::compiler {
namespace {

// Returns an index as a signed integer of `bits`.
Scalar IndexOf(Context& context, const llvm::Value* index, uint32_t bits) {
  return Convert({context.Get(index), index->getType()->getIntegerBitWidth()}, bits,
                 /*is_signed=*/true)[0];
}

// Returns true if nothing writes what `load` reads while the kernel runs.
bool ReadsConstant(const llvm::LoadInst& load) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(load.getPointerOperand(), objects);
  return load.isSimple() && llvm::all_of(objects, [](const llvm::Value* object) {
           if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(object)) {
             return variable->isConstant();
           }
           const auto* argument = llvm::dyn_cast<llvm::Argument>(object);
           return argument != nullptr && argument->hasNoAliasAttr() && argument->onlyReadsMemory();
         });
}

}  // namespace

Scalar TranslateOffset(Context& context, const llvm::GetElementPtrInst& step) {
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> scales;
  llvm::APInt offset(64, 0);
  step.collectOffset(context.layout, 64, scales, offset);
  const Array* array = context.ArrayOf(&step);
  const int64_t unit_bytes = array != nullptr ? array->unit_bytes : 1;
  Scalar position = context.GetFor(step.getPointerOperand(), &step)[0];
  for (const auto& [index, scale] : scales) {
    position = position +
               IndexOf(context, index, BitsOf(position.kind)) * (scale.getSExtValue() / unit_bytes);
  }
  return position + offset.getSExtValue() / unit_bytes;
}

Lanes TranslateAccess(Context& context, const llvm::Instruction& instruction) {
  llvm::Type* type = llvm::getLoadStoreType(&instruction);
  const auto lanes = LanesOf(type, context.layout);
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  const Access access = {.size_bytes = context.layout.getTypeStoreSize(type),
                         .alignment = llvm::getLoadStoreAlignment(&instruction).value(),
                         .is_volatile = instruction.isVolatile(),
                         .is_constant = load != nullptr && ReadsConstant(*load)};
  if (load != nullptr) {
    const auto read = [&](const Place& place) {
      Lanes words(context.memory.Load(place, access));
      // NVIDIA's compiler merges the loads of four 16-bit elements, and may then lose the high half
      // of a 64-bit value that is made of them.
      if (place.array != nullptr && place.array->element_bytes == 2 &&
          llvm::any_of(lanes, [](const Lane& lane) { return lane.bits > 16; })) {
        for (Scalar& word : words) word = context.interface.Hide(word);
      }
      return words;
    };
    return Unpack(context.Visit(load->getPointerOperand(), read), lanes);
  }
  Image image = Pack(context.GetAsData(instruction.getOperand(0)), lanes);
  image.resize(llvm::divideCeil(access.size_bytes, 4), context.writer.U32(0));
  return context.Visit(instruction.getOperand(1), [&](const Place& place) {
    context.memory.Store(place, access, image);
    return Lanes();
  });
}

}  // namespace halyard::compiler
