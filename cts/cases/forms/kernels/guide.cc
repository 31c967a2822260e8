// The examples of docs/kernels.md, which build_tools/checks/docs_test.py compares with this file.

#include <halyard/kernel.h>

namespace hk = halyard::kernel;

HALYARD_GLOBAL float bias;  // FindGlobal("bias"). Each load has its own.

HALYARD_KERNEL(saxpy, const float* x, float* y, float a, uint32_t n) {
  const uint32_t i = hk::GlobalId().x;
  if (i < n) y[i] += a * x[i] + bias;
}

HALYARD_FIXED_KERNEL(128, sum_by_tree, const float* x, float* sums, uint32_t n) {
  HALYARD_SHARED float parts[128];
  const uint32_t me = hk::LocalId().x;
  x += hk::WorkgroupId().x * n;
  float sum = 0;
  for (uint32_t i = me; i < n; i += 128) sum += x[i];
  parts[me] = sum;
  for (uint32_t half = 64; half > 0; half /= 2) {
    hk::Barrier();
    if (me < half) parts[me] += parts[me + half];
  }
  if (me == 0) sums[hk::WorkgroupId().x] = parts[0];
}

HALYARD_STRIDED_KERNEL(128, sum_rows, const float* x, float* sums, uint32_t n) {
  x += hk::WorkgroupId().x * n;
  float sum = 0;
  for (uint32_t i = hk::LocalId().x; i < n; i += hk::WorkgroupSize().x) sum += x[i];
  sum = hk::WorkgroupSum(sum);
  if (hk::LocalId().x == 0) sums[hk::WorkgroupId().x] = sum;
}

struct Relu {
  static float Apply(float x) { return hk::Max(x, 0.0f); }
};

struct Silu {
  static float Apply(float x) { return x / (1 + hk::Exp(-x)); }
};

template <typename Op, typename T>
HALYARD_STRIDED_TEMPLATE(256, activate, T* x, uint32_t n) {
  x += hk::WorkgroupId().x * n;
  for (uint32_t i = hk::LocalId().x; i < n; i += hk::WorkgroupSize().x) x[i] = T(Op::Apply(x[i]));
}

HALYARD_INSTANTIATE(relu_bf16, activate<Relu, hk::BFloat16>);

// activate_relu_f32, activate_relu_f16, activate_silu_f32 and activate_silu_f16.
#define FLOATS ((f32, float), (f16, hk::Half))
HALYARD_INSTANTIATE_TABLE(activate, ((relu, Relu), (silu, Silu)), FLOATS);

HALYARD_KERNEL_TEMPLATE(dot_words, const uint32_t* a, const uint32_t* b, int32_t* dots)
HALYARD_REQUIRES(hk::kHasDotProduct) {
  const uint32_t i = hk::GlobalId().x;
  dots[i] = hk::Dot4(a[i], b[i], 0);
}

HALYARD_INSTANTIATE(dot_words, dot_words);

struct Weights {  // Each of 32 weights is scale * (nibble - 8).
  hk::Half scale;
  uint16_t nibbles[8];
};

struct Inputs {  // Each of 32 inputs is scale * byte.
  float scale;
  uint32_t bytes[8];
};

HALYARD_STRIDED_KERNEL(64, matvec, const Weights* w, const Inputs* x, float* y, uint32_t blocks) {
  w += hk::WorkgroupId().x * blocks;
  hk::Partial sum;
  for (uint32_t i = hk::LocalId().x; i < blocks; i += hk::WorkgroupSize().x) {
    hk::Prefetch(&w[blocks + i]);  // The CPU will soon want the next row.
    sum = hk::DotBlock(hk::LoadNibbles<1, 8>(w[i].nibbles), hk::LoadBytes<1>(x[i].bytes),
                       hk::LoadScales<1>(&w[i].scale) * hk::LoadScales<1>(&x[i].scale), sum);
  }
  const float total = hk::WorkgroupSum(hk::Sum(sum));
  if (hk::LocalId().x == 0) y[hk::WorkgroupId().x] = total;
}

#ifdef HALYARD_WORKGROUP_KERNEL

#include <numeric>

HALYARD_WORKGROUP_KERNEL(sum_on_host, const float* x, float* sums, uint32_t n) {
  const float* row = x + workgroup.id.x * n;
  sums[workgroup.id.x] = std::reduce(row, row + n);
}

#endif
