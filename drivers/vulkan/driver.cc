#include "drivers/vulkan/driver.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "drivers/vulkan/device.h"
#include "drivers/vulkan/format.h"
#include "drivers/vulkan/library.h"
#include "drivers/vulkan/parent_threads.h"
#include "drivers/vulkan/physical_device.h"
#include "drivers/vulkan/program.h"
#include "halyard/driver/process.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

constexpr const char* kUnifiedKey = "unified";
constexpr const char* kKeys[] = {kUnifiedKey};
constexpr const driver::Format* kFormats[] = {&kSpirv};

class Driver final : public driver::Driver {
 public:
  explicit Driver(std::unique_ptr<Library> library) : library_(std::move(library)) {}

  // Finds the usable devices. If there is none, returns Unavailable with each device's reason.
  absl::Status Start() {
    const Symbols& vk = library_->vk();
    const auto handles = ListAll<VkPhysicalDevice>("vkEnumeratePhysicalDevices", [&](auto... list) {
      return vk.vkEnumeratePhysicalDevices(library_->instance(), list...);
    });
    constexpr char kNone[] = "no Vulkan driver found a device";
    if (!handles.ok()) {
      return absl::UnavailableError(absl::StrCat(kNone, ": ", handles.status().message()));
    }
    if (handles->empty()) return absl::UnavailableError(kNone);

    std::vector<std::string> reasons;
    for (const VkPhysicalDevice handle : *handles) {
      absl::StatusOr<PhysicalDevice> device = PhysicalDevice::Describe(vk, handle);
      if (device.ok()) {
        if (device->workarounds.share_instance) library_->Share();
        devices_.push_back(*std::move(device));
      } else {
        reasons.emplace_back(device.status().message());
      }
    }
    const auto is_software = [](const PhysicalDevice& device) {
      return device.info.kind == DeviceKind::kSoftwareGpu && !device.workarounds.share_instance;
    };
    if (std::ranges::all_of(devices_, is_software)) library_->AllowForkedChildren();
    return devices_.empty() ? absl::UnavailableError(absl::StrJoin(reasons, "; "))
                            : absl::OkStatus();
  }

  absl::StatusOr<std::vector<DeviceInfo>> Enumerate() override {
    std::vector<DeviceInfo> infos;
    infos.reserve(devices_.size());
    for (const PhysicalDevice& device : devices_) infos.push_back(device.info);
    return infos;
  }

  absl::StatusOr<std::unique_ptr<driver::Device>> Open(
      const DeviceInfo& info, const driver::OpenOptions& options) override {
    const auto given = options.values.find(kUnifiedKey);
    const std::string unified = given != options.values.end() ? given->second : "1";
    if (unified != "0" && unified != "1") {
      return absl::InvalidArgumentError(
          absl::StrCat(kUnifiedKey, " must be 0 or 1, not '", unified, "'"));
    }
    const driver::DefaultFloatMode float_mode;
    const driver::ForkDelay fork_delay;
    return OpenDevice(*library_, devices_[info.ordinal], unified == "1");
  }

 private:
  const std::unique_ptr<Library> library_;
  std::vector<PhysicalDevice> devices_;
};

absl::StatusOr<std::unique_ptr<driver::Driver>> CreateDriver() {
  const driver::DefaultFloatMode float_mode;
  const driver::ForkDelay fork_delay;
  HALYARD_ASSIGN_OR_RETURN(std::unique_ptr<Library> library, Library::Open());
  auto driver = std::make_unique<Driver>(std::move(library));
  HALYARD_RETURN_IF_ERROR(driver->Start());
  return driver;
}

absl::StatusOr<ExecutableInfo> ReflectInfo(const driver::Variant& variant) {
  HALYARD_ASSIGN_OR_RETURN(Program program, Program::Open(variant, {}));
  return program.DescribeAll();
}

}  // namespace

driver::DriverEntry Entry() {
  return {.name = "vulkan",
          .keys = kKeys,
          .create = &CreateDriver,
          .formats = kFormats,
          .reflect = &ReflectInfo,
          .prepare_forked_child = &ReplaceParentThreads};
}

}  // namespace halyard::vulkan
