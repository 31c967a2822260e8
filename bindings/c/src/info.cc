// Descriptions as C structs. Their strings stay in the C++ structs that they are made from.

#include <bit>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "bindings/c/src/convert.h"
#include "bindings/c/src/handles.h"
#include "halyard/fields.h"

namespace halyard::c {
namespace {

static_assert(static_cast<int>(DeviceKind::kCpu) == HALYARD_DEVICE_KIND_CPU);
static_assert(static_cast<int>(ParameterKind::kDescriptor) == HALYARD_PARAMETER_DESCRIPTOR);
static_assert(static_cast<int>(NumberKind::kFloat) == HALYARD_NUMBER_FLOAT);
static_assert(static_cast<int>(Mutability::kMutable) == HALYARD_MUTABILITY_MUTABLE);
#define HALYARD_SAME_NUMBER(enumerator, name, constant) \
  static_assert(static_cast<int>(ElementType::enumerator) == HALYARD_ELEMENT_##constant);
HALYARD_ELEMENT_TYPES(HALYARD_SAME_NUMBER)
#undef HALYARD_SAME_NUMBER

class Describer {
 public:
  explicit Describer(Arena& arena) : arena_(arena) {}

  template <typename Item>
  auto List(const std::vector<Item>& items) {
    std::vector<decltype((*this)(items.front()))> pointers;
    pointers.reserve(items.size());
    for (const Item& item : items) pointers.push_back((*this)(item));
    return arena_.Keep(std::move(pointers))->data();
  }

  const char* operator()(const std::string& text) { return text.c_str(); }

  const halyard_matrix_shape* operator()(const MatrixShape& shape) {
    return Keep<halyard_matrix_shape>({.m = shape.m,
                                       .n = shape.n,
                                       .k = shape.k,
                                       .a = static_cast<uint32_t>(shape.a),
                                       .b = static_cast<uint32_t>(shape.b),
                                       .c = static_cast<uint32_t>(shape.c),
                                       .result = static_cast<uint64_t>(shape.result)});
  }

  const halyard_device_info* operator()(const DeviceInfo& device) {
    halyard_device_info info = {.driver = device.driver.c_str(),
                                .uri = device.uri.c_str(),
                                .name = device.name.c_str(),
                                .uuid = device.uuid.c_str(),
                                .pci_address = device.pci_address.c_str(),
                                .targets = List(device.targets),
                                .target_count = device.targets.size(),
                                .ordinal = device.ordinal,
                                .kind = static_cast<uint32_t>(device.kind),
                                .memory_bytes = device.memory_bytes,
                                .compute_units = device.compute_units,
                                .subgroup_size = device.subgroup_size,
                                .timestamp_period_ns = device.timestamp_period_ns,
                                .min_subgroup_size = device.features.min_subgroup_size,
                                .max_subgroup_size = device.features.max_subgroup_size,
                                .matrix_shapes = List(device.features.matrix_shapes),
                                .matrix_shape_count = device.features.matrix_shapes.size()};
#define HALYARD_SET_BIT(name, bit) \
  if (device.features.name) info.features |= HALYARD_FEATURE_##bit;
    HALYARD_FEATURE_FLAGS(HALYARD_SET_BIT)
#undef HALYARD_SET_BIT
#define HALYARD_SET_BIT(name, bit) \
  if (device.capabilities.name) info.capabilities |= HALYARD_CAPABILITY_##bit;
    HALYARD_CAPABILITY_FIELDS(HALYARD_SET_BIT)
#undef HALYARD_SET_BIT
#define HALYARD_COPY(name) CopyField(device.limits.name, info.name);
    HALYARD_LIMIT_FIELDS(HALYARD_COPY)
#undef HALYARD_COPY
    return Keep(info);
  }

  const halyard_driver_info* operator()(const DriverInfo& driver) {
    const halyard_error error = {driver.status.code(), std::string(driver.status.message())};
    return Keep<halyard_driver_info>({.name = driver.name.c_str(),
                                      .error = driver.status.ok() ? nullptr : arena_.Keep(error),
                                      .devices = List(driver.devices),
                                      .device_count = driver.devices.size()});
  }

  const halyard_parameter_info* operator()(const ParameterInfo& parameter) {
    return Keep<halyard_parameter_info>(
        {.name = parameter.name.c_str(),
         .kind = static_cast<uint32_t>(parameter.kind),
         .offset_bytes = parameter.offset_bytes,
         .size_bytes = parameter.size_bytes,
         .buffer_alignment_bytes = parameter.buffer_alignment_bytes,
         .number_kind = static_cast<uint32_t>(parameter.number_kind),
         .mutability = static_cast<uint32_t>(parameter.mutability),
         .set = parameter.set,
         .binding = parameter.binding,
         .array_index = parameter.array_index,
         .array_length = parameter.array_length,
         .array_is_unsized = parameter.array_is_unsized});
  }

  const halyard_constant_info* operator()(const ConstantInfo& constant) {
    return Keep<halyard_constant_info>(
        {.name = constant.name.c_str(),
         .id = constant.id,
         .size_bytes = constant.size_bytes,
         .number_kind = static_cast<uint64_t>(constant.number_kind)});
  }

  const halyard_kernel_info* operator()(const KernelInfo& kernel) {
    halyard_kernel_info info = {.name = kernel.name.c_str(),
                                .parameters = List(kernel.parameters),
                                .parameter_count = kernel.parameters.size(),
                                .constants = List(kernel.constants),
                                .constant_count = kernel.constants.size(),
                                .argument_bytes = kernel.argument_bytes,
                                .shared_memory_bytes = kernel.shared_memory_bytes,
                                .sizes_depend_on_constants = kernel.sizes_depend_on_constants,
                                .has_unknown_shared_memory = kernel.has_unknown_shared_memory,
                                .problem = kernel.problem.c_str(),
                                .needs_cooperative_launch = kernel.needs_cooperative_launch,
                                .awaits_earlier_work = kernel.awaits_earlier_work};
    if (kernel.cluster_size) std::ranges::copy(*kernel.cluster_size, info.cluster_size);
    if (kernel.workgroup_size) std::ranges::copy(*kernel.workgroup_size, info.workgroup_size);
    return Keep(info);
  }

  const halyard_global_info* operator()(const GlobalInfo& global) {
    return Keep<halyard_global_info>({.name = global.name.c_str(),
                                      .size_bytes = global.size_bytes,
                                      .constant = global.constant});
  }

  const halyard_executable_info* operator()(const ExecutableInfo& executable) {
    return Keep<halyard_executable_info>({.target = executable.target.c_str(),
                                          .size_bytes = executable.size_bytes,
                                          .reflected = executable.reflected,
                                          .kernels = List(executable.kernels),
                                          .kernel_count = executable.kernels.size(),
                                          .globals = List(executable.globals),
                                          .global_count = executable.globals.size()});
  }

 private:
  // The C member has the same layout, but is a plain array where the C++ one is a std::array.
  template <typename From, typename To>
  static void CopyField(const From& from, To& to) {
    static_assert(sizeof(from) == sizeof(to));
    std::memcpy(&to, &from, sizeof(to));
  }

  template <typename Struct>
  const Struct* Keep(Struct info) {
    info.struct_size = sizeof(Struct);
    return arena_.Keep(info);
  }

  Arena& arena_;
};

template <typename List, typename Item>
const List* NewList(std::vector<Item> items) {
  auto list = std::make_unique<Owned<List>>();
  const std::vector<Item>& kept = *list->arena.Keep(std::move(items));
  static_cast<List&>(*list) = {sizeof(List), Describer(list->arena).List(kept), kept.size()};
  return list.release();
}

template <typename CHandle>
auto InfoOf(const CHandle* handle, halyard_affinity affinity) {
  const size_t index = std::countr_zero(ToAffinity(affinity));
  return handle != nullptr && index < handle->infos.size() ? handle->infos[index] : nullptr;
}

const halyard_executable_info* DescribeOnce(const ExecutableHandle& handle,
                                            halyard_affinity affinity) {
  const size_t index = std::countr_zero(ToAffinity(affinity));
  const Owned<halyard_executable_info>* known = handle.infos[index];
  if (known != nullptr) return known;
  const ExecutableInfo& info = handle.value.info(AffinityOf(index));
  if (&info == &handle.value.info(0)) return nullptr;  // The affinity selects nothing.
  auto made = std::make_unique<Owned<halyard_executable_info>>();
  static_cast<halyard_executable_info&>(*made) = *Describer(made->arena)(info);
  return handle.infos[index].compare_exchange_strong(known, made.get()) ? made.release() : known;
}

}  // namespace

template <typename Value, typename Info>
DescribedHandle<Value, Info>::DescribedHandle(Value value) : Handle<Value>(std::move(value)) {
  // Every affinity that selects nothing gives the same empty description.
  const auto* none = &this->value.info(0);
  for (uint64_t i = 0; &this->value.info(AffinityOf(i)) != none; ++i) {
    infos.push_back(Describer(arena)(this->value.info(AffinityOf(i))));
  }
}

template struct DescribedHandle<Device, halyard_device_info>;
template struct DescribedHandle<Kernel, halyard_kernel_info>;

}  // namespace halyard::c

using namespace halyard::c;

halyard_error* halyard_list_devices(const halyard_driver_list** list) {
  return Guard([&] {
    HALYARD_C_NEED(list);
    *list = NewList<halyard_driver_list>(halyard::ListDevices());
    return absl::OkStatus();
  });
}

void halyard_driver_list_release(const halyard_driver_list* list) {
  delete static_cast<const Owned<halyard_driver_list>*>(list);
}

halyard_error* halyard_inspect_executable(const void* bytes, size_t size_bytes,
                                          const halyard_variant_list** list) {
  return Guard([&] {
    HALYARD_C_NEED(list);
    HALYARD_ASSIGN_OR_RETURN(const auto file, ToBytes("bytes", bytes, size_bytes));
    HALYARD_ASSIGN_OR_RETURN(auto variants, halyard::InspectExecutable(file));
    *list = NewList<halyard_variant_list>(std::move(variants));
    return absl::OkStatus();
  });
}

void halyard_variant_list_release(const halyard_variant_list* list) {
  delete static_cast<const Owned<halyard_variant_list>*>(list);
}

halyard_error* halyard_executable_describe_kernel(const halyard_executable* executable,
                                                  const char* name, halyard_affinity affinity,
                                                  const halyard_kernel_description** description) {
  return Guard([&] {
    HALYARD_C_NEED(executable, name, description);
    HALYARD_ASSIGN_OR_RETURN(auto kernel,
                             executable->value.DescribeKernel(name, ToAffinity(affinity)));
    auto made = std::make_unique<Owned<halyard_kernel_description>>();
    made->struct_size = sizeof(halyard_kernel_description);
    made->kernel = Describer(made->arena)(*made->arena.Keep(std::move(kernel)));
    *description = made.release();
    return absl::OkStatus();
  });
}

void halyard_kernel_description_release(const halyard_kernel_description* description) {
  delete static_cast<const Owned<halyard_kernel_description>*>(description);
}

const halyard_device_info* halyard_device_get_info(const halyard_device* device,
                                                   halyard_affinity affinity) {
  return InfoOf(device, affinity);
}

const halyard_executable_info* halyard_executable_get_info(const halyard_executable* executable,
                                                           halyard_affinity affinity) {
  if (executable == nullptr) return nullptr;
  return OrZero([&] { return DescribeOnce(*executable, affinity); });
}

const halyard_kernel_info* halyard_kernel_get_info(const halyard_kernel* kernel,
                                                   halyard_affinity affinity) {
  return InfoOf(kernel, affinity);
}
