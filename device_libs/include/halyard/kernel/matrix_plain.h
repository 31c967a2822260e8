// `Matrix` by plain arithmetic, for targets without matrix instructions. Not for kernel authors.
//
// The lanes of a subgroup form a grid, and each has one block of the sum. The lanes in a row of the
// grid need the same lines of A, and those in a column the same lines of B. Each of them holds one
// slice of those lines, and a product shuffles the slices round in turn.

#ifndef HALYARD_KERNEL_MATRIX_PLAIN_H_
#define HALYARD_KERNEL_MATRIX_PLAIN_H_

#include <cstdint>

#include "halyard/kernel/matrix_base.h"
#include "halyard/kernel/numbers.h"
#include "halyard/kernel/subgroup.h"

namespace halyard::kernel::internal::matrix {

// The grid is square, or twice as high as it is wide.
struct Grid {
  static uint32_t Width() {
    const uint32_t size = SubgroupSize();
    return size >= 64 ? 8 : size >= 16 ? 4 : size >= 4 ? 2 : 1;
  }

  // The lane's place in the grid.
  static uint32_t LaneX() { return LaneId() % Width(); }
  static uint32_t LaneY() { return LaneId() / Width(); }

  // The size of a lane's block, and of its slice of a line.
  static uint32_t Rows() { return kSide * Width() / SubgroupSize(); }
  static uint32_t Columns() { return kSide / Width(); }
  static uint32_t SliceWords() { return kLineWords / Width(); }
};

// The arrays of these classes have room for a subgroup of one lane. The compiler drops the part
// that a lane does not use, and copies are written out so that they leave it alone too.
template <typename Item, MatrixUse Use>
struct Plain {
  static constexpr bool kIsA = Use == MatrixUse::kA;
  static uint32_t Lines() { return kIsA ? Grid::Rows() : Grid::Columns(); }

  Plain() = default;
  [[gnu::always_inline]] Plain(const Plain& other) { *this = other; }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it copies element by element.
  [[gnu::always_inline]] Plain& operator=(const Plain& other) {
    ForEach([&](uint32_t w, uint32_t line) { words[w][line] = other.words[w][line]; });
    return *this;
  }

  [[gnu::always_inline]] void Zero() {
    ForEach([&](uint32_t w, uint32_t line) { words[w][line] = 0; });
  }

  [[gnu::always_inline]] void Load(auto view) {
    const uint32_t first_line = (kIsA ? Grid::LaneY() : Grid::LaneX()) * Lines();
    const uint32_t first_word =
        (kIsA ? Grid::LaneX() : Grid::LaneY() % Grid::Width()) * Grid::SliceWords();
    ForEach([&](uint32_t w, uint32_t line) {
      view.template ReadWords<1>(first_line + line, first_word + w, &words[w][line]);
    });
  }

  // Gives word `w` of each line, from the lane that has slice `slice`. A word of bytes becomes one
  // factor, and any other two.
  [[gnu::always_inline]] void Fetch(uint32_t slice, uint32_t w, auto& factors) const {
    const uint32_t source =
        kIsA ? Grid::LaneY() * Grid::Width() + slice : slice * Grid::Width() + Grid::LaneX();
    HALYARD_UNROLL for (uint32_t line = 0; line < Lines(); ++line) {
      const uint32_t word = Shuffle(words[w][line], source);
      if constexpr (sizeof(Item) == 1) {
        factors[0][line] = word;
      } else {
        factors[0][line] = Item::FromBits(static_cast<uint16_t>(word));
        factors[1][line] = Item::FromBits(static_cast<uint16_t>(word >> 16));
      }
    }
  }

  [[gnu::always_inline]] static void ForEach(auto visit) {
    HALYARD_UNROLL for (uint32_t w = 0; w < Grid::SliceWords(); ++w) {
      HALYARD_UNROLL for (uint32_t line = 0; line < Lines(); ++line) visit(w, line);
    }
  }

  uint32_t words[kLineWords][kSide];
};

template <typename Item>
struct Plain<Item, MatrixUse::kSum> {
  Plain() = default;
  [[gnu::always_inline]] Plain(const Plain& other) { *this = other; }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it copies element by element.
  [[gnu::always_inline]] Plain& operator=(const Plain& other) {
    ForEach([&](uint32_t i, uint32_t j) { sums[i][j] = other.sums[i][j]; });
    return *this;
  }

  [[gnu::always_inline]] void Zero() {
    ForEach([&](uint32_t i, uint32_t j) { sums[i][j] = 0; });
  }

  [[gnu::always_inline]] void Load(auto view) {
    ForEach([&](uint32_t i, uint32_t j) { sums[i][j] = *Place(view, i, j); });
  }

  [[gnu::always_inline]] void Store(auto view) const {
    ForEach([&](uint32_t i, uint32_t j) { *Place(view, i, j) = sums[i][j]; });
  }

  [[gnu::always_inline]] void MulAdd(const Plain<Item, MatrixUse::kA>& a,
                                     const Plain<Item, MatrixUse::kB>& b) {
    for (uint32_t slice = 0; slice < Grid::Width(); ++slice) {
      HALYARD_UNROLL for (uint32_t w = 0; w < Grid::SliceWords(); ++w) {
        Either<sizeof(Item) == 1, uint32_t[1][kSide], float[2][kSide]> x, y;
        a.Fetch(slice, w, x);
        b.Fetch(slice, w, y);
        ForEach([&](uint32_t i, uint32_t j) {
          if constexpr (sizeof(Item) == 1) {
            sums[i][j] = Dot4(x[0][i], y[0][j], sums[i][j]);
          } else {
            sums[i][j] = sums[i][j] + x[0][i] * y[0][j] + x[1][i] * y[1][j];
          }
        });
      }
    }
  }

  [[gnu::always_inline]] static auto* Place(auto view, uint32_t i, uint32_t j) {
    return view.At(Grid::LaneY() * Grid::Rows() + i, Grid::LaneX() * Grid::Columns() + j);
  }

  [[gnu::always_inline]] static void ForEach(auto visit) {
    HALYARD_UNROLL for (uint32_t i = 0; i < Grid::Rows(); ++i) {
#ifdef HALYARD_INTERNAL_GPU
      HALYARD_UNROLL
#elif defined(__clang__)
#pragma nounroll  // Clang would unroll this loop, and then vectorize the outer one with gathers.
#endif
      for (uint32_t j = 0; j < Grid::Columns(); ++j) visit(i, j);
    }
  }

  Element<Item, MatrixUse::kSum> sums[kSide][kSide];
};

}  // namespace halyard::kernel::internal::matrix

#endif  // HALYARD_KERNEL_MATRIX_PLAIN_H_
