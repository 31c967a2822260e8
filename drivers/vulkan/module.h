// A SPIR-V module, indexed by what each entry point uses. It needs no validator, and every function
// is safe on a damaged module. validation.h says whether the module may go to a vendor.

#ifndef HALYARD_DRIVERS_VULKAN_MODULE_H_
#define HALYARD_DRIVERS_VULKAN_MODULE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "drivers/vulkan/grammar.h"

namespace halyard::vulkan {

struct EntryPoint {
  std::string name = {};
  uint32_t function = 0;
  // The entry point's types, constants and variables, each after those that it depends on. With one
  // entry point these are all of the module's, and otherwise only the ones that it uses.
  std::vector<uint32_t> declarations = {};
  // The variable that holds the push constants, or 0.
  uint32_t push_constants = 0;
  // The workgroup size is the constant vector `size_builtin`. If that is 0, the size is in the
  // operands of `size_mode`, which is an `OpNop` if the module does not tell the size.
  uint32_t size_builtin = 0;
  Instruction size_mode = {};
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
  static constexpr uint32_t kNoMember = ~uint32_t{0};

  // Takes the result of `Normalize`.
  explicit Module(std::vector<uint32_t> words);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  std::span<const uint32_t> words() const { return words_; }
  const std::vector<Instruction>& instructions() const { return instructions_; }
  // Returns the compute entry points.
  const std::vector<EntryPoint>& entry_points() const { return entry_points_; }
  const std::vector<uint32_t>& capabilities() const { return capabilities_; }
  const std::vector<std::string_view>& extensions() const { return extensions_; }

  // Returns an `OpNop` if nothing defines `id`.
  Instruction Definition(uint32_t id) const { return NodeOf(id).definition; }
  // Returns the definition of the type of the value `id`.
  Instruction TypeOf(uint32_t id) const { return Definition(Definition(id).result_type()); }
  // Returns the type that the value `id` points to, or 0 if it is not a pointer.
  uint32_t PointeeOf(uint32_t id) const;
  bool IsDeclaration(uint32_t id) const { return NodeOf(id).is_declaration; }
  // Returns the instructions of `function`, from its parameters to its last block.
  std::span<const Instruction> BodyOf(uint32_t function) const;

  // Returns the name of `id` or of its `member`, which may be empty.
  std::string_view NameOf(uint32_t id, uint32_t member = kNoMember) const;
  // Returns the first operand of a decoration, or 0 if it has none. Returns nothing if `id` or its
  // `member` lacks the decoration.
  std::optional<uint32_t> Decoration(uint32_t id, spv::Decoration decoration,
                                     uint32_t member = kNoMember) const;
  std::optional<uint32_t> SpecId(uint32_t id) const {
    return Decoration(id, spv::DecorationSpecId);
  }

  // Returns the size of the largest scalar in `type`, which is the type's alignment in C++.
  uint32_t ScalarBytes(uint32_t type) const { return NodeOf(type).scalar_bytes; }
  // Returns the alignment that the code assumes for addresses of `pointer_type`.
  uint32_t AddressAlignment(uint32_t pointer_type) const;
  // Returns true if the code stores through a pointer of `pointer_type`.
  bool IsStoredThrough(uint32_t pointer_type) const {
    return stored_through_.contains(pointer_type);
  }
  // Returns true if a specialization constant can change the constant or the type `id`.
  bool IsSettable(uint32_t id) const { return NodeOf(id).is_settable; }

  std::vector<uint32_t> Edit(const EntryPoint& entry, const Edits& edits) const;

 private:
  // Describes an instruction that has a result id.
  struct Node {
    Instruction definition = {};
    uint32_t position = 0;  // In `instructions_`.
    uint32_t scalar_bytes = 1;
    bool is_declaration = false;
    bool is_settable = false;
  };
  struct Index;

  const Node& NodeOf(uint32_t id) const;
  void Add(Instruction instruction, Index& index);
  void AddDeclaration(Node& node) const;
  void AddAccess(Instruction access);
  std::vector<uint32_t> ReachableDeclarations(std::vector<uint32_t> pending) const;
  EntryPoint Resolve(Instruction declared, const Index& index) const;

  std::vector<uint32_t> words_;
  std::vector<Instruction> instructions_;
  std::vector<EntryPoint> entry_points_;
  std::vector<uint32_t> capabilities_;
  std::vector<std::string_view> extensions_;
  absl::flat_hash_map<uint32_t, Node> nodes_;
  // These two are keyed by id and member.
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, std::string_view> names_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> decorations_;
  absl::flat_hash_map<uint32_t, uint32_t> address_alignments_;
  absl::flat_hash_set<uint32_t> stored_through_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_MODULE_H_
