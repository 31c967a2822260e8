#include "drivers/vulkan/stand_in.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "drivers/vulkan/known_features.h"
#include "drivers/vulkan/newer_rules.h"
#include "halyard/driver/errors.h"

namespace halyard::vulkan {
namespace {

constexpr NewerEnumerant kExecutionModes[] = {
    {5088, "SPV_KHR_quad_control"},  // QuadDerivativesKHR
    {5089, "SPV_KHR_quad_control"},  // RequireFullQuadsKHR
    {5427, "SPV_EXT_shader_64bit_indexing"}, {6023, "SPV_KHR_maximal_reconvergence"},
    {6028, "SPV_KHR_float_controls2"},  // FPFastMathDefault
};

constexpr NewerEnumerant kDecorations[] = {
    {spv::DecorationFPFastMathMode, "SPV_KHR_float_controls2"},
    {4216, "SPV_EXT_float8"},  // SaturatedToLargestFloat8NormalConversionEXT
    {5440, "SPV_EXT_cooperative_matrix_maintenance1"},  // CooperativeMatrixTransposeEXT
};

// These extensions are older ones under new names.
constexpr std::pair<std::string_view, std::string_view> kOldNames[] = {
    {"SPV_EXT_shader_subgroup_partitioned", "SPV_NV_shader_subgroup_partitioned"},
    {"SPV_EXT_split_barrier", "SPV_INTEL_split_barrier"},
    {"SPV_KHR_compute_shader_derivatives", "SPV_NV_compute_shader_derivatives"},
};

class StandInWriter {
 public:
  explicit StandInWriter(const Module& module)
      : module_(module),
        rules_(module),
        bound_(module.words()[kIdBoundWord]),
        out_(module.words().begin(), module.words().begin() + kHeaderWords) {
    for (const uint32_t word : module.words()) {
      if (word >= bound_) past_bound_.insert(word);
    }
  }

  absl::StatusOr<std::vector<uint32_t>> Write() && {
    for (const uint32_t capability :
         {spv::CapabilityInt8, spv::CapabilityInt16, spv::CapabilityFloat16}) {
      Emit(out_, spv::OpCapability, {capability});
    }
    for (const Instruction instruction : module_.instructions()) {
      if (instruction.op() == spv::OpExtension && !std::exchange(has_extensions_, true)) {
        AddExtensions();
      }
      if (instruction.result() >= bound_ || !rules_.Check(instruction) || !Add(instruction)) {
        return driver::Invalid(
            "the SPIR-V module is not valid for Vulkan: an instruction with opcode ",
            uint32_t{instruction.op()}, " has wrong operands");
      }
    }
    return std::move(out_);
  }

 private:
  void AddExtensions() {
    EmitExtension(out_, "SPV_VALIDATOR_ignore_type_decl_unique");  // A stand-in may repeat a type.
    for (const auto& [name, old_name] : kOldNames) {
      if (rules_.Declares(name)) EmitExtension(out_, old_name);
    }
  }

  // Writes the stand-in of `instruction`. Returns false if it uses a declaration that comes later.
  bool Add(Instruction instruction) {
    const spv::Op op = instruction.op();
    if (rules_.IsOpaque(instruction)) return AddOpaque(instruction);
    if (op == spv::OpTypeFloat && rules_.IsEncoded(instruction[1])) {
      Emit(out_, spv::OpTypeInt, {instruction[1], std::max(instruction[2], 8u), 0});
    } else if (IsArmBuiltin(instruction)) {
      Emit(out_, spv::OpDecorate,
           {instruction[1], spv::DecorationBuiltIn, spv::BuiltInLocalInvocationIndex});
    } else if (rules_.IsMatrix(instruction.result_type()) &&
               (op == spv::OpCompositeConstruct || op == spv::OpConstantComposite ||
                op == spv::OpSpecConstantComposite)) {
      Emit(out_, op, {instruction[1], instruction[2], instruction[3], instruction[3]});
    } else if (!IsDropped(instruction)) {
      out_.insert(out_.end(), instruction.words().begin(), instruction.words().end());
      if (IndexesMatrix(instruction)) out_.back() = 0;
    }
    return true;
  }

  bool AddOpaque(Instruction instruction) {
    const uint32_t id = instruction.result();
    const uint32_t type = instruction.result_type();
    const bool is_type = id != 0 && type == 0;
    const bool is_declaration = is_type || IsConstant(instruction.op());
    bool is_in_order = true;
    ForEachId(instruction, [&](uint32_t operand) {
      const Instruction definition = module_.Definition(operand);
      if (is_declaration) {
        is_in_order &= definition.words().data() < instruction.words().data();
      } else if (rules_.Is(operand, 'i')) {
        Emit(out_, spv::OpCopyObject, {definition.result_type(), NewId(), operand});
      }
    });
    if (instruction.op() == kOpTypeMatrix) {
      Emit(out_, spv::OpTypeVector, {id, instruction[2], 2});
    } else if (is_type) {
      Emit(out_, spv::OpTypeInt, {id, 32, 0});
    } else if (is_declaration && rules_.Is(id, 'n') &&
               module_.ScalarBytes(type) <= sizeof(uint32_t)) {
      Emit(out_, spv::OpSpecConstant, {type, id, 1});  // It may be the length of an array.
    } else if (type != 0) {
      Emit(out_, is_declaration ? spv::OpConstantNull : spv::OpUndef, {type, id});
    }
    return is_in_order;
  }

  // Returns an id that no word of the module has, so that it cannot define one that is missing.
  uint32_t NewId() {
    uint32_t& bound = out_[kIdBoundWord];
    while (past_bound_.contains(bound)) ++bound;
    return bound++;
  }

  // Whether the last index of `instruction` selects one of a matrix's elements, whose number only
  // the vendor knows.
  bool IndexesMatrix(Instruction instruction) const {
    const spv::Op op = instruction.op();
    if (op != spv::OpCompositeExtract && op != spv::OpCompositeInsert) return false;
    const size_t composite = op == spv::OpCompositeExtract ? 3 : 4;
    Instruction type = module_.TypeOf(instruction[composite]);
    for (size_t word = composite + 1; word + 1 < instruction.size(); ++word) {
      type = module_.Definition(
          type[type.op() == spv::OpTypeStruct ? size_t{2} + instruction[word] : 2]);
    }
    return instruction.size() > composite + 1 && type.op() == kOpTypeMatrix;
  }

  bool IsArmBuiltin(Instruction instruction) const {
    constexpr uint32_t kFirst = 4160;
    constexpr uint32_t kLast = 4164;
    return instruction.op() == spv::OpDecorate && instruction[2] == spv::DecorationBuiltIn &&
           instruction[3] >= kFirst && instruction[3] <= kLast &&
           rules_.Declares("SPV_ARM_core_builtins");
  }

  bool IsDropped(Instruction instruction) const {
    switch (instruction.op()) {
      case spv::OpCapability: {
        const KnownCapability* known = FindCapability(instruction[1]);
        return known != nullptr && known->is_newer && instruction.size() == 2;
      }
      case spv::OpExecutionMode:
      case spv::OpExecutionModeId:
        return rules_.Allows(kExecutionModes, instruction[2]) && rules_.Is(instruction[1], 'f');
      case spv::OpDecorate: {
        // A decoration such as a rounding mode is valid only on the original instruction.
        const Instruction target = module_.Definition(instruction[1]);
        return (rules_.Allows(kDecorations, instruction[2]) && target.result_type() != 0) ||
               (!module_.IsDeclaration(instruction[1]) && rules_.IsOpaque(target));
      }
      default:
        return false;
    }
  }

  const Module& module_;
  const NewerRules rules_;
  const uint32_t bound_;
  absl::flat_hash_set<uint32_t> past_bound_;
  std::vector<uint32_t> out_;
  bool has_extensions_ = false;
};

}  // namespace

bool HasRenamedExtension(const Module& module) {
  return std::ranges::any_of(kOldNames, [&module](const auto& names) {
    return std::ranges::count(module.extensions(), names.first) != 0;
  });
}

absl::StatusOr<std::vector<uint32_t>> MakeStandIn(const Module& module) {
  return StandInWriter(module).Write();
}

}  // namespace halyard::vulkan
