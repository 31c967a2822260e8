#include "drivers/vulkan/newer_rules.h"

#include <algorithm>

namespace halyard::vulkan {
namespace {

// The encodings of `OpTypeFloat`.
constexpr NewerEnumerant kEncodings[] = {
    {0, "SPV_KHR_bfloat16"},
    {4214, "SPV_EXT_float8"},
    {4215, "SPV_EXT_float8"},
    {4223, "SPV_EXT_ocp_microscaling_types"},
    {4224, "SPV_EXT_ocp_microscaling_types"},
    {4225, "SPV_EXT_ocp_microscaling_types"},
    {4226, "SPV_EXT_ocp_microscaling_types"},
    {4227, "SPV_EXT_ocp_microscaling_types"},
};

bool IsConversion(spv::Op op) { return op >= spv::OpConvertFToU && op <= spv::OpFConvert; }

// Whether `op` only moves or groups values, and so takes any type.
bool OnlyMoves(spv::Op op) {
  switch (op) {
    case spv::OpCompositeExtract:
    case spv::OpCompositeInsert:
    case spv::OpConstantNull:
    case spv::OpCopyLogical:
    case spv::OpCopyObject:
    case spv::OpFunction:
    case spv::OpFunctionCall:
    case spv::OpFunctionParameter:
    case spv::OpLoad:
    case spv::OpPhi:
    case spv::OpReturnValue:
    case spv::OpSelect:
    case spv::OpStore:
    case spv::OpUndef:
    case spv::OpVariable:
      return true;
    default:
      return false;
  }
}

}  // namespace

bool IsConstant(spv::Op op) {
  return (op >= spv::OpConstantTrue && op <= spv::OpSpecConstantOp) || op == kOpConstantReplicate ||
         op == kOpSpecConstantReplicate;
}

NewerRules::NewerRules(const Module& module)
    : module_(module),
      capabilities_(module.capabilities().begin(), module.capabilities().end()),
      extensions_(module.extensions().begin(), module.extensions().end()) {
  const auto holds = [this](uint32_t part) { return holds_matrix_.contains(part); };
  for (const Instruction type : module.instructions()) {
    const bool is_group = type.op() >= spv::OpTypeArray && type.op() <= spv::OpTypeStruct;
    if (type.op() == kOpTypeMatrix || (is_group && std::ranges::any_of(type.words(2), holds))) {
      holds_matrix_.insert(type[1]);
    }
  }
}

bool NewerRules::Allows(std::span<const NewerEnumerant> table, uint32_t value) const {
  return std::ranges::any_of(table, [&](const NewerEnumerant& newer) {
    return newer.value == value && Declares(newer.extension);
  });
}

bool NewerRules::IsEncoded(uint32_t type) const {
  const Instruction number = module_.Definition(type);
  return number.op() == spv::OpTypeFloat && number.size() == 4 && number[2] <= 16 &&
         (number[2] == 16) == (number[3] == 0) && Allows(kEncodings, number[3]);
}

bool NewerRules::Is(uint32_t id, char letter, uint32_t result_type) const {
  const Instruction definition = module_.Definition(id);
  const spv::Op type = module_.TypeOf(id).op();
  const bool is_value = type != spv::OpNop && definition.op() != spv::OpFunction;
  switch (letter) {
    case 'a':
      return definition.op() != spv::OpNop;
    case 'f':
      return definition.op() == spv::OpFunction;
    case 't':
      return IsMatrix(id) || definition.op() == spv::OpTypeInt ||
             definition.op() == spv::OpTypeFloat;
    case 'c':
      return IsConstant(definition.op()) && (type == spv::OpTypeInt || type == spv::OpTypeBool);
    case 'n':
      return is_value && type == spv::OpTypeInt;
    case 'p':
      return is_value && type == spv::OpTypePointer;
    case 'x':
      return is_value && type == kOpTypeMatrix;
    case '=':
      return is_value && definition.result_type() == result_type;
    default:
      return is_value;
  }
}

const NewerInstruction* NewerRules::FindDeclared(spv::Op op) const {
  const NewerInstruction* newer = FindNewer(op);
  const auto is_declared = [&](uint32_t capability) {
    return capability != 0 && capabilities_.contains(capability);
  };
  return newer != nullptr && std::ranges::any_of(newer->capabilities, is_declared) ? newer
                                                                                   : nullptr;
}

uint32_t NewerRules::ComponentOf(uint32_t type) const {
  const Instruction outer = module_.Definition(type);
  return outer.op() == spv::OpTypeVector || outer.op() == kOpTypeMatrix ? outer[2] : type;
}

NewerRules::Involved NewerRules::InvolvedIn(Instruction instruction) const {
  Involved involved;
  // Any other instruction is a type, a store, or one whose literals could be taken for ids.
  if (instruction.result_type() == 0) return involved;
  ForEachId(instruction, [&](uint32_t id) {
    const uint32_t type = id == instruction.result_type() ? id : TypeId(id);
    const spv::Op op = module_.Definition(type).op();
    involved.matrix |= op == kOpTypeMatrix;
    involved.tensor |= op == kOpTypeTensorLayout || op == kOpTypeTensorView;
    involved.encoded |= IsEncoded(ComponentOf(type));
  });
  return involved;
}

bool NewerRules::IsOpaque(Instruction instruction) const {
  const spv::Op op = instruction.op();
  if (FindDeclared(op) != nullptr) return true;
  if (op == spv::OpSpecConstantOp &&
      FindDeclared(static_cast<spv::Op>(instruction[3] & spv::OpCodeMask)) != nullptr) {
    return true;
  }
  if (op == spv::OpBitcast) return InvolvedIn(instruction).encoded;
  if (!IsConversion(op) && op != spv::OpDot && op != spv::OpMatrixTimesScalar &&
      op != spv::OpSpecConstantOp) {
    return false;
  }
  const Involved involved = InvolvedIn(instruction);
  return involved.matrix || involved.encoded;
}

bool NewerRules::Check(Instruction instruction) const {
  const spv::Op op = instruction.op();
  if (const NewerInstruction* newer = FindDeclared(op)) return CheckNewer(instruction, *newer);
  if (const Instruction pointer = module_.Definition(instruction.result_type());
      pointer.op() == spv::OpTypePointer && holds_matrix_.contains(pointer[3]) &&
      pointer[2] != spv::StorageClassFunction && pointer[2] != spv::StorageClassPrivate) {
    return false;
  }
  if (op == spv::OpSpecConstantOp && IsOpaque(instruction)) return Is(instruction[4], 'a');
  const Involved involved = InvolvedIn(instruction);
  if (OnlyMoves(op)) return true;
  const uint32_t type = instruction.result_type();
  if (op == spv::OpCompositeConstruct || op == spv::OpConstantComposite ||
      op == spv::OpSpecConstantComposite) {
    if (IsMatrix(type)) return instruction.size() == 4;
    return module_.Definition(type).op() != spv::OpTypeVector ||
           !(involved.matrix || involved.tensor);
  }
  if (involved.tensor) return false;
  if (IsConversion(op) && (involved.matrix || involved.encoded)) {
    return CheckConversion(instruction);
  }
  if (involved.matrix) {
    return CheckOnMatrices(instruction) && (!involved.encoded || op == spv::OpBitcast);
  }
  if (!involved.encoded) return true;
  if (op == spv::OpBitcast) {
    const auto bits = [this](uint32_t id) {
      const Instruction whole = module_.Definition(id);
      return uint64_t{module_.Definition(ComponentOf(id))[2]} *
             (whole.op() == spv::OpTypeVector ? whole[3] : 1);
    };
    return instruction.size() == 4 && bits(type) == bits(TypeId(instruction[3]));
  }
  if (op == spv::OpDot) {
    const uint32_t vector = TypeId(instruction[3]);
    return instruction.size() == 5 && vector == TypeId(instruction[4]) && vector != type &&
           ComponentOf(vector) == type;
  }
  // The newer floats have no arithmetic, but their stand-ins are integers, which do.
  return op < spv::OpSNegate || op > spv::OpBitCount;
}

bool NewerRules::CheckNewer(Instruction instruction, const NewerInstruction& newer) const {
  const spv::Op op = instruction.op();
  const uint32_t type = instruction.result_type();
  bool suits = newer.result == '-' || newer.result == 't' || Is(instruction[2], newer.result);
  const auto check = [&](uint32_t id, char letter) { suits = suits && Is(id, letter, type); };
  if (!MatchOperands(instruction, newer.signature, check) || !suits) return false;
  if (op == kOpTypeMatrix) return !IsMatrix(instruction[2]);
  if (op == kOpMatrixLoad || op == kOpMatrixStore) return CheckMatrixAccess(instruction);
  if (op < kOpConstantReplicate || op > kOpConstructReplicate) return true;
  const Instruction composite = module_.Definition(type);
  const bool is_group = composite.op() >= spv::OpTypeArray && composite.op() <= spv::OpTypeStruct;
  return (is_group || composite.op() == spv::OpTypeMatrix || ComponentOf(type) != type) &&
         composite[2] == TypeId(instruction[3]);
}

bool NewerRules::CheckMatrixAccess(Instruction access) const {
  const uint32_t pointer = access[access.op() == kOpMatrixLoad ? 3 : 1];
  const uint32_t storage = module_.TypeOf(pointer)[2];
  const uint32_t pointee = module_.PointeeOf(pointer);
  const spv::Op element = module_.Definition(ComponentOf(pointee)).op();
  return (element == spv::OpTypeInt || element == spv::OpTypeFloat) &&
         (storage == spv::StorageClassStorageBuffer || storage == spv::StorageClassUniform ||
          storage == spv::StorageClassWorkgroup ||
          storage == spv::StorageClassPhysicalStorageBuffer);
}

bool NewerRules::CheckConversion(Instruction conversion) const {
  const spv::Op op = conversion.op();
  const Instruction to = module_.Definition(conversion[1]);
  const Instruction from = module_.TypeOf(conversion[3]);
  const auto is = [this](Instruction type, bool is_float) {
    return module_.Definition(ComponentOf(type[1])).op() ==
           (is_float ? spv::OpTypeFloat : spv::OpTypeInt);
  };
  const auto shape = [](Instruction type) -> uint64_t {
    return type.op() == kOpTypeMatrix ? UINT64_MAX : type.op() == spv::OpTypeVector ? type[3] : 0;
  };
  return conversion.size() == 4 && shape(to) == shape(from) &&
         is(from, op == spv::OpConvertFToU || op == spv::OpConvertFToS || op == spv::OpFConvert) &&
         is(to, op == spv::OpConvertSToF || op == spv::OpConvertUToF || op == spv::OpFConvert);
}

// The validator checks the components of all but the first of these, as those of vectors.
bool NewerRules::CheckOnMatrices(Instruction instruction) const {
  const spv::Op op = instruction.op();
  const uint32_t type = instruction.result_type();
  if (op == spv::OpMatrixTimesScalar) {
    return instruction.size() == 5 && IsMatrix(type) && TypeId(instruction[3]) == type &&
           TypeId(instruction[4]) == ComponentOf(type);
  }
  return (op == spv::OpBitcast || (op >= spv::OpSNegate && op <= spv::OpFDiv)) && IsMatrix(type) &&
         std::ranges::all_of(instruction.words(3), [this](uint32_t id) { return Is(id, 'x'); });
}

}  // namespace halyard::vulkan
