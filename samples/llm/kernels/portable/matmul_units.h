// A workgroup's matrix product on matrix units, which multiply 16-bit numbers of a type `T`.
//
// Rounding the activations to `T` would leave them 8 or 11 bits. So each is split into a high
// part and a low part, which together have at least 16 of its bits, and both are multiplied.
//
//   T          Weights    Are                       Products for each pair of matrices
//   BFloat16   bfloat16   copied                    2
//   BFloat16   float16    split too, exactly        3: the two low parts need not meet
//   Half       float16    copied                    2
//   Half       bfloat16   converted, in one part    2

#ifndef HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_UNITS_H_
#define HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_UNITS_H_

#include <cstddef>
#include <cstdint>

#include "../interface.h"
#include "halyard/async_copy.h"
#include "halyard/kernel.h"
#include "matmul_tile.h"
#include "vectors.h"

namespace halyard::llm::matmul {

// For each step, an invocation brings in this many weights of one row and activations of one token.
inline constexpr uint32_t kShare = 8;
static_assert(kTileRows == kPanel && kPanel * kDepth == kWideLanes * kShare);

// Halves are 2^-24 apart near zero, so they keep 16 bits of a number that is at least this large.
inline constexpr float kLeastForHalves = 0x1p-9f;

// A subgroup of 8 lanes has one matrix of sums, and loads more matrices than it multiplies. Floats
// are faster then, on lavapipe by far. The tests lower the limit to run this code there.
#ifndef HALYARD_LLM_LEAST_MATRIX_LANES
#define HALYARD_LLM_LEAST_MATRIX_LANES 16
#endif
inline constexpr uint32_t kLeastLanes = HALYARD_LLM_LEAST_MATRIX_LANES;

// The tile has `kSide` by `kSide` matrices of sums, and a subgroup has `down` by `across` of them.
struct SubgroupBlock {
  static constexpr uint32_t kMatrix = 16;
  static constexpr uint32_t kSide = kPanel / kMatrix;

  uint32_t count = kSide * kSide * kernel::SubgroupSize() / kWideLanes;
  uint32_t across = count >= 16 ? 4 : count >= 4 ? 2 : 1;
  uint32_t down = count / across;
  uint32_t row = kernel::SubgroupId() / (kSide / across) * down * kMatrix;
  uint32_t token = kernel::SubgroupId() % (kSide / across) * across * kMatrix;
};

template <typename T, typename Weight, kernel::CopyForm Form>
struct UnitStage {
  using A = kernel::Matrix<T, kernel::MatrixUse::kA>;
  using B = kernel::Matrix<T, kernel::MatrixUse::kB>;
  using Sum = kernel::Matrix<T, kernel::MatrixUse::kSum>;
  using Sums = Sum[SubgroupBlock::kSide][SubgroupBlock::kSide];
  using Weights = kernel::Tile<T, kernel::Dims{kTileRows, kDepth},
                               kernel::TileOptions{.invocations = kWideLanes, .form = Form}>;
  static_assert(Sum::kM == SubgroupBlock::kMatrix && Sum::kN == Sum::kM && Sum::kK == kDepth);
  static_assert(Form == kernel::CopyForm::kOrdinary || !kernel::kHasDirectCopy ||
                Weights::kIsDirect);

  static constexpr bool kIsHalf = __is_same(T, kernel::Half);
  static constexpr bool kHasLowWeights = !kIsHalf && !__is_same(T, Weight);
  static constexpr uint32_t kPitch = kDepth + 8;  // The padding avoids bank conflicts.

  [[gnu::always_inline]] void Accumulate(const SubgroupBlock& block, Sums& sums) const {
    B high[SubgroupBlock::kSide];
    B low[SubgroupBlock::kSide];
    HALYARD_UNROLL for (uint32_t j = 0; j < block.across; ++j) {
      const uint32_t token = block.token + j * Sum::kN;
      high[j] = B::Load(inputs[token], kPitch, kernel::MatrixOrder::kColumnMajor);
      low[j] = B::Load(low_inputs[token], kPitch, kernel::MatrixOrder::kColumnMajor);
    }
    HALYARD_UNROLL for (uint32_t i = 0; i < block.down; ++i) {
      const A a = A::Load(&weights(block.row + i * Sum::kM, 0U), kDepth);
      HALYARD_UNROLL for (uint32_t j = 0; j < block.across; ++j) sums[i][j].MulAdd(a, low[j]);
      HALYARD_UNROLL for (uint32_t j = 0; j < block.across; ++j) sums[i][j].MulAdd(a, high[j]);
    }
    if (!kHasLowWeights) return;
    HALYARD_UNROLL for (uint32_t i = 0; i < block.down; ++i) {
      const A a = A::Load(low_weights[block.row + i * Sum::kM], kDepth);
      HALYARD_UNROLL for (uint32_t j = 0; j < block.across; ++j) sums[i][j].MulAdd(a, high[j]);
    }
  }

  Weights weights;
  alignas(16) T low_weights[kHasLowWeights ? kTileRows : 1][kDepth];
  alignas(16) T inputs[kPanel][kPitch];
  alignas(16) T low_inputs[kPanel][kPitch];
};

// Stores the high parts of `numbers`, and the low parts unless `low` is null. Returns the largest
// magnitude.
template <typename T>
[[gnu::always_inline]] inline float Split(const auto& numbers, T* high, T* low) {
  kernel::Wide<T, kShare> highs;
  kernel::Wide<T, kShare> lows;
  float largest = 0;
  for (uint32_t i = 0; i < kShare; ++i) {
    const float x = numbers[i];
    largest = kernel::Max(largest, kernel::Abs(x));
    if constexpr (__is_same(T, kernel::Half)) {
      highs[i] = T(x);
      lows[i] = T(x - highs[i]);
    } else {
      // Most GPUs take thrice these instructions for `T(x)`. Adding half a unit to the bits rounds
      // them, but may lose a NaN. So the low part gets about half a unit from a product instead.
      highs[i] = T::FromBits((__builtin_bit_cast(uint32_t, x) + 0x8000) >> 16);
      lows[i] = T::FromBits(__builtin_bit_cast(uint32_t, (x - highs[i]) * (1 + 0x1.7p-9f)) >> 16);
    }
  }
  kernel::StoreWide(high, highs);
  if (low != nullptr) kernel::StoreWide(low, lows);
  return largest;
}

// Whether halves serve for numbers of which this is the largest.
[[gnu::always_inline]] inline bool SuitsHalves(float largest) {
  return largest == 0 || (largest >= kLeastForHalves && largest < kFloat16Overflow);
}

// `stages` are two, in workgroup memory. Returns false, and leaves the output alone, if `T` is
// `Half` and lacks the range for some row of weights or for some token. That shows only once they
// have all been read.
template <typename T, typename Weight, kernel::CopyForm Form>
[[gnu::always_inline]] inline bool MultiplyOnUnits(const Work<Weight>& work,
                                                   UnitStage<T, Weight, Form>* stages) {
  using Stage = UnitStage<T, Weight, Form>;
  using Sum = typename Stage::Sum;
  constexpr bool kConverts = !__is_same(T, Weight);
  constexpr bool kCopiesDirectly = Stage::Weights::kIsDirect && !kConverts;

  // What is not copied directly waits in registers while the step before it is multiplied. The last
  // row and the last token are repeated to fill the tile.
  const uint32_t line = kernel::LocalId().x / 2;  // The invocation's row, and its token.
  const uint32_t k = kernel::LocalId().x % 2 * kShare;
  const uint32_t row = kernel::Min(line, work.rows - 1);
  const uint32_t token = kernel::Min(line, work.tokens - 1);
  kernel::Wide<Weight, kShare> weights;
  kernel::Wide<float, kShare> inputs;
  const auto fetch = [&](uint32_t step) __attribute__((always_inline)) {
    const uint32_t column = step * kDepth + k;
    if constexpr (kCopiesDirectly) {
      stages[step % 2].weights.StartCopy({.data = work.matrix, .extent = {work.rows, work.columns}},
                                         {0, step * kDepth});
    } else {
      weights = kernel::LoadWide<kShare>(work.matrix + (row * work.columns + column));
    }
    const float* input = work.input + (column * kPanel + token);
    for (uint32_t i = 0; i < kShare; ++i) inputs[i] = input[size_t{i} * kPanel];
  };

  float largest_weight = 0;
  float largest_input = 0;
  const auto deposit = [&](Stage& stage) __attribute__((always_inline)) {
    if constexpr (kConverts) {
      T* low = Stage::kHasLowWeights ? &stage.low_weights[line][k] : nullptr;
      largest_weight = kernel::Max(largest_weight, Split(weights, &stage.weights(line, k), low));
    } else if constexpr (!kCopiesDirectly) {
      kernel::StoreWide(&stage.weights(line, k), weights);
    }
    const float largest = Split(inputs, &stage.inputs[line][k], &stage.low_inputs[line][k]);
    largest_input = kernel::Max(largest_input, largest);
  };

  const SubgroupBlock block;
  typename Stage::Sums sums;
  // Calls `visit` with each sum, its offset in the output, and whether the output reaches so far.
  const auto for_each_sum = [&](auto visit) __attribute__((always_inline)) {
    HALYARD_UNROLL for (uint32_t i = 0; i < block.down; ++i) {
      HALYARD_UNROLL for (uint32_t j = 0; j < block.across; ++j) {
        const uint32_t y = block.row + i * Sum::kM;
        const uint32_t x = block.token + j * Sum::kN;
        visit(sums[i][j], y * kPanel + x, y < work.rows && x < work.tokens);
      }
    }
  };

  fetch(0);
  for_each_sum([&](Sum& sum, uint32_t offset, bool inside) {
    sum = inside && work.accumulate ? Sum::Load(work.output + offset, kPanel) : Sum::Zero();
  });
  const uint32_t steps = work.columns / kDepth;
  for (uint32_t step = 0; step < steps; ++step) {
    deposit(stages[step % 2]);
    kernel::WaitForCopies();  // This step's stage is here, and everyone is done with the other.
    if (step + 1 < steps) fetch(step + 1);
    if (block.row < work.rows && block.token < work.tokens) {
      stages[step % 2].Accumulate(block, sums);
    }
  }

  if constexpr (Stage::kIsHalf) {
    const uint32_t suits = SuitsHalves(largest_weight) && SuitsHalves(largest_input);
    if (kernel::WorkgroupMin(suits) == 0) return false;
  }
  for_each_sum([&](const Sum& sum, uint32_t offset, bool inside) {
    if (inside) sum.Store(work.output + offset, kPanel);
  });
  return true;
}

}  // namespace halyard::llm::matmul

#endif  // HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_MATMUL_UNITS_H_
