// The kernels and globals of an executable's SPIR-V modules.

#ifndef HALYARD_DRIVERS_VULKAN_REFLECTION_H_
#define HALYARD_DRIVERS_VULKAN_REFLECTION_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/vulkan/module.h"
#include "halyard/driver/executable.h"
#include "halyard/reflection.h"

namespace halyard::vulkan {

// A kernel that uses <halyard/kernel.glsl> has one push constant, at this offset: the address of
// its arguments.
inline constexpr uint32_t kArgumentAddressOffset = 120;

enum class DescriptorKind : uint8_t { kStorage, kUniform };

// The facts about a kernel that the driver needs beyond its `KernelInfo`.
struct KernelLayout {
  size_t module = 0;
  size_t entry_point = 0;
  // Binding i of set 0 is parameter i. The buffer of globals, if any, follows the parameters.
  std::vector<DescriptorKind> descriptors = {};
  bool has_globals = false;
  // True if the arguments are in memory. Otherwise they are the push constants.
  bool by_address = false;
  // The edits that make the module match this layout.
  Edits edits = {};
};

struct Program {
  std::vector<Module> modules = {};
  ExecutableInfo info = {};
  std::vector<KernelLayout> layouts = {};  // One for each of `info.kernels`.
  // The globals of all modules share one buffer.
  std::vector<uint32_t> global_offsets = {};  // One for each of `info.globals`.
  uint64_t global_bytes = 0;
};

// InvalidArgument if a module is damaged, or declares what Halyard cannot pass to a kernel.
absl::StatusOr<Program> Reflect(const driver::Variant& variant);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_REFLECTION_H_
