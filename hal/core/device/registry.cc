#include "hal/core/device/registry.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "hal/core/base/errors.h"
#include "hal/core/base/fork.h"
#include "hal/core/base/layer.h"
#include "hal/core/device/driver_list.h"
#include "hal/core/device/uri.h"
#include "halyard/driver/driver.h"
#include "halyard/registry.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

struct Settings {
  driver::OpenOptions open;
  uint64_t memory_limit_bytes = std::numeric_limits<uint64_t>::max();
  bool peer = true;
  size_t max_queues = SIZE_MAX;
  std::map<std::string, std::string> layers;  // The values of the layers' keys.
};

struct StartedDriver {
  std::unique_ptr<driver::Driver> driver;
  std::vector<DeviceInfo> devices;
};

// A physical device that has been chosen and is being opened. Each has its own driver instance.
struct ChosenDevice {
  DeviceInfo info;
  std::unique_ptr<driver::Driver> driver;
  std::unique_ptr<driver::Device> vendor = nullptr;
};

absl::StatusOr<driver::WaitPolicy> ParseWaitPolicy(const std::string& text) {
  if (text == "hybrid") return driver::WaitPolicy::kHybrid;
  if (text == "spin") return driver::WaitPolicy::kSpin;
  if (text == "block") return driver::WaitPolicy::kBlock;
  return Invalid("wait is ", Quoted(text), "; it takes hybrid, spin or block");
}

absl::StatusOr<Settings> ReadSettings(const Uri& uri, std::span<const char* const> driver_keys) {
  Settings settings;
  for (const auto& [key, text] : uri.options) {
    const std::string value = absl::AsciiStrToLower(text);
    if (key == "wait") {
      HALYARD_ASSIGN_OR_RETURN(settings.open.wait, ParseWaitPolicy(value));
    } else if (key == "memory_limit") {
      const absl::StatusOr<uint64_t> size_bytes = ParseSize(value);
      HALYARD_RETURN_IF_ERROR(Within(size_bytes.status(), key));
      settings.memory_limit_bytes = *size_bytes;
    } else if (key == "peer") {
      HALYARD_ASSIGN_OR_RETURN(settings.peer, ParseSwitch(key, value));
    } else if (key == "queues") {
      if (!absl::SimpleAtoi(value, &settings.max_queues) || settings.max_queues == 0) {
        return Invalid("queues is ", Quoted(text), "; it takes a number from 1 up");
      }
    } else if (std::ranges::count(BuiltinLayers(), key, &LayerEntry::key) != 0) {
      settings.layers[key] = text;
    } else if (std::find(driver_keys.begin(), driver_keys.end(), key) != driver_keys.end()) {
      settings.open.values[key] = value;
    } else {
      std::vector<std::string> known = {"memory_limit", "peer", "queues", "wait"};
      for (const LayerEntry& layer : BuiltinLayers()) known.emplace_back(layer.key);
      std::ranges::sort(known);
      known.insert(known.end(), driver_keys.begin(), driver_keys.end());
      return Invalid("unknown key ", Quoted(key), "; the keys are ", absl::StrJoin(known, ", "));
    }
  }
  return settings;
}

absl::StatusOr<StartedDriver> Start(const driver::DriverEntry& entry) {
  HALYARD_RETURN_IF_ERROR(CheckDynamicallyLinked());
  if (ProcessStamp::IsInChild()) {
    for (const driver::DriverEntry* each : ListDrivers().entries) {
      if (each->prepare_forked_child != nullptr) each->prepare_forked_child();
    }
  }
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
    // A driver with one subgroup size need not give a range.
    Features& features = info.features;
    if (info.subgroup_size < features.min_subgroup_size ||
        info.subgroup_size > features.max_subgroup_size) {
      features.min_subgroup_size = features.max_subgroup_size = info.subgroup_size;
    }
  }
  return started;
}

// Finds the device `name`, or if that is empty the first of the best (lowest) `DeviceKind`.
absl::StatusOr<ChosenDevice> Choose(const driver::DriverEntry& entry, const std::string& name) {
  HALYARD_ASSIGN_OR_RETURN(StartedDriver started, Start(entry));
  const std::vector<DeviceInfo>& all = started.devices;
  const auto chosen =
      name.empty()
          ? std::ranges::min_element(all, {}, &DeviceInfo::kind)
          : std::ranges::find_if(all, [&](const auto& info) { return MatchesDevice(name, info); });
  if (chosen != all.end()) return ChosenDevice{*chosen, std::move(started.driver)};
  const auto describe = [](std::string* text, const DeviceInfo& info) {
    absl::StrAppend(text, info.uri, " (", info.name, ")");
  };
  return Error(absl::StatusCode::kUnavailable, "there is no device ", name, "; there is ",
               absl::StrJoin(all, ", ", describe));
}

// Asks the other devices to grant access to the device at `index`, and returns those that did.
QueueAffinity EnablePeerAccess(std::span<const ChosenDevice> choices, size_t index) {
  QueueAffinity peers = 0;
  for (size_t other = 0; other < choices.size(); ++other) {
    if (other != index && choices[other].vendor->GrantAccess(*choices[index].vendor)) {
      peers |= AffinityOf(other);
    }
  }
  return peers;
}

absl::StatusOr<OpenedDevices> Open(std::span<ChosenDevice> choices, const Settings& settings) {
  for (ChosenDevice& choice : choices) {
    HALYARD_ASSIGN_OR_RETURN(choice.vendor, choice.driver->Open(choice.info, settings.open));
    choice.vendor->AmendInfo(choice.info);
  }
  static constinit std::atomic<uint64_t> groups = 0;
  const uint64_t group = ++groups;
  std::vector<Membership> memberships;
  memberships.reserve(choices.size());
  for (uint32_t i = 0; i < choices.size(); ++i) {
    memberships.push_back(
        {group, i, AffinityOf(i) | (settings.peer ? EnablePeerAccess(choices, i) : 0)});
  }

  OpenedDevices opened = {.wait = settings.open.wait, .layer_options = settings.layers};
  for (const Membership& membership : memberships) {
    auto& [info, driver, vendor] = choices[membership.index];
    const uint64_t budget_bytes = std::min(settings.memory_limit_bytes, info.memory_bytes);
    const auto& physical = opened.physical.emplace_back(std::make_shared<PhysicalDevice>(
        std::move(driver), std::move(vendor), info, membership, budget_bytes, settings.max_queues));
    if (physical->queues().entries().empty()) {
      return absl::InternalError("the driver gives no queue");
    }
  }
  return opened;
}

absl::StatusOr<OpenedDevices> OpenExplicit(const driver::DriverEntry& entry, const Uri& uri) {
  HALYARD_ASSIGN_OR_RETURN(const Settings settings, ReadSettings(uri, entry.keys));
  std::vector<ChosenDevice> choices;
  for (const std::string& name : uri.devices.empty() ? std::vector<std::string>(1) : uri.devices) {
    HALYARD_ASSIGN_OR_RETURN(choices.emplace_back(), Choose(entry, name));
  }
  return Open(choices, settings);
}

absl::StatusOr<OpenedDevices> OpenAutomatic(const Uri& uri) {
  if (!uri.devices.empty()) return Invalid("auto chooses the device itself; name a driver instead");
  HALYARD_ASSIGN_OR_RETURN(const Settings settings, ReadSettings(uri, {}));
  std::vector<std::string> reasons;
  for (const driver::DriverEntry& entry : driver::BuiltinDrivers()) {
    if (!entry.automatic) continue;
    auto opened = [&]() -> absl::StatusOr<OpenedDevices> {
      HALYARD_ASSIGN_OR_RETURN(ChosenDevice best, Choose(entry, ""));
      // The CPU driver is faster than a GPU that is emulated on the same processors.
      if (best.info.kind == DeviceKind::kSoftwareGpu) {
        return absl::UnavailableError("only software");
      }
      return Open({&best, 1}, settings);
    }();
    if (opened.ok()) return opened;
    reasons.push_back(absl::StrCat(entry.name, ": ", opened.status().message()));
  }
  return absl::UnavailableError(absl::StrJoin(reasons, "; "));
}

}  // namespace

absl::StatusOr<OpenedDevices> OpenPhysicalDevices(std::string_view text) {
  HALYARD_ASSIGN_OR_RETURN(const Uri uri, ParseUri(text));
  HALYARD_RETURN_IF_ERROR(CheckDynamicallyLinked());
  if (uri.driver == "auto") return OpenAutomatic(uri);
  const DriverList drivers = ListDrivers();
  std::string known = "auto";
  for (const driver::DriverEntry* entry : drivers.entries) {
    if (uri.driver == entry->name) return OpenExplicit(*entry, uri);
    absl::StrAppend(&known, ", ", entry->name);
  }
  for (const DriverInfo& plugin : drivers.refused) {
    absl::StrAppend(&known, "; ", plugin.status.message());
  }
  return Invalid("unknown driver ", Quoted(uri.driver), "; a URI is driver[://device][?key=value]",
                 " and the drivers are ", known);
}

}  // namespace internal

std::vector<DriverInfo> ListDevices() {
  const internal::DriverList list = internal::ListDrivers();
  std::vector<DriverInfo> drivers;
  for (const driver::DriverEntry* entry : list.entries) {
    absl::StatusOr<internal::StartedDriver> started = internal::Start(*entry);
    drivers.push_back({.name = entry->name, .status = started.status()});
    if (started.ok()) drivers.back().devices = std::move(started->devices);
  }
  drivers.insert(drivers.end(), list.refused.begin(), list.refused.end());
  return drivers;
}

}  // namespace halyard
