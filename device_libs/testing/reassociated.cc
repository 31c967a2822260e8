#include "device_libs/testing/reassociated.h"

#include "cts/cases/kernel_library/kernels/evaluate.h"
#include "halyard/kernel.h"

namespace halyard::kernel::reassociated {

void Evaluate(float* to, const float* xs, const float* ys, uint32_t count) {
  cts::library::Evaluate(to, xs, ys, count, /*first=*/0, /*step=*/1);
}

void Widen(float* to, const uint16_t* halves, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) to[i] = internal::PlainHalfToFloat(halves[i]);
}

void Narrow(uint16_t* halves, const float* from, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) halves[i] = internal::PlainFloatToHalf(from[i]);
}

}  // namespace halyard::kernel::reassociated
