// What is behind `Executable` and `Kernel`.

#ifndef HAL_SRC_EXECUTABLES_EXECUTABLE_STATE_H_
#define HAL_SRC_EXECUTABLES_EXECUTABLE_STATE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "hal/src/device/physical_device.h"
#include "halyard/driver/executable.h"
#include "halyard/driver/thread.h"
#include "halyard/executable.h"

namespace halyard::internal {

struct KernelState {
  const PhysicalDevice* device = nullptr;
  std::unique_ptr<driver::Kernel> vendor;
  const KernelInfo* info = nullptr;
  size_t descriptor_count = 0;
};

// It owns its kernels and globals; handles to those share ownership of it.
class ExecutableState : public std::enable_shared_from_this<ExecutableState> {
 public:
  static absl::StatusOr<Executable> Load(const std::shared_ptr<PhysicalDevice>& device,
                                         std::span<const std::byte> file);

  ExecutableState(std::shared_ptr<PhysicalDevice> device, std::unique_ptr<std::byte[]> bytes,
                  std::unique_ptr<driver::Executable> vendor, ExecutableInfo info);
  ~ExecutableState();

  const ExecutableInfo& info() const { return info_; }
  absl::StatusOr<Kernel> FindKernel(std::string_view name, const KernelOptions& options);
  absl::StatusOr<Buffer> FindGlobal(std::string_view name);

 private:
  using ConstantBits = std::map<uint32_t, uint64_t>;

  struct Global {
    std::unique_ptr<driver::Buffer> vendor;
    std::unique_ptr<Storage> storage;
  };

  const std::shared_ptr<PhysicalDevice> device_;
  const std::unique_ptr<std::byte[]> bytes_;
  const std::unique_ptr<driver::Executable> vendor_;
  const ExecutableInfo info_;
  absl::flat_hash_map<std::string, size_t> kernel_indices_;

  driver::Mutex mutex_;
  std::map<std::pair<size_t, ConstantBits>, KernelState> kernels_ ABSL_GUARDED_BY(mutex_);
  std::map<size_t, Global> globals_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::internal

#endif  // HAL_SRC_EXECUTABLES_EXECUTABLE_STATE_H_
