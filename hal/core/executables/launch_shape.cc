#include "hal/core/executables/launch_shape.h"

#include <variant>

#include "absl/numeric/int128.h"
#include "hal/core/base/affinity.h"

namespace halyard {
namespace internal {
namespace {

absl::StatusOr<driver::ClusterSize> ReadClusterSize(const Launch& launch,
                                                    const KernelInstance& kernel) {
  const std::optional<Extent>& given = Access::value(launch.cluster_size);
  const std::optional<Counts>& declared = kernel.info->cluster_size;
  if (!given && !declared) return driver::ClusterSize();
  Counts size = {};
  HALYARD_RETURN_IF_ERROR(Narrow(given ? *given : ExtentOf(*declared), 1,
                                 {UINT8_MAX, UINT8_MAX, UINT8_MAX}, "cluster_size", size));
  if (declared && size != *declared) {
    return Invalid("cluster_size is ", Dimensions(size), ", but the kernel declares ",
                   Dimensions(*declared));
  }
  // On any device, each workgroup is a cluster of one.
  if (size == Counts{1, 1, 1} && !kernel.device->info().capabilities.clusters)
    return driver::ClusterSize();
  HALYARD_RETURN_IF_ERROR(kernel.device->Require(&Capabilities::clusters, "clusters"));
  return driver::ClusterSize{static_cast<uint8_t>(size[0]), static_cast<uint8_t>(size[1]),
                             static_cast<uint8_t>(size[2])};
}

absl::StatusOr<uint32_t> CountResident(const KernelInstance& kernel,
                                       const driver::WorkgroupShape& shape,
                                       driver::ClusterSize cluster_size) {
  HALYARD_RETURN_IF_ERROR(kernel.vendor->Prepare(shape).status());
  return kernel.vendor->MaxResidentWorkgroups(shape, cluster_size);
}

absl::Status RequireCooperation(const KernelInstance& kernel) {
  return kernel.device->Require(&Capabilities::cooperative_launch, "cooperative_launch");
}

}  // namespace

[[gnu::noinline]] absl::Status ReadCooperation(const Launch& launch, const KernelInstance& kernel,
                                               driver::DispatchCommand& command) {
  const Counts* workgroups = std::get_if<Counts>(&command.workgroups);
  if (launch.cooperative) {
    HALYARD_RETURN_IF_ERROR(RequireCooperation(kernel));
    if (workgroups == nullptr) return Invalid("a cooperative launch cannot have indirect counts");
  } else if (kernel.info->needs_cooperative_launch) {
    return Invalid("it synchronizes its grid, so the launch must be cooperative");
  }
  command.cooperative = launch.cooperative;
  HALYARD_ASSIGN_OR_RETURN(command.cluster_size, ReadClusterSize(launch, kernel));
  if (!command.cooperative && command.cluster_size == driver::ClusterSize())
    return absl::OkStatus();

  HALYARD_ASSIGN_OR_RETURN(const uint32_t resident,
                           CountResident(kernel, command.shape, command.cluster_size));
  if (workgroups == nullptr) return absl::OkStatus();
  const auto [x, y, z] = *workgroups;
  if (command.cooperative && absl::uint128(x) * y * z > resident) {
    return OutOfRange("a cooperative grid of ", Dimensions(*workgroups), " is over the limit of ",
                      resident, " workgroups that can be resident");
  }
  return CheckWholeClusters(*workgroups, command.cluster_size);
}

absl::Status CheckWholeClusters(const Counts& workgroups, driver::ClusterSize cluster_size) {
  const auto [x, y, z] = cluster_size;
  if (x == 0 || (workgroups[0] % x == 0 && workgroups[1] % y == 0 && workgroups[2] % z == 0)) {
    return absl::OkStatus();
  }
  return Invalid("clusters of ", Dimensions({x, y, z}), " do not divide a grid of ",
                 Dimensions(workgroups));
}

}  // namespace internal

absl::StatusOr<uint32_t> Kernel::MaxResidentWorkgroups(const Launch& launch,
                                                       QueueAffinity affinity) const {
  if (!state_) return internal::EmptyHandle("Kernel");
  HALYARD_ASSIGN_OR_RETURN(const size_t index,
                           internal::Select(affinity, state_->instances.size()));
  const internal::KernelInstance& kernel = state_->instances[index];
  HALYARD_RETURN_IF_ERROR(kernel.device->status());
  HALYARD_RETURN_IF_ERROR(internal::RequireCooperation(kernel));
  driver::WorkgroupShape shape;
  HALYARD_RETURN_IF_ERROR(ReadShape(launch, kernel, kernel.device->info().limits, shape));
  HALYARD_ASSIGN_OR_RETURN(const auto cluster_size, internal::ReadClusterSize(launch, kernel));
  return internal::CountResident(kernel, shape, cluster_size);
}

}  // namespace halyard
