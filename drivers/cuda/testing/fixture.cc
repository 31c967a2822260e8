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
  // The last three put the core's watcher to sleep, which may happen at any moment.
  for (const char* name : {"cuCtxGetCurrent", "cuCtxPushCurrent", "cuCtxPopCurrent",
                           "cuThreadExchangeStreamCaptureMode", "cuEventQuery", "cuStreamCreate",
                           "cuStreamWaitEvent", "cuLaunchHostFunc"}) {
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
  const auto in_context = [context = static_cast<CUcontext>(device.context)](auto body) {
    const cuda::Library cu = Must(cuda::StartLibrary());
    Must(cu.Call(cu.ctx_push_current, context));
    body(cu);
    Must(cu.Get(cu.ctx_pop_current));
  };
  uint64_t made = 0;
  in_context([&](const cuda::Library& cu) { made = Must(cu.Get(cu.mem_alloc, size_bytes)); });
  return {new uint64_t(made), [in_context](const uint64_t* address) {
            in_context([&](const cuda::Library& cu) { Must(cu.Call(cu.mem_free, *address)); });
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
};

const sim::cuda::Control& Simulator() {
  const sim::cuda::Control* control = sim::cuda::FindControl();
  if (control == nullptr) throw std::runtime_error("these tests need `halyard-sim cuda`");
  return *control;
}

}  // namespace halyard::cts
