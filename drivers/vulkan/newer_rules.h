// The rules of the types and instructions that an old validator does not know.

#ifndef HALYARD_DRIVERS_VULKAN_NEWER_RULES_H_
#define HALYARD_DRIVERS_VULKAN_NEWER_RULES_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "drivers/vulkan/module.h"

namespace halyard::vulkan {

// Something newer that a module may have only if it declares `extension`.
struct NewerEnumerant {
  uint32_t value;
  std::string_view extension;
};

bool IsConstant(spv::Op op);

class NewerRules {
 public:
  explicit NewerRules(const Module& module);

  bool Declares(std::string_view extension) const { return extensions_.contains(extension); }
  // Whether `table` has `value` for an extension that the module declares.
  bool Allows(std::span<const NewerEnumerant> table, uint32_t value) const;

  bool IsMatrix(uint32_t type) const { return module_.Definition(type).op() == kOpTypeMatrix; }
  // Whether `type` is a float in a newer encoding, such as bfloat16.
  bool IsEncoded(uint32_t type) const;
  // Whether `id` is of the kind that `letter` of a signature stands for.
  bool Is(uint32_t id, char letter, uint32_t result_type = 0) const;

  // Whether the validator cannot check `instruction` even on stand-ins for its types.
  bool IsOpaque(Instruction instruction) const;
  // Checks the operands of an opaque instruction, and that no other does with a newer type what is
  // valid only for its stand-in. matrices.h checks sizes, which may depend on constants.
  bool Check(Instruction instruction) const;

 private:
  // The newer types among an instruction's result and operands.
  struct Involved {
    bool matrix = false;
    bool tensor = false;
    bool encoded = false;
  };

  const NewerInstruction* FindDeclared(spv::Op op) const;
  uint32_t TypeId(uint32_t value) const { return module_.Definition(value).result_type(); }
  // Returns the component type of a vector or a matrix, and any other type itself.
  uint32_t ComponentOf(uint32_t type) const;
  Involved InvolvedIn(Instruction instruction) const;
  bool CheckNewer(Instruction instruction, const NewerInstruction& newer) const;
  bool CheckMatrixAccess(Instruction access) const;
  bool CheckConversion(Instruction conversion) const;
  bool CheckOnMatrices(Instruction instruction) const;

  const Module& module_;
  const absl::flat_hash_set<uint32_t> capabilities_;
  const absl::flat_hash_set<std::string_view> extensions_;
  absl::flat_hash_set<uint32_t> holds_matrix_;  // Matrices, and arrays and structs with any.
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_NEWER_RULES_H_
