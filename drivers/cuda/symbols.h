// Every function of the CUDA driver API that Halyard calls.

#ifndef HALYARD_DRIVERS_CUDA_SYMBOLS_H_
#define HALYARD_DRIVERS_CUDA_SYMBOLS_H_

#include <cuda.h>
#include <cudaTypedefs.h>

// Each entry has the name and the ABI version to ask cuGetProcAddress for, and the member of
// `Symbols` that gets the result, since cuda.h turns many of the names into macros. Without one
// of the GRAPH functions, command buffers replay as launches. Without one of the IMPORT functions,
// `Capabilities::host_import` is false.
#define HALYARD_CUDA_SYMBOLS(REQUIRED, GRAPH, IMPORT)                             \
  REQUIRED(cuGetErrorName, 6000, get_error_name)                                  \
  REQUIRED(cuInit, 2000, init)                                                    \
  REQUIRED(cuDeviceGet, 2000, device_get)                                         \
  REQUIRED(cuDeviceGetAttribute, 2000, device_get_attribute)                      \
  REQUIRED(cuDeviceGetCount, 2000, device_get_count)                              \
  REQUIRED(cuDeviceGetName, 2000, device_get_name)                                \
  REQUIRED(cuDeviceGetUuid, 11040, device_get_uuid)                               \
  REQUIRED(cuDeviceTotalMem, 3020, device_total_mem)                              \
  REQUIRED(cuDevicePrimaryCtxRetain, 7000, primary_ctx_retain)                    \
  REQUIRED(cuDevicePrimaryCtxRelease, 11000, primary_ctx_release)                 \
  REQUIRED(cuCtxGetCurrent, 4000, ctx_get_current)                                \
  REQUIRED(cuCtxPushCurrent, 4000, ctx_push_current)                              \
  REQUIRED(cuCtxPopCurrent, 4000, ctx_pop_current)                                \
  REQUIRED(cuThreadExchangeStreamCaptureMode, 10010, exchange_capture_mode)       \
  REQUIRED(cuMemAlloc, 3020, mem_alloc)                                           \
  REQUIRED(cuMemFree, 3020, mem_free)                                             \
  REQUIRED(cuMemHostAlloc, 2020, mem_host_alloc)                                  \
  REQUIRED(cuMemFreeHost, 2000, mem_free_host)                                    \
  REQUIRED(cuMemcpyAsync, 4000, memcpy_async)                                     \
  REQUIRED(cuMemsetD8Async, 3020, memset_d8_async)                                \
  REQUIRED(cuMemsetD16Async, 3020, memset_d16_async)                              \
  REQUIRED(cuMemsetD32Async, 3020, memset_d32_async)                              \
  REQUIRED(cuModuleLoadDataEx, 2010, module_load_data_ex)                         \
  REQUIRED(cuModuleUnload, 2000, module_unload)                                   \
  REQUIRED(cuModuleGetFunction, 2000, module_get_function)                        \
  REQUIRED(cuModuleGetGlobal, 3020, module_get_global)                            \
  REQUIRED(cuFuncGetAttribute, 2020, func_get_attribute)                          \
  REQUIRED(cuFuncSetAttribute, 9000, func_set_attribute)                          \
  REQUIRED(cuLaunchKernel, 4000, launch_kernel)                                   \
  REQUIRED(cuLaunchHostFunc, 10000, launch_host_func)                             \
  REQUIRED(cuStreamCreate, 2000, stream_create)                                   \
  REQUIRED(cuStreamDestroy, 4000, stream_destroy)                                 \
  REQUIRED(cuStreamSynchronize, 2000, stream_synchronize)                         \
  REQUIRED(cuStreamWaitEvent, 3020, stream_wait_event)                            \
  REQUIRED(cuEventCreate, 2000, event_create)                                     \
  REQUIRED(cuEventDestroy, 4000, event_destroy)                                   \
  REQUIRED(cuEventQuery, 2000, event_query)                                       \
  REQUIRED(cuEventRecord, 2000, event_record)                                     \
  GRAPH(cuGraphCreate, 10000, graph_create)                                       \
  GRAPH(cuGraphDestroy, 10000, graph_destroy)                                     \
  GRAPH(cuGraphAddEmptyNode, 10000, graph_add_empty_node)                         \
  GRAPH(cuGraphAddKernelNode, 12000, graph_add_kernel_node)                       \
  GRAPH(cuGraphInstantiateWithFlags, 11040, graph_instantiate)                    \
  GRAPH(cuGraphExecDestroy, 10000, graph_exec_destroy)                            \
  GRAPH(cuGraphExecKernelNodeSetParams, 12000, graph_exec_kernel_node_set_params) \
  GRAPH(cuGraphLaunch, 10000, graph_launch)                                       \
  IMPORT(cuMemHostRegister, 6050, mem_host_register)                              \
  IMPORT(cuMemHostUnregister, 4000, mem_host_unregister)                          \
  IMPORT(cuPointerGetAttributes, 7000, pointer_get_attributes)

namespace halyard::cuda {

// The two that are found with dlsym, under the names that the library exports.
inline constexpr char kGetVersionSymbol[] = "cuDriverGetVersion";
inline constexpr char kGetProcAddressSymbol[] = "cuGetProcAddress_v2";

struct Symbols {
#define HALYARD_DECLARE(name, version, member) PFN_##name##_v##version member = nullptr;
  HALYARD_CUDA_SYMBOLS(HALYARD_DECLARE, HALYARD_DECLARE, HALYARD_DECLARE)
#undef HALYARD_DECLARE
};

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_SYMBOLS_H_
