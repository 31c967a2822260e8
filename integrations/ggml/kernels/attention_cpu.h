// Attention on the CPU, for prompts and decoding alike. Each tile of the cache is read once and
// widened to floats, and then serves all the rows in two products that are blocked for registers.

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

  // `c = factors * c + a * b`, with a factor for each row. Without factors, `c = a * b`.
  struct Product {
    const float* a;
    size_t a_stride;
    const float* b;
    float* c;
    size_t stride;  // Of `b` and `c`.
    uint32_t depth;
    const float* factors = nullptr;
  };

  // Computes the rows from `row` to `end`, of the `Vectors` vectors from `column` on.
  template <uint32_t Rows, uint32_t Vectors>
  static void MultiplyPanel(const Product& p, uint32_t row, uint32_t end, uint32_t column) {
    for (; row + Rows <= end; row += Rows) {
      float* c = p.c + row * p.stride + column;
      Floats sums[Rows * Vectors];
#pragma GCC unroll 24
      for (uint32_t i = 0; i < Rows * Vectors; ++i) {
        sums[i] = p.factors == nullptr
                      ? Floats{}
                      : p.factors[row + i / Vectors] *
                            ReadAs<Floats>(c + i / Vectors * p.stride + i % Vectors * kLanes);
      }
      const float* a = p.a + row * p.a_stride;
      const float* b = p.b + column;
      for (uint32_t k = 0; k < p.depth; ++k, ++a, b += p.stride) {
#pragma GCC unroll 24
        for (uint32_t i = 0; i < Rows * Vectors; ++i) {
          sums[i] += a[i / Vectors * p.a_stride] * ReadAs<Floats>(b + i % Vectors * kLanes);
        }
      }
      const size_t stride = p.stride;
#pragma GCC unroll 24
      for (uint32_t i = 0; i < Rows * Vectors; ++i) {
        WriteTo(c + i / Vectors * stride + i % Vectors * kLanes, sums[i]);
      }
    }
    if constexpr (Rows > 1) {
      if (row < end) MultiplyPanel<Rows - 1, Vectors>(p, row, end, column);
    }
  }

  [[gnu::noinline]] static void Multiply(const Product& p, uint32_t rows, uint32_t columns) {
    uint32_t column = 0;
    for (; column + kBlockVectors * kLanes <= Padded(columns); column += kBlockVectors * kLanes) {
      MultiplyPanel<kBlockRows, kBlockVectors>(p, 0, rows, column);
    }
    for (; column < columns; column += kLanes) MultiplyPanel<kBlockRows, 1>(p, 0, rows, column);
  }

  // Interleaves the lanes of `a` and `b`, from lane `First` on.
  template <uint32_t First, uint32_t... Lane>
  HALYARD_GGML_INLINE static Floats Zip(Floats a, Floats b,
                                        std::integer_sequence<uint32_t, Lane...>) {
    return __builtin_shufflevector(a, b, (First + Lane / 2 + Lane % 2 * kLanes)...);
  }

  // Transposes a square of `kLanes`, into rows of `kPositions`.
  HALYARD_GGML_INLINE static void Transpose(const float* from, size_t stride, float* to) {
    constexpr auto kAll = std::make_integer_sequence<uint32_t, kLanes>();
    Floats rows[kLanes];
#pragma GCC unroll 16
    for (uint32_t i = 0; i < kLanes; ++i) rows[i] = ReadAs<Floats>(from + i * stride);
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
    for (uint32_t i = 0; i < kLanes; ++i) WriteTo(to + i * kPositions, rows[i]);
  }

  // Writes `count` positions of the cache to `wide_` as floats, and prefetches those that lie
  // `ahead`. The other heads lie between the positions, so the processor does not foresee them.
  [[gnu::noinline]] void Widen(const Cache& cache, uint32_t first, uint32_t count, uint32_t ahead) {
    WithFormat(cache.format, [&]<typename T>(T) {
      constexpr uint32_t kStep = Quantized<T> ? kValuesIn<T> : 2 * kRun;
      const size_t size = cache.size;
      const size_t distance = size_t{ahead} * cache.stride;
      for (uint32_t i = 0; i < count; ++i) {
        const T* row = cache.At<T>(first + i);
        float* to = wide_ + i * Padded(size);
        size_t column = 0;
        for (; column + kStep <= size; column += kStep) {
          const T* from = row + column / kValuesIn<T>;
          hk::Prefetch(reinterpret_cast<const char*>(from) + distance);
          hk::StoreWide(to + column, LoadValues<kStep>(from, 0));
        }
        if (!Quantized<T> && column < size) {
          hk::StoreWide(to + column, LoadValues<kRun>(row, column));
        }
      }
    });
  }

  // Reads the tile's masks, and returns its positions up to the last that any row sees.
  HALYARD_GGML_INLINE uint32_t LoadMasks(const Task& task, uint32_t rows, uint32_t start) {
    hk::Wide<uint16_t, kPositions> seen = {};
    for (uint32_t r = 0; r < rows; ++r) {
      masks_[r] = task.LoadMask<kPositions>(queries_[r], start);
      for (uint32_t i = 0; i < kPositions; ++i) seen[i] |= masks_[r][i].bits ^ 0xfc00;
    }
    seen_ = seen;
    uint32_t count = 0;
    for (uint32_t i = 0; i < kPositions; ++i) count = hk::Max(count, seen[i] != 0 ? i + 1 : 0);
    return count;
  }

  // Turns the row's dot products into weights.
  HALYARD_GGML_INLINE void Weigh(const Task& task, uint32_t r) {
    float* weights = weights_ + r * kPositions;
    const auto mask = hk::LoadFloats<kPositions>(&masks_[r][0]);
    const float slope = queries_[r].slope;
    task.Score<kPositions>(weights, [&](uint32_t i) { return slope * mask[i]; });
    float peak = peaks_[r];
    for (uint32_t i = 0; i < kPositions; ++i) peak = hk::Max(peak, weights[i]);
    float total = 0;
    for (uint32_t i = 0; i < kPositions; ++i) total += weights[i] = hk::Exp2(weights[i] - peak);
    factors_[r] = hk::Exp2(peaks_[r] - peak);
    totals_[r] = totals_[r] * factors_[r] + total;
    peaks_[r] = peak;
  }

  HALYARD_GGML_INLINE void Walk(const Task& task) {
    const Cache keys = task.keys();
    const Cache values = task.values();
    const uint32_t rows = task.row_count();
    const size_t value_stride = Padded(values.size);
    for (uint32_t r = 0; r < rows; ++r) {
      queries_[r] = task.QueryAt(r);
      __builtin_memcpy(vectors_ + r * keys.size, task.VectorOf(queries_[r]), 4 * keys.size);
      peaks_[r] = kNoPeak;
      totals_[r] = 0;
    }
    __builtin_memset(sums_, 0, 4 * rows * value_stride);

    for (uint32_t start = task.first_position(); start < task.position_count();
         start += task.step()) {
      const uint32_t count = LoadMasks(task, rows, start);
      if (count == 0) continue;
      for (uint32_t i = 0; i < count; i += kLanes) {
        Widen(keys, start + i, Least(kLanes, count - i), task.step());
        for (uint32_t column = 0; column < keys.size; column += kLanes) {
          Transpose(wide_ + column, Padded(keys.size), keys_ + column * kPositions + i);
        }
      }
      Multiply({vectors_, keys.size, keys_, weights_, kPositions, keys.size}, rows, count);
      for (uint32_t r = 0; r < rows; ++r) Weigh(task, r);

      Widen(values, start, count, task.step());
      for (uint32_t i = 0; i < count; ++i) {  // What no row sees may be stale.
        if (seen_[i] == 0) __builtin_memset(wide_ + i * value_stride, 0, 4 * value_stride);
      }
      Multiply({weights_, kPositions, wide_, sums_, value_stride, count, factors_}, rows,
               values.size);
    }

    for (uint32_t r = 0; r < rows; ++r) {
      const float factor = task.Finish(queries_[r], peaks_[r], totals_[r], /*writer=*/true);
      const float* sums = sums_ + r * value_stride;
      float* output = task.OutputOf(queries_[r]);
      for (uint32_t i = 0; i < values.size; ++i) output[i] = factor * sums[i];
    }
  }

  alignas(64) float vectors_[kTile.rows * kLargestHead];
  alignas(64) float sums_[kTile.rows * kLargestHead];
  alignas(64) float keys_[kLargestHead * kPositions];  // They are transposed.
  alignas(64) float wide_[kPositions * kLargestHead];
  alignas(64) float weights_[kTile.rows * kPositions];
  hk::Wide<hk::Half, kPositions> masks_[kTile.rows];
  hk::Wide<uint16_t, kPositions> seen_;
  Query queries_[kTile.rows];
  float peaks_[kTile.rows];
  float totals_[kTile.rows];
  float factors_[kTile.rows];
};

}  // namespace halyard::ggml::attention

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_CPU_H_
