#include "integrations/ggml/ops/encoder.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "integrations/ggml/log.h"
#include "integrations/ggml/ops/graph.h"
#include "integrations/ggml/ops/ops.h"
#include "integrations/ggml/ops/storage.h"

namespace halyard::ggml {
namespace {

// Successive nodes take successive scratch memory, so that they can run together, until they have
// taken this much. Starting again then keeps the scratch memory in the caches.
constexpr uint64_t kScratchCycleBytes = 256 << 10;

}  // namespace

Extent FlatGrid(uint64_t count) {
  const uint64_t rows = std::max<uint64_t>(DivideUp(count, kMaxGridSide), 1);
  return {DivideUp(count, rows), rows};
}

bool FitsScratch(const DeviceInfo& device, uint64_t size_bytes) {
  return size_bytes <= std::min({device.limits.max_allocation_bytes / 2, device.memory_bytes / 4,
                                 uint64_t{8} << 30});
}

Encoder::Encoder(Workspace& workspace, const ggml_cgraph& graph, bool one_shot)
    : workspace_(workspace),
      graph_(graph),
      recorder_(workspace.kernels.device().Record({.one_shot = one_shot,
                                                   .affinity = workspace.affinity,
                                                   .label = "ggml graph",
                                                   .infer_barriers = true,
                                                   .max_threads = workspace.info.compute_units})) {
  std::ranges::copy_if(NodesOf(graph), std::back_inserter(nodes_),
                       [](const Tensor* node) { return NeedsComputing(*node); });
}

absl::StatusOr<CommandBuffer> Encoder::Record(Workspace& workspace, const ggml_cgraph& graph,
                                              bool one_shot) {
  Encoder encoder(workspace, graph, one_shot);
  workspace.wanted_scratch_bytes = 0;
  while (const Tensor* node = encoder.Peek(0)) {
    encoder.Absorb(1);
    encoder.current_ = node;
    if (encoder.scratch_used_bytes_ >= kScratchCycleBytes) encoder.scratch_used_bytes_ = 0;
    Encode(encoder, *node);
    if (const absl::Status& error = encoder.status_; !error.ok()) {
      return absl::Status(error.code(), absl::StrCat(ggml_op_desc(node), " \"", node->name,
                                                     "\": ", error.message()));
    }
  }
  if (workspace.lacks_scratch()) return absl::ResourceExhaustedError("the scratch is too small");
  if (!one_shot) {
    Log(GGML_LOG_LEVEL_DEBUG, "recorded ", encoder.nodes_.size(), " ops for replay, as ",
        encoder.dispatch_count_, " dispatches");
  }
  return encoder.recorder_.Finish();
}

Ref Encoder::In(const Tensor* tensor) {
  return tensor == nullptr ? Ref() : ReadOnly(BytesOf(*tensor));
}

Ref Encoder::Out(const Tensor* tensor) { return tensor == nullptr ? Ref() : BytesOf(*tensor); }

Buffer Encoder::Scratch(uint64_t size_bytes) {
  const uint64_t offset_bytes = scratch_used_bytes_;
  scratch_used_bytes_ += DivideUp(size_bytes, kAllocationAlignment) * kAllocationAlignment;
  workspace_.wanted_scratch_bytes = std::max(workspace_.wanted_scratch_bytes, scratch_used_bytes_);
  return workspace_.scratch.Slice(offset_bytes, size_bytes).value_or(Buffer());
}

bool Encoder::HasKernel(Bundle bundle, std::string_view name) {
  const absl::Status status = workspace_.kernels.Find(bundle, name).status();
  if (!absl::IsNotFound(status) && !absl::IsUnimplemented(status)) Fail(status);
  return status.ok();
}

void Encoder::Dispatch(Bundle bundle, std::string_view name, Extent workgroups,
                       const ArgumentList& arguments, uint32_t shared_memory_bytes) {
  if (!status_.ok() || workspace_.lacks_scratch()) return;
  const absl::StatusOr<Kernel> kernel = workspace_.kernels.Find(bundle, name);
  if (!kernel.ok()) return Fail(kernel.status());
  ++dispatch_count_;
  recorder_.Dispatch(*kernel,
                     {.workgroups = workgroups,
                      .shared_memory_bytes = shared_memory_bytes,
                      .label = current_->name},
                     arguments);
}

const Tensor* Encoder::Peek(size_t ahead) const {
  return next_ + ahead < nodes_.size() ? nodes_[next_ + ahead] : nullptr;
}

// A node that is computed in place can also be read through the tensor that owns its memory.
bool Encoder::HasOnlyUses(const Tensor& tensor, int count) const {
  const bool is_unaliased = tensor.view_src == nullptr || IsView(tensor) ||
                            (tensor.view_src == tensor.src[0] &&
                             tensor.view_src->op != GGML_OP_NONE && HasOnlyUses(*tensor.view_src));
  return ((tensor.flags | OwnerOf(tensor).flags) & GGML_TENSOR_FLAG_OUTPUT) == 0 && is_unaliased &&
         UseCount(graph_, tensor) == count;
}

}  // namespace halyard::ggml
