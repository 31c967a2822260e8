#include "bindings/python/src/info.h"

#include <nanobind/stl/optional.h>

#include <initializer_list>
#include <type_traits>

#include "halyard/fields.h"

namespace halyard::python {
namespace {

using python::Describe;

// A dataclass's field, by name, so that the two sides cannot drift apart unnoticed.
struct Field {
  Field(const char* name, const std::string& text) : name(name), value(ToText(text)) {}
  Field(const char* name, void* pointer) : Field(name, reinterpret_cast<uintptr_t>(pointer)) {}
  template <typename T>
  Field(const char* name, const T& value) : name(name), value(nb::cast(value)) {}

  const char* name;
  nb::object value;
};

nb::object Construct(const char* type, std::initializer_list<Field> fields) {
  nb::dict keywords;
  for (const Field& field : fields) keywords[field.name] = field.value;
  return Import("halyard._info", type)(**keywords);
}

nb::object Describe(uint64_t number) { return nb::int_(number); }

nb::object Describe(const std::string& text) { return ToText(text); }

nb::object Describe(DeviceKind kind) {
  constexpr const char* kNames[] = {"discrete_gpu", "integrated_gpu", "software_gpu", "cpu"};
  return nb::str(kNames[static_cast<int>(kind)]);
}

nb::object Describe(NumberKind kind) {
  if (kind == NumberKind::kUnknown) return nb::none();
  return nb::str(kind == NumberKind::kFloat ? "float" : "integer");
}

nb::object Describe(Mutability mutability) {
  if (mutability == Mutability::kUnknown) return nb::none();
  return nb::str(mutability == Mutability::kConst ? "const" : "mutable");
}

nb::object Describe(ElementType type) {
#define HALYARD_NAME(enumerator, name, constant) #name,
  constexpr const char* kNames[] = {HALYARD_ELEMENT_TYPES(HALYARD_NAME)};
#undef HALYARD_NAME
  return nb::str(kNames[static_cast<int>(type)]);
}

nb::object Describe(const MatrixShape& shape) {
  const std::initializer_list<Field> fields = {
      {"m", shape.m},
      {"n", shape.n},
      {"k", shape.k},
      {"a", Describe(shape.a)},
      {"b", Describe(shape.b)},
      {"c", Describe(shape.c)},
      {"result", Describe(shape.result)},
  };
  return Construct("MatrixShape", fields);
}

nb::object Describe(const ParameterInfo& info) {
  constexpr const char* kKinds[] = {"pointer", "value", "descriptor"};
  const std::initializer_list<Field> fields = {
      {"name", info.name},
      {"kind", kKinds[static_cast<int>(info.kind)]},
      {"offset_bytes", info.offset_bytes},
      {"size_bytes", info.size_bytes},
      {"buffer_alignment_bytes", info.buffer_alignment_bytes},
      {"number_kind", Describe(info.number_kind)},
      {"mutability", Describe(info.mutability)},
      {"set", info.set},
      {"binding", info.binding},
      {"array_index", info.array_index},
      {"array_length", info.array_length},
      {"array_is_unsized", info.array_is_unsized},
  };
  return Construct("ParameterInfo", fields);
}

nb::object Describe(const ConstantInfo& info) {
  return Construct("ConstantInfo", {{"name", info.name},
                                    {"id", info.id},
                                    {"size_bytes", info.size_bytes},
                                    {"number_kind", Describe(info.number_kind)}});
}

nb::object Describe(const GlobalInfo& info) {
  return Construct(
      "GlobalInfo",
      {{"name", info.name}, {"size_bytes", info.size_bytes}, {"constant", info.constant}});
}

template <typename Range>
nb::object DescribeEach(const Range& items) {
  nb::list list;
  for (const auto& item : items) list.append(Describe(item));
  return nb::tuple(list);
}

template <typename Number>
nb::object DescribeLimit(const Number& limit) {
  if constexpr (std::is_integral_v<Number>) {
    return nb::int_(limit);
  } else {
    return DescribeEach(limit);
  }
}

nb::object Describe(const Limits& limits) {
#define HALYARD_FIELD(name) {#name, DescribeLimit(limits.name)},
  return Construct("Limits", {HALYARD_LIMIT_FIELDS(HALYARD_FIELD)});
#undef HALYARD_FIELD
}

nb::object Describe(const Capabilities& capabilities) {
#define HALYARD_FIELD(name, bit) {#name, capabilities.name},
  return Construct("Capabilities", {HALYARD_CAPABILITY_FIELDS(HALYARD_FIELD)});
#undef HALYARD_FIELD
}

nb::object Describe(const Features& features) {
#define HALYARD_FIELD(name, bit) {#name, features.name},
  return Construct("Features", {{"min_subgroup_size", features.min_subgroup_size},
                                {"max_subgroup_size", features.max_subgroup_size},
                                {"matrix_shapes", DescribeEach(features.matrix_shapes)},
                                HALYARD_FEATURE_FLAGS(HALYARD_FIELD)});
#undef HALYARD_FIELD
}

}  // namespace

Hint<"halyard._info.DeviceInfo"> Describe(const DeviceInfo& info) {
  const std::initializer_list<Field> fields = {
      {"driver", info.driver},
      {"ordinal", info.ordinal},
      {"uri", info.uri},
      {"name", info.name},
      {"uuid", info.uuid},
      {"pci_address", info.pci_address},
      {"kind", Describe(info.kind)},
      {"targets", DescribeEach(info.targets)},
      {"memory_bytes", info.memory_bytes},
      {"compute_units", info.compute_units},
      {"subgroup_size", info.subgroup_size},
      {"timestamp_period_ns", info.timestamp_period_ns},
      {"limits", Describe(info.limits)},
      {"capabilities", Describe(info.capabilities)},
      {"features", Describe(info.features)},
  };
  return Construct("DeviceInfo", fields);
}

Hint<"halyard._info.DriverInfo"> Describe(const DriverInfo& info) {
  const std::initializer_list<Field> fields = {
      {"name", info.name},
      {"error", info.status.ok() ? nb::none() : ToException(info.status)},
      {"devices", DescribeEach(info.devices)},
  };
  return Construct("DriverInfo", fields);
}

Hint<"halyard._info.MemoryUse"> Describe(const MemoryUse& use) {
  const std::initializer_list<Field> fields = {
      {"budget_bytes", use.budget_bytes},
      {"live_bytes", use.live_bytes},
      {"peak_bytes", use.peak_bytes},
      {"reserved_bytes", use.reserved_bytes},
      {"vendor_free_bytes", use.vendor_free_bytes},
      {"host_live_bytes", use.host_live_bytes},
      {"host_reserved_bytes", use.host_reserved_bytes},
  };
  return Construct("MemoryUse", fields);
}

Hint<"halyard._info.KernelInfo"> Describe(const KernelInfo& info) {
  const std::initializer_list<Field> fields = {
      {"name", info.name},
      {"parameters", DescribeEach(info.parameters)},
      {"argument_bytes", info.argument_bytes},
      {"workgroup_size", info.workgroup_size ? DescribeEach(*info.workgroup_size) : nb::none()},
      {"shared_memory_bytes", info.shared_memory_bytes},
      {"constants", DescribeEach(info.constants)},
      {"sizes_depend_on_constants", info.sizes_depend_on_constants},
      {"has_unknown_shared_memory", info.has_unknown_shared_memory},
      {"problem", info.problem},
      {"needs_cooperative_launch", info.needs_cooperative_launch},
      {"cluster_size", info.cluster_size ? DescribeEach(*info.cluster_size) : nb::none()},
      {"awaits_earlier_work", info.awaits_earlier_work},
  };
  return Construct("KernelInfo", fields);
}

Hint<"halyard._info.ExecutableInfo"> Describe(const ExecutableInfo& info) {
  const std::initializer_list<Field> fields = {
      {"target", info.target},
      {"size_bytes", info.size_bytes},
      {"reflected", info.reflected},
      {"kernels", DescribeEach(info.kernels)},
      {"globals", DescribeEach(info.globals)},
  };
  return Construct("ExecutableInfo", fields);
}

Hint<"halyard._info.NativeDevice"> Describe(const NativeDevice& native) {
  const std::initializer_list<Field> fields = {
      {"device", native.device},
      {"context", native.context},
      {"physical_device", native.physical_device},
      {"queue_family", native.queue_family},
  };
  return Construct("NativeDevice", fields);
}

Hint<"halyard._info.NativeBuffer"> Describe(const NativeBuffer& native) {
  const std::initializer_list<Field> fields = {
      {"address", native.address},
      {"size_bytes", native.size_bytes},
      {"handle", native.handle},
      {"offset_bytes", native.offset_bytes},
  };
  return Construct("NativeBuffer", fields);
}

Hint<"halyard._info.NativeWork"> Describe(const NativeWork& work) {
  return Construct("NativeWork",
                   {{"stream", work.stream}, {"buffers", DescribeEach(work.buffers)}});
}

Hint<"halyard._info.PlanSummary"> Describe(const PlanSummary& summary) {
  const std::initializer_list<Field> fields = {
      {"allocation_count", summary.allocation_count},
      {"constant_bytes", summary.constant_bytes},
      {"transient_bytes", summary.transient_bytes},
      {"peak_live_bytes", summary.peak_live_bytes},
  };
  return Construct("PlanSummary", fields);
}

MemoryName Describe(Memory memory) { return nb::cast(memory == Memory::kHost ? "host" : "device"); }

Memory ToMemory(nb::handle name) {
  for (const Memory memory : {Memory::kDevice, Memory::kHost}) {
    if (name.equal(Describe(memory))) return memory;
  }
  RaiseInvalid("memory is ", Repr(name), ", but must be 'device' or 'host'");
}

}  // namespace halyard::python
