#include "tools/sim/cuda/api/launch.h"

#include <cstring>
#include <vector>

namespace halyard::sim::cuda {
namespace {

bool Within(ptx::Dim3 size, ptx::Dim3 most) {
  return size.volume() != 0 && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

void CopyBlock(const Call& call, void** extra, std::vector<std::byte>& arguments) {
  const void* block = nullptr;
  const size_t* size = nullptr;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      block = extra[1];
    } else {
      call.Require(*extra == CU_LAUNCH_PARAM_BUFFER_SIZE, "`extra` has an unknown key");
      size = static_cast<const size_t*>(extra[1]);
    }
  }
  call.Require(block != nullptr && size != nullptr, "`extra` needs a buffer and its size");
  call.Require(*size == arguments.size(), "`extra` has ", *size, " bytes for parameters of ",
               arguments.size());
  std::memcpy(arguments.data(), block, *size);
}

std::vector<std::byte> CopyArguments(const Call& call, const ptx::Function& function,
                                     void** pointers, void** extra) {
  call.Require(pointers == nullptr || extra == nullptr,
               "both `kernelParams` and `extra` are given");
  std::vector<std::byte> arguments(function.parameter_bytes, std::byte{ptx::kPoisonByte});
  if (arguments.empty()) return arguments;
  if (extra != nullptr) {
    CopyBlock(call, extra, arguments);
    return arguments;
  }
  for (const ptx::Extent& parameter : function.signature.parameters) {
    call.Require(pointers != nullptr && *pointers != nullptr, "an argument of ", function.name,
                 " is missing");
    std::memcpy(arguments.data() + parameter.offset, *pointers++, parameter.size);
  }
  return arguments;
}

}  // namespace

std::shared_ptr<const Work> MakeKernelRun(const Call& call, const CUDA_KERNEL_NODE_PARAMS& params) {
  const std::shared_ptr<Kernel> kernel = call.Own<Kernel>(params.func);
  const ptx::Function& function = *kernel->function;
  const ptx::Dim3 grid = {params.gridDimX, params.gridDimY, params.gridDimZ};
  const ptx::Dim3 block = {params.blockDimX, params.blockDimY, params.blockDimZ};
  const bool fits = Within(grid, kMaxGrid) && Within(block, kMaxBlock) &&
                    block.volume() <= kernel->max_threads() &&
                    block == function.required_size.value_or(block) &&
                    params.sharedMemBytes <= kernel->max_dynamic_shared_bytes;
  if (!fits) throw Error(CUDA_ERROR_INVALID_VALUE);
  return std::make_shared<Work>(KernelRun{
      kernel->module,
      {kernel->module->program, &function, grid, block, params.sharedMemBytes,
       CopyArguments(call, function, params.kernelParams, params.extra)},
  });
}

void CheckRunnable(const Call& call, const KernelRun& run) {
  const ptx::Function& kernel = *run.launch.kernel;
  call.Require(run.module->loaded, "the module of ", kernel.name, " was unloaded");
  if (kernel.code.empty()) {
    Report("kernel ", kernel.name, " is from a cubin, and only PTX can be executed");
    throw Error(CUDA_ERROR_NOT_SUPPORTED);
  }
}

extern "C" {

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                        unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
                        unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
                        void** kernelParams, void** extra) {
  return Enter(__func__, [&](Call& call) {
    const std::shared_ptr<const Work> work =
        MakeKernelRun(call, {f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
                             sharedMemBytes, kernelParams, extra, nullptr, nullptr});
    CheckRunnable(call, std::get<KernelRun>(*work));
    call.Enqueue(hStream, work);
  });
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void* userData) {
  return Enter(__func__, [&](Call& call) {
    call.Require(fn != nullptr, "the function is null");
    call.Enqueue(hStream, std::make_shared<Work>(HostCall{fn, userData}));
  });
}

}  // extern "C"

}  // namespace halyard::sim::cuda
