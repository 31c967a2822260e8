#include "drivers/hip/testing/fixture.h"

#include <stdexcept>
#include <string>
#include <vector>

#include "cts/support/bundle.h"
#include "cts_portable_kernels.h"

namespace halyard::cts {
namespace {

std::vector<std::string> WorkingCalls() {
  std::vector<std::string> names = spy::Names();
  // The last three put the core's watcher to sleep, which may happen at any moment.
  for (const char* name :
       {"hipGetDevice", "hipSetDevice", "hipThreadExchangeStreamCaptureMode", "hipEventQuery",
        "hipStreamCreateWithPriority", "hipStreamWaitEvent", "hipStreamAddCallback"}) {
    std::erase(names, name);
  }
  return names;
}

void Without(const char* name, absl::FunctionRef<void()> body) {
  const spy::Hidden hidden(name);
  body();
}

std::shared_ptr<const uint64_t> Allocate(const NativeDevice& device, size_t size_bytes) {
  const hip::Library hip = Hip();
  Must(hip.Call(hip.set_device, static_cast<int>(device.device)));
  void* const made = Must(hip.Get(hip.mem_alloc, size_bytes));
  Must(hip.Call(hip.set_device, 0));
  return {new uint64_t(reinterpret_cast<uint64_t>(made)), [hip, made](const uint64_t* address) {
            Must(hip.Call(hip.mem_free, made));
            delete address;
          }};
}

void EnqueueFill(void* stream, uint64_t address, uint32_t word) {
  const auto fill = HipFunction<decltype(&hipMemsetD32Async)>("hipMemsetD32Async");
  EXPECT_EQ(fill(reinterpret_cast<void*>(address), static_cast<int>(word), 1,
                 static_cast<hipStream_t>(stream)),
            hipSuccess);
}

}  // namespace

const VendorUnderTest kVendor = {
    .driver = "hip",
    .library = "libamdhip64.so",
    .visibility_variable = "HIP_VISIBLE_DEVICES",
    .uuids = {"35316230-3030-3030-3030-303030303030", "35316230-3030-3030-3030-303030303031"},
    .launch = "hipModuleLaunchKernel",
    .record = "hipEventRecord",
    .fill = "hipModuleLaunchKernel",
    .memcpy = "hipMemcpyAsync",
    .host_function = "hipStreamAddCallback",
    .graph_launch = "hipGraphLaunch",
    .instantiate = "hipGraphInstantiateWithFlags",
    .enable_peer = "hipDeviceEnablePeerAccess",
    .unregister = "hipHostUnregister",
    .out_of_memory = "hipErrorOutOfMemory",
    .working_calls = &WorkingCalls,
    .count_calls = &spy::Count,
    .exhaust = [](const char* name, uint64_t nth) { spy::Fail(name, nth, hipErrorOutOfMemory); },
    .pause = [](bool paused) { Simulator().pause(0, paused); },
    .without = &Without,
    .allocate = &Allocate,
    .enqueue_fill = &EnqueueFill,
};

const sim::amdgpu::Control& Simulator() {
  const sim::amdgpu::Control* control = sim::amdgpu::FindControl();
  if (control == nullptr) throw std::runtime_error("these tests need `halyard-sim amd`");
  return *control;
}

hip::Library Hip() { return Must(hip::StartLibrary()); }

Data CodeFor(const std::string& target) {
  for (const BundleEntry& entry : Unbundle(cts_portable_kernels())) {
    if (entry.id.ends_with("--" + target)) return entry.image;
  }
  throw std::runtime_error("the suite's kernels were not built for " + target);
}

}  // namespace halyard::cts
