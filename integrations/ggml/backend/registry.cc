// The backend's entry point, which checks the host and opens the devices.

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "integrations/ggml/backend/context.h"
#include "integrations/ggml/backend/device.h"
#include "integrations/ggml/backend/stream.h"
#include "integrations/ggml/log.h"

namespace halyard::ggml {
namespace {

struct Registry {
  ggml_backend_reg handle = {};
  std::deque<Context> contexts;
};

Registry& RegistryOf(ggml_backend_reg_t handle) { return *static_cast<Registry*>(handle->context); }

// ggml's loader compares only an API version, which stays while structs and enums change.
absl::Status CheckHost() {
  const std::string release =
      absl::StrCat(HALYARD_GGML_RELEASE / 100, ".", HALYARD_GGML_RELEASE % 100);
  const std::string version = ggml_version();
  const char* difference = "";
  if (version.starts_with(release + ".")) {
    // A checkout from between two releases has the version of the first.
    if (std::string_view(ggml_op_name(GGML_OP_UNARY)) == "UNARY") return absl::OkStatus();
    difference = " with other ops";
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "this backend is built for ggml ", release, ", and the program has ggml ", version,
      difference, "; build it with the program's ggml in HALYARD_GGML_HOSTS"));
}

// Only the smallest GPUs, such as those of phones, lack what the kernels are written for.
absl::Status CheckLimits(const DeviceInfo& info) {
  if (info.kind == DeviceKind::kCpu ||
      (info.limits.max_workgroup_invocations >= 512 &&
       info.limits.max_shared_memory_bytes >= 32 << 10 && info.features.min_subgroup_size >= 4)) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      absl::StrCat(info.name,
                   " is too small: the kernels need workgroups of 512 with 32 KiB of shared "
                   "memory, and subgroups of at least 4"));
}

// Opens the best device, and with a discrete GPU its driver's other ones.
absl::StatusOr<Device> OpenDefault() {
  HALYARD_ASSIGN_OR_RETURN(Device best, OpenDevice("auto"));
  if (best.info().kind != DeviceKind::kDiscreteGpu) return best;
  std::vector<uint32_t> ordinals;
  for (const DriverInfo& driver : ListDevices()) {
    for (const DeviceInfo& info : driver.devices) {
      if (info.driver == best.info().driver && info.kind == DeviceKind::kDiscreteGpu) {
        ordinals.push_back(info.ordinal);
      }
    }
  }
  if (ordinals.size() < 2) return best;
  return OpenDevice(absl::StrCat(best.info().driver, "://", absl::StrJoin(ordinals, ",")));
}

absl::StatusOr<std::vector<Device>> OpenDevices() {
  const char* list = std::getenv("GGML_HALYARD_DEVICES");
  std::vector<Device> devices;
  for (const auto part : absl::StrSplit(list == nullptr ? "" : list, ';', absl::SkipWhitespace())) {
    const std::string uri(absl::StripAsciiWhitespace(part));
    const absl::StatusOr<Device> device = OpenDevice(uri);
    if (!device.ok()) {
      return absl::Status(device.status().code(),
                          absl::StrCat("GGML_HALYARD_DEVICES: ", device.status().message()));
    }
    devices.push_back(*device);
  }
  if (devices.empty()) {
    HALYARD_ASSIGN_OR_RETURN(devices.emplace_back(), OpenDefault());
  }
  return devices;
}

absl::StatusOr<std::unique_ptr<Registry>> CreateRegistry() {
  HALYARD_RETURN_IF_ERROR(CheckHost());
  HALYARD_ASSIGN_OR_RETURN(const std::vector<Device> devices, OpenDevices());
  auto registry = std::make_unique<Registry>();
  for (size_t uri = 0; uri < devices.size(); ++uri) {
    const Device& device = devices[uri];
    for (uint32_t i = 0; i < device.physical_device_count(); ++i) {
      HALYARD_RETURN_IF_ERROR(CheckLimits(device.info(i)));
      const std::string name = absl::StrCat("HALYARD", registry->contexts.size());
      HALYARD_ASSIGN_OR_RETURN(Queue queue,
                               device.CreateQueue({.affinity = AffinityOf(i), .label = name}));
      Context& context = registry->contexts.emplace_back(name, uri, device, std::move(queue));
      SetUpDevice(context, &registry->handle);
      Log(GGML_LOG_LEVEL_INFO, name, " is ", context.description());
    }
  }
  registry->handle.api_version = GGML_BACKEND_API_VERSION;
  registry->handle.context = registry.get();
  ggml_backend_reg_i& functions = registry->handle.iface;
  functions.get_name = [](ggml_backend_reg_t) { return "HALYARD"; };
  functions.get_device_count = [](ggml_backend_reg_t handle) {
    return RegistryOf(handle).contexts.size();
  };
  functions.get_device = [](ggml_backend_reg_t handle, size_t index) {
    return &RegistryOf(handle).contexts.at(index).handle;
  };
  functions.get_proc_address = [](ggml_backend_reg_t, const char* name) {
    return std::string_view(name) == "ggml_backend_set_n_threads"
               ? reinterpret_cast<void*>(SetThreadCount)
               : nullptr;
  };
  return registry;
}

// The registry is never destroyed, since a host may free its models while it exits.
ggml_backend_reg_t Keep(std::unique_ptr<Registry> registry) {
  static Registry* const kept = registry.release();
  std::atexit([] { std::ranges::for_each(kept->contexts, &Context::ReleaseIfUnused); });
  return &kept->handle;
}

}  // namespace
}  // namespace halyard::ggml

// NOLINTNEXTLINE(readability-identifier-naming): the name is ggml's.
extern "C" [[gnu::visibility("default")]] ggml_backend_reg_t ggml_backend_init() {
  static ggml_backend_reg* const handle = []() -> ggml_backend_reg* {
    auto registry = halyard::ggml::CreateRegistry();
    if (registry.ok()) return halyard::ggml::Keep(*std::move(registry));
    // A host that then finds no device may exit before its log is written.
    std::cerr << "halyard: " << registry.status().message() << "\n";
    return nullptr;
  }();
  return handle;
}
