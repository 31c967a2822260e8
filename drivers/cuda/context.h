// A device's primary context, as the stream driver's `Vendor`: see drivers/stream/vendor.h.

#ifndef HALYARD_DRIVERS_CUDA_CONTEXT_H_
#define HALYARD_DRIVERS_CUDA_CONTEXT_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/common/exit_gate.h"
#include "drivers/cuda/api.h"
#include "drivers/cuda/scope.h"
#include "drivers/stream/context.h"
#include "drivers/stream/vendor.h"
#include "halyard/device_info.h"
#include "halyard/driver/buffer.h"
#include "halyard/driver/commands.h"
#include "halyard/driver/executable.h"
#include "halyard/driver/thread.h"
#include "halyard/native.h"

namespace halyard::cuda {

class Context : public stream::ContextBase<Context, Api> {
 public:
  static constexpr char kNoCodeError[] = "CUDA_ERROR_NO_BINARY_FOR_GPU";
  // CUDA's own waits spin indefinitely. Waking from sleep takes a host function and a thread
  // switch, which is a small share only of a wait this long.
  static constexpr auto kSpinTime = std::chrono::milliseconds(4);
  // A stream holds about 1,024 commands before it blocks.
  static constexpr uint64_t kNonBlockingBacklog = 768;
  // The builtin kernels have to be compiled, which takes long and which a machine may not allow.
  static constexpr bool kLoadsBuiltinsLazily = true;
  static constexpr bool kQueriesStreams = true;
  static constexpr bool kCaptureCoversEvents = false;
  static constexpr bool kCopiesPeerMemory = true;
  static constexpr bool kLaunchesSeePeers = true;
  static constexpr bool kHasMemset = true;
  static constexpr bool kKernelsWriteConstants = false;
  static constexpr bool kGraphIsOneCommand = true;
  static constexpr size_t kGraphsPerQueue = 16;
  static constexpr bool kPatchesGraphs = true;
  static constexpr bool kBranchesGraphs = true;
  static constexpr bool kHasLaunchAttributes = true;
  static constexpr bool kHasSignalWords = true;
  static constexpr bool kHasRichGraphs = true;

  class Scope : ThreadScope {
   public:
    explicit Scope(const Context& context)
        : ThreadScope(context.api_, context.context_, *context.gate_) {}
  };

  static absl::StatusOr<Library> Start() { return StartLibrary(); }
  static absl::Status Describe(const Library& cu, CUdevice device, DeviceInfo& info);
  static absl::StatusOr<std::shared_ptr<const Context>> Open(const Library& cu, CUdevice device,
                                                             const DeviceInfo& info,
                                                             stream::Switches switches);

  Context(const Library& cu, CUdevice device, const DeviceInfo& info,
          const stream::Switches& switches)
      : stream::ContextBase<Context, Api>(cu, switches),
        device_(device),
        targets_(info.targets),
        compute_units_(info.compute_units) {}
  ~Context();

  static absl::StatusOr<std::unique_ptr<driver::Buffer>> Import(
      const std::shared_ptr<const Context>& context, stream::Streams& streams,
      std::span<std::byte> memory);
  bool EnableAccessTo(const Context& other) const;
  absl::StatusOr<bool> OwnsAddress(uint64_t address) const;
  NativeDevice native() const {
    return {.device = static_cast<uint64_t>(device_), .context = context_};
  }

  absl::StatusOr<Owned<Stream>> CreateStream(stream::StreamPurpose purpose) const;
  using ContextBase::Destroy;
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): a `Destroyer` calls this one.
  void Destroy(Stream stream) const;
  absl::StatusOr<bool> QueryStream(Stream stream) const {
    return api_.Query(api_.stream_query, stream);
  }
  template <void (*kFunction)(void*)>
  absl::Status LaunchHostFunction(Stream stream, void* data) const {
    return api_.Call(api_.launch_host_func, stream, kFunction, data);
  }
  // Writes `count` elements of 1, 2 or 4 bytes.
  absl::Status Memset(Stream stream, uint64_t to, uint32_t value, uint32_t width_bytes,
                      uint64_t count) const;
  absl::Status Memcpy(Stream stream, uint64_t to, uint64_t from, uint64_t size_bytes) const;
  absl::Status WriteWord(Stream stream, uint64_t address, uint64_t value) const {
    return api_.Call(api_.stream_write_value, stream, address, value,
                     CU_STREAM_WRITE_VALUE_DEFAULT);
  }
  absl::Status WaitForWord(Stream stream, uint64_t address, uint64_t value) const {
    return api_.Call(api_.stream_wait_value, stream, address, value, CU_STREAM_WAIT_VALUE_GEQ);
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it adds the attributes.
  absl::Status LaunchKernel(Stream stream, const Launch& launch) const;
  // Implements `driver::Kernel::MaxResidentWorkgroups`.
  absl::StatusOr<uint32_t> CountResident(Function function, const driver::WorkgroupShape& shape,
                                         driver::ClusterSize cluster_size) const;
  // Returns false if overlap is off, or if the code that CUDA has loaded is too old to have a wait.
  absl::StatusOr<bool> CanOverlap(Function function) const;

  absl::StatusOr<stream::LoadedModule<Context>> Load(const driver::Variant& variant) const;
  absl::StatusOr<Owned<Module>> LoadBuiltins() const;
  // Hands `image` to CUDA unchecked. An error has the compiler's log.
  absl::StatusOr<Owned<Module>> LoadModule(const char* image) const;
  absl::Status AllowSharedMemory(Function function, uint32_t dynamic_bytes) const;

  stream::GraphRules graph_rules() const { return {.max_commands = SIZE_MAX}; }
  static CUDA_KERNEL_NODE_PARAMS_v2 NodeParameters(const Launch& launch);
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it adds the attributes.
  absl::StatusOr<GraphNode> AddKernelNode(Graph graph, std::span<const GraphNode> after,
                                          const Launch& launch) const;
  absl::StatusOr<GraphNode> AddCopyNode(Graph graph, std::span<const GraphNode> after,
                                        const driver::Range& to, const driver::Range& from) const;
  absl::StatusOr<GraphNode> AddChildNode(Graph graph, std::span<const GraphNode> after,
                                         Graph child) const;
  absl::StatusOr<GraphNode> AddEmptyNode(Graph graph, std::span<const GraphNode> after) const;
  absl::Status SetKernelNode(GraphExec exec, GraphNode node, const Launch& launch) const;
  // Returns the work that `enqueue` puts on the stream that it is given, none of which runs.
  absl::StatusOr<Owned<Graph>> Capture(absl::FunctionRef<absl::Status(Stream)> enqueue) const;
  // Starts to upload `exec`, and returns the event that its first launch must wait for.
  absl::StatusOr<Owned<Event>> Upload(GraphExec exec) const;

 private:
  absl::Status Retain();
  void DrainAtExit() const;
  absl::StatusOr<stream::LoadedModule<Context>> LoadFatbin(std::span<const std::byte> file) const;
  // If `fatbin` is not empty, it holds the cubin `image`, and is what CUDA gets.
  absl::StatusOr<stream::LoadedModule<Context>> LoadImage(const driver::Format* format,
                                                          std::string image,
                                                          const std::string& fatbin = "") const;

  const CUdevice device_;
  const std::vector<std::string> targets_;
  const uint32_t compute_units_;
  CUcontext context_ = nullptr;
  mutable driver::Mutex mutex_;
  mutable std::vector<Stream> streams_ ABSL_GUARDED_BY(mutex_);
  // Once CUDA's own exit handlers have run, any CUDA call is undefined.
  std::unique_ptr<common::ExitGate> gate_;
};

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_CONTEXT_H_
