// The floating-point formats, and rounding into them.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_FLOATS_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_FLOATS_H_

#include <cstdint>

#include "tools/sim/cuda/ptx/types.h"

namespace halyard::sim::cuda::ptx {

enum class Rounding : uint8_t { kNearest, kZero, kDown, kUp };

// A tf32 is stored as an f32, whose lowest bits are ignored. `Narrow` gives the others, at bit 0.
inline constexpr int kTf32UnusedBits = 13;

// The exact value of `bits`. With `flush`, a subnormal gives a zero of its sign.
double Widen(uint64_t bits, Type type, bool flush = false);

// Rounds once. Every NaN becomes the canonical one.
uint64_t Narrow(double value, Type type, Rounding rounding = Rounding::kNearest);
uint64_t NarrowInteger(Int128 value, Type type, Rounding rounding);

// A zero of the same sign if `bits` is subnormal.
uint64_t Flush(uint64_t bits, Type type);

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_FLOATS_H_
