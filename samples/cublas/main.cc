// Replays cuBLAS between two Halyard kernels, as one graph: halyard-cublas [URI]
//
// A kernel writes the matrix x, cuBLAS computes y = x x, and a kernel applies ReLU to y.

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "cublas_kernels.h"  // From halyard_add_kernels().
#include "halyard/halyard.h"

namespace {

constexpr int kSide = 128;  // Of both matrices, which are column-major.
constexpr size_t kCount = size_t{kSide} * kSide;
constexpr size_t kWorkspaceBytes = 32 << 20;

using Cublas = std::unique_ptr<cublasContext, decltype(&cublasDestroy)>;

absl::Status Check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  return absl::InternalError(std::string("cuBLAS: ") + cublasGetStatusString(status));
}

// cuBLAS takes the current device's primary context, which is the one that Halyard uses.
absl::StatusOr<Cublas> OpenCublas(const halyard::DeviceInfo& info) {
  if (info.driver != "cuda") {
    return absl::InvalidArgumentError("cuBLAS needs a cuda device, not " + info.uri);
  }
  if (const cudaError_t error = cudaSetDevice(static_cast<int>(info.ordinal))) {
    return absl::UnavailableError(std::string("the CUDA runtime: ") + cudaGetErrorString(error));
  }
  cublasHandle_t handle = nullptr;
  HALYARD_RETURN_IF_ERROR(Check(cublasCreate(&handle)));
  return Cublas(handle, cublasDestroy);
}

// Only enqueues. Halyard orders the work in its queue, and keeps the buffers alive until it ends.
absl::Status Square(cublasHandle_t cublas, const halyard::NativeWork& work) {
  const auto* x = reinterpret_cast<const float*>(work.buffers[0].address);
  auto* y = reinterpret_cast<float*>(work.buffers[1].address);
  const float one = 1;
  const float zero = 0;
  HALYARD_RETURN_IF_ERROR(Check(cublasSetStream(cublas, static_cast<cudaStream_t>(work.stream))));
  // With a workspace of its own cuBLAS allocates nothing, which a captured call must not.
  const halyard::NativeBuffer& workspace = work.buffers[2];
  HALYARD_RETURN_IF_ERROR(Check(cublasSetWorkspace(
      cublas, reinterpret_cast<void*>(workspace.address), workspace.size_bytes)));
  return Check(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, kSide, kSide, kSide, &one, x, kSide, x,
                           kSide, &zero, y, kSide));
}

// The numbers are small integers, so the GPU must give exactly these.
std::vector<float> ComputeOnHost() {
  const auto x = [](int row, int column) { return (row + column * kSide) % 7 - 3; };
  std::vector<float> y;
  for (int column = 0; column < kSide; ++column) {
    for (int row = 0; row < kSide; ++row) {
      int sum = 0;
      for (int k = 0; k < kSide; ++k) sum += x(row, k) * x(k, column);
      y.push_back(static_cast<float>(std::max(sum, 0)));
    }
  }
  return y;
}

absl::Status Run(const char* uri) {
  using namespace halyard;  // NOLINT(google-build-namespaces)
  HALYARD_ASSIGN_OR_RETURN(const Device device, OpenDevice(uri));
  HALYARD_ASSIGN_OR_RETURN(const Cublas cublas, OpenCublas(device.info()));
  HALYARD_ASSIGN_OR_RETURN(const Executable program, device.LoadExecutable(cublas_kernels()));
  HALYARD_ASSIGN_OR_RETURN(const Kernel sawtooth, program.FindKernel("sawtooth"));
  HALYARD_ASSIGN_OR_RETURN(const Kernel relu, program.FindKernel("relu"));
  HALYARD_ASSIGN_OR_RETURN(const Buffer x, device.Allocate(kCount * sizeof(float)));
  HALYARD_ASSIGN_OR_RETURN(const Buffer y, device.Allocate(kCount * sizeof(float)));
  HALYARD_ASSIGN_OR_RETURN(const Queue queue, device.CreateQueue());

  const Launch each_number = {.workgroups = {kSide}, .workgroup_size = {kSide}};
  Recorder recorder = device.Record();
  recorder.Dispatch(sawtooth, each_number, {x});
  recorder.Native({ReadOnly(x), y, device.Allocate(kWorkspaceBytes)},
                  [&](const NativeWork& work) { return Square(cublas.get(), work); },
                  {.capturable = true});
  recorder.Dispatch(relu, each_number, {y});
  HALYARD_ASSIGN_OR_RETURN(const CommandBuffer commands, recorder.Finish());
  HALYARD_RETURN_IF_ERROR(queue.Execute(commands));

  std::vector<float> result(kCount);
  HALYARD_RETURN_IF_ERROR(queue.Download(std::as_writable_bytes(std::span(result)), y));
  if (result != ComputeOnHost()) return absl::InternalError("the result differs from the host's");
  std::cout << device.info().uri << ": all " << kCount << " numbers equal the host's\n";
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status = Run(argc > 1 ? argv[1] : "cuda");
  if (!status.ok()) std::cerr << "halyard-cublas: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
