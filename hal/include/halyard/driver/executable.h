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
  const Format* format = nullptr;  // Null if no driver knows the format.
  std::string target = {};
  // There is exactly one image, unless the format `has_image_per_kernel`. Alignment is arbitrary.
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
  // Returns what the kernels of `variant` declare, for a device that runs another variant of the
  // bundle. If this hook is null, the core uses `DriverEntry::reflect`.
  std::vector<KernelInfo> (*read_declarations)(const Variant& variant) = nullptr;
  // True if a bundle may have several images of this format for one target.
  bool has_image_per_kernel = false;
  // True if the format records the parameters' types as the source has them. Its types then take
  // precedence over those of other formats.
  bool has_source_types = false;
  // For a format whose files linkers lay end to end: returns the size that the file at the start of
  // `bytes` declares, or 0 if that is not of this format.
  uint64_t (*measure)(std::span<const std::byte> bytes) = nullptr;
  // If `file`, a host object or library, has code of this format inside, returns how to build that
  // code so that it loads. Otherwise returns null.
  const char* (*advise)(std::string_view file) = nullptr;
};

// The size and shared memory that a launch requests for each workgroup.
struct WorkgroupShape {
  std::array<uint32_t, 3> size = {1, 1, 1};
  uint32_t shared_memory_bytes = 0;  // In addition to what the kernel declares.

  friend bool operator==(const WorkgroupShape&, const WorkgroupShape&) = default;
};

// Workgroups in each cluster, or all zeros for a launch without clusters.
using ClusterSize = std::array<uint8_t, 3>;

class Kernel {
 public:
  virtual ~Kernel() = default;

  // Returns the reflected information, with the constants and the device's own alignments applied.
  virtual const KernelInfo& info() const = 0;

  // Called when a dispatch is recorded, with a shape that suits the device's limits and `info()`.
  // Returns the kernel that the command will name: this one, or one that it owns. It must not
  // allocate for a shape that it has seen before.
  virtual absl::StatusOr<const Kernel*> Prepare(const WorkgroupShape& /*shape*/) { return this; }

  // Returns how many workgroups of a prepared shape can run at once, or OutOfRange if the cluster
  // is too large. Called for each dispatch that is cooperative or has clusters, and so only with
  // one of those capabilities.
  virtual absl::StatusOr<uint32_t> MaxResidentWorkgroups(const WorkgroupShape& /*shape*/,
                                                         ClusterSize /*cluster_size*/) {
    return absl::UnimplementedError("the driver has no cooperative launch");
  }
};

// The core calls one executable from one thread at a time, and keeps each result for its lifetime.
class Executable {
 public:
  virtual ~Executable() = default;

  // The core reads only `kernels` and `globals`. Globals are listed even without the capability.
  virtual const ExecutableInfo& info() const = 0;

  // Describes `info().kernels[index]`. A driver for which that is slow overrides this function, and
  // lists only the kernels' names in `info()`.
  virtual absl::StatusOr<KernelInfo> DescribeKernel(size_t index) { return info().kernels[index]; }

  // Creates the kernel `info().kernels[index]`. The core has checked that each constant is
  // declared, has the declared size and is given once, that each array length belongs to an unsized
  // array, and that a subgroup size is within the device's range.
  virtual absl::StatusOr<std::unique_ptr<Kernel>> CreateKernel(size_t index,
                                                               const KernelOptions& options) = 0;

  // Returns a view of `info().globals[index]`. Called only with `Capabilities::globals`. A
  // `constant` global may be the destination of fills and copies, also through a slot, but never of
  // a timestamp.
  virtual absl::StatusOr<std::unique_ptr<Buffer>> FindGlobal(size_t /*index*/) {
    return absl::UnimplementedError("the driver has no globals");
  }
};

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_EXECUTABLE_H_
