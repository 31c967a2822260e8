// The arguments of the convolutions. The host and the kernels both include this file.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_CONVOLUTION_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_CONVOLUTION_H_

#include <cstdint>

namespace halyard::ggml {

// How a window moves along one axis of an image. Tap `t` of position `p` is at the coordinate
// `p * step + t * dilation - padding`.
struct WindowAxis {
  uint64_t stride_bytes = 0;
  uint32_t extent = 1;
  uint32_t taps = 1;
  uint32_t positions = 1;
  int32_t step = 1;
  int32_t padding = 0;
  int32_t dilation = 1;
};

// A batch of images with up to three axes, and the windows over them. A line is the positions along
// the first axis, and a patch is the taps of all the channels at one position.
struct Windows {
  uint32_t line_count() const { return axes[1].positions * axes[2].positions; }
  uint32_t patch_length() const { return axes[0].taps * axes[1].taps * axes[2].taps * channels; }

  WindowAxis axes[3];
  uint64_t channel_stride_bytes;
  uint64_t image_stride_bytes;
  uint32_t channels;
  uint32_t images;
  // The pixels are at the multiples of this coordinate, with zeros between them.
  uint32_t spacing = 1;
};

// An invocation of `unfold` copies one tap at this many positions of a line.
inline constexpr uint32_t kUnfoldRun = 16;

// The runs, or the results, of one workgroup.
inline constexpr uint32_t kConvolutionItems = 256;

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_CONVOLUTION_H_
