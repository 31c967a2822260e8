// Divides matrix-vector products among workgroups, and dispatches them.

#include "integrations/ggml/ops/matvec.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ggml-backend.h"
#include "ggml_matvec_kernels.h"
#include "integrations/ggml/kernels/matvec.h"
#include "integrations/ggml/ops/formats.h"

namespace halyard::ggml {
namespace {

constexpr int64_t kMaxColumns = 8;

// This keeps the loops of a workgroup within what lavapipe allows.
constexpr uint64_t kMaxTileValues = 1 << 24;

// A kernel has this much workgroup memory for its sums and its reduction, beside a staged column.
constexpr uint32_t kStaticSharedBytes = 4 << 10;

// With more than this, too few workgroups would run at a time.
constexpr uint32_t kMaxSharedBytes = 64 << 10;

using Parts = std::span<const Matvec::Part* const>;

StagedLayout StagedFor(const Tensor& weights) {
  return {static_cast<uint32_t>(weights.ne[0]), !IsFloat(weights)};
}

Strides StridesOf(const Layout& layout) {
  const auto stride = [&](int axis) { return layout.ne[axis] == 1 ? 0 : layout.nb[axis]; };
  return {stride(1), stride(2), stride(3)};
}

// Returns the layout of the columns, a result or the addend. Single columns that share their
// matrices along axis 2, as sequences do in a recurrent model, are moved to axis 1.
Layout ColumnLayout(const Matvec& matvec, const Tensor* tensor) {
  Layout layout = LayoutOf(tensor);
  if (matvec.ids == nullptr && matvec.columns->ne[1] == 1 &&
      std::ranges::all_of(matvec.parts, [](auto& part) { return part.weights().ne[2] == 1; })) {
    std::swap(layout.ne[1], layout.ne[2]);
    std::swap(layout.nb[1], layout.nb[2]);
  }
  return layout;
}

MatvecInput InputOf(const Matvec& matvec) {
  const Layout layout = ColumnLayout(matvec, matvec.columns);
  return {.strides = StridesOf(layout),
          .ne1 = layout.ne[1],
          .ne2 = layout.ne[2],
          .length = layout.ne[0],
          .is_half = matvec.columns->type == GGML_TYPE_F16,
          .is_plain = HasPlainRows(*matvec.columns),
          .epsilon = matvec.epsilon};
}

// Whether a workgroup has just one column. With experts, each column has a matrix of its own.
bool TakesSingleColumns(const Matvec& matvec) {
  return matvec.ids != nullptr || ColumnLayout(matvec, matvec.columns).ne[1] == 1;
}

bool StagesInWorkgroups(const Encoder& encoder, const Matvec& matvec, const Tensor& weights) {
  const uint32_t limit_bytes =
      std::min(encoder.device().limits.max_shared_memory_bytes, kMaxSharedBytes);
  return !encoder.on_cpu() && TakesSingleColumns(matvec) && HasPlainRows(*matvec.columns) &&
         StagedFor(weights).size_bytes() + kStaticSharedBytes <= limit_bytes;
}

// How a dispatch is divided, in pairs of rows.
struct Tiling {
  uint64_t best_pairs;  // A tile has about so many,
  uint64_t max_pairs;   // and no more than these.
  uint64_t lanes = 1;   // So many invocations share a pair.
};

// A CPU's worker loses time at the start of each tile, until its prefetching is ahead. So each gets
// one tile, unless there is enough for several large ones, which then balance the load.
Tiling TileForCpu(const DeviceInfo& device, uint64_t pairs, uint64_t max_pairs, uint64_t length) {
  constexpr uint64_t kMinPairs = 16;
  constexpr uint64_t kLargeValues = 1 << 20;
  const uint64_t share = DivideUp(pairs, device.compute_units);
  const uint64_t tiles = DivideUp(share, std::min(max_pairs, DivideUp(kLargeValues, 2 * length)));
  return {std::max(DivideUp(share, tiles), kMinPairs), max_pairs};
}

Tiling TileForGpu(const DeviceInfo& device, uint64_t pairs, uint64_t max_pairs, uint64_t steps) {
  // Each workgroup stages the column anew, so there are only as many as keep the memory busy.
  const uint64_t workgroups = 2 * uint64_t{device.compute_units};

  // A row has lanes enough to read whole cache lines, and more if the rows are too few.
  const uint64_t subgroup_size = device.features.min_subgroup_size;
  const uint64_t for_lines = std::clamp<uint64_t>(std::bit_floor(steps / 4), 4, subgroup_size);
  const uint64_t for_device = std::min({std::bit_floor(workgroups * kMatvecWorkgroupSize / pairs),
                                        std::bit_ceil(steps), uint64_t{kMatvecWorkgroupSize}});
  const uint64_t lanes = std::max(for_lines, for_device);

  const uint64_t pass_pairs = kMatvecWorkgroupSize / lanes;
  const uint64_t tile_pairs =
      std::min({DivideUp(pairs, workgroups * pass_pairs) * pass_pairs,
                kMatvecSums / 2 / DivideUp(lanes, subgroup_size), max_pairs});
  return {tile_pairs, tile_pairs, lanes};
}

// Sets the tiles and the lanes of `a`, which has the parts' rows, and returns the tiles of all
// parts. The grid has `repeats` workgroups for each tile.
uint32_t ChooseTiles(const Encoder& encoder, StagedLayout layout, uint64_t repeats,
                     MatvecArguments& a) {
  uint64_t rows = 0;
  for (const MatvecPart& part : a.parts) rows += part.rows;
  const uint64_t rows_per_pair = a.is_gated ? 1 : 2;
  const uint64_t pairs = DivideUp(rows, rows_per_pair) * repeats;
  const uint64_t max_pairs = std::min<uint64_t>(kMatvecSums, kMaxTileValues / layout.length) / 2;
  const uint64_t steps = DivideUp(layout.length, MatvecStep(layout.is_quantized));
  const Tiling tiling = encoder.on_cpu()
                            ? TileForCpu(encoder.device(), pairs, max_pairs, layout.length)
                            : TileForGpu(encoder.device(), pairs, max_pairs, steps);
  a.lane_bits = std::countr_zero(tiling.lanes);
  uint32_t tiles = 0;
  for (MatvecPart& part : a.parts) {
    part.first_tile = tiles;
    if (part.rows == 0) continue;
    const uint64_t best_rows = rows_per_pair * tiling.best_pairs;
    const uint64_t count = std::max((part.rows + best_rows / 2) / best_rows,
                                    DivideUp(part.rows, rows_per_pair * tiling.max_pairs));
    part.tile_rows = DivideUp(part.rows, count);
    tiles += DivideUp(part.rows, part.tile_rows);
  }
  return tiles;
}

Buffer Stage(Encoder& encoder, const Matvec& matvec, StagedLayout layout) {
  const Layout columns = ColumnLayout(matvec, matvec.columns);
  Buffer staged = encoder.Scratch(uint64_t{layout.size_bytes()} * columns.row_count());
  encoder.Dispatch(
      ggml_matvec_kernels, layout.is_quantized ? "stage_bytes" : "stage_floats",
      {columns.ne[1], 1, columns.ne[2] * columns.ne[3]},
      {encoder.In(matvec.columns), encoder.In(matvec.gain), staged, Bytes(InputOf(matvec))});
  return staged;
}

// Without `staged`, each workgroup stages its column.
void DispatchParts(Encoder& encoder, const Matvec& matvec, Parts parts, const Buffer* staged) {
  const Tensor& weights = parts[0]->weights();
  const Layout matrix = LayoutOf(&weights);
  const Layout result = ColumnLayout(matvec, parts[0]->product);
  const bool has_experts = matvec.ids != nullptr;
  const uint32_t groups = DivideUp(result.ne[1], has_experts ? 1 : kMatvecWideColumns);
  const uint32_t places = result.ne[2] * result.ne[3];
  MatvecArguments a = {.input = InputOf(matvec),
                       .weights = StridesOf(matrix),
                       .addend = StridesOf(ColumnLayout(matvec, matvec.addend)),
                       .ids_stride_bytes = LayoutOf(matvec.ids).nb[1],
                       .expert_count = matrix.ne[2],
                       .repeats2 = has_experts ? 1 : result.ne[2] / matrix.ne[2],
                       .repeats3 = result.ne[3] / matrix.ne[3],
                       .ne1 = result.ne[1],
                       .ne2 = result.ne[2],
                       .parts = {},
                       .group_columns = static_cast<uint32_t>(DivideUp(result.ne[1], groups)),
                       .lane_bits = 0,
                       .is_gated = matvec.gate.has_value(),
                       .gate = matvec.gate.value_or(Gate{}),
                       .has_true_weights = !has_experts};
  std::array<Ref, kMatvecParts> matrices, biases, results;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i]->result != nullptr) a.parts[i].rows = parts[i]->weights().ne[1];
    matrices[i] = encoder.In(&parts[i]->weights());
    ggml_backend_buffer_t home = parts[i]->weights().buffer;
    a.has_true_weights &=
        home != nullptr && ggml_backend_buffer_get_usage(home) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS;
    biases[i] = encoder.In(parts[i]->bias);
    results[i] = encoder.Out(parts[i]->result);
  }
  const StagedLayout layout = StagedFor(weights);
  const uint32_t tiles = ChooseTiles(encoder, layout, uint64_t{groups} * places, a);

  const bool is_single = encoder.on_cpu() ? TakesSingleColumns(matvec) : staged == nullptr;
  encoder.Dispatch(ggml_matvec_kernels,
                   absl::StrCat("matvec_", is_single ? "one_" : "wide_", TypeName(weights)),
                   {groups, tiles, places},
                   {staged != nullptr ? ReadOnly(*staged) : encoder.In(matvec.columns),
                    encoder.In(staged != nullptr ? nullptr : matvec.gain), encoder.In(matvec.ids),
                    encoder.In(matvec.addend), matrices[0], biases[0], results[0], matrices[1],
                    biases[1], results[1], matrices[2], biases[2], results[2], Bytes(a)},
                   staged != nullptr ? 0 : layout.size_bytes());
}

}  // namespace

bool SupportsMatvec(const DeviceInfo& /*device*/, const Tensor& node) {
  const Tensor& weights = *node.src[0];
  const Tensor& columns = *node.src[1];
  const bool has_experts = node.op == GGML_OP_MUL_MAT_ID;
  if (node.ne[has_experts ? 2 : 1] > kMaxColumns || node.type != GGML_TYPE_F32 ||
      !ggml_is_contiguous(&node) || !HasFormat(weights) || !HasDenseRows(weights) ||
      !HasType(columns, {GGML_TYPE_F32, GGML_TYPE_F16}) || !HasDenseRows(columns) ||
      (has_experts && !HasDenseRows(*node.src[2]))) {
    return false;
  }
  if (has_experts && columns.ne[1] != 1 && columns.ne[1] != node.ne[1]) return false;
  if (!IsFloat(weights) && InputPrecisionOf(node) != InputPrecision::kBytes) return false;

  // The bounds keep any tile within its limit, and the tiles of three parts within the grid's.
  const uint64_t length = weights.ne[0];
  const uint64_t rows = weights.ne[1];
  return length != 0 && length <= kMaxTileValues / 16 && rows <= kMaxGridSide * 32 &&
         rows * length <= kMaxGridSide / 8 * kMaxTileValues &&
         std::max<uint64_t>(node.ne[1], node.ne[2] * node.ne[3]) <= kMaxGridSide;
}

bool CanShareDispatch(const Tensor& a, const Tensor& b) {
  const Strides first = StridesOf(LayoutOf(&a));
  const Strides second = StridesOf(LayoutOf(&b));
  return a.type == b.type && a.ne[2] == b.ne[2] && a.ne[3] == b.ne[3] && first.nb1 == second.nb1 &&
         first.nb2 == second.nb2 && first.nb3 == second.nb3;
}

bool HasPlainRows(const Tensor& tensor) {
  return tensor.type == GGML_TYPE_F32 && HasDenseRows(tensor) && RowAlignment(tensor) >= 16 &&
         tensor.ne[0] % 32 == 0;
}

bool WorkgroupsReadColumns(const Encoder& encoder, const Matvec& matvec) {
  return std::ranges::any_of(matvec.parts, [&](const Matvec::Part& part) {
    return StagesInWorkgroups(encoder, matvec, part.weights());
  });
}

void EncodeMatvec(Encoder& encoder, const Matvec& matvec) {
  std::vector<std::vector<const Matvec::Part*>> dispatches;
  std::array<std::optional<Buffer>, 2> staged;  // As floats, and as bytes.
  for (const Matvec::Part& part : matvec.parts) {
    const StagedLayout layout = StagedFor(part.weights());
    if (!staged[layout.is_quantized] && !StagesInWorkgroups(encoder, matvec, part.weights())) {
      staged[layout.is_quantized] = Stage(encoder, matvec, layout);
    }
    const auto shared = std::ranges::find_if(dispatches, [&](Parts parts) {
      return parts.size() < kMatvecParts && CanShareDispatch(parts[0]->weights(), part.weights());
    });
    (shared != dispatches.end() ? *shared : dispatches.emplace_back()).push_back(&part);
  }
  for (const Parts parts : dispatches) {
    const std::optional<Buffer>& columns = staged[!IsFloat(parts[0]->weights())];
    DispatchParts(encoder, matvec, parts, columns ? &*columns : nullptr);
  }
}

}  // namespace halyard::ggml
