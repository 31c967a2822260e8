// `Matrix` on NVIDIA's tensor cores, from sm_75. Not for kernel authors.
//
// A register of A or B holds a block of 8 lines by 4 words, in which lane L has word L % 4 of line
// L / 4. Every form of `mma.sync` used here takes such blocks, and `ldmatrix` loads four at once.

#ifndef HALYARD_KERNEL_MATRIX_PTX_H_
#define HALYARD_KERNEL_MATRIX_PTX_H_

#include <cstdint>

#include "halyard/kernel/matrix_base.h"
#include "halyard/kernel/numbers.h"
#include "halyard/kernel/subgroup.h"

#if __CUDA_ARCH__ >= 750
namespace halyard::kernel::internal::matrix {

template <>
inline constexpr bool kHasUnits<Half> = true;
template <>
inline constexpr bool kHasUnits<BFloat16> = __CUDA_ARCH__ >= 800;
template <>
inline constexpr bool kHasUnits<int8_t> = true;

template <typename Item, MatrixUse Use>
struct OnUnits {
  // Where a register's block starts. The registers are in the order that `mma.sync` takes them in.
  static uint32_t Line(uint32_t block) {
    return 8 * (Use == MatrixUse::kA ? block % 2 : block / 2);
  }
  static uint32_t Word(uint32_t block) {
    return 4 * (Use == MatrixUse::kA ? block / 2 : block % 2);
  }

  [[gnu::always_inline]] void Zero() { *this = {}; }

  template <bool Transposed>
  [[gnu::always_inline]] void Load(View<const Item, Transposed> view) {
    const uint32_t lane = LaneId();
    // `ldmatrix` reads only workgroup memory, and cannot transpose bytes.
    if (!__nvvm_isspacep_shared(view.data) || (Transposed && sizeof(Item) == 1)) {
      HALYARD_UNROLL for (uint32_t i = 0; i < 4; ++i) {
        view.template ReadWords<1>(Line(i) + lane / 4, Word(i) + lane % 4, &words[i]);
      }
      return;
    }

    // Each lane gives the address of 16 bytes of one block.
    const uint32_t line = Line(lane / 8);
    const uint32_t index = Word(lane / 8) * 4 / sizeof(Item);
    const Item* run =
        Transposed ? view.At(line, index + lane % 8) : view.At(line + lane % 8, index);
    // No other kind of cast changes an address space.
    const auto* shared = (const __attribute__((address_space(3))) Item*)run;
    const auto address = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(shared));
#define HALYARD_INTERNAL_LDMATRIX(modifier)                                                   \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])               \
               : "r"(address)                                                                 \
               : "memory")
    if constexpr (Transposed) {
      HALYARD_INTERNAL_LDMATRIX(".trans");
    } else {
      HALYARD_INTERNAL_LDMATRIX("");
    }
#undef HALYARD_INTERNAL_LDMATRIX
  }

  uint32_t words[4];
};

// Four blocks of 8 by 8, in each of which a lane has two neighbours in a row.
struct SumLayout {
  static constexpr uint32_t kCount = 8;
  static uint32_t Row(uint32_t i) { return LaneId() / 4 + i / 2 % 2 * 8; }
  static uint32_t Column(uint32_t i) { return LaneId() % 4 * 2 + i % 2 + i / 4 * 8; }
};

template <typename Item>
struct OnUnits<Item, MatrixUse::kSum> : SumRegisters<Element<Item, MatrixUse::kSum>, SumLayout> {
  [[gnu::always_inline]] void MulAdd(const OnUnits<Item, MatrixUse::kA>& a,
                                     const OnUnits<Item, MatrixUse::kB>& b) {
    AddToEightColumns(a.words, b.words, this->sums);
    AddToEightColumns(a.words, b.words + 2, this->sums + 4);
  }

#if __CUDA_ARCH__ >= 800
  [[gnu::always_inline]] static void AddToEightColumns(const uint32_t* a, const uint32_t* b,
                                                       auto* c) {
#define HALYARD_INTERNAL_MMA(form, sum)                                           \
  asm volatile("mma.sync.aligned." form                                           \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : sum(c[0]), sum(c[1]), sum(c[2]), sum(c[3])                       \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
    if constexpr (sizeof(Item) == 1) {
      HALYARD_INTERNAL_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
    } else if constexpr (__is_same(Item, Half)) {
      HALYARD_INTERNAL_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
    } else {
      HALYARD_INTERNAL_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
    }
#undef HALYARD_INTERNAL_MMA
  }
#else
  // The instructions of sm_75 take half of k, and for bytes half of the rows too.
  [[gnu::always_inline]] static void AddToEightColumns(const uint32_t* a, const uint32_t* b,
                                                       auto* c) {
    HALYARD_UNROLL for (uint32_t k = 0; k < 2; ++k) {
      if constexpr (sizeof(Item) == 1) {
        HALYARD_UNROLL for (uint32_t i = 0; i < 2; ++i) {
          asm volatile(
              "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
              : "+r"(c[2 * i]), "+r"(c[2 * i + 1])
              : "r"(a[2 * k + i]), "r"(b[k]));
        }
      } else {
        asm volatile(
            "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
            " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(a[2 * k]), "r"(a[2 * k + 1]), "r"(b[k]));
      }
    }
  }
#endif
};

}  // namespace halyard::kernel::internal::matrix
#endif  // __CUDA_ARCH__ >= 750

#endif  // HALYARD_KERNEL_MATRIX_PTX_H_
