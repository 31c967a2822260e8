#include "integrations/ggml/ops/ops.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "integrations/ggml/ops/graph.h"

namespace halyard::ggml {
namespace {

struct Ways {
  std::vector<Op> ops;
  std::vector<Fusion> fusions;
};

const Ways& WaysOf(ggml_op op) {
  static const auto* const table = [] {
    const Family families[] = {
        // The products of few columns come first: they may take a norm with them.
        MatvecOps(),
        // The matrix products take what those decline.
        MatmulOps(),
        ConvolutionOps(),
        AttentionOps(),
        CopyOps(),
        // A rope may take a norm with it, and a norm an addition.
        RopeOps(),
        ReductionOps(),
        ElementwiseOps(),
        SortingOps(),
        RecurrentOps(),
    };
    auto* ways = new std::array<Ways, GGML_OP_COUNT>;
    for (const Family& family : families) {
      for (const Op& way : family.ops) (*ways)[way.op].ops.push_back(way);
      for (const Fusion& way : family.fusions) (*ways)[way.first_op].fusions.push_back(way);
    }
    return ways;
  }();
  return (*table)[op];
}

// Kernels count elements and rows in 32 bits.
bool FitsCounters(const Tensor& node) {
  return ggml_nelements(&node) <= INT32_MAX && std::ranges::all_of(node.src, [](const Tensor* x) {
           return x == nullptr || (x->ne[0] <= INT32_MAX && ggml_nrows(x) <= INT32_MAX);
         });
}

const Op* FindOp(const DeviceInfo& device, const Tensor& node) {
  if (!FitsCounters(node)) return nullptr;
  for (const Op& way : WaysOf(node.op).ops) {
    if (way.supports(device, node)) return &way;
  }
  return nullptr;
}

}  // namespace

bool Supports(const DeviceInfo& device, const Tensor& node) {
  return IsView(node) || ggml_is_empty(&node) || FindOp(device, node) != nullptr;
}

bool PrefersMatrixUnits(const DeviceInfo& device) {
  static const char* const setting = std::getenv("GGML_HALYARD_MATRIX_UNITS");
  return device.subgroup_size >= 8 && device.subgroup_size <= 64 &&
         (setting != nullptr ? *setting != '0' : device.kind != DeviceKind::kSoftwareGpu);
}

void Encode(Encoder& encoder, const Tensor& node) {
  const Op* op = FindOp(encoder.device(), node);
  if (op == nullptr) return encoder.Fail(absl::UnimplementedError("the backend does not take it"));
  for (const Fusion& fusion : WaysOf(node.op).fusions) {
    if (fusion.encode(encoder, node)) return;
  }
  op->encode(encoder, node);
}

}  // namespace halyard::ggml
