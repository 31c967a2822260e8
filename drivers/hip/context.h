// One of HIP's devices, as the stream driver's `Vendor`: see drivers/stream/vendor.h.

#ifndef HALYARD_DRIVERS_HIP_CONTEXT_H_
#define HALYARD_DRIVERS_HIP_CONTEXT_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/amd/code_object.h"
#include "drivers/common/exit_gate.h"
#include "drivers/hip/api.h"
#include "drivers/stream/context.h"
#include "drivers/stream/vendor.h"
#include "halyard/device_info.h"
#include "halyard/driver/buffer.h"
#include "halyard/driver/executable.h"
#include "halyard/native.h"

namespace halyard::hip {

class Context : public stream::ContextBase<Context, Api> {
 public:
  static constexpr char kNoCodeError[] = "hipErrorNoBinaryForGpu";
  static constexpr auto kSpinTime = std::chrono::microseconds(200);
  // A hardware queue has 4,096 packets or more, and other streams may share it.
  static constexpr uint64_t kNonBlockingBacklog = 2048;
  // A GPU for which there are no builtin kernels must not open.
  static constexpr bool kLoadsBuiltinsLazily = false;
  static constexpr bool kQueriesStreams = false;
  // HIP treats a query of any of the stream's events, or a wait for one, as part of the capture.
  static constexpr bool kCaptureCoversEvents = true;
  // HIP moves a copy of a peer's memory to the null stream of the device that owns the memory.
  static constexpr bool kCopiesPeerMemory = false;
  // A launch acquires at agent scope, which leaves stale lines of a peer's memory in the cache.
  static constexpr bool kLaunchesSeePeers = false;
  // HIP's memsets are kernels too, and in 5.2 they write the wrong pattern and overrun their range.
  static constexpr bool kHasMemset = false;
  // ROCr loads all of a code object into writable memory, and HIP's own copies are kernels too.
  static constexpr bool kKernelsWriteConstants = true;
  static constexpr bool kGraphIsOneCommand = false;
  // Each graph has a stream of its own, with pinned memory.
  static constexpr size_t kGraphsPerQueue = 4;
  // Each update of a node pins more memory, and a graph with branches gets no prepared packets.
  static constexpr bool kPatchesGraphs = false;
  static constexpr bool kBranchesGraphs = false;
  // A cooperative launch needs a queue of its own and the GPU's global wave sync.
  static constexpr bool kHasLaunchAttributes = false;
  static constexpr bool kHasSignalWords = false;
  static constexpr bool kHasRichGraphs = false;

  // Makes the device current. Before version 7, HIP aborts if a module's device is not current.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Context& context_;
    const common::ExitGate::Pass pass_;
    const char* const outer_blocked_reason_;
    int outer_device_;
    hipStreamCaptureMode capture_mode_ = hipStreamCaptureModeRelaxed;
  };

  static absl::StatusOr<Library> Start() { return StartLibrary(); }
  static absl::Status Describe(const Library& hip, int device, DeviceInfo& info);
  static absl::StatusOr<std::shared_ptr<const Context>> Open(const Library& hip, int device,
                                                             const DeviceInfo& info,
                                                             stream::Switches switches);

  Context(const Library& hip, int device, const DeviceInfo& info, const stream::Switches& switches,
          std::unique_ptr<common::ExitGate> gate)
      : stream::ContextBase<Context, Api>(hip, switches),
        device_(device),
        targets_(info.targets),
        pci_address_(info.pci_address),
        gate_(std::move(gate)) {}

  static absl::StatusOr<std::unique_ptr<driver::Buffer>> Import(
      const std::shared_ptr<const Context>& context, stream::Streams& streams,
      std::span<std::byte> memory);
  bool EnableAccessTo(const Context& other) const {
    return other.device_ == device_ || EnablePeer(device_, other.device_, other.device_);
  }
  absl::StatusOr<bool> OwnsAddress(uint64_t address) const;
  NativeDevice native() const { return {.device = static_cast<uint64_t>(device_)}; }

  absl::StatusOr<Owned<Stream>> CreateStream(stream::StreamPurpose purpose) const;

  // hipLaunchHostFunc has the same implementation, but exists only from 5.3 on.
  template <void (*kFunction)(void*)>
  absl::Status LaunchHostFunction(Stream stream, void* data) const {
    const hipStreamCallback_t callback = [](Stream, hipError_t, void* given) { kFunction(given); };
    return api_.Call(api_.stream_add_callback, stream, callback, data, 0U);
  }

  absl::Status Memcpy(Stream stream, uint64_t to, uint64_t from, uint64_t size_bytes) const {
    return api_.Call(api_.memcpy_async, reinterpret_cast<void*>(to), reinterpret_cast<void*>(from),
                     size_bytes, hipMemcpyDefault, stream);
  }

  absl::StatusOr<stream::LoadedModule<Context>> Load(const driver::Variant& variant) const;
  absl::StatusOr<Owned<Module>> LoadBuiltins() const;

  // A HIP kernel may use all of the GPU's shared memory without asking.
  absl::Status AllowSharedMemory(Function /*function*/, uint32_t /*dynamic_bytes*/) const {
    return absl::OkStatus();
  }

  stream::GraphRules graph_rules() const { return api_.abi.graph_rules; }
  static hipKernelNodeParams NodeParameters(const Launch& launch);

 private:
  absl::StatusOr<amd::CodeObject> Validate(std::span<const std::byte> image) const;

  const int device_;
  const std::vector<std::string> targets_;
  const std::string pci_address_;
  const std::unique_ptr<common::ExitGate> gate_;
};

}  // namespace halyard::hip

#endif  // HALYARD_DRIVERS_HIP_CONTEXT_H_
