#include "drivers/vulkan/workgroup.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "halyard/driver/align.h"
#include "halyard/driver/errors.h"

namespace halyard::vulkan {
namespace {

using Value = std::optional<uint32_t>;

uint32_t Saturate(uint64_t value) {
  return static_cast<uint32_t>(std::min<uint64_t>(value, std::numeric_limits<uint32_t>::max()));
}

Value Apply(spv::Op op, uint32_t a, uint32_t b) {
  const int64_t signed_a = static_cast<int32_t>(a);
  const int64_t signed_b = static_cast<int32_t>(b);
  switch (op) {
    case spv::OpIAdd:
      return a + b;
    case spv::OpISub:
      return a - b;
    case spv::OpIMul:
      return a * b;
    case spv::OpUDiv:
      return b != 0 ? Value(a / b) : std::nullopt;
    case spv::OpSDiv:
      return b != 0 ? Value(signed_a / signed_b) : std::nullopt;
    case spv::OpUMod:
      return b != 0 ? Value(a % b) : std::nullopt;
    case spv::OpShiftLeftLogical:
      return b < 32 ? Value(a << b) : std::nullopt;
    case spv::OpShiftRightLogical:
      return b < 32 ? Value(a >> b) : std::nullopt;
    case spv::OpShiftRightArithmetic:
      return b < 32 ? Value(signed_a >> b) : std::nullopt;
    case spv::OpBitwiseAnd:
    case spv::OpLogicalAnd:
      return a & b;
    case spv::OpBitwiseOr:
    case spv::OpLogicalOr:
      return a | b;
    case spv::OpIEqual:
      return a == b;
    case spv::OpINotEqual:
      return a != b;
    case spv::OpULessThan:
      return a < b;
    case spv::OpUGreaterThan:
      return a > b;
    case spv::OpSLessThan:
      return signed_a < signed_b;
    case spv::OpSGreaterThan:
      return signed_a > signed_b;
    default:
      return std::nullopt;
  }
}

// Computes the value of each constant and the std430 size of each type, in the module's order.
// SPIRV-Cross cannot: it gives up on `gl_WorkGroupSize.x`, the commonest length of a shared array.
// Anything but ordinary 32-bit arithmetic stays unknown.
class Evaluator {
 public:
  Evaluator(const Module& module, std::span<const Constant> constants)
      : module_(module), constants_(constants) {}

  void Add(uint32_t id) {
    alignments_[id] = FindAlignment(id);
    if (const Value value = Evaluate(id)) values_[id] = *value;
  }

  Value Of(uint32_t id) const {
    const auto found = values_.find(id);
    return found != values_.end() ? Value(found->second) : std::nullopt;
  }

  // Returns the end of a variable or member of `type` that is placed after `offset`.
  uint32_t Place(uint64_t offset, uint32_t type) const {
    return Saturate(driver::AlignUp(offset, Alignment(type)) + Of(type).value_or(0));
  }

  // Returns the distance between array elements of `type`.
  uint32_t Stride(uint32_t type) const {
    return Saturate(driver::AlignUp(Of(type).value_or(0), Alignment(type)));
  }

  // Returns the id of element `index` of a constant vector, or 0.
  uint32_t Element(uint32_t vector, size_t index) const {
    const Instruction composite = module_.Definition(vector);
    const bool is_list = composite.op() == spv::OpConstantComposite ||
                         composite.op() == spv::OpSpecConstantComposite;
    return is_list && 3 + index < composite.words().size() ? composite[3 + index] : 0;
  }

 private:
  uint32_t Alignment(uint32_t type) const {
    const auto found = alignments_.find(type);
    return found != alignments_.end() ? found->second : 1;
  }

  uint32_t FindAlignment(uint32_t id) const {
    const Instruction type = module_.Definition(id);
    switch (type.op()) {
      case spv::OpTypeBool:
        return sizeof(uint32_t);
      case spv::OpTypeVector:
        return Alignment(type[2]) * std::bit_ceil(type[3]);
      case spv::OpTypeMatrix:
      case spv::OpTypeArray:
        return Alignment(type[2]);
      case spv::OpTypeStruct: {
        uint32_t alignment = 1;
        for (const uint32_t member : type.words().subspan(2)) {
          alignment = std::max(alignment, Alignment(member));
        }
        return alignment;
      }
      default:
        return module_.ScalarBytes(id);
    }
  }

  Value Evaluate(uint32_t id) const {
    if (const uint32_t* spec_id = module_.SpecId(id)) {
      const auto given = std::ranges::find(constants_, *spec_id, &Constant::id);
      if (given != constants_.end()) return Saturate(given->value.bits());
    }
    const Instruction instruction = module_.Definition(id);
    switch (instruction.op()) {
      case spv::OpConstant:
      case spv::OpSpecConstant:
        return instruction[3];
      case spv::OpConstantTrue:
      case spv::OpSpecConstantTrue:
        return 1;
      case spv::OpConstantFalse:
      case spv::OpSpecConstantFalse:
        return 0;
      case spv::OpSpecConstantOp:
        return Calculate(static_cast<spv::Op>(instruction[3]), instruction.words().subspan(4));
      case spv::OpTypeBool:
        return sizeof(uint32_t);
      case spv::OpTypeInt:
      case spv::OpTypeFloat:
      case spv::OpTypePointer:
        return module_.ScalarBytes(id);
      case spv::OpTypeVector:
      case spv::OpTypeMatrix:
        return Saturate(uint64_t{Stride(instruction[2])} * instruction[3]);
      case spv::OpTypeArray:
        return Saturate(uint64_t{Stride(instruction[2])} * Of(instruction[3]).value_or(1));
      case spv::OpTypeStruct: {
        uint64_t size = 0;
        for (const uint32_t member : instruction.words().subspan(2)) size = Place(size, member);
        return Saturate(driver::AlignUp(size, Alignment(id)));
      }
      default:
        return std::nullopt;
    }
  }

  Value Calculate(spv::Op op, std::span<const uint32_t> operands) const {
    if (op == spv::OpCompositeExtract && operands.size() == 2) {
      return Of(Element(operands[0], operands[1]));
    }
    if (operands.size() < 2 || !Of(operands[0]) || !Of(operands[1])) return std::nullopt;
    if (op == spv::OpSelect) return Of(operands[*Of(operands[0]) != 0 ? 1 : 2]);
    return Apply(op, *Of(operands[0]), *Of(operands[1]));
  }

  const Module& module_;
  std::span<const Constant> constants_;
  absl::flat_hash_map<uint32_t, uint32_t> values_;
  absl::flat_hash_map<uint32_t, uint32_t> alignments_;
};

}  // namespace

absl::StatusOr<Workgroup> MeasureWorkgroup(const Module& module, const EntryPoint& entry,
                                           std::span<const Constant> constants) {
  const auto invalid = [&](const char* reason) {
    return driver::Invalid("kernel '", driver::Printable(entry.name), "' ", reason);
  };
  const auto has_spec_id = [&](uint32_t id, uint32_t spec_id) {
    return module.SpecId(id) != nullptr && *module.SpecId(id) == spec_id;
  };

  Workgroup workgroup;
  Evaluator values(module, constants);
  for (const uint32_t id : entry.declarations) {
    values.Add(id);
    const Instruction declaration = module.Definition(id);
    if (declaration.op() == spv::OpTypeArray && values.Of(declaration[3]) == 0u) {
      return invalid("has an array of length 0 with these constants");
    }
    if (declaration.op() != spv::OpVariable || declaration[3] != spv::StorageClassWorkgroup) {
      continue;
    }
    const Instruction type = module.Definition(module.Definition(declaration[1])[3]);
    if (type.op() == spv::OpTypeArray && has_spec_id(type[3], kSharedLengthId)) {
      workgroup.dynamic_element_bytes = values.Stride(type[2]);
    } else {
      workgroup.shared_bytes = values.Place(workgroup.shared_bytes, type[1]);
    }
  }

  for (uint32_t axis = 0; axis < workgroup.size.size(); ++axis) {
    const bool has_builtin = entry.size_builtin != 0;
    const bool is_id =
        has_builtin || module.At(entry.size_mode)[2] == spv::ExecutionModeLocalSizeId;
    const uint32_t operand = has_builtin ? values.Element(entry.size_builtin, axis)
                                         : module.At(entry.size_mode)[3 + axis];
    const Value size = is_id ? values.Of(operand) : operand;
    if (!size) return invalid("has a workgroup size that cannot be worked out");
    if (*size == 0) return invalid("has a workgroup size of 0");
    workgroup.size[axis] = *size;
    workgroup.size_from_launch |= is_id && has_spec_id(operand, kLaunchSizeId + axis);
  }
  return workgroup;
}

}  // namespace halyard::vulkan
