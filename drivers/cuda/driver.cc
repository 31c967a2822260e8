#include "drivers/cuda/driver.h"

#include <array>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "drivers/common/device.h"
#include "drivers/cuda/context.h"
#include "drivers/cuda/formats/reflect.h"
#include "drivers/cuda/formats/targets.h"
#include "drivers/cuda/library.h"
#include "halyard/status_macros.h"

namespace halyard::cuda {
namespace {

constexpr driver::Format kFormats[] = {driver::Format::kPtx, driver::Format::kCubin,
                                       driver::Format::kFatbin};

std::string UuidText(const CUuuid& uuid) {
  std::string text = absl::BytesToHexString({uuid.bytes, sizeof(uuid.bytes)});
  for (const size_t dash : {8, 13, 18, 23}) text.insert(dash, "-");
  return text;
}

absl::Status ReadAttributes(const Library& cu, CUdevice device, DeviceInfo& info) {
  absl::Status status;
  const auto get = [&](CUdevice_attribute attribute) -> uint32_t {
    int value = 0;
    status.Update(
        cu.Check(cu.device_get_attribute(&value, attribute, device), "cuDeviceGetAttribute"));
    return value;
  };
  info.pci_address =
      absl::StrFormat("%04x:%02x:%02x.0", get(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                      get(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID), get(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
  info.kind = get(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0 ? DeviceKind::kIntegratedGpu
                                                       : DeviceKind::kDiscreteGpu;
  info.targets = TargetsOf(10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                           get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  info.compute_units = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  info.subgroup_size = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  info.limits = {
      .max_allocation_bytes = info.memory_bytes,
      .max_workgroups = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                         get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                         get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
      .max_workgroup_size = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                             get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                             get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
      .max_workgroup_invocations = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .max_shared_memory_bytes = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)};
  info.capabilities = {
      .globals = true,
      .timestamps = true,
      // An import may be several registrations, which adjoin only at the host's own addresses.
      .host_import = cu.has_import() && get(CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED) != 0 &&
                     get(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) != 0,
      .device_indirect_dispatch = false};
  return status;
}

absl::StatusOr<DeviceInfo> Describe(const Library& cu, int ordinal) {
  CUdevice device = 0;
  std::array<char, 256> name = {};
  CUuuid uuid = {};
  size_t memory_bytes = 0;
  HALYARD_RETURN_IF_ERROR(cu.Check(cu.device_get(&device, ordinal), "cuDeviceGet"));
  HALYARD_RETURN_IF_ERROR(
      cu.Check(cu.device_get_name(name.data(), name.size() - 1, device), "cuDeviceGetName"));
  HALYARD_RETURN_IF_ERROR(cu.Check(cu.device_get_uuid(&uuid, device), "cuDeviceGetUuid"));
  HALYARD_RETURN_IF_ERROR(cu.Check(cu.device_total_mem(&memory_bytes, device), "cuDeviceTotalMem"));
  DeviceInfo info = {.name = name.data(), .uuid = UuidText(uuid), .memory_bytes = memory_bytes};
  HALYARD_RETURN_IF_ERROR(ReadAttributes(cu, device, info));
  return info;
}

class Driver final : public driver::Driver {
 public:
  explicit Driver(const Library& library) : cu_(library) {}

  absl::StatusOr<std::vector<DeviceInfo>> Enumerate() override {
    absl::StatusOr<std::vector<DeviceInfo>> devices = DescribeAll();
    if (!devices.ok()) return absl::UnavailableError(devices.status().message());
    if (devices->empty()) return absl::UnavailableError("there is no GPU (CUDA_ERROR_NO_DEVICE)");
    return devices;
  }

  absl::StatusOr<std::unique_ptr<driver::Device>> Open(
      const DeviceInfo& info, const driver::OpenOptions& /*options*/) override {
    HALYARD_ASSIGN_OR_RETURN(auto context, Context::Retain(cu_, info));
    return stream::Device<Context>::Open(std::move(context), info);
  }

 private:
  absl::StatusOr<std::vector<DeviceInfo>> DescribeAll() const {
    int count = 0;
    HALYARD_RETURN_IF_ERROR(cu_.Check(cu_.device_get_count(&count), "cuDeviceGetCount"));
    std::vector<DeviceInfo> devices(count);
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      HALYARD_ASSIGN_OR_RETURN(devices[ordinal], Describe(cu_, ordinal));
    }
    return devices;
  }

  const Library cu_;
};

absl::StatusOr<std::unique_ptr<driver::Driver>> CreateDriver() {
  HALYARD_ASSIGN_OR_RETURN(const Library library, Library::Open());
  return std::make_unique<Driver>(library);
}

}  // namespace

driver::DriverEntry Entry() {
  return {.name = "cuda", .create = &CreateDriver, .formats = kFormats, .reflect = &Reflect};
}

}  // namespace halyard::cuda
