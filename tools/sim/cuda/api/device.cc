// Initialization, error names and devices.

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <string>

#include "error_names.h"
#include "tools/sim/cuda/api/call.h"
#include "tools/sim/cuda/driver/module.h"

namespace halyard::sim::cuda {
namespace {

CUresult Name(Call& call, CUresult error, const char** name) {
  const auto* found = std::ranges::find(kErrorNames, error, &ErrorName::error);
  call.Out(name) = found == std::end(kErrorNames) ? nullptr : found->name;
  return *name == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

int64_t Attribute(const Call& call, CUdevice_attribute attribute, int gpu) {
  const Settings& settings = call.settings();
  const std::pair<CUdevice_attribute, int64_t> values[] = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, settings.target / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, settings.target % 10},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kMaxBlockThreads},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, kMaxBlock.x},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, kMaxBlock.y},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, kMaxBlock.z},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, kMaxGrid.x},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, kMaxGrid.y},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, kMaxGrid.z},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, ptx::kDefaultSharedBytes},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, settings.opt_in_shared_bytes},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, kMultiprocessors},
      {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, settings.target >= 60},
      {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, settings.target >= kFirstTargetWithClusters},
      {CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS, settings.target >= 70},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, 0},
      {CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, gpu + 1},
      {CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, 0},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, CU_COMPUTEMODE_DEFAULT},
      {CU_DEVICE_ATTRIBUTE_INTEGRATED, 0},
      {CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS, 1},
      {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
      {CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 1},
      {CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 1},
      {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 0},
      {CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 0},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0},
  };
  for (const auto& [known, value] : values) {
    if (known == attribute) return value;
  }
  Abort("device attribute ", attribute, " is not simulated");
}

}  // namespace

extern "C" {

CUresult cuInit(unsigned int Flags) {
  return Enter(__func__, [&](Call& call) {
    call.Require(Flags == 0, "the flags must be 0");
    call.driver().Initialize();
  });
}

CUresult cuDriverGetVersion(int* driverVersion) {
  return Enter(__func__,
               [&](Call& call) { call.Out(driverVersion) = call.settings().driver_version; });
}

CUresult cuGetErrorName(CUresult error, const char** pStr) {
  return Enter(__func__, [&](Call& call) { return Name(call, error, pStr); });
}

CUresult cuGetErrorString(CUresult error, const char** pStr) {
  return Enter(__func__, [&](Call& call) { return Name(call, error, pStr); });
}

CUresult cuDeviceGetCount(int* count) {
  return Enter(__func__, [&](Call& call) {
    call.Out(count) = static_cast<int>(call.driver().visible.size());
  });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return Enter(__func__, [&](Call& call) {
    call.GpuOf(ordinal);
    call.Out(device) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int len, CUdevice dev) {
  return Enter(__func__, [&](Call& call) {
    call.GpuOf(dev);
    call.Require(len > 0, "there is no room for the name");
    std::snprintf(&call.Out(name), len, "Simulated sm_%u", call.settings().target);
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice dev) {
  return Enter(__func__, [&](Call& call) {
    std::string digits = UuidOf(call.GpuOf(dev)).substr(std::string_view("GPU-").size());
    std::erase(digits, '-');
    const char* next = digits.data();
    for (char& byte : call.Out(uuid).bytes) {
      uint8_t value = 0;
      next = std::from_chars(next, next + 2, value, 16).ptr;
      byte = static_cast<char>(value);
    }
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice dev) {
  return Enter(__func__, [&](Call& call) {
    call.GpuOf(dev);
    call.Out(bytes) = call.settings().memory_bytes;
  });
}

CUresult cuDeviceCanAccessPeer(int* canAccessPeer, CUdevice dev, CUdevice peerDev) {
  return Enter(__func__, [&](Call& call) {
    call.Out(canAccessPeer) = call.GpuOf(dev) != call.GpuOf(peerDev) ? 1 : 0;
  });
}

CUresult cuDeviceGetAttribute(int* pi, CUdevice_attribute attrib, CUdevice dev) {
  return Enter(__func__, [&](Call& call) {
    call.Out(pi) = static_cast<int>(Attribute(call, attrib, call.GpuOf(dev)));
  });
}

}  // extern "C"

}  // namespace halyard::sim::cuda
