#include "halyard/registry.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>

#include "absl/strings/str_join.h"
#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/device/device_state.h"
#include "hal/src/device/uri.h"
#include "halyard/driver/driver.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

struct Settings {
  driver::OpenOptions open;
  uint64_t memory_limit_bytes = std::numeric_limits<uint64_t>::max();
};

struct StartedDriver {
  std::unique_ptr<driver::Driver> driver;
  std::vector<DeviceInfo> devices;
};

absl::StatusOr<driver::WaitPolicy> ParseWaitPolicy(const std::string& text) {
  if (text == "hybrid") return driver::WaitPolicy::kHybrid;
  if (text == "spin") return driver::WaitPolicy::kSpin;
  if (text == "block") return driver::WaitPolicy::kBlock;
  return Invalid("wait is ", Quoted(text), "; it takes hybrid, spin or block");
}

absl::StatusOr<Settings> ReadSettings(const Uri& uri, std::span<const char* const> driver_keys) {
  Settings settings;
  for (const auto& [key, value] : uri.options) {
    if (key == "wait") {
      HALYARD_ASSIGN_OR_RETURN(settings.open.wait, ParseWaitPolicy(value));
    } else if (key == "memory_limit") {
      const absl::StatusOr<uint64_t> size_bytes = ParseSize(value);
      HALYARD_RETURN_IF_ERROR(Within(size_bytes.status(), key));
      settings.memory_limit_bytes = *size_bytes;
    } else if (std::find(driver_keys.begin(), driver_keys.end(), key) != driver_keys.end()) {
      settings.open.values[key] = value;
    } else {
      std::vector<std::string> known = {"memory_limit", "wait"};
      known.insert(known.end(), driver_keys.begin(), driver_keys.end());
      return Invalid("unknown key ", Quoted(key), "; the keys are ", absl::StrJoin(known, ", "));
    }
  }
  return settings;
}

absl::StatusOr<StartedDriver> Start(const driver::DriverEntry& entry) {
  StartedDriver started;
  HALYARD_ASSIGN_OR_RETURN(started.driver, entry.create());
  HALYARD_ASSIGN_OR_RETURN(started.devices, started.driver->Enumerate());
  if (started.devices.empty()) return absl::UnavailableError("the driver has no device");
  uint32_t ordinal = 0;
  for (DeviceInfo& info : started.devices) {
    info.driver = entry.name;
    info.ordinal = ordinal++;
    info.uri = absl::StrCat(entry.name, "://", info.ordinal);
    info.limits.max_allocation_bytes &= ~(kAllocationAlignment - 1);
  }
  return started;
}

// The first of the best kind; `DeviceKind` is in that order.
const DeviceInfo& Best(const std::vector<DeviceInfo>& devices) {
  return *std::ranges::min_element(devices, {}, &DeviceInfo::kind);
}

absl::StatusOr<Device> Open(std::unique_ptr<driver::Driver> driver, const DeviceInfo& info,
                            const Settings& settings) {
  HALYARD_ASSIGN_OR_RETURN(auto vendor, driver->Open(info, settings.open));
  auto physical =
      std::make_shared<PhysicalDevice>(std::move(driver), std::move(vendor), info,
                                       std::min(settings.memory_limit_bytes, info.memory_bytes));
  HALYARD_ASSIGN_OR_RETURN(auto scheduler,
                           Scheduler::Create(std::move(physical), settings.open.wait));
  return Access::Wrap<Device>(std::make_shared<DeviceState>(std::move(scheduler)));
}

absl::StatusOr<Device> OpenExplicit(const driver::DriverEntry& entry, const Uri& uri) {
  HALYARD_ASSIGN_OR_RETURN(const Settings settings, ReadSettings(uri, entry.keys));
  HALYARD_ASSIGN_OR_RETURN(StartedDriver started, Start(entry));
  if (uri.device.empty()) return Open(std::move(started.driver), Best(started.devices), settings);
  std::vector<std::string> known;
  for (const DeviceInfo& info : started.devices) {
    if (uri.Names(info)) return Open(std::move(started.driver), info, settings);
    known.push_back(absl::StrCat(info.uri, " (", info.name, ")"));
  }
  return Error(absl::StatusCode::kUnavailable, "there is no device ", uri.device, "; there is ",
               absl::StrJoin(known, ", "));
}

absl::StatusOr<Device> OpenAutomatic(const Uri& uri) {
  if (!uri.device.empty()) return Invalid("auto chooses the device itself; name a driver instead");
  HALYARD_ASSIGN_OR_RETURN(const Settings settings, ReadSettings(uri, {}));
  std::vector<std::string> reasons;
  for (const driver::DriverEntry& entry : driver::BuiltinDrivers()) {
    absl::StatusOr<Device> device = [&]() -> absl::StatusOr<Device> {
      HALYARD_ASSIGN_OR_RETURN(StartedDriver started, Start(entry));
      const DeviceInfo& best = Best(started.devices);
      // The CPU driver is faster than a GPU that is emulated on the same processors.
      if (best.kind == DeviceKind::kSoftwareGpu) return absl::UnavailableError("only software");
      return Open(std::move(started.driver), best, settings);
    }();
    if (device.ok()) return device;
    reasons.push_back(absl::StrCat(entry.name, ": ", device.status().message()));
  }
  return absl::UnavailableError(absl::StrJoin(reasons, "; "));
}

absl::StatusOr<Device> OpenUri(std::string_view text) {
  HALYARD_ASSIGN_OR_RETURN(const Uri uri, ParseUri(text));
  if (uri.driver == "auto") return OpenAutomatic(uri);
  std::vector<std::string> known = {"auto"};
  for (const driver::DriverEntry& entry : driver::BuiltinDrivers()) {
    if (uri.driver == entry.name) return OpenExplicit(entry, uri);
    known.emplace_back(entry.name);
  }
  return Invalid("unknown driver ", Quoted(uri.driver), "; a URI is driver[://device][?key=value]",
                 " and the drivers are ", absl::StrJoin(known, ", "));
}

}  // namespace
}  // namespace internal

std::vector<DriverInfo> ListDevices() {
  std::vector<DriverInfo> drivers;
  for (const driver::DriverEntry& entry : driver::BuiltinDrivers()) {
    absl::StatusOr<internal::StartedDriver> started = internal::Start(entry);
    drivers.push_back({.name = entry.name, .status = started.status()});
    if (started.ok()) drivers.back().devices = std::move(started->devices);
  }
  return drivers;
}

absl::StatusOr<Device> OpenDevice(std::string_view uri) {
  absl::StatusOr<Device> device = internal::OpenUri(uri);
  if (device.ok()) return device;
  return internal::Within(device.status(), "cannot open ", internal::Quoted(uri));
}

}  // namespace halyard
