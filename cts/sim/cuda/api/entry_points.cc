#include "cts/sim/cuda/api/entry_points.h"

#include <cuda.h>
#include <cudaTypedefs.h>

#include <algorithm>

#include "cts/sim/cuda/api/call.h"
#include "cts/sim/cuda/api/older_versions.h"

namespace halyard::sim::cuda {
namespace {

template <typename Pointer>
void* Address(Pointer function) {
  return reinterpret_cast<void*>(function);
}

}  // namespace

// The typedef checks each function against the ABI that it is offered as. cuda.h turns the name of
// a function into that of its newest symbol, unless the name is pasted or quoted at once.
#define SIM_ROW(name, pointer, version, symbol, needs_init) \
  {name, #symbol, version, Address<pointer>(symbol), needs_init}
#define SIM_ENTRY(name, version) SIM_ROW(#name, PFN_##name##_v##version, version, name, true)
#define SIM_EARLY(name, version) SIM_ROW(#name, PFN_##name##_v##version, version, name, false)
#define SIM_OTHER(name, version, symbol) \
  SIM_ROW(#name, PFN_##name##_v##version, version, symbol, true)

std::span<const EntryPoint> EntryPoints() {
  static const EntryPoint kAll[] = {
      SIM_EARLY(cuDriverGetVersion, 2020),
      SIM_EARLY(cuGetErrorName, 6000),
      SIM_EARLY(cuGetErrorString, 6000),
      SIM_EARLY(cuGetProcAddress, 12000),
      SIM_EARLY(cuInit, 2000),
      SIM_ENTRY(cuDeviceCanAccessPeer, 4000),
      SIM_ENTRY(cuDeviceGet, 2000),
      SIM_ENTRY(cuDeviceGetAttribute, 2000),
      SIM_ENTRY(cuDeviceGetCount, 2000),
      SIM_ENTRY(cuDeviceGetDefaultMemPool, 11020),
      SIM_ENTRY(cuDeviceGetName, 2000),
      SIM_ENTRY(cuDeviceGetUuid, 11040),
      SIM_ENTRY(cuDeviceTotalMem, 3020),
      SIM_ENTRY(cuDevicePrimaryCtxGetState, 7000),
      SIM_ENTRY(cuDevicePrimaryCtxRelease, 11000),
      SIM_ENTRY(cuDevicePrimaryCtxRetain, 7000),
      SIM_OTHER(cuCtxCreate, 3020, cuCtxCreate_v2),
      SIM_OTHER(cuCtxCreate, 11040, cuCtxCreate_v3),
      SIM_ENTRY(cuCtxCreate, 12050),
      SIM_ENTRY(cuCtxDestroy, 4000),
      SIM_ENTRY(cuCtxDisablePeerAccess, 4000),
      SIM_ENTRY(cuCtxEnablePeerAccess, 4000),
      SIM_ENTRY(cuCtxGetCurrent, 4000),
      SIM_ENTRY(cuCtxGetDevice, 2000),
      SIM_OTHER(cuCtxGetDevice, 13000, cuCtxGetDevice_v2),
      SIM_ENTRY(cuCtxPopCurrent, 4000),
      SIM_ENTRY(cuCtxPushCurrent, 4000),
      SIM_ENTRY(cuCtxSetCurrent, 4000),
      SIM_ENTRY(cuCtxSynchronize, 2000),
      SIM_OTHER(cuCtxSynchronize, 13000, cuCtxSynchronize_v2),
      SIM_ENTRY(cuThreadExchangeStreamCaptureMode, 10010),
      SIM_ENTRY(cuMemAlloc, 3020),
      SIM_ENTRY(cuMemAllocAsync, 11020),
      SIM_ENTRY(cuMemFree, 3020),
      SIM_ENTRY(cuMemFreeAsync, 11020),
      SIM_ENTRY(cuMemFreeHost, 2000),
      SIM_ENTRY(cuMemGetInfo, 3020),
      SIM_ENTRY(cuMemHostAlloc, 2020),
      SIM_ENTRY(cuMemHostGetDevicePointer, 3020),
      SIM_ENTRY(cuMemHostRegister, 6050),
      SIM_ENTRY(cuMemHostUnregister, 4000),
      SIM_ENTRY(cuMemPoolSetAttribute, 11020),
      SIM_ENTRY(cuPointerGetAttributes, 7000),
      SIM_ENTRY(cuMemcpy, 4000),
      SIM_ENTRY(cuMemcpyAsync, 4000),
      SIM_ENTRY(cuMemcpyDtoH, 3020),
      SIM_ENTRY(cuMemcpyDtoHAsync, 3020),
      SIM_ENTRY(cuMemcpyHtoD, 3020),
      SIM_ENTRY(cuMemcpyHtoDAsync, 3020),
      SIM_ENTRY(cuMemsetD8Async, 3020),
      SIM_ENTRY(cuMemsetD16Async, 3020),
      SIM_ENTRY(cuMemsetD32Async, 3020),
      SIM_ENTRY(cuModuleGetFunction, 2000),
      SIM_ENTRY(cuModuleGetGlobal, 3020),
      SIM_ENTRY(cuModuleLoadData, 2000),
      SIM_ENTRY(cuModuleLoadDataEx, 2010),
      SIM_ENTRY(cuModuleUnload, 2000),
      SIM_ENTRY(cuFuncGetAttribute, 2020),
      SIM_ENTRY(cuFuncGetParamInfo, 12040),
      SIM_ENTRY(cuFuncSetAttribute, 9000),
      SIM_ENTRY(cuLaunchHostFunc, 10000),
      SIM_ENTRY(cuLaunchKernel, 4000),
      SIM_ENTRY(cuStreamCreate, 2000),
      SIM_ENTRY(cuStreamDestroy, 4000),
      SIM_ENTRY(cuStreamQuery, 2000),
      SIM_ENTRY(cuStreamSynchronize, 2000),
      SIM_ENTRY(cuStreamWaitEvent, 3020),
      SIM_ENTRY(cuEventCreate, 2000),
      SIM_ENTRY(cuEventDestroy, 4000),
      SIM_ENTRY(cuEventElapsedTime, 12080),
      SIM_ENTRY(cuEventQuery, 2000),
      SIM_ENTRY(cuEventRecord, 2000),
      SIM_ENTRY(cuEventSynchronize, 2000),
      SIM_ENTRY(cuGraphAddEmptyNode, 10000),
      SIM_ENTRY(cuGraphAddKernelNode, 12000),
      SIM_ENTRY(cuGraphCreate, 10000),
      SIM_ENTRY(cuGraphDestroy, 10000),
      SIM_ENTRY(cuGraphExecDestroy, 10000),
      SIM_ENTRY(cuGraphExecKernelNodeSetParams, 12000),
      SIM_ENTRY(cuGraphInstantiateWithFlags, 11040),
      SIM_ENTRY(cuGraphLaunch, 10000),
      SIM_ENTRY(cuGraphUpload, 11010),
  };
  return kAll;
}

const EntryPoint& FindExport(std::string_view symbol) {
  const auto found = std::ranges::find(EntryPoints(), symbol, &EntryPoint::symbol);
  if (found == EntryPoints().end()) Abort(symbol, " is not in the list of entry points");
  return *found;
}

extern "C" CUresult cuGetProcAddress(const char* symbol, void** pfn, int cudaVersion,
                                     cuuint64_t flags,
                                     CUdriverProcAddressQueryResult* symbolStatus) {
  return Enter(__func__, [&](Call& call) {
    call.Out(pfn) = nullptr;
    if (symbol == nullptr || cudaVersion > call.settings().driver_version) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    call.Require(flags <= CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                 "per-thread default streams are not simulated");
    CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    for (const EntryPoint& entry : EntryPoints()) {
      if (entry.name != symbol || entry.version > call.settings().driver_version) continue;
      if (call.settings().hidden.contains(entry.name)) continue;
      if (entry.version <= cudaVersion) *pfn = entry.address;
      status = *pfn != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS
                               : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    }
    if (symbolStatus != nullptr) *symbolStatus = status;
    return CUDA_SUCCESS;
  });
}

}  // namespace halyard::sim::cuda
