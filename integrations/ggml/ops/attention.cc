// FLASH_ATTN_EXT. Its sources are the queries, keys, values, mask and sinks.
//
// Sums are always floats, which meets any precision that the node asks for. A bound on the mask's
// finite entries is only a hint, and is not needed: the kernels skip what the mask hides.

#include "integrations/ggml/kernels/attention.h"

#include <algorithm>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <utility>

#include "ggml_attention_kernels.h"
#include "integrations/ggml/ops/formats.h"
#include "integrations/ggml/ops/ops.h"

namespace halyard::ggml {
namespace {

using attention::TileShape;

// A longer split could reach lavapipe's limit on a kernel's iterations.
constexpr uint32_t kMaxSplitLength = 65536;

// Whether the kernels can read the tensor's rows in runs.
bool HasRuns(const Tensor& tensor) {
  if (tensor.ne[0] > attention::kMaxHeadSize) return false;
  if (!IsFloat(tensor)) return HasStorableBlocks(tensor);
  return HasDenseRows(tensor) && tensor.ne[0] % attention::kRun == 0 && RowAlignment(tensor) >= 16;
}

int64_t RowCount(const Tensor& q, const Tensor& k) { return q.ne[1] * (q.ne[2] / k.ne[2]); }

bool SupportsAttention(const DeviceInfo& device, const Tensor& node) {
  const Tensor& q = *node.src[0];
  const Tensor& k = *node.src[1];
  const Tensor& v = *node.src[2];
  const Tensor* mask = node.src[3];
  const Tensor* sinks = node.src[4];
  if (q.type != GGML_TYPE_F32 || !HasRuns(q) || !ggml_is_contiguous(&node)) return false;
  for (const Tensor* cache : {&k, &v}) {
    if (ggml_is_empty(cache) || !HasRuns(*cache) || cache->nb[1] > UINT32_MAX) return false;
  }
  if (v.ne[1] != k.ne[1] || v.ne[2] != k.ne[2] || v.ne[3] != k.ne[3] || q.ne[3] != k.ne[3]) {
    return false;
  }
  if (mask != nullptr && (mask->type != GGML_TYPE_F16 || !HasDenseRows(*mask) ||
                          mask->ne[0] < k.ne[1] || mask->ne[1] < q.ne[1])) {
    return false;
  }
  if (sinks != nullptr && (sinks->type != GGML_TYPE_F32 || !HasDenseRows(*sinks))) return false;
  const uint64_t needed_splits = DivideUp(k.ne[1], kMaxSplitLength);
  if (needed_splits > 1 && !FitsScratch(device, needed_splits * ggml_nbytes(&node))) return false;
  return node.src[5] == nullptr && needed_splits <= attention::kMaxSplits &&
         DivideUp(RowCount(q, k), attention::kShortTile.rows) <= kMaxGridSide &&
         std::cmp_less_equal(k.ne[2] * k.ne[3], kMaxGridSide) &&
         ggml_nrows(&node) <= UINT32_MAX / attention::kMaxSplits;
}

struct Method {
  const char* kernel;
  TileShape tile;
  bool needs_halves = false;
};

Method ChooseMethod(Encoder& encoder, const Tensor& q, const Tensor& k, const Tensor& v) {
  if (encoder.on_cpu()) return {"attend_cpu", attention::kCpuTile};

  // Expanding a quantized cache pays once many rows read it. Other floats may exceed a half's
  // range.
  const int64_t rows = RowCount(q, k);
  const DeviceInfo& device = encoder.device();
  const bool may_expand =
      rows > 32 && FitsScratch(device, 2 * (ggml_nelements(&k) + ggml_nelements(&v)));
  const auto can_be_halves = [&](const Tensor& cache) {
    return cache.type == GGML_TYPE_F16 || (!IsFloat(cache) && may_expand);
  };
  if (!can_be_halves(k) || !can_be_halves(v) || device.features.min_subgroup_size < 8) {
    return {"attend_any", attention::kShortTile};
  }
  if (rows <= attention::kTallTile.rows) {
    // One kernel waits less for its loads, and the other leaves room for a second workgroup.
    const TileShape tile = attention::kShortTile;
    const uint64_t tiles =
        DivideUp(rows, tile.rows) * DivideUp(k.ne[1], tile.positions) * k.ne[2] * k.ne[3];
    return {tiles <= device.compute_units ? "attend_short" : "attend_long", tile, true};
  }

  const int64_t size = std::max(k.ne[0], v.ne[0]);
  const char* on_units = size <= 64    ? "attend_units_64"
                         : size <= 128 ? "attend_units_128"
                                       : "attend_units_wide";
  if (PrefersMatrixUnits(device) && encoder.HasKernel(ggml_attention_kernels, on_units)) {
    return {on_units, attention::kMatrixTile, true};
  }
  return {"attend_tall", attention::kTallTile, true};
}

// Returns how many workgroups share each of the `walks`. Splitting costs a second dispatch, so a
// split must have at least a piece of the cache to itself.
uint32_t ChooseSplits(const Encoder& encoder, const Tensor& node, TileShape tile, uint64_t walks) {
  const Tensor& k = *node.src[1];
  const uint64_t positions = k.ne[1];
  const uint64_t units = encoder.device().compute_units;
  uint64_t piece = 128;
  uint64_t wanted = 1;
  if (encoder.on_cpu()) {
    // A piece takes about two microseconds, and each worker is to have as many workgroups.
    const int64_t rows = std::clamp<int64_t>(RowCount(*node.src[0], k), 4, tile.rows);
    piece = (1 << 17) / (rows * (k.ne[0] + node.ne[0]));
    if (walks < 8 * units) wanted = units / std::gcd(walks, units);
  } else if (positions > 512) {
    wanted = 2 * units / walks;
  }
  const uint64_t pieces = DivideUp(positions, std::max<uint64_t>(piece, tile.positions));
  const uint64_t pieces_each =
      DivideUp(pieces, std::clamp<uint64_t>(wanted, 1, attention::kMaxSplits));
  return std::max(DivideUp(pieces, pieces_each), DivideUp(positions, kMaxSplitLength));
}

// Returns the cache's memory and sets `layout`, after expanding it if the method needs that.
Ref PrepareCache(Encoder& encoder, const Tensor& cache, const Method& method,
                 attention::CacheLayout& layout) {
  layout = {LayoutOf(&cache), static_cast<Format>(cache.type)};
  if (!method.needs_halves || layout.format == Format::kF16) return encoder.In(&cache);
  const Buffer halves = encoder.Scratch(2 * ggml_nelements(&cache));
  const uint32_t workgroups = std::min<uint64_t>(
      DivideUp(cache.ne[0] * cache.ne[1], attention::kWorkgroupSize * attention::kRun),
      kMaxGridSide);
  encoder.Dispatch(ggml_attention_kernels, "expand_cache", {workgroups, layout.ne[2], layout.ne[3]},
                   {encoder.In(&cache), halves, Bytes(layout)});
  layout.format = Format::kF16;
  layout.nb[0] = 2;
  for (int axis = 1; axis < 4; ++axis) layout.nb[axis] = layout.nb[axis - 1] * layout.ne[axis - 1];
  return halves;
}

void EncodeAttention(Encoder& encoder, const Tensor& node) {
  const Tensor& q = *node.src[0];
  const Tensor& k = *node.src[1];
  const Tensor& v = *node.src[2];
  const auto scale = Parameter<float>(node, 0);
  const auto cap = Parameter<float>(node, 2);
  attention::Problem problem = {
      .q = LayoutOf(&q),
      .k = {},
      .v = {},
      .mask = LayoutOf(node.src[3]),
      .group_size = static_cast<uint32_t>(q.ne[2] / k.ne[2]),
      .cap_scale = cap == 0 ? 0 : scale / cap,
      .scale = std::numbers::log2e_v<float> * (cap == 0 || scale == 0 ? scale : cap),
      .alibi = Alibi(Parameter<float>(node, 1), q.ne[2]),
      .first_column = 0};
  const Method method = ChooseMethod(encoder, q, k, v);
  const Ref keys = PrepareCache(encoder, k, method, problem.k);
  const Ref values = PrepareCache(encoder, v, method, problem.v);

  const uint32_t tiles = DivideUp(RowCount(q, k), method.tile.rows);
  const uint32_t heads = k.ne[2] * k.ne[3];
  const uint32_t splits = ChooseSplits(encoder, node, method.tile, uint64_t{tiles} * heads);
  const auto attend = [&](const Ref& output, const Ref& log_sums) {
    for (; problem.first_column < v.ne[0]; problem.first_column += method.tile.columns) {
      encoder.Dispatch(ggml_attention_kernels, method.kernel, {tiles, splits, heads},
                       {encoder.In(&q), keys, values, encoder.In(node.src[3]),
                        encoder.In(node.src[4]), output, log_sums, Bytes(problem)});
    }
  };
  if (splits == 1) return attend(encoder.Out(&node), encoder.Out(nullptr));

  const uint32_t rows = ggml_nrows(&node);
  const Buffer parts = encoder.Scratch(splits * ggml_nbytes(&node));
  const Buffer log_sums = encoder.Scratch(sizeof(float) * splits * rows);
  attend(parts, log_sums);
  encoder.Dispatch(ggml_attention_kernels, "join_splits", FlatGrid(rows),
                   {parts, log_sums, encoder.Out(&node), rows, splits, problem.v.ne[0]});
}

constexpr Op kOps[] = {{GGML_OP_FLASH_ATTN_EXT, SupportsAttention, EncodeAttention}};

}  // namespace

Family AttentionOps() { return {kOps}; }

}  // namespace halyard::ggml
