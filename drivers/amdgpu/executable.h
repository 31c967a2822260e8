// Loaded code objects and their kernels.

#ifndef HALYARD_DRIVERS_AMDGPU_EXECUTABLE_H_
#define HALYARD_DRIVERS_AMDGPU_EXECUTABLE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/amd/code_object.h"
#include "drivers/amdgpu/library.h"
#include "drivers/amdgpu/owned.h"
#include "halyard/driver/executable.h"

namespace halyard::amdgpu {

class Kernel final : public driver::Kernel {
 public:
  Kernel(const KernelInfo& info, const amd::KernelAbi& abi, uint64_t descriptor)
      : info_(info), abi_(abi), descriptor_(descriptor) {}

  const KernelInfo& info() const override { return info_; }
  absl::StatusOr<const driver::Kernel*> Prepare(const driver::WorkgroupShape& shape) override;

  const amd::KernelAbi& abi() const { return abi_; }
  uint64_t descriptor() const { return descriptor_; }  // The address that a packet names.

 private:
  const KernelInfo& info_;
  const amd::KernelAbi& abi_;
  const uint64_t descriptor_;
};

class Executable final : public driver::Executable {
 public:
  static absl::StatusOr<std::unique_ptr<Executable>> Load(const Library& hsa, hsa_agent_t agent,
                                                          std::span<const std::byte> image);

  Executable(const Library& hsa, hsa_agent_t agent, std::span<const std::byte> image)
      : hsa_(hsa), agent_(agent), image_(image.begin(), image.end()) {}

  const ExecutableInfo& info() const override { return object_.info; }
  absl::StatusOr<std::unique_ptr<driver::Kernel>> CreateKernel(
      size_t index, const KernelOptions& options) override;
  absl::StatusOr<std::unique_ptr<driver::Buffer>> FindGlobal(size_t index) override;

  // Returns the address of the kernel descriptor named `symbol`.
  absl::StatusOr<uint64_t> FindDescriptor(const std::string& symbol) const;

 private:
  absl::Status HandToLoader();
  absl::StatusOr<uint64_t> FindAddress(const std::string& symbol,
                                       hsa_executable_symbol_info_t attribute) const;

  const Library& hsa_;
  const hsa_agent_t agent_;
  amd::CodeObject object_;
  // Each of these three must outlive the next. The image is a copy so that it is aligned.
  const std::vector<std::byte> image_;
  Owned<hsa_code_object_reader_t> reader_;
  Owned<hsa_executable_t> handle_;
};

// The descriptors of the kernels in device_libs/amdgpu/kernels.h.
struct Builtins {
  static absl::StatusOr<Builtins> Load(const Library& hsa, hsa_agent_t agent,
                                       std::span<const std::string> targets);

  std::unique_ptr<Executable> executable;
  uint64_t fill = 0;
  uint64_t copy = 0;
  uint64_t timestamp = 0;
  uint64_t resolve = 0;
  uint64_t patch_dispatch = 0;
};

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_EXECUTABLE_H_
