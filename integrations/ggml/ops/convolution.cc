// Convolutions in one to three dimensions, and the unfolding of images that ggml calls im2col.

#include "integrations/ggml/kernels/convolution.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ggml_convolution_kernels.h"
#include "integrations/ggml/ops/matmul.h"
#include "integrations/ggml/ops/ops.h"

namespace halyard::ggml {
namespace {

constexpr Bundle kBundle = ggml_convolution_kernels;

bool IsTransposed(const Tensor& node) {
  return node.op == GGML_OP_CONV_TRANSPOSE_1D || node.op == GGML_OP_CONV_TRANSPOSE_2D;
}

int RankOf(const Tensor& node) {
  if (node.op == GGML_OP_IM2COL) return Parameter<int32_t>(node, 6) == 1 ? 2 : 1;
  if (node.op == GGML_OP_CONV_TRANSPOSE_1D) return 1;
  return node.op == GGML_OP_IM2COL_3D || node.op == GGML_OP_CONV_3D ? 3 : 2;
}

// Returns one window over each whole image of `tensor`. The image's axes are followed by the
// channels and then the images, which for a volume share the last axis.
Windows WholeImages(const Tensor& node, const Tensor& tensor) {
  const int rank = RankOf(node);
  const Layout layout = LayoutOf(&tensor);
  const uint32_t channels = rank == 3 ? Parameter<uint32_t>(node, 9) : layout.ne[rank];
  Windows windows = {
      .axes = {},
      .channel_stride_bytes = layout.nb[rank],
      .image_stride_bytes = rank == 3 ? channels * layout.nb[3] : layout.nb[rank + 1],
      .channels = channels,
      .images = rank == 3 ? layout.ne[3] / channels : layout.ne[rank + 1]};
  for (int a = 0; a < rank; ++a) {
    windows.axes[a] = {.stride_bytes = layout.nb[a], .extent = layout.ne[a], .taps = layout.ne[a]};
  }
  return windows;
}

// The node's parameters are its steps, then its paddings and then its dilations. A transposed
// convolution is a plain one with a mirrored filter, over pixels that are its step apart.
Windows WindowsOf(const Tensor& node) {
  Windows windows = WholeImages(node, *node.src[1]);
  const int rank = RankOf(node);
  const int count = std::max(rank, 2);
  if (IsTransposed(node)) windows.spacing = Parameter<uint32_t>(node, 0);
  for (int a = 0; a < rank; ++a) {
    WindowAxis& axis = windows.axes[a];
    axis.taps = node.src[0]->ne[a];
    if (IsTransposed(node)) {
      axis.dilation = -1;
      axis.positions = node.ne[a];
      continue;
    }
    axis.step = Parameter<int32_t>(node, a);
    axis.padding = Parameter<int32_t>(node, count + a);
    axis.dilation = Parameter<int32_t>(node, 2 * count + a);
    const bool has_patches = node.op == GGML_OP_IM2COL || node.op == GGML_OP_IM2COL_3D;
    axis.positions = !has_patches ? node.ne[a] : node.ne[a + 1] / (a == 2 ? windows.images : 1);
  }
  return windows;
}

// The patches of some lines of each image.
struct Patches {
  Ref data;
  ggml_type type;
  uint32_t row_length;
  uint32_t line_count;
  uint32_t first_line = 0;
};

void Unfold(Encoder& encoder, const Tensor& images, const Windows& windows, const Patches& to) {
  const uint64_t runs = DivideUp(windows.axes[0].positions, kUnfoldRun) * to.line_count *
                        windows.images * to.row_length;
  encoder.Dispatch(
      kBundle, absl::StrCat("unfold_", TypeName(images), "_", ggml_type_name(to.type)),
      FlatGrid(DivideUp(runs, kConvolutionItems)),
      {encoder.In(&images), to.data, Bytes(windows), to.first_line, to.line_count, to.row_length});
}

bool HasPixels(const Tensor& tensor) {
  return HasType(tensor, {GGML_TYPE_F32, GGML_TYPE_F16}) && !ggml_is_empty(&tensor);
}

bool SupportsUnfolding(const DeviceInfo&, const Tensor& node) {
  return HasPixels(node) && HasPixels(*node.src[1]) && ggml_is_contiguous(&node);
}

void EncodeUnfolding(Encoder& encoder, const Tensor& node) {
  const Windows windows = WindowsOf(node);
  Unfold(encoder, *node.src[1], windows,
         {encoder.Out(&node), node.type, windows.patch_length(), windows.line_count()});
}

bool SupportsConvolution(const DeviceInfo&, const Tensor& node) {
  constexpr uint32_t kMaxPatchLength = 1 << 16;
  if (!HasPixels(*node.src[0]) || !HasPixels(*node.src[1]) || node.type != GGML_TYPE_F32 ||
      !ggml_is_contiguous(&node) || ggml_nelements(node.src[0]) > INT32_MAX) {
    return false;
  }
  if (node.op == GGML_OP_CONV_TRANSPOSE_1D &&
      (Parameter<int32_t>(node, 1) != 0 || Parameter<int32_t>(node, 2) != 1)) {
    return false;
  }
  const Windows windows = WindowsOf(node);
  return windows.patch_length() <= kMaxPatchLength &&
         uint64_t{windows.patch_length()} * windows.images <= 1 << 24;
}

// Returns the rows of `length` floats that `Unfold` writes, as a factor.
Factor RowsOf(ggml_type type, uint32_t length, uint32_t rows, uint32_t matrices) {
  const uint64_t size = ggml_type_size(type);
  const uint64_t matrix_bytes = size * length * rows;
  return {{{length, rows, matrices, 1}, {size, size * length, matrix_bytes, 0}},
          static_cast<Format>(type),
          /*has_wide_rows=*/1};
}

// The patches are the product's weights and the filters its input, which puts the output's
// positions before its channels. The patches are rounded to the filters' type, as on ggml's CPU
// backend.
void EncodeConvolution(Encoder& encoder, const Tensor& node) {
  const Tensor& filters = *node.src[0];
  const Windows windows = WindowsOf(node);
  const auto length = static_cast<uint32_t>(DivideUp(windows.patch_length(), 8) * 8);

  Windows whole = WholeImages(node, filters);
  if (IsTransposed(node)) {
    std::swap(whole.channels, whole.images);
    std::swap(whole.channel_stride_bytes, whole.image_stride_bytes);
  }
  const Buffer rows = encoder.Scratch(sizeof(float) * length * whole.images);
  Unfold(encoder, filters, whole, {rows, GGML_TYPE_F32, length, /*line_count=*/1});
  Multiplier multiplier(encoder, ReadOnly(rows), RowsOf(GGML_TYPE_F32, length, whole.images, 1));

  // The patches are many times as large as the images, so they are made some lines at a time, or a
  // part of one line at a time.
  const uint64_t position_bytes = ggml_type_size(filters.type) * length * windows.images;
  const uint32_t room = DivideUp(encoder.on_cpu() ? 8 << 20 : 128 << 20, position_bytes);
  const uint32_t width = windows.axes[0].positions;
  const uint32_t height = windows.line_count();
  const uint32_t max_width = std::min(room, width);
  const uint32_t max_lines = std::min(room / max_width, height);
  const Buffer patches = encoder.Scratch(position_bytes * max_width * max_lines);
  for (uint32_t line = 0; line < height; line += max_lines) {
    const uint32_t lines = std::min(max_lines, height - line);
    for (uint32_t x = 0; x < width; x += max_width) {
      Windows part = windows;
      WindowAxis& axis = part.axes[0];
      axis.positions = std::min(max_width, width - x);
      axis.padding -= static_cast<int32_t>(x) * axis.step;
      Unfold(encoder, *node.src[1], part, {patches, filters.type, length, lines, line});
      multiplier.Multiply(
          {.weights = ReadOnly(patches),
           .output = encoder.Out(&node),
           .product = {.weights = RowsOf(filters.type, length, lines * axis.positions, part.images),
                       .columns = whole.images,
                       .batches = part.images,
                       .output_start = line * width + x,
                       .output_stride = height * width}});
    }
  }
}

bool SupportsDepthwise(const DeviceInfo&, const Tensor& node) {
  constexpr int64_t kMaxTaps = 1 << 14;  // This keeps within lavapipe's limit on loops.
  return HasPixels(*node.src[0]) && node.src[0]->ne[0] * node.src[0]->ne[1] <= kMaxTaps &&
         node.src[1]->type == GGML_TYPE_F32 && node.type == GGML_TYPE_F32;
}

void EncodeDepthwise(Encoder& encoder, const Tensor& node) {
  encoder.Dispatch(kBundle, absl::StrCat("convolve_depthwise_", TypeName(*node.src[0])),
                   FlatGrid(DivideUp(ggml_nelements(&node), kConvolutionItems)),
                   {encoder.In(node.src[0]), encoder.In(node.src[1]), encoder.Out(&node),
                    Bytes(WindowsOf(node)), Bytes(LayoutOf(node.src[0])), Bytes(LayoutOf(&node))});
}

constexpr Op kOps[] = {
    {GGML_OP_IM2COL, SupportsUnfolding, EncodeUnfolding},
    {GGML_OP_IM2COL_3D, SupportsUnfolding, EncodeUnfolding},
    {GGML_OP_CONV_2D, SupportsConvolution, EncodeConvolution},
    {GGML_OP_CONV_3D, SupportsConvolution, EncodeConvolution},
    {GGML_OP_CONV_TRANSPOSE_1D, SupportsConvolution, EncodeConvolution},
    {GGML_OP_CONV_TRANSPOSE_2D, SupportsConvolution, EncodeConvolution},
    {GGML_OP_CONV_2D_DW, SupportsDepthwise, EncodeDepthwise},
};

}  // namespace

Family ConvolutionOps() { return {kOps}; }

}  // namespace halyard::ggml
