// The ops of recurrent models, such as the linear attention of Qwen 3.5.

#include "integrations/ggml/kernels/recurrent.h"

#include <algorithm>
#include <array>
#include <bit>

#include "absl/strings/str_cat.h"
#include "ggml_recurrent_kernels.h"
#include "integrations/ggml/ops/chain.h"
#include "integrations/ggml/ops/ops.h"
#include "integrations/ggml/ops/tiles.h"

namespace halyard::ggml {
namespace {

// These keep an invocation within the 65,535 turns of loops that lavapipe allows.
constexpr int64_t kMaxDeltaNetTokens = 16384;
constexpr int64_t kMaxTriangleSize = 128;

bool HasF32Rows(const Tensor* tensor) {
  return tensor->type == GGML_TYPE_F32 && IsOperand(*tensor) &&
         (tensor->ne[0] == 1 || HasDenseRows(*tensor));
}

bool SupportsSsmConv(const DeviceInfo& /*device*/, const Tensor& node) {
  const int64_t taps = node.src[1]->ne[0];
  return HasF32Rows(node.src[0]) && HasF32Rows(node.src[1]) &&
         (taps == 3 || taps == 4 || taps == 9);
}

void DispatchConvolution(Encoder& encoder, const Tensor& node, const Tensor& y) {
  const uint32_t tokens = node.ne[1];
  const uint32_t run = std::min<uint32_t>(tokens, encoder.on_cpu() ? 64 : 8);
  const Shape runs = {node.ne[0], static_cast<int64_t>(DivideUp(tokens, run)), node.ne[2], 1};
  const ConvolveArguments args = {.tiles = MapTiles(encoder, runs, run + 7),
                                  .x = OperandOf(node.src[0]),
                                  .taps = OperandOf(node.src[1]),
                                  .y = OperandOf(&y),
                                  .token_count = tokens,
                                  .run_length = run,
                                  .applies_silu = &y != &node};
  encoder.Dispatch(
      ggml_recurrent_kernels, absl::StrCat("convolve_", node.src[1]->ne[0]), GridOf(args.tiles),
      {Bytes(args), encoder.In(node.src[0]), encoder.In(node.src[1]), encoder.Out(&y)});
}

void EncodeSsmConv(Encoder& encoder, const Tensor& node) {
  DispatchConvolution(encoder, node, node);
}

bool FuseConvolutionWithSilu(Encoder& encoder, const Tensor& first) {
  Chain chain(encoder, first);
  const Tensor* y = chain.TakeReader(GGML_OP_UNARY);
  if (y == nullptr || ggml_get_unary_op(y) != GGML_UNARY_OP_SILU ||
      !ggml_are_same_shape(y, &first) || Overlap(*y, *first.src[0]) || Overlap(*y, *first.src[1])) {
    return false;
  }
  DispatchConvolution(encoder, first, *y);
  chain.Absorb();
  return true;
}

bool SupportsDeltaNet(const DeviceInfo& device, const Tensor& node) {
  const auto [q, k, v, g, beta, state] =
      std::array{node.src[0], node.src[1], node.src[2], node.src[3], node.src[4], node.src[5]};
  const uint64_t size = v->ne[0];
  const auto has_pieces = [&](const Tensor* x) {
    return HasF32Rows(x) && x->ne[0] == v->ne[0] && RowAlignment(*x) >= 16;
  };
  const uint32_t lanes = device.features.min_subgroup_size;
  return std::has_single_bit(size) && size >= 16 && size <= 128 &&
         (lanes == 1 || lanes >= DeltaNetLanes(size)) && has_pieces(q) && has_pieces(k) &&
         HasF32Rows(v) && HasF32Rows(g) && (g->ne[0] == 1 || has_pieces(g)) && HasF32Rows(beta) &&
         IsContiguousF32(*state) && RowAlignment(*state) >= 16 && v->ne[1] <= UINT16_MAX &&
         v->ne[2] <= kMaxDeltaNetTokens && v->ne[3] <= UINT16_MAX;
}

// The node holds each token's output, and then the snapshots of the states.
Tensor OutputsOf(const Tensor& node) { return Reshaped(node, ShapeOf(*node.src[2])); }

Tensor SnapshotsOf(const Tensor& node) {
  const int64_t outputs = ggml_nelements(node.src[2]);
  Tensor snapshots = Reshaped(node, {ggml_nelements(&node) - outputs, 1, 1, 1});
  snapshots.data = static_cast<float*>(node.data) + outputs;
  return snapshots;
}

void DispatchDeltaNet(Encoder& encoder, const Tensor& node, const Tensor& states) {
  const auto [q, k, v, g, beta, state] =
      std::array{node.src[0], node.src[1], node.src[2], node.src[3], node.src[4], node.src[5]};
  const auto [size, heads, tokens, sequences] = ShapeOf(*v);
  const int64_t snapshot_size = size * size * heads * sequences;
  const int64_t snapshots = ggml_nelements(&states) / snapshot_size;
  const Tensor y = OutputsOf(node);

  // ggml 0.12 puts the newest snapshot last, and each initial state has room for as many.
  const bool is_newest_last = ggml_nelements(state) != snapshot_size;
  const DeltaNetArguments args = {
      .q = OperandOf(q),
      .k = OperandOf(k),
      .v = OperandOf(v),
      .g = OperandOf(g),
      .beta = OperandOf(beta),
      .q_heads = Divisor(q->ne[1]),
      .k_heads = Divisor(k->ne[1]),
      .sequences_per_q = Divisor(sequences / q->ne[3]),
      .sequences_per_k = Divisor(sequences / k->ne[3]),
      .token_count = static_cast<uint32_t>(tokens),
      .gates_each_column = g->ne[0] != 1,
      .snapshot_count = static_cast<uint32_t>(snapshots),
      .snapshot_stride = is_newest_last ? -snapshot_size : snapshot_size,
      .last_snapshot_offset = is_newest_last ? (snapshots - 1) * snapshot_size : 0,
      .initial_sequence_stride = static_cast<uint64_t>(ggml_nelements(state) / sequences)};
  encoder.Dispatch(ggml_recurrent_kernels, absl::StrCat("delta_net_", size),
                   {size / kDeltaNetRows, heads, sequences},
                   {Bytes(args), encoder.In(q), encoder.In(k), encoder.In(v), encoder.In(g),
                    encoder.In(beta), encoder.In(state), encoder.Out(&y), encoder.Out(&states)});
}

void EncodeDeltaNet(Encoder& encoder, const Tensor& node) {
  DispatchDeltaNet(encoder, node, SnapshotsOf(node));
}

// Stores the states straight into their cache, if a CPY of them follows, and then a node that reads
// the outputs alone.
bool FuseDeltaNetWithStore(Encoder& encoder, const Tensor& first) {
  const auto is_view_of = [&](const Tensor* view, const Tensor& part) {
    return view != nullptr && view->op == GGML_OP_VIEW && view->src[0] == &first &&
           view->data == part.data && ggml_is_contiguous(view) &&
           ggml_nelements(view) == ggml_nelements(&part);
  };
  const Tensor* copy = encoder.Peek(0);
  const Tensor* reader = encoder.Peek(1);
  if (reader == nullptr || copy->op != GGML_OP_CPY || !IsContiguousF32(*copy) ||
      RowAlignment(*copy) < 16 || !is_view_of(copy->src[0], SnapshotsOf(first)) ||
      !is_view_of(reader->src[0], OutputsOf(first)) || !encoder.HasOnlyUses(first, 2) ||
      !encoder.HasOnlyUses(*copy->src[0]) || Overlap(*copy, first) ||
      std::ranges::any_of(first.src,
                          [&](const Tensor* x) { return x != nullptr && Overlap(*copy, *x); })) {
    return false;
  }
  DispatchDeltaNet(encoder, first, *copy);
  encoder.Absorb(1);
  return true;
}

bool SupportsSolve(const DeviceInfo& /*device*/, const Tensor& node) {
  return IsContiguousF32(*node.src[0]) && IsContiguousF32(*node.src[1]) &&
         node.ne[1] <= kMaxTriangleSize;
}

void EncodeSolve(Encoder& encoder, const Tensor& node) {
  const uint32_t size = node.ne[1];
  const SolveArguments args = {
      MapTiles(encoder, {node.ne[0], 1, node.ne[2], node.ne[3]}, size * size),
      OperandOf(node.src[0]), OperandOf(&node), size};
  encoder.Dispatch(
      ggml_recurrent_kernels, "solve_triangle", GridOf(args.tiles),
      {Bytes(args), encoder.In(node.src[0]), encoder.In(node.src[1]), encoder.Out(&node)});
}

constexpr Op kOps[] = {
    {GGML_OP_SSM_CONV, SupportsSsmConv, EncodeSsmConv},
    {GGML_OP_GATED_DELTA_NET, SupportsDeltaNet, EncodeDeltaNet},
    {GGML_OP_SOLVE_TRI, SupportsSolve, EncodeSolve},
};

constexpr Fusion kFusions[] = {
    {GGML_OP_SSM_CONV, FuseConvolutionWithSilu},
    {GGML_OP_GATED_DELTA_NET, FuseDeltaNetWithStore},
};

}  // namespace

Family RecurrentOps() { return {kOps, kFusions}; }

}  // namespace halyard::ggml
