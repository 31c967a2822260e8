// The two prefill kernels that are bound by arithmetic, for the CPU. Highway compiles this file
// once for each instruction set, and the entry points at its end call the best that the processor
// has.
//
// They work on strips of a panel that are two vectors wide, and skip those past the chunk's end.
// One register-blocked product serves the matrices and both halves of attention.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "halyard/kernel.h"
#include "kernels/interface.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/products.cc"
#include "hwy/foreach_target.h"
// These must follow foreach_target.h.
#include "hwy/contrib/math/math-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace halyard::llm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using kernel::Workgroup;
using Tag = hn::CappedTag<float, kWidthMultiple>;
using Vector = hn::Vec<Tag>;

constexpr Tag kFloats;
constexpr float kLowest = -std::numeric_limits<float>::infinity();
constexpr size_t kMaxStrip = 2 * hn::MaxLanes(kFloats);
constexpr size_t kBandRows = kWidthMultiple;
// Of a band of weights as floats, and of a strip of scores: either takes half of a level 1 cache.
constexpr size_t kBlockDepth = 256;

HWY_INLINE size_t StripLanes() { return 2 * hn::Lanes(kFloats); }

// The lanes of the workgroup's panel that are in a strip with a token.
HWY_INLINE size_t UsedLanes(const Workgroup& group, uint32_t tokens) {
  return hwy::RoundUpTo(std::min(kPanel, tokens - group.id.y * kPanel), StripLanes());
}

template <typename Float>
HWY_INLINE Float* Panel(const Workgroup& group, Float* activations, size_t width, size_t row = 0) {
  return activations + (group.id.y * width + row) * kPanel;
}

// out[r][lane] = the sum of left[r][k] * right[k][lane] over `depth` values of k, for one strip.
struct StripProduct {
  const float* left;
  size_t left_row_stride;
  size_t left_depth_stride;
  const float* right;
  size_t right_stride;
  float* out;
  size_t out_stride;
  size_t depth;
  bool accumulate;
};

// Six rows have twelve sums, which with the operands fill the sixteen registers of AVX2. Each step
// then has fewer loads than multiplications.
template <size_t Rows>
HWY_INLINE void MultiplyRows(const StripProduct& product, size_t first_row) {
  // Scalable vectors cannot be put in an array.
  Vector a0 = hn::Zero(kFloats), a1 = a0, a2 = a0, a3 = a0, a4 = a0, a5 = a0;
  Vector b0 = a0, b1 = a0, b2 = a0, b3 = a0, b4 = a0, b5 = a0;
  const auto for_each_row = [&](auto visit) HWY_ATTR {
    static_assert(Rows == 5 || Rows == 6);
    visit(0, a0, b0);
    visit(1, a1, b1);
    visit(2, a2, b2);
    visit(3, a3, b3);
    visit(4, a4, b4);
    if constexpr (Rows == 6) visit(5, a5, b5);
  };

  const size_t lanes = hn::Lanes(kFloats);
  const float* left = product.left + first_row * product.left_row_stride;
  const float* right = product.right;
  for (size_t k = 0; k < product.depth; ++k) {
    const Vector x = hn::LoadU(kFloats, right);
    const Vector y = hn::LoadU(kFloats, right + lanes);
    for_each_row([&](size_t row, Vector& a, Vector& b) HWY_ATTR {
      const Vector factor = hn::Set(kFloats, left[row * product.left_row_stride]);
      a = hn::MulAdd(factor, x, a);
      b = hn::MulAdd(factor, y, b);
    });
    left += product.left_depth_stride;
    right += product.right_stride;
  }
  for_each_row([&](size_t row, Vector a, Vector b) HWY_ATTR {
    float* out = product.out + (first_row + row) * product.out_stride;
    if (product.accumulate) {
      a = hn::Add(a, hn::LoadU(kFloats, out));
      b = hn::Add(b, hn::LoadU(kFloats, out + lanes));
    }
    hn::StoreU(a, kFloats, out);
    hn::StoreU(b, kFloats, out + lanes);
  });
}

// Rounds `rows` up to whole bands.
HWY_INLINE void MultiplyStrip(const StripProduct& product, size_t rows) {
  static_assert(kBandRows == 6 + 5 + 5);
  for (size_t row = 0; row < rows; row += kBandRows) {
    MultiplyRows<6>(product, row);
    MultiplyRows<5>(product, row + 6);
    MultiplyRows<5>(product, row + 11);
  }
}

// Turns `depth` columns of a band into floats, once for all the strips.
template <typename Weight>
HWY_INLINE void WidenBand(const uint16_t* band, size_t columns, size_t depth, float* floats) {
  for (size_t row = 0; row < kBandRows; ++row) {
    for (size_t k = 0; k < depth; k += hn::Lanes(kFloats)) {
      const auto bits = hn::LoadU(hn::Rebind<uint16_t, Tag>(), band + row * columns + k);
      const Vector weights = hn::PromoteTo(kFloats, hn::BitCast(hn::Rebind<Weight, Tag>(), bits));
      hn::Store(weights, kFloats, floats + row * kBlockDepth + k);
    }
  }
}

void MultiplyChunk(const Workgroup& group, const Shape& shape, const Chunk& chunk,
                   const Product& product, const uint16_t* matrix, const float* input,
                   float* output) {
  const size_t columns = product.columns;
  const size_t lanes = UsedLanes(group, chunk.count);
  const size_t first_row = size_t{group.id.x} * kTileRows;
  const size_t end_row = std::min<size_t>(first_row + kTileRows, product.rows);
  HWY_ALIGN std::array<float, kBandRows * kBlockDepth> weights;
  for (size_t row = first_row; row < end_row; row += kBandRows) {
    for (size_t k = 0; k < columns; k += kBlockDepth) {
      const size_t depth = std::min(kBlockDepth, columns - k);
      const uint16_t* band = matrix + row * columns + k;
      if (shape.format == kBfloat16) {
        WidenBand<hwy::bfloat16_t>(band, columns, depth, weights.data());
      } else {
        WidenBand<hwy::float16_t>(band, columns, depth, weights.data());
      }
      for (size_t lane = 0; lane < lanes; lane += StripLanes()) {
        MultiplyStrip({.left = weights.data(),
                       .left_row_stride = kBlockDepth,
                       .left_depth_stride = 1,
                       .right = Panel(group, input, columns, k) + lane,
                       .right_stride = kPanel,
                       .out = Panel(group, output, product.rows, row) + lane,
                       .out_stride = kPanel,
                       .depth = depth,
                       .accumulate = k != 0 || product.accumulate != 0},
                      kBandRows);
      }
    }
  }
}

// The softmax of a strip over the positions so far, before it is normalized.
struct StripSoftmax {
  std::array<float, kMaxStrip> max_score;
  std::array<float, kMaxStrip> weight_sum;
};

HWY_INLINE void ScaleLanes(Vector factor, size_t rows, float* lanes) {
  for (float* row = lanes; row < lanes + rows * kPanel; row += kPanel) {
    hn::StoreU(hn::Mul(hn::LoadU(kFloats, row), factor), kFloats, row);
  }
}

// Turns `count` rows of scores into weights, and brings `out` to their scale. Lane 0 has the
// position of the row `diagonal`, and no lane sees a position after its own.
HWY_INLINE void Weigh(float* scores, size_t count, ptrdiff_t diagonal, size_t width,
                      StripSoftmax& softmax, float* out) {
  const Vector scale = hn::Set(kFloats, 1 / std::sqrt(static_cast<float>(width)));
  for (size_t lane = 0; lane < StripLanes(); lane += hn::Lanes(kFloats)) {
    const Vector old_max = hn::LoadU(kFloats, &softmax.max_score[lane]);
    Vector max_score = old_max;
    for (size_t t = 0; t < count; ++t) {
      float* row = scores + t * kMaxStrip + lane;
      Vector score = hn::Mul(hn::Load(kFloats, row), scale);
      if (const ptrdiff_t blind = static_cast<ptrdiff_t>(t - lane) - diagonal; blind > 0) {
        score = hn::IfThenElse(hn::FirstN(kFloats, blind), hn::Set(kFloats, kLowest), score);
      }
      hn::Store(score, kFloats, row);
      max_score = hn::Max(max_score, score);
    }

    const Vector correction = hn::Exp(kFloats, hn::Sub(old_max, max_score));
    ScaleLanes(correction, width, out + lane);
    Vector sum = hn::Mul(hn::LoadU(kFloats, &softmax.weight_sum[lane]), correction);
    for (size_t t = 0; t < count; ++t) {
      float* row = scores + t * kMaxStrip + lane;
      const Vector weight = hn::Exp(kFloats, hn::Sub(hn::Load(kFloats, row), max_score));
      hn::Store(weight, kFloats, row);
      sum = hn::Add(sum, weight);
    }
    hn::StoreU(max_score, kFloats, &softmax.max_score[lane]);
    hn::StoreU(sum, kFloats, &softmax.weight_sum[lane]);
  }
}

void AttendChunk(const Workgroup& group, const Shape& shape, const Chunk& chunk,
                 const float* projected, const float* keys, const float* values, float* attention) {
  const size_t width = shape.head_size;
  const size_t head = group.id.x / kSlices;
  const size_t start = head / (shape.heads / shape.kv_heads) * shape.capacity * width;
  HWY_ALIGN std::array<float, kBlockDepth * kMaxStrip> scores;
  // The workgroup has the strips that start in its slice.
  const size_t slice = size_t{group.id.x % kSlices} * kSlice;
  const size_t slice_end = std::min(slice + kSlice, UsedLanes(group, chunk.count));
  for (size_t lane = hwy::RoundUpTo(slice, StripLanes()); lane < slice_end; lane += StripLanes()) {
    const size_t position = chunk.first + group.id.y * kPanel + lane;
    const size_t end = std::min<size_t>(position + StripLanes(), chunk.first + chunk.count);
    float* out = Panel(group, attention, shape.heads * width, head * width) + lane;
    StripSoftmax softmax = {};
    softmax.max_score.fill(kLowest);
    for (size_t first = 0; first < end; first += kBlockDepth) {
      const size_t count = std::min(kBlockDepth, end - first);
      // The cache has whole bands, and the scores past `count` are not used.
      MultiplyStrip({.left = keys + start + first * width,
                     .left_row_stride = width,
                     .left_depth_stride = 1,
                     .right = Panel(group, projected, ProjectedWidth(shape), head * width) + lane,
                     .right_stride = kPanel,
                     .out = scores.data(),
                     .out_stride = kMaxStrip,
                     .depth = width,
                     .accumulate = false},
                    count);
      Weigh(scores.data(), count, static_cast<ptrdiff_t>(position - first), width, softmax, out);
      MultiplyStrip({.left = values + start + first * width,
                     .left_row_stride = 1,
                     .left_depth_stride = width,
                     .right = scores.data(),
                     .right_stride = kMaxStrip,
                     .out = out,
                     .out_stride = kPanel,
                     .depth = count,
                     .accumulate = first != 0},
                    width);
    }
    for (size_t i = 0; i < StripLanes(); i += hn::Lanes(kFloats)) {
      const Vector sum = hn::LoadU(kFloats, &softmax.weight_sum[i]);
      ScaleLanes(hn::Div(hn::Set(kFloats, 1), sum), width, out + i);
    }
  }
}

}  // namespace halyard::llm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace halyard::llm {

HWY_EXPORT(MultiplyChunk);
HWY_EXPORT(AttendChunk);

}  // namespace halyard::llm

// Kernels are declared at global scope, and Highway's macros take no qualified names.
using namespace halyard::llm;

HALYARD_WORKGROUP_KERNEL(multiply_chunk_bf16, Shape shape, Chunk chunk, Product product,
                         const uint16_t* matrix, const float* input, float* output) {
  HWY_DYNAMIC_DISPATCH(MultiplyChunk)(workgroup, shape, chunk, product, matrix, input, output);
}

HALYARD_WORKGROUP_KERNEL(multiply_chunk_f16, Shape shape, Chunk chunk, Product product,
                         const uint16_t* matrix, const float* input, float* output) {
  HWY_DYNAMIC_DISPATCH(MultiplyChunk)(workgroup, shape, chunk, product, matrix, input, output);
}

HALYARD_WORKGROUP_KERNEL(attend_chunk, Shape shape, Chunk chunk, const float* projected,
                         const float* keys, const float* values, float* attention) {
  HWY_DYNAMIC_DISPATCH(AttendChunk)(workgroup, shape, chunk, projected, keys, values, attention);
}
#endif  // HWY_ONCE
