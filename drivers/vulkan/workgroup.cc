#include "drivers/vulkan/workgroup.h"

#include <algorithm>
#include <optional>

namespace halyard::vulkan {
namespace {

void MeasureSharedMemory(const Module& module, const EntryPoint& entry, const TypeSizes& sizes,
                         Workgroup& workgroup) {
  for (const uint32_t id : entry.declarations) {
    const Instruction declaration = module.Definition(id);
    if (declaration.op() == spv::OpTypeArray && sizes.LengthOf(id) == 0u) {
      workgroup.fault = "has an array of length 0 with these constants";
    }
    if (declaration.op() == spv::OpTypeArray && !sizes.LengthOf(id) &&
        !sizes.constants().has_vendor_value()) {
      workgroup.fault = "has an array whose length is undefined with these constants";
    }
    if (declaration.op() != spv::OpVariable || declaration[3] != spv::StorageClassWorkgroup) {
      continue;
    }
    const uint32_t type = module.PointeeOf(id);
    const Instruction array = module.Definition(type);
    if (array.op() == spv::OpTypeArray && module.SpecId(array[3]) == kSharedLengthId) {
      workgroup.dynamic_element_bytes = sizes.Stride(array[2]);
      continue;
    }
    // Blocks have explicit layouts, and all of them begin at the same address.
    workgroup.shared_bytes = module.Decoration(type, spv::DecorationBlock)
                                 ? std::max(workgroup.shared_bytes, sizes.Of(type).declared)
                                 : sizes.Place(workgroup.shared_bytes, type);
    workgroup.has_unknown_shared_memory |= !sizes.Of(type).is_known;
    workgroup.is_settable |= module.IsSettable(type);
  }
}

void MeasureAxis(const Module& module, const EntryPoint& entry, const Constants& constants,
                 uint32_t axis, Workgroup& workgroup) {
  std::optional<uint64_t> size = entry.size_mode[3 + axis];
  uint32_t id = 0;
  if (entry.size_builtin != 0) {
    size = constants.Element(entry.size_builtin, axis);
    id = module.Definition(entry.size_builtin)[3 + axis];
    workgroup.is_settable |= module.IsSettable(entry.size_builtin);
  } else if (entry.size_mode[2] == spv::ExecutionModeLocalSizeId) {
    id = entry.size_mode[3 + axis];
    size = constants.Scalar(id);
    workgroup.is_settable |= module.IsSettable(id);
  }
  workgroup.size[axis] = static_cast<uint32_t>(size.value_or(0));
  workgroup.size_from_launch |= module.SpecId(id) == kLaunchSizeId + axis;
  if (workgroup.size[axis] != 0) return;
  workgroup.fault = size ? "has a workgroup size of 0"
                         : "has a workgroup size that is undefined with these constants";
}

}  // namespace

Workgroup MeasureWorkgroup(const Module& module, const EntryPoint& entry, const TypeSizes& sizes) {
  Workgroup workgroup;
  MeasureSharedMemory(module, entry, sizes, workgroup);
  for (uint32_t axis = 0; axis < workgroup.size.size(); ++axis) {
    MeasureAxis(module, entry, sizes.constants(), axis, workgroup);
  }
  return workgroup;
}

}  // namespace halyard::vulkan
