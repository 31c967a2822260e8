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

// A kernel on <halyard/kernel.glsl> has one push constant, here: the address of its arguments.
inline constexpr uint32_t kArgumentAddressOffset = 120;

enum class DescriptorKind : uint8_t { kStorage, kUniform };

// What the driver knows of a kernel beyond its `KernelInfo`.
struct KernelLayout {
  size_t module = 0;
  size_t entry_point = 0;
  // Binding i of set 0 is parameter i. The globals, if it has any, follow those.
  std::vector<DescriptorKind> descriptors = {};
  bool has_globals = false;
  // Whether the arguments are in memory. Otherwise they are the push constants.
  bool by_address = false;
  // They make the module say the same.
  Edits edits = {};
};

struct Program {
  std::vector<Module> modules = {};
  ExecutableInfo info = {};
  std::vector<KernelLayout> layouts = {};  // For each of `info.kernels`.
  // The globals of all modules share one buffer.
  std::vector<uint32_t> global_offsets = {};  // For each of `info.globals`.
  uint64_t global_bytes = 0;
};

// InvalidArgument if a module is damaged, or declares what Halyard cannot pass to a kernel.
absl::StatusOr<Program> Reflect(const driver::Variant& variant);

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_REFLECTION_H_
