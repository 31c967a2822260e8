#include "drivers/cuda/driver.h"

#include "drivers/common/identity.h"
#include "drivers/cuda/context.h"
#include "drivers/cuda/features.h"
#include "drivers/cuda/formats/reflect.h"
#include "drivers/cuda/formats/targets.h"
#include "drivers/stream/driver.h"
#include "halyard/status_macros.h"

namespace halyard::cuda {
namespace {

constexpr const driver::Format* kFormats[] = {&kPtx, &kCubin, &kFatbin};

}  // namespace

absl::Status Context::Describe(const Library& cu, CUdevice device, DeviceInfo& info) {
  HALYARD_ASSIGN_OR_RETURN(const CUuuid uuid, cu.Get(cu.device_get_uuid, device));
  info.uuid = common::UuidText(uuid.bytes);
  stream::AttributeReader<Api> get(cu, device);
  info.pci_address = common::PciAddressText(get(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                                            get(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                                            get(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID), 0);
  const uint32_t architecture = 10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  info.targets = TargetsOf(architecture);
  info.features = FeaturesOf(architecture);
  // An import may span several registrations, which are contiguous only at the host's addresses.
  info.capabilities.host_import &=
      get(CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED) != 0 &&
      get(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) != 0;
  if (cu.has(stream::Feature::kLaunchAttributes)) {
    info.capabilities.cooperative_launch = get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0;
    info.capabilities.clusters = get(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0;
  }
  return get.status();
}

driver::DriverEntry Entry() {
  return {.name = "cuda",
          .keys = stream::Switches::kKeys,
          .create = &stream::Driver<Context>::Create,
          .formats = kFormats,
          .reflect = &Reflect,
          .reflect_each_target = &ReflectEachTarget};
}

}  // namespace halyard::cuda
