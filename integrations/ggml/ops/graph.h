// What the backend reads from a graph.

#ifndef HALYARD_INTEGRATIONS_GGML_OPS_GRAPH_H_
#define HALYARD_INTEGRATIONS_GGML_OPS_GRAPH_H_

#include <span>

#include "integrations/ggml/ops/tensors.h"
#include "integrations/ggml/private_types.h"

namespace halyard::ggml {

inline std::span<Tensor*> NodesOf(const ggml_cgraph& graph) {
  return {graph.nodes, static_cast<size_t>(graph.n_nodes)};
}

// Whether a node only names memory, so that there is nothing to compute for it.
inline bool IsView(const Tensor& node) {
  return node.op == GGML_OP_NONE || node.op == GGML_OP_VIEW || node.op == GGML_OP_RESHAPE ||
         node.op == GGML_OP_PERMUTE || node.op == GGML_OP_TRANSPOSE;
}

inline bool NeedsComputing(const Tensor& node) {
  return !IsView(node) && !ggml_is_empty(&node) && (node.flags & GGML_TENSOR_FLAG_COMPUTE) != 0;
}

// Returns the tensor that owns the memory of `tensor`.
inline const Tensor& OwnerOf(const Tensor& tensor) {
  return *(tensor.view_src != nullptr ? tensor.view_src : &tensor);
}

// Returns how many nodes have `tensor` as a source, or -1 if the graph does not say. The count is
// of the whole graph, of which this one may be a split.
inline int UseCount(const ggml_cgraph& graph, const Tensor& tensor) {
  const auto& set = graph.visited_hash_set;
  for (size_t probe = 0; graph.use_counts != nullptr && probe < set.size; ++probe) {
    const size_t slot = (reinterpret_cast<uintptr_t>(&tensor) / 16 + probe) % set.size;
    if ((set.used[slot / 32] >> slot % 32 & 1) == 0) break;
    if (set.keys[slot] == &tensor) return graph.use_counts[slot];
  }
  return -1;
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_OPS_GRAPH_H_
