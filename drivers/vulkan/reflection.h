// The parameters and constants of one entry point of a valid module.

#ifndef HALYARD_DRIVERS_VULKAN_REFLECTION_H_
#define HALYARD_DRIVERS_VULKAN_REFLECTION_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/vulkan/blocks.h"
#include "drivers/vulkan/module.h"
#include "drivers/vulkan/type_sizes.h"
#include "drivers/vulkan/workgroup.h"
#include "halyard/executable.h"
#include "halyard/reflection.h"

namespace halyard::vulkan {

// One buffer of set 0, which is the only set of an edited module.
struct Descriptor {
  bool is_uniform = false;
  uint32_t binding = 0;
  uint32_t element = 0;

  friend bool operator==(const Descriptor&, const Descriptor&) = default;
};

struct Reflection {
  KernelInfo info = {};
  Workgroup workgroup = {};
  // Descriptor i is parameter i. The buffer of globals, if any, follows the parameters.
  std::vector<Descriptor> descriptors = {};
  bool has_globals = false;
  // True if the arguments are in memory. Otherwise they are the push constants.
  bool by_address = false;
  // True if the address of the buffer of globals is a push constant too.
  bool takes_data_address = false;
  // The edits that make the module match this layout.
  Edits edits = {};
};

// Prefixes an error with the name of the kernel that it concerns.
absl::Status InKernel(const absl::Status& status, std::string_view name);

// Returns Unimplemented if the kernel takes what Halyard cannot pass, and InvalidArgument if it
// breaks a rule of <halyard/kernel.glsl>. `sizes` are for the constants in `options`.
absl::StatusOr<Reflection> Reflect(const Module& module, const EntryPoint& entry,
                                   const Globals& globals, const KernelOptions& options,
                                   const TypeSizes& sizes);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_REFLECTION_H_
