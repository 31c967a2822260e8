// The kernels of the AsyncCopy cases. The files beside it do the same with the GLSL header.

#include <cstddef>
#include <cstdint>

#include "halyard/async_copy.h"
#include "request.h"

namespace hk = halyard::kernel;
using halyard::cts::CopyRequest;
using halyard::cts::Waiting;

namespace {

constexpr uint32_t kInvocations = 128;

// Where the target has the direct form, these cases must not pass without it.
constexpr hk::CopyForm kForm = hk::kHasDirectCopy ? hk::CopyForm::kDirect : hk::CopyForm::kBest;

template <typename T, hk::Dims Shape>
using Plain = hk::Tile<T, Shape, {.invocations = kInvocations, .form = kForm}>;

using WordTile = Plain<uint32_t, hk::Dims{16, 64}>;

struct Quad {
  uint32_t words[4];
};

// Calls `body` for this invocation's share of the numbers under `count`. They are dealt out
// backwards, so that invocations read what other subgroups copied.
void ForShare(uint32_t count, auto body) {
  const hk::Uint3 size = hk::WorkgroupSize();
  const uint32_t id = hk::LocalId().x + size.x * hk::LocalId().y;
  for (uint32_t i = id; i < count; i += size.x * size.y) body(count - 1 - i);
}

template <typename T>
hk::TileSource<T, 2> Matrix(const T* data, const CopyRequest& request) {
  return {.data = data,
          .extent = {request.extent[0], request.extent[1]},
          .strides = {request.strides[0], request.strides[1]}};
}

template <typename T, hk::Dims Shape, hk::TileOptions Options>
void WriteOut(const hk::Tile<T, Shape, Options>& tile, T* out) {
  ForShare(Shape.Product(), [&](uint32_t i) { out[i] = tile(i / Shape[1], i % Shape[1]); });
}

template <typename Tile, typename T>
[[gnu::always_inline]] inline void CopyAndWriteOut(const T* data, T* out,
                                                   const CopyRequest& request) {
  Tile& tile = *hk::DynamicShared<Tile>();
  tile.StartCopy(Matrix(data, request), {request.origin[0], request.origin[1]});
  hk::WaitForCopies();
  WriteOut(tile, out);
}

}  // namespace

HALYARD_KERNEL(copy_words, const uint32_t* data, uint32_t* out, CopyRequest request) {
  CopyAndWriteOut<WordTile>(data, out, request);
}

// Too small for transfers of 16 bytes.
HALYARD_KERNEL(copy_halves, const uint16_t* data, uint16_t* out, CopyRequest request) {
  CopyAndWriteOut<Plain<uint16_t, hk::Dims{4, 64}>>(data, out, request);
}

// Too small for any direct transfer.
HALYARD_KERNEL(copy_bytes, const uint8_t* data, uint8_t* out, CopyRequest request) {
  using Tile = hk::Tile<uint8_t, hk::Dims{4, 64}, {.invocations = kInvocations}>;
  static_assert(!Tile::kIsDirect);
  CopyAndWriteOut<Tile>(data, out, request);
}

HALYARD_KERNEL(copy_padded, const uint32_t* data, uint32_t* out, CopyRequest request) {
  using Tile = hk::Tile<uint32_t, hk::Dims{4, 64},
                        {.invocations = kInvocations, .row_padding = 1, .form = kForm}>;
  static_assert(sizeof(Tile) >= sizeof(uint32_t[4][65]));
  CopyAndWriteOut<Tile>(data, out, request);
}

// Rows so short that a transfer of 16 bytes spans two.
HALYARD_KERNEL(copy_box, const uint32_t* data, uint32_t* out, CopyRequest request) {
  HALYARD_SHARED Plain<uint32_t, hk::Dims{8, 32, 2}> tile;
  const auto& [extent, strides, origin] = request;
  tile.StartCopy({.data = data,
                  .extent = {extent[0], extent[1], extent[2]},
                  .strides = {strides[0], strides[1], strides[2]}},
                 {origin[0], origin[1], origin[2]});
  hk::WaitForCopies();
  ForShare(8 * 32 * 2, [&](uint32_t i) { out[i] = tile(i / 64, i / 2 % 32, i % 2); });
}

// `stored` gets the tile as it lies in workgroup memory.
HALYARD_KERNEL(copy_swizzled, const uint32_t* data, Quad* out, CopyRequest request,
               uint32_t* stored) {
  using Tile = hk::Tile<uint32_t, hk::Dims{32, 16},
                        {.invocations = kInvocations, .swizzle_bytes = 16, .form = kForm}>;
  HALYARD_SHARED Tile tile;
  tile.StartCopy(Matrix(data, request), {request.origin[0], request.origin[1]});
  hk::WaitForCopies();
  ForShare(32 * 4, [&](uint32_t i) { out[i] = tile.Read<Quad>(i / 4, i % 4 * 4); });
  ForShare(32 * 16, [&](uint32_t i) { stored[i] = (&tile(0, 0))[i]; });
}

// A page holds four rows.
HALYARD_KERNEL(gather_pages, const uint32_t* data, uint32_t* out, CopyRequest request,
               const uint32_t* pages) {
  using Tile = hk::Tile<uint32_t, hk::Dims{16, 32},
                        {.invocations = kInvocations, .swizzle_bytes = 16, .form = kForm}>;
  HALYARD_SHARED Tile tile;
  tile.StartGather(Matrix(data, request), {request.origin[0], request.origin[1]},
                   [&](uint32_t row) { return pages[row / 4] * 4 + row % 4; });
  hk::WaitForCopies();
  ForShare(16 * 32, [&](uint32_t i) { out[i] = tile(i / 32, i % 32); });
}

// out[i][j] += the sum over l of a[i][l] * b[j][l] * scales[l], for 16 rows of `a` in each
// workgroup and 8 of `b`. The three tiles take unlike numbers of transfers, and one takes none;
// `out` is loaded and stored while copies are in flight.
HALYARD_KERNEL(multiply, const uint32_t* a, const uint32_t* b, const uint32_t* scales,
               uint32_t* out, uint32_t m, uint32_t k, uint32_t stride) {
  constexpr uint32_t kStages = 3;
  constexpr uint32_t kDepth = 32;
  using A = hk::Tile<uint32_t, hk::Dims{16, kDepth},
                     {.invocations = kInvocations, .swizzle_bytes = 16, .form = kForm}>;
  using B = Plain<uint32_t, hk::Dims{8, kDepth}>;
  using Scales = hk::Tile<uint32_t, hk::Dims{4, kDepth},
                          {.invocations = kInvocations, .form = hk::CopyForm::kOrdinary}>;
  HALYARD_SHARED A a_tiles[kStages];
  HALYARD_SHARED B b_tiles[kStages];
  HALYARD_SHARED Scales scale_tiles[kStages];

  const uint32_t first_row = hk::WorkgroupId().x * 16;
  const uint32_t i = hk::LocalId().x % 16;
  const uint32_t j = hk::LocalId().x / 16;
  const uint32_t steps = (k + kDepth - 1) / kDepth;
  for (uint32_t step = 0; step < steps + kStages - 1; ++step) {
    const bool filling = step < kStages - 1;
    if (!filling) hk::WaitForCopies<kStages - 2, Scales, A, B>();
    const uint32_t stage = step % kStages;
    const uint32_t column = step * kDepth;
    scale_tiles[stage].StartCopy({.data = scales, .extent = {4, k}, .strides = {0, 1}},
                                 {0, column});
    if (!filling && first_row + i < m) {
      const uint32_t ready = (step + 1) % kStages;
      uint32_t sum = 0;
      for (uint32_t l = 0; l < kDepth; ++l) {
        sum += a_tiles[ready](i, l) * b_tiles[ready](j, l) * scale_tiles[ready](j % 4, l);
      }
      out[(first_row + i) * 8 + j] += sum;
    }
    a_tiles[stage].StartCopy({.data = a, .extent = {m, k}, .strides = {stride, 1}},
                             {first_row, column});
    b_tiles[stage].StartCopy({.data = b, .extent = {8, k}, .strides = {stride, 1}}, {0, column});
  }
  hk::WaitForCopies();
}

// The size of the direct transfers of `copy_words`, or 0.
HALYARD_KERNEL(report_form, uint32_t* out) {
  *out = WordTile::kIsDirect ? WordTile::kLayout.transfer_bytes : 0;
}

// Starts two stages, and writes out the first.
HALYARD_KERNEL(read_first_stage, const uint32_t* data, uint64_t* out, Waiting waiting) {
  using Tile = Plain<uint32_t, hk::Dims{4, 64}>;
  HALYARD_SHARED Tile tiles[2];
  const Tile::Source source = {.data = data, .extent = {8, 64}};
  tiles[0].StartCopy(source, {0, 0});
  tiles[1].StartCopy(source, {4, 0});
  if (waiting == Waiting::kForTheStage) hk::WaitForCopies<1, Tile>();
  if (waiting == Waiting::kOnlyAtABarrier) hk::Barrier();
  if (waiting == Waiting::kForTooFewStages) hk::WaitForCopies<2, Tile>();
  const uint32_t i = 2 * (kInvocations - 1 - hk::LocalId().x);
  const auto pair = tiles[0].Read<uint64_t>(i / 64, i % 64);
  // Lands nothing, and keeps those who are ahead from landing their part for those who are behind.
  hk::WaitForCopies<2, Tile>();
  hk::WaitForCopies();
  out[i / 2] = pair;
}
