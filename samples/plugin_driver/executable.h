// The device's code: the host objects that halyard_add_kernels() builds.

#ifndef SAMPLES_PLUGIN_DRIVER_EXECUTABLE_H_
#define SAMPLES_PLUGIN_DRIVER_EXECUTABLE_H_

#include <cstddef>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "halyard/driver/executable.h"
#include "workgroup.h"

namespace serial {

class Kernel final : public halyard::driver::Kernel {
 public:
  Kernel(const halyard::KernelInfo& info, KernelEntry entry) : info_(info), entry_(entry) {}

  const halyard::KernelInfo& info() const override { return info_; }
  KernelEntry entry() const { return entry_; }

 private:
  const halyard::KernelInfo& info_;  // The executable's, which outlives its kernels.
  const KernelEntry entry_;
};

absl::StatusOr<std::unique_ptr<halyard::driver::Executable>> LoadExecutable(
    std::span<const std::byte> image);

}  // namespace serial

#endif  // SAMPLES_PLUGIN_DRIVER_EXECUTABLE_H_
