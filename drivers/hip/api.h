// HIP's runtime as the stream driver sees it: every function that Halyard calls, and HIP's names
// for the types and constants that drivers/stream/context.h and driver.h use. All of this has one
// ABI in HIP 5, 6 and 7; abi.h has what does not.

#ifndef HALYARD_DRIVERS_HIP_API_H_
#define HALYARD_DRIVERS_HIP_API_H_

#include <hip/hip_runtime_api.h>

#include <cstddef>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/hip/abi.h"
#include "drivers/stream/library.h"
#include "drivers/stream/vendor.h"

// Each entry gives the `Feature` that needs the function, its name, and the member that holds it.
#define HALYARD_HIP_SYMBOLS(X)                                          \
  X(kDriver, hipGetErrorName, get_error_name)                           \
  X(kDriver, hipGetLastError, get_last_error)                           \
  X(kDriver, hipInit, init)                                             \
  X(kDriver, hipRuntimeGetVersion, get_version)                         \
  X(kDriver, hipGetDeviceCount, device_get_count)                       \
  X(kDriver, hipDeviceGet, device_get)                                  \
  X(kDriver, hipDeviceGetAttribute, device_get_attribute)               \
  X(kDriver, hipDeviceGetName, device_get_name)                         \
  X(kDriver, hipDeviceGetPCIBusId, device_get_pci_address)              \
  X(kDriver, hipDeviceGetUuid, device_get_uuid)                         \
  X(kDriver, hipDeviceTotalMem, device_total_mem)                       \
  X(kDriver, hipDeviceSynchronize, device_synchronize)                  \
  X(kDriver, hipGetDevice, get_device)                                  \
  X(kDriver, hipSetDevice, set_device)                                  \
  X(kDriver, hipThreadExchangeStreamCaptureMode, exchange_capture_mode) \
  X(kDriver, hipMalloc, mem_alloc)                                      \
  X(kDriver, hipFree, mem_free)                                         \
  X(kDriver, hipHostMalloc, mem_host_alloc)                             \
  X(kDriver, hipHostFree, mem_free_host)                                \
  X(kDriver, hipMemGetInfo, mem_get_info)                               \
  X(kDriver, hipPointerGetAttributes, pointer_get_attributes)           \
  X(kDriver, hipMemcpyAsync, memcpy_async)                              \
  X(kDriver, hipModuleLoadData, module_load_data)                       \
  X(kDriver, hipModuleUnload, module_unload)                            \
  X(kDriver, hipModuleGetFunction, module_get_function)                 \
  X(kDriver, hipModuleGetGlobal, module_get_global)                     \
  X(kDriver, hipFuncGetAttribute, func_get_attribute)                   \
  X(kDriver, hipModuleLaunchKernel, launch_kernel)                      \
  X(kDriver, hipStreamAddCallback, stream_add_callback)                 \
  X(kDriver, hipStreamCreateWithPriority, stream_create)                \
  X(kDriver, hipStreamDestroy, stream_destroy)                          \
  X(kDriver, hipStreamSynchronize, stream_synchronize)                  \
  X(kDriver, hipStreamWaitEvent, stream_wait_event)                     \
  X(kDriver, hipEventCreateWithFlags, event_create)                     \
  X(kDriver, hipEventDestroy, event_destroy)                            \
  X(kDriver, hipEventQuery, event_query)                                \
  X(kDriver, hipEventRecord, event_record)                              \
  X(kGraphs, hipGraphCreate, graph_create)                              \
  X(kGraphs, hipGraphDestroy, graph_destroy)                            \
  X(kGraphs, hipGraphAddKernelNode, graph_add_kernel_node)              \
  X(kGraphs, hipGraphInstantiateWithFlags, graph_instantiate)           \
  X(kGraphs, hipGraphExecDestroy, graph_exec_destroy)                   \
  X(kGraphs, hipGraphLaunch, graph_launch)                              \
  X(kImport, hipHostRegister, host_register)                            \
  X(kImport, hipHostUnregister, host_unregister)                        \
  X(kImport, hipHostGetDevicePointer, host_get_device_pointer)          \
  X(kImport, hipMemGetAddressRange, mem_get_address_range)              \
  X(kPeers, hipDeviceCanAccessPeer, device_can_access_peer)             \
  X(kPeers, hipDeviceEnablePeerAccess, enable_peer_access)

namespace halyard::hip {

// The type of an exported function, for decltype. The headers overload some with templates.
template <typename Result, typename... Parameters>
auto Exported(Result (*function)(Parameters...)) -> decltype(function);
auto Exported(hipError_t (*function)(void**, size_t)) -> decltype(function);
auto Exported(hipError_t (*function)(void**, size_t, unsigned)) -> decltype(function);

struct Api {
  using Result = hipError_t;
  using Address = hipDeviceptr_t;
  using Stream = hipStream_t;
  using Event = hipEvent_t;
  using Module = hipModule_t;
  using Function = hipFunction_t;
  using Graph = hipGraph_t;
  using GraphNode = hipGraphNode_t;
  using GraphExec = hipGraphExec_t;

  static constexpr Result kNotReady = hipErrorNotReady;
  static constexpr unsigned kEventFlags = hipEventDisableTiming;
  // Without the coherent flag, HIP_HOST_COHERENT decides whether a GPU may cache stale copies.
  static constexpr unsigned kHostAllocationFlags =
      hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent;
  static constexpr auto kFunctionInvocations = HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
  static constexpr auto kFunctionStaticSharedBytes = HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
  static constexpr auto kFunctionDynamicSharedBytes =
      HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  static constexpr stream::DeviceAttributes<hipDeviceAttribute_t> kDeviceAttributes = {
      .integrated = hipDeviceAttributeIntegrated,
      .compute_units = hipDeviceAttributeMultiprocessorCount,
      .subgroup_size = hipDeviceAttributeWarpSize,
      .max_workgroups = {hipDeviceAttributeMaxGridDimX, hipDeviceAttributeMaxGridDimY,
                         hipDeviceAttributeMaxGridDimZ},
      .max_workgroup_size = {hipDeviceAttributeMaxBlockDimX, hipDeviceAttributeMaxBlockDimY,
                             hipDeviceAttributeMaxBlockDimZ},
      .max_workgroup_invocations = hipDeviceAttributeMaxThreadsPerBlock,
      .max_shared_memory_bytes = hipDeviceAttributeMaxSharedMemoryPerBlock};

// Some headers of version 6 deprecate hipHostMalloc for a name that the other versions lack.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
// NOLINTBEGIN(bugprone-macro-parentheses): `member` is being declared.
#define HALYARD_DECLARE(feature, name, member) \
  stream::Symbol<decltype(Exported(&::name))> member = {stream::Feature::feature, #name};
  HALYARD_HIP_SYMBOLS(HALYARD_DECLARE)
#undef HALYARD_DECLARE
  // NOLINTEND(bugprone-macro-parentheses)
#pragma GCC diagnostic pop

  template <typename Visitor>
  void ForEachSymbol(Visitor visit) {
#define HALYARD_VISIT(feature, name, member) visit(member);
    HALYARD_HIP_SYMBOLS(HALYARD_VISIT)
#undef HALYARD_VISIT
  }

  // The reason why the current scope must not call HIP, or null. A call would crash after HIP has
  // torn itself down, and might never return after the GPU has halted.
  static constinit thread_local const char* blocked_reason;

  // A `Context::Scope` sets up all the thread state when it is constructed.
  static Result Provide(stream::Needs /*needs*/) {
    return blocked_reason != nullptr ? hipErrorDeinitialized : hipSuccess;
  }

  // Also clears the thread's last error, which another library would mistake for its own.
  absl::Status Error(Result result, const char* call) const;

  Abi abi;
};

using Library = stream::Library<Api>;

// Loads and starts libamdhip64.
absl::StatusOr<Library> StartLibrary();

}  // namespace halyard::hip

#endif  // HALYARD_DRIVERS_HIP_API_H_
