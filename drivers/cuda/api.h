// The CUDA driver API as the stream driver sees it: every function that Halyard calls, and CUDA's
// names for the types and constants that drivers/stream/context.h and driver.h use.

#ifndef HALYARD_DRIVERS_CUDA_API_H_
#define HALYARD_DRIVERS_CUDA_API_H_

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/stream/library.h"
#include "drivers/stream/vendor.h"

// The headers of CUDA 12.0 to 12.2 lack what a newer driver has.
#if CUDA_VERSION < 12030
struct CUgraphEdgeData {
  unsigned char from_port, to_port, type, reserved[5];
};
using PFN_cuGraphAddDependencies_v12030 = CUresult (*)(CUgraph, const CUgraphNode*,
                                                       const CUgraphNode*, const CUgraphEdgeData*,
                                                       size_t);
enum : unsigned char {
  CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC = 1,
  CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC = 1
};
#endif

// Each entry gives the `Feature` that needs the function, its name and ABI version for
// cuGetProcAddress, the thread state that it `Needs`, and the member that holds it. cuStreamQuery
// and cuEventQuery take their context from their handle, as NVIDIA's own libcu++ relies on.
#define HALYARD_CUDA_SYMBOLS(X)                                                               \
  X(kDriver, cuGetErrorName, 6000, kNothing, get_error_name)                                  \
  X(kDriver, cuInit, 2000, kNothing, init)                                                    \
  X(kDriver, cuDeviceGet, 2000, kNothing, device_get)                                         \
  X(kDriver, cuDeviceGetAttribute, 2000, kNothing, device_get_attribute)                      \
  X(kDriver, cuDeviceGetCount, 2000, kNothing, device_get_count)                              \
  X(kDriver, cuDeviceGetName, 2000, kNothing, device_get_name)                                \
  X(kDriver, cuDeviceGetUuid, 11040, kNothing, device_get_uuid)                               \
  X(kDriver, cuDeviceTotalMem, 3020, kNothing, device_total_mem)                              \
  X(kDriver, cuDevicePrimaryCtxRetain, 7000, kNothing, primary_ctx_retain)                    \
  X(kDriver, cuDevicePrimaryCtxRelease, 11000, kRelaxed, primary_ctx_release)                 \
  X(kDriver, cuCtxGetCurrent, 4000, kNothing, ctx_get_current)                                \
  X(kDriver, cuCtxPushCurrent, 4000, kNothing, ctx_push_current)                              \
  X(kDriver, cuCtxPopCurrent, 4000, kNothing, ctx_pop_current)                                \
  X(kDriver, cuThreadExchangeStreamCaptureMode, 10010, kNothing, exchange_capture_mode)       \
  X(kDriver, cuMemAlloc, 3020, kBoth, mem_alloc)                                              \
  X(kDriver, cuMemFree, 3020, kBoth, mem_free)                                                \
  X(kDriver, cuMemHostAlloc, 2020, kBoth, mem_host_alloc)                                     \
  X(kDriver, cuMemFreeHost, 2000, kBoth, mem_free_host)                                       \
  X(kDriver, cuMemGetInfo, 3020, kBoth, mem_get_info)                                         \
  X(kDriver, cuPointerGetAttributes, 7000, kBoth, pointer_get_attributes)                     \
  X(kDriver, cuMemcpyAsync, 4000, kContext, memcpy_async)                                     \
  X(kDriver, cuMemsetD8Async, 3020, kContext, memset_d8_async)                                \
  X(kDriver, cuMemsetD16Async, 3020, kContext, memset_d16_async)                              \
  X(kDriver, cuMemsetD32Async, 3020, kContext, memset_d32_async)                              \
  X(kDriver, cuModuleLoadDataEx, 2010, kBoth, module_load_data_ex)                            \
  X(kDriver, cuModuleUnload, 2000, kBoth, module_unload)                                      \
  X(kDriver, cuModuleGetFunction, 2000, kBoth, module_get_function)                           \
  X(kDriver, cuModuleGetGlobal, 3020, kBoth, module_get_global)                               \
  X(kDriver, cuFuncGetAttribute, 2020, kBoth, func_get_attribute)                             \
  X(kDriver, cuFuncSetAttribute, 9000, kBoth, func_set_attribute)                             \
  X(kDriver, cuLaunchKernel, 4000, kContext, launch_kernel)                                   \
  X(kDriver, cuLaunchHostFunc, 10000, kContext, launch_host_func)                             \
  X(kDriver, cuStreamCreate, 2000, kBoth, stream_create)                                      \
  X(kDriver, cuStreamCreateWithPriority, 5050, kBoth, stream_create_with_priority)            \
  X(kDriver, cuStreamDestroy, 4000, kBoth, stream_destroy)                                    \
  X(kDriver, cuStreamQuery, 2000, kRelaxed, stream_query)                                     \
  X(kDriver, cuStreamSynchronize, 2000, kBoth, stream_synchronize)                            \
  X(kDriver, cuStreamWaitEvent, 3020, kContext, stream_wait_event)                            \
  X(kDriver, cuEventCreate, 2000, kBoth, event_create)                                        \
  X(kDriver, cuEventDestroy, 4000, kBoth, event_destroy)                                      \
  X(kDriver, cuEventQuery, 2000, kRelaxed, event_query)                                       \
  X(kDriver, cuEventRecord, 2000, kContext, event_record)                                     \
  X(kGraphs, cuGraphCreate, 10000, kBoth, graph_create)                                       \
  X(kGraphs, cuGraphDestroy, 10000, kBoth, graph_destroy)                                     \
  X(kGraphs, cuGraphAddEmptyNode, 10000, kBoth, graph_add_empty_node)                         \
  X(kGraphs, cuGraphAddKernelNode, 12000, kBoth, graph_add_kernel_node)                       \
  X(kGraphs, cuGraphInstantiateWithFlags, 11040, kBoth, graph_instantiate)                    \
  X(kGraphs, cuGraphExecDestroy, 10000, kBoth, graph_exec_destroy)                            \
  X(kGraphs, cuGraphExecKernelNodeSetParams, 12000, kBoth, graph_exec_kernel_node_set_params) \
  X(kGraphs, cuGraphLaunch, 10000, kContext, graph_launch)                                    \
  X(kGraphs, cuGraphUpload, 11010, kBoth, graph_upload)                                       \
  X(kGraphs, cuGraphAddMemcpyNode, 10000, kBoth, graph_add_memcpy_node)                       \
  X(kGraphs, cuGraphAddChildGraphNode, 10000, kBoth, graph_add_child_graph_node)              \
  X(kGraphs, cuStreamBeginCapture, 10010, kBoth, stream_begin_capture)                        \
  X(kGraphs, cuStreamEndCapture, 10000, kBoth, stream_end_capture)                            \
  X(kLaunchAttributes, cuLaunchKernelEx, 11060, kContext, launch_kernel_ex)                   \
  X(kLaunchAttributes, cuGraphKernelNodeSetAttribute, 11000, kBoth, graph_set_attribute)      \
  X(kLaunchAttributes, cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, kBoth, max_blocks)  \
  X(kLaunchAttributes, cuOccupancyMaxActiveClusters, 11070, kBoth, max_clusters)              \
  X(kLaunchAttributes, cuOccupancyMaxPotentialClusterSize, 11070, kBoth, max_cluster_size)    \
  X(kProgrammaticEdges, cuGraphAddDependencies, 12030, kBoth, graph_add_dependencies)         \
  X(kSignalWords, cuStreamWriteValue64, 11070, kContext, stream_write_value)                  \
  X(kSignalWords, cuStreamWaitValue64, 11070, kContext, stream_wait_value)                    \
  X(kImport, cuMemHostRegister, 6050, kBoth, mem_host_register)                               \
  X(kImport, cuMemHostUnregister, 4000, kBoth, mem_host_unregister)                           \
  X(kPeers, cuDeviceCanAccessPeer, 4000, kNothing, device_can_access_peer)                    \
  X(kPeers, cuCtxEnablePeerAccess, 4000, kBoth, enable_peer_access)

namespace halyard::cuda {

struct Api {
  using Result = CUresult;
  using Address = CUdeviceptr;
  using Stream = CUstream;
  using Event = CUevent;
  using Module = CUmodule;
  using Function = CUfunction;
  using Graph = CUgraph;
  using GraphNode = CUgraphNode;
  using GraphExec = CUgraphExec;

  static constexpr Result kNotReady = CUDA_ERROR_NOT_READY;
  static constexpr unsigned kEventFlags = CU_EVENT_DISABLE_TIMING;
  static constexpr unsigned kHostAllocationFlags =
      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
  static constexpr auto kFunctionInvocations = CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
  static constexpr auto kFunctionStaticSharedBytes = CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
  static constexpr auto kFunctionDynamicSharedBytes =
      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  static constexpr stream::DeviceAttributes<CUdevice_attribute> kDeviceAttributes = {
      .integrated = CU_DEVICE_ATTRIBUTE_INTEGRATED,
      .compute_units = CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
      .subgroup_size = CU_DEVICE_ATTRIBUTE_WARP_SIZE,
      .max_workgroups = {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
                         CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z},
      .max_workgroup_size = {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
                             CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
                             CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z},
      .max_workgroup_invocations = CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
      .max_shared_memory_bytes = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN};

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is being declared.
#define HALYARD_DECLARE(feature, name, version, needs, member)                                \
  stream::Symbol<PFN_##name##_v##version> member = {stream::Feature::feature, #name, version, \
                                                    stream::Needs::needs};
  HALYARD_CUDA_SYMBOLS(HALYARD_DECLARE)
#undef HALYARD_DECLARE
  // NOLINTEND(bugprone-macro-parentheses)

  template <typename Visitor>
  void ForEachSymbol(Visitor visit) {
#define HALYARD_VISIT(feature, name, version, needs, member) visit(member);
    HALYARD_CUDA_SYMBOLS(HALYARD_VISIT)
#undef HALYARD_VISIT
  }

  // Forwards to the thread's innermost `ThreadScope`.
  static Result Provide(stream::Needs needs);
  absl::Status Error(Result result, const char* call) const;

  // The newest CUDA version that the driver supports, such as 12040, and its text, such as "12.4".
  int version = 0;
  std::string VersionText() const;
};

using Library = stream::Library<Api>;

// Loads and starts libcuda.so.1.
absl::StatusOr<Library> StartLibrary();

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_API_H_
