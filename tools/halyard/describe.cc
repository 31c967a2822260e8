#include "tools/halyard/describe.h"

#include <array>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "halyard/fields.h"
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

std::string_view NameOf(NumberKind kind) {
  switch (kind) {
    case NumberKind::kInteger:
      return "integer";
    case NumberKind::kFloat:
      return "float";
    case NumberKind::kUnknown:
      break;
  }
  return {};
}

std::string_view NameOf(Mutability mutability) {
  switch (mutability) {
    case Mutability::kConst:
      return "const";
    case Mutability::kMutable:
      return "mutable";
    case Mutability::kUnknown:
      break;
  }
  return {};
}

std::string_view NameOf(ElementType type) {
#define HALYARD_NAME(enumerator, name, constant) #name,
  constexpr std::string_view kNames[] = {HALYARD_ELEMENT_TYPES(HALYARD_NAME)};
#undef HALYARD_NAME
  return kNames[static_cast<size_t>(type)];
}

Json OrNull(std::string_view text) { return text.empty() ? Json() : Json(text); }

template <typename Range>
Json ToJsonArray(const Range& items);

#define HALYARD_MEMBER(name) {#name, fields.name},
#define HALYARD_CAPABILITY(name, bit) HALYARD_MEMBER(name)
Json ToJson(const Capabilities& fields) { return {HALYARD_CAPABILITY_FIELDS(HALYARD_CAPABILITY)}; }
Json ToJson(const Limits& fields) { return {HALYARD_LIMIT_FIELDS(HALYARD_MEMBER)}; }
Json FlagsOf(const Features& fields) { return {HALYARD_FEATURE_FLAGS(HALYARD_CAPABILITY)}; }
#undef HALYARD_CAPABILITY
#undef HALYARD_MEMBER

Json ToJson(const Features& features) {
  Json json = FlagsOf(features);
  json["min_subgroup_size"] = features.min_subgroup_size;
  json["max_subgroup_size"] = features.max_subgroup_size;
  json["matrix_shapes"] = ToJsonArray(features.matrix_shapes);
  return json;
}

// Each `ToJson` below takes its struct apart with a structured binding, so that it fails to compile
// when the struct gains a member that it does not show.

Json ToJson(const MatrixShape& shape) {
  const auto& [m, n, k, a, b, c, result] = shape;
  return {{"m", m},
          {"n", n},
          {"k", k},
          {"a", NameOf(a)},
          {"b", NameOf(b)},
          {"c", NameOf(c)},
          {"result", NameOf(result)}};
}

Json ToJson(const DeviceInfo& device) {
  const auto& [driver, ordinal, uri, name, uuid, pci_address, kind, targets, memory_bytes,
               compute_units, subgroup_size, timestamp_period_ns, limits, capabilities, features] =
      device;
  return {{"uri", uri},
          {"driver", driver},
          {"ordinal", ordinal},
          {"name", name},
          {"kind", NameOf(kind)},
          {"uuid", OrNull(uuid)},
          {"pci_address", OrNull(pci_address)},
          {"targets", targets},
          {"memory_bytes", memory_bytes},
          {"compute_units", compute_units},
          {"subgroup_size", subgroup_size},
          {"timestamp_period_ns", timestamp_period_ns},
          {"limits", ToJson(limits)},
          {"capabilities", ToJson(capabilities)},
          {"features", ToJson(features)}};
}

Json ToJson(const DriverInfo& driver) {
  const auto& [name, status, devices] = driver;
  return {{"name", name},
          {"available", status.ok()},
          {"reason", status.ok() ? Json() : Json(std::string(status.message()))},
          {"devices", ToJsonArray(devices)}};
}

Json ToJson(const ParameterInfo& parameter) {
  const auto& [name, kind, offset_bytes, size_bytes, alignment_bytes, number_kind, mutability, set,
               binding, array_index, array_length, array_is_unsized] = parameter;
  return {{"name", name},
          {"kind", NameOf(kind)},
          {"offset_bytes", offset_bytes},
          {"size_bytes", size_bytes},
          {"buffer_alignment_bytes", alignment_bytes},
          {"number_kind", OrNull(NameOf(number_kind))},
          {"mutability", OrNull(NameOf(mutability))},
          {"set", set},
          {"binding", binding},
          {"array_index", array_index},
          {"array_length", array_length},
          {"array_is_unsized", array_is_unsized}};
}

Json ToJson(const ConstantInfo& constant) {
  const auto& [name, id, size_bytes, number_kind] = constant;
  return {{"name", name},
          {"id", id},
          {"size_bytes", size_bytes},
          {"number_kind", OrNull(NameOf(number_kind))}};
}

Json ToJson(const KernelInfo& kernel) {
  const auto& [name, parameters, argument_bytes, workgroup_size, shared_memory_bytes, constants,
               sizes_depend_on_constants, has_unknown_shared_memory, problem,
               needs_cooperative_launch, cluster_size, awaits_earlier_work] = kernel;
  return {{"name", name},
          {"parameters", ToJsonArray(parameters)},
          {"argument_bytes", argument_bytes},
          {"workgroup_size", workgroup_size ? Json(*workgroup_size) : Json()},
          {"shared_memory_bytes", shared_memory_bytes},
          {"constants", ToJsonArray(constants)},
          {"sizes_depend_on_constants", sizes_depend_on_constants},
          {"has_unknown_shared_memory", has_unknown_shared_memory},
          {"problem", OrNull(problem)},
          {"needs_cooperative_launch", needs_cooperative_launch},
          {"cluster_size", cluster_size ? Json(*cluster_size) : Json()},
          {"awaits_earlier_work", awaits_earlier_work}};
}

Json ToJson(const GlobalInfo& global) {
  const auto& [name, size_bytes, constant] = global;
  return {{"name", name}, {"size_bytes", size_bytes}, {"constant", constant}};
}

Json ToJson(const ExecutableInfo& variant) {
  const auto& [target, size_bytes, reflected, kernels, globals] = variant;
  return {{"target", target},
          {"size_bytes", size_bytes},
          {"reflected", reflected},
          {"kernels", ToJsonArray(kernels)},
          {"globals", ToJsonArray(globals)}};
}

template <typename Range>
Json ToJsonArray(const Range& items) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(ToJson(item));
  return array;
}

// Lists the members of `flags` that are true.
std::string ListPresent(const Json& flags) {
  std::vector<std::string> present;
  for (const auto& [name, has] : flags.items()) {
    if (has.get<bool>()) present.push_back(name);
  }
  return present.empty() ? "none" : absl::StrJoin(present, ", ");
}

// Adds a line for each combination of types, with the sizes that it comes in.
void AddMatrixShapes(std::span<const MatrixShape> shapes, Lines& lines) {
  std::map<std::array<ElementType, 4>, std::vector<std::string>> sizes_by_types;
  for (const auto& [m, n, k, a, b, c, result] : shapes) {
    sizes_by_types[{a, b, c, result}].push_back(absl::StrFormat("%dx%dx%d", m, n, k));
  }
  std::string_view heading = "matrices";
  for (const auto& [types, sizes] : sizes_by_types) {
    const auto [a, b, c, result] = types;
    lines.Add("  %-14s %s * %s + %s -> %s: %s", std::exchange(heading, ""), NameOf(a), NameOf(b),
              NameOf(c), NameOf(result), absl::StrJoin(sizes, ", "));
  }
}

void AddDevice(const DeviceInfo& device, Lines& lines) {
  lines.Add("%s  %s", device.uri, device.name);
  lines.Add("  kind           %s", NameOf(device.kind));
  if (!device.uuid.empty()) lines.Add("  uuid           %s", device.uuid);
  if (!device.pci_address.empty()) lines.Add("  pci address    %s", device.pci_address);
  lines.Add("  targets        %s", absl::StrJoin(device.targets, ", "));
  lines.Add("  memory         %.1f GiB", static_cast<double>(device.memory_bytes) / (1 << 30));
  if (device.compute_units != 0) lines.Add("  compute units  %d", device.compute_units);
  const Features& features = device.features;
  if (features.min_subgroup_size == features.max_subgroup_size) {
    lines.Add("  subgroup size  %d", device.subgroup_size);
  } else {
    lines.Add("  subgroup size  %d, or from %d to %d", device.subgroup_size,
              features.min_subgroup_size, features.max_subgroup_size);
  }
  lines.Add("  features       %s", ListPresent(FlagsOf(features)));
  AddMatrixShapes(features.matrix_shapes, lines);
  lines.Add("  capabilities   %s", ListPresent(ToJson(device.capabilities)));
}

std::string DescribeValue(uint32_t size_bytes, NumberKind kind) {
  return absl::StrFormat("%d-byte %s", size_bytes,
                         kind == NumberKind::kUnknown ? "value" : NameOf(kind));
}

std::string DescribeType(const ParameterInfo& parameter) {
  if (parameter.kind == ParameterKind::kValue) {
    return DescribeValue(parameter.size_bytes, parameter.number_kind);
  }
  if (parameter.mutability == Mutability::kUnknown) return std::string(NameOf(parameter.kind));
  return absl::StrFormat("%s %s", NameOf(parameter.mutability), NameOf(parameter.kind));
}

// Returns where a descriptor is bound, or nothing for another kind of parameter.
std::string DescribePlace(const ParameterInfo& parameter) {
  if (parameter.kind != ParameterKind::kDescriptor) return "";
  std::string place = absl::StrFormat(", set %d, binding %d", parameter.set, parameter.binding);
  if (parameter.array_is_unsized) {
    absl::StrAppendFormat(&place, ", element %d of an unsized array", parameter.array_index);
  } else if (parameter.array_length != 0) {
    absl::StrAppendFormat(&place, ", element %d of %d", parameter.array_index,
                          parameter.array_length);
  }
  return place;
}

void AddKernel(const KernelInfo& kernel, Lines& lines) {
  lines.Add("  kernel %s", kernel.name);
  if (!kernel.problem.empty()) lines.Add("    problem: %s", kernel.problem);
  if (kernel.sizes_depend_on_constants) {
    lines.Add("    sizes depend on constants; these are for the defaults");
  }
  if (kernel.workgroup_size) {
    lines.Add("    workgroup size %s", absl::StrJoin(*kernel.workgroup_size, ","));
  }
  if (kernel.cluster_size)
    lines.Add("    cluster size %s", absl::StrJoin(*kernel.cluster_size, ","));
  if (kernel.needs_cooperative_launch) lines.Add("    needs a cooperative launch");
  if (kernel.awaits_earlier_work) lines.Add("    awaits earlier work on every path");
  if (kernel.shared_memory_bytes != 0 || kernel.has_unknown_shared_memory) {
    lines.Add("    shared memory %d bytes%s", kernel.shared_memory_bytes,
              kernel.has_unknown_shared_memory ? ", and more of unknown size" : "");
  }
  const auto labelled = [](const std::string& name) { return name.empty() ? "" : " " + name; };
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const ParameterInfo& parameter = kernel.parameters[i];
    lines.Add("    parameter %d%s: %s%s", i, labelled(parameter.name), DescribeType(parameter),
              DescribePlace(parameter));
  }
  for (const ConstantInfo& constant : kernel.constants) {
    lines.Add("    constant %d%s: %s", constant.id, labelled(constant.name),
              DescribeValue(constant.size_bytes, constant.number_kind));
  }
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
    if (!variant.reflected) lines.Add("  no driver of this build loads this code");
    for (const KernelInfo& kernel : variant.kernels) AddKernel(kernel, lines);
    for (const GlobalInfo& global : variant.globals) {
      lines.Add("  global %s: %d bytes%s", global.name, global.size_bytes,
                global.constant ? ", constant" : "");
    }
  }
  return lines.text();
}

std::string VariantsAsJson(std::span<const ExecutableInfo> variants) {
  return Dump({{"variants", ToJsonArray(variants)}});
}

}  // namespace halyard::tools
