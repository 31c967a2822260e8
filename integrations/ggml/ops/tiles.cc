#include "integrations/ggml/ops/tiles.h"

#include <algorithm>
#include <bit>

#include "integrations/ggml/ops/formats.h"

namespace halyard::ggml {
namespace {

// So many workgroups keep the largest GPUs busy.
constexpr uint64_t kFullGrid = 1024;

uint64_t RowCount(const Shape& shape) { return shape[1] * shape[2] * shape[3]; }

}  // namespace

bool IsOperand(const Tensor& tensor) {
  if (!IsFloat(tensor)) return false;
  const size_t size = ggml_element_size(&tensor);
  for (int axis = 0; axis < GGML_MAX_DIMS; ++axis) {
    const size_t stride = tensor.ne[axis] > 1 ? tensor.nb[axis] : 0;
    if (stride % size != 0 || stride / size > UINT32_MAX) return false;
  }
  return !ggml_is_empty(&tensor) && tensor.view_offs % size == 0;
}

bool Broadcasts(const Tensor& tensor, const Tensor& whole) {
  return IsOperand(tensor) &&
         std::ranges::equal(tensor.ne, whole.ne,
                            [](int64_t own, int64_t full) { return own == full || own == 1; });
}

Operand OperandOf(const Tensor* tensor) {
  if (tensor == nullptr) return {};
  Operand operand = {.type = tensor->type == GGML_TYPE_F32   ? FloatType::kF32
                             : tensor->type == GGML_TYPE_F16 ? FloatType::kF16
                                                             : FloatType::kBF16};
  for (int axis = 0; axis < GGML_MAX_DIMS; ++axis) {
    operand.strides[axis] = tensor->ne[axis] > 1 ? tensor->nb[axis] / ggml_element_size(tensor) : 0;
  }
  return operand;
}

Tensor Reshaped(const Tensor& tensor, const Shape& shape) {
  Tensor reshaped = tensor;
  size_t stride = ggml_type_size(tensor.type);
  for (int axis = 0; axis < GGML_MAX_DIMS; ++axis) {
    reshaped.ne[axis] = shape[axis];
    reshaped.nb[axis] = stride;
    stride *= shape[axis];
  }
  return reshaped;
}

uint32_t TeamSizeFor(uint64_t columns) {
  return std::min<uint64_t>(std::bit_ceil(DivideUp(columns, kGpuPieceSize)), kMapWorkgroupSize);
}

Tiles MakeTiles(const Shape& shape, uint64_t tile_columns, uint64_t tile_rows, uint32_t team_size) {
  return {.columns = static_cast<uint32_t>(shape[0]),
          .rows = static_cast<uint32_t>(RowCount(shape)),
          .ne1 = Divisor(shape[1]),
          .ne2 = Divisor(shape[2]),
          .tile_columns = static_cast<uint32_t>(tile_columns),
          .tile_rows = static_cast<uint32_t>(std::max<uint64_t>(tile_rows, 1)),
          .tiles_per_row = Divisor(DivideUp(shape[0], tile_columns)),
          .team_size_log2 = static_cast<uint32_t>(std::countr_zero(team_size))};
}

Tiles MapTiles(const Encoder& encoder, const Shape& shape, uint64_t cost) {
  const uint64_t columns = shape[0];
  if (encoder.on_cpu()) {
    const uint64_t size = std::bit_floor(std::max<uint64_t>(kCpuTileSize / cost, 64));
    return MakeTiles(shape, size, size / columns, 1);
  }
  // An invocation has one piece, or up to four where that leaves enough workgroups.
  constexpr uint64_t kPassSize = kMapWorkgroupSize * kGpuPieceSize;
  const uint64_t passes = columns * RowCount(shape) / (kPassSize * kFullGrid * cost);
  const uint64_t size = kPassSize * std::bit_floor(std::clamp<uint64_t>(passes, 1, 4));
  const uint64_t padded_columns = std::bit_ceil(std::max<uint64_t>(columns, kGpuPieceSize));
  return MakeTiles(shape, size, size / padded_columns, TeamSizeFor(columns));
}

Tiles RowTiles(const Encoder& encoder, const Shape& shape, bool may_split) {
  const uint64_t columns = shape[0];
  const uint64_t rows = RowCount(shape);
  if (may_split && columns > 2 * kSegmentLength && columns > rows * kSegmentLength / 64) {
    return MakeTiles(shape, kSegmentLength, 1, kRowWorkgroupSize);
  }
  if (encoder.on_cpu()) return MakeTiles(shape, columns, kCpuTileSize / columns, 1);
  // A subgroup needs no barrier, but takes longer over a row, which only many rows make up for.
  const uint32_t lanes = encoder.device().subgroup_size;
  const bool is_short = columns <= std::clamp<uint64_t>(rows * 16 / lanes, 256, 2048);
  const uint32_t team_size = is_short ? lanes : kRowWorkgroupSize;
  return MakeTiles(shape, columns, kRowWorkgroupSize / team_size, team_size);
}

Extent GridOf(const Tiles& tiles) {
  return FlatGrid(DivideUp(tiles.rows, tiles.tile_rows) * tiles.tiles_per_row.value);
}

}  // namespace halyard::ggml
