// Sorting and selection. Floats are compared as integers, and equal ones by their columns. So the
// order is total, and the result names distinct columns even if there is a NaN.

#include "integrations/ggml/kernels/sorting.h"

#include <cstdint>

#include "integrations/ggml/kernels/activations.h"
#include "integrations/ggml/kernels/teams.h"

namespace halyard::ggml {
namespace {

// Turns the bits of floats into integers of the same order, and back.
template <typename T>
T FlipNegative(T bits) {
  return bits ^ (bits >> 31 & INT32_MAX);
}

struct Element {
  // Returns a key that is less for an element that comes earlier.
  int64_t key() const { return static_cast<int64_t>(~rank) << 32 | static_cast<uint32_t>(column); }
  float value() const { return __builtin_bit_cast(float, FlipNegative(rank)); }

  int32_t rank = INT32_MAX;  // The greatest comes first.
  int32_t column = -1;
};

// Returns the segment's greatest element among those that come after `previous`.
Element NextGreatest(const Segment& segment, const Row<const void>& x, Element previous) {
  Integers best_ranks = Integers{} + INT32_MIN;
  Integers best_columns = Integers{} + INT32_MAX;
  segment.ForEachPiece([&](auto piece) {
    const Integers ranks = FlipNegative(__builtin_bit_cast(Integers, x.Load(piece)));
    const Integers columns = CountFrom(static_cast<int32_t>(piece.column));
    const Integers is_later =
        (ranks < previous.rank) | ((ranks == previous.rank) & (columns > previous.column));
    const Integers is_best =
        piece.is_inside() & is_later & ((ranks > best_ranks) | (best_columns == INT32_MAX));
    best_ranks = is_best ? ranks : best_ranks;
    best_columns = is_best ? columns : best_columns;
  });
  const int32_t rank = segment.team.Max(best_ranks);
  return {rank, ~segment.team.Max(best_ranks == rank ? ~best_columns : Integers{} + INT32_MIN)};
}

// One of `keys` and `columns` is null.
void StoreKey(int64_t key, uint64_t place, int64_t* keys, int32_t* columns) {
  if (keys != nullptr) {
    keys[place] = key;
  } else {
    columns[place] = static_cast<int32_t>(key);
  }
}

uint64_t RunStart(const SortArguments& args, uint32_t row, uint32_t segment_number) {
  return (uint64_t{row} * args.tiles.tiles_per_row.value + segment_number) * args.kept;
}

}  // namespace

// Finds each of the few greatest elements by a pass over the segment.
HALYARD_STRIDED_KERNEL(kRowWorkgroupSize, select_greatest, SortArguments args, const void* x_data,
                       int64_t* keys, int32_t* columns) {
  hk::AwaitEarlierWork();
  ForEachSegment(args.tiles, Team::Workgroup().Using(args.x), [&](const Segment& segment) {
    const Row x(x_data, args.x, segment.index);
    const uint64_t start = RunStart(args, segment.row, segment.number);
    Element element;
    for (uint32_t i = 0; i < hk::Min(args.kept, segment.end - segment.begin); ++i) {
      element = NextGreatest(segment, x, element);
      if (segment.team.lane == 0) StoreKey(element.key(), start + i, keys, columns);
    }
  });
}

// Sorts all the tile's segments together by a bitonic network. Its columns are a power of two.
HALYARD_STRIDED_KERNEL(kRowWorkgroupSize, sort_segments, SortArguments args, const void* x_data,
                       int64_t* keys, int32_t* columns) {
  hk::AwaitEarlierWork();
  HALYARD_SHARED int64_t sorted[kSortTileSize];
  const Tile tile(args.tiles);
  if (tile.first_row >= tile.end_row) return;
  const Team team = Team::Workgroup();
  const uint32_t size = args.tiles.tile_columns;
  const uint32_t count = (tile.end_row - tile.first_row) * size;
  const auto row_of = [&](uint32_t i) { return tile.first_row + (i >> __builtin_ctz(size)); };
  team.ForEach(0, count, [&](uint32_t i) {
    const uint32_t column = tile.begin + (i & (size - 1));
    int64_t key = INT64_MAX;
    if (column < tile.end) {
      const float value = Row(x_data, args.x, args.tiles.IndexOf(row_of(i)))[column];
      const int32_t rank = FlipNegative(__builtin_bit_cast(int32_t, value));
      key = Element{args.is_ascending != 0 ? ~rank : rank, static_cast<int32_t>(column)}.key();
    }
    sorted[i] = key;
  });
  for (uint32_t block = 2; block <= size; block *= 2) {
    for (uint32_t distance = block / 2; distance > 0; distance /= 2) {
      // The first step of a block compares mirrored places, so that every block ends up ascending.
      const uint32_t partner = distance == block / 2 ? block - 1 : distance;
      hk::Barrier();
      team.ForEach(0, count / 2, [&](uint32_t pair) {
        const uint32_t low = pair + (pair & ~(distance - 1));
        const int64_t a = sorted[low];
        const int64_t b = sorted[low ^ partner];
        sorted[low] = hk::Min(a, b);
        sorted[low ^ partner] = hk::Max(a, b);
      });
    }
  }
  hk::Barrier();
  team.ForEach(0, count, [&](uint32_t i) {
    if (const uint32_t place = i & (size - 1); place < args.kept) {
      StoreKey(sorted[i], RunStart(args, row_of(i), tile.number) + place, keys, columns);
    }
  });
}

// A key's place in the merged run is the number of lesser keys in all the runs that it merges with.
HALYARD_STRIDED_KERNEL(kMapWorkgroupSize, merge_runs, MergeArguments args, const int64_t* all_runs,
                       int64_t* keys, int32_t* columns) {
  hk::AwaitEarlierWork();
  const Team team = Team::OfSize(args.tiles.team_size_log2);
  const uint32_t stride = args.stride.value;
  ForEachSegment(args.tiles, team, [&](const Segment& segment) {
    const int64_t* runs = all_runs + uint64_t{segment.row} * args.run_count * stride;
    team.ForEach(segment.begin, segment.end, [&](uint32_t i) {
      const int64_t key = runs[i];
      const uint32_t own_run = args.stride.Quotient(i);
      const uint32_t merged_run = args.fan_in.Quotient(own_run);
      const uint32_t first_run = merged_run * args.fan_in.value;
      const uint32_t end_run = hk::Min(first_run + args.fan_in.value, args.run_count);
      uint32_t place = i - own_run * stride;
      for (uint32_t run = first_run; run < end_run && place < args.merged_stride; ++run) {
        if (run == own_run) continue;
        uint32_t low = 0;
        uint32_t high = run + 1 == args.run_count ? args.last_run_length : stride;
        while (low < high) {
          const uint32_t middle = (low + high) / 2;
          const bool is_less = runs[run * stride + middle] < key;
          low = is_less ? middle + 1 : low;
          high = is_less ? high : middle;
        }
        place += low;
      }
      if (place >= args.merged_stride) return;
      place += merged_run * args.merged_stride;
      StoreKey(key, uint64_t{segment.row} * args.merged_row_length + place, keys, columns);
    });
  });
}

// A row of `ids` has room for all the experts. A token's logits are read before anything is
// written.
HALYARD_STRIDED_KERNEL(kMapWorkgroupSize, route, RouteArguments args, const void* logits_data,
                       int32_t* ids, float* weights) {
  hk::AwaitEarlierWork();
  // The lanes take turns to keep a chosen expert.
  constexpr uint32_t kKept = kIsCpu ? kRoutedPerCpuLane : kRoutedPerGpuLane;
  const Team team = Team::Subgroup().Using(args.logits);
  ForEachSegment(args.tiles, team, [&](const Segment& segment) {
    const Row logits(logits_data, args.logits, segment.index);
    int32_t kept_ids[kKept] = {};
    float kept_weights[kKept] = {};
    Element element;
    float most = 0;
    float chosen_sum = 0;
    for (uint32_t i = 0; i < args.count; ++i) {
      element = NextGreatest(segment, logits, element);
      if (i == 0) most = element.value();
      const float weight =
          args.routing == Routing::kLogit ? element.value() : hk::Exp(element.value() - most);
      chosen_sum += weight;
      HALYARD_UNROLL
      for (uint32_t turn = 0; turn < kKept; ++turn) {
        const bool is_mine = i == turn * team.size + team.lane;
        kept_ids[turn] = is_mine ? element.column : kept_ids[turn];
        kept_weights[turn] = is_mine ? weight : kept_weights[turn];
      }
    }

    float factor = args.routing == Routing::kSoftmaxOfChosen ? 1 / chosen_sum : 1;
    if (args.routing == Routing::kSoftmaxOfAll) {
      Floats sums = {};
      segment.ForEachPiece([&](auto piece) {
        sums +=
            Padded(piece, Map([&](float x) { return hk::Exp(x - most); }, logits.Load(piece)), 0);
      });
      factor = 1 / team.Sum(sums);
    }
    if (args.normalizes != 0) factor /= AtLeast(chosen_sum * factor, args.min_sum);
    HALYARD_UNROLL
    for (uint32_t turn = 0; turn < kKept; ++turn) {
      if (const uint32_t i = turn * team.size + team.lane; i < args.count) {
        ids[segment.row * args.tiles.columns + i] = kept_ids[turn];
        weights[segment.row * args.count + i] = kept_weights[turn] * factor * args.scale;
      }
    }
  });
}

}  // namespace halyard::ggml
