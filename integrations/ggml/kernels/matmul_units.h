// The matrix product on a GPU's matrix units, which multiply 16-bit floats and add in `float`.
//
// Each step brings 32 values of every row and column into one of two stages in workgroup memory,
// and multiplies them while the next step's are loaded. Four invocations bring in one line.
//
// Quantized weights are read for four steps at once: each of the four invocations unpacks a whole
// group of 32, and gives 8 of them to each step. So a row is read in long runs, and a scaling is
// decoded once. The input is interleaved to match.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_UNITS_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_UNITS_H_

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/matmul_tile.h"

namespace halyard::ggml {

constexpr bool TakesForm(InputForm form) {
  return form == InputForm::kFloats     ? true
         : form == InputForm::kBytes    ? hk::kHasDotProduct
         : form == InputForm::kBFloat16 ? hk::kHasMatrixUnits<hk::BFloat16>
                                        : hk::kHasMatrixUnits<hk::Half>;
}

namespace units {

inline constexpr uint32_t kMatrixSide = 16;
inline constexpr uint32_t kStepValues = 32;
inline constexpr uint32_t kPitch = kStepValues + 8;  // The padding avoids bank conflicts.

using Quad = Vector<uint32_t, 4>;  // Eight 16-bit floats.

template <uint32_t Side>
struct Stage {
  Quad weights[Side][kPitch / 8];
  Quad inputs[Side][kPitch / 8];
};

// The sums of one subgroup, which has from 8 to 64 lanes. A matrix has a line for each column of
// the product, as the output has. The subgroups take turns at the columns, in bands of two or four
// matrices, so that they have equal work in a tile that is not full.
template <typename Item, uint32_t Side>
struct Sums {
  using Inputs = hk::Matrix<Item, hk::MatrixUse::kA>;
  using Weights = hk::Matrix<Item, hk::MatrixUse::kB>;
  using Sum = hk::Matrix<Item, hk::MatrixUse::kSum>;
  static constexpr uint32_t kMatrices = Side / kMatrixSide;  // Along a side of the tile.
  static constexpr uint32_t kBandPitch = Side + 4;

  static uint32_t Subgroups() { return 2 * Side / hk::SubgroupSize(); }
  static uint32_t BandMatrices() { return Subgroups() > 2 * kMatrices ? 4 : 2; }
  static uint32_t BandColumns() { return BandMatrices() * kMatrixSide; }
  static uint32_t Bands() { return kMatrices / BandMatrices(); }
  static uint32_t Across() { return kMatrices * BandMatrices() / Subgroups(); }

  // The place of the subgroup's first matrix.
  static uint32_t Row() { return hk::SubgroupId() / BandMatrices() * Across() * kMatrixSide; }
  static uint32_t Column() { return hk::SubgroupId() % BandMatrices() * kMatrixSide; }

  HALYARD_GGML_INLINE Sums() {
    HALYARD_UNROLL for (uint32_t band = 0; band < Bands(); ++band) {
      HALYARD_UNROLL for (uint32_t j = 0; j < Across(); ++j) sums[band][j] = Sum::Zero();
    }
  }

  HALYARD_GGML_INLINE void Add(const Stage<Side>& stage, uint32_t column_count) {
    const auto at = [](const Quad* line, uint32_t k)
                        HALYARD_GGML_LAMBDA { return reinterpret_cast<const Item*>(line) + k; };
    // Small tiles hide latency by their number, so they spare their registers.
#pragma unroll(Side == kSmallTile ? 1 : 2)
    for (uint32_t k = 0; k < kStepValues; k += Sum::kK) {
      Weights weights[4];
      HALYARD_UNROLL for (uint32_t j = 0; j < Across(); ++j) {
        weights[j] = Weights::Load(at(stage.weights[Row() + j * kMatrixSide], k), kPitch,
                                   hk::MatrixOrder::kColumnMajor);
      }
      HALYARD_UNROLL for (uint32_t band = 0; band < Bands(); ++band) {
        // A large tile is seldom far from full, and is faster without the branch.
        if (Side == kSmallTile && band != 0 && band * BandColumns() >= column_count) continue;
        const Inputs inputs =
            Inputs::Load(at(stage.inputs[band * BandColumns() + Column()], k), kPitch);
        HALYARD_UNROLL for (uint32_t j = 0; j < Across(); ++j) sums[band][j].MulAdd(inputs,
                                                                                    weights[j]);
      }
    }
  }

  // Stores the first band, and moves the others up: an index that varies would keep the sums out of
  // registers.
  HALYARD_GGML_INLINE void TakeBand(float (*to)[kBandPitch]) {
    HALYARD_UNROLL for (uint32_t j = 0; j < Across(); ++j) {
      sums[0][j].Store(&to[Column()][Row() + j * kMatrixSide], kBandPitch);
      HALYARD_UNROLL for (uint32_t band = 1; band < Bands(); ++band) {
        sums[band - 1][j] = sums[band][j];
      }
    }
  }

  Sum sums[kMatrices / 2][4];
};

// Starts loading the bytes that are as far along the row as value `index` is. A large tile has an
// NVIDIA multiprocessor to itself, so nothing else would hide the latency of its weights.
template <Quantized T>
HALYARD_GGML_INLINE void FetchAhead([[maybe_unused]] const T* row,
                                    [[maybe_unused]] uint32_t index) {
#if defined(__NVPTX__) && !defined(HALYARD_VULKAN)
  const uint32_t offset_bytes = index / 32 * uint32_t{sizeof(T)} / (T::kValues / 32);
  asm volatile("prefetch.L1 [%0];" : : "l"(Advance(row, offset_bytes)));
#endif
}

HALYARD_GGML_INLINE uint32_t ToHalves(float low, float high) {
  const Vector<float, 2> pair = {low, high};
  return __builtin_bit_cast(uint32_t, __builtin_convertvector(pair, Vector<_Float16, 2>));
}

// Returns the 8 weights of the group that belong to a step.
HALYARD_GGML_INLINE Quad ToHalves(const WeightGroup& group, uint32_t step) {
  const auto value = [&](uint32_t i) HALYARD_GGML_LAMBDA {
    // GPUs convert integers slowly, so the byte becomes the last place of the float 2^23.
    const uint32_t byte = group.words[2 * step + i / 4] >> i % 4 * 8 & 0xff;
    const Scaling scaling = group.scalings[step / 2];
    return (__builtin_bit_cast(float, byte | 0x4b00'0000) - 0x1p23f) * scaling.scale +
           scaling.offset;
  };
  Quad halves;
  HALYARD_UNROLL for (uint32_t i = 0; i < 4; ++i) halves[i] =
      ToHalves(value(2 * i), value(2 * i + 1));
  return halves;
}

// The units multiply quantized weights as halves, and floats as they are.
hk::Half AsItem(WeightGroup);
template <typename Weight>
Weight AsItem(Weight);
template <typename Weight>
using ItemFor = decltype(AsItem(Weight()));

}  // namespace units

// `Weight` is `WeightGroup` for any quantized format. Other weights have wide rows, whose length is
// a multiple of 8.
template <typename Weight, uint32_t Side>
HALYARD_FIXED_TEMPLATE(2 * Side, multiply_on_units, HALYARD_GGML_PRODUCT_PARAMETERS)
HALYARD_REQUIRES(hk::kHasMatrixUnits<units::ItemFor<Weight>>) {
  hk::AwaitEarlierWork();
  using namespace units;
  using Item = ItemFor<Weight>;
  using OwnSums = Sums<Item, Side>;
  constexpr bool kIsQuantized = __is_same(Weight, WeightGroup);
  const ProductTile tile(product, Side, expert_tiles, columns);
  if (tile.column_count == 0) return;

  HALYARD_SHARED union {
    Stage<Side> stages[2];
    struct {
      float band[4 * kMatrixSide][OwnSums::kBandPitch];
      float scales[Side];
      uint32_t output_rows[Side];
    } end;
  } shared;
  static_assert(sizeof(shared) <= kLargeTileSharedBytes);

  // An invocation has a quarter of two lines. Eight neighbours store to lines that are four apart,
  // which share no bank.
  const uint32_t me = hk::LocalId().x;
  const uint32_t quarter = me % 4;
  const uint32_t line = me / 32 * 8 + me / 4 % 2 * 4 + me / 8 % 4;
  const uint32_t lines[2] = {line, line + Side / 2};
  const uint64_t weight_offsets[2] = {tile.WeightOffset(lines[0]), tile.WeightOffset(lines[1])};
  const char* input_rows[2] = {input + tile.InputOffset(lines[0]),
                               input + tile.InputOffset(lines[1])};

  // The loads of the next two steps are in flight, so a prepared row has room for two after its
  // last. The inputs past the depth are zeros, and any weights serve there.
  const uint32_t depth = product.weights.layout.ne[0];
  Quad next_weights[2][2];
  Quad next_inputs[2][2];
  const auto fetch = [&](uint32_t first, uint32_t step) HALYARD_GGML_LAMBDA {
    first += step * kStepValues + 8 * quarter;
    HALYARD_UNROLL for (uint32_t i = 0; i < 2; ++i) {
      next_inputs[step % 2][i] = ReadAs<Quad, 16>(input_rows[i] + 2 * first);
      if constexpr (!kIsQuantized) {
        const char* row = weights + weight_offsets[i];
        next_weights[step % 2][i] = ReadAs<Quad, 16>(row + 2 * hk::Min(first, depth - 8));
      }
    }
  };
  WeightGroup groups[2];
  const auto unpack = [&]<typename T>(const T* blocks, uint32_t first) HALYARD_GGML_LAMBDA {
    if constexpr (Quantized<T>) {
      HALYARD_UNROLL for (uint32_t i = 0; i < 2; ++i) {
        const T* row = Advance(blocks, weight_offsets[i]);
        groups[i] = LoadGroup<Signs::kRemoved>(row, hk::Min(first, depth - 32));
        FetchAhead(row, hk::Min(first + 256, depth - 32));
      }
    }
  };

  OwnSums sums;
  fetch(tile.begin, 0);
  fetch(tile.begin, 1);
  constexpr uint32_t kSteps = kIsQuantized ? 4 : 2;
  for (uint32_t first = tile.begin; first < tile.end; first += kSteps * kStepValues) {
    if constexpr (kIsQuantized) {
      groups[0] = groups[1] = {};
      VisitFormat(product.weights.format, weights, unpack, first + 32 * quarter);
    }
    HALYARD_UNROLL for (uint32_t step = 0; step < kSteps; ++step) {
      Stage<Side>& stage = shared.stages[step % 2];
      HALYARD_UNROLL for (uint32_t i = 0; i < 2; ++i) {
        Quad& to = stage.weights[lines[i]][quarter];
        if constexpr (kIsQuantized) {
          to = ToHalves(groups[i], step);
        } else {
          to = next_weights[step % 2][i];
        }
        stage.inputs[lines[i]][quarter] = next_inputs[step % 2][i];
      }
      fetch(first, step + 2);
      hk::Barrier();  // This stage is full, and everyone is done with the other.
      sums.Add(stage, tile.column_count);
    }
  }

  hk::Barrier();
  if (me < Side) {
    const char* end = input + tile.InputOffset(me) + product.input_stride_bytes;
    shared.end.scales[me] = __is_same(Item, hk::Half) ? ReadAs<float, 4>(end - 4) : 1;
    shared.end.output_rows[me] = tile.OutputRow(me);
  }

  // An invocation writes one row of every other column, a batch at a time. It loads all of a batch
  // first, since the addend may be the output.
  constexpr uint32_t kBatch = 16;
  const uint32_t row = me % Side;
#pragma nounroll
  for (uint32_t first = 0; first < tile.column_count; first += 2 * kBatch) {
    const uint32_t in_band = first % OwnSums::BandColumns();
    if (in_band == 0) sums.TakeBand(shared.end.band);
    hk::Barrier();
    float values[kBatch];
    const auto for_each_value = [&](auto use) HALYARD_GGML_LAMBDA {
      HALYARD_UNROLL for (uint32_t i = 0; i < kBatch; ++i) use(values[i], 2 * i + me / Side);
    };
    for_each_value([&](float& value, uint32_t c) HALYARD_GGML_LAMBDA {
      value = shared.end.band[in_band + c][row] * shared.end.scales[first + c];
    });
    const uint32_t count = row < tile.row_count ? tile.column_count - first : 0;
    if (addend != nullptr) {
      for_each_value([&](float& value, uint32_t c) HALYARD_GGML_LAMBDA {
        if (c < count) value += addend[tile.AddendIndex(shared.end.output_rows[first + c]) + row];
      });
    }
    for_each_value([&](float value, uint32_t c) HALYARD_GGML_LAMBDA {
      if (c < count) output[tile.OutputIndex(shared.end.output_rows[first + c]) + row] = value;
    });
    hk::Barrier();
  }
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_UNITS_H_
