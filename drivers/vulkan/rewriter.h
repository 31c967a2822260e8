// Adds code to a valid module, for the workarounds that need to.

#ifndef HALYARD_DRIVERS_VULKAN_REWRITER_H_
#define HALYARD_DRIVERS_VULKAN_REWRITER_H_

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "drivers/vulkan/grammar.h"

namespace halyard::vulkan {

class Rewriter {
 public:
  // `code` must outlive the object.
  explicit Rewriter(std::span<const uint32_t> code);

  const std::vector<Instruction>& instructions() const { return instructions_; }

  uint32_t NewId() { return head_[kIdBoundWord]++; }
  void RequireVersion(uint32_t version);
  // Duplicates of capabilities and extensions are legal.
  void Require(spv::Capability capability, const char* extension = nullptr);

  // Finds a type, or declares it.
  uint32_t Type(spv::Op op, std::initializer_list<uint32_t> operands);
  uint32_t Constant(spv::Op op, uint32_t type, std::initializer_list<uint32_t> operands = {});
  // Returns a constant of two words with a host address, which on lavapipe is the device's too.
  uint32_t Address(const volatile void* pointer);

  // Returns the module. `copy` appends each original instruction, or what replaces it, to `out`.
  // It may call `NewId`, but declares nothing. This is called once.
  std::vector<uint32_t> Write(
      absl::FunctionRef<void(Instruction instruction, std::vector<uint32_t>& out)> copy);

 private:
  const std::vector<Instruction> instructions_;
  std::vector<uint32_t> head_;  // The header and the new capabilities.
  std::vector<uint32_t> extensions_;
  absl::flat_hash_map<std::vector<uint32_t>, uint32_t> new_types_;  // By operands and opcode.
  std::vector<uint32_t> declarations_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_REWRITER_H_
