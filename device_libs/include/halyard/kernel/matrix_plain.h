// `Matrix` by plain arithmetic, for targets without matrix instructions. Not for kernel authors.
//
// The lanes of a subgroup form a grid, and each has one block of the sum. A lane loads the rows of
// A and the columns of B that its block needs, so lanes exchange nothing.

#ifndef HALYARD_KERNEL_MATRIX_PLAIN_H_
#define HALYARD_KERNEL_MATRIX_PLAIN_H_

#include <cstdint>

#include "halyard/kernel/matrix_base.h"
#include "halyard/kernel/numbers.h"
#include "halyard/kernel/subgroup.h"
#include "halyard/kernel/wide.h"

namespace halyard::kernel::internal::matrix {

// The lane's block. It is as square as it can be, which takes the fewest loads.
struct Block {
  static uint32_t LanesAcross() {
    const uint32_t size = SubgroupSize();
    return size >= 64 ? 8 : size >= 16 ? 4 : size >= 4 ? 2 : 1;
  }

  static uint32_t Rows() { return kSide * LanesAcross() / SubgroupSize(); }
  static uint32_t Columns() { return kSide / LanesAcross(); }
  static uint32_t FirstRow() { return LaneId() / LanesAcross() * Rows(); }
  static uint32_t FirstColumn() { return LaneId() % LanesAcross() * Columns(); }
};

// The arrays of these classes have room for a subgroup of one lane. The compiler drops the part
// that a lane does not use, and copies are written out so that they leave it alone too.
template <typename T, MatrixUse Use>
struct Plain {
  // A line is 16 floats, or 8 words of bytes for `Dot4`.
  using Factor = Either<sizeof(T) == 1, uint32_t, float>;
  static constexpr uint32_t kSteps = sizeof(T) == 1 ? kLineWords : kLineBytes / sizeof(T);

  Plain() = default;
  [[gnu::always_inline]] Plain(const Plain& other) { *this = other; }

  [[gnu::always_inline]] Plain& operator=(const Plain& other) {
    Fill([&](uint32_t line, uint32_t step) { return other.factors[step][line]; });
    return *this;
  }

  [[gnu::always_inline]] void Zero() {
    Fill([](uint32_t /*line*/, uint32_t /*step*/) { return Factor{0}; });
  }

  template <bool Transposed>
  [[gnu::always_inline]] void Load(View<const T, Transposed> view) {
    const uint32_t first = Use == MatrixUse::kA ? Block::FirstRow() : Block::FirstColumn();
    if constexpr (sizeof(T) == 1 || !Transposed) {
      HALYARD_UNROLL for (uint32_t line = 0; line < Lines(); ++line) {
        Wide<Factor, kSteps> run;
        if constexpr (sizeof(T) == 1) {
          view.template ReadWords<kLineWords>(first + line, 0, run.elements);
        } else {
          run = LoadFloats<kSteps>(view.At(first + line, 0));
        }
        HALYARD_UNROLL for (uint32_t step = 0; step < kSteps; ++step) {
          factors[step][line] = run[step];
        }
      }
    } else {
#ifdef HALYARD_INTERNAL_GPU
      Fill([&](uint32_t line, uint32_t step) { return float{*view.At(first + line, step)}; });
#else
      for (uint32_t step = 0; step < kSteps; ++step) {
        StoreWide(factors[step], LoadFloats<kSide>(view.At(0, step)));
      }
#endif
    }
  }

  static uint32_t Lines() { return Use == MatrixUse::kA ? Block::Rows() : Block::Columns(); }

  [[gnu::always_inline]] void Fill(auto factor_at) {
    HALYARD_UNROLL for (uint32_t line = 0; line < Lines(); ++line) {
      HALYARD_UNROLL for (uint32_t step = 0; step < kSteps; ++step) {
        factors[step][line] = factor_at(line, step);
      }
    }
  }

  alignas(16) Factor factors[kSteps][kSide];
};

template <typename T>
struct Plain<T, MatrixUse::kSum> {
  using Sum = Element<T, MatrixUse::kSum>;

  Plain() = default;
  [[gnu::always_inline]] Plain(const Plain& other) { *this = other; }

  [[gnu::always_inline]] Plain& operator=(const Plain& other) {
    ForEach([&](uint32_t i, uint32_t j) { sums[i][j] = other.sums[i][j]; });
    return *this;
  }

  [[gnu::always_inline]] void Zero() {
    ForEach([&](uint32_t i, uint32_t j) { sums[i][j] = 0; });
  }

  [[gnu::always_inline]] void Load(auto view) {
    ForEach([&](uint32_t i, uint32_t j) {
      sums[i][j] = *view.At(Block::FirstRow() + i, Block::FirstColumn() + j);
    });
  }

  [[gnu::always_inline]] void Store(auto view) const {
    ForEach([&](uint32_t i, uint32_t j) {
      *view.At(Block::FirstRow() + i, Block::FirstColumn() + j) = sums[i][j];
    });
  }

  [[gnu::always_inline]] void MulAdd(const Plain<T, MatrixUse::kA>& a,
                                     const Plain<T, MatrixUse::kB>& b) {
    ForEach([&](uint32_t i, uint32_t j) {
      Sum sum = sums[i][j];
      HALYARD_UNROLL for (uint32_t step = 0; step < Plain<T, MatrixUse::kA>::kSteps; ++step) {
        if constexpr (sizeof(T) == 1) {
          sum = Dot4(a.factors[step][i], b.factors[step][j], sum);
        } else {
          sum += a.factors[step][i] * b.factors[step][j];
        }
      }
      sums[i][j] = sum;
    });
  }

  [[gnu::always_inline]] static void ForEach(auto visit) {
    HALYARD_UNROLL for (uint32_t i = 0; i < Block::Rows(); ++i) {
      HALYARD_UNROLL for (uint32_t j = 0; j < Block::Columns(); ++j) visit(i, j);
    }
  }

  Sum sums[kSide][kSide];
};

}  // namespace halyard::kernel::internal::matrix

#endif  // HALYARD_KERNEL_MATRIX_PLAIN_H_
