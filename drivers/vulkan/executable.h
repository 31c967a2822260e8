// Loaded SPIR-V and its kernels.

#ifndef HALYARD_DRIVERS_VULKAN_EXECUTABLE_H_
#define HALYARD_DRIVERS_VULKAN_EXECUTABLE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "drivers/vulkan/buffer.h"
#include "drivers/vulkan/context.h"
#include "drivers/vulkan/pipeline.h"
#include "drivers/vulkan/program.h"
#include "drivers/vulkan/reflection.h"
#include "halyard/driver/executable.h"

namespace halyard::vulkan {

// An entry point with its pipeline. Every dispatch names one of these.
class Kernel final : public driver::Kernel {
 public:
  static const Kernel& From(const driver::Kernel* kernel) {
    return *static_cast<const Kernel*>(kernel);
  }

  Kernel(KernelInfo info, Pipeline pipeline, bool by_address, VkDescriptorBufferInfo globals,
         VkDeviceAddress data_address)
      : info_(std::move(info)),
        pipeline_(std::move(pipeline)),
        by_address_(by_address),
        globals_(globals),
        data_address_(data_address) {}

  const KernelInfo& info() const override { return info_; }
  const Pipeline& pipeline() const { return pipeline_; }
  // True if the kernel reads its arguments from memory. Otherwise they are its push constants.
  bool by_address() const { return by_address_; }
  // The buffer of globals, which is bound after the parameters' descriptors if the kernel has any.
  const VkDescriptorBufferInfo& globals() const { return globals_; }
  // The address of that buffer if the kernel takes it as a push constant, or else 0.
  VkDeviceAddress data_address() const { return data_address_; }

 private:
  KernelInfo info_;
  Pipeline pipeline_;
  bool by_address_;
  VkDescriptorBufferInfo globals_;
  VkDeviceAddress data_address_;
};

class Executable final : public driver::Executable {
 public:
  // Validates only a module that stands alone, and builds no pipeline. If `unified` is set, the
  // host may be given a mapping of device memory.
  static absl::StatusOr<std::unique_ptr<Executable>> Load(const Context& context,
                                                          const driver::Variant& variant,
                                                          bool unified);

  Executable(const Context& context, Program program, bool unified)
      : context_(context), program_(std::move(program)), unified_(unified) {}

  const ExecutableInfo& info() const override { return program_.outline(); }
  absl::StatusOr<KernelInfo> DescribeKernel(size_t index) override {
    return program_.Describe(index);
  }
  absl::StatusOr<std::unique_ptr<driver::Kernel>> CreateKernel(size_t index,
                                                               const KernelOptions& given) override;
  absl::StatusOr<std::unique_ptr<driver::Buffer>> FindGlobal(size_t index) override;

  // Compiles a kernel that `CreateKernel` has reflected. The constants of `options` include the
  // reserved ones. Thread-safe.
  absl::StatusOr<std::unique_ptr<Kernel>> Build(const Program::Entry& found,
                                                const Reflection& reflection,
                                                const KernelOptions& options) const;

 private:
  const Context& context_;
  Program program_;
  const bool unified_;
  std::unique_ptr<Buffer> globals_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_EXECUTABLE_H_
