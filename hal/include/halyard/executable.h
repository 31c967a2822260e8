// Loaded device code.

#ifndef HALYARD_EXECUTABLE_H_
#define HALYARD_EXECUTABLE_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "halyard/affinity.h"
#include "halyard/buffer.h"
#include "halyard/fwd.h"
#include "halyard/launch.h"
#include "halyard/reflection.h"
#include "halyard/scalar.h"

namespace halyard {

// An entry point that is ready to dispatch on each physical device. It keeps its executable alive.
class Kernel {
 public:
  Kernel() = default;

  // Empty if the affinity selects nothing. Valid while a copy of this handle lives.
  const KernelInfo& info(QueueAffinity affinity = kAnyAffinity) const;

  // The most workgroups that a cooperative launch can have, with the workgroup size, shared memory
  // and cluster size of `launch`. Unimplemented without `Capabilities::cooperative_launch`.
  absl::StatusOr<uint32_t> MaxResidentWorkgroups(const Launch& launch = {},
                                                 QueueAffinity affinity = kAnyAffinity) const;

 private:
  friend struct internal::Access;

  std::shared_ptr<const internal::KernelState> state_;
};

// A value for the SPIR-V specialization constant with this id, of exactly the declared size.
struct Constant {
  uint32_t id = 0;
  Scalar value = uint32_t{0};
};

// The length of an array of descriptors that a SPIR-V module declares without one.
struct ArrayLength {
  uint32_t set = 0;
  uint32_t binding = 0;
  uint32_t length = 1;
};

struct KernelOptions {
  absl::InlinedVector<Constant, 4> constants = {};
  // Passes over the constants that the loaded variant lacks, as when an optimizer has removed one.
  bool ignore_unknown_constants = false;
  // The number of invocations that each subgroup must have, or 0 for the device's usual number.
  uint32_t subgroup_size = 0;
  absl::InlinedVector<ArrayLength, 1> array_lengths = {};
  // States that a stock CUDA kernel, where it is built for sm_90 or later, waits for earlier grids
  // on every path, as with `cudaGridDependencySynchronize`. Its launches may then overlap them.
  bool awaits_earlier_work = false;
  // States that the launches never reach the kernel's `grid.sync()`, and so need not be
  // cooperative.
  bool skips_grid_sync = false;
};

// An executable file, of which each physical device has loaded one variant.
class Executable {
 public:
  Executable() = default;

  // The variant that was chosen, or empty if the affinity selects nothing. Valid while a copy of
  // this handle lives. The first call reads every kernel, which is slow for thousands of them.
  const ExecutableInfo& info(QueueAffinity affinity = kAnyAffinity) const;

  // What one kernel of that variant declares, as `info` lists it. It compiles nothing, and reads no
  // other kernel. NotFound for an unknown name; for a kernel with a `problem`, that as the error.
  absl::StatusOr<KernelInfo> DescribeKernel(std::string_view name,
                                            QueueAffinity affinity = kAnyAffinity) const;

  // The first call for a name and its options may block while the vendor compiles. NotFound for an
  // unknown name; InvalidArgument for a constant that the kernel does not declare at that size, or
  // for damaged code; Unimplemented if the device lacks a feature that the kernel needs, or the
  // subgroup size; OutOfRange if the kernel exceeds a limit of the device.
  absl::StatusOr<Kernel> FindKernel(std::string_view name, const KernelOptions& options = {}) const;

  // The executable's own variable as an ordinary buffer, which keeps the executable alive. Each
  // load has its own instance on each physical device. NotFound for an unknown name; Unimplemented
  // without `Capabilities::globals`.
  absl::StatusOr<Buffer> FindGlobal(std::string_view name,
                                    QueueAffinity affinity = kAnyAffinity) const;

 private:
  friend struct internal::Access;

  std::shared_ptr<internal::ExecutableState> state_;
};

}  // namespace halyard

#endif  // HALYARD_EXECUTABLE_H_
