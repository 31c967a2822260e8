#include "drivers/amdgpu/driver.h"

#include <memory>
#include <utility>
#include <vector>

#include "drivers/amd/code_object.h"
#include "drivers/amdgpu/agent.h"
#include "drivers/amdgpu/device.h"
#include "drivers/amdgpu/library.h"
#include "halyard/status_macros.h"

namespace halyard::amdgpu {
namespace {

class Driver final : public driver::Driver {
 public:
  Driver(std::shared_ptr<const Library> hsa, std::vector<Agent> gpus)
      : hsa_(std::move(hsa)), gpus_(std::move(gpus)) {}

  absl::StatusOr<std::vector<DeviceInfo>> Enumerate() override {
    if (gpus_.empty()) {
      return absl::UnavailableError(
          "ROCr shows no GPU: there is none that it supports, ROCR_VISIBLE_DEVICES hides them, or "
          "there is no permission for /dev/dri/renderD*");
    }
    std::vector<DeviceInfo> devices;
    devices.reserve(gpus_.size());
    for (const Agent& gpu : gpus_) devices.push_back(gpu.info);
    return devices;
  }

  absl::StatusOr<std::unique_ptr<driver::Device>> Open(
      const DeviceInfo& info, const driver::OpenOptions& /*options*/) override {
    return OpenAgent(hsa_, gpus_[info.ordinal]);
  }

 private:
  const std::shared_ptr<const Library> hsa_;
  const std::vector<Agent> gpus_;
};

absl::StatusOr<std::unique_ptr<driver::Driver>> CreateDriver() {
  HALYARD_ASSIGN_OR_RETURN(std::shared_ptr<const Library> hsa, Library::Open());
  absl::StatusOr<std::vector<Agent>> gpus = FindGpus(*hsa);
  if (!gpus.ok()) return absl::UnavailableError(gpus.status().message());
  return std::make_unique<Driver>(std::move(hsa), *std::move(gpus));
}

}  // namespace

driver::DriverEntry Entry() {
  return {.name = "amdgpu",
          .create = &CreateDriver,
          .formats = amd::kFormats,
          .reflect = &amd::Reflect,
          .name_target = &amd::NameTarget,
          .automatic = false};
}

}  // namespace halyard::amdgpu
