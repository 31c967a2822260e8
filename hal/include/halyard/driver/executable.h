// The driver contract: device code.

#ifndef HALYARD_DRIVER_EXECUTABLE_H_
#define HALYARD_DRIVER_EXECUTABLE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "halyard/driver/buffer.h"
#include "halyard/executable.h"
#include "halyard/reflection.h"

namespace halyard::driver {

struct Format;

// The code that a file has for one target, unbundled and decompressed.
struct Variant {
  const Format* format = nullptr;  // Null if no driver knows it.
  std::string target = {};
  // Exactly one, unless the format `has_image_per_kernel`. They may have any alignment.
  std::vector<std::span<const std::byte>> images = {};
};

// A kind of file that holds device code. The core knows none: each comes with its driver. The
// functions take bytes that may be damaged in any way.
struct Format {
  const char* name = nullptr;  // For messages, such as "SPIR-V".
  // Gives `Variant::target` if the image is of this format, and may then narrow `image` to what the
  // driver is to load. `bundle_id` is the name of its entry in a bundle, or empty.
  std::optional<std::string> (*identify)(std::span<const std::byte>& image,
                                         std::string_view bundle_id) = nullptr;
  // Gives what the kernels declare, for a device that runs another variant of the bundle. Null
  // leaves that to `DriverEntry::reflect`.
  std::vector<KernelInfo> (*read_declarations)(const Variant& variant) = nullptr;
  // Whether a bundle may have several images for one target.
  bool has_image_per_kernel = false;
  // Whether it records the parameters' types as the source has them, so that its word outranks that
  // of other formats.
  bool has_source_types = false;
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
