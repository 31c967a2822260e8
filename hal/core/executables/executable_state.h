// The state behind `Executable` and `Kernel` handles.

#ifndef HAL_CORE_EXECUTABLES_EXECUTABLE_STATE_H_
#define HAL_CORE_EXECUTABLES_EXECUTABLE_STATE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "hal/core/base/layer_stack.h"
#include "hal/core/device/physical_device.h"
#include "hal/core/executables/bundle.h"
#include "hal/core/executables/declarations.h"
#include "hal/core/executables/instance.h"
#include "hal/core/executables/kernel_options.h"
#include "halyard/driver/executable.h"
#include "halyard/driver/thread.h"
#include "halyard/executable.h"

namespace halyard::internal {

// A kernel on one physical device.
struct KernelInstance {
  const PhysicalDevice* device = nullptr;
  std::unique_ptr<driver::Kernel> vendor;
  std::unique_ptr<const KernelInfo> info;  // Includes what the bundle's other variants declare.
  absl::StatusOr<std::array<uint32_t, 3>> default_size;  // For a launch that gives no size.
  Storage* all_globals = nullptr;                        // Null if its executable has no globals.
  size_t descriptor_count = 0;
  std::span<const ParameterInfo> parameters;  // Caches `info->parameters` for dispatches.
};

struct KernelState {
  absl::InlinedVector<KernelInstance, 1> instances;  // One for each physical device.
  mutable Attachments attachments;
};

// An executable owns its kernels and globals, and handles to those share ownership of it.
class ExecutableState : public std::enable_shared_from_this<ExecutableState> {
 public:
  static absl::StatusOr<Executable> Load(std::span<const std::shared_ptr<PhysicalDevice>> devices,
                                         std::span<const std::byte> file);

  ExecutableState(std::vector<Bundle> parts, std::vector<Instance> instances);
  ~ExecutableState();

  const ExecutableInfo& info(QueueAffinity affinity);
  absl::StatusOr<KernelInfo> DescribeKernel(std::string_view name, QueueAffinity affinity);
  absl::StatusOr<Kernel> FindKernel(std::string_view name, const KernelOptions& options);
  absl::StatusOr<Buffer> FindGlobal(std::string_view name, QueueAffinity affinity);

  std::shared_ptr<const LayerStack> layers;  // Set before any handle is given out.
  Attachments attachments;

 private:
  struct Global {
    std::unique_ptr<driver::Buffer> vendor;
    std::unique_ptr<Storage> storage;
  };

  absl::StatusOr<KernelInstance> CreateKernel(const Instance& instance, const std::string& name,
                                              const KernelOptions& options)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::vector<Bundle> parts_;
  const std::vector<Instance> instances_;

  driver::Mutex mutex_;
  std::map<size_t, Declarations> declarations_
      ABSL_GUARDED_BY(mutex_);                                      // By the index of the part.
  std::map<size_t, ExecutableInfo> infos_ ABSL_GUARDED_BY(mutex_);  // By the index of the instance.
  std::map<KernelKey, KernelState> kernels_ ABSL_GUARDED_BY(mutex_);
  // The key is the index of the instance and the index of the global.
  std::map<std::pair<size_t, size_t>, Global> globals_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace halyard::internal

#endif  // HAL_CORE_EXECUTABLES_EXECUTABLE_STATE_H_
