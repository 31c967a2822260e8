#include "drivers/vulkan/constants.h"

#include <algorithm>
#include <array>
#include <utility>

namespace halyard::vulkan {
namespace {

// An integer of any width, read both ways.
struct Operand {
  uint64_t u = 0;
  int64_t s = 0;
};

Operand Read(uint64_t bits, uint32_t width) {
  const uint32_t unused = 64 - width;
  return {bits << unused >> unused, static_cast<int64_t>(bits << unused) >> unused};
}

std::optional<uint64_t> Divide(spv::Op op, Operand a, Operand b) {
  if (b.u == 0) return std::nullopt;
  if (op == spv::OpUDiv) return a.u / b.u;
  if (op == spv::OpUMod) return a.u % b.u;
  if (b.s == -1) return op == spv::OpSDiv ? 0 - a.u : 0;  // The host may trap on an overflow.
  if (op == spv::OpSDiv) return a.s / b.s;
  const int64_t remainder = a.s % b.s;
  const bool takes_divisors_sign =
      op == spv::OpSMod && remainder != 0 && (remainder < 0) != (b.s < 0);
  return takes_divisors_sign ? remainder + b.s : remainder;
}

// The result is cut to `width` afterwards.
std::optional<uint64_t> Compute(spv::Op op, Operand a, Operand b, uint32_t width) {
  if (op >= spv::OpShiftRightLogical && op <= spv::OpShiftLeftLogical && b.u >= width) {
    return std::nullopt;
  }
  switch (op) {
    case spv::OpSConvert:
      return a.s;
    case spv::OpUConvert:
      return a.u;
    case spv::OpSNegate:
      return 0 - a.u;
    case spv::OpNot:
    case spv::OpLogicalNot:
      return ~a.u;
    case spv::OpIAdd:
      return a.u + b.u;
    case spv::OpISub:
      return a.u - b.u;
    case spv::OpIMul:
      return a.u * b.u;
    case spv::OpUDiv:
    case spv::OpSDiv:
    case spv::OpUMod:
    case spv::OpSRem:
    case spv::OpSMod:
      return Divide(op, a, b);
    case spv::OpShiftLeftLogical:
      return a.u << b.u;
    case spv::OpShiftRightLogical:
      return a.u >> b.u;
    case spv::OpShiftRightArithmetic:
      return a.s >> b.u;
    case spv::OpBitwiseAnd:
    case spv::OpLogicalAnd:
      return a.u & b.u;
    case spv::OpBitwiseOr:
    case spv::OpLogicalOr:
      return a.u | b.u;
    case spv::OpBitwiseXor:
      return a.u ^ b.u;
    case spv::OpIEqual:
    case spv::OpLogicalEqual:
      return a.u == b.u;
    case spv::OpINotEqual:
    case spv::OpLogicalNotEqual:
      return a.u != b.u;
    case spv::OpULessThan:
      return a.u < b.u;
    case spv::OpULessThanEqual:
      return a.u <= b.u;
    case spv::OpUGreaterThan:
      return a.u > b.u;
    case spv::OpUGreaterThanEqual:
      return a.u >= b.u;
    case spv::OpSLessThan:
      return a.s < b.s;
    case spv::OpSLessThanEqual:
      return a.s <= b.s;
    case spv::OpSGreaterThan:
      return a.s > b.s;
    case spv::OpSGreaterThanEqual:
      return a.s >= b.s;
    default:
      return std::nullopt;
  }
}

constexpr uint32_t kMaxComponents = 4;

}  // namespace

Constants::Constants(const Module& module, const EntryPoint& entry, std::span<const Constant> given)
    : module_(module) {
  for (const uint32_t id : entry.declarations) {
    if (const Value* value = Evaluate(module.Definition(id), given)) values_[id] = value;
  }
}

std::optional<uint64_t> Constants::Extended(const Value* value) {
  if (value == nullptr || value->width == 0) return std::nullopt;
  const Operand read = Read(value->bits, value->width);
  return value->is_signed ? static_cast<uint64_t>(read.s) : read.u;
}

const Constants::Value* Constants::Part(const Value* composite, uint32_t index) {
  for (; composite != nullptr; composite = composite->base) {
    if (composite->is_replicated) return composite->parts[0];
    const uint32_t place = index - composite->first_part;
    if (place < composite->parts.size()) return composite->parts[place];
  }
  return nullptr;
}

const Constants::Value* Constants::Of(uint32_t id) const {
  const auto found = values_.find(id);
  return found != values_.end() ? found->second : nullptr;
}

const Constants::Value* Constants::MakeScalar(uint32_t type, uint64_t bits) {
  const Instruction scalar = module_.Definition(type);
  if (scalar.op() == spv::OpTypeBool) return Keep({.bits = bits, .width = 1});
  if (scalar.op() != spv::OpTypeInt) return nullptr;
  return Keep({.bits = bits, .width = 8 * module_.ScalarBytes(type), .is_signed = scalar[3] != 0});
}

const Constants::Value* Constants::Evaluate(Instruction constant, std::span<const Constant> given) {
  const uint32_t type = constant.result_type();
  if (const std::optional<uint32_t> spec_id = module_.SpecId(constant.result())) {
    if (const auto set = std::ranges::find(given, *spec_id, &Constant::id); set != given.end()) {
      const bool is_bool = module_.Definition(type).op() == spv::OpTypeBool;
      return MakeScalar(type, is_bool && set->value.bits() != 0 ? 1 : set->value.bits());
    }
  }
  const auto list = [this](std::span<const uint32_t> ids) {
    Value composite;
    for (const uint32_t id : ids) composite.parts.push_back(Of(id));
    return Keep(std::move(composite));
  };
  switch (static_cast<uint32_t>(constant.op())) {
    case spv::OpTypeBool:
    case spv::OpTypeInt:
      return MakeScalar(constant[1], 0);
    case spv::OpTypeArray:
    case spv::OpTypeVector:
      return Keep({.parts = {Of(constant[2])}, .is_replicated = true});
    case spv::OpTypeStruct:
      return list(constant.words(2));
    case spv::OpConstantNull:
      return Of(type);
    case spv::OpConstant:
    case spv::OpSpecConstant:
      return MakeScalar(type, constant[3] | uint64_t{constant[4]} << 32);
    case spv::OpConstantTrue:
    case spv::OpSpecConstantTrue:
      return MakeScalar(type, 1);
    case spv::OpConstantFalse:
    case spv::OpSpecConstantFalse:
      return MakeScalar(type, 0);
    case spv::OpConstantComposite:
    case spv::OpSpecConstantComposite:
      return list(constant.words(3));
    case kOpConstantReplicate:
    case kOpSpecConstantReplicate:
      return Keep({.parts = {Of(constant[3])}, .is_replicated = true});
    case spv::OpSpecConstantOp:
      return Calculate(type, static_cast<spv::Op>(constant[3] & spv::OpCodeMask),
                       constant.words(4));
    default:
      return nullptr;
  }
}

const Constants::Value* Constants::Calculate(uint32_t type, spv::Op op,
                                             std::span<const uint32_t> operands) {
  std::array<const Value*, 3> values = {};
  for (size_t i = 0; i < std::min(operands.size(), values.size()); ++i) values[i] = Of(operands[i]);
  has_vendor_value_ |= op == kOpMatrixLength || op == spv::OpCooperativeMatrixLengthNV;
  Value result;
  if (op == spv::OpCompositeExtract && !operands.empty()) {
    for (const uint32_t index : operands.subspan(1)) values[0] = Part(values[0], index);
    return values[0];
  }
  if (op == spv::OpCompositeInsert && operands.size() > 2) {
    return Insert(values[1], operands.subspan(2), values[0]);
  }
  if (op == spv::OpVectorShuffle && operands.size() > 2) {
    const uint32_t count = module_.TypeOf(operands[0])[3];
    for (const uint32_t index : operands.subspan(2)) {
      result.parts.push_back(index < count ? Part(values[0], index)
                                           : Part(values[1], index - count));
    }
    return Keep(std::move(result));
  }
  const Instruction vector = module_.Definition(type);
  const bool selects_whole = op == spv::OpSelect && Extended(values[0]);
  if (vector.op() != spv::OpTypeVector || selects_whole) return Apply(type, op, values);
  for (uint32_t i = 0; i < std::min(vector[3], kMaxComponents); ++i) {
    const std::array components = {Part(values[0], i), Part(values[1], i), Part(values[2], i)};
    result.parts.push_back(Apply(vector[2], op, components));
  }
  return Keep(std::move(result));
}

const Constants::Value* Constants::Insert(const Value* composite, std::span<const uint32_t> path,
                                          const Value* part) {
  std::vector<const Value*> outer = {composite};
  for (const uint32_t index : path) outer.push_back(Part(outer.back(), index));
  for (size_t i = path.size(); i-- > 0;) {
    part = Keep({.first_part = path[i], .parts = {part}, .base = outer[i]});
  }
  return part;
}

const Constants::Value* Constants::Apply(uint32_t type, spv::Op op,
                                         std::span<const Value* const> operands) {
  const std::optional<uint64_t> first = Extended(operands[0]);
  if (!first) return nullptr;
  if (op == spv::OpSelect) return operands[*first != 0 ? 1 : 2];
  const bool is_unary = op == spv::OpSConvert || op == spv::OpUConvert || op == spv::OpSNegate ||
                        op == spv::OpNot || op == spv::OpLogicalNot;
  const Value* a = operands[0];
  const Value* b = is_unary ? a : operands[1];
  if (!Extended(b)) return nullptr;
  const std::optional<uint64_t> bits =
      Compute(op, Read(a->bits, a->width), Read(b->bits, b->width), a->width);
  return bits ? MakeScalar(type, *bits) : nullptr;
}

}  // namespace halyard::vulkan
