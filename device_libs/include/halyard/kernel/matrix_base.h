// What the forms of `Matrix` for each target have in common.
//
// A form is a class template with `Zero` and `Load`, and for sums also `MulAdd` and `Store`. It
// sees a matrix as 16 lines. The lines of A are its rows and those of B its columns, so both run
// along k and take 32 bytes. The lines of a sum are its rows.

#ifndef HALYARD_KERNEL_MATRIX_BASE_H_
#define HALYARD_KERNEL_MATRIX_BASE_H_

#include <cstddef>
#include <cstdint>

#include "halyard/kernel/bits.h"

// Before a loop over an array of matrices, which stays in registers only if the loop is unrolled.
// The count may depend on `SubgroupSize()`, which on Vulkan only the vendor's compiler knows.
#ifdef HALYARD_INTERNAL_GPU
#define HALYARD_UNROLL _Pragma("clang loop unroll(full)")
#else
#define HALYARD_UNROLL
#endif

namespace halyard::kernel {

// A matrix's place in `sum += a * b`, where A is m by k, B is k by n, and the sum is m by n.
enum class MatrixUse : uint8_t { kA, kB, kSum };

enum class MatrixOrder : uint8_t { kRowMajor, kColumnMajor };

namespace internal::matrix {

inline constexpr uint32_t kSide = 16;
inline constexpr uint32_t kLineBytes = 32;
inline constexpr uint32_t kLineWords = kLineBytes / 4;

// GPUs have no std::conditional.
template <bool Condition, typename Then, typename Else>
struct Choice {
  using Type = Then;
};

template <typename Then, typename Else>
struct Choice<false, Then, Else> {
  using Type = Else;
};

template <bool Condition, typename Then, typename Else>
using Either = typename Choice<Condition, Then, Else>::Type;

template <typename Item, MatrixUse Use>
using Element = Either<Use != MatrixUse::kSum, Item, Either<sizeof(Item) == 1, int32_t, float>>;

// A target with matrix instructions specializes the first and defines the second.
template <typename Item>
inline constexpr bool kHasUnits = false;

template <typename Item, MatrixUse Use>
struct OnUnits;

// A matrix in memory. The elements of a line are neighbours, unless it is `Transposed`.
template <typename Item, bool Transposed>
struct View {
  [[gnu::always_inline]] Item* At(uint32_t line, uint32_t index) const {
    Item* run = data + size_t{Transposed ? index : line} * stride;
    return static_cast<Item*>(__builtin_assume_aligned(run, 16)) + (Transposed ? line : index);
  }

  // Reads `Count` consecutive words of a line of A or B. `first` is a multiple of `Count`.
  template <uint32_t Count>
  [[gnu::always_inline]] void ReadWords(uint32_t line, uint32_t first, uint32_t* words) const {
    constexpr uint32_t kPerWord = 4 / sizeof(Item);
    if constexpr (Transposed) {
      HALYARD_UNROLL for (uint32_t w = 0; w < Count; ++w) {
        words[w] = 0;
        HALYARD_UNROLL for (uint32_t i = 0; i < kPerWord; ++i) {
          using Bits = Either<sizeof(Item) == 1, uint8_t, uint16_t>;
          const uint32_t bits = __builtin_bit_cast(Bits, *At(line, (first + w) * kPerWord + i));
          words[w] |= bits << (8 * sizeof(Item) * i);
        }
      }
    } else {
      constexpr uint32_t kAlignment = Count < 4 ? 4 * Count : 16;
      const void* from = __builtin_assume_aligned(At(line, first * kPerWord), kAlignment);
      __builtin_memcpy(words, from, 4 * Count);
    }
  }

  Item* data;
  uint32_t stride;
};

// The elements of a sum that one lane has in a target's registers. `Layout` has their `kCount`, and
// the `Row` and `Column` of each for the calling lane.
template <typename Sum, typename Layout>
struct SumRegisters {
  [[gnu::always_inline]] void Zero() { *this = {}; }

  [[gnu::always_inline]] void Load(auto view) {
    HALYARD_UNROLL for (uint32_t i = 0; i < Layout::kCount; ++i) {
      sums[i] = *view.At(Layout::Row(i), Layout::Column(i));
    }
  }

  [[gnu::always_inline]] void Store(auto view) const {
    HALYARD_UNROLL for (uint32_t i = 0; i < Layout::kCount; ++i) {
      *view.At(Layout::Row(i), Layout::Column(i)) = sums[i];
    }
  }

  Sum sums[Layout::kCount];
};

}  // namespace internal::matrix
}  // namespace halyard::kernel

#endif  // HALYARD_KERNEL_MATRIX_BASE_H_
