#include "integrations/ggml/backend/reorder.h"

#include <algorithm>
#include <span>

#include "integrations/ggml/ops/graph.h"

namespace halyard::ggml {
namespace {

// How many nodes after a product another of the same input is looked for.
constexpr size_t kWindow = 32;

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

}  // namespace

void Reorder(ggml_cgraph& graph) {
  const std::span<Tensor*> nodes = NodesOf(graph);
  for (auto product = nodes.begin(); product != nodes.end(); ++product) {
    if (!IsProduct(**product)) continue;
    const auto next = product + 1;
    const auto end = next + std::min<ptrdiff_t>(kWindow, nodes.end() - next);
    const auto sibling = std::find_if(next, end, [&](const Tensor* node) {
      return node->op == (*product)->op && node->src[1] == (*product)->src[1];
    });
    if (sibling != end && std::all_of(next, sibling, [&](const Tensor* earlier) {
          return CanPrecede(**sibling, *earlier);
        })) {
      std::rotate(next, sibling, sibling + 1);
    }
  }
}

}  // namespace halyard::ggml
