// ARGSORT, TOP_K and ARGMAX, and the router of a mixture of experts.

#include "integrations/ggml/kernels/sorting.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ggml_sorting_kernels.h"
#include "integrations/ggml/ops/chain.h"
#include "integrations/ggml/ops/ops.h"
#include "integrations/ggml/ops/tiles.h"

namespace halyard::ggml {
namespace {

// Up to so many elements are found faster by a pass for each than by sorting. A GPU still sorts
// short rows, since a workgroup can sort several together.
constexpr int64_t kMaxSelectedOnGpu = 16;
constexpr int64_t kMaxSelectedOnCpu = 128;

// A merge takes as many runs as a key can be looked up in with about this many loads.
constexpr uint32_t kMergeLoads = 32;

constexpr int64_t kMaxExperts = 1024;

bool SupportsSort(const DeviceInfo& device, const Tensor& node) {
  // Each segment of a row keeps as many keys as are wanted, in two areas that have room to double.
  const Tensor& x = *node.src[0];
  const uint64_t segments = DivideUp(x.ne[0], kSortTileSize);
  const uint64_t keys = std::min<uint64_t>(segments * ggml_nelements(&node),
                                           segments * kSortTileSize * ggml_nrows(&x));
  return IsOperand(x) && ggml_is_contiguous(&node) &&
         (segments == 1 || FitsScratch(device, 4 * sizeof(int64_t) * keys));
}

bool IsAscending(const Tensor& node) {
  return node.op == GGML_OP_ARGSORT && Parameter<int32_t>(node, 0) == GGML_SORT_ORDER_ASC;
}

// Sorts each segment of a row into a run, and then merges the runs until one is left.
void EncodeSort(Encoder& encoder, const Tensor& node) {
  const Tensor& x = *node.src[0];
  const int64_t rows = ggml_nrows(&x);
  const uint32_t wanted = ggml_nelements(&node) / rows;
  const bool selects = !IsAscending(node) && (encoder.on_cpu() ? wanted <= kMaxSelectedOnCpu
                                                               : wanted <= kMaxSelectedOnGpu &&
                                                                     x.ne[0] > kRowWorkgroupSize);
  const uint64_t size = std::min<uint64_t>(std::bit_ceil<uint64_t>(x.ne[0]), kSortTileSize);
  const Tiles tiles = selects ? RowTiles(encoder, ShapeOf(x), /*may_split=*/true)
                              : MakeTiles(ShapeOf(x), size, 2 * kRowWorkgroupSize / size, 1);
  uint32_t runs = tiles.tiles_per_row.value;
  uint32_t stride = std::min(wanted, tiles.tile_columns);
  uint32_t last_length = std::min(stride, tiles.columns - (runs - 1) * tiles.tile_columns);

  // The keys move between two areas. Only a last run is short, so merging at most doubles them.
  const uint64_t area_bytes = 2 * sizeof(int64_t) * rows * runs * stride;
  Ref keys = runs > 1 ? encoder.Scratch(area_bytes) : Ref();
  Ref spare;
  const SortArguments args = {tiles, OperandOf(&x), stride, IsAscending(node)};
  encoder.Dispatch(ggml_sorting_kernels, selects ? "select_greatest" : "sort_segments",
                   GridOf(tiles),
                   {Bytes(args), encoder.In(&x), keys, runs > 1 ? Ref() : encoder.Out(&node)});
  for (bool has_spare = false; runs > 1; std::swap(keys, spare)) {
    const uint32_t fan_in = std::clamp<uint32_t>(kMergeLoads / std::bit_width(stride), 2, runs);
    const uint32_t merged_runs = DivideUp(runs, fan_in);
    const uint32_t merged_stride = std::min<uint64_t>(wanted, uint64_t{stride} * fan_in);
    const Shape places = {(runs - 1) * stride + last_length, rows, 1, 1};
    const MergeArguments merge = {
        .tiles = encoder.on_cpu() ? MapTiles(encoder, places, kMergeLoads)
                                  : MakeTiles(places, kMapWorkgroupSize, 1, kMapWorkgroupSize),
        .stride = Divisor(stride),
        .fan_in = Divisor(fan_in),
        .run_count = runs,
        .last_run_length = last_length,
        .merged_stride = merged_stride,
        .merged_row_length = merged_runs * merged_stride};
    const bool is_last = merged_runs == 1;
    if (!is_last && !std::exchange(has_spare, true)) spare = encoder.Scratch(area_bytes);
    encoder.Dispatch(ggml_sorting_kernels, "merge_runs", GridOf(merge.tiles),
                     {Bytes(merge), ReadOnly(keys), is_last ? Ref() : spare,
                      is_last ? encoder.Out(&node) : Ref()});
    last_length = std::min(merged_stride, (runs - 1) % fan_in * stride + last_length);
    runs = merged_runs;
    stride = merged_stride;
  }
}

bool IsPlainSoftmax(const Tensor& node) {
  return node.src[1] == nullptr && node.src[2] == nullptr && Parameter<float>(node, 0) == 1;
}

// Takes the SUM_ROWS, CLAMP and DIV that make each token's weights sum to 1, if they follow.
void TakeNormalization(Chain& chain, RouteArguments& args) {
  Chain longer = chain;
  const Tensor* sum = longer.Next(GGML_OP_SUM_ROWS);
  if (sum == nullptr || sum->src[0]->ne[0] != args.count ||
      !chain.IsPrivate(*sum->src[0], chain.last(), /*count=*/2)) {
    return;
  }
  longer.Take();
  const Tensor* clamp = longer.TakeReader(GGML_OP_CLAMP);
  const Tensor* divide = longer.Next(GGML_OP_DIV);
  if (divide == nullptr || divide->src[0] != sum->src[0] || divide->src[1] != &longer.last() ||
      !longer.IsPrivate(longer.last(), longer.last()) ||
      (clamp != nullptr && Parameter<float>(*clamp, 1) != __builtin_inff())) {
    return;
  }
  args.normalizes = 1;
  args.min_sum = clamp != nullptr ? Parameter<float>(*clamp, 0) : -__builtin_inff();
  longer.Take();
  chain = longer;
}

// Fuses an ARGSORT and the GET_ROWS of its first few, with a SOFT_MAX before or after them, a
// normalization and a SCALE.
bool FuseRouter(Encoder& encoder, const Tensor& first) {
  Chain chain(encoder, first);
  const Tensor& logits = *first.src[0];
  const bool starts_with_softmax = first.op == GGML_OP_SOFT_MAX;
  if (starts_with_softmax) {
    if (chain.Next(GGML_OP_ARGSORT) == nullptr || chain.Take()->src[0] != &first ||
        !IsPlainSoftmax(first) || !encoder.HasOnlyUses(first, 2)) {
      return false;
    }
  }
  const Tensor& order = chain.last();
  const Tensor* chosen = chain.Next(GGML_OP_GET_ROWS);
  if (chosen == nullptr || IsAscending(order) || !encoder.HasOnlyUses(order)) return false;
  const Tensor& scores = *chosen->src[0];
  const Tensor& ids = *chosen->src[1];
  const int64_t experts = logits.ne[0];
  const int64_t tokens = ggml_nrows(&logits);
  const int64_t room = encoder.on_cpu()
                           ? kRoutedPerCpuLane
                           : kRoutedPerGpuLane * encoder.device().features.min_subgroup_size;
  if (experts > kMaxExperts || ShapeOf(scores) != Shape{1, experts, tokens, 1} ||
      !IsAllOf(scores, *order.src[0]) ||
      (starts_with_softmax && (scores.src[0] != &first || !encoder.HasOnlyUses(scores))) ||
      ids.op != GGML_OP_VIEW || ids.src[0] != &order || ids.data != order.data ||
      ids.nb[1] != order.nb[1] || ids.ne[0] > std::min(experts, room)) {
    return false;
  }
  chain.Take();

  const uint32_t tile_rows =
      encoder.on_cpu() ? 16 : kMapWorkgroupSize / encoder.device().subgroup_size;
  RouteArguments args = {.tiles = MakeTiles(ShapeOf(logits), experts, tile_rows, 1),
                         .logits = OperandOf(&logits),
                         .count = static_cast<uint32_t>(ids.ne[0]),
                         .routing = starts_with_softmax ? Routing::kSoftmaxOfAll : Routing::kLogit};
  if (const Tensor* next = chain.Next(GGML_OP_SOFT_MAX);
      !starts_with_softmax && next != nullptr && IsPlainSoftmax(*next) &&
      next->ne[0] == args.count && chain.TakeReader(GGML_OP_SOFT_MAX) != nullptr) {
    args.routing = Routing::kSoftmaxOfChosen;
  }
  TakeNormalization(chain, args);
  args.scale = chain.TakeScale();
  const Tensor& weights = chain.last();
  if (!IsContiguousF32(weights) || Overlap(weights, order)) return false;
  Ref input = encoder.In(&logits);
  if (tokens > 1 && (Overlap(weights, logits) || Overlap(order, logits))) {
    const Ref copy = encoder.Scratch(ggml_nbytes(&logits));
    encoder.Copy(copy, input);
    input = ReadOnly(copy);
  }
  encoder.Dispatch(ggml_sorting_kernels, "route", GridOf(args.tiles),
                   {Bytes(args), input, encoder.Out(&order), encoder.Out(&weights)});
  chain.Absorb();
  return true;
}

constexpr Op kOps[] = {
    {GGML_OP_ARGSORT, SupportsSort, EncodeSort},
    {GGML_OP_TOP_K, SupportsSort, EncodeSort},
    {GGML_OP_ARGMAX, SupportsSort, EncodeSort},
};

constexpr Fusion kFusions[] = {{GGML_OP_SOFT_MAX, FuseRouter}, {GGML_OP_ARGSORT, FuseRouter}};

}  // namespace

Family SortingOps() { return {kOps, kFusions}; }

}  // namespace halyard::ggml
