// The set-up that raw CUDA needs: the library, a card's primary context and a stream.

#ifndef HALYARD_TOOLS_BENCH_BASELINES_CUDA_CONTEXT_H_
#define HALYARD_TOOLS_BENCH_BASELINES_CUDA_CONTEXT_H_

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string_view>

#include "absl/status/status.h"

// Each function with the version of its ABI.
#define HALYARD_BENCH_CUDA_FUNCTIONS(X) \
  X(cuCtxPopCurrent, 4000)              \
  X(cuCtxPushCurrent, 4000)             \
  X(cuDeviceGet, 2000)                  \
  X(cuDeviceGetCount, 2000)             \
  X(cuDeviceGetUuid, 11040)             \
  X(cuDevicePrimaryCtxRelease, 11000)   \
  X(cuDevicePrimaryCtxRetain, 7000)     \
  X(cuGetErrorName, 6000)               \
  X(cuGraphAddKernelNode, 12000)        \
  X(cuGraphCreate, 10000)               \
  X(cuGraphDestroy, 10000)              \
  X(cuGraphExecDestroy, 10000)          \
  X(cuGraphInstantiateWithFlags, 11040) \
  X(cuGraphLaunch, 10000)               \
  X(cuGraphUpload, 11010)               \
  X(cuInit, 2000)                       \
  X(cuLaunchKernel, 4000)               \
  X(cuMemAlloc, 3020)                   \
  X(cuMemFree, 3020)                    \
  X(cuMemcpyDtoH, 3020)                 \
  X(cuMemsetD32Async, 3020)             \
  X(cuModuleGetFunction, 2000)          \
  X(cuModuleLoadData, 2000)             \
  X(cuModuleUnload, 2000)               \
  X(cuStreamCreate, 2000)               \
  X(cuStreamDestroy, 4000)              \
  X(cuStreamSynchronize, 2000)

// Calls a function of the `CudaContext` named `cu`, and returns its error.
#define HALYARD_BENCH_CU(cu, function, ...)                                           \
  do {                                                                                \
    if (const CUresult result = (cu).function(__VA_ARGS__); result != CUDA_SUCCESS) { \
      return (cu).Error(#function, result);                                           \
    }                                                                                 \
  } while (false)

namespace halyard::bench {

struct CudaFunctions {
#define HALYARD_BENCH_MEMBER(name, version) PFN_##name##_v##version name = nullptr;
  HALYARD_BENCH_CUDA_FUNCTIONS(HALYARD_BENCH_MEMBER)
#undef HALYARD_BENCH_MEMBER
};

class CudaContext : public CudaFunctions {
 public:
  CudaContext() = default;
  CudaContext(const CudaContext&) = delete;
  CudaContext& operator=(const CudaContext&) = delete;
  ~CudaContext();

  absl::Status Open(std::string_view uuid);

  // Makes the context current until `Leave`. A CUDA program would do so once, but Halyard shares
  // this thread, and must not be spared the cost of doing so itself.
  absl::Status Enter() { return is_current_ ? absl::OkStatus() : Push(); }
  absl::Status Leave();

  absl::Status Error(const char* function, CUresult result) const;

  CUstream stream() const { return stream_; }

 private:
  absl::Status FindFunctions();
  absl::Status FindDevice(std::string_view uuid);
  absl::Status Push();

  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  bool is_current_ = false;
};

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_BASELINES_CUDA_CONTEXT_H_
