// A SPIR-V module that has passed validation, indexed by what each entry point uses.

#ifndef HALYARD_DRIVERS_VULKAN_MODULE_H_
#define HALYARD_DRIVERS_VULKAN_MODULE_H_

#include <spirv-tools/libspirv.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <spirv.hpp>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace halyard::vulkan {

inline constexpr uint32_t kHeaderWords = 5;

// The words of one instruction, the first included.
class Instruction {
 public:
  explicit Instruction(const uint32_t* first) : words_(first, *first >> spv::WordCountShift) {}

  spv::Op op() const { return static_cast<spv::Op>(words_[0] & spv::OpCodeMask); }
  std::span<const uint32_t> words() const { return words_; }
  uint32_t operator[](size_t index) const { return words_[index]; }
  // Returns the following instruction, which must exist.
  Instruction Next() const { return Instruction(words_.data() + words_.size()); }

 private:
  std::span<const uint32_t> words_;
};

struct EntryPoint {
  std::string name = {};
  uint32_t function = 0;
  // The entry point's types, constants and variables, each after those that it depends on. With one
  // entry point these are all of the module's, and otherwise only the ones that it uses.
  std::vector<uint32_t> declarations = {};
  // The variable that holds the push constants, or 0.
  uint32_t push_constants = 0;
  // The workgroup size is the constant vector `size_builtin`. If that is 0, the size is in the
  // operands of the instruction at word `size_mode`.
  uint32_t size_builtin = 0;
  uint32_t size_mode = 0;
};

// The changes that are made to a module before one entry point's pipeline is built from it.
struct Edits {
  // The new binding of each variable. All descriptors move to set 0.
  absl::flat_hash_map<uint32_t, uint32_t> bindings = {};
  // The new member offsets of each struct type.
  absl::flat_hash_map<uint32_t, std::vector<uint32_t>> offsets = {};
  // A struct type to mark as read-only and not aliased, or 0. A GPU then loads it once for a whole
  // subgroup.
  uint32_t constant_block = 0;
};

class Module {
 public:
  // Copies `image`. InvalidArgument unless it is valid SPIR-V for Vulkan with a compute kernel.
  static absl::StatusOr<Module> Parse(std::span<const std::byte> image);

  std::span<const uint32_t> words() const { return words_; }
  const std::vector<EntryPoint>& entry_points() const { return entry_points_; }

  const std::vector<spv::Capability>& capabilities() const { return capabilities_; }
  const std::vector<std::string>& extensions() const { return extensions_; }
  bool needs_vulkan_13() const { return needs_vulkan_13_; }
  // Returns true if the module is valid only with scalar block layout. It runs the validator again.
  bool NeedsScalarLayout() const;

  Instruction At(uint32_t word) const { return Instruction(&words_[word]); }
  Instruction Definition(uint32_t id) const { return At(nodes_.at(id).word); }
  bool IsDeclaration(uint32_t id) const { return nodes_.at(id).is_declaration; }
  // Returns the ids that the definition of `id` refers to.
  std::span<const uint32_t> UsesOf(uint32_t id) const { return nodes_.at(id).uses; }
  // Returns true if word 1 of `instruction` is a type and word 2 is a result id.
  bool HasTypedResult(Instruction instruction) const {
    return typed_ops_.contains(instruction.op());
  }
  // Returns the specialization id of the constant `id`, or null if it has none.
  const uint32_t* SpecId(uint32_t id) const;
  // Returns the size of the largest scalar in `type`, which is the type's alignment in C++.
  uint32_t ScalarBytes(uint32_t type) const { return nodes_.at(type).scalar_bytes; }
  // Returns the alignment that the code assumes for addresses of `pointer_type`.
  uint32_t AddressAlignment(uint32_t pointer_type) const;
  // Returns true if the code stores through a pointer of `pointer_type`.
  bool IsStoredThrough(uint32_t pointer_type) const {
    return stored_through_.contains(pointer_type);
  }
  // Returns true if `type` contains an array whose length is a specialization constant.
  bool HasSettableLength(uint32_t type) const { return nodes_.at(type).settable; }

  std::vector<uint32_t> Edit(const EntryPoint& entry, const Edits& edits) const;

 private:
  // Describes an instruction that has a result id.
  struct Node {
    uint32_t word = 0;
    bool is_declaration = false;
    bool settable = false;
    uint32_t scalar_bytes = 1;
    // The ids that the instruction refers to. For a function, those of its whole body.
    std::vector<uint32_t> uses = {};
  };
  struct Index;

  void Add(const spv_parsed_instruction_t& parsed, Index& index);
  void AddNode(const spv_parsed_instruction_t& parsed, Index& index);
  void NoteAccess(uint32_t pointer, std::span<const uint32_t> memory_operands, bool stores);
  size_t AddressClaim(Instruction access) const;
  std::vector<uint32_t> ReachableDeclarations(std::vector<uint32_t> pending) const;
  absl::StatusOr<EntryPoint> Resolve(Instruction declared, const Index& index) const;

  std::vector<uint32_t> words_;
  std::vector<EntryPoint> entry_points_;
  std::vector<spv::Capability> capabilities_;
  std::vector<std::string> extensions_;
  bool needs_vulkan_13_ = false;
  absl::flat_hash_map<uint32_t, Node> nodes_;
  absl::flat_hash_map<uint32_t, uint32_t> spec_ids_;
  absl::flat_hash_map<uint32_t, uint32_t> address_alignments_;
  absl::flat_hash_set<uint32_t> stored_through_;
  absl::flat_hash_set<spv::Op> typed_ops_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_MODULE_H_
