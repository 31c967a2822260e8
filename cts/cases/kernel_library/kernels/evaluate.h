// Calls each function of the kernel library's maths.

#ifndef CTS_CASES_KERNEL_LIBRARY_KERNELS_EVALUATE_H_
#define CTS_CASES_KERNEL_LIBRARY_KERNELS_EVALUATE_H_

#include <halyard/kernel.h>

#include <cstdint>

#include "records.h"

namespace halyard::cts::library {

// Writes every `step`th result of each `MathColumn`, from `first`. Each function has a loop of its
// own, which the CPU's compiler vectorizes if the step is 1.
[[gnu::always_inline]] inline void Evaluate(float* __restrict to, const float* xs, const float* ys,
                                            uint32_t count, uint32_t first, uint32_t step) {
#define CTS_EVALUATE(column, call)                     \
  for (uint32_t i = first; i < count; i += step) {     \
    [[maybe_unused]] const float x = xs[i], y = ys[i]; \
    (to + (column) * count)[i] = call;                 \
  }
  CTS_EVALUATE(kSqrt, kernel::Sqrt(x));
  CTS_EVALUATE(kRsqrt, kernel::Rsqrt(x));
  CTS_EVALUATE(kExp, kernel::Exp(x));
  CTS_EVALUATE(kExp2, kernel::Exp2(x));
  CTS_EVALUATE(kLog, kernel::Log(x));
  CTS_EVALUATE(kLog2, kernel::Log2(x));
  CTS_EVALUATE(kSin, kernel::Sin(x));
  CTS_EVALUATE(kCos, kernel::Cos(x));
  CTS_EVALUATE(kTanh, kernel::Tanh(x));
  CTS_EVALUATE(kErf, kernel::Erf(x));
  CTS_EVALUATE(kFloor, kernel::Floor(x));
  CTS_EVALUATE(kCeil, kernel::Ceil(x));
  CTS_EVALUATE(kTrunc, kernel::Trunc(x));
  CTS_EVALUATE(kRound, kernel::Round(x));
  CTS_EVALUATE(kRoundEven, kernel::RoundEven(x));
  CTS_EVALUATE(kAbs, kernel::Abs(x));
  CTS_EVALUATE(kPow, kernel::Pow(x, y));
  CTS_EVALUATE(kMin, kernel::Min(x, y));
  CTS_EVALUATE(kMax, kernel::Max(x, y));
  CTS_EVALUATE(kFma, kernel::Fma(x, y, -1));
#undef CTS_EVALUATE
}

}  // namespace halyard::cts::library

#endif  // CTS_CASES_KERNEL_LIBRARY_KERNELS_EVALUATE_H_
