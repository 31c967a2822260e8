// The values of a module's constants, once its specialization constants are set.

#ifndef HALYARD_DRIVERS_VULKAN_CONSTANTS_H_
#define HALYARD_DRIVERS_VULKAN_CONSTANTS_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "drivers/vulkan/module.h"
#include "halyard/executable.h"

namespace halyard::vulkan {

// Evaluates every operation on integers and booleans that Vulkan allows in a constant. Floats are
// left unknown, since no such operation turns one into an integer.
class Constants {
 public:
  Constants(const Module& module, const EntryPoint& entry, std::span<const Constant> given);

  // These return nothing if the value is undefined, as after a division by zero, or if only the
  // vendor knows it, as for the length of a cooperative matrix. A signed value is sign-extended.
  std::optional<uint64_t> Scalar(uint32_t id) const { return Extended(Of(id)); }
  std::optional<uint64_t> Element(uint32_t vector, uint32_t index) const {
    return Extended(Part(Of(vector), index));
  }

  // Whether any constant has a value that only the vendor knows.
  bool has_vendor_value() const { return has_vendor_value_; }

 private:
  // An unknown value is a null pointer.
  struct Value {
    uint64_t bits = 0;
    uint32_t width = 0;  // In bits. It is 0 for a composite.
    bool is_signed = false;
    // A composite has these parts from `first_part` on, and otherwise those of `base`.
    uint32_t first_part = 0;
    std::vector<const Value*> parts = {};
    const Value* base = nullptr;
    bool is_replicated = false;  // Every part is `parts[0]`.
  };

  static std::optional<uint64_t> Extended(const Value* value);
  static const Value* Part(const Value* composite, uint32_t index);

  const Value* Of(uint32_t id) const;
  const Value* Keep(Value value) { return &arena_.emplace_back(std::move(value)); }
  const Value* MakeScalar(uint32_t type, uint64_t bits);
  const Value* Evaluate(Instruction constant, std::span<const Constant> given);
  const Value* Calculate(uint32_t type, spv::Op op, std::span<const uint32_t> operands);
  const Value* Insert(const Value* composite, std::span<const uint32_t> path, const Value* part);
  const Value* Apply(uint32_t type, spv::Op op, std::span<const Value* const> operands);

  const Module& module_;
  bool has_vendor_value_ = false;
  std::deque<Value> arena_;
  absl::flat_hash_map<uint32_t, const Value*> values_;  // A type has its zero here.
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_CONSTANTS_H_
