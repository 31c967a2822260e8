// What all the kernels of interface.h share on Vulkan. They need no optional feature.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_GLSL_COMMON_GLSL_
#define HALYARD_SAMPLES_LLM_KERNELS_GLSL_COMMON_GLSL_

#include <halyard/kernel.glsl>

#include "../interface.h"

HALYARD_POINTER(TileSoftmaxPtr, TileSoftmax, 8);

const float kLowest = -3.402823466e38;

// Four consecutive weights.
vec4 Unpack(uvec2 bits, uint format) {
  if (format == kFloat16) return vec4(unpackHalf2x16(bits.x), unpackHalf2x16(bits.y));
  const uvec2 even = bits << 16;
  const uvec2 odd = bits & 0xFFFF0000u;
  return uintBitsToFloat(uvec4(even.x, odd.x, even.y, odd.y));
}

// A row of a matrix, in loads of eight weights.
Uvec4Ptr MatrixRow(Uvec4Ptr matrix, uint row, uint columns) {
  return HALYARD_ADVANCE(Uvec4Ptr, matrix, row * columns * 2);
}

// The `index`th vector of `head_size` floats.
FloatPtr HeadVector(FloatPtr vectors, uint index, uint head_size) {
  return HALYARD_ADVANCE(FloatPtr, vectors, index * head_size * 4);
}

#endif  // HALYARD_SAMPLES_LLM_KERNELS_GLSL_COMMON_GLSL_
