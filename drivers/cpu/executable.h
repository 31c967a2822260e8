// Host shared objects, loaded into the process.

#ifndef DRIVERS_CPU_EXECUTABLE_H_
#define DRIVERS_CPU_EXECUTABLE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "halyard/driver/executable.h"
#include "halyard/kernel/host_abi.h"

namespace halyard::cpu {

class Kernel final : public driver::Kernel {
 public:
  Kernel(const KernelInfo& info, kernel::host_abi::Entry entry, uint32_t workers)
      : info_(info), entry_(entry), workers_(workers) {}

  const KernelInfo& info() const override { return info_; }
  kernel::host_abi::Entry entry() const { return entry_; }

  // A worker runs one workgroup at a time.
  absl::StatusOr<uint32_t> MaxResidentWorkgroups(const driver::WorkgroupShape& /*shape*/,
                                                 driver::ClusterSize /*cluster_size*/) override {
    return workers_;
  }

 private:
  const KernelInfo& info_;
  const kernel::host_abi::Entry entry_;
  const uint32_t workers_;
};

absl::StatusOr<std::unique_ptr<driver::Executable>> LoadExecutable(std::span<const std::byte> image,
                                                                   uint32_t workers);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_EXECUTABLE_H_
