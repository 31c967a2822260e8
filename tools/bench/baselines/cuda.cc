// The workload on CUDA's driver API: launches on one stream with no events, and one graph that is
// never updated, as its kernels find their buffers through a table.

#include <array>
#include <memory>

#include "halyard/status_macros.h"
#include "tools/bench/baselines/addresses.h"
#include "tools/bench/baselines/baselines.h"
#include "tools/bench/baselines/cuda_context.h"

namespace halyard::bench {
namespace {

constexpr char kPtx[] =
#include "cuda_kernels.inc"
    ;

std::array<void*, 4> PointersTo(Arguments& arguments) {
  return {&arguments.a, &arguments.b, &arguments.sum, &arguments.terms};
}

class CudaRunner final : public Runner {
 public:
  ~CudaRunner() override {
    if (module_ == nullptr || !cu_.Enter().ok()) return;
    cu_.cuStreamSynchronize(cu_.stream());
    if (recorded_ != nullptr) cu_.cuGraphExecDestroy(recorded_);
    if (graph_ != nullptr) cu_.cuGraphDestroy(graph_);
    if (bound_table_ != 0) cu_.cuMemFree(bound_table_);
    if (memory_ != 0) cu_.cuMemFree(memory_);
    cu_.cuModuleUnload(module_);
  }

  absl::Status Open(const Hardware& hardware) { return cu_.Open(hardware.uuid); }

  absl::Status Prepare(Grid grid) override {
    grid_ = grid;
    HALYARD_RETURN_IF_ERROR(cu_.Enter());
    HALYARD_BENCH_CU(cu_, cuModuleLoadData, &module_, kPtx);
    HALYARD_BENCH_CU(cu_, cuModuleGetFunction, &add_, module_, "add");
    HALYARD_BENCH_CU(cu_, cuModuleGetFunction, &bind_table_, module_, "bind_table");

    const uint64_t table_bytes = kBuffersPerTable * grid.buffer_bytes();
    HALYARD_BENCH_CU(cu_, cuMemAlloc, &memory_, kTables * table_bytes);
    HALYARD_BENCH_CU(cu_, cuMemsetD32Async, memory_, 0, kTables * table_bytes / sizeof(uint32_t),
                     cu_.stream());
    for (uint32_t table = 0; table < kTables; ++table) {
      tables_[table] = Spaced(memory_ + table * table_bytes, grid.buffer_bytes());
    }

    HALYARD_RETURN_IF_ERROR(PrepareReplay());
    HALYARD_RETURN_IF_ERROR(Wait());
    return cu_.Leave();
  }

  absl::Status Dispatch(const Step& step) override {
    Arguments arguments = Bind(step, tables_[0]);
    return Launch(add_, grid_.workgroups, PointersTo(arguments).data());
  }

  // A graph that runs once costs more to build than its launches do.
  absl::Status RecordAndSubmit() override {
    for (uint32_t index = 0; index < kSteps; ++index) {
      HALYARD_RETURN_IF_ERROR(Dispatch(StepAt(index)));
    }
    return absl::OkStatus();
  }

  absl::Status Replay(uint32_t table) override {
    auto& [first, second, third] = tables_[table];
    void* arguments[] = {&bound_table_, &first, &second, &third};
    HALYARD_RETURN_IF_ERROR(Launch(bind_table_, 1, arguments));
    HALYARD_BENCH_CU(cu_, cuGraphLaunch, recorded_, cu_.stream());
    return absl::OkStatus();
  }

  // Under the primary context's default flags this spins, and so sees the end soonest.
  absl::Status Wait() override {
    HALYARD_RETURN_IF_ERROR(cu_.Enter());
    HALYARD_BENCH_CU(cu_, cuStreamSynchronize, cu_.stream());
    return absl::OkStatus();
  }

  // This ends a turn, so it gives the thread back as it was.
  absl::Status Read(std::span<uint32_t> words) override {
    HALYARD_RETURN_IF_ERROR(cu_.Enter());
    HALYARD_BENCH_CU(cu_, cuMemcpyDtoH, words.data(), memory_, words.size_bytes());
    return cu_.Leave();
  }

 private:
  absl::Status PrepareReplay() {
    CUfunction kernel = nullptr;
    HALYARD_BENCH_CU(cu_, cuModuleGetFunction, &kernel, module_, "add_replayed");
    HALYARD_BENCH_CU(cu_, cuMemAlloc, &bound_table_, sizeof(Addresses));
    HALYARD_BENCH_CU(cu_, cuGraphCreate, &graph_, 0);
    CUgraphNode last = nullptr;
    for (uint32_t index = 0; index < kSteps; ++index) {
      Arguments arguments = Bind(StepAt(index), Spaced(bound_table_, sizeof(CUdeviceptr)));
      std::array pointers = PointersTo(arguments);
      CUDA_KERNEL_NODE_PARAMS_v2 launch = {};
      launch.func = kernel;
      launch.gridDimX = grid_.workgroups;
      launch.gridDimY = launch.gridDimZ = 1;
      launch.blockDimX = launch.blockDimY = launch.blockDimZ = 1;
      launch.kernelParams = pointers.data();
      CUgraphNode node = nullptr;
      HALYARD_BENCH_CU(cu_, cuGraphAddKernelNode, &node, graph_, index > 0 ? &last : nullptr,
                       index > 0 ? 1 : 0, &launch);
      last = node;
    }
    HALYARD_BENCH_CU(cu_, cuGraphInstantiateWithFlags, &recorded_, graph_, 0);
    HALYARD_BENCH_CU(cu_, cuGraphUpload, recorded_, cu_.stream());
    return absl::OkStatus();
  }

  absl::Status Launch(CUfunction kernel, uint32_t workgroups, void** arguments) {
    HALYARD_RETURN_IF_ERROR(cu_.Enter());
    HALYARD_BENCH_CU(cu_, cuLaunchKernel, kernel, workgroups, 1, 1, 1, 1, 1, /*sharedMemBytes=*/0,
                     cu_.stream(), arguments, /*extra=*/nullptr);
    return absl::OkStatus();
  }

  CudaContext cu_;
  Grid grid_;
  CUmodule module_ = nullptr;
  CUfunction add_ = nullptr;
  CUfunction bind_table_ = nullptr;
  CUdeviceptr memory_ = 0;  // All the workload's buffers.
  std::array<Addresses, kTables> tables_ = {};

  CUgraph graph_ = nullptr;
  CUgraphExec recorded_ = nullptr;
  CUdeviceptr bound_table_ = 0;  // What `recorded_` finds its buffers through.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Runner>> OpenCuda(const Hardware& hardware) {
  auto runner = std::make_unique<CudaRunner>();
  HALYARD_RETURN_IF_ERROR(runner->Open(hardware));
  return runner;
}

}  // namespace halyard::bench
