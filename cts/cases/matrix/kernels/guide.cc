// The matrix product of docs/kernels.md, which has all that follows this comment.

#include <halyard/kernel.h>

namespace hk = halyard::kernel;

using A = hk::Matrix<hk::Half, hk::MatrixUse::kA>;
using B = hk::Matrix<hk::Half, hk::MatrixUse::kB>;
using Sum = hk::Matrix<hk::Half, hk::MatrixUse::kSum>;

// c = a * b, where a is m by k, b is k by n, and all three are row-major.
HALYARD_STRIDED_KERNEL(128, matmul, const hk::Half* a, const hk::Half* b, float* c, uint32_t n,
                       uint32_t k) {
  // A workgroup has 32 rows of c, and its subgroups take 16 columns each in turn.
  const size_t upper_row = hk::WorkgroupId().x * 2 * Sum::kM;
  const size_t lower_row = upper_row + Sum::kM;
  for (uint32_t column = hk::SubgroupId() * Sum::kN; column < n;
       column += hk::SubgroupCount() * Sum::kN) {
    Sum upper = Sum::Zero();
    Sum lower = Sum::Zero();
    for (size_t i = 0; i < k; i += Sum::kK) {
      const B right = B::Load(b + i * n + column, n);
      upper.MulAdd(A::Load(a + upper_row * k + i, k), right);
      lower.MulAdd(A::Load(a + lower_row * k + i, k), right);
    }
    upper.Store(c + upper_row * n + column, n);
    lower.Store(c + lower_row * n + column, n);
  }
}
