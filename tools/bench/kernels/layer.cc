// A matrix of 512 columns times a vector, plus 1, in words that wrap. A workgroup does one row.

#include <cstdint>

#include "halyard/kernel.h"

namespace hk = halyard::kernel;

template <bool Awaits>
HALYARD_FIXED_TEMPLATE(128, layer, const uint32_t* matrix, const uint32_t* input,
                       uint32_t* output) {
  const uint32_t column = 4 * hk::LocalId().x;
  const auto weights = hk::LoadWide<4>(matrix + hk::WorkgroupId().x * 512 + column);
  if constexpr (Awaits) hk::AwaitEarlierWork();
  const auto values = hk::LoadWide<4>(input + column);
  uint32_t sum = 0;
  for (uint32_t i = 0; i < 4; ++i) sum += weights[i] * values[i];
  sum = hk::WorkgroupSum(sum);
  if (column == 0) output[hk::WorkgroupId().x] = sum + 1;
}

HALYARD_INSTANTIATE_TABLE(layer, ((overlapped, true), (plain, false)));
