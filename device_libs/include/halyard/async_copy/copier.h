// Chooses a tile's form and layout, and carries out its copies. Not for kernel authors.

#ifndef HALYARD_ASYNC_COPY_COPIER_H_
#define HALYARD_ASYNC_COPY_COPIER_H_

#include <cstddef>
#include <cstdint>

#include "halyard/async_copy/layout.h"
#include "halyard/async_copy/message.h"
#include "halyard/async_copy/options.h"
#include "halyard/async_copy/target.h"
#include "halyard/kernel.h"

namespace halyard::kernel::internal {

inline constexpr uint32_t kOrdinaryBytes[] = {16, 8, 4, 2, 1};

// A value of this size that compilers keep whole, in registers.
template <uint32_t Bytes>
auto ZeroWord() {
  if constexpr (Bytes == 1) {
    return uint8_t{0};
  } else if constexpr (Bytes == 2) {
    return uint16_t{0};
  } else {
    using Words [[gnu::vector_size(Bytes)]] = uint32_t;
    static_assert(sizeof(Words) == Bytes);
    return Words{};
  }
}

template <uint32_t Bytes>
auto LoadWord(const void* from) {
  auto word = ZeroWord<Bytes>();
  __builtin_memcpy(&word, __builtin_assume_aligned(from, Bytes), Bytes);
  return word;
}

// Calls `body` with each number under `Count`, with no loop left for the compiler to weigh up.
template <uint32_t Count, uint32_t First = 0, typename Body>
[[gnu::always_inline]] inline void Unrolled(const Body& body) {
  if constexpr (Count == 1) {
    body(First);
  } else {
    Unrolled<Count / 2, First>(body);
    Unrolled<Count - Count / 2, First + Count / 2>(body);
  }
}

// On AMD these hide where a value came from. Left to itself, the compiler multiplies anew for each
// turn's address, lifts all of them out of the kernel's loop, and runs out of registers.
[[gnu::always_inline]] inline uint64_t Opaque(uint64_t value) {
#ifdef __AMDGPU__
  asm("" : "+v"(value));
#endif
  return value;
}

[[gnu::always_inline]] inline uint32_t Unhoistable(uint32_t value) {
#ifdef __AMDGPU__
  asm volatile("" : "+v"(value));
#endif
  return value;
}

struct SameRow {};

template <typename RowOf>
inline constexpr bool kGathers = !__is_same(RowOf, SameRow);

template <size_t Rank, size_t SizeCount>
constexpr CopyLayout<Rank> LayOutTile(const Dims<Rank>& shape, uint32_t element_bytes,
                                      const TileOptions& tile, const uint32_t (&sizes)[SizeCount]) {
  CopyLayoutOptions options = {.element_bytes = element_bytes,
                               .subgroup_size = target::kSubgroupSize,
                               .invocations = tile.invocations,
                               .swizzle_bytes = tile.swizzle_bytes,
                               .row_padding = tile.row_padding};
  for (size_t i = 0; i < SizeCount; ++i) {
    if (sizes[i] <= tile.max_transfer_bytes) options.transfer_bytes[i] = sizes[i];
  }
  return LayOutCopy(shape, options);
}

template <typename Item, Dims Shape, TileOptions Options>
class Copier {
  static constexpr size_t kRank = Shape.kRank;
  static constexpr size_t kLast = kRank - 1;
  static constexpr uint32_t kColumns = Shape[kLast];
  static constexpr uint32_t kPitch = kColumns + Options.row_padding;
  static constexpr CopyLayout<kRank> kDirectLayout =
      LayOutTile(Shape, sizeof(Item), Options, target::kDirectBytes);

  using Position = Dims<kRank>;
  using Source = TileSource<Item, kRank>;

 public:
  static constexpr bool kIsDirect = Options.form != CopyForm::kOrdinary && kDirectLayout.ok();
  static constexpr CopyLayout<kRank> kLayout =
      kIsDirect ? kDirectLayout : LayOutTile(Shape, sizeof(Item), Options, kOrdinaryBytes);

 private:
  static constexpr Message kRefusal = [] {
    if (Options.form != CopyForm::kDirect || kIsDirect) return kLayout.reason;
    Message why;
    return why.Add("CopyForm::kDirect: ",
                   target::kDirectBytes[0] != 0
                       ? kDirectLayout.error()
                       : "this target has no direct copy; AMD gfx9 and gfx10 and NVIDIA sm_80 and "
                         "later do, as kHasDirectCopy tells");
  }();
  static_assert(Accept<kRefusal>());
  static_assert(__is_trivially_copyable(Item), "a tile's elements are plain data");

  static constexpr uint32_t kBytes = kLayout.transfer_bytes;
  static constexpr uint32_t kTurns = kLayout.batch.Product();

 public:
  static constexpr uint32_t kStoredElements =
      kLayout.ok() ? Shape.Product() / kColumns * kPitch : 1;

  // Whether each aligned run of this size in a row is also one in workgroup memory.
  static constexpr bool KeepsTogether(uint32_t size_bytes) {
    return 16 % size_bytes == 0 && size_bytes % sizeof(Item) == 0 &&
           kColumns * sizeof(Item) % size_bytes == 0 && kPitch * sizeof(Item) % size_bytes == 0 &&
           Options.swizzle_bytes % size_bytes == 0;
  }

  // Where the element at this position is stored.
  static uint32_t Index(const Position& position) { return Offset(Swizzled(position)); }

  template <typename RowOf>
  [[gnu::always_inline]] static void Start(Item* tile, const Source& source, const Position& origin,
                                           const RowOf& row_of) {
    const Uint3 size = WorkgroupSize();
    const Uint3 local = LocalId();
    const uint32_t invocations = size.x * size.y * size.z;
    const uint32_t id = Unhoistable(local.x + size.x * (local.y + size.y * local.z));

    // Without a layout, more errors would bury the refusal.
    if constexpr (kLayout.ok()) {
      if (invocations == Options.invocations && SuitsTransfers<RowOf>(source, origin)) [[likely]] {
        if constexpr (!kIsDirect) {
          return TransferThroughRegisters(tile, source, origin, row_of, id);
        } else if (target::IsSubgroupSizeRight()) {
          return TransferDirectly(tile, source, origin, row_of, id);
        }
      }
    }
    for (uint32_t i = id; i < Shape.Product(); i += invocations) {
      const Position position = Unflatten(i, Shape);
      const Place place = Locate(source, origin, position, {}, row_of);
      tile[Index(position)] = place.inside
                                  ? *reinterpret_cast<const Item*>(place.data + place.offset_bytes)
                                  : __builtin_bit_cast(Item, Zeros{});
    }
    if constexpr (kIsDirect) target::CommitNothing();
  }

 private:
  struct Zeros {
    char bytes[sizeof(Item)];
  };

  struct Place {
    const char* data;
    uint64_t offset_bytes;
    bool inside;
  };

  static uint32_t Row(const Position& position) {
    uint32_t row = 0;
    for (size_t d = 0; d != kLast; ++d) row = row * Shape[d] + position[d];
    return row;
  }

  static uint32_t Offset(const Position& position) {
    return Row(position) * kPitch + position[kLast];
  }

  static Position Swizzled(Position position) {
    position[kLast] =
        Swizzle(Row(position), position[kLast], kColumns, sizeof(Item), Options.swizzle_bytes);
    return position;
  }

  static Position Destination(uint32_t id, uint32_t turn) {
    return kLayout.Position(id / target::kSubgroupSize, turn, id % target::kSubgroupSize);
  }

  // Finds the source of the element at `own + common`. The second is the same in all lanes, and is
  // kept apart so that most of the arithmetic is done once for a lane or once for a subgroup.
  template <typename RowOf>
  [[gnu::always_inline]] static Place Locate(const Source& source, const Position& origin,
                                             const Position& own, const Position& common,
                                             const RowOf& row_of) {
    bool inside = true;
    uint64_t own_bytes = 0;
    uint64_t common_bytes = 0;
    for (size_t d = 0; d < kRank; ++d) {
      inside &= origin[d] + own[d] + common[d] < source.extent[d];
      if (kGathers<RowOf> && d == 0) continue;
      // An origin past the extent has anything inside only if it stands for a negative number.
      const uint64_t start = origin[d] - (origin[d] < source.extent[d] ? 0 : uint64_t{1} << 32);
      const uint64_t stride_bytes = uint64_t{source.strides[d]} * sizeof(Item);
      own_bytes += own[d] * stride_bytes;
      common_bytes += (start + common[d]) * stride_bytes;
    }
    if constexpr (kGathers<RowOf>) {
      const uint32_t row = inside ? row_of(origin[0] + own[0] + common[0]) : 0;
      own_bytes += uint64_t{row} * source.strides[0] * sizeof(Item);
    }
    return {reinterpret_cast<const char*>(source.data), Opaque(own_bytes) + common_bytes, inside};
  }

  // The hardware fixes where a lane writes, so the swizzle moves what it reads.
  template <typename RowOf>
  [[gnu::always_inline]] static Place LocateTurn(const Source& source, const Position& origin,
                                                 uint32_t id, uint32_t turn, const RowOf& row_of) {
    Position own = Destination(id, 0);
    Position common = Destination(0, turn);
    if constexpr (Options.swizzle_bytes != 0) {
      own[kLast] = Swizzled(Destination(id, turn))[kLast];
      common[kLast] = 0;
    }
    return Locate(source, origin, own, common, row_of);
  }

  // Whether each transfer's source is one aligned run, wholly inside the extent or wholly outside.
  template <typename RowOf>
  [[gnu::always_inline]] static bool SuitsTransfers(const Source& source, const Position& origin) {
    constexpr Position kElement = kLayout.element;
    constexpr Position kRunStrides = DenseStrides(kElement);
    bool suits = reinterpret_cast<uintptr_t>(source.data) % kBytes == 0;
    suits &= !kGathers<RowOf> || kElement[0] == 1;
    for (size_t d = 0; d < kRank; ++d) {
      const uint32_t extent = source.extent[d];
      const uint32_t stride = source.strides[d];
      if (kElement[d] > 1) {
        const bool short_of_edge = origin[d] < extent && Shape[d] <= extent - origin[d];
        suits &= stride == kRunStrides[d] && origin[d] * stride % kElement.Product() == 0;
        suits &= origin[d] % kElement[d] == 0 && (extent % kElement[d] == 0 || short_of_edge);
      } else {
        suits &= stride % kElement.Product() == 0;
      }
    }
    return suits;
  }

  template <typename RowOf>
  [[gnu::always_inline]] static void TransferDirectly(Item* tile, const Source& source,
                                                      const Position& origin, const RowOf& row_of,
                                                      uint32_t id) {
    // A gather finds all its rows first: on AMD, a load waits for every transfer before it.
    Place gathered[kTurns];
    if constexpr (kGathers<RowOf>) {
      Unrolled<kTurns>([&](uint32_t turn) __attribute__((always_inline)) {
        gathered[turn] = LocateTurn(source, origin, id, turn, row_of);
      });
    }
    const uint32_t subgroup_id = target::Uniform(id / target::kSubgroupSize);
    const uint32_t lane = id % target::kSubgroupSize;
    Unrolled<kTurns>([&](uint32_t turn) __attribute__((always_inline)) {
      const uint32_t run = Offset(kLayout.Position(subgroup_id, turn, 0)) * sizeof(Item);
      const Place place =
          kGathers<RowOf> ? gathered[turn] : LocateTurn(source, origin, id, turn, row_of);
      target::Transfer<kBytes>(tile, run, lane, place.data, place.offset_bytes, place.inside);
    });
    target::Commit();
  }

  template <typename RowOf>
  [[gnu::always_inline]] static void TransferThroughRegisters(Item* tile, const Source& source,
                                                              const Position& origin,
                                                              const RowOf& row_of, uint32_t id) {
    // All loads come first, so that they are in flight together.
    decltype(ZeroWord<kBytes>()) words[kTurns];
    Unrolled<kTurns>([&](uint32_t turn) __attribute__((always_inline)) {
      const Place place = LocateTurn(source, origin, id, turn, row_of);
      words[turn] =
          place.inside ? LoadWord<kBytes>(place.data + place.offset_bytes) : ZeroWord<kBytes>();
    });
    Unrolled<kTurns>([&](uint32_t turn) __attribute__((always_inline)) {
      Item* to = tile + Offset(Destination(id, turn));
      __builtin_memcpy(__builtin_assume_aligned(to, kBytes), &words[turn], kBytes);
    });
  }
};

}  // namespace halyard::kernel::internal

#endif  // HALYARD_ASYNC_COPY_COPIER_H_
