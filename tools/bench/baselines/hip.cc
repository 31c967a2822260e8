// Raw HIP: its module API. Everything here has one ABI in HIP 5, 6 and 7.

#include <hip/hip_runtime_api.h>

#include "drivers/common/shared_library.h"
#include "drivers/hip/abi.h"
#include "tools/bench/baselines/stream_runner.h"

// Each function with the member that gets it.
#define HALYARD_BENCH_HIP_FUNCTIONS(X)               \
  X(hipDeviceGetDefaultMemPool, get_default_pool)    \
  X(hipFree, mem_free)                               \
  X(hipFreeAsync, mem_free_async)                    \
  X(hipGetDevice, get_device)                        \
  X(hipGraphAddKernelNode, graph_add_kernel_node)    \
  X(hipGraphCreate, graph_create)                    \
  X(hipGraphDestroy, graph_destroy)                  \
  X(hipGraphExecDestroy, graph_exec_destroy)         \
  X(hipGraphInstantiateWithFlags, graph_instantiate) \
  X(hipGraphLaunch, graph_launch)                    \
  X(hipMemPoolSetAttribute, pool_set_attribute)      \
  X(hipMemPoolTrimTo, pool_trim_to)                  \
  X(hipMemcpyDtoH, memcpy_to_host)                   \
  X(hipMemsetD32Async, memset_d32_async)             \
  X(hipModuleGetFunction, module_get_function)       \
  X(hipModuleLaunchKernel, launch_kernel)            \
  X(hipModuleLoadData, module_load_data)             \
  X(hipModuleUnload, module_unload)                  \
  X(hipSetDevice, set_device)                        \
  X(hipStreamCreateWithFlags, stream_create)         \
  X(hipStreamDestroy, stream_destroy)                \
  X(hipStreamSynchronize, stream_synchronize)

namespace halyard::bench {
namespace {

struct Hip {
  using Address = hipDeviceptr_t;
  using Function = hipFunction_t;
  using Graph = hipGraph_t;
  using GraphExec = hipGraphExec_t;
  using GraphNode = hipGraphNode_t;
  using Module = hipModule_t;
  using Pool = hipMemPool_t;
  using Stream = hipStream_t;

  static constexpr unsigned kNonBlocking = hipStreamNonBlocking;
  static constexpr auto kReleaseThreshold = hipMemPoolAttrReleaseThreshold;

  static hipKernelNodeParams Node(Function function, uint32_t workgroups, void** arguments) {
    return {.blockDim = 1, .func = function, .gridDim = workgroups, .kernelParams = arguments};
  }

  absl::Status Open(const Hardware& hardware) {
    device = static_cast<int>(hardware.ordinal);
    HALYARD_ASSIGN_OR_RETURN(const auto library, common::SharedLibrary::Open(hip::kSonames));
    absl::Status status;
#define HALYARD_BENCH_FIND(name, member) status.Update(library.Require(#name, (member).pointer));
    HALYARD_BENCH_HIP_FUNCTIONS(HALYARD_BENCH_FIND)
    HALYARD_BENCH_FIND(hipMalloc, mem_alloc)
    HALYARD_BENCH_FIND(hipMallocAsync, mem_alloc_async)
#undef HALYARD_BENCH_FIND
    return status;
  }

  absl::Status MakeCurrent() {
    HALYARD_RETURN_IF_ERROR(get_device(&outer_device));
    return set_device(device);
  }

  absl::Status Restore() const { return set_device(outer_device); }

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member.
#define HALYARD_BENCH_DECLARE(name, member) VendorFunction<decltype(&(name))> member = {#name};
  HALYARD_BENCH_HIP_FUNCTIONS(HALYARD_BENCH_DECLARE)
#undef HALYARD_BENCH_DECLARE
  // NOLINTEND(bugprone-macro-parentheses)
  // The headers overload these two.
  VendorFunction<hipError_t (*)(void**, size_t)> mem_alloc = {"hipMalloc"};
  VendorFunction<hipError_t (*)(void**, size_t, Stream)> mem_alloc_async = {"hipMallocAsync"};

  int device = 0;
  int outer_device = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Runner>> OpenHip(const Hardware& hardware) {
  return StreamRunner<Hip>::Open(hardware);
}

}  // namespace halyard::bench
