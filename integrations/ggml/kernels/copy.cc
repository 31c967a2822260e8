#include "integrations/ggml/kernels/copy.h"

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/formats.h"
#include "integrations/ggml/kernels/quantize.h"
#include "integrations/ggml/kernels/workgroup.h"

namespace halyard::ggml {

// The runs of a row that one invocation takes.
struct Runs {
  uint32_t first;
  uint32_t end;
  uint32_t step;
};

// Strides are in elements here. The compiler gives a loop a second form for strides of 1.
template <typename From, typename To>
HALYARD_GGML_INLINE void CopyRuns(const From* from, To* to, const CopyArguments& copy, Runs runs) {
  const uint64_t from_stride = copy.from.nb[0] / sizeof(From);
  const uint64_t to_stride = copy.to.nb[0] / sizeof(To);
  if constexpr (Quantized<From>) {
    for (uint32_t run = runs.first; run < runs.end; run += runs.step) {
      const auto values = LoadValues<kDequantizedRun>(from, run * kDequantizedRun);
      To* first = to + uint64_t{run} * kDequantizedRun;
      for (uint32_t i = 0; i < kDequantizedRun; ++i) first[i] = values[i];
    }
  } else if constexpr (Quantized<To>) {
    for (uint32_t run = runs.first; run < runs.end; run += runs.step) {
      const From* first = from + uint64_t{run} * kQuantizedRun;
      hk::Wide<float, kQuantizedRun> values;
      for (uint32_t i = 0; i < kQuantizedRun; ++i) values[i] = first[i];
      Quantize(values, to[run]);
    }
  } else if (copy.from.ne[0] == copy.to.ne[0] && copy.shift[0] == 0) {
    for (uint64_t i = runs.first; i < runs.end; i += runs.step) {
      to[i * to_stride] = static_cast<To>(from[i * from_stride]);
    }
  } else {
    for (uint32_t i = runs.first; i < runs.end; i += runs.step) {
      to[i * to_stride] =
          static_cast<To>(from[Wrap(i + copy.shift[0], copy.from.ne[0]) * from_stride]);
    }
  }
}

template <typename From, typename To>
HALYARD_STRIDED_TEMPLATE(kCopyInvocations, copy_rows, const void* from, void* to,
                         const void* indices, CopyArguments copy) {
  hk::AwaitEarlierWork();
  constexpr uint32_t kRun = Quantized<From> ? kDequantizedRun : kValuesIn<To>;
  const Layout& walked = copy.indexed == Indexed::kTarget ? copy.from : copy.to;
  const uint32_t band = FlatWorkgroupId() / copy.tiles_across;
  const uint32_t first_run = (FlatWorkgroupId() - band * copy.tiles_across) * copy.tile_runs;
  const uint32_t lane_bits = kIsCpu ? 0 : copy.row_lane_bits;
  const Runs runs = {first_run + (hk::LocalId().x & ((1U << lane_bits) - 1)),
                     hk::Min(first_run + copy.tile_runs, walked.ne[0] / kRun), 1U << lane_bits};
  const uint32_t end_row = hk::Min((band + 1) * copy.tile_rows, walked.row_count());
  for (uint32_t row = band * copy.tile_rows + (hk::LocalId().x >> lane_bits); row < end_row;
       row += hk::WorkgroupSize().x >> lane_bits) {
    RowIndex target = walked.IndexOf(row);
    RowIndex source = copy.from.Repeated(
        {target.i1 + copy.shift[1], target.i2 + copy.shift[2], target.i3 + copy.shift[3]});
    if (copy.indexed != Indexed::kNeither) {
      const auto* place = copy.indices.Row<uint32_t>(indices, copy.indices.Repeated(target));
      const bool gathers = copy.indexed == Indexed::kSource;
      // An index that is out of range moves nothing.
      if (place[0] >= (gathers ? copy.from : copy.to).ne[1]) continue;
      if (copy.has_wide_indices != 0 && place[1] != 0) continue;
      source.i1 = gathers ? place[0] : source.i1;
      target.i1 = gathers ? target.i1 : place[0];
    }
    CopyRuns(copy.from.Row<From>(from, source), copy.to.Row<To>(to, target), copy, runs);
  }
}

// Tensors of one type are copied as unsigned words.
HALYARD_INSTANTIATE_TABLE(copy_rows, ((of_1, uint8_t, uint8_t), (of_2, uint16_t, uint16_t),
                                      (of_4, uint32_t, uint32_t)));
HALYARD_INSTANTIATE_TABLE(copy_rows, ((f32, float)),
                          ((f16, hk::Half), (bf16, hk::BFloat16), (i32, int32_t),
                           HALYARD_GGML_STORABLE_BLOCKS));
HALYARD_INSTANTIATE_TABLE(copy_rows,
                          ((f16, hk::Half), (bf16, hk::BFloat16), (i32, int32_t),
                           HALYARD_GGML_BLOCKS),
                          ((f32, float)));

}  // namespace halyard::ggml
