// `Matrix` on Vulkan's cooperative matrices. Not for kernel authors.
//
// A tile is a cooperative matrix in the device's own shape, and one to eight of them make a
// `Matrix`. Only the vendor's compiler knows how many, so it unrolls these loops.

#ifndef HALYARD_KERNEL_MATRIX_VULKAN_H_
#define HALYARD_KERNEL_MATRIX_VULKAN_H_

#include <cstdint>

#include "halyard/kernel/matrix_base.h"
#include "halyard/kernel/numbers.h"
#include "halyard/kernel/vulkan_builtins.h"

#if HALYARD_VULKAN >= 2
namespace halyard::kernel::internal::matrix {

template <>
inline constexpr bool kHasUnits<Half> = true;
template <>
inline constexpr bool kHasUnits<int8_t> = true;

template <typename Item, MatrixUse Use>
struct OnUnits {
  static constexpr bool kIsSum = Use == MatrixUse::kSum;
  static constexpr uint32_t kType =
      (sizeof(Item) == 1 ? vulkan::kByteA : vulkan::kHalfA) + static_cast<uint32_t>(Use);
  static constexpr uint32_t kLineElements = kIsSum ? kSide : kLineBytes / sizeof(Item);
  static constexpr uint32_t kLeastTileSide = 8;

  // A tile has this many lines, and this many elements of each.
  static uint32_t TileLines() { return halyard_vulkan_tile_size(kType, Use == MatrixUse::kB); }
  static uint32_t TileElements() { return halyard_vulkan_tile_size(kType, kIsSum ? 1 : 2); }

  OnUnits() = default;
  [[gnu::always_inline]] OnUnits(const OnUnits& other) { *this = other; }

  [[gnu::always_inline]] OnUnits& operator=(const OnUnits& other) {
    ForEach([&](uint32_t i, uint32_t j) {
      halyard_vulkan_tile_copy(kType, &tiles[i][j], &other.tiles[i][j]);
    });
    return *this;
  }

  [[gnu::always_inline]] void Zero() {
    ForEach([&](uint32_t i, uint32_t j) { halyard_vulkan_tile_zero(kType, &tiles[i][j]); });
  }

  template <typename Stored, bool Transposed>
  [[gnu::always_inline]] void Load(View<Stored, Transposed> view) {
    ForEach([&](uint32_t i, uint32_t j) {
      halyard_vulkan_tile_load(kType, &tiles[i][j], view.At(i * TileLines(), j * TileElements()),
                               view.stride * sizeof(Stored), Transposed != (Use == MatrixUse::kB));
    });
  }

  template <typename Stored, bool Transposed>
  [[gnu::always_inline]] void Store(View<Stored, Transposed> view) const {
    ForEach([&](uint32_t i, uint32_t j) {
      halyard_vulkan_tile_store(kType, &tiles[i][j], view.At(i * TileLines(), j * TileElements()),
                                view.stride * sizeof(Stored), Transposed);
    });
  }

  [[gnu::always_inline]] void MulAdd(const OnUnits<Item, MatrixUse::kA>& a,
                                     const OnUnits<Item, MatrixUse::kB>& b) {
    const uint32_t steps = kLineBytes / sizeof(Item) / halyard_vulkan_tile_size(kType, 2);
    ForEach([&](uint32_t i, uint32_t j) {
      HALYARD_UNROLL for (uint32_t k = 0; k < steps; ++k) {
        halyard_vulkan_tile_mul_add(kType, &tiles[i][j], &a.tiles[i][k], &b.tiles[j][k]);
      }
    });
  }

  [[gnu::always_inline]] static void ForEach(auto visit) {
    HALYARD_UNROLL for (uint32_t i = 0; i < kSide / TileLines(); ++i) {
      HALYARD_UNROLL for (uint32_t j = 0; j < kLineElements / TileElements(); ++j) visit(i, j);
    }
  }

  char tiles[kSide / kLeastTileSide][kLineElements / kLeastTileSide];
};

}  // namespace halyard::kernel::internal::matrix
#endif  // HALYARD_VULKAN >= 2

#endif  // HALYARD_KERNEL_MATRIX_VULKAN_H_
