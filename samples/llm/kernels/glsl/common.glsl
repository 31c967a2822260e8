// What all the kernels of interface.h share on Vulkan. They need no optional feature.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_GLSL_COMMON_GLSL_
#define HALYARD_SAMPLES_LLM_KERNELS_GLSL_COMMON_GLSL_

#include <halyard/kernel.glsl>

#include "../interface.h"

HALYARD_POINTER(CursorPtr, Cursor, 4);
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

// The workgroup's panel of activations of this width, from the row `row` on.
FloatPtr Panel(FloatPtr activations, uint width, uint row) {
  return HALYARD_ADVANCE(FloatPtr, activations, (gl_WorkGroupID.y * width + row) * kPanel * 4);
}

// Where each invocation has a token: its index in the chunk.
uint OwnToken() { return gl_WorkGroupID.y * kPanel + gl_LocalInvocationID.x; }

#endif  // HALYARD_SAMPLES_LLM_KERNELS_GLSL_COMMON_GLSL_
