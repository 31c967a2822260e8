#include "tools/compiler/spirv/instructions.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/IntrinsicInst.h"
#include "tools/compiler/spirv/addresses.h"
#include "tools/compiler/spirv/atomics.h"
#include "tools/compiler/spirv/builtins.h"
#include "tools/compiler/spirv/error.h"
#include "tools/compiler/spirv/floats.h"
#include "tools/compiler/spirv/integers.h"

namespace halyard::compiler {
namespace {

using llvm::Instruction;
namespace Intrinsic = llvm::Intrinsic;

// Returns the function of GLSL that is exactly this intrinsic on floats, or as near as Vulkan has.
GLSLstd450 FloatFunction(Intrinsic::ID id) {
  switch (id) {
    case Intrinsic::fabs:
      return GLSLstd450FAbs;
    case Intrinsic::floor:
      return GLSLstd450Floor;
    case Intrinsic::ceil:
      return GLSLstd450Ceil;
    case Intrinsic::trunc:
      return GLSLstd450Trunc;
    case Intrinsic::rint:
    case Intrinsic::nearbyint:
    case Intrinsic::roundeven:
      return GLSLstd450RoundEven;
    case Intrinsic::sqrt:
      return GLSLstd450Sqrt;
    case Intrinsic::minnum:
    case Intrinsic::minimumnum:
      return GLSLstd450NMin;
    case Intrinsic::maxnum:
    case Intrinsic::maximumnum:
      return GLSLstd450NMax;
    case Intrinsic::fma:
    case Intrinsic::fmuladd:
      return GLSLstd450Fma;
    default:
      return GLSLstd450Bad;
  }
}

class Translator {
 public:
  Translator(Context& context, const Instruction& instruction)
      : context_(context),
        writer_(context.writer),
        instruction_(instruction),
        type_(instruction.getType()) {}

  Lanes Run() {
    if (instruction_.isAtomic()) return TranslateAtomic(context_, instruction_);
    if (instruction_.isCast()) return Cast();
    const unsigned opcode = instruction_.getOpcode();
    if (instruction_.isBinaryOp()) {
      if (type_->isIntegerTy()) return Calculate(opcode, LeftOperand(), IntegerAt(1));
      return Rounded(
          CalculateFloats(opcode, FloatAt(0), FloatAt(1), instruction_.hasAllowReassoc()));
    }
    switch (opcode) {
      case Instruction::Alloca:
        return {writer_.U32(0)};
      case Instruction::Load:
      case Instruction::Store:
        return TranslateAccess(context_, instruction_);
      case Instruction::GetElementPtr:
        return {TranslateOffset(context_, llvm::cast<llvm::GetElementPtrInst>(instruction_))};
      case Instruction::ICmp:
        return {CompareIntegersOrPointers()};
      case Instruction::FCmp:
        return {CompareFloats(llvm::cast<llvm::CmpInst>(instruction_).getPredicate(), FloatAt(0),
                              FloatAt(1))};
      case Instruction::FNeg: {
        const Scalar value = context_.Operand(instruction_, 0);
        if (type_->is16bitFPTy()) return {value ^ Like(value, 0x8000)};
        return {writer_.Op(spv::OpFNegate, value.kind, {value.id})};
      }
      case Instruction::Freeze:
        return Own(0);
      case Instruction::Select: {
        Lanes lanes = Own(1);
        const Lanes others = Own(2);
        const Scalar condition = context_.Operand(instruction_, 0);
        for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = Select(condition, lanes[i], others[i]);
        return lanes;
      }
      case Instruction::ExtractElement:
      case Instruction::ExtractValue: {
        const Lanes whole = Data(0);
        return Lanes(llvm::ArrayRef(whole).slice(FirstLaneOfPart(), LanesIn(type_)));
      }
      case Instruction::InsertElement:
      case Instruction::InsertValue: {
        Lanes whole = Data(0);
        llvm::copy(Data(1), whole.begin() + FirstLaneOfPart());
        return whole;
      }
      case Instruction::Call:
        return Call(llvm::cast<llvm::CallInst>(instruction_));
      default:
        Refuse(instruction_, llvm::Twine("has the instruction ") + instruction_.getOpcodeName());
    }
  }

 private:
  const llvm::Value* At(unsigned index) const { return instruction_.getOperand(index); }
  Lanes Own(unsigned index) { return context_.GetFor(At(index), &instruction_); }
  Lanes Data(unsigned index) { return context_.GetAsData(At(index)); }
  uint32_t BitsIn(llvm::Type* type) const { return context_.layout.getTypeSizeInBits(type); }
  size_t LanesIn(llvm::Type* type) const { return LanesOf(type, context_.layout).size(); }
  Integer IntegerAt(unsigned index) { return {Data(index), BitsIn(At(index)->getType())}; }
  Scalar FloatAt(unsigned index) { return Widen(Data(index)[0], At(index)->getType()); }
  Lanes Rounded(Scalar value) const { return {Round(context_.interface, value, type_)}; }

  // NVIDIA's compiler does not wrap an 8 or 16-bit negation that it widens, so it must not see one.
  Integer LeftOperand() {
    Integer left = IntegerAt(0);
    if (instruction_.getOpcode() == Instruction::Sub && left.bits <= 16 &&
        left.lanes[0].constant == 0u) {
      left.lanes[0] = context_.interface.Hide(left.lanes[0]);
    }
    return left;
  }

  // Returns where the part that the instruction extracts or inserts begins in its first operand.
  size_t FirstLaneOfPart() const {
    llvm::Type* type = At(0)->getType();
    if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) {
      const auto& index = *llvm::cast<llvm::ConstantInt>(At(instruction_.getNumOperands() - 1));
      return index.getLimitedValue(vector->getNumElements() - 1) *
             LanesIn(vector->getElementType());
    }
    const auto* extract = llvm::dyn_cast<llvm::ExtractValueInst>(&instruction_);
    size_t first = 0;
    for (const unsigned index :
         extract != nullptr ? extract->getIndices()
                            : llvm::cast<llvm::InsertValueInst>(instruction_).getIndices()) {
      for (unsigned i = 0; i < index; ++i) {
        first += LanesIn(llvm::ExtractValueInst::getIndexedType(type, i));
      }
      type = llvm::ExtractValueInst::getIndexedType(type, index);
    }
    return first;
  }

  Scalar CompareIntegersOrPointers() {
    const auto& comparison = llvm::cast<llvm::ICmpInst>(instruction_);
    if (const Array* array = context_.ArrayOf(At(0));
        array != nullptr && array == context_.ArrayOf(At(1))) {
      return CompareIntegers(comparison.getSignedPredicate(), {context_.Get(At(0)), 32},
                             {context_.Get(At(1)), 32});
    }
    return CompareIntegers(comparison.getPredicate(), IntegerAt(0), IntegerAt(1));
  }

  Lanes Cast() {
    const unsigned opcode = instruction_.getOpcode();
    const uint32_t bits = BitsIn(type_);
    switch (opcode) {
      case Instruction::AddrSpaceCast:
        return Own(0);
      case Instruction::BitCast:
        return Unpack(Pack(Data(0), LanesOf(At(0)->getType(), context_.layout)),
                      LanesOf(type_, context_.layout));
      case Instruction::FPExt:
      case Instruction::FPTrunc:
        return Rounded(FloatAt(0));
      case Instruction::FPToSI:
      case Instruction::FPToUI: {
        const Kind kind = bits > 32 ? Kind::kU64 : Kind::kU32;
        const spv::Op op = opcode == Instruction::FPToSI ? spv::OpConvertFToS : spv::OpConvertFToU;
        return Convert({{Exact(writer_.Op(op, kind, {FloatAt(0).id}))}, BitsOf(kind)}, bits,
                       /*is_signed=*/false);
      }
      case Instruction::SIToFP:
      case Instruction::UIToFP: {
        const Integer value = IntegerAt(0);
        const bool is_signed = opcode == Instruction::SIToFP;
        const Scalar whole = Convert(value, value.bits > 32 ? 64 : 32, is_signed)[0];
        return Rounded(
            Exact(writer_.Op(is_signed ? spv::OpConvertSToF : spv::OpConvertUToF,
                             type_->isDoubleTy() ? Kind::kF64 : Kind::kF32, {whole.id})));
      }
      default:
        return Convert(IntegerAt(0), bits, /*is_signed=*/opcode == Instruction::SExt);
    }
  }

  Lanes Call(const llvm::CallInst& call) {
    if (call.isInlineAsm()) Refuse(call, "has inline assembly");
    const llvm::Function* callee = call.getCalledFunction();
    if (callee == nullptr) Refuse(call, "calls a function as one of another type");
    if (callee->isIntrinsic()) return CallIntrinsic(call);
    if (const Builtin* builtin = FindBuiltin(callee->getName())) {
      return builtin->translate(context_, call, builtin->code);
    }
    if (callee->hasFnAttribute("dontcall-error")) {
      Fail(call, callee->getFnAttribute("dontcall-error").getValueAsString());
    }
    if (callee->getName() == "__cxa_guard_acquire") {
      Refuse(call, "has a static variable without a constant initializer");
    }
    const char* what = callee->isDeclaration() ? "undefined"
                       : callee->isVarArg()    ? "variadic"
                                               : "recursive";
    Refuse(call, llvm::Twine("calls the ") + what + " function '" +
                     llvm::demangle(callee->getName()) + "'");
  }

  // expand.cc leaves only these, and those on integers only at the widths that SPIR-V has them.
  Lanes CallIntrinsic(const llvm::CallInst& call) {
    const Intrinsic::ID id = call.getIntrinsicID();
    if (const GLSLstd450 function = FloatFunction(id); function != GLSLstd450Bad) {
      Words operands;
      for (unsigned i = 0; i < call.arg_size(); ++i) operands.push_back(FloatAt(i).id);
      const Kind kind = type_->isDoubleTy() ? Kind::kF64 : Kind::kF32;
      const Scalar result = {&writer_, writer_.Glsl(function, writer_.TypeOf(kind), operands),
                             kind};
      return Rounded(id == Intrinsic::fmuladd ? result : Exact(result));
    }
    const auto x = [&] { return Data(0)[0]; };
    switch (id) {
      case Intrinsic::smin:
        return {writer_.Glsl(GLSLstd450SMin, {x(), Data(1)[0]})};
      case Intrinsic::smax:
        return {writer_.Glsl(GLSLstd450SMax, {x(), Data(1)[0]})};
      case Intrinsic::umin:
        return {writer_.Glsl(GLSLstd450UMin, {x(), Data(1)[0]})};
      case Intrinsic::umax:
        return {writer_.Glsl(GLSLstd450UMax, {x(), Data(1)[0]})};
      case Intrinsic::bitreverse:
        return {writer_.Op(spv::OpBitReverse, Kind::kU32, {x().id})};
      case Intrinsic::ctpop:
        return {writer_.Op(spv::OpBitCount, Kind::kU32, {x().id})};
      // These two functions give -1 for a zero.
      case Intrinsic::ctlz:
        return {writer_.U32(31) - writer_.Glsl(GLSLstd450FindUMsb, {x()})};
      case Intrinsic::cttz:
        return {writer_.Glsl(GLSLstd450UMin,
                             {writer_.Glsl(GLSLstd450FindILsb, {x()}), writer_.U32(32)})};
      case Intrinsic::prefetch:
      case Intrinsic::trap:  // The block ends here, and so does the invocation.
        return {};
      default:
        Refuse(call,
               "uses the compiler's builtin for " + Intrinsic::getBaseName(id).split('.').second);
    }
  }

  Context& context_;
  Writer& writer_;
  const Instruction& instruction_;
  llvm::Type* const type_;
};

}  // namespace

Lanes TranslateInstruction(Context& context, const llvm::Instruction& instruction) {
  return Translator(context, instruction).Run();
}

}  // namespace halyard::compiler
