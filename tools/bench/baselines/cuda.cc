// Raw CUDA: the driver API, in the card's primary context.

#include <cuda.h>
#include <cudaTypedefs.h>

#include "drivers/common/shared_library.h"
#include "tools/bench/baselines/stream_runner.h"

// Each function with the version of its ABI, and the member that gets it.
#define HALYARD_BENCH_CUDA_FUNCTIONS(X)                    \
  X(cuCtxPopCurrent, 4000, context_pop)                    \
  X(cuCtxPushCurrent, 4000, context_push)                  \
  X(cuDeviceGet, 2000, device_get)                         \
  X(cuDeviceGetDefaultMemPool, 11020, get_default_pool)    \
  X(cuDevicePrimaryCtxRelease, 11000, context_release)     \
  X(cuDevicePrimaryCtxRetain, 7000, context_retain)        \
  X(cuGraphAddKernelNode, 12000, graph_add_kernel_node)    \
  X(cuGraphCreate, 10000, graph_create)                    \
  X(cuGraphDestroy, 10000, graph_destroy)                  \
  X(cuGraphExecDestroy, 10000, graph_exec_destroy)         \
  X(cuGraphInstantiateWithFlags, 11040, graph_instantiate) \
  X(cuGraphLaunch, 10000, graph_launch)                    \
  X(cuInit, 2000, init)                                    \
  X(cuLaunchKernel, 4000, launch_kernel)                   \
  X(cuMemAlloc, 3020, mem_alloc)                           \
  X(cuMemAllocAsync, 11020, mem_alloc_async)               \
  X(cuMemFree, 3020, mem_free)                             \
  X(cuMemFreeAsync, 11020, mem_free_async)                 \
  X(cuMemPoolSetAttribute, 11020, pool_set_attribute)      \
  X(cuMemcpyDtoH, 3020, memcpy_to_host)                    \
  X(cuMemsetD32Async, 3020, memset_d32_async)              \
  X(cuModuleGetFunction, 2000, module_get_function)        \
  X(cuModuleLoadData, 2000, module_load_data)              \
  X(cuModuleUnload, 2000, module_unload)                   \
  X(cuStreamCreate, 2000, stream_create)                   \
  X(cuStreamDestroy, 4000, stream_destroy)                 \
  X(cuStreamSynchronize, 2000, stream_synchronize)

namespace halyard::bench {
namespace {

struct Cuda {
  using Address = CUdeviceptr;
  using Function = CUfunction;
  using Graph = CUgraph;
  using GraphExec = CUgraphExec;
  using GraphNode = CUgraphNode;
  using Module = CUmodule;
  using Pool = CUmemoryPool;
  using Stream = CUstream;

  static constexpr unsigned kNonBlocking = CU_STREAM_NON_BLOCKING;
  static constexpr auto kReleaseThreshold = CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;

  static CUDA_KERNEL_NODE_PARAMS_v2 Node(Function function, uint32_t workgroups, void** arguments) {
    return {.func = function,
            .gridDimX = workgroups,
            .gridDimY = 1,
            .gridDimZ = 1,
            .blockDimX = 1,
            .blockDimY = 1,
            .blockDimZ = 1,
            .kernelParams = arguments};
  }

  absl::Status Open(const Hardware& hardware) {
    HALYARD_RETURN_IF_ERROR(FindFunctions());
    HALYARD_RETURN_IF_ERROR(init(0));
    HALYARD_RETURN_IF_ERROR(device_get(&device, static_cast<int>(hardware.ordinal)));
    HALYARD_RETURN_IF_ERROR(context_retain(&context, device));
    teardown.Add(context_release, device);
    return absl::OkStatus();
  }

  absl::Status MakeCurrent() const { return context_push(context); }

  absl::Status Restore() const {
    CUcontext popped = nullptr;
    return context_pop(&popped);
  }

  absl::Status FindFunctions() {
    static constexpr const char* kSonames[] = {"libcuda.so.1"};
    HALYARD_ASSIGN_OR_RETURN(const auto library, common::SharedLibrary::Open(kSonames));
    PFN_cuGetProcAddress_v12000 get_address = nullptr;
    HALYARD_RETURN_IF_ERROR(library.Require("cuGetProcAddress_v2", get_address));

    absl::Status status;
    const auto find = [&](auto& function, int version) {
      void* address = nullptr;
      CUdriverProcAddressQueryResult ignored = {};
      get_address(function.name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &ignored);
      if (address == nullptr) status.Update(library.Missing(function.name));
      function.pointer = reinterpret_cast<decltype(function.pointer)>(address);
    };
#define HALYARD_BENCH_FIND(name, version, member) find(member, version);
    HALYARD_BENCH_CUDA_FUNCTIONS(HALYARD_BENCH_FIND)
#undef HALYARD_BENCH_FIND
    return status;
  }

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member.
#define HALYARD_BENCH_DECLARE(name, version, member) \
  VendorFunction<PFN_##name##_v##version> member = {#name};
  HALYARD_BENCH_CUDA_FUNCTIONS(HALYARD_BENCH_DECLARE)
#undef HALYARD_BENCH_DECLARE
  // NOLINTEND(bugprone-macro-parentheses)

  CUdevice device = 0;
  CUcontext context = nullptr;
  Teardown teardown;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Runner>> OpenCuda(const Hardware& hardware) {
  return StreamRunner<Cuda>::Open(hardware);
}

}  // namespace halyard::bench
