// The matrix product on the CPU.
//
// A vector's lanes are rows of weights, and each lane is a word: four bytes, two bfloat16 or a
// float. A strip of rows is unpacked and transposed into a panel that fits the level 1 cache. Then
// a block of sums in registers multiplies the panel by a few columns at a time, whose words it
// broadcasts.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_CPU_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_CPU_H_

#include <cstddef>
#include <cstdint>
#include <utility>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/matmul_tile.h"

#define HALYARD_GGML_UNROLL _Pragma("GCC unroll 16")

namespace halyard::ggml {

#ifdef __AVX512BF16__
inline constexpr bool kHasPairProduct = true;
#else
inline constexpr bool kHasPairProduct = false;
#endif

constexpr bool TakesForm(InputForm form) {
  return form == InputForm::kFloats || form == InputForm::kBytes ||
         (form == InputForm::kBFloat16 && kHasPairProduct);
}

namespace cpu {

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr bool kHas32Registers = true;
#else
inline constexpr bool kHas32Registers = false;
#endif

inline constexpr uint32_t kLanes = kVectorBytes / 4;
inline constexpr uint32_t kVectors = 2;  // Across a strip.
inline constexpr uint32_t kStripRows = kVectors * kLanes;
inline constexpr uint32_t kPanelSteps = 16;

using Words = Vector<int32_t, kLanes>;
using Floats = Vector<float, kLanes>;

// One step along the depth, of one vector of rows: eight words of each, and for bytes their
// scalings. It is filled row by row, and then transposed.
struct Slab {
  HALYARD_GGML_INLINE void SetRow(uint32_t lane, auto eight_words) {
    static_assert(sizeof(eight_words) == 32);
    WriteTo(reinterpret_cast<char*>(words) + 32 * lane, eight_words);
  }

  // Putting the even words before the odd ones rotates the bits of their indices by one place.
  template <size_t... Lane>
  HALYARD_GGML_INLINE void Transpose(std::index_sequence<Lane...>) {
    HALYARD_GGML_UNROLL for (uint32_t round = 0; round < 3; ++round) {
      Words next[8];
      HALYARD_GGML_UNROLL for (uint32_t i = 0; i < 4; ++i) {
        next[i] = __builtin_shufflevector(words[2 * i], words[2 * i + 1], 2 * Lane...);
        next[4 + i] = __builtin_shufflevector(words[2 * i], words[2 * i + 1], 2 * Lane + 1 ...);
      }
      HALYARD_GGML_UNROLL for (uint32_t i = 0; i < 8; ++i) words[i] = next[i];
    }
  }

  Words words[8];
  Floats scales[2];
  Floats offsets[2];
};

using Panel = Slab[kPanelSteps][kVectors];

// Adds the products of the bytes of each word. Only AVX-512 needs the weights to be unsigned, and
// only AVX2 needs to know whether they may be negative.
template <bool IsSigned>
HALYARD_GGML_INLINE Words DotBytes(Words weights, Words inputs, Words sums) {
#if defined(__AVX512VNNI__)
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(inputs));
#elif defined(__AVX2__)
  if constexpr (IsSigned) {
    asm("vpsignb %2, %1, %0" : "=x"(inputs) : "x"(inputs), "x"(weights));
    asm("vpabsb %1, %0" : "=x"(weights) : "x"(weights));
  }
  asm("vpmaddubsw %2, %1, %0" : "=x"(inputs) : "x"(weights), "x"(inputs));
  asm("vpmaddwd %2, %1, %0" : "=x"(inputs) : "x"(inputs), "x"(Words{} + 0x1'0001));
  sums += inputs;
#elif defined(__ARM_FEATURE_DOTPROD)
  asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(weights), "w"(inputs));
#else
  using Shorts = Vector<int16_t, 2 * kLanes>;
  const auto x = __builtin_bit_cast(Shorts, weights);
  const auto y = __builtin_bit_cast(Shorts, inputs);
  const auto pairs = __builtin_bit_cast(Words, (x << 8 >> 8) * (y << 8 >> 8) + (x >> 8) * (y >> 8));
  sums += (pairs << 16 >> 16) + (pairs >> 16);
#endif
  return sums;
}

// Each kind of arithmetic has the values and the bytes of input in a step, the columns that its
// registers have room for, how a row's step is unpacked, and how a step is multiplied.

template <uint32_t ScaleSpan, bool IsSigned>
struct OnBytes {
#ifdef __AVX512VNNI__
  static constexpr Signs kSigns = Signs::kRemoved;
#else
  static constexpr Signs kSigns = Signs::kAllowed;
#endif
  static constexpr uint32_t kValues = 32;
  static constexpr uint32_t kInputBytes = sizeof(InputGroup);
  static constexpr uint32_t kColumns = 4;

  template <typename T>
  static constexpr bool Takes() {
    if constexpr (Quantized<T>) return T::kScaleSpan == ScaleSpan && T::kIsSigned == IsSigned;
    return false;
  }

  HALYARD_GGML_INLINE static void Unpack(const Factor&, const auto* row, uint32_t first, Slab& slab,
                                         uint32_t lane) {
    const WeightGroup group = LoadGroup<kSigns>(row, first);
    slab.SetRow(lane, group.words);
    for (uint32_t i = 0; i < 32 / ScaleSpan; ++i) {
      slab.scales[i][lane] = group.scalings[i].scale;
      slab.offsets[i][lane] = group.scalings[i].offset;
    }
  }

  HALYARD_GGML_INLINE static void Multiply(const Slab* slabs, const char* const* inputs,
                                           size_t offset, Floats (&sums)[kColumns][kVectors]) {
    constexpr uint32_t kWords = ScaleSpan / 4;
    const auto group = [&](uint32_t c) HALYARD_GGML_LAMBDA -> const InputGroup& {
      return *reinterpret_cast<const InputGroup*>(inputs[c] + offset);
    };
    HALYARD_GGML_UNROLL for (uint32_t span = 0; span < 8 / kWords; ++span) {
      Words dots[kColumns][kVectors] = {};
      HALYARD_GGML_UNROLL for (uint32_t w = span * kWords; w < (span + 1) * kWords; ++w) {
        HALYARD_GGML_UNROLL for (uint32_t c = 0; c < kColumns; ++c) {
          const Words input = Words{} + static_cast<int32_t>(group(c).words[w]);
          HALYARD_GGML_UNROLL for (uint32_t v = 0; v < kVectors; ++v) {
            dots[c][v] = DotBytes<IsSigned>(slabs[v].words[w], input, dots[c][v]);
          }
        }
      }
      HALYARD_GGML_UNROLL for (uint32_t c = 0; c < kColumns; ++c) {
        const float sum = ScaleSpan == 32 ? group(c).sum : group(c).half_sums[span];
        HALYARD_GGML_UNROLL for (uint32_t v = 0; v < kVectors; ++v) {
          const Floats scale = slabs[v].scales[span] * group(c).scale;
          sums[c][v] += slabs[v].offsets[span] * sum;
          sums[c][v] += __builtin_convertvector(dots[c][v], Floats) * scale;
        }
      }
    }
  }
};

// `Item` is `float`, or `hk::BFloat16` for pairs of them.
template <typename Item>
struct OnFloats {
  static constexpr bool kIsPairs = sizeof(Item) == 2;
  static constexpr uint32_t kValues = 32 / sizeof(Item);
  static constexpr uint32_t kInputBytes = 32;
  static constexpr uint32_t kColumns = kHas32Registers ? 8 : 6;

  template <typename T>
  static constexpr bool Takes() {
    return !kIsPairs || __is_same(T, Item);
  }

  template <typename T>
  HALYARD_GGML_INLINE static void Unpack(const Factor& factor, const T* row, uint32_t first,
                                         Slab& slab, uint32_t lane) {
    if constexpr (kIsPairs) {
      slab.SetRow(lane, hk::LoadWide<kValues>(row + first));
    } else if constexpr (Quantized<T>) {
      slab.SetRow(lane, LoadValues<kValues>(row, first));
    } else {
      slab.SetRow(lane, LoadPadded<kValues>(factor, row, first));
    }
  }

  HALYARD_GGML_INLINE static void Multiply(const Slab* slabs, const char* const* inputs,
                                           size_t offset, Floats (&sums)[kColumns][kVectors]) {
    HALYARD_GGML_UNROLL for (uint32_t w = 0; w < 8; ++w) {
      HALYARD_GGML_UNROLL for (uint32_t c = 0; c < kColumns; ++c) {
        const Floats input = ReadAs<float>(inputs[c] + offset + 4 * w) - Floats{};
        HALYARD_GGML_UNROLL for (uint32_t v = 0; v < kVectors; ++v) {
          const auto weights = __builtin_bit_cast(Floats, slabs[v].words[w]);
          if constexpr (kIsPairs) {
#ifdef __AVX512BF16__
            asm("vdpbf16ps %2, %1, %0" : "+v"(sums[c][v]) : "v"(weights), "v"(input));
#endif
          } else {
            sums[c][v] += weights * input;
          }
        }
      }
    }
  }
};

// Fills `steps` of the panel, from value `first` of the rows from `first_row` on.
template <typename Arithmetic>
[[gnu::noinline]] void FillPanel(const ProductTile& tile, const char* weights, uint32_t first_row,
                                 uint32_t first, uint32_t steps, Panel& panel) {
  const Factor factor = tile.product.weights;
  VisitFormat(factor.format, weights, [&]<typename T>(const T* matrix) HALYARD_GGML_LAMBDA {
    if constexpr (Arithmetic::template Takes<T>()) {
      // The places of a large block's fields are constants once its steps are unrolled.
      constexpr uint32_t kUnrolled = Arithmetic::kValues == 32 ? kValuesIn<T> / 32 : 1;
      constexpr uint32_t kValues = kUnrolled * Arithmetic::kValues;
      // The weights that are wanted next are those of the next panel, or of the next strip.
      const uint32_t next = first + steps * Arithmetic::kValues;
      const uint64_t ahead_bytes =
          next < tile.end ? next / kValuesIn<T> * sizeof(T) : kStripRows * factor.layout.nb[1];
      for (uint32_t r = 0; r < kStripRows; ++r) {
        const T* row = Advance(matrix, tile.WeightOffset(first_row + r));
        constexpr size_t kPanelBytes = kPanelSteps * Arithmetic::kValues * sizeof(T) / kValuesIn<T>;
        for (size_t i = 0; i < kPanelBytes; i += 64) {
          __builtin_prefetch(Advance(row, ahead_bytes + i), /*rw=*/0, /*locality=*/2);
        }
        for (uint32_t step = 0; step < steps; step += kUnrolled) {
          const uint32_t start = (first + step * Arithmetic::kValues) / kValues * kValues;
          HALYARD_GGML_UNROLL for (uint32_t i = 0; i < kUnrolled; ++i) {
            Arithmetic::Unpack(factor, row, start + i * Arithmetic::kValues,
                               panel[step + i][r / kLanes], r % kLanes);
          }
        }
      }
    }
  });
  for (uint32_t step = 0; step < steps; ++step) {
    for (Slab& slab : panel[step]) slab.Transpose(std::make_index_sequence<kLanes>());
  }
}

// Writes one column's sums for the strip that starts at `first_row`.
HALYARD_GGML_INLINE void Finish(const ProductTile& tile, uint32_t first_row, uint32_t column,
                                const Floats (&sums)[kVectors], const float* addend,
                                float* output) {
  const uint32_t output_row = tile.OutputRow(column);
  output += tile.OutputIndex(output_row) + first_row;
  if (addend != nullptr) addend += tile.AddendIndex(output_row) + first_row;
  if (first_row + kStripRows <= tile.row_count) [[likely]] {
    for (size_t v = 0; v < kVectors; ++v) {
      WriteTo(output + v * kLanes,
              addend != nullptr ? sums[v] + ReadAs<Floats>(addend + v * kLanes) : sums[v]);
    }
    return;
  }
  for (uint32_t r = 0; r < tile.row_count - first_row; ++r) {
    output[r] = sums[r / kLanes][r % kLanes] + (addend != nullptr ? addend[r] : 0);
  }
}

template <typename Arithmetic>
[[gnu::noinline]] void MultiplyTile(const ProductTile& tile, const char* weights, const char* input,
                                    const float* addend, float* output) {
  constexpr uint32_t kColumns = Arithmetic::kColumns;
  constexpr uint32_t kPanelValues = kPanelSteps * Arithmetic::kValues;
  const char* inputs[kCpuTileColumns + 2 * kColumns];
  for (uint32_t c = 0; c < tile.column_count + 2 * kColumns; ++c) {
    inputs[c] = input + tile.InputOffset(c);
  }

  Panel panel;
  Floats totals[kCpuTileColumns + kColumns][kVectors];
  for (uint32_t row = 0; row < tile.row_count; row += kStripRows) {
    for (uint32_t first = 0; first < tile.end; first += kPanelValues) {
      const uint32_t steps =
          (hk::Min(kPanelValues, tile.end - first) - 1) / Arithmetic::kValues + 1;
      FillPanel<Arithmetic>(tile, weights, row, first, steps, panel);
      for (uint32_t column = 0; column < tile.column_count; column += kColumns) {
        Floats sums[kColumns][kVectors] = {};
        size_t offset = size_t{first} / Arithmetic::kValues * Arithmetic::kInputBytes;
        for (uint32_t step = 0; step < steps; ++step, offset += Arithmetic::kInputBytes) {
          HALYARD_GGML_UNROLL for (uint32_t c = 0; c < kColumns; ++c) {
            hk::Prefetch(inputs[column + kColumns + c] + offset);
          }
          Arithmetic::Multiply(panel[step], inputs + column, offset, sums);
        }
        HALYARD_GGML_UNROLL for (uint32_t c = 0; c < kColumns; ++c) {
          HALYARD_GGML_UNROLL for (uint32_t v = 0; v < kVectors; ++v) {
            totals[column + c][v] = first == 0 ? sums[c][v] : totals[column + c][v] + sums[c][v];
          }
        }
        if (first + kPanelValues < tile.end) continue;
        for (uint32_t c = column; c < hk::Min(column + kColumns, tile.column_count); ++c) {
          Finish(tile, row, c, totals[c], addend, output);
        }
      }
    }
  }
}

}  // namespace cpu

template <InputForm Form>
HALYARD_STRIDED_TEMPLATE(1, multiply, HALYARD_GGML_PRODUCT_PARAMETERS)
HALYARD_REQUIRES(TakesForm(Form)) {
  const ProductTile tile(product, kCpuTileRows, expert_tiles, columns);
  if (tile.column_count == 0) return;
  const auto multiply = [&]<typename Arithmetic>(Arithmetic) {
    cpu::MultiplyTile<Arithmetic>(tile, weights, input, addend, output);
  };
  if constexpr (Form == InputForm::kFloats) {
    multiply(cpu::OnFloats<float>());
  } else if constexpr (Form == InputForm::kBFloat16) {
    multiply(cpu::OnFloats<hk::BFloat16>());
  } else {
    VisitFormat(product.weights.format, weights, [&]<typename T>(const T*) {
      if constexpr (Quantized<T>) multiply(cpu::OnBytes<T::kScaleSpan, T::kIsSigned>());
    });
  }
}

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_MATMUL_CPU_H_
