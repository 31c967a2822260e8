#include "drivers/cuda/testing/fixture.h"

#include <stdexcept>
#include <string>
#include <vector>

#include "drivers/cuda/api.h"

namespace halyard::cts {
namespace {

std::vector<std::string> WorkingCalls() {
  std::vector<std::string> names;
  cuda::Api().ForEachSymbol([&](const auto& symbol) { names.emplace_back(symbol.name); });
  // The last six put the core's watcher to sleep, which may happen at any moment.
  for (const char* name : {"cuCtxGetCurrent", "cuCtxPushCurrent", "cuCtxPopCurrent",
                           "cuThreadExchangeStreamCaptureMode", "cuEventQuery", "cuStreamQuery",
                           "cuEventRecord", "cuStreamCreate", "cuStreamWaitEvent",
                           "cuLaunchHostFunc", "cuStreamWriteValue64", "cuStreamWaitValue64"}) {
    std::erase(names, name);
  }
  return names;
}

void Exhaust(const char* name, uint64_t nth) {
  Simulator().fail_call(name, nth, CUDA_ERROR_OUT_OF_MEMORY);
}

void Without(const char* name, absl::FunctionRef<void()> body) {
  InFreshProcess({{"HALYARD_SIM_HIDE", name}}, body);
}

std::shared_ptr<const uint64_t> Allocate(const NativeDevice& device, size_t size_bytes) {
  const ForeignScope foreign(device);
  CUdeviceptr made = 0;
  EXPECT_EQ(CudaFunction<PFN_cuMemAlloc_v3020>("cuMemAlloc_v2")(&made, size_bytes), CUDA_SUCCESS);
  return {new uint64_t(made), [device](const uint64_t* address) {
            const ForeignScope freeing(device);
            EXPECT_EQ(CudaFunction<PFN_cuMemFree_v3020>("cuMemFree_v2")(*address), CUDA_SUCCESS);
            delete address;
          }};
}

void EnqueueFill(void* stream, uint64_t address, uint32_t word) {
  const auto fill = CudaFunction<PFN_cuMemsetD32Async_v3020>("cuMemsetD32Async");
  EXPECT_EQ(fill(address, word, 1, static_cast<CUstream>(stream)), CUDA_SUCCESS);
}

}  // namespace

const VendorUnderTest kVendor = {
    .driver = "cuda",
    .library = "libcuda.so.1",
    .visibility_variable = "CUDA_VISIBLE_DEVICES",
    .uuids = {"51b00000-0000-4000-8000-000000000000", "51b00001-0000-4000-8000-000000000001"},
    .launch = "cuLaunchKernel",
    .record = "cuEventRecord",
    .fill = "cuMemsetD32Async",
    .memcpy = "cuMemcpyAsync",
    .host_function = "cuLaunchHostFunc",
    .graph_launch = "cuGraphLaunch",
    .instantiate = "cuGraphInstantiateWithFlags",
    .enable_peer = "cuCtxEnablePeerAccess",
    .unregister = "cuMemHostUnregister",
    .out_of_memory = "CUDA_ERROR_OUT_OF_MEMORY",
    .working_calls = &WorkingCalls,
    .count_calls = [](const char* name) { return Simulator().count_calls(name); },
    .exhaust = &Exhaust,
    .pause = [](bool paused) { Simulator().pause(0, paused); },
    .without = &Without,
    .allocate = &Allocate,
    .enqueue_fill = &EnqueueFill,
    .queries_streams = true,
    .write_word = "cuStreamWriteValue64",
    .graphs_per_queue = 16,
};

ForeignScope::ForeignScope(const NativeDevice& device) {
  const auto push = CudaFunction<PFN_cuCtxPushCurrent_v4000>("cuCtxPushCurrent_v2");
  EXPECT_EQ(push(static_cast<CUcontext>(device.context)), CUDA_SUCCESS);
}

ForeignScope::~ForeignScope() {
  EXPECT_EQ(CudaFunction<PFN_cuCtxPopCurrent_v4000>("cuCtxPopCurrent_v2")(nullptr), CUDA_SUCCESS);
}

void OnHopper(const char* uri, absl::FunctionRef<void(const Device&, const Queue&)> body) {
  InFreshProcess({{"HALYARD_SIM_TARGET", "sm_90"}}, [&] {
    const Device device = Must(OpenDevice(uri));
    body(device, Must(device.CreateQueue()));
  });
}

CUstreamCaptureMode CaptureMode() {
  const auto exchange = CudaFunction<PFN_cuThreadExchangeStreamCaptureMode_v10010>(
      "cuThreadExchangeStreamCaptureMode");
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  EXPECT_EQ(exchange(&mode), CUDA_SUCCESS);
  return mode;
}

const sim::cuda::Control& Simulator() {
  const sim::cuda::Control* control = sim::cuda::FindControl();
  if (control == nullptr) throw std::runtime_error("these tests need `halyard-sim cuda`");
  return *control;
}

}  // namespace halyard::cts
