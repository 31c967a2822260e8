// The matrix product of prefill, as in portable/matmul.h. GLSL has only the ordinary form of copy,
// so there is no other to choose.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_GLSL_MATMUL_GLSL_
#define HALYARD_SAMPLES_LLM_KERNELS_GLSL_MATMUL_GLSL_

#extension GL_EXT_control_flow_attributes : require

#include <halyard/async_copy.glsl>

#include "common.glsl"

layout(local_size_x = kWideLanes) in;

const uint kDepth = kWidthMultiple;
const uint kQuads = kPanel / 4;
const uint kOwnRows = kTileRows * kQuads / kWideLanes;

// Their elements are eight weights, and four tokens.
HALYARD_TILES(weights, 2, uvec4, Uvec4Ptr, 16, uvec2(kTileRows, kDepth / 8), HALYARD_DENSE);
HALYARD_TILES(inputs, 2, vec4, Vec4Ptr, 16, uvec2(kDepth, kQuads), HALYARD_DENSE);

void StartStep(Product product, Uvec4Ptr matrix, Vec4Ptr panel, uint step) {
  const uint loads = product.columns / 8;
  HALYARD_START_COPY(weights, step % 2, matrix, uvec2(product.rows, loads), uvec2(loads, 1),
                     uvec2(gl_WorkGroupID.x * kTileRows, step * kDepth / 8));
  HALYARD_START_COPY(inputs, step % 2, panel, uvec2(product.columns, kQuads), uvec2(kQuads, 1),
                     uvec2(step * kDepth, 0));
}

// The work of workgroup (x, y) of `multiply_chunk`: `kTileRows` rows by one panel.
void MultiplyTile(Product product, uint format, uint tokens, Uvec4Ptr matrix, FloatPtr source,
                  FloatPtr target) {
  const uint quad = gl_LocalInvocationID.x % kQuads;
  const uint own_row = gl_LocalInvocationID.x / kQuads * kOwnRows;
  const uint first_row = gl_WorkGroupID.x * kTileRows + own_row;
  // An invocation past the last token or row only helps to copy.
  const bool has_work = gl_WorkGroupID.y * kPanel + 4 * quad < tokens && first_row < product.rows;
  Vec4Ptr panel = Vec4Ptr(Panel(source, product.columns, 0));

  vec4 sums[kOwnRows];
  [[unroll]] for (uint n = 0; n < kOwnRows; ++n) sums[n] = vec4(0);
  const uint steps = product.columns / kDepth;
  StartStep(product, matrix, panel, 0);
  for (uint step = 0; step < steps; ++step) {
    HalyardWaitForCopies();  // This step's stage is here, and everyone is done with the other.
    if (step + 1 < steps) StartStep(product, matrix, panel, step + 1);
    for (uint k = 0; k < (has_work ? kDepth : 0); k += 8) {
      mat4 x[2];
      [[unroll]] for (uint i = 0; i < 8; ++i) {
        x[i / 4][i % 4] = HALYARD_TILE_AT(inputs, step % 2, uvec2(k + i, quad));
      }
      [[unroll]] for (uint n = 0; n < kOwnRows; ++n) {
        const uvec4 eight = HALYARD_TILE_AT(weights, step % 2, uvec2(own_row + n, k / 8));
        sums[n] += x[0] * Unpack(eight.xy, format) + x[1] * Unpack(eight.zw, format);
      }
    }
  }

  if (!has_work) return;
  Vec4Ptr rows = Vec4Ptr(Panel(target, product.rows, first_row));
  [[unroll]] for (uint n = 0; n < kOwnRows; ++n) {
    if (product.accumulate != 0) sums[n] += rows.at[n * kQuads + quad];
    rows.at[n * kQuads + quad] = sums[n];
  }
}

#endif  // HALYARD_SAMPLES_LLM_KERNELS_GLSL_MATMUL_GLSL_
