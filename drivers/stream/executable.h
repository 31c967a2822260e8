// The stream driver's modules and functions.

#ifndef HALYARD_DRIVERS_STREAM_EXECUTABLE_H_
#define HALYARD_DRIVERS_STREAM_EXECUTABLE_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "drivers/stream/buffer.h"
#include "drivers/stream/vendor.h"
#include "halyard/driver/errors.h"
#include "halyard/driver/executable.h"
#include "halyard/driver/process.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

template <typename Vendor>
class Kernel final : public driver::Kernel {
 public:
  Kernel(const Vendor& vendor, typename Vendor::Function function, KernelInfo info,
         const FunctionLimits& limits, uint32_t device_shared_bytes)
      : vendor_(vendor),
        function_(function),
        info_(std::move(info)),
        max_invocations_(limits.max_invocations),
        device_shared_bytes_(device_shared_bytes),
        allowed_shared_bytes_(limits.max_dynamic_shared_bytes) {
    info_.shared_memory_bytes = limits.static_shared_bytes;
  }

  typename Vendor::Function function() const { return function_; }
  const KernelInfo& info() const override { return info_; }

  absl::StatusOr<const driver::Kernel*> Prepare(const driver::WorkgroupShape& shape) override {
    const uint32_t invocations = shape.size[0] * shape.size[1] * shape.size[2];
    if (invocations > max_invocations_) {
      return absl::OutOfRangeError(
          absl::StrCat("a workgroup of ", invocations, " invocations is over the limit of ",
                       max_invocations_, " that its registers or launch bounds set"));
    }
    if (shape.shared_memory_bytes > allowed_shared_bytes_.load(std::memory_order_acquire)) {
      // Always ask for the maximum, so that racing threads cannot lower each other's limit.
      const uint32_t most = device_shared_bytes_ - info_.shared_memory_bytes;
      const typename Vendor::Scope scope(vendor_);
      HALYARD_RETURN_IF_ERROR(vendor_.AllowSharedMemory(function_, most));
      allowed_shared_bytes_.store(most, std::memory_order_release);
    }
    return this;
  }

  absl::StatusOr<uint32_t> MaxResidentWorkgroups(const driver::WorkgroupShape& shape,
                                                 driver::ClusterSize cluster_size) override {
    if constexpr (Vendor::kHasLaunchAttributes) {
      const std::tuple key = {shape.size, shape.shared_memory_bytes, cluster_size};
      const driver::MutexLock lock(mutex_);
      if (const auto known = resident_.find(key); known != resident_.end()) return known->second;
      const typename Vendor::Scope scope(vendor_);
      HALYARD_ASSIGN_OR_RETURN(const uint32_t count,
                               vendor_.CountResident(function_, shape, cluster_size));
      return resident_[key] = count;
    }
    return driver::Kernel::MaxResidentWorkgroups(shape, cluster_size);
  }

 private:
  const Vendor& vendor_;
  const typename Vendor::Function function_;
  KernelInfo info_;
  const uint32_t max_invocations_;
  const uint32_t device_shared_bytes_;
  std::atomic<uint32_t> allowed_shared_bytes_;
  driver::Mutex mutex_;
  std::map<std::tuple<std::array<uint32_t, 3>, uint32_t, driver::ClusterSize>, uint32_t> resident_
      ABSL_GUARDED_BY(mutex_);
};

template <typename Vendor>
class Executable final : public driver::Executable {
 public:
  Executable(const Vendor& vendor, LoadedModule<Vendor> module, uint32_t device_shared_bytes)
      : vendor_(vendor), module_(std::move(module)), device_shared_bytes_(device_shared_bytes) {}

  const ExecutableInfo& info() const override { return module_.info; }

  absl::StatusOr<std::unique_ptr<driver::Kernel>> CreateKernel(
      size_t index, const KernelOptions& options) override {
    if (module_.check_options) HALYARD_RETURN_IF_ERROR(module_.check_options(index, options));
    KernelInfo kernel = module_.info.kernels[index];
    const driver::DefaultFloatMode float_mode;
    const typename Vendor::Scope scope(vendor_);
    const absl::StatusOr<Module> module = ModuleOf(kernel.name);
    HALYARD_RETURN_IF_ERROR(
        driver::Within(module.status(), "kernel ", driver::Quoted(kernel.name)));
    HALYARD_ASSIGN_OR_RETURN(const auto function,
                             vendor_.FindFunction(*module, kernel.name.c_str()));
    HALYARD_ASSIGN_OR_RETURN(const FunctionLimits limits, vendor_.Limits(function));
    if constexpr (Vendor::kHasLaunchAttributes) {
      if (kernel.awaits_earlier_work || (options.awaits_earlier_work && module_.is_stock)) {
        HALYARD_ASSIGN_OR_RETURN(kernel.awaits_earlier_work, vendor_.CanOverlap(function));
      }
    }
    return std::make_unique<Kernel<Vendor>>(vendor_, function, std::move(kernel), limits,
                                            device_shared_bytes_);
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> FindGlobal(size_t index) override {
    const GlobalInfo& global = module_.info.globals[index];
    const typename Vendor::Scope scope(vendor_);
    HALYARD_ASSIGN_OR_RETURN(const uint64_t address,
                             vendor_.FindGlobal(module_.handle.get(), global));
    const bool is_protected = global.constant && !Vendor::kKernelsWriteConstants;
    return std::make_unique<Buffer>(
        address, nullptr, is_protected ? Buffer::Kind::kConstant : Buffer::Kind::kDevice, &vendor_);
  }

 private:
  using Module = typename Vendor::Module;

  // Returns the module that has the kernel `name`, and compiles it if need be.
  absl::StatusOr<Module> ModuleOf(const std::string& name) {
    const auto refusal = module_.refusals.find(name);
    if (refusal != module_.refusals.end()) return refusal->second;
    if (!module_.load_alone) return module_.handle.get();
    Owned<Vendor, Module>& own = own_modules_[name];
    if (!own) {
      HALYARD_ASSIGN_OR_RETURN(own, module_.load_alone(name));
    }
    return own ? own.get() : module_.handle.get();
  }

  const Vendor& vendor_;
  const LoadedModule<Vendor> module_;
  std::map<std::string, Owned<Vendor, Module>> own_modules_;  // By the name of their kernel.
  const uint32_t device_shared_bytes_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_EXECUTABLE_H_
