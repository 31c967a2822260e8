#include "drivers/vulkan/reflection.h"

#include <algorithm>
#include <exception>
#include <limits>
#include <map>
#include <spirv_cross.hpp>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "drivers/vulkan/address_flow.h"
#include "drivers/vulkan/workgroup.h"
#include "halyard/driver/align.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

using driver::Printable;

constexpr uint32_t kGlobalsSet = 31;  // As in <halyard/kernel.glsl>.
constexpr uint64_t kGlobalAlignment = 256;
constexpr uint64_t kMaxArgumentBytes = 64 << 10;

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

// Adds modules to a `Program`, one at a time. It calls SPIRV-Cross, which throws exceptions.
class Reflector {
 public:
  explicit Reflector(Program& program) : program_(program) {}

  absl::Status AddModule(Module parsed) {
    module_ = &program_.modules.emplace_back(std::move(parsed));
    const spirv_cross::Compiler compiler(module_->words().data(), module_->words().size());
    compiler_ = &compiler;
    size_t flow_budget_words = (size_t{1} << 20) + 4 * module_->words().size();
    for (size_t i = 0; i < module_->entry_points().size(); ++i) {
      const EntryPoint& entry = module_->entry_points()[i];
      if (!kernel_names_.insert(entry.name).second) {
        return driver::Invalid("two SPIR-V entry points are named '", Printable(entry.name), "'");
      }
      HALYARD_ASSIGN_OR_RETURN(const Workgroup workgroup, MeasureWorkgroup(*module_, entry, {}));
      KernelInfo kernel = {.name = entry.name, .shared_memory_bytes = workgroup.shared_bytes};
      if (!workgroup.size_from_launch) kernel.workgroup_size = workgroup.size;
      KernelLayout layout = {.module = program_.modules.size() - 1, .entry_point = i};
      absl::Status status = AddParameters(entry, flow_budget_words, kernel, layout);
      if (status.ok()) status = AddConstants(entry, kernel);
      HALYARD_RETURN_IF_ERROR(driver::Within(status, "kernel '", Printable(entry.name), "'"));
      program_.info.kernels.push_back(std::move(kernel));
      program_.layouts.push_back(std::move(layout));
    }
    return absl::OkStatus();
  }

 private:
  // One member of a block.
  struct Member {
    std::string name;
    uint32_t type;
    uint64_t offset_bytes;
    uint64_t size_bytes;
  };

  uint32_t Pointee(uint32_t pointer_type) const { return module_->Definition(pointer_type)[3]; }
  uint32_t TypeOf(uint32_t variable) const { return Pointee(module_->Definition(variable)[1]); }
  bool Is(uint32_t id, spv::Op op) const { return module_->Definition(id).op() == op; }

  bool IsReadOnlyBlock(uint32_t type) const {
    if (!Is(type, spv::OpTypeStruct)) return false;
    const size_t members = module_->Definition(type).words().size() - 2;
    for (uint32_t i = 0; i < members; ++i) {
      if (!compiler_->has_member_decoration(type, i, spv::DecorationNonWritable)) return false;
    }
    return true;
  }

  NumberKind NumberKindOf(uint32_t type) const {
    if (Is(type, spv::OpTypeFloat)) return NumberKind::kFloat;
    if (Is(type, spv::OpTypeBool)) return NumberKind::kInteger;
    if (!Is(type, spv::OpTypeInt)) return NumberKind::kUnknown;
    // An unsigned 16-bit integer may carry the bits of a half.
    const Instruction integer = module_->Definition(type);
    return integer[2] == 16 && integer[3] == 0 ? NumberKind::kUnknown : NumberKind::kInteger;
  }

  absl::StatusOr<std::vector<Member>> MembersOf(uint32_t block) const {
    const spirv_cross::SPIRType& type = compiler_->get_type(block);
    const std::span<const uint32_t> types = module_->Definition(block).words().subspan(2);
    std::vector<Member> members;
    for (uint32_t i = 0; i < types.size(); ++i) {
      const Member& member = members.emplace_back(
          Member{.name = compiler_->get_member_name(block, i),
                 .type = types[i],
                 .offset_bytes = compiler_->type_struct_member_offset(type, i),
                 .size_bytes = compiler_->get_declared_struct_member_size(type, i)});
      if (member.size_bytes == 0 || module_->HasSettableLength(member.type)) {
        return driver::Invalid("'", Printable(member.name), "' must have a fixed size");
      }
    }
    HALYARD_RETURN_IF_ERROR(PadMembers(members));
    return members;
  }

  // Rounds each member's size up as the host's struct is padded, unless a scalar layout has put the
  // next member there. It also checks the layout, which the validator does not for a block that is
  // reached by address.
  absl::Status PadMembers(std::span<Member> members) const {
    std::multimap<uint64_t, Member*> by_offset;
    for (Member& member : members) by_offset.emplace(member.offset_bytes, &member);
    for (auto next = by_offset.begin(); next != by_offset.end();) {
      Member& member = *(next++)->second;
      const uint64_t available_bytes =
          next != by_offset.end() ? next->first - member.offset_bytes : UINT64_MAX;
      const uint32_t scalar_bytes = module_->ScalarBytes(member.type);
      if (available_bytes < scalar_bytes || !driver::IsAligned(member.offset_bytes, scalar_bytes)) {
        return driver::Invalid("'", Printable(member.name),
                               "' is misaligned or overlaps another member");
      }
      member.size_bytes =
          std::min(driver::AlignUp(member.size_bytes, scalar_bytes), available_bytes);
    }
    return absl::OkStatus();
  }

  absl::Status AddParameters(const EntryPoint& entry, size_t& flow_budget_words, KernelInfo& kernel,
                             KernelLayout& layout) {
    HALYARD_ASSIGN_OR_RETURN(const uint32_t block, FindArgumentBlock(entry, layout));
    const AddressFlow flow(*module_, entry, block, flow_budget_words);
    HALYARD_RETURN_IF_ERROR(AddDescriptors(entry, flow, kernel, layout));
    return block != 0 ? AddArguments(block, flow, kernel) : absl::OkStatus();
  }

  absl::Status AddDescriptors(const EntryPoint& entry, const AddressFlow& flow, KernelInfo& kernel,
                              KernelLayout& layout) {
    struct Descriptor {
      DescriptorKind kind;
      std::string name;
      std::vector<uint32_t> variables;  // Several may alias one buffer with different types.
      Mutability mutability = Mutability::kConst;
    };
    std::map<std::pair<uint32_t, uint32_t>, Descriptor> descriptors;
    std::vector<uint32_t> globals;
    for (const uint32_t id : entry.declarations) {
      if (!Is(id, spv::OpVariable)) continue;
      const spv::StorageClass storage = compiler_->get_storage_class(id);
      if (storage != spv::StorageClassStorageBuffer && storage != spv::StorageClassUniform &&
          storage != spv::StorageClassUniformConstant) {
        continue;
      }
      const uint32_t set = compiler_->get_decoration(id, spv::DecorationDescriptorSet);
      const uint32_t binding = compiler_->get_decoration(id, spv::DecorationBinding);
      const auto refuse = [&](const char* what) {
        return driver::Invalid("set ", set, ", binding ", binding, " is ", what);
      };
      const uint32_t block = TypeOf(id);
      if (storage == spv::StorageClassUniformConstant) {
        return refuse("an image, a sampler or the like; only buffers can be passed");
      }
      if (!Is(block, spv::OpTypeStruct)) {
        return refuse("an array of descriptors; pass an array of addresses instead");
      }
      const bool is_storage = storage == spv::StorageClassStorageBuffer ||
                              compiler_->has_decoration(block, spv::DecorationBufferBlock);
      if (set == kGlobalsSet) {
        if (!is_storage) return refuse("a uniform buffer, but that set is reserved for globals");
        HALYARD_ASSIGN_OR_RETURN(layout.edits.offsets[block], AddGlobals(block));
        globals.push_back(id);
        continue;
      }
      const DescriptorKind kind = is_storage ? DescriptorKind::kStorage : DescriptorKind::kUniform;
      const std::string& name = compiler_->get_name(compiler_->get_name(id).empty() ? block : id);
      Descriptor& descriptor =
          descriptors.try_emplace({set, binding}, Descriptor{kind, name, {}}).first->second;
      if (descriptor.kind != kind) return refuse("both a storage and a uniform buffer");
      descriptor.variables.push_back(id);
      const bool is_read_only = !is_storage || IsReadOnlyBlock(block) ||
                                compiler_->has_decoration(id, spv::DecorationNonWritable);
      descriptor.mutability =
          Combine(descriptor.mutability, WithDeclaration(flow.OfVariable(id), is_read_only));
    }

    for (const auto& [place, descriptor] : descriptors) {
      for (const uint32_t id : descriptor.variables) {
        layout.edits.bindings[id] = layout.descriptors.size();
      }
      layout.descriptors.push_back(descriptor.kind);
      kernel.parameters.push_back({.name = descriptor.name,
                                   .kind = ParameterKind::kDescriptor,
                                   .mutability = descriptor.mutability});
    }
    for (const uint32_t id : globals) layout.edits.bindings[id] = layout.descriptors.size();
    layout.has_globals = !globals.empty() && program_.global_bytes > 0;
    return absl::OkStatus();
  }

  // Adds the members of `block` to the program's globals, and returns their offsets there.
  absl::StatusOr<std::vector<uint32_t>> AddGlobals(uint32_t block) {
    HALYARD_ASSIGN_OR_RETURN(const std::vector<Member> members, MembersOf(block));
    std::vector<GlobalInfo>& globals = program_.info.globals;
    std::vector<uint32_t> offsets;
    for (const Member& member : members) {
      if (member.name.empty()) {
        return driver::Invalid(
            "its globals have lost their names; compile it without -O, or with -g");
      }
      const auto [known, is_new] = global_indices_.try_emplace(member.name, globals.size());
      if (is_new) {
        globals.push_back({.name = member.name, .size_bytes = member.size_bytes});
        program_.global_offsets.push_back(static_cast<uint32_t>(program_.global_bytes));
        program_.global_bytes += driver::AlignUp(member.size_bytes, kGlobalAlignment);
        if (program_.global_bytes > std::numeric_limits<uint32_t>::max()) {
          return driver::Invalid("global '", Printable(member.name),
                                 "' takes the globals past 4 GiB");
        }
      } else if (globals[known->second].size_bytes != member.size_bytes) {
        return driver::Invalid("global '", Printable(member.name), "' has ", member.size_bytes,
                               " bytes here and ", globals[known->second].size_bytes,
                               " in another kernel");
      }
      offsets.push_back(program_.global_offsets[known->second]);
    }
    return offsets;
  }

  // Returns the struct type whose members are the arguments after the descriptors, or 0.
  absl::StatusOr<uint32_t> FindArgumentBlock(const EntryPoint& entry, KernelLayout& layout) const {
    if (entry.push_constants == 0) return 0;
    const uint32_t block = TypeOf(entry.push_constants);
    if (!Is(block, spv::OpTypeStruct)) return driver::Invalid("its push constants are not a block");
    HALYARD_ASSIGN_OR_RETURN(const std::vector<Member> members, MembersOf(block));
    layout.by_address = members.size() == 1 && members[0].offset_bytes == kArgumentAddressOffset &&
                        Is(members[0].type, spv::OpTypePointer) &&
                        Is(Pointee(members[0].type), spv::OpTypeStruct);
    if (!layout.by_address) return block;
    // The arguments are shared by all invocations, and kept from one replay to the next.
    if (module_->IsStoredThrough(members[0].type)) {
      return driver::Invalid("it assigns to its arguments");
    }
    layout.edits.constant_block = Pointee(members[0].type);
    return layout.edits.constant_block;
  }

  absl::Status AddArguments(uint32_t block, const AddressFlow& flow, KernelInfo& kernel) const {
    HALYARD_ASSIGN_OR_RETURN(const std::vector<Member> members, MembersOf(block));
    for (uint32_t i = 0; i < members.size(); ++i) {
      const Member& member = members[i];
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
        parameter.buffer_alignment_bytes = module_->AddressAlignment(member.type);
        parameter.mutability =
            WithDeclaration(flow.OfArgument(i), IsReadOnlyBlock(Pointee(member.type)));
      }
      kernel.argument_bytes = std::max(kernel.argument_bytes, static_cast<uint32_t>(end));
    }
    return absl::OkStatus();
  }

  absl::Status AddConstants(const EntryPoint& entry, KernelInfo& kernel) const {
    // One id may set several constants, such as a named one and the workgroup size.
    std::map<uint32_t, ConstantInfo> constants;
    for (const uint32_t id : entry.declarations) {
      const uint32_t* spec_id = module_->SpecId(id);
      if (spec_id == nullptr) continue;
      const uint32_t type = module_->Definition(id)[1];
      const uint32_t size_bytes = Is(type, spv::OpTypeBool) ? 4 : module_->ScalarBytes(type);
      const ConstantInfo declared = {
          .id = *spec_id, .size_bytes = size_bytes, .number_kind = NumberKindOf(type)};
      ConstantInfo& constant = constants.try_emplace(*spec_id, declared).first->second;
      if (constant.size_bytes != size_bytes) {
        return driver::Invalid("constant ", *spec_id, " is declared with two sizes");
      }
      if (constant.number_kind != declared.number_kind) constant.number_kind = NumberKind::kUnknown;
      if (constant.name.empty()) constant.name = compiler_->get_name(id);
    }
    for (auto& [id, constant] : constants) {
      if (!IsReservedConstant(id)) kernel.constants.push_back(std::move(constant));
    }
    return absl::OkStatus();
  }

  Program& program_;
  absl::flat_hash_set<std::string> kernel_names_;
  absl::flat_hash_map<std::string, size_t> global_indices_;
  // The module that is being added, and its SPIRV-Cross compiler.
  const Module* module_ = nullptr;
  const spirv_cross::Compiler* compiler_ = nullptr;
};

}  // namespace

absl::StatusOr<Program> Reflect(const driver::Variant& variant) {
  Program program;
  Reflector reflector(program);
  try {
    for (const std::span<const std::byte> image : variant.images) {
      HALYARD_ASSIGN_OR_RETURN(Module module, Module::Parse(image));
      HALYARD_RETURN_IF_ERROR(reflector.AddModule(std::move(module)));
    }
  } catch (const std::exception& error) {
    return driver::Invalid("the SPIR-V module cannot be reflected: ", error.what());
  }
  return program;
}

}  // namespace halyard::vulkan
