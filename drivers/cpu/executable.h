// Host shared objects, loaded into the process.

#ifndef DRIVERS_CPU_EXECUTABLE_H_
#define DRIVERS_CPU_EXECUTABLE_H_

#include <cstddef>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "halyard/driver/executable.h"
#include "halyard/kernel/host_abi.h"

namespace halyard::cpu {

class Kernel final : public driver::Kernel {
 public:
  Kernel(const KernelInfo& info, kernel::host_abi::Entry entry) : info_(info), entry_(entry) {}

  const KernelInfo& info() const override { return info_; }
  kernel::host_abi::Entry entry() const { return entry_; }

 private:
  const KernelInfo& info_;
  const kernel::host_abi::Entry entry_;
};

absl::StatusOr<std::unique_ptr<driver::Executable>> LoadExecutable(
    std::span<const std::byte> image);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_EXECUTABLE_H_
