// The matrix product of prefill on GPUs. It needs nothing else of the engine, so that it can be
// timed alone.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_H_
#define HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_H_

#include <cstddef>
#include <cstdint>

#include "../interface.h"
#include "halyard/async_copy.h"
#include "halyard/kernel.h"
#include "matmul_floats.h"
#include "matmul_tile.h"
#include "matmul_units.h"

namespace halyard::llm {

// The work of workgroup (x, y) of `multiply_chunk`, whose `kWideLanes` invocations multiply
// `kTileRows` rows by one panel. They work on one stage in workgroup memory while the next is
// brought into the other. `CopyForm::kOrdinary` does that with loads and stores, for comparison.
template <kernel::CopyForm Form, typename Weight>
[[gnu::always_inline]] inline void MultiplyTile(const Product& product, uint32_t tokens,
                                                const Weight* matrix, const float* input,
                                                float* output) {
  const uint32_t row = kernel::WorkgroupId().x * kTileRows;
  const uint32_t panel = kernel::WorkgroupId().y;
  // These show the compiler that all rows are aligned, so it drops the copies' slow path.
  const uint32_t columns = product.columns / kWidthMultiple * kWidthMultiple;
  matrix = static_cast<const Weight*>(__builtin_assume_aligned(matrix, 16));
  input = static_cast<const float*>(__builtin_assume_aligned(input, 16));
  const matmul::Work<Weight> work = {
      .rows = kernel::Min(kTileRows, product.rows - row),
      .columns = columns,
      .tokens = tokens - panel * kPanel,
      .accumulate = product.accumulate != 0,
      .matrix = matrix + size_t{row} * columns,
      .input = input + size_t{panel} * columns * kPanel,
      .output = output + (size_t{panel} * product.rows + row) * kPanel};

  using FloatStages = matmul::FloatStage<Weight, Form>[2];
  if constexpr (kernel::kHasMatrixUnits<kernel::BFloat16>) {
    HALYARD_SHARED matmul::UnitStage<kernel::BFloat16, Weight, Form> stages[2];
    matmul::MultiplyOnUnits<kernel::BFloat16, Weight, Form>(work, stages);
  } else if constexpr (kernel::kHasMatrixUnits<kernel::Half>) {
    HALYARD_SHARED union {
      matmul::UnitStage<kernel::Half, Weight, Form> units[2];
      FloatStages floats;
    } stages;
    if (kernel::SubgroupSize() >= matmul::kLeastLanes &&
        matmul::MultiplyOnUnits<kernel::Half, Weight, Form>(work, stages.units)) {
      return;
    }
    matmul::MultiplyFloats<Weight, Form>(work, stages.floats);
  } else {
    HALYARD_SHARED FloatStages stages;
    matmul::MultiplyFloats<Weight, Form>(work, stages);
  }
}

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_H_
