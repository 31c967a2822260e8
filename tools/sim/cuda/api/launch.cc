#include "tools/sim/cuda/api/launch.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <utility>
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

uint32_t BlocksPerMultiprocessor(const Call& call, const ptx::Function& kernel, uint64_t threads,
                                 uint64_t dynamic_shared_bytes) {
  constexpr uint64_t kMostBlocks = 4;
  constexpr uint64_t kMostThreads = 2048;
  const uint64_t shared_bytes =
      std::max<uint64_t>(kernel.static_shared_bytes + dynamic_shared_bytes, 1);
  call.Require(threads != 0, "a block has no threads");
  return std::min(
      {kMostBlocks, kMostThreads / threads, call.settings().opt_in_shared_bytes / shared_bytes});
}

uint32_t ResidentBlocks(const Call& call, const ptx::Launch& launch) {
  return kMultiprocessors * BlocksPerMultiprocessor(call, *launch.kernel, launch.block.volume(),
                                                    launch.dynamic_shared_bytes);
}

uint32_t LargestCluster(const Call& call, const KernelRun& run) {
  if (call.settings().target < kFirstTargetWithClusters) throw Error(CUDA_ERROR_NOT_SUPPORTED);
  return std::min(run.allows_large_clusters ? 16U : 8U, ResidentBlocks(call, run.launch));
}

void CheckClusters(const Call& call, const KernelRun& run) {
  const auto& [program, kernel, grid, block, shared_bytes, arguments, cluster, cooperative,
               overlaps] = run.launch;
  if (!cluster && !kernel->needs_clusters) return;
  const bool fits = cluster && Within(*cluster, grid) &&
                    cluster == kernel->required_cluster.value_or(*cluster) &&
                    cluster->volume() <= LargestCluster(call, run) && grid.x % cluster->x == 0 &&
                    grid.y % cluster->y == 0 && grid.z % cluster->z == 0;
  if (!fits) throw Error(CUDA_ERROR_INVALID_CLUSTER_SIZE);
}

void Configure(const Call& call, const CUlaunchConfig& config, ptx::Launch& launch) {
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
      launch.overlaps = attribute.value.programmaticStreamSerializationAllowed != 0;
    } else {
      SetAttribute(call, attribute.id, attribute.value, launch);
    }
  }
}

// Returns a run without arguments, which serves only to tell what fits.
KernelRun Outline(const Call& call, CUfunction function, const CUlaunchConfig& config) {
  const std::shared_ptr<Kernel> kernel = call.Own<Kernel>(function);
  if (config.sharedMemBytes > kernel->max_dynamic_shared_bytes)
    throw Error(CUDA_ERROR_INVALID_VALUE);
  KernelRun run = {kernel->module,
                   {kernel->module->program,
                    kernel->function,
                    {config.gridDimX, config.gridDimY, config.gridDimZ},
                    {config.blockDimX, config.blockDimY, config.blockDimZ},
                    config.sharedMemBytes,
                    {},
                    kernel->function->required_cluster},
                   kernel->allows_large_clusters};
  Configure(call, config, run.launch);
  return run;
}

void LaunchKernel(Call& call, const CUlaunchConfig& config, CUfunction function, void** pointers,
                  void** extra) {
  KernelRun run = MakeKernelRun(call, {function, config.gridDimX, config.gridDimY, config.gridDimZ,
                                       config.blockDimX, config.blockDimY, config.blockDimZ,
                                       config.sharedMemBytes, pointers, extra, nullptr, nullptr});
  Configure(call, config, run.launch);
  CheckRunnable(call, run);
  call.Enqueue(config.hStream, std::make_shared<Work>(std::move(run)));
}

}  // namespace

KernelRun MakeKernelRun(const Call& call, const CUDA_KERNEL_NODE_PARAMS& params) {
  const std::shared_ptr<Kernel> kernel = call.Own<Kernel>(params.func);
  const ptx::Function& function = *kernel->function;
  const ptx::Dim3 grid = {params.gridDimX, params.gridDimY, params.gridDimZ};
  const ptx::Dim3 block = {params.blockDimX, params.blockDimY, params.blockDimZ};
  const bool fits = Within(grid, kMaxGrid) && Within(block, kMaxBlock) &&
                    block.volume() <= kernel->max_threads() &&
                    block == function.required_size.value_or(block) &&
                    params.sharedMemBytes <= kernel->max_dynamic_shared_bytes;
  if (!fits) throw Error(CUDA_ERROR_INVALID_VALUE);
  return {
      kernel->module,
      {kernel->module->program, &function, grid, block, params.sharedMemBytes,
       CopyArguments(call, function, params.kernelParams, params.extra), function.required_cluster},
      kernel->allows_large_clusters};
}

void SetAttribute(const Call& call, CUlaunchAttributeID id, const CUlaunchAttributeValue& value,
                  ptx::Launch& launch) {
  if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
    launch.cooperative = value.cooperative != 0;
  } else {
    call.Require(id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, "attribute ", id,
                 " is not simulated here");
    launch.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  }
}

void CheckRunnable(const Call& call, const KernelRun& run) {
  const ptx::Function& kernel = *run.launch.kernel;
  call.Require(run.module->loaded, "the module of ", kernel.name, " was unloaded");
  if (kernel.code.empty()) {
    Report("kernel ", kernel.name, " is from a cubin, and only PTX can be executed");
    throw Error(CUDA_ERROR_NOT_SUPPORTED);
  }
  CheckClusters(call, run);
  if (run.launch.cooperative && run.launch.grid.volume() > ResidentBlocks(call, run.launch)) {
    throw Error(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  }
  call.Require(!run.launch.overlaps || call.settings().target >= kFirstTargetWithClusters,
               "launches overlap only from sm_90 on");
}

extern "C" {

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                        unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
                        unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
                        void** kernelParams, void** extra) {
  return Enter(__func__, [&](Call& call) {
    LaunchKernel(call,
                 {gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes,
                  hStream, nullptr, 0},
                 f, kernelParams, extra);
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction f, void** kernelParams,
                          void** extra) {
  return Enter(__func__, [&](Call& call) { LaunchKernel(call, *config, f, kernelParams, extra); });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize) {
  return Enter(__func__, [&](Call& call) {
    const std::shared_ptr<Kernel> kernel = call.Own<Kernel>(func);
    const bool fits = std::cmp_less_equal(blockSize, kernel->max_threads()) &&
                      dynamicSMemSize <= kernel->max_dynamic_shared_bytes;
    call.Out(numBlocks) = fits ? static_cast<int>(BlocksPerMultiprocessor(
                                     call, *kernel->function, blockSize, dynamicSMemSize))
                               : 0;
  });
}

CUresult cuOccupancyMaxPotentialClusterSize(int* clusterSize, CUfunction func,
                                            const CUlaunchConfig* config) {
  return Enter(__func__, [&](Call& call) {
    call.Out(clusterSize) = static_cast<int>(LargestCluster(call, Outline(call, func, *config)));
  });
}

CUresult cuOccupancyMaxActiveClusters(int* numClusters, CUfunction func,
                                      const CUlaunchConfig* config) {
  return Enter(__func__, [&](Call& call) {
    const KernelRun run = Outline(call, func, *config);
    if (!run.launch.cluster) throw Error(CUDA_ERROR_INVALID_CLUSTER_SIZE);
    const uint64_t blocks = run.launch.cluster->volume();
    CheckClusters(call, run);
    call.Out(numClusters) = static_cast<int>(ResidentBlocks(call, run.launch) / blocks);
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
