#include "drivers/vulkan/module.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <spirv-tools/libspirv.hpp>
#include <utility>

#include "drivers/vulkan/module_limits.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

constexpr uint32_t kVersion16 = 0x10600;
constexpr uint32_t kAddressBytes = 8;

absl::Status Validate(std::span<const uint32_t> words, bool scalar_layout) {
  spvtools::SpirvTools tools(words[1] >= kVersion16 ? SPV_ENV_VULKAN_1_3 : SPV_ENV_VULKAN_1_2);
  std::string reason;
  tools.SetMessageConsumer(
      [&](spv_message_level_t level, const char*, const spv_position_t&, const char* message) {
        // Further lines hold disassembly.
        if (level <= SPV_MSG_ERROR) reason.assign(message, std::strcspn(message, "\n"));
      });
  spvtools::ValidatorOptions options;
  options.SetScalarBlockLayout(scalar_layout);
  options.SetUniformBufferStandardLayout(true);
  options.SetAllowLocalSizeId(true);
  options.SetFriendlyNames(false);  // Friendly names take quadratic time if names repeat.
  if (tools.Validate(words.data(), words.size(), options)) return absl::OkStatus();
  return driver::Invalid("the SPIR-V module is not valid for Vulkan: ", reason);
}

std::string Text(Instruction instruction, size_t word) {
  return reinterpret_cast<const char*>(&instruction.words()[word]);
}

bool IsSizeBuiltin(Instruction instruction) {
  return instruction.op() == spv::OpDecorate && instruction[2] == spv::DecorationBuiltIn &&
         instruction[3] == spv::BuiltInWorkgroupSize;
}

}  // namespace

// State that is needed only while parsing.
struct Module::Index {
  uint32_t word = kHeaderWords;  // The position of the current instruction.
  uint32_t function = 0;         // The enclosing function, or 0.
  std::vector<uint32_t> entry_words = {};
  std::vector<uint32_t> declarations = {};
  absl::flat_hash_map<uint32_t, uint32_t> size_modes = {};  // Keyed by function.
  absl::flat_hash_set<uint32_t> size_builtins = {};
  bool has_settable_size_builtin = false;
  bool has_decoration_groups = false;
};

absl::StatusOr<Module> Module::Parse(std::span<const std::byte> image) {
  if (image.size() % sizeof(uint32_t) != 0 || image.size() < kHeaderWords * sizeof(uint32_t)) {
    return driver::Invalid("the SPIR-V module is cut off at ", image.size(), " bytes");
  }
  if (driver::ByteReader(image).Read<uint32_t>() != spv::MagicNumber) {
    return driver::Invalid("the module is not SPIR-V in the host's byte order");
  }
  HALYARD_RETURN_IF_ERROR(CheckModuleLimits(image));
  Module module;
  module.words_.resize(image.size() / sizeof(uint32_t));
  std::memcpy(module.words_.data(), image.data(), image.size());
  HALYARD_RETURN_IF_ERROR(Validate(module.words_, /*scalar_layout=*/true));
  module.needs_vulkan_13_ = module.words_[1] >= kVersion16;

  Index index;
  std::pair<Module&, Index&> state(module, index);
  const auto add = [](void* data, const spv_parsed_instruction_t* parsed) {
    auto& [target, progress] = *static_cast<decltype(state)*>(data);
    target.Add(*parsed, progress);
    return SPV_SUCCESS;
  };
  const spvtools::Context context(SPV_ENV_VULKAN_1_3);
  if (spvBinaryParse(context.CContext(), &state, module.words_.data(), module.words_.size(),
                     nullptr, add, nullptr) != SPV_SUCCESS) {
    return driver::Invalid("the SPIR-V module cannot be parsed");
  }
  if (index.has_decoration_groups) {
    return driver::Invalid(
        "the SPIR-V module has decoration groups; spirv-opt --flatten-decorations "
        "removes them");
  }

  for (const uint32_t word : index.entry_words) {
    if (module.At(word)[1] != spv::ExecutionModelGLCompute) continue;
    HALYARD_ASSIGN_OR_RETURN(module.entry_points_.emplace_back(),
                             module.Resolve(module.At(word), index));
  }
  if (module.entry_points_.empty()) {
    return driver::Invalid("the SPIR-V module has no compute entry point");
  }
  return module;
}

void Module::Add(const spv_parsed_instruction_t& parsed, Index& index) {
  const Instruction instruction = At(index.word);
  switch (instruction.op()) {
    case spv::OpCapability:
      capabilities_.push_back(static_cast<spv::Capability>(instruction[1]));
      break;
    case spv::OpExtension:
      extensions_.push_back(Text(instruction, 1));
      break;
    case spv::OpEntryPoint:
      index.entry_words.push_back(index.word);
      break;
    case spv::OpExecutionMode:
    case spv::OpExecutionModeId:
      if (instruction[2] == spv::ExecutionModeLocalSizeId) needs_vulkan_13_ = true;
      if (instruction[2] == spv::ExecutionModeLocalSize ||
          instruction[2] == spv::ExecutionModeLocalSizeId) {
        index.size_modes[instruction[1]] = index.word;
      }
      break;
    case spv::OpDecorate:
      if (instruction[2] == spv::DecorationSpecId) spec_ids_[instruction[1]] = instruction[3];
      if (IsSizeBuiltin(instruction)) index.size_builtins.insert(instruction[1]);
      break;
    case spv::OpDecorationGroup:
      index.has_decoration_groups = true;
      break;
    case spv::OpSpecConstantComposite:
      index.has_settable_size_builtin |= index.size_builtins.contains(instruction[2]);
      break;
    case spv::OpFunction:
      index.function = instruction[2];
      break;
    case spv::OpLoad:
      NoteAccess(instruction[3], instruction.words().subspan(4), /*stores=*/false);
      break;
    case spv::OpStore:
      NoteAccess(instruction[1], instruction.words().subspan(3), /*stores=*/true);
      break;
    default:
      break;
  }
  AddNode(parsed, index);
  if (instruction.op() == spv::OpFunctionEnd) index.function = 0;
  index.word += parsed.num_words;
}

void Module::AddNode(const spv_parsed_instruction_t& parsed, Index& index) {
  const Instruction instruction = At(index.word);
  if (parsed.result_id != 0) {
    nodes_[parsed.result_id] = {.word = index.word, .is_declaration = index.function == 0};
  }
  if (parsed.type_id != 0) typed_ops_.insert(instruction.op());
  const uint32_t owner = index.function != 0 ? index.function : parsed.result_id;
  if (owner == 0) return;
  Node& node = nodes_.at(owner);
  const size_t earlier_uses = node.uses.size();
  for (const spv_parsed_operand_t& operand : std::span(parsed.operands, parsed.num_operands)) {
    if (operand.type == SPV_OPERAND_TYPE_ID || operand.type == SPV_OPERAND_TYPE_TYPE_ID ||
        operand.type == SPV_OPERAND_TYPE_SCOPE_ID ||
        operand.type == SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID) {
      node.uses.push_back(instruction[operand.offset]);
    }
  }
  if (parsed.result_id != 0 && parsed.result_id != owner) {
    const auto uses = std::span(node.uses).subspan(earlier_uses);
    nodes_.at(parsed.result_id).uses.assign(uses.begin(), uses.end());
  }
  if (!node.is_declaration) return;

  index.declarations.push_back(owner);
  node.settable = spec_ids_.contains(owner);
  if (instruction.op() == spv::OpTypeInt || instruction.op() == spv::OpTypeFloat) {
    node.scalar_bytes = instruction[2] / 8;
  } else if (instruction.op() == spv::OpTypePointer) {
    node.scalar_bytes = kAddressBytes;
  } else {
    for (const uint32_t id : node.uses) {
      // Only a pointer type can be used before it is defined.
      const auto part = nodes_.find(id);
      node.settable |= part != nodes_.end() && part->second.settable;
      if (instruction.op() == spv::OpTypeArray && id == instruction[3]) continue;
      node.scalar_bytes = std::max(
          node.scalar_bytes, part != nodes_.end() ? part->second.scalar_bytes : kAddressBytes);
    }
  }
}

// GLSL's buffer_reference_align survives only as an Aligned operand on each access. Its default is
// 16 for any type, so it counts only up to the size of the scalar or vector that is accessed.
void Module::NoteAccess(uint32_t pointer, std::span<const uint32_t> memory_operands, bool stores) {
  if (memory_operands.empty() || (memory_operands[0] & spv::MemoryAccessAlignedMask) == 0) return;
  const Instruction chain = Definition(pointer);
  if (chain.op() != spv::OpAccessChain) return;
  const uint32_t type = Definition(chain[1])[3];
  const Instruction accessed = Definition(type);
  const uint32_t lanes = accessed.op() == spv::OpTypeVector ? accessed[3] : 1;
  const uint32_t claimed = accessed.op() == spv::OpTypePointer
                               ? kAddressBytes
                               : std::min(memory_operands[1], lanes * ScalarBytes(type));
  const uint32_t base_type = Definition(chain[3])[1];
  if (stores) stored_through_.insert(base_type);
  uint32_t& alignment = address_alignments_[base_type];
  alignment = std::max({alignment, std::bit_floor(claimed), 1u});
}

std::vector<uint32_t> Module::ReachableDeclarations(std::vector<uint32_t> pending) const {
  absl::flat_hash_set<uint32_t> seen;
  std::vector<uint32_t> declarations;
  while (!pending.empty()) {
    const uint32_t id = pending.back();
    pending.pop_back();
    if (!seen.insert(id).second) continue;
    const Node& node = nodes_.at(id);
    if (node.is_declaration) declarations.push_back(id);
    pending.insert(pending.end(), node.uses.begin(), node.uses.end());
  }
  std::ranges::sort(declarations, {}, [&](uint32_t id) { return nodes_.at(id).word; });
  return declarations;
}

absl::StatusOr<EntryPoint> Module::Resolve(Instruction declared, const Index& index) const {
  EntryPoint entry = {.name = Text(declared, 3), .function = declared[2]};
  const auto interface = declared.words().subspan(4 + entry.name.size() / sizeof(uint32_t));
  std::vector<uint32_t> roots(interface.begin(), interface.end());
  roots.push_back(entry.function);
  if (const auto mode = index.size_modes.find(entry.function); mode != index.size_modes.end()) {
    entry.size_mode = mode->second;
    const Instruction size = At(entry.size_mode);
    if (size[2] == spv::ExecutionModeLocalSizeId) {
      roots.insert(roots.end(), {size[3], size[4], size[5]});
    }
  }
  // The WorkgroupSize builtin overrides the mode of every entry point. But a linker keeps one
  // builtin from each source, and then an entry point can only mean the one that it reads.
  if (index.size_builtins.size() == 1) roots.push_back(*index.size_builtins.begin());

  entry.declarations = ReachableDeclarations(std::move(roots));
  const auto find_blocks = [&] {
    for (const uint32_t id : entry.declarations) {
      const Instruction declaration = Definition(id);
      if (index.size_builtins.contains(id) && entry.size_builtin == 0) entry.size_builtin = id;
      if (declaration.op() == spv::OpVariable && declaration[3] == spv::StorageClassPushConstant &&
          entry.push_constants == 0) {
        entry.push_constants = id;
      }
    }
  };
  find_blocks();
  if (index.entry_words.size() == 1) {
    entry.declarations = index.declarations;
    find_blocks();
  }
  if (entry.size_builtin == 0 && (entry.size_mode == 0 || index.has_settable_size_builtin)) {
    return driver::Invalid("the SPIR-V module does not tell which workgroup size belongs to '",
                           driver::Printable(entry.name), "'; load it as a module of its own");
  }
  return entry;
}

bool Module::NeedsScalarLayout() const { return !Validate(words_, /*scalar_layout=*/false).ok(); }

const uint32_t* Module::SpecId(uint32_t id) const {
  const auto found = spec_ids_.find(id);
  return found != spec_ids_.end() ? &found->second : nullptr;
}

uint32_t Module::AddressAlignment(uint32_t pointer_type) const {
  const auto found = address_alignments_.find(pointer_type);
  if (found != address_alignments_.end()) return found->second;
  return ScalarBytes(Definition(pointer_type)[3]);
}

// When `access` loads or stores an address, glslang 11 gives it the alignment of the pointee, which
// is too small to be valid or larger than is true. Returns the index of that operand, or 0.
size_t Module::AddressClaim(Instruction access) const {
  const bool stores = access.op() == spv::OpStore;
  if (!stores && access.op() != spv::OpLoad) return 0;
  const size_t mask = stores ? 3 : 4;
  if (mask >= access.words().size() || (access[mask] & spv::MemoryAccessAlignedMask) == 0) return 0;
  const uint32_t type = stores ? Definition(access[2])[1] : access[1];
  return Definition(type).op() == spv::OpTypePointer ? mask + 1 : 0;
}

std::vector<uint32_t> Module::Edit(const EntryPoint& entry, const Edits& edits) const {
  std::vector<uint32_t> edited(words_.begin(), words_.begin() + kHeaderWords);
  edited.reserve(words_.size());
  for (uint32_t word = kHeaderWords; word < words_.size(); word += At(word).words().size()) {
    const Instruction instruction = At(word);
    if (IsSizeBuiltin(instruction) && instruction[1] != entry.size_builtin) continue;
    if (instruction.op() == spv::OpMemberDecorate && instruction[1] == edits.constant_block) {
      // Each member has one Offset decoration, so adding these beside it adds each exactly once.
      constexpr uint32_t kMarks[] = {spv::DecorationNonWritable, spv::DecorationRestrict};
      if (std::ranges::count(kMarks, instruction[3]) > 0) continue;
      for (const uint32_t mark : kMarks) {
        if (instruction[3] != spv::DecorationOffset) break;
        edited.insert(edited.end(), {4u << spv::WordCountShift | spv::OpMemberDecorate,
                                     instruction[1], instruction[2], mark});
      }
    }
    edited.insert(edited.end(), instruction.words().begin(), instruction.words().end());
    if (const size_t claim = AddressClaim(instruction); claim != 0) {
      edited[edited.size() - instruction.words().size() + claim] = kAddressBytes;
    }
    // Each of these decorations ends with its value.
    if (instruction.op() == spv::OpDecorate && instruction[2] == spv::DecorationDescriptorSet) {
      edited.back() = 0;
    } else if (instruction.op() == spv::OpDecorate && instruction[2] == spv::DecorationBinding) {
      const auto binding = edits.bindings.find(instruction[1]);
      if (binding != edits.bindings.end()) edited.back() = binding->second;
    } else if (instruction.op() == spv::OpMemberDecorate &&
               instruction[3] == spv::DecorationOffset) {
      const auto offsets = edits.offsets.find(instruction[1]);
      if (offsets != edits.offsets.end()) edited.back() = offsets->second[instruction[2]];
    }
  }
  return edited;
}

}  // namespace halyard::vulkan
