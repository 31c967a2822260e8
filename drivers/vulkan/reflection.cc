#include "drivers/vulkan/reflection.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "drivers/vulkan/address_flow.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"
#include "spirv_abi.h"

namespace halyard::vulkan {
namespace {

constexpr uint64_t kMaxArgumentBytes = 64 << 10;
constexpr uint64_t kMaxDescriptors = 1 << 16;

// Trusts a read-only declaration, unless the code casts it away and writes.
Mutability WithDeclaration(Mutability found, bool is_read_only) {
  if (!is_read_only) return found;
  return found == Mutability::kMutable ? Mutability::kUnknown : Mutability::kConst;
}

// Returns the mutability of a buffer that two variables alias.
Mutability Combine(Mutability a, Mutability b) {
  if (a == Mutability::kMutable || b == Mutability::kMutable) return Mutability::kMutable;
  return a == b ? a : Mutability::kUnknown;
}

class Reflector {
 public:
  Reflector(const Module& module, const EntryPoint& entry, const Globals& globals,
            const KernelOptions& options, const TypeSizes& sizes)
      : module_(module), entry_(entry), globals_(globals), options_(options), sizes_(sizes) {}

  absl::StatusOr<Reflection> Run() && {
    if (entry_.size_builtin == 0 && entry_.size_mode.op() == spv::OpNop) {
      return driver::Invalid(
          "the SPIR-V module does not tell which workgroup size belongs to it; "
          "load it as a module of its own");
    }
    const Workgroup& workgroup = result_.workgroup = MeasureWorkgroup(module_, entry_, sizes_);
    KernelInfo& kernel = result_.info;
    kernel.name = entry_.name;
    kernel.shared_memory_bytes = workgroup.shared_bytes;
    kernel.has_unknown_shared_memory = workgroup.has_unknown_shared_memory;
    kernel.sizes_depend_on_constants = workgroup.is_settable;
    if (!workgroup.size_from_launch && std::ranges::count(workgroup.size, 0u) == 0) {
      kernel.workgroup_size = workgroup.size;
    }

    HALYARD_ASSIGN_OR_RETURN(const uint32_t block, FindArgumentBlock());
    const AddressFlow flow(module_, entry_, block);
    for (const uint32_t id : entry_.declarations) {
      if (Is(id, spv::OpVariable)) HALYARD_RETURN_IF_ERROR(AddVariable(id, flow));
    }
    HALYARD_RETURN_IF_ERROR(AddDescriptors());
    if (block != 0) HALYARD_RETURN_IF_ERROR(AddArguments(block, flow));
    HALYARD_RETURN_IF_ERROR(AddConstants());
    // The header's reserved constants are the launch's, and not the user's.
    if (kernel.constants.empty()) kernel.sizes_depend_on_constants = false;
    return std::move(result_);
  }

 private:
  // All the variables at one set and binding, which may alias it with different types.
  struct Binding {
    bool is_uniform = false;
    ParameterInfo parameter = {};
    std::vector<uint32_t> variables = {};
  };

  bool Is(uint32_t id, spv::Op op) const { return module_.Definition(id).op() == op; }
  bool Has(uint32_t id, spv::Decoration decoration, uint32_t member = Module::kNoMember) const {
    return module_.Decoration(id, decoration, member).has_value();
  }
  uint32_t Pointee(uint32_t pointer_type) const { return module_.Definition(pointer_type)[3]; }

  bool IsReadOnlyBlock(uint32_t type) const {
    if (!Is(type, spv::OpTypeStruct)) return false;
    for (uint32_t i = 0; i + 2 < module_.Definition(type).size(); ++i) {
      if (!Has(type, spv::DecorationNonWritable, i)) return false;
    }
    return true;
  }

  NumberKind NumberKindOf(uint32_t type) const {
    const Instruction number = module_.Definition(type);
    if (number.op() == spv::OpTypeBool) return NumberKind::kInteger;
    // The host has no type for a float of 8 bits, or for a half, whose bits an unsigned 16-bit
    // integer may carry.
    if (number.op() == spv::OpTypeFloat && number[2] > 8) return NumberKind::kFloat;
    if (number.op() != spv::OpTypeInt) return NumberKind::kUnknown;
    return number[2] == 16 && number[3] == 0 ? NumberKind::kUnknown : NumberKind::kInteger;
  }

  absl::Status AddVariable(uint32_t id, const AddressFlow& flow) {
    const uint32_t storage = module_.Definition(id)[3];
    if (storage != spv::StorageClassStorageBuffer && storage != spv::StorageClassUniform &&
        storage != spv::StorageClassUniformConstant) {
      return absl::OkStatus();
    }
    const uint32_t set = module_.Decoration(id, spv::DecorationDescriptorSet).value_or(0);
    const uint32_t number = module_.Decoration(id, spv::DecorationBinding).value_or(0);
    const auto refuse = [&](const char* what) {
      return absl::UnimplementedError(
          absl::StrCat("set ", set, ", binding ", number, " is ", what));
    };
    const Instruction type = module_.Definition(module_.PointeeOf(id));
    const bool is_array = type.op() == spv::OpTypeArray || type.op() == spv::OpTypeRuntimeArray;
    const uint32_t block = type[is_array ? 2 : 1];
    if (storage == spv::StorageClassUniformConstant || !Is(block, spv::OpTypeStruct)) {
      return refuse("an image, a sampler or an acceleration structure; only buffers can be passed");
    }
    const bool is_uniform =
        storage == spv::StorageClassUniform && !Has(block, spv::DecorationBufferBlock);
    if (set == kGlobalsSet) {
      if (is_uniform || is_array) {
        return refuse("not one storage buffer, but that set is reserved for globals");
      }
      result_.edits.offsets[block] = globals_.OffsetsOf(module_, block);
      global_variables_.push_back(id);
      return absl::OkStatus();
    }

    const Binding first = {
        is_uniform,
        {.name = std::string(module_.NameOf(module_.NameOf(id).empty() ? block : id)),
         .kind = ParameterKind::kDescriptor,
         .mutability = Mutability::kConst,
         .set = set,
         .binding = number}};
    Binding& binding = bindings_.try_emplace({set, number}, first).first->second;
    if (binding.is_uniform != is_uniform) return refuse("both a storage and a uniform buffer");
    binding.variables.push_back(id);
    ParameterInfo& parameter = binding.parameter;
    const bool is_read_only =
        is_uniform || IsReadOnlyBlock(block) || Has(id, spv::DecorationNonWritable);
    parameter.mutability =
        Combine(parameter.mutability, WithDeclaration(flow.OfVariable(id), is_read_only));
    if (is_array) {
      parameter.array_length = std::max(parameter.array_length, LengthOf(type, parameter));
    }
    return absl::OkStatus();
  }

  // Returns the length of an array of descriptors, and notes what decides it.
  uint32_t LengthOf(Instruction array, ParameterInfo& parameter) {
    if (array.op() == spv::OpTypeArray) {
      result_.info.sizes_depend_on_constants |= module_.IsSettable(array[3]);
      return sizes_.LengthOf(array[1]).value_or(0);
    }
    parameter.array_is_unsized = true;
    for (const auto& [set, binding, length] : options_.array_lengths) {
      if (set == parameter.set && binding == parameter.binding) return length;
    }
    return 1;
  }

  absl::Status AddDescriptors() {
    uint32_t number = 0;
    for (auto& [place, binding] : bindings_) {
      const uint32_t count = std::max(binding.parameter.array_length, 1u);
      if (result_.descriptors.size() + count > kMaxDescriptors) {
        return absl::OutOfRangeError(absl::StrCat("it has over ", kMaxDescriptors, " descriptors"));
      }
      for (const uint32_t id : binding.variables) result_.edits.bindings[id] = number;
      for (uint32_t i = 0; i < count; ++i) {
        result_.descriptors.push_back({binding.is_uniform, number, i});
        result_.info.parameters.emplace_back(binding.parameter).array_index = i;
      }
      ++number;
    }
    for (const uint32_t id : global_variables_) result_.edits.bindings[id] = number;
    result_.has_globals = !global_variables_.empty() && globals_.size_bytes() > 0;
    if (result_.has_globals) result_.descriptors.push_back({.binding = number});
    return absl::OkStatus();
  }

  // Returns the struct type whose members are the arguments after the descriptors, or 0.
  absl::StatusOr<uint32_t> FindArgumentBlock() {
    if (entry_.push_constants == 0) return 0;
    const uint32_t block = module_.PointeeOf(entry_.push_constants);
    if (!Is(block, spv::OpTypeStruct)) return driver::Invalid("its push constants are not a block");
    HALYARD_ASSIGN_OR_RETURN(const std::vector<Member> members, MembersOf(module_, sizes_, block));
    const bool has_data =
        members.size() == 2 && members[1].offset_bytes == spirv_abi::kDataAddressOffset;
    result_.by_address = (members.size() == 1 || has_data) &&
                         members[0].offset_bytes == spirv_abi::kArgumentAddressOffset &&
                         Is(members[0].type, spv::OpTypePointer) &&
                         Is(Pointee(members[0].type), spv::OpTypeStruct);
    if (!result_.by_address) return block;
    result_.takes_data_address = has_data;
    // The arguments are shared by all invocations, and kept from one replay to the next.
    if (module_.IsStoredThrough(members[0].type)) {
      return driver::Invalid("it assigns to its arguments");
    }
    return result_.edits.constant_block = Pointee(members[0].type);
  }

  absl::Status AddArguments(uint32_t block, const AddressFlow& flow) {
    KernelInfo& kernel = result_.info;
    kernel.sizes_depend_on_constants |= module_.IsSettable(block);
    HALYARD_ASSIGN_OR_RETURN(const std::vector<Member> members, MembersOf(module_, sizes_, block));
    for (uint32_t i = 0; i < members.size(); ++i) {
      const Member& member = members[i];
      if (member.size_bytes == 0 && !module_.IsSettable(member.type)) continue;  // An empty struct.
      const uint64_t end = member.offset_bytes + member.size_bytes;
      if (end > kMaxArgumentBytes) {
        return driver::Invalid("its arguments take ", end, " bytes; the limit is ",
                               kMaxArgumentBytes);
      }
      ParameterInfo& parameter = kernel.parameters.emplace_back(
          ParameterInfo{.name = member.name,
                        .offset_bytes = static_cast<uint32_t>(member.offset_bytes),
                        .size_bytes = static_cast<uint32_t>(member.size_bytes),
                        .number_kind = NumberKindOf(member.type)});
      if (Is(member.type, spv::OpTypePointer)) {
        parameter.kind = ParameterKind::kPointer;
        parameter.buffer_alignment_bytes = module_.AddressAlignment(member.type);
        parameter.mutability =
            WithDeclaration(flow.OfArgument(i), IsReadOnlyBlock(Pointee(member.type)));
      }
      kernel.argument_bytes = std::max(kernel.argument_bytes, static_cast<uint32_t>(end));
    }
    return absl::OkStatus();
  }

  absl::Status AddConstants() {
    // One id may set several constants, such as a named one and the workgroup size.
    std::map<uint32_t, ConstantInfo> constants;
    for (const uint32_t id : entry_.declarations) {
      const std::optional<uint32_t> spec_id = module_.SpecId(id);
      if (!spec_id) continue;
      const uint32_t type = module_.Definition(id)[1];
      const uint32_t size_bytes = Is(type, spv::OpTypeBool) ? 4 : module_.ScalarBytes(type);
      const ConstantInfo declared = {
          .id = *spec_id, .size_bytes = size_bytes, .number_kind = NumberKindOf(type)};
      ConstantInfo& constant = constants.try_emplace(*spec_id, declared).first->second;
      if (constant.size_bytes != size_bytes) {
        return driver::Invalid("constant ", *spec_id, " is declared with two sizes");
      }
      if (constant.number_kind != declared.number_kind) constant.number_kind = NumberKind::kUnknown;
      if (constant.name.empty()) constant.name = module_.NameOf(id);
    }
    for (auto& [id, constant] : constants) {
      if (!IsReservedConstant(id)) result_.info.constants.push_back(std::move(constant));
    }
    return absl::OkStatus();
  }

  const Module& module_;
  const EntryPoint& entry_;
  const Globals& globals_;
  const KernelOptions& options_;
  const TypeSizes& sizes_;
  std::map<std::pair<uint32_t, uint32_t>, Binding> bindings_;
  std::vector<uint32_t> global_variables_;
  Reflection result_;
};

}  // namespace

absl::Status InKernel(const absl::Status& status, std::string_view name) {
  return driver::Within(status, "kernel '", driver::Printable(name), "'");
}

absl::StatusOr<Reflection> Reflect(const Module& module, const EntryPoint& entry,
                                   const Globals& globals, const KernelOptions& options,
                                   const TypeSizes& sizes) {
  absl::StatusOr<Reflection> result = Reflector(module, entry, globals, options, sizes).Run();
  if (result.ok()) return result;
  return InKernel(result.status(), entry.name);
}

}  // namespace halyard::vulkan
