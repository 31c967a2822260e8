// The matrix-vector product of the `project_` kernels. Neighbouring invocations load neighbouring
// 16 bytes of each row, and use each load of the input for all the workgroup's rows.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_GLSL_PROJECT_GLSL_
#define HALYARD_SAMPLES_LLM_KERNELS_GLSL_PROJECT_GLSL_

#include "common.glsl"

const uint kFanIn = 8;  // The reduction has two levels of this many.
layout(local_size_x = kLanes) in;

// One component for each of `kRows`.
shared vec4 lane_sums[kLanes];
shared float lane_squares[kLanes];

// The workgroup's items, when they are dealt out to the workgroups in turn.
uvec4 Dealt() { return gl_WorkGroupID.x + uvec4(0, 1, 2, 3) * gl_NumWorkGroups.x; }

float Dot(uvec4 weights, vec4 low, vec4 high, uint format) {
  return dot(Unpack(weights.xy, format), low) + dot(Unpack(weights.zw, format), high);
}

// The products of some rows with `source`, or with its RMS norm under `gain`. Only invocation 0
// gets them. Every workgroup works out the norm again, which saves a dispatch.
vec4 Multiply(Shape shape, Uvec4Ptr matrix, uvec4 rows, uint columns, Vec4Ptr source,
              bool normalized, Vec4Ptr gain) {
  const uint lane = gl_LocalInvocationID.x;
  const uint format = shape.format;
  Uvec4Ptr row0 = MatrixRow(matrix, rows[0], columns);
  Uvec4Ptr row1 = MatrixRow(matrix, rows[1], columns);
  Uvec4Ptr row2 = MatrixRow(matrix, rows[2], columns);
  Uvec4Ptr row3 = MatrixRow(matrix, rows[3], columns);
  vec4 sums = vec4(0);
  float squares = 0;
  for (uint i = lane; i < columns / 8; i += kLanes) {
    // All loads come before the first use, so that they are in flight together.
    const uvec4 weights[kRows] = {row0.at[i], row1.at[i], row2.at[i], row3.at[i]};
    vec4 low = source.at[2 * i];
    vec4 high = source.at[2 * i + 1];
    if (normalized) {
      squares += dot(low, low) + dot(high, high);
      low *= gain.at[2 * i];
      high *= gain.at[2 * i + 1];
    }
    sums += vec4(Dot(weights[0], low, high, format), Dot(weights[1], low, high, format),
                 Dot(weights[2], low, high, format), Dot(weights[3], low, high, format));
  }

  for (uint lanes = kLanes / kFanIn; lanes > 0; lanes /= kFanIn) {
    if (lane < lanes * kFanIn) {
      lane_sums[lane] = sums;
      if (normalized) lane_squares[lane] = squares;
    }
    barrier();
    // Not an `if` around a fixed loop, which lavapipe would run in full for idle invocations too.
    const uint end = lane < lanes ? lanes * kFanIn : 0;
    for (uint other = lane + lanes; other < end; other += lanes) {
      sums += lane_sums[other];
      if (normalized) squares += lane_squares[other];
    }
  }
  return normalized ? sums * inversesqrt(squares / float(columns) + shape.norm_epsilon) : sums;
}

#endif  // HALYARD_SAMPLES_LLM_KERNELS_GLSL_PROJECT_GLSL_
