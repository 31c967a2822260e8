// Attention on a GPU with plain arithmetic, for heads of any size. It serves decoding, where
// reading the cache is the cost, and also prompts where matrix units cannot.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_FLOATS_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_FLOATS_H_

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/attention_task.h"

namespace halyard::ggml::attention {

// An invocation has the loads of `Batch` positions in flight, and each load serves all the tile's
// rows. A subgroup must have at least `Batch` lanes.
template <TileShape Tile, uint32_t Batch, bool HalvesOnly>
struct WithFloats {
  static constexpr bool kIsAvailable = !kIsCpu;
  static constexpr TileShape kTile = Tile;
  static constexpr uint32_t kRows = Tile.rows;

  using Run = hk::Wide<float, kRun>;
  using PerRow = hk::Wide<float, kRows>;

  struct Shared {
    union {
      PerRow weights[Tile.positions];  // They are scores at first.
      Run sums[2][kWorkgroupSize];     // Those of two rows, at the end.
    };
    PerRow peaks;
    PerRow totals;
    PerRow factors;  // What earlier sums shrink by, since the last tile raised the peaks.
    Query queries[kRows];
  };

  // Reads a run from `column` on, at each of the positions `position(0)` to `position(Batch - 1)`.
  HALYARD_GGML_INLINE static void Load(const Cache& cache, auto position, uint32_t column,
                                       Run (&runs)[Batch]) {
    const auto load = [&]<typename T>(T) {
      HALYARD_UNROLL for (uint32_t i = 0; i < Batch; ++i) {
        runs[i] = LoadValues<kRun>(cache.At<T>(position(i)), column);
      }
    };
    if constexpr (HalvesOnly) {
      load(hk::Half{});
    } else {
      WithFormat(cache.format, load);
    }
  }

  // Returns the products of each query with the key at `start + me`, if `me` is below `count`.
  // `Batch` neighbours read their keys together, so that their loads are adjacent.
  HALYARD_GGML_INLINE static PerRow MultiplyKeys(const Task& task, const Shared& shared,
                                                 uint32_t me, uint32_t start, uint32_t count) {
    const Cache keys = task.keys();
    const uint32_t first = me / Batch * Batch;
    const auto position = [&](uint32_t i) { return start + hk::Min(first + i, count - 1); };
    PerRow dots[Batch] = {};
    const uint32_t end = first < count ? keys.size : 0;
#pragma nounroll
    for (uint32_t column = me % Batch * kRun; column < end; column += Batch * kRun) {
      Run runs[Batch];
      Load(keys, position, column, runs);
      HALYARD_UNROLL for (uint32_t r = 0; r < kRows; ++r) {
        const Run query = hk::LoadWide<kRun>(task.VectorOf(shared.queries[r]) + column);
        HALYARD_UNROLL for (uint32_t i = 0; i < Batch * kRun; ++i) {
          dots[i % Batch][r] += query[i / Batch] * runs[i % Batch][i / Batch];
        }
      }
    }
    Fold<Batch / 2>(dots, me);
    return dots[0];
  }

  // Adds up the neighbours' parts of the products. At each step an invocation keeps half of the
  // positions that it has, and sends its parts of the others to the one that keeps those.
  template <uint32_t Kept>
  HALYARD_GGML_INLINE static void Fold(PerRow (&dots)[Batch], uint32_t me) {
    const bool keeps_upper = (me & Kept) != 0;
    HALYARD_UNROLL for (uint32_t i = 0; i < Kept; ++i) {
      HALYARD_UNROLL for (uint32_t r = 0; r < kRows; ++r) {
        const float lower = dots[i][r];
        const float upper = dots[Kept + i][r];
        dots[i][r] =
            (keeps_upper ? upper : lower) + hk::ShuffleXor(keeps_upper ? lower : upper, Kept);
      }
    }
    if constexpr (Kept > 1) Fold<Kept / 2>(dots, me);
  }

  // Turns the first `count` scores of each row into weights, with a subgroup for each row.
  HALYARD_GGML_INLINE static void Weigh(Shared& shared, uint32_t count) {
    for (uint32_t r = hk::SubgroupId(); r < kRows; r += hk::SubgroupCount()) {
      const float old_peak = hk::LaneId() == 0 ? shared.peaks[r] : kNoPeak;
      float peak = old_peak;
      for (uint32_t i = hk::LaneId(); i < count; i += hk::SubgroupSize()) {
        peak = hk::Max(peak, shared.weights[i][r]);
      }
      peak = hk::SubgroupMax(peak);
      float total = 0;
      for (uint32_t i = hk::LaneId(); i < count; i += hk::SubgroupSize()) {
        total += shared.weights[i][r] = hk::Exp2(shared.weights[i][r] - peak);
      }
      total = hk::SubgroupSum(total);
      if (hk::LaneId() == 0) {
        shared.peaks[r] = peak;
        shared.factors[r] = hk::Exp2(old_peak - peak);
        shared.totals[r] = shared.totals[r] * shared.factors[r] + total;
      }
    }
  }

  // Adds the weighted values of the tile's `Batch` positions from `first` on to `sums`.
  HALYARD_GGML_INLINE static void AddValues(const Cache& values, const Shared& shared,
                                            uint32_t start, uint32_t first, uint32_t count,
                                            uint32_t column, Run (&sums)[kRows]) {
    PerRow weights[Batch];
    HALYARD_UNROLL for (uint32_t i = 0; i < Batch; ++i) {
      weights[i] = hk::LoadWide<kRows>(&shared.weights[first + i][0]);
    }
    // A position without weight may be stale, so the last one, which some row sees, is read
    // instead.
    const auto position = [&](uint32_t i) {
      return start + (hk::Sum(weights[i]) > 0 ? first + i : count - 1);
    };
    Run runs[Batch];
    Load(values, position, column, runs);
    HALYARD_UNROLL for (uint32_t i = 0; i < Batch; ++i) {
      HALYARD_UNROLL for (uint32_t j = 0; j < kRows * kRun; ++j) {
        sums[j / kRun][j % kRun] += weights[i][j / kRun] * runs[i][j % kRun];
      }
    }
  }

  HALYARD_GGML_INLINE static void Attend(const Task& task) {
    HALYARD_SHARED Shared memory;
    Shared& shared = *(Shared*)&memory;  // NOLINT(google-readability-casting): an address space.
    const uint32_t me = InvocationByLane();
    if (me < kRows) {
      shared.queries[me] = task.QueryAt(me);
      shared.peaks[me] = kNoPeak;
      shared.totals[me] = 0;
    }
    hk::Barrier();

    // A team has an invocation for each run of a value, and the teams take positions in turn. The
    // invocations that are left over start past the tile.
    const Cache values = task.values();
    const uint32_t team_size = values.size / kRun;
    const uint32_t team_count = kWorkgroupSize / team_size;
    const uint32_t team = me / team_size < team_count ? me / team_size : kWorkgroupSize;
    Run sums[kRows] = {};
    for (uint32_t start = task.first_position(); start < task.position_count();
         start += task.step()) {
      PerRow biases;
      bool is_seen = false;
      HALYARD_UNROLL for (uint32_t r = 0; r < kRows; ++r) {
        biases[r] = shared.queries[r].slope * task.LoadMask<1>(shared.queries[r], start + me)[0];
        is_seen |= biases[r] != kHidden;
      }
      // The tile ends with the last position that any row sees.
      const uint32_t count = hk::WorkgroupMax(is_seen ? me + 1 : 0);
      if (count == 0) continue;

      hk::StoreWide(&shared.weights[me][0], biases);  // This frees their registers.
      PerRow scores = MultiplyKeys(task, shared, me, start, count);
      task.Score<kRows>(&scores[0], [&](uint32_t r) { return shared.weights[me][r]; });
      hk::StoreWide(&shared.weights[me][0], scores);
      hk::Barrier();
      Weigh(shared, (count + Batch - 1) / Batch * Batch);
      hk::Barrier();

      HALYARD_UNROLL for (uint32_t i = 0; i < kRows * kRun; ++i) {
        sums[i / kRun][i % kRun] *= shared.factors[i / kRun];
      }
#pragma nounroll
      for (uint32_t first = team * Batch; first < count; first += team_count * Batch) {
        AddValues(values, shared, start, first, count, me % team_size * kRun, sums);
      }
    }

    // The teams' sums are added two rows at a time, with half of the workgroup for each.
    constexpr uint32_t kHalf = kWorkgroupSize / 2;
    HALYARD_UNROLL for (uint32_t pair = 0; pair < kRows; pair += 2) {
      hk::Barrier();
      hk::StoreWide(&shared.sums[0][me][0], sums[pair]);
      hk::StoreWide(&shared.sums[1][me][0], sums[pair + 1]);
      hk::Barrier();
      const uint32_t r = pair + me / kHalf;
      const uint32_t end = r < task.row_count() ? values.size : 0;
#pragma nounroll
      for (uint32_t column = me % kHalf; column < end; column += kHalf) {
        float sum = 0;
#pragma unroll 4
        for (uint32_t i = 0; i < team_count; ++i) {
          sum += shared.sums[me / kHalf][i * team_size + column / kRun][column % kRun];
        }
        const Query& query = shared.queries[r];
        task.OutputOf(query)[column] =
            sum * task.Finish(query, shared.peaks[r], shared.totals[r], column == 0);
      }
    }
  }
};

}  // namespace halyard::ggml::attention

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_FLOATS_H_
