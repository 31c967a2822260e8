#include "tools/compiler/spirv/expand.h"

#include <algorithm>

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/IntegerDivision.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

namespace halyard::compiler {
namespace {

using llvm::APInt;
using llvm::Value;
namespace Intrinsic = llvm::Intrinsic;

constexpr uint64_t kMaxUnrolledBytes = 256;

class Expander : private llvm::IRBuilder<> {
 public:
  explicit Expander(llvm::IntrinsicInst& call)
      : IRBuilder(&call), call_(call), type_(call.getType()) {}

  // Returns false if the call is left as it is.
  bool Run() {
    if (auto* transfer = llvm::dyn_cast<llvm::MemIntrinsic>(&call_)) {
      ExpandTransfer(*transfer);
    } else if (Value* value = Replacement()) {
      if (!type_->isVoidTy()) call_.replaceAllUsesWith(value);
    } else if (!call_.isAssumeLikeIntrinsic() || !call_.use_empty()) {
      return false;
    }
    call_.eraseFromParent();
    return true;
  }

 private:
  Value* Operand(unsigned index) const { return call_.getArgOperand(index); }
  static unsigned BitsIn(const Value* value) { return value->getType()->getScalarSizeInBits(); }
  static Value* Number(const Value* like, int64_t value) {
    return llvm::ConstantInt::get(like->getType(), value, /*IsSigned=*/true,
                                  /*ImplicitTrunc=*/true);
  }
  Value* AsInteger(Value* real) { return CreateBitCast(real, getIntNTy(BitsIn(real))); }
  Value* Unary(Intrinsic::ID id, Value* value) { return CreateUnaryIntrinsic(id, value); }
  Value* Pair(Value* first, Value* second) {
    return CreateInsertValue(CreateInsertValue(llvm::PoisonValue::get(type_), first, 0), second, 1);
  }

  // Keeps NVIDIA's compiler from turning an expansion back into its intrinsic. In 580.178 it
  // refuses a three-way comparison or a checked product in a kernel that also divides 64-bit
  // numbers. It saturates 64-bit integers at 32 bits, and counts the bits of a narrow one after a
  // sign extension.
  Value* Hide(Value* integer) {
    const llvm::FunctionCallee hide =
        call_.getModule()->getOrInsertFunction("halyard_vulkan_hide", getInt32Ty(), getInt32Ty());
    llvm::CallInst* zero = CreateCall(hide, getInt32(0));
    zero->setDoesNotAccessMemory();
    return CreateXor(integer, CreateZExtOrTrunc(zero, integer->getType()));
  }

  Value* Replacement() {
    if (llvm::isa<llvm::BinaryOpIntrinsic>(call_)) return CheckedArithmetic();
    if (call_.getCalledFunction()->getName().starts_with("llvm.vector.reduce.")) return Reduce();
    switch (call_.getIntrinsicID()) {
      case Intrinsic::abs:
        return CreateBinaryIntrinsic(Intrinsic::smax, Operand(0), CreateNeg(Operand(0)));
      case Intrinsic::smin:
      case Intrinsic::smax:
      case Intrinsic::umin:
      case Intrinsic::umax: {
        if (BitsIn(&call_) == 32 || BitsIn(&call_) == 64) return nullptr;
        const auto predicate = llvm::cast<llvm::MinMaxIntrinsic>(call_).getPredicate();
        return CreateSelect(CreateICmp(predicate, Operand(0), Operand(1)), Operand(0), Operand(1));
      }
      case Intrinsic::scmp:
      case Intrinsic::ucmp: {
        const auto less = llvm::cast<llvm::CmpIntrinsic>(call_).getLTPredicate();
        return CreateSub(Hide(CreateZExt(CreateICmp(less, Operand(1), Operand(0)), type_)),
                         CreateZExt(CreateICmp(less, Operand(0), Operand(1)), type_));
      }
      case Intrinsic::fshl:
      case Intrinsic::fshr:
        return FunnelShift();
      case Intrinsic::bswap:
        return Reverse(8, [](Value* byte) { return byte; });
      case Intrinsic::bitreverse:
        if (BitsIn(&call_) == 32) return nullptr;
        return Reverse(32, [&](Value* word) { return Unary(Intrinsic::bitreverse, word); });
      case Intrinsic::ctpop:
      case Intrinsic::ctlz:
      case Intrinsic::cttz:
        return BitsIn(&call_) == 32 ? nullptr : CountBits();
      case Intrinsic::masked_load:
      case Intrinsic::masked_store:
        return AccessLanes();
      case Intrinsic::ptrmask:
        return CreateIntToPtr(CreateAnd(CreatePtrToInt(Operand(0), getInt64Ty()), Operand(1)),
                              type_);
      case Intrinsic::canonicalize:
      case Intrinsic::arithmetic_fence:
      case Intrinsic::launder_invariant_group:
        return Operand(0);
      case Intrinsic::copysign: {
        const APInt sign = APInt::getSignMask(BitsIn(&call_));
        return CreateBitCast(CreateOr(CreateAnd(AsInteger(Operand(0)), ~sign),
                                      CreateAnd(AsInteger(Operand(1)), sign)),
                             type_);
      }
      case Intrinsic::round: {
        llvm::APFloat almost_half(type_->getFltSemantics(), "0.5");
        almost_half.next(/*nextDown=*/true);
        Value* step = CreateCopySign(llvm::ConstantFP::get(type_, almost_half), Operand(0));
        return Unary(Intrinsic::trunc, CreateFAdd(Operand(0), step));
      }
      case Intrinsic::lrint:
      case Intrinsic::llrint:
        return CreateFPToSI(Unary(Intrinsic::rint, Operand(0)), type_);
      case Intrinsic::lround:
      case Intrinsic::llround:
        return CreateFPToSI(Unary(Intrinsic::round, Operand(0)), type_);
      case Intrinsic::minimum:
      case Intrinsic::maximum:
        return OrderedExtreme();
      case Intrinsic::is_fpclass:
        return IsInClasses();
      default:
        return nullptr;
    }
  }

  // Expands a load or a store with a constant mask, which the vectorizer makes of one with gaps.
  Value* AccessLanes() {
    const unsigned pointer = call_.getIntrinsicID() == Intrinsic::masked_store ? 1 : 0;
    const auto* mask = llvm::dyn_cast<llvm::Constant>(Operand(pointer + 1));
    if (mask == nullptr) return nullptr;
    Value* vector = Operand(pointer == 1 ? 0 : 2);
    llvm::Type* type = vector->getType()->getScalarType();
    for (unsigned i = 0; const llvm::Constant* is_set = mask->getAggregateElement(i); ++i) {
      if (!is_set->isOneValue()) continue;
      const llvm::Align alignment =
          llvm::commonAlignment(call_.getParamAlign(pointer).valueOrOne(),
                                i * call_.getDataLayout().getTypeAllocSize(type));
      Value* address = CreateConstGEP1_32(type, Operand(pointer), i);
      if (pointer == 1) {
        CreateAlignedStore(CreateExtractElement(vector, i), address, alignment);
      } else {
        vector = CreateInsertElement(vector, CreateAlignedLoad(type, address, alignment), i);
      }
    }
    return vector;
  }

  // Combines the lanes of the last operand in order, after the first operand if there are two.
  Value* Reduce() {
    const Intrinsic::ID id = call_.getIntrinsicID();
    const unsigned opcode = llvm::getArithmeticReductionInstruction(id);
    Value* vector = Operand(call_.arg_size() - 1);
    Value* result = call_.arg_size() == 2 ? Operand(0) : nullptr;
    for (uint64_t i = 0; i < llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
         ++i) {
      Value* lane = CreateExtractElement(vector, i);
      if (result == nullptr) {
        result = lane;
      } else if (llvm::Instruction::isBinaryOp(opcode)) {
        result = CreateBinOp(static_cast<llvm::Instruction::BinaryOps>(opcode), result, lane);
      } else {
        result = CreateBinaryIntrinsic(llvm::getMinMaxReductionIntrinsicOp(id), result, lane);
      }
    }
    return result;
  }

  // Expands an operation that reports an overflow, or that saturates.
  Value* CheckedArithmetic() {
    const auto& operation = llvm::cast<llvm::BinaryOpIntrinsic>(call_);
    const llvm::Instruction::BinaryOps opcode = operation.getBinaryOp();
    const bool is_signed = operation.isSigned();
    Value *a = Operand(0), *b = Operand(1), *result = CreateBinOp(opcode, a, b);
    const unsigned bits = BitsIn(a);
    if (llvm::isa<llvm::SaturatingInst>(call_) && bits != 32) result = Hide(result);
    Value* overflows = nullptr;
    if (opcode == llvm::Instruction::Mul) {
      const auto wide = [&](Value* x) { return CreateIntCast(x, getIntNTy(2 * bits), is_signed); };
      overflows = CreateICmpNE(Hide(CreateMul(wide(a), wide(b))), wide(result));
    } else if (is_signed) {
      // This goes by the signs, since Mesa 22.3 gets `b > 0` wrong for a widened zero.
      Value* other = CreateXor(opcode == llvm::Instruction::Add ? result : a, b);
      overflows = CreateIsNeg(CreateAnd(CreateXor(result, a), other));
    } else {
      overflows = CreateICmpULT(opcode == llvm::Instruction::Add ? result : a, b);
    }
    if (llvm::isa<llvm::WithOverflowInst>(call_)) return Pair(result, overflows);
    Value* limit = is_signed ? CreateXor(CreateAShr(result, bits - 1), APInt::getSignMask(bits))
                             : Number(a, opcode == llvm::Instruction::Add ? -1 : 0);
    return CreateSelect(overflows, limit, result);
  }

  Value* FunnelShift() {
    Value *high = Operand(0), *low = Operand(1);
    Value* amount = CreateURem(Operand(2), Number(high, BitsIn(high)));
    // The other operand moves in two steps, since a shift by the whole width is undefined.
    Value* rest = CreateSub(Number(high, BitsIn(high) - 1), amount);
    if (call_.getIntrinsicID() == Intrinsic::fshl) {
      return CreateOr(CreateShl(high, amount), CreateLShr(CreateLShr(low, 1), rest));
    }
    return CreateOr(CreateLShr(low, amount), CreateShl(CreateShl(high, 1), rest));
  }

  // Returns the operand's pieces of `width` bits, lowest first, filled up with zeros.
  llvm::SmallVector<Value*> Pieces(unsigned width) {
    llvm::SmallVector<Value*> pieces;
    for (unsigned at = 0; at < BitsIn(&call_); at += width) {
      pieces.push_back(CreateZExtOrTrunc(CreateLShr(Operand(0), at), getIntNTy(width)));
    }
    return pieces;
  }

  Value* Reverse(unsigned width, llvm::function_ref<Value*(Value*)> reverse_piece) {
    const unsigned bits = BitsIn(&call_), padded = llvm::alignTo(bits, width);
    Value* result = getIntN(padded, 0);
    for (unsigned at = padded; Value* piece : Pieces(width)) {
      result = CreateOr(CreateShl(CreateZExt(reverse_piece(piece), result->getType()), at -= width),
                        result);
    }
    return CreateTrunc(CreateLShr(result, padded - bits), type_);
  }

  Value* CountBits() {
    const Intrinsic::ID id = call_.getIntrinsicID();
    llvm::SmallVector<Value*> words = Pieces(32);
    if (id == Intrinsic::cttz) std::ranges::reverse(words);
    Value* count = getInt32(0);
    for (Value* word : words) {
      if (id == Intrinsic::ctpop) {
        count = CreateAdd(count, Unary(id, BitsIn(&call_) < 32 ? Hide(word) : word));
      } else {
        count = CreateAdd(CreateSelect(CreateIsNull(word), count, getInt32(0)),
                          CreateBinaryIntrinsic(id, word, getFalse()));
      }
    }
    const unsigned bits = BitsIn(&call_);
    if (id == Intrinsic::ctlz) count = CreateSub(count, getInt32(32 * words.size() - bits));
    if (id == Intrinsic::cttz) {
      count = CreateBinaryIntrinsic(Intrinsic::umin, count, getInt32(bits));
    }
    return CreateZExtOrTrunc(count, type_);
  }

  // Expands the minimum or the maximum that passes a NaN on, and in which -0 is less than 0.
  Value* OrderedExtreme() {
    Value *a = Operand(0), *b = Operand(1);
    const bool is_minimum = call_.getIntrinsicID() == Intrinsic::minimum;
    Value* of_equal =
        CreateBitCast(CreateBinOp(is_minimum ? llvm::Instruction::Or : llvm::Instruction::And,
                                  AsInteger(a), AsInteger(b)),
                      type_);
    Value* of_unequal = CreateSelect(is_minimum ? CreateFCmpOLT(a, b) : CreateFCmpOGT(a, b), a, b);
    return CreateSelect(CreateFCmpUNO(a, b), llvm::ConstantFP::getNaN(type_),
                        CreateSelect(CreateFCmpOEQ(a, b), of_equal, of_unequal));
  }

  // Each class of floats is a range of their bits.
  Value* IsInClasses() {
    const llvm::fltSemantics& format = Operand(0)->getType()->getFltSemantics();
    const APInt normal = llvm::APFloat::getSmallestNormalized(format).bitcastToAPInt();
    const APInt infinity = llvm::APFloat::getInf(format).bitcastToAPInt();
    const APInt quiet = llvm::APFloat::getQNaN(format).bitcastToAPInt();
    const APInt sign = APInt::getSignMask(normal.getBitWidth()), zero = sign - sign;
    const struct {
      llvm::FPClassTest classes;
      APInt first, end;
    } ranges[] = {{llvm::fcZero, zero, zero + 1},      {llvm::fcSubnormal, zero + 1, normal},
                  {llvm::fcNormal, normal, infinity},  {llvm::fcInf, infinity, infinity + 1},
                  {llvm::fcSNan, infinity + 1, quiet}, {llvm::fcQNan, quiet, sign}};
    const uint64_t wanted = llvm::cast<llvm::ConstantInt>(Operand(1))->getZExtValue();
    Value* result = getFalse();
    for (const auto& [classes, first, end] : ranges) {
      for (const bool is_negative : {false, true}) {
        if ((wanted & classes & ~(is_negative ? llvm::fcPositive : llvm::fcNegative)) == 0) {
          continue;
        }
        Value* place = CreateSub(AsInteger(Operand(0)), getInt(is_negative ? first | sign : first));
        result = CreateOr(CreateICmpULT(place, getInt(end - first)), result);
      }
    }
    return result;
  }

  // Expands a memcpy, a memmove or a memset.
  void ExpandTransfer(llvm::MemIntrinsic& transfer) {
    const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&transfer);
    const auto read = [&](Value* offset, uint64_t bytes, uint64_t stride) -> Value* {
      llvm::Type* type = getIntNTy(8 * bytes);
      if (copy == nullptr) {
        return CreateMul(CreateZExt(Operand(1), type),
                         getInt(APInt::getSplat(8 * bytes, APInt(8, 1))));
      }
      return CreateAlignedLoad(type, CreatePtrAdd(Operand(1), offset),
                               llvm::commonAlignment(copy->getSourceAlign().valueOrOne(), stride),
                               transfer.isVolatile());
    };
    const auto write = [&](Value* offset, Value* value, uint64_t stride) {
      CreateAlignedStore(value, CreatePtrAdd(Operand(0), offset),
                         llvm::commonAlignment(transfer.getDestAlign().valueOrOne(), stride),
                         transfer.isVolatile());
    };
    Value* length = CreateZExt(transfer.getLength(), getInt64Ty());
    const llvm::KnownBits known = llvm::computeKnownBits(length, call_.getDataLayout());
    const uint64_t widest = copy != nullptr ? 16 : 4;

    if (known.isConstant() && known.getConstant().ule(kMaxUnrolledBytes)) {
      // All loads come first, since a memmove's ranges may overlap.
      const uint64_t size = known.getConstant().getZExtValue();
      llvm::SmallVector<std::pair<uint64_t, Value*>> pieces;
      for (uint64_t at = 0; at < size; at += widest) {
        pieces.emplace_back(at, read(getInt64(at), std::min(widest, size - at), at));
      }
      for (const auto& [at, value] : pieces) write(getInt64(at), value, at);
      return;
    }
    const uint64_t step =
        llvm::MinAlign(widest, uint64_t{1} << std::min(known.countMinTrailingZeros(), 4u));
    Value* count = CreateLShr(length, llvm::Log2_64(step));
    Value* backwards = getFalse();
    if (llvm::isa<llvm::MemMoveInst>(transfer)) {
      backwards = CreateICmpULT(CreateAddrSpaceCast(Operand(1), getPtrTy()),
                                CreateAddrSpaceCast(Operand(0), getPtrTy()));
    }
    llvm::Instruction* guarded =
        llvm::SplitBlockAndInsertIfThen(CreateIsNotNull(count), &call_, false);
    const auto [body, turn] = llvm::SplitBlockAndInsertSimpleForLoop(count, guarded->getIterator());
    SetInsertPoint(body);
    Value* index = CreateSelect(backwards, CreateAdd(count, CreateNot(turn)), turn);
    Value* offset = CreateMul(index, getInt64(step));
    write(offset, read(offset, step, step), step);
  }

  llvm::IntrinsicInst& call_;
  llvm::Type* const type_;
};

bool ExpandOuterConstants(llvm::Function& function) {
  llvm::SmallVector<llvm::Constant*> expressions;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    for (Value* operand : instruction.operands()) {
      auto* constant = llvm::dyn_cast<llvm::Constant>(operand);
      if (llvm::isa<llvm::ConstantExpr>(operand) ||
          (llvm::isa<llvm::ConstantAggregate>(operand) && constant->needsRelocation())) {
        expressions.push_back(constant);
      }
    }
  }
  return llvm::convertUsersOfConstantsToInstructions(expressions, &function,
                                                     /*RemoveDeadConstants=*/false,
                                                     /*IncludeSelf=*/true);
}

bool ExpandEachIntrinsic(llvm::Function& function) {
  llvm::SmallVector<llvm::IntrinsicInst*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) calls.push_back(call);
  }
  bool changed = false;
  for (llvm::IntrinsicInst* call : calls) changed |= Expander(*call).Run();
  return changed;
}

bool ExpandWideDivisions(llvm::Function& function) {
  llvm::SmallVector<llvm::BinaryOperator*> divisions;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (instruction.isIntDivRem() && instruction.getType()->getScalarSizeInBits() > 64) {
      divisions.push_back(llvm::cast<llvm::BinaryOperator>(&instruction));
    }
  }
  for (llvm::BinaryOperator* division : divisions) {
    const unsigned opcode = division->getOpcode();
    const bool is_quotient = opcode == llvm::Instruction::UDiv || opcode == llvm::Instruction::SDiv;
    (is_quotient ? llvm::expandDivision : llvm::expandRemainder)(division);
  }
  return !divisions.empty();
}

}  // namespace

void ExpandIntrinsics(llvm::Function& function) {
  // An expansion may hold further intrinsics.
  while (ExpandEachIntrinsic(function) || ExpandWideDivisions(function)) continue;
}

void ExpandConstants(llvm::Function& function) {
  while (ExpandOuterConstants(function)) continue;
}

}  // namespace halyard::compiler
