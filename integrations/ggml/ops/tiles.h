// Describes tensors of floats to the kernels that work on tiles of rows.

#ifndef HALYARD_INTEGRATIONS_GGML_OPS_TILES_H_
#define HALYARD_INTEGRATIONS_GGML_OPS_TILES_H_

#include <array>
#include <cstdint>

#include "integrations/ggml/kernels/tiles.h"
#include "integrations/ggml/ops/encoder.h"
#include "integrations/ggml/ops/tensors.h"

namespace halyard::ggml {

using Shape = std::array<int64_t, GGML_MAX_DIMS>;

// Fewer elements than this are not worth handing to another of the CPU's threads.
inline constexpr uint64_t kCpuTileSize = 16384;

// A row is cut into segments of this length if it is too long for one workgroup to reduce.
inline constexpr uint32_t kSegmentLength = 8192;

inline Shape ShapeOf(const Tensor& tensor) { return std::to_array(tensor.ne); }

// Whether the tensor has floats, at strides that an `Operand` can hold.
bool IsOperand(const Tensor& tensor);

inline bool IsContiguousF32(const Tensor& tensor) {
  return tensor.type == GGML_TYPE_F32 && ggml_is_contiguous(&tensor) && IsOperand(tensor);
}

// Whether `tensor` is an operand that fills `whole` by strides of 0.
bool Broadcasts(const Tensor& tensor, const Tensor& whole);

Operand OperandOf(const Tensor* tensor);

// Returns a contiguous tensor of this shape, with the type and the memory of `tensor`.
Tensor Reshaped(const Tensor& tensor, const Shape& shape);

// Returns the number of a GPU's invocations that have a piece each of so many columns.
uint32_t TeamSizeFor(uint64_t columns);

Tiles MakeTiles(const Shape& shape, uint64_t tile_columns, uint64_t tile_rows, uint32_t team_size);

// Returns tiles for `kMapWorkgroupSize`, where an element is `cost` times the work of an addition.
Tiles MapTiles(const Encoder& encoder, const Shape& shape, uint64_t cost = 1);

// Returns tiles for `Team::ForReducing`. Only with `may_split` can a row have several segments.
Tiles RowTiles(const Encoder& encoder, const Shape& shape, bool may_split);

Extent GridOf(const Tiles& tiles);

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_OPS_TILES_H_
