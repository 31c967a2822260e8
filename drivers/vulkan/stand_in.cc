#include "drivers/vulkan/stand_in.h"

#include <algorithm>
#include <optional>
#include <span>

#include "absl/container/flat_hash_set.h"
#include "drivers/vulkan/known_features.h"
#include "halyard/driver/errors.h"

namespace halyard::vulkan {
namespace {

// Something newer that a module may have only if it declares `extension`.
struct NewerEnumerant {
  uint32_t value;
  std::string_view extension;
};

constexpr NewerEnumerant kExecutionModes[] = {
    {5088, "SPV_KHR_quad_control"},  // QuadDerivativesKHR
    {5089, "SPV_KHR_quad_control"},  // RequireFullQuadsKHR
    {5427, "SPV_EXT_shader_64bit_indexing"},
    {6023, "SPV_KHR_maximal_reconvergence"},
    {6028, "SPV_KHR_float_controls2"},  // FPFastMathDefault
    {spv::ExecutionModeDerivativeGroupQuadsNV, "SPV_KHR_compute_shader_derivatives"},
    {spv::ExecutionModeDerivativeGroupLinearNV, "SPV_KHR_compute_shader_derivatives"},
};

constexpr NewerEnumerant kDecorations[] = {
    {spv::DecorationFPFastMathMode, "SPV_KHR_float_controls2"},
    {4216, "SPV_EXT_float8"},  // SaturatedToLargestFloat8NormalConversionEXT
    {5440, "SPV_EXT_cooperative_matrix_maintenance1"},  // CooperativeMatrixTransposeEXT
};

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

// Returns the signature of an old instruction that may compute with the newer types. Any other,
// such as a load or a call, only moves them, and is as valid with their stand-ins.
std::optional<Signature> ComputingSignature(spv::Op op) {
  if ((op >= spv::OpConvertFToU && op <= spv::OpFConvert) || op == spv::OpBitcast) return "i";
  if (op == spv::OpSNegate || op == spv::OpFNegate) return "=";
  if (op == spv::OpFAdd || op == spv::OpFSub || op == spv::OpFMul || op == spv::OpFDiv) return "==";
  if (op >= spv::OpIAdd && op <= spv::OpSDiv) return "xx";  // Their signedness may differ.
  switch (op) {
    case spv::OpDot:
      return "ii";
    case spv::OpMatrixTimesScalar:
      return "=i";
    case spv::OpCompositeConstruct:
    case spv::OpConstantComposite:
    case spv::OpSpecConstantComposite:
      return "i*";
    case spv::OpCompositeExtract:
      return "il*";
    case spv::OpCompositeInsert:
      return "i=l*";
    case spv::OpSelect:
      return "i==";
    case spv::OpSpecConstantOp:
      return "la?l*";
    default:
      return std::nullopt;
  }
}

bool IsConstant(spv::Op op) {
  return (op >= spv::OpConstantTrue && op <= spv::OpSpecConstantOp) || op == kOpConstantReplicate ||
         op == kOpSpecConstantReplicate;
}

class StandInWriter {
 public:
  explicit StandInWriter(const Module& module)
      : module_(module),
        capabilities_(module.capabilities().begin(), module.capabilities().end()),
        extensions_(module.extensions().begin(), module.extensions().end()),
        out_(module.words().begin(), module.words().begin() + kHeaderWords) {
    for (const Instruction instruction : module.instructions()) {
      const spv::Op op = instruction.op();
      if (op == kOpTypeMatrix || op == kOpTypeTensorLayout || op == kOpTypeTensorView ||
          HasNewerEncoding(instruction) ||
          (op == spv::OpTypeVector && newer_types_.contains(instruction[2]))) {
        newer_types_.insert(instruction[1]);
      }
    }
  }

  absl::StatusOr<std::vector<uint32_t>> Write() && {
    // The stand-ins need these, and may repeat a type that the module has.
    for (const uint32_t capability :
         {spv::CapabilityInt8, spv::CapabilityInt16, spv::CapabilityFloat16}) {
      Emit(out_, spv::OpCapability, {capability});
    }
    for (const Instruction instruction : module_.instructions()) {
      if (instruction.op() == spv::OpExtension && !std::exchange(has_extension_, true)) {
        EmitExtension(out_, "SPV_VALIDATOR_ignore_type_decl_unique");
      }
      if (const std::optional<Signature> signature = SignatureIfReplaced(instruction)) {
        if (!Replace(instruction, *signature)) {
          return driver::Invalid(
              "the SPIR-V module is not valid for Vulkan: an instruction with opcode ",
              uint32_t{instruction.op()}, " has wrong operands");
        }
      } else if (HasNewerEncoding(instruction)) {
        Emit(out_, spv::OpTypeInt, {instruction[1], std::max(instruction[2], 8u), 0});
      } else if (IsArmBuiltin(instruction)) {
        Emit(out_, spv::OpDecorate,
             {instruction[1], spv::DecorationBuiltIn, spv::BuiltInLocalInvocationIndex});
      } else if (!IsDropped(instruction)) {
        out_.insert(out_.end(), instruction.words().begin(), instruction.words().end());
      }
    }
    return std::move(out_);
  }

 private:
  bool Allows(std::span<const NewerEnumerant> table, uint32_t value) const {
    return std::ranges::any_of(table, [&](const NewerEnumerant& newer) {
      return newer.value == value && extensions_.contains(newer.extension);
    });
  }

  bool HasNewerEncoding(Instruction type) const {
    return type.op() == spv::OpTypeFloat && type.size() == 4 && type[2] <= 16 &&
           (type[2] == 16) == (type[3] == 0) && Allows(kEncodings, type[3]);
  }

  bool IsArmBuiltin(Instruction instruction) const {
    constexpr uint32_t kFirst = 4160;
    constexpr uint32_t kLast = 4164;
    return instruction.op() == spv::OpDecorate && instruction[2] == spv::DecorationBuiltIn &&
           instruction[3] >= kFirst && instruction[3] <= kLast &&
           extensions_.contains("SPV_ARM_core_builtins");
  }

  bool IsDropped(Instruction instruction) const {
    switch (instruction.op()) {
      case spv::OpCapability: {
        const KnownCapability* known = FindCapability(instruction[1]);
        return known != nullptr && known->is_newer && instruction.size() == 2;
      }
      case spv::OpExecutionMode:
      case spv::OpExecutionModeId:
        return Allows(kExecutionModes, instruction[2]) && Is(instruction[1], 'f');
      case spv::OpDecorate: {
        // A decoration such as a rounding mode is valid only on the original instruction.
        const Instruction target = module_.Definition(instruction[1]);
        return (Allows(kDecorations, instruction[2]) && target.result_type() != 0) ||
               (!module_.IsDeclaration(instruction[1]) && SignatureIfReplaced(target));
      }
      default:
        return false;
    }
  }

  const NewerInstruction* FindDeclared(spv::Op op) const {
    const NewerInstruction* newer = FindNewer(op);
    const auto is_declared = [&](uint32_t capability) {
      return capability != 0 && capabilities_.contains(capability);
    };
    return newer != nullptr && std::ranges::any_of(newer->capabilities, is_declared) ? newer
                                                                                     : nullptr;
  }

  std::optional<Signature> SignatureIfReplaced(Instruction instruction) const {
    if (const NewerInstruction* newer = FindDeclared(instruction.op())) return newer->signature;
    const std::optional<Signature> signature = ComputingSignature(instruction.op());
    if (!signature) return std::nullopt;
    bool has_newer_type = false;
    ForEachId(instruction, [&](uint32_t id) {
      has_newer_type |=
          newer_types_.contains(id) || newer_types_.contains(module_.Definition(id).result_type());
    });
    return has_newer_type ? signature : std::nullopt;
  }

  // Whether `id` is of the kind that `letter` of a signature stands for.
  bool Is(uint32_t id, char letter, uint32_t result_type = 0) const {
    const Instruction definition = module_.Definition(id);
    const spv::Op type = module_.TypeOf(id).op();
    const bool is_value = type != spv::OpNop && definition.op() != spv::OpFunction;
    switch (letter) {
      case 'a':
        return definition.op() != spv::OpNop;
      case 'f':
        return definition.op() == spv::OpFunction;
      case 't':
        return newer_types_.contains(id) || definition.op() == spv::OpTypeInt ||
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

  // Writes the stand-in of `instruction`. Returns false if its operands do not suit `signature`.
  bool Replace(Instruction instruction, Signature signature) {
    const uint32_t id = instruction.result();
    const uint32_t type = instruction.result_type();
    const NewerInstruction* newer = FindNewer(instruction.op());
    const bool is_type = newer != nullptr && newer->result == 't';
    const bool is_declaration = is_type || IsConstant(instruction.op());
    bool suits = type == 0 || Is(id, newer != nullptr ? newer->result : 'i');
    const auto visit = [&](uint32_t operand, char letter) {
      suits = suits && Is(operand, letter, type);
      const Instruction definition = module_.Definition(operand);
      if (is_declaration) {
        suits = suits && definition.words().data() < instruction.words().data();
      } else if (Is(operand, 'i')) {
        Emit(out_, spv::OpCopyObject, {definition.result_type(), out_[kIdBoundWord]++, operand});
      }
    };
    if (!MatchOperands(instruction, signature, visit) || !suits) return false;

    if (instruction.op() == kOpTypeMatrix) {
      Emit(out_, spv::OpTypeVector, {id, instruction[2], 2});  // Its elements can be indexed too.
    } else if (is_type) {
      Emit(out_, spv::OpTypeInt, {id, 32, 0});
    } else if (is_declaration && Is(id, 'n') && module_.ScalarBytes(type) <= sizeof(uint32_t)) {
      Emit(out_, spv::OpSpecConstant, {type, id, 1});  // It may be the length of an array.
    } else if (type != 0) {
      Emit(out_, is_declaration ? spv::OpConstantNull : spv::OpUndef, {type, id});
    }
    return true;
  }

  const Module& module_;
  const absl::flat_hash_set<uint32_t> capabilities_;
  const absl::flat_hash_set<std::string_view> extensions_;
  absl::flat_hash_set<uint32_t> newer_types_;
  std::vector<uint32_t> out_;
  bool has_extension_ = false;
};

}  // namespace

absl::StatusOr<std::vector<uint32_t>> MakeStandIn(const Module& module) {
  return StandInWriter(module).Write();
}

}  // namespace halyard::vulkan
