#include "integrations/ggml/backend/recordings.h"

#include <utility>

#include "integrations/ggml/ops/graph.h"

namespace halyard::ggml {
namespace {

// Past this much, which is some tens of whole models, all graphs are forgotten.
constexpr size_t kMaxSignatureBytes = 16 << 20;

// Returns all that a recording of the graph depends on.
std::string SignatureOf(const Workspace& workspace, const ggml_cgraph& graph) {
  std::string signature;
  signature.reserve(NodesOf(graph).size() * sizeof(Tensor));
  const auto add = [&](const auto&... fields) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer's own bytes are meant.
    (signature.append(reinterpret_cast<const char*>(&fields), sizeof(fields)), ...);
  };
  const auto add_tensor = [&](const Tensor& tensor) {
    add(tensor.type, tensor.ne, tensor.nb, tensor.data, OwnerOf(tensor).buffer);
  };
  add(workspace.info.compute_units);
  for (const Tensor* node : NodesOf(graph)) {
    add(node->op, node->flags, UseCount(graph, *node));
    if (IsView(*node)) continue;
    add(node->op_params);
    add_tensor(*node);
    for (const Tensor* source : node->src) {
      add(source != nullptr);
      if (source != nullptr) add_tensor(*source);
    }
  }
  return signature;
}

}  // namespace

absl::StatusOr<CommandBuffer> Recordings::Get(Workspace& workspace, const ggml_cgraph& graph) {
  const Alias alias = {graph.uid, workspace.info.compute_units};
  const auto known = by_alias_.find(alias);
  Entry* entry = known == by_alias_.end() ? nullptr : known->second;
  if (entry == nullptr) {
    if (signature_bytes_ > kMaxSignatureBytes) Clear();
    const auto [place, is_new] = by_signature_.try_emplace(SignatureOf(workspace, graph));
    entry = &place->second;
    by_alias_.erase(std::exchange(entry->alias, alias));
    if (graph.uid != 0) by_alias_[alias] = entry;
    if (is_new) {
      signature_bytes_ += place->first.size();
      return Encoder::Record(workspace, graph, /*one_shot=*/true);
    }
  }
  if (!entry->commands) {
    HALYARD_ASSIGN_OR_RETURN(entry->commands,
                             Encoder::Record(workspace, graph, /*one_shot=*/false));
  }
  return *entry->commands;
}

void Recordings::Clear() { *this = {}; }

}  // namespace halyard::ggml
