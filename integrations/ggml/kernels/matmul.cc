// The kernels of the matrix products, and the steps before and after them.

#include "integrations/ggml/kernels/matmul.h"

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/matmul_tile.h"

#if defined(HALYARD_VULKAN) || defined(__NVPTX__) || defined(__AMDGCN__)
#define HALYARD_GGML_GPU
#include "integrations/ggml/kernels/matmul_plain.h"
#include "integrations/ggml/kernels/matmul_units.h"
#else
#include "integrations/ggml/kernels/matmul_cpu.h"
#endif

namespace halyard::ggml {
namespace {

constexpr uint32_t kLanes = kVectorBytes / 4;
using Floats = Vector<float, kLanes>;
using Words = Vector<uint32_t, kLanes>;

// The bits of magnitudes are in the order of their values, with NaN last.
template <uint32_t N>
HALYARD_GGML_INLINE uint32_t LargestBits(const hk::Wide<float, N>& values) {
  Words lanes = {};
  HALYARD_UNROLL for (uint32_t i = 0; i < N; i += kLanes) {
    const Words bits = ReadAs<Words>(&values[i]) & 0x7fff'ffff;
    lanes = bits > lanes ? bits : lanes;
  }
  uint32_t largest = 0;
  HALYARD_UNROLL for (uint32_t i = 0; i < kLanes; ++i) largest = hk::Max(largest, +lanes[i]);
  return largest;
}

HALYARD_GGML_INLINE InputGroup ToBytes(const hk::Wide<float, 32>& values) {
  constexpr float kRounder = 0x1.8p23f;  // A sum with this has an integer in its low bits.
  const auto largest = __builtin_bit_cast(float, LargestBits(values));
  const float inverse = largest < 0x1p-120f ? 0 : 127 / largest;
  InputGroup group;
  group.scale = largest * (1.0f / 127);
  HALYARD_UNROLL for (uint32_t half = 0; half < 2; ++half) {
    hk::Wide<float, 16> levels;
    HALYARD_UNROLL for (uint32_t i = 0; i < 16; i += kLanes) {
      const Floats sums = ReadAs<Floats>(&values[16 * half + i]) * inverse + kRounder;
      const auto codes =
          __builtin_bit_cast(Vector<int32_t, kLanes>, sums) - __builtin_bit_cast(int32_t, kRounder);
      WriteTo(&group.words[4 * half + i / 4],
              __builtin_convertvector(codes, Vector<int8_t, kLanes>));
      WriteTo(&levels[i], __builtin_convertvector(codes, Floats));
    }
    group.half_sums[half] = group.scale * hk::Sum(levels);
  }
  group.sum = group.half_sums[0] + group.half_sums[1];
  return group;
}

}  // namespace

// A workgroup prepares one row.
template <InputForm Form>
HALYARD_STRIDED_TEMPLATE(128, prepare_input, const char* input, char* prepared, Factor factor,
                         uint32_t stride_bytes)
HALYARD_REQUIRES(TakesForm(Form)) {
  hk::AwaitEarlierWork();
  const uint32_t row = FlatWorkgroupId();
  if (row >= factor.layout.row_count()) return;
  input += factor.layout.OffsetOf(factor.layout.IndexOf(row));
  prepared += uint64_t{row} * stride_bytes;

  constexpr uint32_t kCount = kIsCpu || Form == InputForm::kBytes ? 32 : 8;
  using Values = hk::Wide<float, kCount>;
  const auto for_each_piece = [&](auto use) HALYARD_GGML_LAMBDA {
    const uint32_t end = (factor.layout.ne[0] + kDepthMultiple - 1) & -kDepthMultiple;
    for (uint32_t i = kCount * hk::LocalId().x; i < end; i += kCount * hk::WorkgroupSize().x) {
      Values values = {};
      VisitFormat(factor.format, input, [&]<typename T>(const T* from) HALYARD_GGML_LAMBDA {
        if constexpr (!Quantized<T>) {
          if (i < factor.layout.ne[0]) values = LoadPadded<kCount>(factor, from, i);
        }
      });
      use(i, values);
    }
  };

  if constexpr (Form == InputForm::kHalves || Form == InputForm::kInterleavedHalves) {
    uint32_t largest = 0;
    for_each_piece([&](uint32_t, const Values& values)
                       HALYARD_GGML_LAMBDA { largest = hk::Max(largest, LargestBits(values)); });
    // This is the exponent of the divisor that brings the largest value to between 2^14 and 2^15.
    const uint32_t exponent = hk::Max(hk::WorkgroupMax(largest) >> 23, 15U) - 14;
    if (hk::LocalId().x == 0)
      reinterpret_cast<uint32_t*>(prepared + stride_bytes)[-1] = exponent << 23;
    for_each_piece([&](uint32_t i, Values values) HALYARD_GGML_LAMBDA {
      HALYARD_UNROLL for (uint32_t j = 0; j < kCount; ++j) {
        values[j] *= __builtin_bit_cast(float, (254 - exponent) << 23);
      }
      if (Form == InputForm::kInterleavedHalves) i = i / 128 * 128 + i % 32 * 4 + i / 32 % 4 * 8;
      hk::StoreFloats(reinterpret_cast<hk::Half*>(prepared) + i, values);
    });
  } else {
    for_each_piece([&](uint32_t i, const Values& values) HALYARD_GGML_LAMBDA {
      if constexpr (Form == InputForm::kBytes) {
        reinterpret_cast<InputGroup*>(prepared)[i / 32] = ToBytes(values);
      } else if constexpr (Form == InputForm::kBFloat16) {
        hk::StoreFloats(reinterpret_cast<hk::BFloat16*>(prepared) + i, values);
      } else {
        hk::StoreFloats(reinterpret_cast<float*>(prepared) + i, values);
      }
    });
  }
}

HALYARD_INSTANTIATE_TABLE(prepare_input,
                          ((floats, InputForm::kFloats), (bfloat16, InputForm::kBFloat16),
                           (bytes, InputForm::kBytes), (halves, InputForm::kHalves),
                           (interleaved_halves, InputForm::kInterleavedHalves)));

#ifdef HALYARD_GGML_GPU
HALYARD_INSTANTIATE_TABLE(multiply, ((floats, plain::OnFloats), (bytes_16, plain::OnBytes<16>),
                                     (bytes_32, plain::OnBytes<32>)));
HALYARD_INSTANTIATE_TABLE(multiply_on_units,
                          ((blocks, WeightGroup), (f16, hk::Half), (bf16, hk::BFloat16)),
                          ((small, kSmallTile), (large, kLargeTile)));
#else
HALYARD_INSTANTIATE_TABLE(multiply, ((floats, InputForm::kFloats), (bfloat16, InputForm::kBFloat16),
                                     (bytes, InputForm::kBytes)));
#endif

// Sorts the tokens' choices by expert, with a workgroup for each expert. The order within an expert
// varies, which changes no result. An id that is out of range counts as the last.
//
// If `n` choices come before those of expert `e`, its tiles start at `n / tile_columns + e`. That
// leaves room for all of them, and needs no sum over the experts.
HALYARD_STRIDED_KERNEL(256, sort_by_expert, const char* ids, ExpertTile* tiles, Column* columns,
                       ExpertChoices routing) {
  hk::AwaitEarlierWork();
  const uint32_t expert = hk::WorkgroupId().x;
  const auto for_each_choice = [&](auto use) HALYARD_GGML_LAMBDA {
    for (uint32_t token = hk::LocalId().x; token < routing.tokens; token += hk::WorkgroupSize().x) {
      for (uint32_t choice = 0; choice < routing.choices; ++choice) {
        const auto id = ReadAs<uint32_t, 4>(ids + token * routing.token_stride_bytes +
                                            choice * routing.choice_stride_bytes);
        use(token, choice, hk::Min(id, routing.experts - 1));
      }
    }
  };

  HALYARD_SHARED uint32_t taken;
  if (hk::LocalId().x == 0) taken = 0;
  uint32_t first = 0;
  uint32_t own = 0;
  for_each_choice([&](uint32_t, uint32_t, uint32_t id) HALYARD_GGML_LAMBDA {
    first += id < expert;
    own += id == expert;
  });
  first = hk::WorkgroupSum(first);
  const uint32_t count = hk::WorkgroupSum(own);

  uint32_t next = first + hk::AtomicAdd(&taken, own);
  for_each_choice([&](uint32_t token, uint32_t choice, uint32_t id) HALYARD_GGML_LAMBDA {
    if (id != expert) return;
    columns[next++] = {token * routing.inputs + choice % routing.inputs,
                       token * routing.choices + choice};
  });

  const uint32_t size = routing.tile_columns;
  tiles += first / size + expert;
  for (uint32_t i = hk::LocalId().x; i <= (first % size + count) / size;
       i += hk::WorkgroupSize().x) {
    tiles[i] = {expert, first + i * size, hk::Min(count - hk::Min(count, i * size), size)};
  }
}

// Ends a product whose depth was cut in parts. The addend repeats to fill the output.
HALYARD_STRIDED_KERNEL(kSumsInWorkgroup, sum_parts, const float* parts, const float* addend,
                       float* output, uint32_t part_count, uint32_t count, uint32_t addend_count) {
  hk::AwaitEarlierWork();
  const uint32_t first = FlatWorkgroupId() * kSumsInWorkgroup;
  const uint32_t end = hk::Min(first + kSumsInWorkgroup, count);
  for (uint32_t i = first + hk::LocalId().x; i < end; i += hk::WorkgroupSize().x) {
    float sum = addend != nullptr ? addend[i % addend_count] : 0;
    for (uint32_t part = 0; part < part_count; ++part) sum += parts[part * count + i];
    output[i] = sum;
  }
}

}  // namespace halyard::ggml
