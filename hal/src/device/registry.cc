#include "halyard/registry.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/base/fork.h"
#include "hal/src/device/device_state.h"
#include "hal/src/device/driver_list.h"
#include "hal/src/device/uri.h"
#include "halyard/driver/driver.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

struct Settings {
  driver::OpenOptions open;
  uint64_t memory_limit_bytes = std::numeric_limits<uint64_t>::max();
  bool peer = true;
  LayerOptions layers;
};

struct StartedDriver {
  std::unique_ptr<driver::Driver> driver;
  std::vector<DeviceInfo> devices;
};

// A physical device on its way to being open. Each has its own driver.
struct Choice {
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

absl::StatusOr<bool> ParseSwitch(const std::string& key, const std::string& text) {
  if (text == "0" || text == "1") return text == "1";
  return Invalid(key, " is ", Quoted(text), "; it takes 0 or 1");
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
    } else if (key == "check") {
      HALYARD_ASSIGN_OR_RETURN(settings.layers.check, ParseSwitch(key, value));
    } else if (key == "capture") {
      settings.layers.capture_path = text;
    } else if (key == "trace") {
      settings.layers.trace_path = text;
    } else if (std::find(driver_keys.begin(), driver_keys.end(), key) != driver_keys.end()) {
      settings.open.values[key] = value;
    } else {
      std::vector<std::string> known = {"capture", "check", "memory_limit",
                                        "peer",    "trace", "wait"};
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
  }
  return started;
}

// With no name, the first of the best kind; `DeviceKind` is in that order.
absl::StatusOr<Choice> Choose(const driver::DriverEntry& entry, const std::string& name) {
  HALYARD_ASSIGN_OR_RETURN(StartedDriver started, Start(entry));
  const std::vector<DeviceInfo>& all = started.devices;
  const auto chosen =
      name.empty() ? std::ranges::min_element(all, {}, &DeviceInfo::kind)
                   : std::ranges::find_if(all, [&](const auto& info) { return Names(name, info); });
  if (chosen != all.end()) return Choice{*chosen, std::move(started.driver)};
  const auto describe = [](std::string* text, const DeviceInfo& info) {
    absl::StrAppend(text, info.uri, " (", info.name, ")");
  };
  return Error(absl::StatusCode::kUnavailable, "there is no device ", name, "; there is ",
               absl::StrJoin(all, ", ", describe));
}

// Gives those whose memory the one at `index` reaches.
QueueAffinity JoinPeers(std::span<const Choice> choices, size_t index) {
  QueueAffinity peers = 0;
  for (size_t other = 0; other < choices.size(); ++other) {
    if (other != index && choices[other].vendor->GrantAccess(*choices[index].vendor)) {
      peers |= AffinityOf(other);
    }
  }
  return peers;
}

absl::StatusOr<std::shared_ptr<DeviceState>> Open(std::span<Choice> choices,
                                                  const Settings& settings) {
  for (Choice& choice : choices) {
    HALYARD_ASSIGN_OR_RETURN(choice.vendor, choice.driver->Open(choice.info, settings.open));
    choice.vendor->AmendInfo(choice.info);
  }
  static constinit std::atomic<uint64_t> groups = 0;
  const uint64_t group = ++groups;
  std::vector<Membership> memberships;
  memberships.reserve(choices.size());
  for (uint32_t i = 0; i < choices.size(); ++i) {
    memberships.push_back({group, i, AffinityOf(i) | (settings.peer ? JoinPeers(choices, i) : 0)});
  }

  auto state = MakeState<DeviceState>();
  for (const Membership& membership : memberships) {
    auto& [info, driver, vendor] = choices[membership.index];
    const uint64_t budget_bytes = std::min(settings.memory_limit_bytes, info.memory_bytes);
    const auto& physical = state->physical.emplace_back(std::make_shared<PhysicalDevice>(
        std::move(driver), std::move(vendor), info, membership, budget_bytes));
    if (physical->queues().empty()) return absl::InternalError("the driver gives no queue");
    HALYARD_ASSIGN_OR_RETURN(auto scheduler, Scheduler::Create(physical, settings.open.wait));
    state->schedulers.push_back(std::move(scheduler));
    state->staging.push_back(std::make_unique<Staging>(physical));
    state->held_staging.push_back(std::make_unique<Staging>(physical));
  }
  HALYARD_RETURN_IF_ERROR(FinishWorkAtExit());
  return state;
}

absl::StatusOr<Device> AddLayers(const std::shared_ptr<DeviceState>& state,
                                 const Settings& settings) {
  HALYARD_ASSIGN_OR_RETURN(state->layers, LayerStack::Create(*state, settings.layers));
  return Access::WithLayers(Access::Wrap<Device>(state), state->layers);
}

absl::StatusOr<Device> OpenExplicit(const driver::DriverEntry& entry, const Uri& uri) {
  HALYARD_ASSIGN_OR_RETURN(const Settings settings, ReadSettings(uri, entry.keys));
  std::vector<Choice> choices;
  for (const std::string& name : uri.devices.empty() ? std::vector<std::string>(1) : uri.devices) {
    HALYARD_ASSIGN_OR_RETURN(choices.emplace_back(), Choose(entry, name));
  }
  HALYARD_ASSIGN_OR_RETURN(const auto state, Open(choices, settings));
  return AddLayers(state, settings);
}

absl::StatusOr<Device> OpenAutomatic(const Uri& uri) {
  if (!uri.devices.empty()) return Invalid("auto chooses the device itself; name a driver instead");
  HALYARD_ASSIGN_OR_RETURN(const Settings settings, ReadSettings(uri, {}));
  std::vector<std::string> reasons;
  for (const driver::DriverEntry& entry : driver::BuiltinDrivers()) {
    if (!entry.automatic) continue;
    const auto device = [&]() -> absl::StatusOr<std::shared_ptr<DeviceState>> {
      HALYARD_ASSIGN_OR_RETURN(Choice best, Choose(entry, ""));
      // The CPU driver is faster than a GPU that is emulated on the same processors.
      if (best.info.kind == DeviceKind::kSoftwareGpu)
        return absl::UnavailableError("only software");
      return Open({&best, 1}, settings);
    }();
    if (device.ok()) return AddLayers(*device, settings);
    reasons.push_back(absl::StrCat(entry.name, ": ", device.status().message()));
  }
  return absl::UnavailableError(absl::StrJoin(reasons, "; "));
}

absl::StatusOr<Device> OpenUri(std::string_view text) {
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

}  // namespace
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

absl::StatusOr<Device> OpenDevice(std::string_view uri) {
  absl::StatusOr<Device> device = internal::OpenUri(uri);
  if (device.ok()) return device;
  return internal::Within(device.status(), "cannot open ", internal::Quoted(uri));
}

}  // namespace halyard
