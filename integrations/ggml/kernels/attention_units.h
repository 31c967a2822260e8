// Attention on matrix units, for many rows and a cache of halves. Queries and weights are rounded
// to halves, and all sums are floats.
//
// A matrix gives no access to its elements, so scores pass through workgroup memory, where four
// invocations weigh each row. Scaling the sums takes the same detour, and is therefore kept rare: a
// row's peak is raised only when a weight would otherwise overflow.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_UNITS_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_UNITS_H_

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/attention_task.h"

namespace halyard::ggml::attention {

// The sums have `Width` columns. Up to 128 that is also the most that a head may have, and the
// queries stay in registers. Above it heads have any size: each tile stages the queries anew, and
// a dispatch sums `Width` columns of the values. A subgroup has from 8 to 64 lanes.
template <uint32_t Width>
class WithUnits {
 public:
  static constexpr bool kIsAvailable = hk::kHasMatrixUnits<hk::Half>;
  static constexpr TileShape kTile = kMatrixTile;

  HALYARD_GGML_INLINE static void Attend(const Task& task) {
    // On Vulkan, a variable stays in registers only if it has nothing but one kind of matrix.
    Queries queries;
    Sums sums;
    WithUnits(task, queries, sums).Walk();
  }

 private:
  using A = hk::Matrix<hk::Half, hk::MatrixUse::kA>;
  using B = hk::Matrix<hk::Half, hk::MatrixUse::kB>;
  using Sum = hk::Matrix<hk::Half, hk::MatrixUse::kSum>;
  using Run = hk::Wide<float, kRun>;
  using Halves = Vector<uint32_t, kRun / 2>;

  // A square of `kSide` by `kSide` has `kAcross` by `kAcross` matrices.
  static constexpr uint32_t kSide = kTile.rows;
  static constexpr uint32_t kAcross = kSide / Sum::kM;
  static_assert(kTile.positions == kSide && kWorkgroupSize == kAcross * kSide);

  // Queries, keys and values are staged in slabs of `kSlabWidth` columns.
  static constexpr bool kKeepsQueries = Width <= 128;
  static constexpr uint32_t kSlabWidth = kKeepsQueries ? Width : kSide;
  static constexpr uint32_t kSlabRuns = kSlabWidth / kRun;

  using Queries = A[kSlabWidth / A::kK];
  using Sums = Sum[Width / kSide][kAcross];

  // A row's highest weight is 2^`kTopWeight` when its peak is set, which keeps small weights from
  // being subnormal, and it may grow to 2^`kMaxWeight`.
  static constexpr float kTopWeight = 6;
  static constexpr float kMaxWeight = 15;

  // Rows are padded against bank conflicts.
  static constexpr uint32_t kSlabPitch = kSlabWidth + 8;
  static constexpr uint32_t kSquarePitch = kSide + 4;
  static constexpr uint32_t kWeightPitch = kSide + 8;
  struct alignas(16) Shared {
    union {
      hk::Half slab[kSide][kSlabPitch];
      float square[kSide][kSquarePitch];
    };
    hk::Half weights[kSide][kWeightPitch];
  };

  HALYARD_GGML_INLINE static Shared& shared() {
    HALYARD_SHARED Shared memory;
    return *(Shared*)&memory;  // NOLINT(google-readability-casting): it changes the address space.
  }

  // An invocation's part of a slab, which waits in registers while the last slab is multiplied.
  struct Fetched {
    static constexpr uint32_t kCount = kSide * kSlabRuns / kWorkgroupSize;
    Halves runs[kCount];
  };

  HALYARD_GGML_INLINE WithUnits(const Task& task, Queries& queries, Sums& sums)
      : task_(task), queries_(queries), sums_(sums) {}

  // In a square, the invocation has two runs of one row.
  HALYARD_GGML_INLINE uint32_t row() const { return me_ / 4; }
  HALYARD_GGML_INLINE uint32_t RunColumn(uint32_t i) const { return (4 * i + me_ % 4) * kRun; }

  // In a square, the subgroup has `MatrixCount()` matrices side by side. Subgroups of 8 lanes are
  // more than the matrices, and the second half of them store nothing.
  HALYARD_GGML_INLINE static uint32_t MatrixCount() { return (hk::SubgroupSize() + 15) / 16; }
  HALYARD_GGML_INLINE static uint32_t MatrixRow() { return hk::SubgroupId() % kAcross * Sum::kM; }
  HALYARD_GGML_INLINE static uint32_t MatrixColumn(uint32_t i) {
    return (hk::SubgroupId() / kAcross % kAcross * MatrixCount() + i) * Sum::kN;
  }

  HALYARD_GGML_INLINE void StoreSquare(const Sum (&sums)[kAcross]) {
    hk::Barrier();
    if (hk::SubgroupSize() > 8 || hk::SubgroupId() < kAcross * kAcross) {
      HALYARD_UNROLL for (uint32_t i = 0; i < MatrixCount(); ++i) {
        sums[i].Store(&shared().square[MatrixRow()][MatrixColumn(i)], kSquarePitch);
      }
    }
    hk::Barrier();
  }

  // Returns the invocation's `i`th run of the square, times `factor`.
  HALYARD_GGML_INLINE Run ScaledRun(uint32_t i, float factor) const {
    Run run = hk::LoadWide<kRun>(&shared().square[row()][RunColumn(i)]);
    HALYARD_UNROLL for (uint32_t j = 0; j < kRun; ++j) run[j] *= factor;
    return run;
  }

  // Past the cache's edges the last position and the last run are repeated. They meet weights or
  // queries of zero, or reach no output.
  HALYARD_GGML_INLINE Fetched Fetch(const Cache& cache, uint32_t start, uint32_t left) const {
    const uint32_t column = hk::Min(left + me_ % kSlabRuns * kRun, cache.size - kRun);
    Fetched fetched;
    HALYARD_UNROLL for (uint32_t i = 0; i < Fetched::kCount; ++i) {
      const uint32_t position = hk::Min(start + SlabRow(i), task_.position_count() - 1);
      fetched.runs[i] = ReadAs<Halves, 16>(cache.At<hk::Half>(position) + column);
    }
    return fetched;
  }

  HALYARD_GGML_INLINE uint32_t SlabRow(uint32_t i) const {
    return (i * kWorkgroupSize + me_) / kSlabRuns;
  }

  // A stale value meets a weight of zero, so it must be `finite`. Clearing the lowest bit of an
  // exponent that is all ones makes it so.
  HALYARD_GGML_INLINE void Deposit(const Fetched& fetched, bool finite) {
    constexpr uint32_t kLowestBits = 0x0400'0400;
    HALYARD_UNROLL for (uint32_t i = 0; i < Fetched::kCount; ++i) {
      Halves run = fetched.runs[i];
      if (finite) run &= ~(((run & 31 * kLowestBits) + kLowestBits) >> 5 & kLowestBits);
      hk::StoreWide(&shared().slab[SlabRow(i)][me_ % kSlabRuns * kRun],
                    __builtin_bit_cast(hk::Wide<hk::Half, kRun>, run));
    }
  }

  // Writes a slab of the queries, with zeros past their end.
  HALYARD_GGML_INLINE void StageQueries(hk::Half (&to)[kSide][kSlabPitch], uint32_t left) const {
    HALYARD_UNROLL for (uint32_t i = 0; i < kSlabRuns / 4; ++i) {
      const uint32_t column = left + RunColumn(i);
      Run run = {};
      if (column < task_.keys().size) run = hk::LoadWide<kRun>(task_.VectorOf(query_) + column);
      hk::StoreFloats(&to[row()][RunColumn(i)], run);
    }
  }

  HALYARD_GGML_INLINE void LoadQueries(const hk::Half (&from)[kSide][kSlabPitch]) {
    HALYARD_UNROLL for (uint32_t k = 0; k < kSlabWidth; k += A::kK) {
      queries_[k / A::kK] = A::Load(&from[MatrixRow()][k], kSlabPitch);
    }
  }

  HALYARD_GGML_INLINE void FetchMask(uint32_t start) {
    HALYARD_UNROLL for (uint32_t i = 0; i < 2; ++i) {
      masks_[i] = __builtin_bit_cast(Halves, task_.LoadMask<kRun>(query_, start + RunColumn(i)));
    }
  }

  HALYARD_GGML_INLINE bool SeesTile() const {
    constexpr uint32_t kPair = kHiddenBits * 0x1'0001U;
    const Halves seen = (masks_[0] ^ kPair) | (masks_[1] ^ kPair);
    return hk::WorkgroupMax(seen[0] | seen[1] | seen[2] | seen[3]) != 0;
  }

  // Leaves the products of the queries with the tile's keys in the square.
  HALYARD_GGML_INLINE void MultiplyKeys(uint32_t start) {
    Sum dots[kAcross];
    HALYARD_UNROLL for (uint32_t i = 0; i < MatrixCount(); ++i) dots[i] = Sum::Zero();
    const uint32_t end = kKeepsQueries ? kSlabWidth : task_.keys().size;
#pragma nounroll
    for (uint32_t left = 0; left < end; left += kSlabWidth) {
      if (left > 0) hk::Barrier();
      Deposit(fetched_, /*finite=*/false);
      if constexpr (!kKeepsQueries) StageQueries(shared().weights, left);
      fetched_ = left + kSlabWidth < end ? Fetch(task_.keys(), start, left + kSlabWidth)
                                         : Fetch(task_.values(), start, left_);
      hk::Barrier();
      if constexpr (!kKeepsQueries) LoadQueries(shared().weights);
      HALYARD_UNROLL for (uint32_t k = 0; k < kSlabWidth; k += A::kK) {
        HALYARD_UNROLL for (uint32_t i = 0; i < MatrixCount(); ++i) {
          dots[i].MulAdd(queries_[k / A::kK], B::Load(&shared().slab[MatrixColumn(i)][k],
                                                      kSlabPitch, hk::MatrixOrder::kColumnMajor));
        }
      }
    }
    StoreSquare(dots);
  }

  // Turns the square into weights, and returns the factor that the row's earlier sums shrink by.
  HALYARD_GGML_INLINE float Weigh() {
    Run scores[2];
    float top = kHidden;
    HALYARD_UNROLL for (uint32_t i = 0; i < 2; ++i) {
      const auto mask = __builtin_bit_cast(hk::Wide<hk::Half, kRun>, masks_[i]);
      scores[i] = ScaledRun(i, 1);
      task_.Score<kRun>(&scores[i][0], [&](uint32_t j) { return query_.slope * mask[j]; });
      HALYARD_UNROLL for (uint32_t j = 0; j < kRun; ++j) top = hk::Max(top, scores[i][j]);
    }
    top = hk::Max(top, hk::ShuffleXor(top, 1));
    top = hk::Max(top, hk::ShuffleXor(top, 2));

    float factor = 1;
    if (top - peak_ > kMaxWeight) {
      // Subtracting may round by more than the weights have room for, if the scores are huge.
      const float peak = hk::Abs(top) < 0x1p24f ? top - kTopWeight : top;
      if (peak_ != kNoPeak) factor = hk::Exp2(peak_ - peak);
      peak_ = peak;
    }
    total_ *= factor;
    HALYARD_UNROLL for (uint32_t i = 0; i < 2; ++i) {
      HALYARD_UNROLL for (uint32_t j = 0; j < kRun; ++j) {
        total_ += scores[i][j] = hk::Exp2(scores[i][j] - peak_);
      }
      hk::StoreFloats(&shared().weights[row()][RunColumn(i)], scores[i]);
    }
    return factor;
  }

  HALYARD_GGML_INLINE void ScaleSums(float factor) {
    HALYARD_UNROLL for (uint32_t s = 0; s < Width / kSide; ++s) {
      StoreSquare(sums_[s]);
      HALYARD_UNROLL for (uint32_t i = 0; i < 2; ++i) {
        hk::StoreWide(&shared().square[row()][RunColumn(i)], ScaledRun(i, factor));
      }
      hk::Barrier();
      HALYARD_UNROLL for (uint32_t i = 0; i < MatrixCount(); ++i) {
        sums_[s][i] = Sum::Load(&shared().square[MatrixRow()][MatrixColumn(i)], kSquarePitch);
      }
    }
    hk::Barrier();
  }

  HALYARD_GGML_INLINE void AddValues(uint32_t start) {
    HALYARD_UNROLL for (uint32_t left = 0; left < Width; left += kSlabWidth) {
      if (left > 0) hk::Barrier();
      Deposit(fetched_, /*finite=*/true);
      const uint32_t next = left + kSlabWidth;
      fetched_ = next < Width ? Fetch(task_.values(), start, left_ + next)
                              : Fetch(task_.keys(), start + task_.step(), 0);
      hk::Barrier();
      HALYARD_UNROLL for (uint32_t k = 0; k < kSide; k += A::kK) {
        const A weights = A::Load(&shared().weights[MatrixRow()][k], kWeightPitch);
        HALYARD_UNROLL for (uint32_t column = 0; column < kSlabWidth; column += kSide) {
          HALYARD_UNROLL for (uint32_t i = 0; i < MatrixCount(); ++i) {
            sums_[(left + column) / kSide][i].MulAdd(
                weights, B::Load(&shared().slab[k][column + MatrixColumn(i)], kSlabPitch));
          }
        }
      }
    }
  }

  HALYARD_GGML_INLINE void StoreOutput() {
    total_ += hk::ShuffleXor(total_, 1);
    total_ += hk::ShuffleXor(total_, 2);
    const bool has_row = row() < task_.row_count();
    hk::Barrier();  // On Vulkan the last barrier before a store waits for loads, unlike the walk's.
    const float factor = task_.Finish(query_, peak_, total_, has_row && me_ % 4 == 0);
    HALYARD_UNROLL for (uint32_t s = 0; s < Width / kSide; ++s) {
      StoreSquare(sums_[s]);
      HALYARD_UNROLL for (uint32_t i = 0; i < 2; ++i) {
        const uint32_t column = left_ + s * kSide + RunColumn(i);
        if (has_row && column < task_.values().size) {
          hk::StoreWide(task_.OutputOf(query_) + column, ScaledRun(i, factor));
        }
      }
    }
  }

  HALYARD_GGML_INLINE void Walk() {
    FetchMask(task_.first_position());
    if constexpr (kKeepsQueries) {
      StageQueries(shared().slab, 0);
      hk::Barrier();
      LoadQueries(shared().slab);
    }
    HALYARD_UNROLL for (uint32_t s = 0; s < Width / kSide; ++s) {
      HALYARD_UNROLL for (uint32_t i = 0; i < MatrixCount(); ++i) sums_[s][i] = Sum::Zero();
    }
    // Each tile fetches the first keys of the next. The two reductions also serve as barriers.
    bool has_keys = false;
    for (uint32_t start = task_.first_position(); start < task_.position_count();
         start += task_.step()) {
      const bool is_seen = SeesTile();
      float factor = 1;
      if (is_seen) {
        if (!has_keys) fetched_ = Fetch(task_.keys(), start, 0);
        MultiplyKeys(start);
        factor = Weigh();
      }
      FetchMask(start + task_.step());
      if (is_seen) {
        if (hk::WorkgroupMax(uint32_t{factor != 1}) != 0) ScaleSums(factor);
        AddValues(start);
      }
      has_keys = is_seen;
    }
    StoreOutput();
  }

  const Task& task_;
  const uint32_t left_ = kKeepsQueries ? 0 : task_.first_column();
  Queries& queries_;
  Sums& sums_;
  const uint32_t me_ = InvocationByLane();
  const Query query_ = task_.QueryAt(row());
  float peak_ = kNoPeak;
  float total_ = 0;
  Halves masks_[2];
  Fetched fetched_ = {};
};

}  // namespace halyard::ggml::attention

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_UNITS_H_
