#include "tools/compiler/spirv/floats.h"

#include <bit>

#include "llvm/IR/Instruction.h"

namespace halyard::compiler {
namespace {

constexpr uint32_t kSignBit = 0x80000000;
constexpr uint32_t kExponentBits = 0x7f800000;

Scalar Float(Writer& writer, float value) {
  return writer.Constant(Kind::kF32, std::bit_cast<uint32_t>(value));
}

Scalar IsNan(Scalar value) { return value.writer->Op(spv::OpIsNan, Kind::kBool, {value.id}); }

Scalar ConvertFloat(Scalar value, Kind kind) {
  return value.kind == kind ? value : Exact(value.writer->Op(spv::OpFConvert, kind, {value.id}));
}

// Rounds a double to a float whose last bit is set if it is inexact, so that rounding it again
// gives what rounding once would.
Scalar RoundToOdd(Scalar value) {
  Writer& writer = *value.writer;
  const Scalar nearest = ConvertFloat(value, Kind::kF32);
  const Scalar kept = writer.Glsl(GLSLstd450FAbs, {ConvertFloat(nearest, Kind::kF64)});
  const Scalar size = writer.Glsl(GLSLstd450FAbs, {value});
  const Scalar grew = Resize(Compare(spv::OpFOrdGreaterThan, kept, size), Kind::kU32);
  const Scalar changed = Resize(Compare(spv::OpFOrdNotEqual, kept, size), Kind::kU32);
  return Bitcast((Bitcast(nearest, Kind::kU32) - grew) | changed, Kind::kF32);
}

Scalar RoundToBFloat16(Scalar value) {
  const Scalar bits = Bitcast(value, Kind::kU32);
  return Select(IsNan(value), bits >> 16 | 0x40, (bits + (bits >> 16 & 1) + 0x7fff) >> 16);
}

Scalar RoundToHalfNatively(Scalar value) {
  Writer& writer = *value.writer;
  writer.Require(spv::CapabilityFloat16);
  writer.Require(spv::CapabilityRoundingModeRTE);
  writer.AddMode(spv::ExecutionModeRoundingModeRTE, {16});
  writer.AddMode(spv::ExecutionModeSignedZeroInfNanPreserve, {16});
  const Id half = writer.Type(spv::OpTypeFloat, {16});
  const Id rounded = Exact({&writer, writer.Emit(spv::OpFConvert, half, {value.id})}).id;
  const Id pair = writer.Emit(spv::OpCompositeConstruct, writer.Vector(half, 2),
                              {rounded, writer.Declare(spv::OpConstant, half, {0})});
  return writer.Op(spv::OpBitcast, Kind::kU32, {pair});
}

// PackHalf2x16 may round in any direction, so this rounds by itself.
Scalar RoundToHalf(Scalar value) {
  Writer& writer = *value.writer;
  const Scalar bits = Bitcast(value, Kind::kU32);
  const Scalar size = bits & ~kSignBit;
  const auto is_below = [&](float limit) {
    return Compare(spv::OpULessThan, size, writer.U32(std::bit_cast<uint32_t>(limit)));
  };
  // A float of 0.5 has the same last place as a subnormal half, so the addition rounds.
  const Scalar shifted = CalculateFloats(llvm::Instruction::FAdd, Bitcast(size, Kind::kF32),
                                         Float(writer, 0.5f), /*may_reassociate=*/false);
  constexpr uint32_t kBiasDifference = (127 - 15) << 23;
  const Scalar normal = (size + (size >> 13 & 1) + (0xfff - kBiasDifference)) >> 13;
  const Scalar special = Select(Compare(spv::OpUGreaterThan, size, writer.U32(kExponentBits)),
                                writer.U32(0x7e00), writer.U32(0x7c00));
  const Scalar finite = Select(is_below(0x1p-14f), Mask(Bitcast(shifted, Kind::kU32), 11), normal);
  return Select(is_below(0x1p16f), finite, special) | (bits & kSignBit) >> 16;
}

}  // namespace

Scalar Widen(Scalar lane, const llvm::Type* type) {
  if (type->isBFloatTy()) return Bitcast(lane << 16, Kind::kF32);
  if (!type->isHalfTy()) return lane;
  Writer& writer = *lane.writer;
  const Id pair = writer.Vector(writer.TypeOf(Kind::kF32), 2);
  return writer.Op(spv::OpCompositeExtract, Kind::kF32,
                   {writer.Glsl(GLSLstd450UnpackHalf2x16, pair, {lane.id}), 0});
}

Scalar Round(Interface& interface, Scalar value, const llvm::Type* type) {
  if (!type->is16bitFPTy()) return ConvertFloat(value, type->isFloatTy() ? Kind::kF32 : Kind::kF64);
  if (value.kind == Kind::kF64) value = RoundToOdd(value);
  if (type->isBFloatTy()) return RoundToBFloat16(value);
  if (!value.writer->HasLevel(1)) return RoundToHalf(value);
  // NVIDIA's compiler drops a conversion to half and back, even an exact one, if it can see both.
  return interface.Hide(RoundToHalfNatively(value));
}

Scalar CalculateFloats(unsigned opcode, Scalar a, Scalar b, bool may_reassociate) {
  spv::Op op = spv::OpFRem;
  if (opcode == llvm::Instruction::FAdd) op = spv::OpFAdd;
  if (opcode == llvm::Instruction::FSub) op = spv::OpFSub;
  if (opcode == llvm::Instruction::FMul) op = spv::OpFMul;
  if (opcode == llvm::Instruction::FDiv) op = spv::OpFDiv;
  const Scalar result = Apply(op, a, b);
  return may_reassociate ? result : Exact(result);
}

Scalar CompareFloats(llvm::CmpInst::Predicate predicate, Scalar a, Scalar b) {
  using llvm::CmpInst;
  if (predicate == CmpInst::FCMP_UNE) return Compare(spv::OpFUnordNotEqual, a, b);
  if (predicate > CmpInst::FCMP_ORD) {
    return ~CompareFloats(CmpInst::getInversePredicate(predicate), a, b);
  }
  if (predicate == CmpInst::FCMP_FALSE) return a.writer->Constant(Kind::kBool, 0);
  if (predicate == CmpInst::FCMP_ORD) return ~(IsNan(a) | IsNan(b));
  constexpr spv::Op kOps[] = {
      spv::OpFOrdEqual,    spv::OpFOrdGreaterThan,   spv::OpFOrdGreaterThanEqual,
      spv::OpFOrdLessThan, spv::OpFOrdLessThanEqual, spv::OpFOrdNotEqual};
  return Compare(kOps[predicate - CmpInst::FCMP_OEQ], a, b);
}

}  // namespace halyard::compiler
