// A device's primary context, as the stream driver's `Vendor`: see drivers/common/vendor.h.

#ifndef HALYARD_DRIVERS_CUDA_CONTEXT_H_
#define HALYARD_DRIVERS_CUDA_CONTEXT_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/common/vendor.h"
#include "drivers/cuda/library.h"
#include "halyard/device_info.h"
#include "halyard/driver/executable.h"

namespace halyard::cuda {

class Context {
 public:
  using Stream = CUstream;
  using Event = CUevent;
  using Module = CUmodule;
  using Function = CUfunction;
  using Graph = CUgraph;
  using GraphNode = CUgraphNode;
  using GraphExec = CUgraphExec;
  using DeviceMemory = struct DeviceBytes*;
  using HostMemory = struct HostBytes*;

  template <typename Handle>
  using Owned = stream::Owned<Context, Handle>;
  using Launch = stream::KernelLaunch<Function>;

  static constexpr char kNoCodeError[] = "CUDA_ERROR_NO_BINARY_FOR_GPU";

  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Library& cu_;
    bool pushed_ = false;
    // In the default mode, a query or an allocation would spoil another thread's stream capture.
    CUstreamCaptureMode capture_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  };

  static absl::StatusOr<std::shared_ptr<const Context>> Retain(const Library& library,
                                                               const DeviceInfo& info);

  // Takes over a retained context.
  Context(const Library& library, CUdevice device, CUcontext context,
          std::vector<std::string> targets)
      : cu_(library), device_(device), context_(context), targets_(std::move(targets)) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { cu_.primary_ctx_release(device_); }

  // These fail only once the context is lost, and its objects then go with it.
  void Destroy(Stream stream) const { cu_.stream_destroy(stream); }
  void Destroy(Event event) const { cu_.event_destroy(event); }
  void Destroy(Module module) const { cu_.module_unload(module); }
  void Destroy(Graph graph) const { cu_.graph_destroy(graph); }
  void Destroy(GraphExec exec) const { cu_.graph_exec_destroy(exec); }
  void Destroy(DeviceMemory memory) const { cu_.mem_free(reinterpret_cast<CUdeviceptr>(memory)); }
  void Destroy(HostMemory memory) const { cu_.mem_free_host(memory); }
  void Unregister(uint64_t address) const {
    cu_.mem_host_unregister(reinterpret_cast<void*>(address));
  }

  absl::StatusOr<Owned<DeviceMemory>> AllocateDevice(uint64_t size_bytes) const;
  absl::StatusOr<Owned<HostMemory>> AllocateHost(uint64_t size_bytes) const;
  // Pins whole pages, for every device.
  absl::Status Register(uint64_t address, uint64_t size_bytes) const;
  // The end of the pinned range that holds the address, or 0.
  absl::StatusOr<uint64_t> PinnedEnd(uint64_t address) const;

  absl::StatusOr<Owned<Stream>> CreateStream() const;
  absl::Status Synchronize(Stream stream) const;
  absl::Status WaitEvent(Stream stream, Event event) const;
  absl::Status LaunchKernel(Stream stream, const Launch& launch) const;
  absl::Status LaunchHostFunction(Stream stream, void (*function)(void*), void* data) const;
  // Writes `count` elements of 1, 2 or 4 bytes.
  absl::Status Memset(Stream stream, uint64_t to, uint32_t value, uint32_t width_bytes,
                      uint64_t count) const;
  absl::Status Memcpy(Stream stream, uint64_t to, uint64_t from, uint64_t size_bytes) const;

  absl::StatusOr<Owned<Event>> CreateEvent() const;
  absl::Status RecordEvent(Event event, Stream stream) const;
  absl::StatusOr<bool> QueryEvent(Event event) const;

  absl::StatusOr<stream::LoadedModule<Context>> Load(const driver::Variant& variant) const;
  absl::StatusOr<Owned<Module>> LoadBuiltins() const;
  absl::StatusOr<Function> FindFunction(Module module, const char* name) const;
  absl::StatusOr<uint64_t> FindGlobal(Module module, const GlobalInfo& global) const;
  absl::StatusOr<stream::FunctionLimits> Limits(Function function) const;
  absl::Status AllowSharedMemory(Function function, uint32_t dynamic_bytes) const;

  bool has_graphs() const { return cu_.has_graphs(); }
  absl::StatusOr<Owned<Graph>> CreateGraph() const;
  absl::StatusOr<GraphNode> AddKernelNode(Graph graph, std::span<const GraphNode> after,
                                          const Launch& launch) const;
  absl::StatusOr<GraphNode> AddEmptyNode(Graph graph, std::span<const GraphNode> after) const;
  absl::StatusOr<Owned<GraphExec>> Instantiate(Graph graph) const;
  absl::Status SetKernelNode(GraphExec exec, GraphNode node, const Launch& launch) const;
  absl::Status LaunchGraph(GraphExec exec, Stream stream) const;

 private:
  template <typename Handle>
  Owned<Handle> Own(Handle handle) const {
    return {handle, {this}};
  }

  absl::StatusOr<stream::LoadedModule<Context>> LoadFatbin(std::span<const std::byte> file) const;
  absl::StatusOr<stream::LoadedModule<Context>> LoadImage(driver::Format format,
                                                          const std::string& image) const;
  absl::StatusOr<Owned<Module>> LoadModule(const char* image) const;

  const Library cu_;
  const CUdevice device_;
  CUcontext const context_;
  const std::vector<std::string> targets_;
};

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_CONTEXT_H_
