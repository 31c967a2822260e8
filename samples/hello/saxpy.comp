#version 460
#include <halyard/kernel.glsl>

layout(local_size_x = 256) in;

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
