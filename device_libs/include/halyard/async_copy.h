// Copies from global to workgroup memory that run while a kernel computes. docs/async-copy.md is
// the guide.
//
//   using Rows = hk::Tile<float, hk::Dims{16, 64}, {.invocations = 128, .swizzle_bytes = 16}>;
//
//   HALYARD_SHARED Rows tiles[2];
//   const Rows::Source matrix = {.data = x, .extent = {m, k}};
//   tiles[0].StartCopy(matrix, {row, 0});
//   for (uint32_t step = 0; step * 64 < k; ++step) {
//     hk::WaitForCopies();  // This step's tile is here, and everyone is done with the other.
//     tiles[(step + 1) % 2].StartCopy(matrix, {row, (step + 1) * 64});
//     ... tiles[step % 2](i, j) ...
//   }
//   hk::WaitForCopies();
//
// All invocations of a workgroup make the same calls, with the same arguments.

#ifndef HALYARD_ASYNC_COPY_H_
#define HALYARD_ASYNC_COPY_H_

#include <cstddef>
#include <cstdint>

// IWYU pragma: begin_exports
#include "halyard/async_copy/layout.h"
#include "halyard/async_copy/options.h"
#include "halyard/kernel.h"
// IWYU pragma: end_exports

#include "halyard/async_copy/copier.h"
#include "halyard/async_copy/target.h"

namespace halyard::kernel {

// Whether the target that is being compiled for has the direct form.
inline constexpr bool kHasDirectCopy = internal::target::kDirectBytes[0] != 0;

// An array in workgroup memory that copies fill. Declare it `HALYARD_SHARED`, or take it from
// `DynamicShared`. `Item` is plain data of 1, 2, 4, 8 or 16 bytes. A tile that cannot be spread
// over the workgroup does not compile.
template <typename Item, Dims Shape, TileOptions Options>
class Tile {
  using Copier = internal::Copier<Item, Shape, Options>;

 public:
  using Position = Dims<Shape.kRank>;
  using Source = TileSource<Item, Shape.kRank>;

  // What was chosen for this target.
  static constexpr bool kIsDirect = Copier::kIsDirect;
  static constexpr CopyLayout<Shape.kRank> kLayout = Copier::kLayout;

  // Starts to copy the part of `source` that begins at `origin`, which may be negative. Whatever
  // lies outside the source's extent becomes zeros and is not read. Nobody may touch the tile, or
  // write that part of the source, from a barrier before this call until the copy is waited for.
  [[gnu::always_inline]] void StartCopy(const Source& source, const Position& origin = {}) {
    Copier::Start(elements_, source, origin, internal::SameRow());
  }

  // The same, but what the source has at `i` in dimension 0 is stored at `row_of(i)`, as in a paged
  // cache. `row_of` is called only within the extent, any number of times, by any invocation.
  template <typename RowOf>
  [[gnu::always_inline]] void StartGather(const Source& source, const Position& origin,
                                          RowOf row_of) {
    Copier::Start(elements_, source, origin, row_of);
  }

  // The element with these indices, one for each dimension, wherever the options have put it.
  Item& operator()(auto... indices) { return elements_[Copier::Index({indices...})]; }
  const Item& operator()(auto... indices) const { return elements_[Copier::Index({indices...})]; }

  // Neighbours in a row as one `Vector`, in one load. The last index is a multiple of their number.
  template <typename Vector>
  Vector Read(auto... indices) const {
    static_assert(Copier::KeepsTogether(sizeof(Vector)),
                  "a vector is 1, 2, 4, 8 or 16 bytes of whole elements, and must divide the row, "
                  "the padding and the swizzle");
    return __builtin_bit_cast(Vector, internal::LoadWord<sizeof(Vector)>(&(*this)(indices...)));
  }

 private:
  alignas(16) Item elements_[Copier::kStoredElements];
};

// Waits for the workgroup's copies, and is a barrier for workgroup memory (not for global memory).
// A kernel waits for all its copies before it ends.
//
// `WaitForCopies<2, A, B>()` leaves the newest two stages in flight, where a stage is one copy to
// an `A` and one to a `B`. They must really have been started, so go on copying past the end of the
// source, which reads nothing.
template <uint32_t StagesInFlight = 0, typename... Tiles>
[[gnu::always_inline]] inline void WaitForCopies() {
  static_assert(StagesInFlight == 0 || sizeof...(Tiles) > 0,
                "name the tiles that make up a stage, as in WaitForCopies<1, A, B>()");
  constexpr uint32_t kCopies = (0 + ... + (Tiles::kIsDirect ? 1 : 0));
  constexpr uint32_t kTurns = (0 + ... + (Tiles::kIsDirect ? Tiles::kLayout.batch.Product() : 0));
  internal::target::Wait<StagesInFlight * kCopies, StagesInFlight * kTurns>();
}

}  // namespace halyard::kernel

#endif  // HALYARD_ASYNC_COPY_H_
