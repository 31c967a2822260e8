// What an executable declares.

#ifndef HALYARD_REFLECTION_H_
#define HALYARD_REFLECTION_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "halyard/scalar.h"

namespace halyard {

enum class ParameterKind : uint8_t {
  kPointer,     // Takes a reference, `nullptr`, or an address as an 8-byte value.
  kValue,       // Takes a scalar or `Bytes` of exactly its size.
  kDescriptor,  // A SPIR-V set and binding. Takes a reference to at least one byte.
};

// Whether a kernel's declaration lets it write through a pointer or a descriptor.
enum class Mutability : uint8_t { kUnknown, kConst, kMutable };

struct ParameterInfo {
  std::string name = {};  // Empty if the binary does not keep it.
  ParameterKind kind = ParameterKind::kValue;
  // Its place in the kernel's argument block. A descriptor has none, and both are 0.
  uint32_t offset_bytes = 0;
  uint32_t size_bytes = 0;
  // What the address of a buffer passed here must be a multiple of; a power of two.
  uint32_t buffer_alignment_bytes = 1;
  // Of a value that is one number, where the binary records it. A scalar of the other kind is
  // refused.
  NumberKind number_kind = NumberKind::kUnknown;
  // Of a pointer or a descriptor, where the binary records it. `kMutable` refuses a read-only
  // import and a constant global.
  Mutability mutability = Mutability::kUnknown;
  // The set and the binding that a descriptor has in the module.
  uint32_t set = 0;
  uint32_t binding = 0;
  // An array of descriptors is one parameter for each element. The length is 0 for any other.
  uint32_t array_index = 0;
  uint32_t array_length = 0;
  // The module leaves the array's length open. It is 1 unless `KernelOptions::array_lengths` says.
  bool array_is_unsized = false;
};

// A SPIR-V specialization constant.
struct ConstantInfo {
  std::string name = {};
  uint32_t id = 0;
  uint32_t size_bytes = 0;  // A bool has 4.
  NumberKind number_kind = NumberKind::kUnknown;
};

struct KernelInfo {
  std::string name = {};
  // In the order of the arguments. Descriptors come first.
  std::vector<ParameterInfo> parameters = {};
  // The size of the argument block, up to the end of its last parameter.
  uint32_t argument_bytes = 0;
  // The only workgroup size that it runs with, if it declares one.
  std::optional<std::array<uint32_t, 3>> workgroup_size = {};
  // The workgroup memory that it declares, as far as the binary tells.
  uint32_t shared_memory_bytes = 0;
  std::vector<ConstantInfo> constants = {};
  // Specialization constants decide the workgroup size, the shared memory or a parameter's size.
  // An `ExecutableInfo` has the sizes for their defaults, and `Kernel::info` those for its own.
  bool sizes_depend_on_constants = false;
  // The kernel has shared memory whose size only the vendor's compiler knows, which
  // `shared_memory_bytes` leaves out.
  bool has_unknown_shared_memory = false;
  // Why the kernel cannot be described, such as an image among its parameters. Only its name is
  // then set, and `FindKernel` fails.
  std::string problem = {};
  // It synchronizes its whole grid, as far as the binary tells, and so needs `Launch::cooperative`.
  bool needs_cooperative_launch = false;
  // The only `Launch::cluster_size` that it runs with, if it declares one.
  std::optional<std::array<uint32_t, 3>> cluster_size = {};
  // Each of its paths calls `AwaitEarlierWork`. In `Kernel::info`, this is set only if the device
  // then starts the kernel before earlier work has ended.
  bool awaits_earlier_work = false;
};

struct GlobalInfo {
  std::string name = {};
  uint64_t size_bytes = 0;
  // Kernels cannot write it, as with CUDA's `__constant__`. Fills, copies and transfers can.
  bool constant = false;
};

// The code for one target.
struct ExecutableInfo {
  std::string target = {};  // Such as "x86_64" or "spirv".
  uint64_t size_bytes = 0;
  // False for a target that no driver of this build reads. The lists are then empty.
  bool reflected = false;
  std::vector<KernelInfo> kernels = {};
  std::vector<GlobalInfo> globals = {};
};

// Describes each variant in an executable file, without a device and without running any of it.
// InvalidArgument if the file is damaged or of no known format.
absl::StatusOr<std::vector<ExecutableInfo>> InspectExecutable(std::span<const std::byte> bytes);

}  // namespace halyard

#endif  // HALYARD_REFLECTION_H_
