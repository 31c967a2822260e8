// The matrices of <halyard/kernel.h>, which a subgroup holds and multiplies together:
//
//   using A = hk::Matrix<hk::Half, hk::MatrixUse::kA>;
//   using B = hk::Matrix<hk::Half, hk::MatrixUse::kB>;
//   auto sum = hk::Matrix<hk::Half, hk::MatrixUse::kSum>::Zero();
//   for (uint32_t i = 0; i < k; i += A::kK) sum.MulAdd(A::Load(a + i, k), B::Load(b + i * n, n));
//   sum.Store(c, n);
//
// All lanes of a subgroup make the same calls with the same arguments, so the workgroup's x must be
// a multiple of the subgroup's size. Which lane has which element is the target's affair.

#ifndef HALYARD_KERNEL_MATRIX_H_
#define HALYARD_KERNEL_MATRIX_H_

#include <cstdint>

#include "halyard/kernel/matrix_base.h"  // IWYU pragma: export
#include "halyard/kernel/matrix_plain.h"
#include "halyard/kernel/numbers.h"

#if defined(HALYARD_VULKAN)
#include "halyard/kernel/matrix_vulkan.h"
#elif defined(__NVPTX__)
#include "halyard/kernel/matrix_ptx.h"
#elif defined(__AMDGCN__)
#include "halyard/kernel/matrix_amdgpu.h"
#endif

namespace halyard::kernel {

// Whether the target that is being compiled for multiplies matrices of `Item` with its matrix
// instructions. If not, `Matrix` works all the same, by plain arithmetic.
template <typename Item>
inline constexpr bool kHasMatrixUnits = internal::matrix::kHasUnits<Item>;

// One operand of a product of `Item`s, which is `Half`, `BFloat16` or `int8_t`.
template <typename Item, MatrixUse Use>
class Matrix {
  static_assert(__is_same(Item, Half) || __is_same(Item, BFloat16) || __is_same(Item, int8_t),
                "a Matrix is named for the type that is multiplied: Half, BFloat16 or int8_t. "
                "Its sums of float or int32_t are a Matrix<that type, MatrixUse::kSum>");

 public:
  // The shape of a product, which is the same on every target. k is 16, or 32 for bytes.
  static constexpr uint32_t kM = internal::matrix::kSide;
  static constexpr uint32_t kN = internal::matrix::kSide;
  static constexpr uint32_t kK = internal::matrix::kLineBytes / sizeof(Item);

  // `Item`, but in a sum `float`, or `int32_t` for bytes.
  using Element = internal::matrix::Element<Item, Use>;

  [[gnu::always_inline]] static Matrix Zero() {
    Matrix matrix;
    matrix.lanes_.Zero();
    return matrix;
  }

  // Reads the matrix from a buffer or from workgroup memory. Its rows, or its columns, start
  // `stride` elements apart, and each at a multiple of 16 bytes.
  [[gnu::always_inline]] static Matrix Load(const Element* data, uint32_t stride,
                                            MatrixOrder order = MatrixOrder::kRowMajor) {
    Matrix matrix;
    if (IsTransposed(order)) {
      matrix.lanes_.Load(View<const Element, true>{data, stride});
    } else {
      matrix.lanes_.Load(View<const Element, false>{data, stride});
    }
    return matrix;
  }

  // Adds `a * b`. Integers are exact, and wrap around. The error of a float is at most 2^-18 of the
  // sum of its terms' magnitudes, in which a subnormal number may count as zero.
  [[gnu::always_inline]] void MulAdd(const Matrix<Item, MatrixUse::kA>& a,
                                     const Matrix<Item, MatrixUse::kB>& b)
    requires(Use == MatrixUse::kSum)
  {
    lanes_.MulAdd(a.lanes_, b.lanes_);
  }

  // Writes the matrix as `Load` reads it. A `Barrier` must come before any use of what it wrote.
  [[gnu::always_inline]] void Store(Element* data, uint32_t stride,
                                    MatrixOrder order = MatrixOrder::kRowMajor) const
    requires(Use == MatrixUse::kSum)
  {
    if (IsTransposed(order)) {
      lanes_.Store(View<Element, true>{data, stride});
    } else {
      lanes_.Store(View<Element, false>{data, stride});
    }
  }

 private:
  template <typename, MatrixUse>
  friend class Matrix;

  template <typename Stored, bool Transposed>
  using View = internal::matrix::View<Stored, Transposed>;

  // The lines of B are its columns, and those of the others are their rows.
  static bool IsTransposed(MatrixOrder order) {
    return (order == MatrixOrder::kColumnMajor) != (Use == MatrixUse::kB);
  }

  internal::matrix::Either<kHasMatrixUnits<Item>, internal::matrix::OnUnits<Item, Use>,
                           internal::matrix::Plain<Item, Use>>
      lanes_;
};

}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_MATRIX_H_
