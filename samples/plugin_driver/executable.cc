#include "executable.h"

#include <utility>

#include "halyard/driver/host_library.h"
#include "halyard/status_macros.h"

namespace serial {
namespace {

namespace driver = halyard::driver;

// It leaves `FindGlobal` to the default, which the core never calls without the capability.
class Executable final : public driver::Executable {
 public:
  explicit Executable(std::unique_ptr<driver::HostLibrary> code) : code_(std::move(code)) {}

  // The core lays out and checks every launch's arguments by what this says.
  const halyard::ExecutableInfo& info() const override { return code_->info(); }

  absl::StatusOr<std::unique_ptr<driver::Kernel>> CreateKernel(
      size_t index, const halyard::KernelOptions& /*options*/) override {
    return std::make_unique<Kernel>(info().kernels[index], code_->entry(index));
  }

 private:
  const std::unique_ptr<driver::HostLibrary> code_;
};

}  // namespace

// A GPU's driver would read its own format here, and hand the code to its vendor's library.
absl::StatusOr<std::unique_ptr<driver::Executable>> LoadExecutable(
    std::span<const std::byte> image) {
  HALYARD_ASSIGN_OR_RETURN(auto code, driver::HostLibrary::Load(image, kMaxLocalsBytes));
  return std::make_unique<Executable>(std::move(code));
}

}  // namespace serial
