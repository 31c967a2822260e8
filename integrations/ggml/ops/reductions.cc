// The norms, softmax, sums and pooling.

#include "integrations/ggml/kernels/reductions.h"

#include <bit>
#include <utility>

#include "ggml_reductions_kernels.h"
#include "integrations/ggml/ops/chain.h"
#include "integrations/ggml/ops/ops.h"
#include "integrations/ggml/ops/tiles.h"

namespace halyard::ggml {
namespace {

// These keep an invocation within the 65,535 turns of loops that lavapipe allows.
constexpr int64_t kMaxNormLength = 1 << 21;
constexpr int64_t kMaxPoolWindow = 1024;

bool SupportsRows(const DeviceInfo& /*device*/, const Tensor& node) {
  return IsOperand(*node.src[0]) && IsContiguousF32(node);
}

// The tensors of one dispatch of the norm kernel.
struct NormNodes {
  const Tensor* sum = nullptr;  // An ADD that gives `x`.
  const Tensor* x;
  const Tensor* weight = nullptr;
  const Tensor* bias = nullptr;
  const Tensor* y;
  float scale = 1;
};

void DispatchNorm(Encoder& encoder, const Tensor& norm, const NormNodes& nodes) {
  const Tensor* a = nodes.sum != nullptr ? nodes.sum->src[0] : nullptr;
  const Tensor* b = nodes.sum != nullptr ? nodes.sum->src[1] : nullptr;
  const NormArguments args = {
      .tiles = RowTiles(encoder, ShapeOf(*nodes.x), /*may_split=*/false),
      .addends = {OperandOf(a), OperandOf(b)},
      .x = OperandOf(nodes.x),
      .weight = OperandOf(nodes.weight),
      .bias = OperandOf(nodes.bias),
      .y = OperandOf(nodes.y),
      .norm = norm.op == GGML_OP_RMS_NORM  ? Norm::kRms
              : norm.op == GGML_OP_L2_NORM ? Norm::kL2
                                           : Norm::kLayer,
      .epsilon = Parameter<float>(norm, norm.op == GGML_OP_GROUP_NORM ? 1 : 0),
      .scale = nodes.scale};
  encoder.Dispatch(
      ggml_reductions_kernels, "norm", GridOf(args.tiles),
      {Bytes(args), encoder.In(a), encoder.In(b), encoder.Out(nodes.sum), encoder.In(nodes.x),
       encoder.In(nodes.weight), encoder.In(nodes.bias), encoder.Out(nodes.y)});
}

bool SupportsNorm(const DeviceInfo& /*device*/, const Tensor& node) {
  return IsOperand(*node.src[0]) && IsOperand(node) && node.ne[0] <= kMaxNormLength;
}

void EncodeNorm(Encoder& encoder, const Tensor& node) {
  DispatchNorm(encoder, node, {.x = node.src[0], .y = &node});
}

// Fuses a norm with the ADD before it, and with the SCALE, MUL and ADD after it. Each is optional.
bool FuseNorm(Encoder& encoder, const Tensor& first) {
  Chain chain(encoder, first);
  const Tensor* sum = first.op == GGML_OP_ADD ? &first : nullptr;
  if (sum != nullptr) {
    const Tensor* next = chain.Next(GGML_OP_RMS_NORM);
    if (next == nullptr) next = chain.Next(GGML_OP_NORM);
    if (next == nullptr || next->src[0] != sum || !Broadcasts(*sum->src[1], *sum)) return false;
    chain.Take();
  }
  const Tensor& norm = chain.last();
  NormNodes nodes = {.sum = sum, .x = norm.src[0], .y = &norm};
  nodes.scale = chain.TakeScale();
  nodes.weight = chain.TakeOperand(GGML_OP_MUL);
  nodes.bias = chain.TakeOperand(GGML_OP_ADD);
  nodes.y = &chain.last();
  if (!chain.has_grown() || !ggml_are_same_shape(nodes.y, &norm) ||
      !AllowsInPlace(*nodes.y, {nodes.x, nodes.weight, nodes.bias})) {
    return false;
  }
  if (sum != nullptr && !(AllowsInPlace(*nodes.y, {sum->src[0], sum->src[1]}) &&
                          AllowsInPlace(*sum, {nodes.weight, nodes.bias}))) {
    return false;
  }
  DispatchNorm(encoder, norm, nodes);
  chain.Absorb();
  return true;
}

// Each group of a contiguous tensor is one long row.
Shape GroupsOf(const Tensor& node) {
  const int64_t groups = Parameter<int32_t>(node, 0);
  return {node.ne[0] * node.ne[1] * node.ne[2] / groups, groups, node.ne[3], 1};
}

bool SupportsGroupNorm(const DeviceInfo& /*device*/, const Tensor& node) {
  const auto groups = Parameter<int32_t>(node, 0);
  return IsContiguousF32(*node.src[0]) && IsContiguousF32(node) && groups > 0 &&
         node.ne[2] % groups == 0 && GroupsOf(node)[0] <= kMaxNormLength;
}

void EncodeGroupNorm(Encoder& encoder, const Tensor& node) {
  const Tensor x = Reshaped(*node.src[0], GroupsOf(node));
  const Tensor y = Reshaped(node, GroupsOf(node));
  DispatchNorm(encoder, node, {.x = &x, .y = &y});
}

bool SupportsSoftmax(const DeviceInfo& device, const Tensor& node) {
  return SupportsRows(device, node) && (node.src[1] == nullptr || IsOperand(*node.src[1])) &&
         (node.src[2] == nullptr || IsContiguousF32(*node.src[2]));
}

void EncodeSoftmax(Encoder& encoder, const Tensor& node) {
  const Tensor* mask = node.src[1];
  const SoftmaxArguments args = {.tiles = RowTiles(encoder, ShapeOf(node), /*may_split=*/true),
                                 .x = OperandOf(node.src[0]),
                                 .mask = OperandOf(mask),
                                 .y = OperandOf(&node),
                                 .mask_ne2 = Divisor(LayoutOf(mask).ne[2]),
                                 .mask_ne3 = Divisor(LayoutOf(mask).ne[3]),
                                 .scale = Parameter<float>(node, 0),
                                 .alibi = Alibi(Parameter<float>(node, 1), node.ne[2])};
  const uint64_t segments = args.tiles.tiles_per_row.value;
  const Ref totals =
      segments > 1 ? encoder.Scratch(args.tiles.rows * segments * sizeof(SoftmaxTotal)) : Ref();
  encoder.Dispatch(ggml_reductions_kernels, "softmax", GridOf(args.tiles),
                   {Bytes(args), encoder.In(node.src[0]), encoder.In(mask), encoder.In(node.src[2]),
                    encoder.Out(&node), totals});
  if (segments == 1) return;
  encoder.Dispatch(ggml_reductions_kernels, "join_softmax", GridOf(args.tiles),
                   {Bytes(args), ReadOnly(totals), encoder.Out(&node)});
}

// The host adds up a row as if its elements were adjacent.
bool SupportsSum(const DeviceInfo& device, const Tensor& node) {
  return SupportsRows(device, node) && HasDenseRows(*node.src[0]);
}

// Returns new scratch memory with the sum of each segment.
Ref SumSegments(Encoder& encoder, const SumArguments& args, const Ref& x) {
  const Ref sums =
      encoder.Scratch(sizeof(float) * args.tiles.rows * args.tiles.tiles_per_row.value);
  encoder.Dispatch(ggml_reductions_kernels, "sum_segments", GridOf(args.tiles),
                   {Bytes(args), x, sums});
  return ReadOnly(sums);
}

// Sums the segments, and then their sums, until one is left for each element of the result.
void EncodeSum(Encoder& encoder, const Tensor& node) {
  Tensor x = *node.src[0];
  Ref data = encoder.In(&x);
  const float scale = node.op == GGML_OP_MEAN ? 1 / static_cast<float>(x.ne[0]) : 1;
  const int64_t rows = ggml_nelements(&node);
  while (true) {
    SumArguments args = {RowTiles(encoder, ShapeOf(x), /*may_split=*/true), OperandOf(&x)};
    const int64_t count = ggml_nrows(&x) * args.tiles.tiles_per_row.value;
    if (count == rows) {
      args.scale = scale;
      return encoder.Dispatch(ggml_reductions_kernels, "sum_segments", GridOf(args.tiles),
                              {Bytes(args), data, encoder.Out(&node)});
    }
    data = SumSegments(encoder, args, data);
    x = Reshaped(node, {count / rows, rows, 1, 1});
  }
}

void EncodeCumulativeSum(Encoder& encoder, const Tensor& node) {
  const SumArguments args = {MakeTiles(ShapeOf(node), kSegmentLength, 1, kRowWorkgroupSize),
                             OperandOf(node.src[0])};
  const Ref x = encoder.In(node.src[0]);
  const Ref sums = args.tiles.tiles_per_row.value > 1 ? SumSegments(encoder, args, x) : Ref();
  encoder.Dispatch(ggml_reductions_kernels, "cumulative_sum", GridOf(args.tiles),
                   {Bytes(args), x, sums, encoder.Out(&node)});
}

// Returns the axes across and down.
std::pair<PoolAxis, PoolAxis> PoolAxesOf(const Tensor& node) {
  const auto p = [&](size_t index) { return Parameter<int32_t>(node, index); };
  const auto width = static_cast<int32_t>(node.src[0]->ne[0]);
  const auto height = static_cast<int32_t>(node.src[0]->ne[1]);
  if (node.op == GGML_OP_POOL_1D) return {{width, p(1), p(2), p(3)}, {height, 1, 1, 0}};
  return {{width, p(1), p(3), p(5)}, {height, p(2), p(4), p(6)}};
}

bool SupportsPool(const DeviceInfo& device, const Tensor& node) {
  const auto [across, down] = PoolAxesOf(node);
  const auto op = Parameter<int32_t>(node, 0);
  return SupportsRows(device, node) && (op == GGML_OP_POOL_MAX || op == GGML_OP_POOL_AVG) &&
         int64_t{across.window} * down.window <= kMaxPoolWindow;
}

void EncodePool(Encoder& encoder, const Tensor& node) {
  const auto [across, down] = PoolAxesOf(node);
  const PoolArguments args = {
      .tiles = MapTiles(encoder, ShapeOf(node), std::max(across.window * down.window, 1)),
      .x = OperandOf(node.src[0]),
      .across = across,
      .down = down,
      .pooling = Parameter<int32_t>(node, 0) == GGML_OP_POOL_MAX ? Pooling::kMax
                 : node.op == GGML_OP_POOL_1D                    ? Pooling::kMeanOfInside
                                                                 : Pooling::kMeanOfWindow};
  encoder.Dispatch(ggml_reductions_kernels, "pool", GridOf(args.tiles),
                   {Bytes(args), encoder.In(node.src[0]), encoder.Out(&node)});
}

constexpr Op kOps[] = {
    {GGML_OP_RMS_NORM, SupportsNorm, EncodeNorm},
    {GGML_OP_NORM, SupportsNorm, EncodeNorm},
    {GGML_OP_L2_NORM, SupportsNorm, EncodeNorm},
    {GGML_OP_GROUP_NORM, SupportsGroupNorm, EncodeGroupNorm},
    {GGML_OP_SOFT_MAX, SupportsSoftmax, EncodeSoftmax},
    {GGML_OP_SUM, SupportsSum, EncodeSum},
    {GGML_OP_SUM_ROWS, SupportsRows, EncodeSum},
    {GGML_OP_MEAN, SupportsRows, EncodeSum},
    {GGML_OP_CUMSUM, SupportsRows, EncodeCumulativeSum},
    {GGML_OP_POOL_1D, SupportsPool, EncodePool},
    {GGML_OP_POOL_2D, SupportsPool, EncodePool},
};

constexpr Fusion kFusions[] = {
    {GGML_OP_ADD, FuseNorm},
    {GGML_OP_RMS_NORM, FuseNorm},
    {GGML_OP_NORM, FuseNorm},
};

}  // namespace

Family ReductionOps() { return {kOps, kFusions}; }

}  // namespace halyard::ggml
