#include "tools/halyard/describe.h"

#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/common/json.h"
#include "tools/common/text.h"

namespace halyard::tools {
namespace {

// Lines of text, none of which a name from a file or a vendor can break.
class Lines {
 public:
  template <typename... Args>
  void Add(const absl::FormatSpec<Args...>& format, const Args&... args) {
    text_ += Printable(absl::StrFormat(format, args...)) + "\n";
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string_view NameOf(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::kDiscreteGpu:
      return "discrete_gpu";
    case DeviceKind::kIntegratedGpu:
      return "integrated_gpu";
    case DeviceKind::kSoftwareGpu:
      return "software_gpu";
    case DeviceKind::kCpu:
      break;
  }
  return "cpu";
}

std::string_view NameOf(ParameterKind kind) {
  switch (kind) {
    case ParameterKind::kPointer:
      return "pointer";
    case ParameterKind::kDescriptor:
      return "descriptor";
    case ParameterKind::kValue:
      break;
  }
  return "value";
}

std::vector<std::pair<std::string, bool>> ListCapabilities(const Capabilities& capabilities) {
  return {{"globals", capabilities.globals},
          {"timestamps", capabilities.timestamps},
          {"host_import", capabilities.host_import},
          {"device_indirect_dispatch", capabilities.device_indirect_dispatch}};
}

void AddDevice(const DeviceInfo& device, Lines& lines) {
  lines.Add("%s  %s", device.uri, device.name);
  lines.Add("  kind           %s", NameOf(device.kind));
  if (!device.uuid.empty()) lines.Add("  uuid           %s", device.uuid);
  if (!device.pci_address.empty()) lines.Add("  pci address    %s", device.pci_address);
  lines.Add("  targets        %s", absl::StrJoin(device.targets, ", "));
  lines.Add("  memory         %.1f GiB", static_cast<double>(device.memory_bytes) / (1 << 30));
  if (device.compute_units != 0) lines.Add("  compute units  %d", device.compute_units);
  std::vector<std::string> present;
  for (const auto& [name, has] : ListCapabilities(device.capabilities)) {
    if (has) present.push_back(name);
  }
  lines.Add("  capabilities   %s", present.empty() ? "none" : absl::StrJoin(present, ", "));
}

void AddKernel(const KernelInfo& kernel, Lines& lines) {
  lines.Add("  kernel %s", kernel.name);
  if (kernel.workgroup_size) {
    lines.Add("    workgroup size %s", absl::StrJoin(*kernel.workgroup_size, ","));
  }
  if (kernel.shared_memory_bytes != 0) {
    lines.Add("    shared memory %d bytes", kernel.shared_memory_bytes);
  }
  const auto labelled = [](const std::string& name) { return name.empty() ? "" : " " + name; };
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const ParameterInfo& parameter = kernel.parameters[i];
    lines.Add("    parameter %d%s: %s", i, labelled(parameter.name),
              parameter.kind == ParameterKind::kValue
                  ? absl::StrFormat("%d-byte value", parameter.size_bytes)
                  : std::string(NameOf(parameter.kind)));
  }
  for (const ConstantInfo& constant : kernel.constants) {
    lines.Add("    constant %d%s: %d-byte value", constant.id, labelled(constant.name),
              constant.size_bytes);
  }
}

template <typename Range>
Json ToJsonArray(const Range& items);

Json ToJson(const DeviceInfo& device) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json capabilities;
  for (const auto& [name, has] : ListCapabilities(device.capabilities)) capabilities[name] = has;
  const Limits& limits = device.limits;
  return {{"uri", device.uri},
          {"driver", device.driver},
          {"ordinal", device.ordinal},
          {"name", device.name},
          {"kind", NameOf(device.kind)},
          {"uuid", or_null(device.uuid)},
          {"pci_address", or_null(device.pci_address)},
          {"targets", device.targets},
          {"memory_bytes", device.memory_bytes},
          {"compute_units", device.compute_units},
          {"subgroup_size", device.subgroup_size},
          {"timestamp_period_ns", device.timestamp_period_ns},
          {"limits",
           {{"max_allocation_bytes", limits.max_allocation_bytes},
            {"max_descriptor_bytes", limits.max_descriptor_bytes},
            {"max_workgroups", limits.max_workgroups},
            {"max_workgroup_size", limits.max_workgroup_size},
            {"max_workgroup_invocations", limits.max_workgroup_invocations},
            {"max_shared_memory_bytes", limits.max_shared_memory_bytes}}},
          {"capabilities", capabilities}};
}

Json ToJson(const DriverInfo& driver) {
  return {{"name", driver.name},
          {"available", driver.status.ok()},
          {"reason", driver.status.ok() ? Json() : Json(std::string(driver.status.message()))},
          {"devices", ToJsonArray(driver.devices)}};
}

Json ToJson(const ParameterInfo& parameter) {
  return {{"name", parameter.name},
          {"kind", NameOf(parameter.kind)},
          {"offset_bytes", parameter.offset_bytes},
          {"size_bytes", parameter.size_bytes},
          {"buffer_alignment_bytes", parameter.buffer_alignment_bytes}};
}

Json ToJson(const ConstantInfo& constant) {
  return {{"name", constant.name}, {"id", constant.id}, {"size_bytes", constant.size_bytes}};
}

Json ToJson(const KernelInfo& kernel) {
  return {{"name", kernel.name},
          {"parameters", ToJsonArray(kernel.parameters)},
          {"argument_bytes", kernel.argument_bytes},
          {"workgroup_size", kernel.workgroup_size ? Json(*kernel.workgroup_size) : Json()},
          {"shared_memory_bytes", kernel.shared_memory_bytes},
          {"constants", ToJsonArray(kernel.constants)}};
}

Json ToJson(const GlobalInfo& global) {
  return {{"name", global.name}, {"size_bytes", global.size_bytes}};
}

Json ToJson(const ExecutableInfo& variant) {
  return {{"target", variant.target},
          {"size_bytes", variant.size_bytes},
          {"reflected", variant.reflected},
          {"kernels", ToJsonArray(variant.kernels)},
          {"globals", ToJsonArray(variant.globals)}};
}

template <typename Range>
Json ToJsonArray(const Range& items) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(ToJson(item));
  return array;
}

}  // namespace

std::string DevicesAsText(std::span<const DriverInfo> drivers) {
  Lines lines;
  for (const DriverInfo& driver : drivers) {
    if (!driver.status.ok()) {
      lines.Add("%s  unavailable: %s", driver.name, driver.status.message());
    } else if (driver.devices.empty()) {
      lines.Add("%s  no devices", driver.name);
    }
    for (const DeviceInfo& device : driver.devices) AddDevice(device, lines);
  }
  return lines.text();
}

std::string DevicesAsJson(std::span<const DriverInfo> drivers) {
  return Dump({{"drivers", ToJsonArray(drivers)}});
}

std::string VariantsAsText(std::span<const ExecutableInfo> variants) {
  Lines lines;
  for (const ExecutableInfo& variant : variants) {
    lines.Add("%s, %d bytes", variant.target, variant.size_bytes);
    if (!variant.reflected) lines.Add("  no driver of this build reads this target");
    for (const KernelInfo& kernel : variant.kernels) AddKernel(kernel, lines);
    for (const GlobalInfo& global : variant.globals) {
      lines.Add("  global %s: %d bytes", global.name, global.size_bytes);
    }
  }
  return lines.text();
}

std::string VariantsAsJson(std::span<const ExecutableInfo> variants) {
  return Dump({{"variants", ToJsonArray(variants)}});
}

}  // namespace halyard::tools
