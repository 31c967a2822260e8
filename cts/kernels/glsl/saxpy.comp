#version 460
#include <halyard/kernel.glsl>

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_GLOBALS { float bias; };

HALYARD_ARGUMENTS {
  FloatPtr x;
  FloatPtr y;
  float a;
  uint n;
};

void main() {
  const uint i = gl_GlobalInvocationID.x;
  if (i < args.n) args.y.at[i] += args.a * args.x.at[i] + bias;
}
