// The matrix product of prefill on GPUs. It needs nothing else of the engine, so that it can be
// timed alone.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_H_
#define HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_H_

#include <cstddef>
#include <cstdint>

#include "../interface.h"
#include "halyard/async_copy.h"
#include "halyard/kernel.h"
#include "numbers.h"

namespace halyard::llm {
namespace matmul {

// The columns of one step. Every width is a multiple of it.
inline constexpr uint32_t kDepth = kWidthMultiple;

// An invocation keeps the sums of some rows for four tokens. Neighbours have neighbouring tokens
// and the same rows, so no read of workgroup memory has a bank conflict.
inline constexpr uint32_t kQuads = kPanel / 4;
inline constexpr uint32_t kOwnRows = kTileRows * kQuads / kWideLanes;

template <kernel::CopyForm Form>
struct Stage {
  static constexpr kernel::TileOptions kOptions = {.invocations = kWideLanes, .form = Form};
  using Weights = kernel::Tile<uint16_t, kernel::Dims{kTileRows, kDepth}, kOptions>;
  using Inputs = kernel::Tile<float, kernel::Dims{kDepth, kPanel}, kOptions>;
  static_assert(Form == kernel::CopyForm::kOrdinary || !kernel::kHasDirectCopy ||
                (Weights::kIsDirect && Inputs::kIsDirect));

  template <uint32_t Format>
  [[gnu::always_inline]] void Accumulate(uint32_t first_row, uint32_t quad,
                                         Floats (&sums)[kOwnRows]) const {
#pragma GCC unroll 1
    for (uint32_t k = 0; k < kDepth; k += 8) {
      Floats x[8];
      for (uint32_t i = 0; i < 8; ++i) x[i] = inputs.template Read<Floats>(k + i, 4 * quad);
#pragma GCC unroll 8
      for (uint32_t n = 0; n < kOwnRows; ++n) {
        const auto eight = weights.template Read<EightWeights>(first_row + n, k);
        for (uint32_t i = 0; i < 8; ++i) sums[n] += WeightAt(eight, i, Format) * x[i];
      }
    }
  }

  Weights weights;
  Inputs inputs;
};

}  // namespace matmul

// The work of workgroup (x, y) of `multiply_chunk`, whose `kWideLanes` invocations multiply
// `kTileRows` rows by one panel. They work on one stage in workgroup memory while the next is
// copied into the other. `CopyForm::kOrdinary` does the same with loads and stores, for comparison.
template <kernel::CopyForm Form>
[[gnu::always_inline]] inline void MultiplyTile(const Product& product, uint32_t format,
                                                uint32_t tokens, const uint16_t* matrix,
                                                const float* input, Floats* output) {
  using matmul::kDepth, matmul::kOwnRows, matmul::kQuads;
  HALYARD_SHARED matmul::Stage<Form> shared[2];
  matmul::Stage<Form>* stages = shared;
  const uint32_t tile_row = kernel::WorkgroupId().x * kTileRows;
  const size_t panel = kernel::WorkgroupId().y;
  const uint32_t quad = kernel::LocalId().x % kQuads;
  const uint32_t own_row = kernel::LocalId().x / kQuads * kOwnRows;
  // An invocation past the last token or row only helps to copy.
  const bool has_work =
      panel * kPanel + size_t{4} * quad < tokens && tile_row + own_row < product.rows;

  const auto start = [&](uint32_t step) __attribute__((always_inline)) {
    matmul::Stage<Form>& stage = stages[step % 2];
    stage.weights.StartCopy({.data = matrix, .extent = {product.rows, product.columns}},
                            {tile_row, step * kDepth});
    stage.inputs.StartCopy(
        {.data = input + panel * product.columns * kPanel, .extent = {product.columns, kPanel}},
        {step * kDepth, 0});
  };

  Floats sums[kOwnRows] = {};
  const uint32_t steps = product.columns / kDepth;
  start(0);
  for (uint32_t step = 0; step < steps; ++step) {
    kernel::WaitForCopies();  // This step's stage is here, and everyone is done with the other.
    if (step + 1 < steps) start(step + 1);
    if (!has_work) continue;
    if (format == kBfloat16) {
      stages[step % 2].template Accumulate<kBfloat16>(own_row, quad, sums);
    } else {
      stages[step % 2].template Accumulate<kFloat16>(own_row, quad, sums);
    }
  }

  if (!has_work) return;
  Floats* out = output + (panel * product.rows + tile_row + own_row) * kQuads + quad;
  if (product.accumulate != 0) {
    for (size_t n = 0; n < kOwnRows; ++n) sums[n] += out[n * kQuads];
  }
  for (size_t n = 0; n < kOwnRows; ++n) out[n * kQuads] = sums[n];
}

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_H_
