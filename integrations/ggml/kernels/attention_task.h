// What attention means, apart from how it is tiled: where a workgroup's operands lie, how a dot
// product becomes a score, and how a row's result is normalized.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_TASK_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_TASK_H_

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/attention.h"
#include "integrations/ggml/kernels/formats.h"
#include "integrations/ggml/kernels/visit_format.h"

namespace halyard::ggml::attention {

// The mask and the score of a position that a row does not see.
inline constexpr float kHidden = -__builtin_inff();
inline constexpr uint16_t kHiddenBits = 0xfc00;  // As a half.

// The peak of a row that has seen nothing. It is finite, so that a hidden score less it is no NaN.
inline constexpr float kNoPeak = -0x1p127f;

inline constexpr float kLog2E = 1.44269504f;

// Returns the invocation's number in an order in which neighbours share a subgroup.
HALYARD_GGML_INLINE uint32_t InvocationByLane() {
  return hk::SubgroupId() * hk::SubgroupSize() + hk::LaneId();
}

// Calls `visit` with a value of the type that rows of this format are arrays of.
HALYARD_GGML_INLINE void WithFormat(Format format, auto visit) {
  VisitFormat(format, nullptr, [&]<typename T>(const T*) __attribute__((always_inline)) {
    // Only floats and the storable blocks are formats of a cache.
    if constexpr (kValuesIn<T> > 32 || __is_same(T, Mxfp4)) {
      __builtin_unreachable();
    } else {
      visit(T{});
    }
  });
}

// One head of the keys or of the values.
struct Cache {
  HALYARD_GGML_INLINE Cache(const void* all, const CacheLayout& layout, RowIndex head)
      : data(layout.Row<char>(all, head)),
        stride(static_cast<uint32_t>(layout.nb[1])),
        size(layout.ne[0]),
        format(layout.format) {}

  template <typename T>
  HALYARD_GGML_INLINE const T* At(uint32_t position) const {
    return reinterpret_cast<const T*>(data + uint64_t{position} * stride);
  }

  const char* data;
  uint32_t stride;
  uint32_t size;
  Format format;
};

// One row of the problem, which is one head of one token.
struct Query {
  uint64_t q_offset;
  uint64_t mask_offset;
  uint32_t head;
  uint32_t output_row;
  float slope;  // It multiplies the mask.
};

struct Operands {
  const void* q;
  const void* k;
  const void* v;
  const void* mask;    // It may be null.
  const float* sinks;  // It may be null.
  // Each row has one result for each split, which is right for the positions of that split.
  float* output;
  // The logarithm of the sum of weights behind each of those. It is null if there is one split.
  float* log_sums;
};

// One workgroup's share of the problem.
class Task {
 public:
  HALYARD_GGML_INLINE Task(const Operands& operands, const Problem& problem, TileShape tile)
      : operands_(operands),
        problem_(problem),
        tile_(tile),
        cache_head_{0, hk::WorkgroupId().z % problem.k.ne[2],
                    hk::WorkgroupId().z / problem.k.ne[2]},
        // The last tokens see the most positions, so their tiles start first.
        first_row_((hk::WorkgroupCount().x - 1 - hk::WorkgroupId().x) * tile.rows) {}

  HALYARD_GGML_INLINE uint32_t row_count() const {
    return hk::Min(tile_.rows, problem_.q.ne[1] * problem_.group_size - first_row_);
  }

  // The workgroup's tiles start at `first_position()`, and then `step()` apart.
  HALYARD_GGML_INLINE uint32_t first_position() const {
    return hk::WorkgroupId().y * tile_.positions;
  }
  HALYARD_GGML_INLINE uint32_t step() const { return hk::WorkgroupCount().y * tile_.positions; }
  HALYARD_GGML_INLINE uint32_t position_count() const { return problem_.k.ne[1]; }

  HALYARD_GGML_INLINE uint32_t first_column() const { return problem_.first_column; }

  HALYARD_GGML_INLINE Cache keys() const { return {operands_.k, problem_.k, cache_head_}; }
  HALYARD_GGML_INLINE Cache values() const { return {operands_.v, problem_.v, cache_head_}; }

  // The last row is repeated to fill the tile.
  HALYARD_GGML_INLINE Query QueryAt(uint32_t row_in_tile) const {
    const Problem& p = problem_;
    const uint32_t row = first_row_ + hk::Min(row_in_tile, row_count() - 1);
    const uint32_t token = row / p.group_size;
    const uint32_t head = cache_head_.i2 * p.group_size + row % p.group_size;
    const uint32_t sequence = cache_head_.i3;
    return {
        .q_offset = p.q.OffsetOf({token, head, sequence}),
        .mask_offset = p.mask.OffsetOf({token, head % p.mask.ne[2], sequence % p.mask.ne[3]}),
        .head = head,
        .output_row = ((sequence * p.q.ne[1] + token) * p.q.ne[2] + head) * hk::WorkgroupCount().y +
                      hk::WorkgroupId().y,
        .slope = kLog2E * hk::Exp2(p.alibi.Log2Slope(head))};
  }

  HALYARD_GGML_INLINE const float* VectorOf(const Query& query) const {
    return reinterpret_cast<const float*>(static_cast<const char*>(operands_.q) + query.q_offset);
  }

  HALYARD_GGML_INLINE float* OutputOf(const Query& query) const {
    return operands_.output + uint64_t{query.output_row} * problem_.v.ne[0];
  }

  // Returns the mask of `N` positions. `first` is a multiple of `N`, and may be past the end.
  template <uint32_t N>
  HALYARD_GGML_INLINE hk::Wide<hk::Half, N> LoadMask(const Query& query, uint32_t first) const {
    hk::Wide<hk::Half, N> mask = {};
    if (operands_.mask != nullptr) {
      const auto* row = reinterpret_cast<const hk::Half*>(static_cast<const char*>(operands_.mask) +
                                                          query.mask_offset);
      const bool is_aligned = kIsCpu || reinterpret_cast<uintptr_t>(row) % 16 == 0;
      if (N > 1 && is_aligned && first + N <= position_count()) return hk::LoadWide<N>(row + first);
      HALYARD_UNROLL for (uint32_t i = 0; i < N; ++i) {
        mask[i] = row[hk::Min(first + i, position_count() - 1)];
      }
    }
    HALYARD_UNROLL for (uint32_t i = 0; i < N; ++i) {
      mask[i].bits = first + i < position_count() ? mask[i].bits : kHiddenBits;
    }
    return mask;
  }

  // Turns `N` dot products into scores. `bias(i)` is the slope times the mask of the `i`th. The key
  // of a hidden position may be stale, and its product NaN.
  template <uint32_t N>
  HALYARD_GGML_INLINE void Score(float* dots, auto bias) const {
    const float cap_scale = problem_.cap_scale;
    const float scale = problem_.scale;
    if (cap_scale != 0) {
      HALYARD_UNROLL for (uint32_t i = 0; i < N; ++i) dots[i] = hk::Tanh(cap_scale * dots[i]);
    }
    HALYARD_UNROLL for (uint32_t i = 0; i < N; ++i) {
      const float added = bias(i);
      const float score = scale * dots[i] + added;
      dots[i] = added == kHidden ? kHidden : score;
    }
  }

  // Returns the factor that makes the row's weighted sum of values its result. Each weight was
  // 2^(score - `peak`), and `total` is their sum. A row that has seen nothing gets zeros. One
  // invocation for each row is its `writer`.
  HALYARD_GGML_INLINE float Finish(const Query& query, float peak, float total, bool writer) const {
    const bool has_sink = operands_.sinks != nullptr && hk::WorkgroupId().y == 0;
    const float sink = has_sink ? kLog2E * operands_.sinks[query.head] : kHidden;
    const float top = hk::Max(peak, sink);
    const float factor = hk::Exp2(peak - top);
    total = total * factor + hk::Exp2(sink - top);
    if (writer && operands_.log_sums != nullptr) {
      operands_.log_sums[query.output_row] = top + hk::Log2(total);
    }
    return total == 0 ? 0 : factor / total;
  }

 private:
  const Operands operands_;
  const Problem& problem_;
  const TileShape tile_;
  const RowIndex cache_head_;
  const uint32_t first_row_;
};

}  // namespace halyard::ggml::attention

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_ATTENTION_TASK_H_
