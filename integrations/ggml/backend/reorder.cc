#include "integrations/ggml/backend/reorder.h"

#include <algorithm>
#include <span>

#include "integrations/ggml/ops/graph.h"

namespace halyard::ggml {
namespace {

using Place = std::span<Tensor*>::iterator;

// How far ahead a node is looked for.
constexpr ptrdiff_t kWindow = 32;

bool IsProduct(const Tensor& node) {
  return node.op == GGML_OP_MUL_MAT || node.op == GGML_OP_MUL_MAT_ID;
}

// Whether `node`, which has memory of its own, gives the same result if it runs before `earlier`.
bool CanPrecede(const Tensor& node, const Tensor& earlier) {
  return std::ranges::none_of(node.src, [&](const Tensor* source) {
    return source == &earlier ||
           (source != nullptr && !IsView(earlier) && &OwnerOf(*source) == &OwnerOf(earlier));
  });
}

// Moves to `next` the first node from there on that `is_wanted`, if it can run so early.
bool Hoist(Place next, Place end, auto is_wanted) {
  end = next + std::min(kWindow, end - next);
  const Place found = std::find_if(next, end, [&](const Tensor* node) { return is_wanted(*node); });
  if (found == end || (*found)->view_src != nullptr ||
      !std::all_of(next, found, [&](const Tensor* node) { return CanPrecede(**found, *node); })) {
    return false;
  }
  std::rotate(next, found, found + 1);
  return true;
}

}  // namespace

void Reorder(ggml_cgraph& graph) {
  // The last node stays, since programs look for their result there.
  const std::span<Tensor*> nodes = NodesOf(graph).first(std::max(graph.n_nodes - 1, 0));
  for (Place next = nodes.begin(); next != nodes.end();) {
    const Place first = next++;
    if (!IsProduct(**first)) continue;
    const auto is_sibling = [&](const Tensor& node) {
      return node.op == (*first)->op && node.src[1] == (*first)->src[1];
    };
    while (Hoist(next, nodes.end(), is_sibling)) ++next;
    for (const Tensor* product : std::span(first, next)) {
      const auto adds_bias = [&](const Tensor& node) {
        return (node.op == GGML_OP_ADD || node.op == GGML_OP_ADD_ID) && node.src[0] == product &&
               node.src[1]->op == GGML_OP_NONE;
      };
      if (Hoist(next, nodes.end(), adds_bias)) ++next;
    }
  }
}

}  // namespace halyard::ggml
