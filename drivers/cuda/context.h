// A device's primary context, as the stream driver's `Vendor`: see drivers/common/vendor.h.

#ifndef HALYARD_DRIVERS_CUDA_CONTEXT_H_
#define HALYARD_DRIVERS_CUDA_CONTEXT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/common/context.h"
#include "drivers/common/vendor.h"
#include "drivers/cuda/api.h"
#include "halyard/device_info.h"
#include "halyard/driver/buffer.h"
#include "halyard/driver/executable.h"
#include "halyard/native.h"

namespace halyard::cuda {

class Context : public stream::ContextBase<Context, Api> {
 public:
  static constexpr char kNoCodeError[] = "CUDA_ERROR_NO_BINARY_FOR_GPU";
  static constexpr bool kHasMemset = true;
  static constexpr bool kPatchesGraphs = true;
  static constexpr bool kBranchesGraphs = true;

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

  static absl::StatusOr<Library> Start() { return StartLibrary(); }
  static absl::Status Describe(const Library& cu, CUdevice device, DeviceInfo& info);
  static absl::StatusOr<std::shared_ptr<const Context>> Open(const Library& cu, CUdevice device,
                                                             const DeviceInfo& info);

  // Takes over a retained context.
  Context(const Library& cu, CUdevice device, CUcontext context, std::vector<std::string> targets)
      : stream::ContextBase<Context, Api>(cu),
        device_(device),
        context_(context),
        targets_(std::move(targets)) {}
  ~Context() { api_.primary_ctx_release(device_); }

  static absl::StatusOr<std::unique_ptr<driver::Buffer>> Import(
      const std::shared_ptr<const Context>& context, std::span<std::byte> memory);
  bool Reach(const Context& other) const;
  absl::StatusOr<bool> Holds(uint64_t address) const;
  NativeDevice native() const {
    return {.device = static_cast<uint64_t>(device_), .context = context_};
  }

  absl::StatusOr<Owned<Stream>> CreateStream(stream::StreamPurpose purpose) const;
  template <void (*kFunction)(void*)>
  absl::Status LaunchHostFunction(Stream stream, void* data) const {
    return api_.Call(api_.launch_host_func, stream, kFunction, data);
  }
  // Writes `count` elements of 1, 2 or 4 bytes.
  absl::Status Memset(Stream stream, uint64_t to, uint32_t value, uint32_t width_bytes,
                      uint64_t count) const;
  absl::Status Memcpy(Stream stream, uint64_t to, uint64_t from, uint64_t size_bytes) const;

  absl::StatusOr<stream::LoadedModule<Context>> Load(const driver::Variant& variant) const;
  absl::StatusOr<Owned<Module>> LoadBuiltins() const;
  absl::Status AllowSharedMemory(Function function, uint32_t dynamic_bytes) const;

  stream::GraphRules graph_rules() const { return {.max_commands = SIZE_MAX}; }
  static CUDA_KERNEL_NODE_PARAMS_v2 NodeParameters(const Launch& launch);
  absl::StatusOr<GraphNode> AddEmptyNode(Graph graph, std::span<const GraphNode> after) const;
  absl::Status SetKernelNode(GraphExec exec, GraphNode node, const Launch& launch) const;

 private:
  absl::StatusOr<stream::LoadedModule<Context>> LoadFatbin(std::span<const std::byte> file) const;
  absl::StatusOr<stream::LoadedModule<Context>> LoadImage(driver::Format format,
                                                          const std::string& image) const;
  absl::StatusOr<Owned<Module>> LoadModule(const char* image) const;

  const CUdevice device_;
  CUcontext const context_;
  const std::vector<std::string> targets_;
};

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_CONTEXT_H_
