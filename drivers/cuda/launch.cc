// Launches kernels for `Context`, and asks how many of their workgroups fit.

#include "drivers/cuda/launch.h"

#include "drivers/cuda/context.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::cuda {
namespace {

CUlaunchAttributeValue& Add(LaunchAttributes& attributes, CUlaunchAttributeID id) {
  attributes.emplace_back().id = id;
  return attributes.back().value;
}

CUlaunchConfig ConfigOf(const Context::Launch& launch, LaunchAttributes& attributes,
                        CUstream stream = nullptr) {
  const auto& [x, y, z] = launch.workgroups;
  const auto& [size_x, size_y, size_z] = launch.shape.size;
  return {x,
          y,
          z,
          size_x,
          size_y,
          size_z,
          launch.shape.shared_memory_bytes,
          stream,
          attributes.data(),
          static_cast<unsigned>(attributes.size())};
}

}  // namespace

LaunchAttributes AttributesOf(const Context::Launch& launch) {
  LaunchAttributes attributes;
  if (launch.cooperative) Add(attributes, CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (const auto [x, y, z] = launch.cluster_size; x != 0) {
    Add(attributes, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {x, y, z};
  }
  return attributes;
}

absl::Status Context::LaunchKernel(Stream stream, const Launch& launch) const {
  if (!launch.overlaps && !launch.cooperative && launch.cluster_size[0] == 0) {
    return ContextBase::LaunchKernel(stream, launch);
  }
  LaunchAttributes attributes = AttributesOf(launch);
  if (launch.overlaps) {
    Add(attributes, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        .programmaticStreamSerializationAllowed = 1;
  }
  const CUlaunchConfig config = ConfigOf(launch, attributes, stream);
  return api_.Call(api_.launch_kernel_ex, &config, launch.function, launch.arguments, nullptr);
}

absl::StatusOr<uint32_t> Context::CountResident(Function function,
                                                const driver::WorkgroupShape& shape,
                                                driver::ClusterSize cluster_size) const {
  const auto [x, y, z] = cluster_size;
  const int workgroups = x * y * z;
  if (workgroups == 0) {
    const auto invocations = static_cast<int>(shape.size[0] * shape.size[1] * shape.size[2]);
    HALYARD_ASSIGN_OR_RETURN(const int blocks, api_.Get(api_.max_blocks, function, invocations,
                                                        shape.shared_memory_bytes));
    return blocks * compute_units_;
  }
  constexpr int kLargestPortableCluster = 8;
  if (workgroups > kLargestPortableCluster) {
    HALYARD_RETURN_IF_ERROR(api_.Call(api_.func_set_attribute, function,
                                      CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
  }
  const Launch launch = {.workgroups = {x, y, z}, .shape = shape, .cluster_size = cluster_size};
  LaunchAttributes attributes;
  CUlaunchConfig config = ConfigOf(launch, attributes);
  HALYARD_ASSIGN_OR_RETURN(const int limit, api_.Get(api_.max_cluster_size, function, &config));
  if (workgroups > limit) {
    return driver::OutOfRange("a cluster of ", workgroups, " workgroups is over the limit of ",
                              limit);
  }
  attributes = AttributesOf(launch);
  config = ConfigOf(launch, attributes);
  HALYARD_ASSIGN_OR_RETURN(const int clusters, api_.Get(api_.max_clusters, function, &config));
  return clusters * workgroups;
}

absl::StatusOr<bool> Context::CanOverlap(Function function) const {
  constexpr int kFirstTarget = 90;
  if (!switches().overlap) return false;
  HALYARD_ASSIGN_OR_RETURN(
      const int target, api_.Get(api_.func_get_attribute, CU_FUNC_ATTRIBUTE_PTX_VERSION, function));
  return target >= kFirstTarget;
}

}  // namespace halyard::cuda
