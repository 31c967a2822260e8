// Unfolds images into patches, which turns a convolution into a matrix product, and computes the
// depthwise convolution, which is none.

#include "integrations/ggml/kernels/convolution.h"

#include <cstdint>

#include "halyard/kernel.h"
#include "integrations/ggml/kernels/planes.h"
#include "integrations/ggml/kernels/tensor.h"
#include "integrations/ggml/kernels/workgroup.h"

namespace halyard::ggml {
namespace {

// Removes the fastest digit from a flat index, and returns it.
HALYARD_GGML_INLINE uint32_t TakeDigit(uint32_t& index, uint32_t count) {
  const uint32_t digit = index % count;
  index /= count;
  return digit;
}

// Returns whether a tap meets a pixel along this axis, and adds the pixel's place to the offset.
HALYARD_GGML_INLINE bool Reach(const WindowAxis& axis, uint32_t spacing, uint32_t position,
                               uint32_t tap, uint64_t& offset_bytes) {
  uint32_t pixel = position * axis.step + tap * axis.dilation - axis.padding;
  if (spacing != 1 && TakeDigit(pixel, spacing) != 0) return false;
  offset_bytes += pixel * axis.stride_bytes;
  return pixel < axis.extent;
}

}  // namespace

// Writes the patches of `line_count` lines of each image. Zeros fill each to `row_length`.
template <typename From, typename To>
HALYARD_STRIDED_TEMPLATE(kConvolutionItems, unfold, const char* images, To* patches,
                         Windows windows, uint32_t first_line, uint32_t line_count,
                         uint32_t row_length) {
  hk::AwaitEarlierWork();
  const WindowAxis& x = windows.axes[0];
  const uint32_t runs = (x.positions + kUnfoldRun - 1) / kUnfoldRun;
  for (uint32_t i = hk::LocalId().x; i < kConvolutionItems; i += hk::WorkgroupSize().x) {
    uint32_t index = FlatWorkgroupId() * kConvolutionItems + i;
    uint32_t tap = TakeDigit(index, row_length);
    const uint32_t first = TakeDigit(index, runs) * kUnfoldRun;
    To* to = patches + (uint64_t{index} * x.positions + first) * row_length + tap;
    uint32_t line = first_line + TakeDigit(index, line_count);
    if (index >= windows.images) return;

    const uint32_t x_tap = TakeDigit(tap, x.taps);
    uint64_t line_offset = index * windows.image_stride_bytes;
    bool is_inside = true;
    HALYARD_UNROLL for (uint32_t a = 1; a < 3; ++a) {
      const WindowAxis& axis = windows.axes[a];
      is_inside &= Reach(axis, windows.spacing, TakeDigit(line, axis.positions),
                         TakeDigit(tap, axis.taps), line_offset);
    }
    is_inside &= tap < windows.channels;
    line_offset += tap * windows.channel_stride_bytes;

    const uint32_t end = hk::Min(first + kUnfoldRun, x.positions);
    for (uint32_t position = first; position < end; ++position, to += row_length) {
      uint64_t offset = line_offset;
      float value = 0;
      if (is_inside && Reach(x, windows.spacing, position, x_tap, offset)) {
        value = *reinterpret_cast<const From*>(images + offset);
      }
      *to = To(value);
    }
  }
}

#define HALYARD_GGML_PIXELS ((f32, float), (f16, hk::Half))
HALYARD_INSTANTIATE_TABLE(unfold, HALYARD_GGML_PIXELS, HALYARD_GGML_PIXELS);

// Each channel has a filter of its own, along the filters' last axis.
template <typename Weight>
HALYARD_STRIDED_TEMPLATE(kConvolutionItems, convolve_depthwise, const char* filters,
                         const char* images, char* output, Windows windows, Layout filter_layout,
                         Layout output_layout) {
  hk::AwaitEarlierWork();
  for (uint32_t i = hk::LocalId().x; i < kConvolutionItems; i += hk::WorkgroupSize().x) {
    uint32_t index = FlatWorkgroupId() * kConvolutionItems + i;
    const uint32_t x = TakeDigit(index, output_layout.ne[0]);
    if (index >= output_layout.row_count()) return;
    const RowIndex row = output_layout.IndexOf(index);
    float sum = 0;
    for (uint32_t y_tap = 0; y_tap < windows.axes[1].taps; ++y_tap) {
      uint64_t line = row.i2 * windows.channel_stride_bytes + row.i3 * windows.image_stride_bytes;
      if (!Reach(windows.axes[1], 1, row.i1, y_tap, line)) continue;
      const char* filter = filters + filter_layout.OffsetOf({y_tap, 0, row.i2});
      for (uint32_t x_tap = 0; x_tap < windows.axes[0].taps; ++x_tap) {
        uint64_t offset = line;
        if (!Reach(windows.axes[0], 1, x, x_tap, offset)) continue;
        sum += *reinterpret_cast<const Weight*>(filter + x_tap * filter_layout.nb[0]) *
               *reinterpret_cast<const float*>(images + offset);
      }
    }
    *output_layout.Row<float>(output + x * output_layout.nb[0], row) = sum;
  }
}

HALYARD_INSTANTIATE_TABLE(convolve_depthwise, HALYARD_GGML_PIXELS);

}  // namespace halyard::ggml
