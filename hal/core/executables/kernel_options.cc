#include "hal/core/executables/kernel_options.h"

#include <algorithm>
#include <bit>

#include "hal/core/base/errors.h"
#include "hal/core/executables/declarations.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

absl::Status CheckConstant(const KernelInfo& kernel, const ConstantInfo& declared,
                           const Constant& constant) {
  if (declared.size_bytes != constant.value.size_bytes()) {
    return Invalid("constant ", constant.id, " of the kernel ", Quoted(kernel.name), " takes ",
                   declared.size_bytes, " bytes, not ", constant.value.size_bytes());
  }
  if (Conflict(declared.number_kind, constant.value.kind())) {
    return Invalid("constant ", constant.id, " of the kernel ", Quoted(kernel.name), " takes ",
                   NameOf(declared.number_kind), ", not ", NameOf(constant.value.kind()));
  }
  return absl::OkStatus();
}

absl::Status CheckArrayLength(const KernelInfo& kernel, const ArrayLength& array) {
  const auto is_that_array = [&array](const ParameterInfo& parameter) {
    return parameter.array_is_unsized && parameter.set == array.set &&
           parameter.binding == array.binding;
  };
  if (std::ranges::none_of(kernel.parameters, is_that_array)) {
    return Invalid("the kernel ", Quoted(kernel.name),
                   " has no unsized array of descriptors at set ", array.set, ", binding ",
                   array.binding);
  }
  return array.length != 0 ? absl::OkStatus() : Invalid("an array of descriptors cannot be empty");
}

absl::Status CheckSubgroupSize(uint32_t size, const DeviceInfo& device) {
  if (!std::has_single_bit(size)) return Invalid("the subgroup size ", size, " is no power of two");
  const Features& features = device.features;
  if (size >= features.min_subgroup_size && size <= features.max_subgroup_size) {
    return absl::OkStatus();
  }
  return Error(absl::StatusCode::kUnimplemented, device.uri, " has no subgroups of ", size,
               " invocations; its sizes are from ", features.min_subgroup_size, " to ",
               features.max_subgroup_size);
}

}  // namespace

absl::StatusOr<KernelKey> KernelKey::Of(std::string_view name, const KernelOptions& options) {
  KernelKey key = {std::string(name), options.ignore_unknown_constants, options.subgroup_size,
                   options.awaits_earlier_work, options.skips_grid_sync};
  for (const auto& [id, value] : options.constants) {
    if (!key.constants.try_emplace(id, value.bits(), value.size_bytes(), value.kind()).second) {
      return Invalid("constant ", id, " is given twice");
    }
  }
  for (const auto& [set, binding, length] : options.array_lengths) {
    if (!key.array_lengths.try_emplace({set, binding}, length).second) {
      return Invalid("the length of set ", set, ", binding ", binding, " is given twice");
    }
  }
  return key;
}

absl::StatusOr<KernelOptions> CheckOptions(const KernelOptions& options, const KernelInfo& kernel,
                                           const DeviceInfo& device) {
  KernelOptions checked = options;
  checked.constants.clear();
  for (const Constant& constant : options.constants) {
    const auto declared = std::ranges::find(kernel.constants, constant.id, &ConstantInfo::id);
    if (declared != kernel.constants.end()) {
      HALYARD_RETURN_IF_ERROR(CheckConstant(kernel, *declared, constant));
      checked.constants.push_back(constant);
    } else if (!options.ignore_unknown_constants) {
      return Invalid("the kernel ", Quoted(kernel.name), " has no constant ", constant.id);
    }
  }
  for (const ArrayLength& array : options.array_lengths) {
    HALYARD_RETURN_IF_ERROR(CheckArrayLength(kernel, array));
  }
  if (options.subgroup_size != 0) {
    HALYARD_RETURN_IF_ERROR(CheckSubgroupSize(options.subgroup_size, device));
  }
  return checked;
}

}  // namespace halyard::internal
