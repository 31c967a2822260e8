#include "tools/compiler/spirv/integers.h"

#include <algorithm>

#include "llvm/IR/Instructions.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MathExtras.h"

namespace halyard::compiler {
namespace {

using llvm::Instruction;

Scalar ShiftRightSigned(Scalar value, uint32_t amount) {
  return Apply(spv::OpShiftRightArithmetic, value, value.writer->U32(amount));
}

// Returns the only lane of `value`, as a number even if it is a boolean.
Scalar Number(const Integer& value) {
  return value.bits == 1 ? Resize(value.lanes[0], Kind::kU32) : value.lanes[0];
}

// Returns `value` extended or truncated to `count` words.
Image WordsOf(const Integer& value, size_t count, bool is_signed) {
  Image words(value.lanes.begin(), value.lanes.end());
  if (value.bits <= 64) {
    const Scalar whole = is_signed ? SignExtend(value) : Number(value);
    words = {Resize(whole, Kind::kU32)};
    if (value.bits > 32) words.push_back(Resize(whole >> 32, Kind::kU32));
  } else if (is_signed && value.bits % 32 != 0) {
    words.back() = SignExtend({{words.back()}, value.bits % 32});
  }
  words.resize(count, is_signed ? ShiftRightSigned(words.back(), 31) : Like(words[0], 0));
  return words;
}

Lanes FromWords(const Image& words, uint32_t bits) {
  if (bits == 1) return {Resize(words[0], Kind::kBool)};
  if (bits > 32 && bits <= 64) return {Mask(Join(words[0], words[1]), bits)};
  Lanes lanes(words.begin(), words.begin() + llvm::divideCeil(bits, 32));
  if (bits % 32 != 0) lanes.back() = Mask(lanes.back(), bits % 32);
  return lanes;
}

// Adds `b` times `factor`, and `carry`, to the words of `sum` from `first` on.
void AddProduct(Image& sum, size_t first, const Image& b, Scalar factor, Scalar carry) {
  for (size_t i = first; i < sum.size(); ++i) {
    const Scalar total = Resize(b[i - first], Kind::kU64) * Resize(factor, Kind::kU64) +
                         Resize(sum[i], Kind::kU64) + carry;
    sum[i] = Resize(total, Kind::kU32);
    carry = total >> 32;
  }
}

// Shifts by each power of two in `amount` in turn.
Image ShiftWords(unsigned opcode, Image words, Scalar amount) {
  const int64_t count = static_cast<int64_t>(words.size());
  const Scalar zero = Like(amount, 0);
  const Scalar fill = opcode == Instruction::AShr ? ShiftRightSigned(words.back(), 31) : zero;
  for (int64_t step = 1; step < 32 * count; step *= 2) {
    if (amount.constant && (*amount.constant & step) == 0) continue;
    const Scalar applies = amount.constant ? amount.writer->Constant(Kind::kBool, 1)
                                           : Compare(spv::OpINotEqual, amount & step, zero);
    Image padded(count, zero);
    padded.append(words);
    padded.append(count + 1, fill);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t from = 32 * (count + i) + (opcode == Instruction::Shl ? -step : step);
      words[i] = Select(applies, ReadBits(padded, from, 32), words[i]);
    }
  }
  return words;
}

Lanes CalculateWide(unsigned opcode, const Integer& left, const Integer& right) {
  const size_t count = left.lanes.size();
  Image a = WordsOf(left, count, opcode == Instruction::AShr);
  Image b = WordsOf(right, count, /*is_signed=*/false);
  Writer& writer = *a[0].writer;
  if (Instruction::isShift(opcode)) return FromWords(ShiftWords(opcode, a, b[0]), left.bits);
  if (opcode == Instruction::Mul) {
    Image product(count, writer.U32(0));
    for (size_t i = 0; i < count; ++i) {
      AddProduct(product, i, b, a[i], writer.Constant(Kind::kU64, 0));
    }
    return FromWords(product, left.bits);
  }
  const bool subtracts = opcode == Instruction::Sub;
  if (!subtracts && opcode != Instruction::Add) {
    llvm::reportFatalInternalError("a wide division is left");
  }
  for (Scalar& word : b) word = subtracts ? ~word : word;
  AddProduct(a, 0, b, writer.U32(1), writer.Constant(Kind::kU64, subtracts ? 1 : 0));
  return FromWords(a, left.bits);
}

Scalar CalculateNarrow(unsigned opcode, const Integer& a, const Integer& b) {
  const auto on_signed = [&](spv::Op op) { return Apply(op, SignExtend(a), SignExtend(b)); };
  switch (opcode) {
    case Instruction::Add:
      return Mask(Number(a) + Number(b), a.bits);
    case Instruction::Sub:
      return Mask(Number(a) - Number(b), a.bits);
    case Instruction::Mul:
      return Mask(Number(a) * Number(b), a.bits);
    case Instruction::UDiv:
      return Apply(spv::OpUDiv, Number(a), Number(b));
    case Instruction::URem:
      return Apply(spv::OpUMod, Number(a), Number(b));
    case Instruction::SDiv:
      return Mask(on_signed(spv::OpSDiv), a.bits);
    case Instruction::SRem:  // Vulkan leaves OpSRem undefined for negative operands.
      return Mask(Number(a) - on_signed(spv::OpSDiv) * Number(b), a.bits);
    case Instruction::Shl:
      return Mask(Number(a) << Resize(Number(b), Kind::kU32), a.bits);
    case Instruction::LShr:
      return Number(a) >> Resize(Number(b), Kind::kU32);
    default:
      return Mask(Apply(spv::OpShiftRightArithmetic, SignExtend(a), Resize(Number(b), Kind::kU32)),
                  a.bits);
  }
}

spv::Op ComparisonOf(llvm::CmpInst::Predicate predicate) {
  constexpr spv::Op kOps[] = {
      spv::OpIEqual,    spv::OpINotEqual,      spv::OpUGreaterThan, spv::OpUGreaterThanEqual,
      spv::OpULessThan, spv::OpULessThanEqual, spv::OpSGreaterThan, spv::OpSGreaterThanEqual,
      spv::OpSLessThan, spv::OpSLessThanEqual};
  return kOps[predicate - llvm::CmpInst::FIRST_ICMP_PREDICATE];
}

}  // namespace

Scalar SignExtend(const Integer& value) {
  const Scalar number = Number(value);
  const uint32_t spare = BitsOf(number.kind) - value.bits;
  return spare == 0 ? number : ShiftRightSigned(number << spare, spare);
}

Lanes Calculate(unsigned opcode, const Integer& a, const Integer& b) {
  if (Instruction::isBitwiseLogicOp(opcode)) {
    Lanes result;
    for (const auto& [x, y] : llvm::zip(a.lanes, b.lanes)) {
      result.push_back(opcode == Instruction::And  ? x & y
                       : opcode == Instruction::Or ? x | y
                                                   : x ^ y);
    }
    return result;
  }
  if (a.bits > 64) return CalculateWide(opcode, a, b);
  return {Resize(CalculateNarrow(opcode, a, b), a.lanes[0].kind)};
}

Scalar CompareIntegers(llvm::CmpInst::Predicate predicate, const Integer& a, const Integer& b) {
  const bool is_signed = llvm::CmpInst::isSigned(predicate);
  if (a.bits <= 64) {
    const auto read = is_signed ? SignExtend : Number;
    return Compare(ComparisonOf(predicate), read(a), read(b));
  }
  // The highest word that differs decides, and only the top one has a sign.
  const size_t count = a.lanes.size();
  const Image x = WordsOf(a, count, is_signed), y = WordsOf(b, count, is_signed);
  const spv::Op on_low_words = ComparisonOf(llvm::ICmpInst::getUnsignedPredicate(predicate));
  Scalar result = Compare(on_low_words, x[0], y[0]);
  for (size_t i = 1; i < count; ++i) {
    const Scalar here = Compare(i + 1 < count ? on_low_words : ComparisonOf(predicate), x[i], y[i]);
    result = Select(Compare(spv::OpIEqual, x[i], y[i]), result, here);
  }
  return result;
}

Lanes Convert(const Integer& value, uint32_t bits, bool is_signed) {
  if (std::max(value.bits, bits) > 64) {
    return FromWords(WordsOf(value, llvm::divideCeil(bits, 32), is_signed), bits);
  }
  if (bits == 1) return {Resize(value.lanes[0], Kind::kBool)};
  const Kind kind = bits <= 32 ? Kind::kU32 : Kind::kU64;
  if (bits < value.bits) return {Mask(Resize(value.lanes[0], kind), bits)};
  if (!is_signed) return {Resize(value.lanes[0], kind)};
  const Scalar extended = SignExtend(value);
  if (extended.kind == kind) return {Mask(extended, bits)};
  return {Mask(extended.writer->Op(spv::OpSConvert, kind, {extended.id}), bits)};
}

}  // namespace halyard::compiler
