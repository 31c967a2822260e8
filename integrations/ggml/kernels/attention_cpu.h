// Attention on the CPU, for prompts and decoding alike. Each tile of the cache is read once, and
// serves all the rows in two products of floats that are blocked for registers.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_CPU_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_CPU_H_

#include <cstddef>
#include <cstdint>
#include <utility>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/attention_task.h"

namespace halyard::ggml::attention {

class WithVectors {
 public:
  static constexpr bool kIsAvailable = true;
  static constexpr TileShape kTile = kCpuTile;

  HALYARD_GGML_INLINE static void Attend(const Task& task) {
    HALYARD_SHARED WithVectors memory;
    memory.Walk(task);
  }

 private:
  static constexpr uint32_t kPositions = kTile.positions;
  static constexpr uint32_t kLanes = kVectorBytes / sizeof(float);
  using Floats = Vector<float, kLanes>;

  // The sums of a block fill three quarters of the registers.
  static constexpr uint32_t kBlockRows = 6;
  static constexpr uint32_t kBlockVectors = kVectorBytes == 64 ? 4 : 2;

  static constexpr uint32_t Padded(uint32_t size) { return (size + kLanes - 1) / kLanes * kLanes; }

  // Rows of floats, or rows of halves that are still in the cache. The other heads lie between
  // those, so the processor does not foresee them, and each load prefetches for the next tile. That
  // goes to the second level of cache, since rows that are a power of two apart crowd the first.
  template <typename T>
  struct Source {
    HALYARD_GGML_INLINE Floats Load(size_t row, size_t column) const {
      const T* at = data + row * stride + column;
      if constexpr (sizeof(T) == 2) {
        __builtin_prefetch(at + ahead * stride, /*rw=*/0, /*locality=*/2);
      }
      return __builtin_bit_cast(Floats, hk::LoadFloats<kLanes>(at));
    }

    const T* data;
    size_t stride;
    size_t ahead = 0;
  };

  // `c = factors * c + a * b`, with a factor for each row. Without factors, `c = a * b`.
  struct Product {
    Source<float> a;
    float* c;
    size_t c_stride;
    uint32_t rows;
    uint32_t columns;
    uint32_t depth;
    const float* factors = nullptr;
  };

  // Computes the `Vectors` vectors from `column` on, of the rows from `row` on.
  template <uint32_t Rows, uint32_t Vectors, typename T>
  static void MultiplyPanel(const Product& product, const Source<T>& whole, uint32_t row,
                            uint32_t column) {
    const Product p = product;
    const Source<T> b = {whole.data + column, whole.stride, whole.ahead};
    for (; row + Rows <= p.rows; row += Rows) {
      const auto c = [&](uint32_t i) {
        return p.c + (row + i / Vectors) * p.c_stride + column + i % Vectors * kLanes;
      };
      Floats sums[Rows * Vectors] = {};
      if (p.factors != nullptr) {
#pragma GCC unroll 24
        for (uint32_t i = 0; i < Rows * Vectors; ++i) {
          sums[i] = p.factors[row + i / Vectors] * ReadAs<Floats>(c(i));
        }
      }
      const float* a = p.a.data + row * p.a.stride;
      for (size_t k = 0; k < p.depth; ++k) {
        Floats right[Vectors];
#pragma GCC unroll 4
        for (uint32_t i = 0; i < Vectors; ++i) right[i] = b.Load(k, i * kLanes);
#pragma GCC unroll 24
        for (uint32_t i = 0; i < Rows * Vectors; ++i) {
          sums[i] += a[i / Vectors * p.a.stride + k] * right[i % Vectors];
        }
      }
#pragma GCC unroll 24
      for (uint32_t i = 0; i < Rows * Vectors; ++i) WriteTo(c(i), sums[i]);
    }
    if constexpr (Rows > 1) {
      if (row < p.rows) MultiplyPanel<Rows - 1, Vectors>(product, whole, row, column);
    }
  }

  template <typename T>
  [[gnu::noinline]] static void Multiply(const Product& p, const Source<T>& b) {
    uint32_t column = 0;
    for (; column + kBlockVectors * kLanes <= Padded(p.columns); column += kBlockVectors * kLanes) {
      MultiplyPanel<kBlockRows, kBlockVectors>(p, b, 0, column);
    }
    for (; column < p.columns; column += kLanes) MultiplyPanel<kBlockRows, 1>(p, b, 0, column);
  }

  static constexpr auto kAll = std::make_integer_sequence<uint32_t, kLanes>();

  // Interleaves the lanes of `a` and `b`, from lane `First` on.
  template <uint32_t First, uint32_t... Lane>
  HALYARD_GGML_INLINE static Floats Zip(Floats a, Floats b,
                                        std::integer_sequence<uint32_t, Lane...>) {
    return __builtin_shufflevector(a, b, (First + Lane / 2 + Lane % 2 * kLanes)...);
  }

  // Transposes `kLanes` rows of `size` into rows of `kPositions`, a square at a time.
  template <typename T>
  [[gnu::noinline]] static void Transpose(const Source<T> from, size_t size, float* to) {
    for (size_t column = 0; column < size; column += kLanes) {
      Floats rows[kLanes];
#pragma GCC unroll 16
      for (uint32_t i = 0; i < kLanes; ++i) rows[i] = from.Load(i, column);
#pragma GCC unroll 4
      for (uint32_t bit = 1; bit < kLanes; bit *= 2) {
        Floats zipped[kLanes];
#pragma GCC unroll 8
        for (uint32_t i = 0; i < kLanes / 2; ++i) {
          zipped[2 * i] = Zip<0>(rows[i], rows[kLanes / 2 + i], kAll);
          zipped[2 * i + 1] = Zip<kLanes / 2>(rows[i], rows[kLanes / 2 + i], kAll);
        }
#pragma GCC unroll 16
        for (uint32_t i = 0; i < kLanes; ++i) rows[i] = zipped[i];
      }
#pragma GCC unroll 16
      for (uint32_t i = 0; i < kLanes; ++i) WriteTo(to + (column + i) * kPositions, rows[i]);
    }
  }

  // Writes `count` positions of any cache to `to` as floats, and prefetches those that lie `ahead`.
  [[gnu::noinline]] static Source<float> Widen(const Cache cache, uint32_t first, uint32_t count,
                                               size_t ahead, float* to) {
    const size_t stride = Padded(cache.size);
    WithFormat(cache.format, [&]<typename T>(T) {
      constexpr uint32_t kStep = Quantized<T> ? kValuesIn<T> : 2 * kRun;
      for (uint32_t i = 0; i < count; ++i) {
        const T* row = cache.At<T>(first + i);
        size_t column = 0;
        for (; column + kStep <= cache.size; column += kStep) {
          const T* from = row + column / kValuesIn<T>;
          hk::Prefetch(reinterpret_cast<const char*>(from) + ahead * cache.stride);
          hk::StoreWide(to + i * stride + column, LoadValues<kStep>(from, 0));
        }
        if (!Quantized<T> && column < cache.size) {
          hk::StoreWide(to + i * stride + column, LoadValues<kRun>(row, column));
        }
      }
    });
    return {to, stride};
  }

  static bool HasVectorsOfHalves(const Cache& cache) {
    return cache.format == Format::kF16 && cache.size % kLanes == 0;
  }

  static Source<hk::Half> HalvesAt(const Cache& cache, uint32_t position, uint32_t ahead) {
    return {cache.At<hk::Half>(position), cache.stride / sizeof(hk::Half), ahead};
  }

  // Reads the tile's masks, and returns its positions up to the last that any row sees.
  HALYARD_GGML_INLINE uint32_t LoadMasks(const Task& task, uint32_t rows, uint32_t start) {
    hk::Wide<uint16_t, kPositions> seen = {};
    for (uint32_t r = 0; r < rows; ++r) {
      masks_[r] = task.LoadMask<kPositions>(queries_[r], start);
      for (uint32_t i = 0; i < kPositions; ++i) seen[i] |= masks_[r][i].bits ^ kHiddenBits;
    }
    seen_ = seen;
    uint32_t count = 0;
    for (uint32_t i = 0; i < kPositions; ++i) count = hk::Max(count, seen[i] != 0 ? i + 1 : 0);
    return count;
  }

  HALYARD_GGML_INLINE static Floats Greater(Floats a, Floats b) { return a > b ? a : b; }

  // Turns dot products into weights. In separate loops, the steps of different rows overlap.
  HALYARD_GGML_INLINE void Weigh(const Task& task, uint32_t rows) {
    for (size_t r = 0; r < rows; ++r) {
      auto scores = hk::LoadWide<kPositions>(weights_ + r * kPositions);
      const auto mask = hk::LoadFloats<kPositions>(&masks_[r][0]);
      const float slope = queries_[r].slope;
      task.Score<kPositions>(&scores[0], [&](uint32_t i) { return slope * mask[i]; });
      hk::StoreWide(weights_ + r * kPositions, scores);
      Floats top = ReadAs<Floats>(&scores[0]);
      for (uint32_t i = kLanes; i < kPositions; i += kLanes) {
        top = Greater(top, ReadAs<Floats>(&scores[i]));
      }
      for (uint32_t bit = 1; bit < kLanes; bit *= 2) {
        top = Greater(Zip<0>(top, top, kAll), Zip<kLanes / 2>(top, top, kAll));
      }
      factors_[r] = top[0];
    }
    for (size_t r = 0; r < Padded(rows); ++r) {
      const float peak = hk::Max(peaks_[r], factors_[r]);
      factors_[r] = hk::Exp2(peaks_[r] - peak);
      peaks_[r] = peak;
    }
    for (size_t r = 0; r < rows; ++r) {
      float* weights = weights_ + r * kPositions;
      const float peak = peaks_[r];
      for (uint32_t i = 0; i < kPositions; ++i) weights[i] = hk::Exp2(weights[i] - peak);
      Floats total = totals_[r] * factors_[r];
      for (uint32_t i = 0; i < kPositions; i += kLanes) total += ReadAs<Floats>(weights + i);
      totals_[r] = total;
    }
  }

  HALYARD_GGML_INLINE void MultiplyKeys(const Task& task, uint32_t start, uint32_t count) {
    const Cache keys = task.keys();
    for (uint32_t i = 0; i < count; i += kLanes) {
      const uint32_t left = task.position_count() - start - i;
      if (HasVectorsOfHalves(keys) && left >= kLanes) {
        Transpose(HalvesAt(keys, start + i, task.step()), keys.size, tile_ + i);
      } else {
        Transpose(Widen(keys, start + i, Least(kLanes, left), task.step(), keys_), keys.size,
                  tile_ + i);
      }
    }
    Multiply({{vectors_, keys.size}, weights_, kPositions, task.row_count(), count, keys.size},
             Source<float>{tile_, kPositions});
  }

  HALYARD_GGML_INLINE void AddValues(const Task& task, uint32_t start, uint32_t count) {
    const Cache values = task.values();
    const size_t stride = Padded(values.size);
    const Product product = {
        {weights_, kPositions}, sums_, stride, task.row_count(), values.size, count, factors_};
    uint32_t seen_count = 0;
    for (uint32_t i = 0; i < kPositions; ++i) seen_count += seen_[i] != 0;
    if (HasVectorsOfHalves(values) && product.rows <= 2 * kBlockRows && seen_count == count) {
      return Multiply(product, HalvesAt(values, start, task.step()));
    }
    const Source<float> wide = Widen(values, start, count, task.step(), tile_);
    for (uint32_t i = 0; i < count; ++i) {  // What no row sees may be stale.
      if (seen_[i] == 0) __builtin_memset(tile_ + i * stride, 0, sizeof(float) * stride);
    }
    Multiply(product, wide);
  }

  HALYARD_GGML_INLINE void Walk(const Task& task) {
    const Cache keys = task.keys();
    const Cache values = task.values();
    const uint32_t rows = task.row_count();
    const size_t value_stride = Padded(values.size);
    for (uint32_t r = 0; r < rows; ++r) {
      queries_[r] = task.QueryAt(r);
      __builtin_memcpy(vectors_ + r * keys.size, task.VectorOf(queries_[r]),
                       sizeof(float) * keys.size);
      peaks_[r] = kNoPeak;
      totals_[r] = Floats{};
    }
    __builtin_memset(sums_, 0, sizeof(float) * rows * value_stride);

    for (uint32_t start = task.first_position(); start < task.position_count();
         start += task.step()) {
      const uint32_t count = LoadMasks(task, rows, start);
      if (count == 0) continue;
      MultiplyKeys(task, start, count);
      Weigh(task, rows);
      AddValues(task, start, count);
    }

    for (uint32_t r = 0; r < rows; ++r) {
      const float total = hk::Sum(ReadAs<hk::Wide<float, kLanes>>(&totals_[r]));
      const float factor = task.Finish(queries_[r], peaks_[r], total, /*writer=*/true);
      const float* sums = sums_ + r * value_stride;
      float* output = task.OutputOf(queries_[r]);
      for (uint32_t i = 0; i < values.size; ++i) output[i] = factor * sums[i];
    }
  }

  alignas(64) float vectors_[kTile.rows * kMaxHeadSize];
  alignas(64) float sums_[kTile.rows * kMaxHeadSize];
  alignas(64) float tile_[kMaxHeadSize * kPositions];  // The keys transposed, and then the values.
  alignas(64) float keys_[kLanes * kMaxHeadSize];
  alignas(64) float weights_[kTile.rows * kPositions];
  hk::Wide<hk::Half, kPositions> masks_[kTile.rows];
  hk::Wide<uint16_t, kPositions> seen_;
  Query queries_[kTile.rows];
  float peaks_[kTile.rows];
  Floats totals_[kTile.rows];
  float factors_[kTile.rows];
};

}  // namespace halyard::ggml::attention

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_CPU_H_
