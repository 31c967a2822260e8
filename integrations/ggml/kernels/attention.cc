// The kernels of flash attention. attention.h describes their grid.

#include "integrations/ggml/kernels/attention.h"

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/attention_task.h"
#include "integrations/ggml/kernels/workgroup.h"

#if __STDC_HOSTED__
#include "integrations/ggml/kernels/attention_cpu.h"
#else
#include "integrations/ggml/kernels/attention_floats.h"
#include "integrations/ggml/kernels/attention_units.h"
#endif

using namespace halyard::ggml;
using namespace halyard::ggml::attention;

template <typename Method>
HALYARD_STRIDED_TEMPLATE(kWorkgroupSize, attend, const void* q, const void* k, const void* v,
                         const void* mask, const float* sinks, float* output, float* log_sums,
                         Problem problem)
HALYARD_REQUIRES(Method::kIsAvailable) {
  hk::AwaitEarlierWork();
  Method::Attend(Task({q, k, v, mask, sinks, output, log_sums}, problem, Method::kTile));
}

#if __STDC_HOSTED__

HALYARD_INSTANTIATE(attend_cpu, attend<WithVectors>);

#else

HALYARD_INSTANTIATE(attend_any, attend<WithFloats<kShortTile, 2, false>>);
HALYARD_INSTANTIATE(attend_short, attend<WithFloats<kShortTile, 8, true>>);
HALYARD_INSTANTIATE(attend_long, attend<WithFloats<kShortTile, 4, true>>);
HALYARD_INSTANTIATE(attend_tall, attend<WithFloats<kTallTile, 4, true>>);
HALYARD_INSTANTIATE(attend_units_64, attend<WithUnits<64>>);
HALYARD_INSTANTIATE(attend_units_128, attend<WithUnits<128>>);
HALYARD_INSTANTIATE(attend_units_wide, attend<WithUnits<kMatrixTile.columns>>);

// Copies a cache to dense halves. The grid's y and z count its heads and sequences.
HALYARD_FIXED_KERNEL(kWorkgroupSize, expand_cache, const void* from, hk::Half* to,
                     CacheLayout layout) {
  hk::AwaitEarlierWork();
  const RowIndex head = {0, hk::WorkgroupId().y, hk::WorkgroupId().z};
  const Cache cache(from, layout, head);
  const uint32_t count = layout.ne[1] * cache.size;
  to += uint64_t{head.i3 * layout.ne[2] + head.i2} * count;
  for (uint32_t i = hk::GlobalId().x * kRun; i < count;
       i += hk::WorkgroupCount().x * kWorkgroupSize * kRun) {
    hk::Wide<float, kRun> run;
    WithFormat(cache.format, [&]<typename T>(T) {
      run = LoadValues<kRun>(cache.At<T>(i / cache.size), i % cache.size);
    });
    hk::StoreFloats(to + i, run);
  }
}

#endif

// Averages each row's results over the splits, in proportion to their sums of weights.
HALYARD_STRIDED_KERNEL(kMaxSplits, join_splits, const float* parts, const float* log_sums,
                       float* output, uint32_t rows, uint32_t splits, uint32_t size) {
  hk::AwaitEarlierWork();
  HALYARD_SHARED float weights[kMaxSplits];
  const uint64_t row = FlatWorkgroupId();
  if (row >= rows) return;
  log_sums += row * splits;
  float peak = kNoPeak;
  for (uint32_t i = hk::LocalId().x; i < splits; i += hk::WorkgroupSize().x) {
    peak = hk::Max(peak, weights[i] = log_sums[i]);
  }
  peak = hk::WorkgroupMax(peak);
  float total = 0;
  for (uint32_t i = hk::LocalId().x; i < splits; i += hk::WorkgroupSize().x) {
    total += weights[i] = hk::Exp2(weights[i] - peak);
  }
  total = hk::WorkgroupSum(total);

  for (uint32_t column = 4 * hk::LocalId().x; column < size; column += 4 * hk::WorkgroupSize().x) {
    const float* part = parts + row * splits * size + column;
    Vector<float, 4> sum = {};
#pragma GCC unroll 8
    for (uint32_t i = 0; i < splits; ++i) {
      sum += weights[i] * ReadAs<Vector<float, 4>, 16>(part + i * size);
    }
    sum *= total == 0 ? 0 : 1 / total;
    hk::StoreWide(output + row * size + column, __builtin_bit_cast(hk::Wide<float, 4>, sum));
  }
}
