// Walks a workgroup's tile. A team is the invocations that share a row, and on the CPU it is one.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_TEAMS_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_TEAMS_H_

#include <cstdint>

#include "integrations/ggml/kernels/pieces.h"
#include "integrations/ggml/kernels/tiles.h"
#include "integrations/ggml/kernels/workgroup.h"

namespace halyard::ggml {

struct Team {
  // Returns the invocation's team among those of this size. It cannot reduce.
  static Team OfSize(uint32_t size_log2) {
    if constexpr (kIsCpu) return {};
    const uint32_t me = hk::LocalId().x;
    const uint32_t size = 1U << size_log2;
    return {me & (size - 1), size, me >> size_log2, hk::WorkgroupSize().x >> size_log2};
  }

  static Team Subgroup() {
    if constexpr (kIsCpu) return {};
    return {hk::LaneId(), hk::SubgroupSize(), hk::SubgroupId(), hk::SubgroupCount(), true};
  }

  static Team Workgroup() { return {hk::LocalId().x, hk::WorkgroupSize().x}; }

  // Returns the team of a kernel that reduces rows: the workgroup, or for short rows the subgroup.
  // It must not reduce in an inner loop: lavapipe also waits at the barriers of the branch that is
  // not taken, and subgroups without a row would pass fewer of those.
  static Team ForReducing(const Tiles& tiles) {
    return 1U << tiles.team_size_log2 < kRowWorkgroupSize ? Subgroup() : Workgroup();
  }

  // Returns the team as one that uses no other operands than these. If they allow it, the CPU then
  // has a loop that tests no type or stride. A GPU has time for such tests while it waits for
  // memory.
  template <typename... Operands>
  Team Using(const Operands&... operands) const {
    Team team = *this;
    team.is_plain = ((operands.type == FloatType::kF32 && operands.strides[0] == 1) && ...);
    return team;
  }

  float Sum(Floats values) const {
    const float sum = ggml::Sum(values);
    return is_subgroup ? hk::SubgroupSum(sum) : hk::WorkgroupSum(sum);
  }

  template <typename Vector>
  auto Max(Vector values) const {
    const auto most = Fold(values, [](Vector a, Vector b) { return a > b ? a : b; });
    return is_subgroup ? hk::SubgroupMax(most) : hk::WorkgroupMax(most);
  }

  // Calls `use(i)` for the invocation's share of the numbers from `begin` to `end`.
  template <typename Use>
  void ForEach(uint32_t begin, uint32_t end, Use use) const {
    if constexpr (kIsCpu) {
      for (uint32_t i = begin; i < end; ++i) use(i);
    } else {
      // Each invocation has few turns, so unrolling would only add code.
#pragma GCC unroll 1
      for (uint32_t i = begin + lane; i < end; i += size) use(i);
    }
  }

  // Calls `use(piece)` for the invocation's share of the columns from `begin` to `end`.
  template <typename Use>
  void ForEachPiece(uint32_t begin, uint32_t end, Use use) const {
    uint32_t column = begin + lane * kPieceSize;
    if constexpr (kIsCpu) {
      if (is_plain) {
#pragma GCC unroll 1
        for (; column + kPieceSize <= end; column += kPieceSize) use(PlainPiece{{column, end}});
      }
    }
#pragma GCC unroll 1
    for (; column < end; column += size * kPieceSize) {
      use(Piece{column, end});
    }
  }

  uint32_t lane = 0;
  uint32_t size = 1;
  uint32_t number = 0;
  uint32_t count = 1;  // The teams of the workgroup.
  bool is_subgroup = kIsCpu;
  bool is_plain = false;
};

// The part of one row that lies in the workgroup's tile.
struct Segment {
  template <typename Use>
  void ForEachPiece(Use use) const {
    team.ForEachPiece(begin, end, use);
  }

  Team team;
  uint32_t row;
  RowIndex index;
  uint32_t number;  // Among the segments of its row.
  uint32_t begin;
  uint32_t end;
};

// The rows and columns of the workgroup. The rows of a workgroup past the grid's count are empty.
struct Tile {
  explicit Tile(const Tiles& tiles)
      : number(tiles.tiles_per_row.Remainder(FlatWorkgroupId())),
        begin(number * tiles.tile_columns),
        end(hk::Min(begin + tiles.tile_columns, tiles.columns)),
        first_row(tiles.tiles_per_row.Quotient(FlatWorkgroupId()) * tiles.tile_rows),
        end_row(hk::Min(first_row + tiles.tile_rows, tiles.rows)) {}

  uint32_t number;  // Among the tiles of its rows.
  uint32_t begin;
  uint32_t end;
  uint32_t first_row;
  uint32_t end_row;
};

// Calls `use(segment)` for the team's share of the workgroup's tile.
template <typename Use>
void ForEachSegment(const Tiles& tiles, const Team& team, Use use) {
  const Tile tile(tiles);
#pragma GCC unroll 1
  for (uint32_t row = tile.first_row + team.number; row < tile.end_row; row += team.count) {
    use(Segment{team, row, tiles.IndexOf(row), tile.number, tile.begin, tile.end});
  }
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_TEAMS_H_
