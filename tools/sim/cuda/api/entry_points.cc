#include "tools/sim/cuda/api/entry_points.h"

#include <cuda.h>
#include <cudaTypedefs.h>

#include <algorithm>

#include "tools/sim/cuda/api/call.h"
#include "tools/sim/cuda/api/older_versions.h"

namespace halyard::sim::cuda {
namespace {

template <typename Pointer>
void* Address(Pointer function) {
  return reinterpret_cast<void*>(function);
}

}  // namespace

// The typedef checks each function against the ABI that it is offered as. cuda.h turns the name of
// a function into that of its newest symbol, unless the name is pasted or quoted at once.
#define SIM_ROW(name, pointer, version, kind, symbol) \
  {name, #symbol, version, Address<pointer>(symbol), EntryPoint::Kind::kind}
#define SIM_ENTRY(name, version, kind) SIM_ROW(#name, PFN_##name##_v##version, version, kind, name)
#define SIM_OTHER(name, version, kind, symbol) \
  SIM_ROW(#name, PFN_##name##_v##version, version, kind, symbol)

std::span<const EntryPoint> EntryPoints() {
  static const EntryPoint kAll[] = {
      SIM_ENTRY(cuDriverGetVersion, 2020, kEarly),
      SIM_ENTRY(cuGetErrorName, 6000, kEarly),
      SIM_ENTRY(cuGetErrorString, 6000, kEarly),
      SIM_ENTRY(cuGetProcAddress, 12000, kEarly),
      SIM_ENTRY(cuInit, 2000, kEarly),
      SIM_ENTRY(cuDeviceCanAccessPeer, 4000, kSafe),
      SIM_ENTRY(cuDeviceGet, 2000, kSafe),
      SIM_ENTRY(cuDeviceGetAttribute, 2000, kSafe),
      SIM_ENTRY(cuDeviceGetCount, 2000, kSafe),
      SIM_ENTRY(cuDeviceGetDefaultMemPool, 11020, kSafe),
      SIM_ENTRY(cuDeviceGetName, 2000, kSafe),
      SIM_ENTRY(cuDeviceGetUuid, 11040, kSafe),
      SIM_ENTRY(cuDeviceTotalMem, 3020, kSafe),
      SIM_ENTRY(cuDevicePrimaryCtxGetState, 7000, kSafe),
      SIM_ENTRY(cuDevicePrimaryCtxRelease, 11000, kUnsafe),
      SIM_ENTRY(cuDevicePrimaryCtxRetain, 7000, kSafe),
      SIM_OTHER(cuCtxCreate, 11040, kUnsafe, cuCtxCreate_v3),
      SIM_ENTRY(cuCtxCreate, 12050, kUnsafe),
      SIM_ENTRY(cuCtxDestroy, 4000, kUnsafe),
      SIM_ENTRY(cuCtxDisablePeerAccess, 4000, kUnsafe),
      SIM_ENTRY(cuCtxEnablePeerAccess, 4000, kUnsafe),
      SIM_ENTRY(cuCtxGetCurrent, 4000, kSafe),
      SIM_ENTRY(cuCtxGetDevice, 2000, kSafe),
      SIM_OTHER(cuCtxGetDevice, 13000, kSafe, cuCtxGetDevice_v2),
      SIM_ENTRY(cuCtxPopCurrent, 4000, kSafe),
      SIM_ENTRY(cuCtxPushCurrent, 4000, kSafe),
      SIM_ENTRY(cuCtxSetCurrent, 4000, kSafe),
      SIM_ENTRY(cuCtxSynchronize, 2000, kUnsafe),
      SIM_OTHER(cuCtxSynchronize, 13000, kUnsafe, cuCtxSynchronize_v2),
      SIM_ENTRY(cuThreadExchangeStreamCaptureMode, 10010, kSafe),
      SIM_ENTRY(cuMemAlloc, 3020, kUnsafe),
      SIM_ENTRY(cuMemAllocAsync, 11020, kUnsafe),
      SIM_ENTRY(cuMemFree, 3020, kUnsafe),
      SIM_ENTRY(cuMemFreeAsync, 11020, kUnsafe),
      SIM_ENTRY(cuMemFreeHost, 2000, kUnsafe),
      SIM_ENTRY(cuMemGetInfo, 3020, kUnsafe),
      SIM_ENTRY(cuMemHostAlloc, 2020, kUnsafe),
      SIM_ENTRY(cuMemHostRegister, 6050, kUnsafe),
      SIM_ENTRY(cuMemHostUnregister, 4000, kUnsafe),
      SIM_ENTRY(cuMemPoolSetAttribute, 11020, kUnsafe),
      SIM_ENTRY(cuPointerGetAttributes, 7000, kUnsafe),
      SIM_ENTRY(cuMemcpyAsync, 4000, kSafe),
      SIM_ENTRY(cuMemcpyDtoH, 3020, kUnsafe),
      SIM_ENTRY(cuMemcpyHtoD, 3020, kUnsafe),
      SIM_ENTRY(cuMemsetD8Async, 3020, kSafe),
      SIM_ENTRY(cuMemsetD16Async, 3020, kSafe),
      SIM_ENTRY(cuMemsetD32Async, 3020, kSafe),
      SIM_ENTRY(cuModuleGetFunction, 2000, kUnsafe),
      SIM_ENTRY(cuModuleGetGlobal, 3020, kUnsafe),
      SIM_ENTRY(cuModuleLoadData, 2000, kUnsafe),
      SIM_ENTRY(cuModuleLoadDataEx, 2010, kUnsafe),
      SIM_ENTRY(cuModuleUnload, 2000, kUnsafe),
      SIM_ENTRY(cuFuncGetAttribute, 2020, kUnsafe),
      SIM_ENTRY(cuFuncGetParamInfo, 12040, kUnsafe),
      SIM_ENTRY(cuFuncSetAttribute, 9000, kUnsafe),
      SIM_ENTRY(cuLaunchHostFunc, 10000, kSafe),
      SIM_ENTRY(cuLaunchKernel, 4000, kSafe),
      SIM_ENTRY(cuLaunchKernelEx, 11060, kSafe),
      SIM_ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, kUnsafe),
      SIM_ENTRY(cuOccupancyMaxActiveClusters, 11070, kUnsafe),
      SIM_ENTRY(cuOccupancyMaxPotentialClusterSize, 11070, kUnsafe),
      SIM_ENTRY(cuTensorMapEncodeTiled, 12000, kSafe),
      SIM_ENTRY(cuStreamBeginCapture, 10010, kSafe),
      SIM_ENTRY(cuStreamCreate, 2000, kUnsafe),
      SIM_ENTRY(cuStreamCreateWithPriority, 5050, kUnsafe),
      SIM_ENTRY(cuStreamDestroy, 4000, kUnsafe),
      SIM_ENTRY(cuStreamEndCapture, 10000, kSafe),
      SIM_ENTRY(cuStreamQuery, 2000, kUnsafe),
      SIM_ENTRY(cuStreamSynchronize, 2000, kUnsafe),
      SIM_ENTRY(cuStreamWaitEvent, 3020, kSafe),
      SIM_ENTRY(cuStreamWaitValue64, 11070, kSafe),
      SIM_ENTRY(cuStreamWriteValue64, 11070, kSafe),
      SIM_ENTRY(cuEventCreate, 2000, kUnsafe),
      SIM_ENTRY(cuEventDestroy, 4000, kUnsafe),
      SIM_ENTRY(cuEventQuery, 2000, kUnsafe),
      SIM_ENTRY(cuEventRecord, 2000, kSafe),
      SIM_ENTRY(cuEventSynchronize, 2000, kUnsafe),
      SIM_ENTRY(cuGraphAddChildGraphNode, 10000, kUnsafe),
      SIM_ENTRY(cuGraphAddDependencies, 12030, kUnsafe),
      SIM_ENTRY(cuGraphAddEmptyNode, 10000, kUnsafe),
      SIM_ENTRY(cuGraphAddKernelNode, 12000, kUnsafe),
      SIM_ENTRY(cuGraphAddMemcpyNode, 10000, kUnsafe),
      SIM_ENTRY(cuGraphCreate, 10000, kUnsafe),
      SIM_ENTRY(cuGraphDestroy, 10000, kUnsafe),
      SIM_ENTRY(cuGraphExecDestroy, 10000, kUnsafe),
      SIM_ENTRY(cuGraphExecKernelNodeSetParams, 12000, kUnsafe),
      SIM_ENTRY(cuGraphInstantiateWithFlags, 11040, kUnsafe),
      SIM_ENTRY(cuGraphKernelNodeSetAttribute, 11000, kUnsafe),
      SIM_ENTRY(cuGraphLaunch, 10000, kSafe),
      SIM_ENTRY(cuGraphUpload, 11010, kUnsafe),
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
