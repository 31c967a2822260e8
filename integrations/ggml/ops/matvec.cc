// Divides matrix-vector products among workgroups, and dispatches them.

#include "integrations/ggml/ops/matvec.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ggml_matvec_kernels.h"
#include "integrations/ggml/kernels/matvec.h"
#include "integrations/ggml/ops/formats.h"

namespace halyard::ggml {
namespace {

constexpr int64_t kMostColumns = 8;
constexpr uint64_t kMostPerAxis = 65'535;

// This keeps the loops of a workgroup within what lavapipe allows.
constexpr uint64_t kMostTileValues = 1 << 24;

// A kernel has this much workgroup memory for its sums and its reduction, beside a staged column.
constexpr uint32_t kStaticSharedBytes = 4 << 10;

// With more than this, too few workgroups would run at a time.
constexpr uint32_t kMostSharedBytes = 64 << 10;

using Parts = std::span<const Matvec::Part* const>;

StagedLayout StagedFor(const Tensor& weights) {
  return {static_cast<uint32_t>(weights.ne[0]), !IsFloat(weights)};
}

Strides StridesOf(const Tensor* tensor) {
  const auto stride = [&](int axis) -> uint64_t {
    return tensor == nullptr || tensor->ne[axis] == 1 ? 0 : tensor->nb[axis];
  };
  return {stride(1), stride(2), stride(3)};
}

MatvecInput InputOf(const Matvec& matvec) {
  const Layout layout = LayoutOf(matvec.columns);
  return {.strides = StridesOf(matvec.columns),
          .ne1 = layout.ne[1],
          .ne2 = layout.ne[2],
          .length = layout.ne[0],
          .is_half = matvec.columns->type == GGML_TYPE_F16,
          .is_plain = HasPlainRows(*matvec.columns),
          .epsilon = matvec.epsilon};
}

// Whether a workgroup has just one column. With experts, each column has a matrix of its own.
bool TakesSingleColumns(const Matvec& matvec) {
  return matvec.ids != nullptr || matvec.columns->ne[1] == 1;
}

bool StagesInWorkgroups(const Encoder& encoder, const Matvec& matvec, const Tensor& weights) {
  const uint32_t limit_bytes =
      std::min(encoder.device().limits.max_shared_memory_bytes, kMostSharedBytes);
  return !encoder.on_cpu() && TakesSingleColumns(matvec) && HasPlainRows(*matvec.columns) &&
         StagedFor(weights).size_bytes() + kStaticSharedBytes <= limit_bytes;
}

// Chooses the tiles and the lanes of a row, for `pairs` pairs of rows in the whole dispatch.
void ChooseTiles(const Encoder& encoder, uint64_t pairs, StagedLayout layout, MatvecArguments& a) {
  const DeviceInfo& device = encoder.device();
  uint64_t most_pairs = std::min<uint64_t>(kMatvecSums, kMostTileValues / layout.length) / 2;
  if (encoder.on_cpu()) {
    const uint64_t wanted = DivideUp(pairs, 2 * device.compute_units);
    const uint64_t tiles = DivideUp(wanted, most_pairs);
    a.tile_pairs = std::clamp<uint64_t>(DivideUp(wanted, tiles), std::min<uint64_t>(16, most_pairs),
                                        most_pairs);
    return;
  }

  // Each workgroup stages the column anew, so there are only as many as keep the memory busy.
  const uint32_t units = device.kind == DeviceKind::kSoftwareGpu ? 4
                         : device.compute_units != 0             ? device.compute_units
                                                                 : 128;
  const uint64_t workgroups = 2 * units;

  // A row has lanes enough to read whole cache lines, and more if the rows are too few.
  const uint64_t steps = DivideUp(layout.length, MatvecStep(layout.is_quantized));
  const uint64_t subgroup_size = std::max(device.features.min_subgroup_size, 4U);
  uint64_t lanes = std::clamp<uint64_t>(std::bit_floor(steps / 4), 4, subgroup_size);
  lanes = std::max(lanes, std::min(std::bit_floor(workgroups * kMatvecWorkgroupSize / pairs),
                                   std::bit_ceil(steps)));
  lanes = std::min<uint64_t>(lanes, kMatvecWorkgroupSize);
  a.lane_bits = std::countr_zero(lanes);

  const uint64_t pass_pairs = kMatvecWorkgroupSize / lanes;
  most_pairs = std::min(most_pairs, kMatvecSums / 2 / DivideUp(lanes, subgroup_size));
  a.tile_pairs = std::min(DivideUp(pairs, workgroups * pass_pairs) * pass_pairs, most_pairs);
}

Buffer Stage(Encoder& encoder, const Matvec& matvec, StagedLayout layout) {
  const Layout columns = LayoutOf(matvec.columns);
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
  const Layout result = LayoutOf(parts[0]->product);
  const bool has_experts = matvec.ids != nullptr;
  const uint32_t groups = DivideUp(result.ne[1], has_experts ? 1 : kMatvecWideColumns);
  const uint32_t places = result.ne[2] * result.ne[3];
  MatvecArguments a = {};
  a.input = InputOf(matvec);
  a.weights = StridesOf(&weights);
  a.addend = StridesOf(matvec.addend);
  a.ids_stride_bytes = StridesOf(matvec.ids).nb1;
  a.expert_count = weights.ne[2];
  a.repeats2 = has_experts ? 1 : result.ne[2] / weights.ne[2];
  a.repeats3 = result.ne[3] / weights.ne[3];
  a.ne1 = result.ne[1];
  a.ne2 = result.ne[2];
  a.group_columns = DivideUp(result.ne[1], groups);
  a.is_gated = matvec.gate.has_value();
  a.gate = matvec.gate.value_or(Gate{});

  std::array<uint32_t, kMatvecParts> rows = {};
  std::array<Ref, kMatvecParts> matrices, biases, results;
  for (size_t i = 0; i < parts.size(); ++i) {
    rows[i] = parts[i]->weights().ne[1];
    matrices[i] = encoder.In(&parts[i]->weights());
    biases[i] = encoder.In(parts[i]->bias);
    results[i] = encoder.Out(parts[i]->result);
  }
  const uint64_t pairs = DivideUp(uint64_t{rows[0]} + rows[1] + rows[2], 2) * groups * places;
  const StagedLayout layout = StagedFor(weights);
  ChooseTiles(encoder, pairs, layout, a);
  const uint32_t tile_rows = (a.is_gated ? 1 : 2) * a.tile_pairs;
  a.rows0 = rows[0];
  a.rows1 = rows[1];
  a.rows2 = rows[2];
  a.first_tile1 = DivideUp(rows[0], tile_rows);
  a.first_tile2 = a.first_tile1 + (a.is_gated ? 0 : DivideUp(rows[1], tile_rows));
  const uint32_t tiles = a.first_tile2 + DivideUp(rows[2], tile_rows);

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
  if (node.ne[has_experts ? 2 : 1] > kMostColumns || node.type != GGML_TYPE_F32 ||
      !ggml_is_contiguous(&node) || !HasFormat(weights) || !HasDenseRows(weights) ||
      !HasType(columns, {GGML_TYPE_F32, GGML_TYPE_F16}) || !HasDenseRows(columns) ||
      (has_experts && !HasDenseRows(*node.src[2]))) {
    return false;
  }
  if (has_experts && columns.ne[1] != 1 && columns.ne[1] != node.ne[1]) return false;

  // From ggml 0.27 a node may forbid quantizing its columns, with a rank below that of Q8.
  constexpr int32_t kRankOfQ8 = 30;
  const auto least_rank = Parameter<int32_t>(node, 3);
  if (!IsFloat(weights) && least_rank != 0 && least_rank < kRankOfQ8) return false;

  // The bounds keep any tile within its limit, and the tiles of three parts within the grid's.
  const uint64_t length = weights.ne[0];
  const uint64_t rows = weights.ne[1];
  return length != 0 && length <= kMostTileValues / 16 && rows <= kMostPerAxis * 32 &&
         rows * length <= kMostPerAxis / 8 * kMostTileValues &&
         std::max<uint64_t>(node.ne[1], node.ne[2] * node.ne[3]) <= kMostPerAxis;
}

bool CanShareDispatch(const Tensor& a, const Tensor& b) {
  const Strides first = StridesOf(&a);
  const Strides second = StridesOf(&b);
  return a.type == b.type && a.ne[2] == b.ne[2] && a.ne[3] == b.ne[3] && first.nb1 == second.nb1 &&
         first.nb2 == second.nb2 && first.nb3 == second.nb3;
}

bool HasPlainRows(const Tensor& tensor) {
  return tensor.type == GGML_TYPE_F32 && HasDenseRows(tensor) && RowAlignment(tensor) >= 16 &&
         tensor.ne[0] % 32 == 0;
}

bool ReadsColumnsLate(const Encoder& encoder, const Matvec& matvec) {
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
