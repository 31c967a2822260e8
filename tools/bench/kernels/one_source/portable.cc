// The kernels that are written once. highway.cc and the GLSL files are their baselines.

#include "halyard/kernel.h"
#include "kernels/one_source/interface.h"

namespace hk = halyard::kernel;
using namespace halyard::bench;

HALYARD_STRIDED_KERNEL(256, scale_add, const float* x, const float* y, float* out, uint32_t n) {
  const uint32_t row = hk::WorkgroupId().x * n;
  for (uint32_t i = hk::LocalId().x; i < n; i += hk::WorkgroupSize().x) {
    out[row + i] = x[row + i] + kAddendScale * y[row + i];
  }
}

HALYARD_STRIDED_KERNEL(256, rms_norm, const float* x, const float* gain, float* out, uint32_t n) {
  const uint32_t row = hk::WorkgroupId().x * n;
  float squares = 0;
  for (uint32_t i = hk::LocalId().x; i < n; i += hk::WorkgroupSize().x) {
    squares += x[row + i] * x[row + i];
  }
  const float scale = hk::Rsqrt(hk::WorkgroupSum(squares) / static_cast<float>(n) + kNormEpsilon);
  for (uint32_t i = hk::LocalId().x; i < n; i += hk::WorkgroupSize().x) {
    out[row + i] = x[row + i] * scale * gain[i];
  }
}

HALYARD_STRIDED_KERNEL(256, softmax, const float* x, const float* mask, float* out, uint32_t n) {
  const uint32_t row = hk::WorkgroupId().x * n;
  float most = -__builtin_inff();
  for (uint32_t i = hk::LocalId().x; i < n; i += hk::WorkgroupSize().x) {
    most = hk::Max(most, x[row + i] + mask[i]);
  }
  most = hk::WorkgroupMax(most);
  float sum = 0;
  for (uint32_t i = hk::LocalId().x; i < n; i += hk::WorkgroupSize().x) {
    const float power = hk::Exp(x[row + i] + mask[i] - most);
    out[row + i] = power;
    sum += power;
  }
  const float scale = 1 / hk::WorkgroupSum(sum);
  for (uint32_t i = hk::LocalId().x; i < n; i += hk::WorkgroupSize().x) out[row + i] *= scale;
}

namespace {

void StoreSums(const hk::Partial (&sums)[kProductRows], float* out) {
#pragma GCC unroll 4
  for (uint32_t row = 0; row < kProductRows; ++row) {
    const float sum = hk::WorkgroupSum(hk::Sum(sums[row]));
    if (hk::LocalId().x == 0) out[hk::WorkgroupId().x * kProductRows + row] = sum;
  }
}

}  // namespace

HALYARD_STRIDED_KERNEL(64, matvec_f16, const hk::Half* matrix, const float* x, float* out,
                       uint32_t n) {
  matrix += hk::WorkgroupId().x * kProductRows * n;
  hk::Partial sums[kProductRows];
  for (uint32_t i = 16 * hk::LocalId().x; i < n; i += 16 * hk::WorkgroupSize().x) {
    const auto inputs = hk::LoadFloats<16>(x + i);
#pragma GCC unroll 4
    for (uint32_t row = 0; row < kProductRows; ++row) {
      hk::Prefetch(matrix + (kProductRows + row) * n + i);  // For the next workgroup.
      sums[row] = hk::DotBlock(hk::LoadFloats<16>(matrix + row * n + i), inputs, sums[row]);
    }
  }
  StoreSums(sums, out);
}

HALYARD_STRIDED_KERNEL(64, matvec_q4, const WeightBlock* matrix, const InputBlock* x, float* out,
                       uint32_t n) {
  const uint32_t blocks = n / 32;
  matrix += hk::WorkgroupId().x * kProductRows * blocks;
  hk::Partial sums[kProductRows];
  for (uint32_t i = 2 * hk::LocalId().x; i < blocks; i += 2 * hk::WorkgroupSize().x) {
    const InputBlock* in = x + i;
    const auto inputs = hk::LoadBytes<2>(in->bytes, sizeof(*in));
    const auto input_scales = hk::LoadScales<2>(&in->scale, sizeof(*in));
#pragma GCC unroll 4
    for (uint32_t row = 0; row < kProductRows; ++row) {
      const WeightBlock* w = matrix + row * blocks + i;
      hk::Prefetch(w + kProductRows * blocks);
      const auto scales = hk::LoadScales<2>(&w->scale, sizeof(*w)) * input_scales;
      sums[row] =
          hk::DotBlock(hk::LoadNibbles<2, 8>(w->nibbles, sizeof(*w)), inputs, scales, sums[row]);
    }
  }
  StoreSums(sums, out);
}
