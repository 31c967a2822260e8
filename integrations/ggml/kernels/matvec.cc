// Products of matrices with a few columns, which are bound by reading the matrices.

#include "integrations/ggml/kernels/matvec.h"

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/activations.h"
#include "integrations/ggml/kernels/formats.h"
#include "integrations/ggml/kernels/matvec_dot.h"
#include "integrations/ggml/kernels/matvec_stage.h"
#include "integrations/ggml/kernels/workgroup.h"

using namespace halyard::ggml;

// The grid has a workgroup for each column, and its z counts both outer axes.
template <bool IsQuantized>
HALYARD_STRIDED_TEMPLATE(kMatvecWorkgroupSize, stage, const char* columns, const float* gain,
                         char* staged, MatvecInput input) {
  hk::AwaitEarlierWork();
  const hk::Uint3 id = hk::WorkgroupId();
  const uint64_t column = uint64_t{id.z} * input.ne1 + id.x;
  StageColumn<IsQuantized>(
      columns + input.strides.OffsetOf({id.x, id.z % input.ne2, id.z / input.ne2}), gain, input,
      staged + column * StagedLayout{input.length, IsQuantized}.size_bytes());
}

HALYARD_INSTANTIATE_TABLE(stage, ((floats, false), (bytes, true)));

namespace {

// The rows of a workgroup. Pair `i` is row `i` of `upper` and of `lower`, so that a CPU reads two
// runs of memory from start to end. A row past `last_lower` is replaced by that one.
struct Tile {
  const char* upper;
  const char* lower;
  uint64_t row_bytes;
  uint32_t pairs;
  uint32_t last_lower;
};

// Pairs the first half of `count` rows with the second.
HALYARD_GGML_INLINE Tile Halves(const char* rows, uint64_t row_bytes, uint32_t count) {
  const uint32_t pairs = (count + 1) / 2;
  if (count == 1) return {rows, rows, row_bytes, 1, 0};
  return {rows, rows + pairs * row_bytes, row_bytes, pairs, count / 2 - 1};
}

// Starts loading the tile, so that memory is busy while earlier work ends and the column is staged.
HALYARD_GGML_INLINE void PrefetchTile(const Tile& tile) {
  constexpr uint64_t kMaxBytes = 48 << 10;
  constexpr uint32_t kLineBytes = 128;
  const uint32_t end = hk::Min((tile.last_lower + 1) * tile.row_bytes, kMaxBytes);
  const uint32_t half = hk::WorkgroupSize().x / 2;
  const char* rows = hk::LocalId().x < half ? tile.upper : tile.lower;
#pragma GCC unroll 1
  for (uint32_t byte = hk::LocalId().x % half * kLineBytes; byte < end; byte += half * kLineBytes) {
    hk::Prefetch(rows + byte);
  }
}

// Leaves the sums of the upper rows in `sums`, and then those of the lower rows. Where several
// subgroups share a pair, each has such a list of its own. Returns how many lists there are.
template <typename T, uint32_t Columns>
HALYARD_GGML_INLINE uint32_t MultiplyTile(const Tile& tile, const char* staged,
                                          uint32_t column_count, const MatvecArguments& a,
                                          float (*sums)[kMatvecSums]) {
  const uint32_t lane_bits = kIsCpu ? 0 : a.lane_bits;
  const uint32_t lanes = 1 << lane_bits;
  const uint32_t subgroup_start = hk::SubgroupId() * hk::SubgroupSize();
  const uint32_t me = subgroup_start + hk::LaneId();
  const uint32_t lane = me & (lanes - 1);
  const uint32_t list = lane / hk::SubgroupSize();
  const uint32_t neighbours = hk::Min(lanes, hk::SubgroupSize());
#pragma GCC unroll 1
  for (uint32_t start = subgroup_start >> lane_bits; start < tile.pairs;
       start += hk::WorkgroupSize().x >> lane_bits) {
    const uint32_t pair = start + (hk::LaneId() >> lane_bits);
    RowPair<T, Columns> rows(
        reinterpret_cast<const T*>(tile.upper + hk::Min(pair, tile.pairs - 1) * tile.row_bytes),
        reinterpret_cast<const T*>(tile.lower + hk::Min(pair, tile.last_lower) * tile.row_bytes),
        staged, column_count, a.input.length);
    rows.Multiply(lane, lanes);
    float totals[2 * Columns];
#pragma GCC unroll 8
    for (uint32_t i = 0; i < 2 * Columns; ++i) totals[i] = rows.Sum(i % 2, i / 2);
#pragma GCC unroll 1
    for (uint32_t mask = neighbours / 2; mask > 0; mask /= 2) {
      HALYARD_UNROLL
      for (float& total : totals) total += hk::ShuffleXor(total, mask);
    }
    if ((lane & (neighbours - 1)) != 0 || pair >= tile.pairs) continue;
#pragma GCC unroll 8
    for (uint32_t i = 0; i < 2 * Columns; ++i) {
      sums[i / 2][(2 * list + i % 2) * tile.pairs + pair] = totals[i];
    }
  }
  return lanes / neighbours;
}

}  // namespace

// With one column on a GPU, each workgroup stages it in dynamic workgroup memory, which saves a
// launch. Otherwise `columns` is what `stage` wrote. `ids` are the experts, if there are any.
template <uint32_t Columns, typename T>
HALYARD_STRIDED_TEMPLATE(kMatvecWorkgroupSize, matvec, const char* columns, const float* gain,
                         const char* ids, const float* addend, const char* weights0,
                         const float* bias0, float* out0, const char* weights1, const float* bias1,
                         float* out1, const char* weights2, const float* bias2, float* out2,
                         MatvecArguments a) {
  HALYARD_SHARED float sums[Columns][kMatvecSums];
  const hk::Uint3 id = hk::WorkgroupId();
  RowIndex place = {id.x * a.group_columns};
  RowIndex matrix;
  if (id.z != 0) {  // Most products are spared these divisions.
    place = {place.i1, id.z % a.ne2, id.z / a.ne2};
    matrix = {0, place.i2 / a.repeats2, place.i3 / a.repeats3};
  }
  const uint32_t column_count = Columns == 1 ? 1 : hk::Min(a.group_columns, a.ne1 - place.i1);

  if (!a.has_true_weights) hk::AwaitEarlierWork();
  uint32_t expert = 0;
  if (ids != nullptr) {
    const auto* chosen = reinterpret_cast<const uint32_t*>(ids + place.i2 * a.ids_stride_bytes);
    matrix.i2 = expert = hk::Min(chosen[place.i1], a.expert_count - 1);
  }

  const uint32_t part = (id.y >= a.parts[1].first_tile) + (id.y >= a.parts[2].first_tile);
  const auto of_part = [&](uint32_t MatvecPart::* member) __attribute__((always_inline)) {
    return Select(part, a.parts[0].*member, a.parts[1].*member, a.parts[2].*member);
  };
  const uint32_t rows = of_part(&MatvecPart::rows);
  const uint32_t tile_rows = of_part(&MatvecPart::tile_rows);
  matrix.i1 = (id.y - of_part(&MatvecPart::first_tile)) * tile_rows;
  const uint32_t count = hk::Min(tile_rows, rows - matrix.i1);
  const uint64_t start = a.weights.OffsetOf(matrix);
  const char* weights = Select(part, weights0, weights1, weights2) + start;
  const Tile tile = a.is_gated ? Tile{weights, weights1 + start, a.weights.nb1, count, count - 1}
                               : Halves(weights, a.weights.nb1, count);

  const StagedLayout layout = {a.input.length, Quantized<T>};
  const uint32_t input_i1 = a.input.ne1 == 1 ? 0 : place.i1;
  const char* staged = columns + (uint64_t{id.z} * a.input.ne1 + input_i1) * layout.size_bytes();
  if constexpr (Columns == 1 && !kIsCpu) PrefetchTile(tile);
  hk::AwaitEarlierWork();
  if constexpr (Columns == 1 && !kIsCpu) {
    a.input.is_plain = 1;
    StageColumn<Quantized<T>>(columns + a.input.strides.OffsetOf({input_i1, place.i2, place.i3}),
                              gain, a.input, hk::DynamicShared<char>());
    staged = hk::DynamicShared<char>();
  }
  const uint32_t lists = MultiplyTile<T, Columns>(tile, staged, column_count, a, sums);
  hk::Barrier();
  if (hk::LocalId().x >= count) return;

  const uint64_t first_bias = uint64_t{expert} * rows + matrix.i1;
#pragma GCC unroll 1
  for (uint32_t column = 0; column < column_count; ++column) {
    const float factor = *reinterpret_cast<const float*>(
        staged + (column * layout.size_bytes() + layout.factor_offset()));
    float* values = sums[column];
    const auto for_rows = [&](auto body) {
#pragma GCC unroll 1
      for (size_t i = hk::LocalId().x; i < count; i += hk::WorkgroupSize().x) body(i);
    };
#pragma GCC unroll 1
    for (uint32_t side = 0; side <= a.is_gated; ++side) {
      const float* bias = Select(part + side, bias0, bias1, bias2);
      float* own = values + side * tile.pairs;
      for_rows([&](size_t i) {
        float sum = own[i];
#pragma GCC unroll 1
        for (uint32_t list = 1; list < lists; ++list) sum += own[2 * list * tile.pairs + i];
        own[i] = sum * factor + (bias != nullptr ? bias[first_bias + i] : 0);
      });
    }
    if (a.is_gated) {
      WithGate(a.gate, [&](auto gated) {
        for_rows([&](size_t i) { values[i] = gated(values[i], values[tile.pairs + i]); });
      });
    }
    const RowIndex index = {place.i1 + column, place.i2, place.i3};
    const uint64_t first_addend = a.addend.OffsetOf(index) / sizeof(float) + matrix.i1;
    float* out = Select(part, out0, out1, out2) + (uint64_t{id.z} * a.ne1 + index.i1) * rows;
    for_rows([&](size_t i) {
      out[matrix.i1 + i] = values[i] + (addend != nullptr ? addend[first_addend + i] : 0);
    });
  }
}

HALYARD_INSTANTIATE_TABLE(matvec, ((one, 1), (wide, kMatvecWideColumns)), (HALYARD_GGML_FORMATS));
