// Records the nodes of a graph as dispatches.

#ifndef HALYARD_INTEGRATIONS_GGML_OPS_ENCODER_H_
#define HALYARD_INTEGRATIONS_GGML_OPS_ENCODER_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "halyard/halyard.h"
#include "integrations/ggml/ops/kernel_cache.h"
#include "integrations/ggml/ops/tensors.h"

namespace halyard::ggml {

// Every device takes so many workgroups along each axis.
inline constexpr uint64_t kMaxGridSide = 65535;

// Returns a grid of at least `count` workgroups that every device takes. See `FlatWorkgroupId`.
Extent FlatGrid(uint64_t count);

// Whether a node may take so much scratch memory, which must leave room for the host's tensors.
bool FitsScratch(const DeviceInfo& device, uint64_t size_bytes);

// What recording needs of a device, and keeps from one graph to the next.
struct Workspace {
  bool lacks_scratch() const { return wanted_scratch_bytes > scratch.size_bytes(); }

  KernelCache kernels;
  QueueAffinity affinity;
  DeviceInfo info;  // Its `compute_units` are those to fill, and never 0.
  Buffer scratch = {};
  uint64_t wanted_scratch_bytes = 0;  // By the last graph that was recorded.
};

// What an op sees while its node is recorded. Barriers are inferred from the references that each
// command is given. The encoder keeps the first error, and ignores what is recorded after it.
class Encoder {
 public:
  // If the workspace then `lacks_scratch()`, this has failed, and succeeds with more.
  static absl::StatusOr<CommandBuffer> Record(Workspace& workspace, const ggml_cgraph& graph,
                                              bool one_shot);

  const DeviceInfo& device() const { return workspace_.info; }

  // Whether a strided kernel's workgroup is one invocation, on one of `device().compute_units`.
  bool on_cpu() const { return device().kind == DeviceKind::kCpu; }

  // These return the memory from a tensor's first element to its last, or null for no tensor.
  Ref In(const Tensor* tensor);
  Ref Out(const Tensor* tensor);

  // Returns uninitialized memory, aligned as an allocation, that lasts while this node is encoded.
  Buffer Scratch(uint64_t size_bytes);

  // Whether the loaded variant of the bundle has the kernel, which may require a feature.
  bool HasKernel(Bundle bundle, std::string_view name);

  // The dispatch is labelled with the node's name.
  void Dispatch(Bundle bundle, std::string_view name, Extent workgroups,
                const ArgumentList& arguments, uint32_t shared_memory_bytes = 0);
  void Fill(const Ref& to, Scalar pattern) { recorder_.Fill(to, pattern); }
  void Copy(const Ref& to, const Ref& from) { recorder_.Copy(to, from); }

  // Returns a node that is still to be encoded, or null past the last: 0 is the one that follows
  // the current node. Views, which compute nothing, are left out.
  const Tensor* Peek(size_t ahead) const;

  // Whether `tensor` is a node of this graph that `count` others have as a source, and that the
  // host will not read. A fusion that absorbs those need not store it. A view counts as one use,
  // and has uses of its own.
  bool HasOnlyUses(const Tensor& tensor, int count = 1) const;

  // Drops the next `count` nodes of `Peek`, which the caller has computed. ggml may have given the
  // result of one the memory of an earlier one's source, so a fusion must check for `Overlap`.
  void Absorb(size_t count) { next_ += count; }

  void Fail(const absl::Status& error) { status_.Update(error); }

 private:
  Encoder(Workspace& workspace, const ggml_cgraph& graph, bool one_shot);

  Workspace& workspace_;
  const ggml_cgraph& graph_;
  Recorder recorder_;
  absl::Status status_;
  std::vector<const Tensor*> nodes_;
  size_t next_ = 0;
  uint32_t dispatch_count_ = 0;
  const Tensor* current_ = nullptr;
  uint64_t scratch_used_bytes_ = 0;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_OPS_ENCODER_H_
