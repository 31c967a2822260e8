// The driver contract: device code.

#ifndef HALYARD_DRIVER_EXECUTABLE_H_
#define HALYARD_DRIVER_EXECUTABLE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "halyard/driver/buffer.h"
#include "halyard/executable.h"
#include "halyard/reflection.h"

namespace halyard::driver {

enum class Format : uint8_t { kHostObject, kSpirv, kPtx, kCubin, kFatbin, kAmdgpuObject, kUnknown };

// The code that a file has for one target, unbundled and decompressed.
struct Variant {
  Format format = Format::kHostObject;
  std::string target = {};
  // Exactly one, except for SPIR-V, whose compilers write a module for each kernel. They may have
  // any alignment.
  std::vector<std::span<const std::byte>> images = {};
};

// What a launch asks of each workgroup.
struct WorkgroupShape {
  std::array<uint32_t, 3> size = {1, 1, 1};
  uint32_t shared_memory_bytes = 0;  // On top of what the kernel declares.

  friend bool operator==(const WorkgroupShape&, const WorkgroupShape&) = default;
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  // As reflected, but with the constants applied and the device's own alignments.
  virtual const KernelInfo& info() const = 0;

  // Called when a dispatch is recorded, with a shape that suits the device's limits and `info()`.
  // Gives the kernel that the command will name: this one, or one that it owns. A shape that it
  // has seen before must not allocate.
  virtual absl::StatusOr<const Kernel*> Prepare(const WorkgroupShape& /*shape*/) { return this; }
};

// The core calls one executable from one thread at a time, and keeps each result for its lifetime.
class Executable {
 public:
  virtual ~Executable() = default;

  // Only `kernels` and `globals` are read. Globals are listed even without the capability.
  virtual const ExecutableInfo& info() const = 0;

  // Makes `info().kernels[index]` ready. Each constant is declared, has the declared size, and is
  // given once.
  virtual absl::StatusOr<std::unique_ptr<Kernel>> CreateKernel(
      size_t index, std::span<const Constant> constants) = 0;

  // A view of `info().globals[index]`. Called only with `Capabilities::globals`. One that is
  // `constant` may be the destination of fills and copies, also through a slot, but of no
  // timestamp.
  virtual absl::StatusOr<std::unique_ptr<Buffer>> FindGlobal(size_t /*index*/) {
    return absl::UnimplementedError("the driver has no globals");
  }
};

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_EXECUTABLE_H_
