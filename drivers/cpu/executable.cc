#include "drivers/cpu/executable.h"

#include <utility>

#include "drivers/cpu/buffer.h"
#include "drivers/cpu/device_limits.h"
#include "halyard/driver/host_library.h"
#include "halyard/status_macros.h"

namespace halyard::cpu {
namespace {

class Executable final : public driver::Executable {
 public:
  Executable(std::unique_ptr<driver::HostLibrary> library, uint32_t workers)
      : library_(std::move(library)), workers_(workers) {}

  const ExecutableInfo& info() const override { return library_->info(); }

  absl::StatusOr<std::unique_ptr<driver::Kernel>> CreateKernel(
      size_t index, const KernelOptions& /*options*/) override {
    return std::make_unique<Kernel>(info().kernels[index], library_->entry(index), workers_);
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> FindGlobal(size_t index) override {
    return ViewOf(library_->global(index));
  }

 private:
  const std::unique_ptr<driver::HostLibrary> library_;
  const uint32_t workers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<driver::Executable>> LoadExecutable(std::span<const std::byte> image,
                                                                   uint32_t workers) {
  HALYARD_ASSIGN_OR_RETURN(auto library, driver::HostLibrary::Load(image, kMaxLocalsBytes));
  return std::make_unique<Executable>(std::move(library), workers);
}

}  // namespace halyard::cpu
