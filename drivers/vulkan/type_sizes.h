// The sizes of a module's types, once its specialization constants are set.

#ifndef HALYARD_DRIVERS_VULKAN_TYPE_SIZES_H_
#define HALYARD_DRIVERS_VULKAN_TYPE_SIZES_H_

#include <cstdint>
#include <optional>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "drivers/vulkan/constants.h"
#include "drivers/vulkan/module.h"

namespace halyard::vulkan {

// All sizes are in bytes, and saturate at UINT32_MAX. An array of unknown length counts as empty.
class TypeSizes {
 public:
  struct Size {
    uint32_t declared = 0;  // By the type's own offsets and strides.
    uint32_t std430 = 0;
    uint32_t std430_alignment = 1;
    bool is_known = true;  // The lengths of all its arrays are.
  };

  TypeSizes(const Module& module, const EntryPoint& entry, std::span<const Constant> given);

  const Constants& constants() const { return constants_; }
  Size Of(uint32_t type) const;
  // Returns the declared size of a member of the struct `type`.
  uint32_t OfMember(uint32_t type, uint32_t member) const;
  // Returns the length of the array `type`, which is 0 if its constant is negative.
  std::optional<uint32_t> LengthOf(uint32_t type) const;

  // Returns the end of a variable or member of `type` that std430 places after `offset`.
  uint32_t Place(uint32_t offset, uint32_t type) const;
  // Returns the distance between array elements of `type` in std430.
  uint32_t Stride(uint32_t type) const;

 private:
  Size Measure(Instruction type) const;
  Size MeasureStruct(Instruction type) const;

  const Module& module_;
  const Constants constants_;
  absl::flat_hash_map<uint32_t, Size> sizes_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_TYPE_SIZES_H_
