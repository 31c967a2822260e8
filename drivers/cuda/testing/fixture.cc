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

}  // namespace

const VendorUnderTest kVendor = {
    .driver = "cuda",
    .launch = "cuLaunchKernel",
    .record = "cuEventRecord",
    .memset = "cuMemsetD32Async",
    .memcpy = "cuMemcpyAsync",
    .host_function = "cuLaunchHostFunc",
    .graph_launch = "cuGraphLaunch",
    .instantiate = "cuGraphInstantiateWithFlags",
    .enable_peer = "cuCtxEnablePeerAccess",
    .out_of_memory = "CUDA_ERROR_OUT_OF_MEMORY",
    .working_calls = &WorkingCalls,
    .count_calls = [](const char* name) { return Simulator().count_calls(name); },
    .exhaust = &Exhaust,
    .pause = [](bool paused) { Simulator().pause(0, paused); },
};

const sim::cuda::Control& Simulator() {
  const sim::cuda::Control* control = sim::cuda::FindControl();
  if (control == nullptr) throw std::runtime_error("these tests need `halyard-sim cuda`");
  return *control;
}

}  // namespace halyard::cts
