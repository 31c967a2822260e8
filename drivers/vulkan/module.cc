#include "drivers/vulkan/module.h"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "spirv_abi.h"

namespace halyard::vulkan {
namespace {

constexpr uint32_t kAddressBytes = 8;

bool IsSizeBuiltin(Instruction instruction) {
  return instruction.op() == spv::OpDecorate && instruction[2] == spv::DecorationBuiltIn &&
         instruction[3] == spv::BuiltInWorkgroupSize;
}

}  // namespace

// State that is needed only while indexing.
struct Module::Index {
  uint32_t position = 0;  // Of the current instruction.
  bool in_function = false;
  std::vector<Instruction> entries = {};
  std::vector<uint32_t> declarations = {};
  absl::flat_hash_map<uint32_t, Instruction> size_modes = {};  // Keyed by function.
  absl::flat_hash_set<uint32_t> size_builtins = {};
  bool has_settable_size_builtin = false;
};

Module::Module(std::vector<uint32_t> words)
    : words_(std::move(words)), instructions_(InstructionsOf(words_)) {
  Index index;
  nodes_.reserve(instructions_.size());
  for (; index.position < instructions_.size(); ++index.position) {
    Add(instructions_[index.position], index);
  }
  for (const Instruction entry : index.entries) {
    if (entry[1] == spv::ExecutionModelGLCompute) entry_points_.push_back(Resolve(entry, index));
  }
}

void Module::Add(Instruction instruction, Index& index) {
  switch (instruction.op()) {
    case spv::OpCapability:
      return capabilities_.push_back(instruction[1]);
    case spv::OpExtension:
      return extensions_.push_back(instruction.Text(1));
    case spv::OpEntryPoint:
      return index.entries.push_back(instruction);
    case spv::OpExecutionMode:
    case spv::OpExecutionModeId:
      if (instruction[2] == spv::ExecutionModeLocalSize ||
          instruction[2] == spv::ExecutionModeLocalSizeId) {
        index.size_modes[instruction[1]] = instruction;
      }
      break;
    case spv::OpName:
      names_[{instruction[1], kNoMember}] = instruction.Text(2);
      break;
    case spv::OpMemberName:
      names_[{instruction[1], instruction[2]}] = instruction.Text(3);
      break;
    case spv::OpDecorate:
      decorations_[{instruction[1], kNoMember, instruction[2]}] = instruction[3];
      if (IsSizeBuiltin(instruction)) index.size_builtins.insert(instruction[1]);
      break;
    case spv::OpMemberDecorate:
      decorations_[{instruction[1], instruction[2], instruction[3]}] = instruction[4];
      break;
    case spv::OpSpecConstantComposite:
      index.has_settable_size_builtin |= index.size_builtins.contains(instruction[2]);
      break;
    case spv::OpFunction:
    case spv::OpFunctionEnd:
      index.in_function = instruction.op() == spv::OpFunction;
      break;
    case spv::OpLoad:
    case spv::OpStore:
      AddAccess(instruction);
      break;
    default:
      break;
  }
  const uint32_t id = instruction.result();
  if (id == 0 || nodes_.contains(id)) return;
  Node node = {.definition = instruction, .position = index.position};
  if (!index.in_function) {
    AddDeclaration(node);
    index.declarations.push_back(id);
  }
  nodes_[id] = node;
}

void Module::AddDeclaration(Node& node) const {
  const Instruction instruction = node.definition;
  const spv::Op op = instruction.op();
  node.is_declaration = true;
  node.is_settable = SpecId(instruction.result()).has_value();
  if (op == spv::OpTypeInt || op == spv::OpTypeFloat) {
    node.scalar_bytes = std::bit_floor(std::clamp(instruction[2] / 8, 1u, kAddressBytes));
  } else if (op == spv::OpTypePointer) {
    node.scalar_bytes = kAddressBytes;
  } else {
    ForEachId(instruction, [&](uint32_t id) {
      node.is_settable |= IsSettable(id);
      if (op == spv::OpTypeArray && id == instruction[3]) return;
      // Only a pointer type can be used before it is defined.
      node.scalar_bytes =
          std::max(node.scalar_bytes, nodes_.contains(id) ? ScalarBytes(id) : kAddressBytes);
    });
  }
}

// GLSL's buffer_reference_align survives only as an Aligned operand on each access. Its default is
// 16 for any type, so it counts only up to the size of the scalar or vector that is accessed.
void Module::AddAccess(Instruction access) {
  const bool stores = access.op() == spv::OpStore;
  const uint32_t pointer = access[stores ? 1 : 3];
  const std::span<const uint32_t> operands = access.words(stores ? 3 : 4);
  if (operands.size() < 2 || (operands[0] & spv::MemoryAccessAlignedMask) == 0) return;
  const uint32_t type = PointeeOf(pointer);
  const Instruction accessed = Definition(type);
  // When an address is loaded or stored, glslang 11 gives the access the alignment of the pointee,
  // which is too small to be valid or larger than is true. For `++` it may give 0.
  uint32_t& stated = words_[&operands[1] - words_.data()];
  stated = accessed.op() == spv::OpTypePointer ? kAddressBytes
                                               : std::max(stated & (0 - stated), ScalarBytes(type));

  const Instruction chain = Definition(pointer);
  if (chain.op() != spv::OpAccessChain) return;
  const uint32_t lanes = accessed.op() == spv::OpTypeVector ? accessed[3] : 1;
  const uint32_t claimed = std::min(stated, lanes * ScalarBytes(type));
  const uint32_t base_type = Definition(chain[3]).result_type();
  if (stores) stored_through_.insert(base_type);
  uint32_t& alignment = address_alignments_[base_type];
  alignment = std::max({alignment, std::bit_floor(claimed), 1u});
}

std::vector<uint32_t> Module::ReachableDeclarations(std::vector<uint32_t> pending) const {
  absl::flat_hash_set<uint32_t> seen;
  std::vector<uint32_t> declarations;
  const auto add = [&](uint32_t id) {
    if (IsDeclaration(id) || Definition(id).op() == spv::OpFunction) pending.push_back(id);
  };
  while (!pending.empty()) {
    const uint32_t id = pending.back();
    pending.pop_back();
    if (!seen.insert(id).second) continue;
    if (IsDeclaration(id)) declarations.push_back(id);
    ForEachId(Definition(id), add);
    for (const Instruction instruction : BodyOf(id)) ForEachId(instruction, add);
  }
  std::ranges::sort(declarations, {}, [&](uint32_t id) { return NodeOf(id).position; });
  return declarations;
}

EntryPoint Module::Resolve(Instruction declared, const Index& index) const {
  EntryPoint entry = {.name = std::string(declared.Text(3)), .function = declared[2]};
  const auto interface = declared.words(4 + entry.name.size() / sizeof(uint32_t));
  std::vector<uint32_t> roots(interface.begin(), interface.end());
  roots.push_back(entry.function);
  if (const auto mode = index.size_modes.find(entry.function); mode != index.size_modes.end()) {
    const Instruction size = mode->second;
    if (!index.has_settable_size_builtin) entry.size_mode = size;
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
  if (index.entries.size() == 1) {
    entry.declarations = index.declarations;
    find_blocks();
  }
  return entry;
}

const Module::Node& Module::NodeOf(uint32_t id) const {
  static constexpr Node kUndefined;
  const auto found = nodes_.find(id);
  return found != nodes_.end() ? found->second : kUndefined;
}

uint32_t Module::PointeeOf(uint32_t id) const {
  const Instruction type = TypeOf(id);
  return type.op() == spv::OpTypePointer ? type[3] : 0;
}

std::span<const Instruction> Module::BodyOf(uint32_t function) const {
  if (Definition(function).op() != spv::OpFunction) return {};
  const auto first = instructions_.begin() + NodeOf(function).position + 1;
  return {first, std::find_if(first, instructions_.end(), [](Instruction instruction) {
            return instruction.op() == spv::OpFunctionEnd || instruction.op() == spv::OpFunction;
          })};
}

std::string_view Module::NameOf(uint32_t id, uint32_t member) const {
  const auto found = names_.find(std::pair(id, member));
  return found != names_.end() ? found->second : std::string_view();
}

std::optional<uint32_t> Module::Decoration(uint32_t id, spv::Decoration decoration,
                                           uint32_t member) const {
  const auto found = decorations_.find(std::tuple(id, member, uint32_t{decoration}));
  return found != decorations_.end() ? std::optional(found->second) : std::nullopt;
}

uint32_t Module::AddressAlignment(uint32_t pointer_type) const {
  const auto found = address_alignments_.find(pointer_type);
  if (found != address_alignments_.end()) return found->second;
  const uint32_t pointee = Definition(pointer_type)[3];
  const std::string name(NameOf(pointee));
  uint32_t declared = 0;
  const bool is_translated =
      name.starts_with(spirv_abi::kAlignedPrefix) &&
      absl::SimpleAtoi(absl::StripPrefix(name, spirv_abi::kAlignedPrefix), &declared);
  return is_translated && std::has_single_bit(declared) ? declared : ScalarBytes(pointee);
}

std::vector<uint32_t> Module::Edit(const EntryPoint& entry, const Edits& edits) const {
  std::vector<uint32_t> edited(words_.begin(), words_.begin() + kHeaderWords);
  edited.reserve(words_.size());
  for (const Instruction instruction : instructions_) {
    if (IsSizeBuiltin(instruction) && instruction[1] != entry.size_builtin) continue;
    if (instruction.op() == spv::OpMemberDecorate && instruction[1] == edits.constant_block) {
      // Each member has one Offset decoration, so adding these beside it adds each exactly once.
      constexpr uint32_t kAdded[] = {spv::DecorationNonWritable, spv::DecorationRestrict};
      if (std::ranges::count(kAdded, instruction[3]) > 0) continue;
      for (const uint32_t added : kAdded) {
        if (instruction[3] != spv::DecorationOffset) break;
        Emit(edited, spv::OpMemberDecorate, {instruction[1], instruction[2], added});
      }
    }
    edited.insert(edited.end(), instruction.words().begin(), instruction.words().end());
    // Each of these decorations ends with its value.
    if (instruction.op() == spv::OpDecorate && instruction[2] == spv::DecorationDescriptorSet) {
      edited.back() = 0;
    } else if (instruction.op() == spv::OpDecorate && instruction[2] == spv::DecorationBinding) {
      const auto binding = edits.bindings.find(instruction[1]);
      if (binding != edits.bindings.end()) edited.back() = binding->second;
    } else if (instruction.op() == spv::OpMemberDecorate &&
               instruction[3] == spv::DecorationOffset) {
      const auto offsets = edits.offsets.find(instruction[1]);
      if (offsets != edits.offsets.end() && instruction[2] < offsets->second.size()) {
        edited.back() = offsets->second[instruction[2]];
      }
    }
  }
  return edited;
}

}  // namespace halyard::vulkan
