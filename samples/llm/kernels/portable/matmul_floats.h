// A workgroup's matrix product in floats, for GPUs without matrix units.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_FLOATS_H_
#define HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_FLOATS_H_

#include <cstddef>
#include <cstdint>

#include "../interface.h"
#include "halyard/async_copy.h"
#include "halyard/kernel.h"
#include "matmul_tile.h"
#include "vectors.h"

namespace halyard::llm::matmul {

// An invocation keeps the sums of some rows for four tokens. Neighbours have neighbouring tokens
// and the same rows, so no read of workgroup memory has a bank conflict.
inline constexpr uint32_t kQuads = kPanel / 4;
inline constexpr uint32_t kOwnRows = kTileRows * kQuads / kWideLanes;

template <typename Weight, kernel::CopyForm Form>
struct FloatStage {
  static constexpr kernel::TileOptions kOptions = {.invocations = kWideLanes, .form = Form};
  using Weights = kernel::Tile<Weight, kernel::Dims{kTileRows, kDepth}, kOptions>;
  using Inputs = kernel::Tile<float, kernel::Dims{kDepth, kPanel}, kOptions>;
  static_assert(Form == kernel::CopyForm::kOrdinary || !kernel::kHasDirectCopy ||
                (Weights::kIsDirect && Inputs::kIsDirect));

  [[gnu::always_inline]] void Accumulate(uint32_t first_row, uint32_t quad,
                                         Quad (&sums)[kOwnRows]) const {
#pragma GCC unroll 1
    for (uint32_t k = 0; k < kDepth; k += 8) {
      Quad x[8];
      for (uint32_t i = 0; i < 8; ++i) x[i] = inputs.template Read<Quad>(k + i, 4 * quad);
#pragma GCC unroll 8
      for (uint32_t n = 0; n < kOwnRows; ++n) {
        const auto eight = weights.template Read<kernel::Wide<Weight, 8>>(first_row + n, k);
        for (uint32_t i = 0; i < 8; ++i) sums[n] += float{eight[i]} * x[i];
      }
    }
  }

  Weights weights;
  Inputs inputs;
};

// `stages` are two, in workgroup memory.
template <typename Weight, kernel::CopyForm Form>
[[gnu::always_inline]] inline void MultiplyFloats(const Work<Weight>& work,
                                                  FloatStage<Weight, Form>* stages) {
  const uint32_t quad = kernel::LocalId().x % kQuads;
  const uint32_t own_row = kernel::LocalId().x / kQuads * kOwnRows;
  // An invocation past the last token or row only helps to copy.
  const bool has_work = 4 * quad < work.tokens && own_row < work.rows;

  const auto start = [&](uint32_t step) __attribute__((always_inline)) {
    auto& stage = stages[step % 2];
    stage.weights.StartCopy({.data = work.matrix, .extent = {work.rows, work.columns}},
                            {0, step * kDepth});
    stage.inputs.StartCopy({.data = work.input, .extent = {work.columns, kPanel}},
                           {step * kDepth, 0});
  };

  Quad sums[kOwnRows] = {};
  const uint32_t steps = work.columns / kDepth;
  start(0);
  for (uint32_t step = 0; step < steps; ++step) {
    kernel::WaitForCopies();  // This step's stage is here, and everyone is done with the other.
    if (step + 1 < steps) start(step + 1);
    if (has_work) stages[step % 2].Accumulate(own_row, quad, sums);
  }

  if (!has_work) return;
  Quad* out = reinterpret_cast<Quad*>(work.output) + (own_row * kQuads + quad);
  if (work.accumulate) {
    for (size_t n = 0; n < kOwnRows; ++n) sums[n] += out[n * kQuads];
  }
  for (size_t n = 0; n < kOwnRows; ++n) out[n * kQuads] = sums[n];
}

}  // namespace halyard::llm::matmul

#endif  // HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_FLOATS_H_
