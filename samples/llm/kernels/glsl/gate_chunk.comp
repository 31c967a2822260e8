#version 460
#include "common.glsl"

layout(local_size_x = kLanes) in;

HALYARD_ARGUMENTS {
  Shape shape;
  Chunk chunk;
  FloatPtr gate_up;
  FloatPtr hidden;
};

void main() {
  if (OwnToken() >= args.chunk.count) return;
  const uint width = args.shape.intermediate_size;
  const uint first_row = gl_WorkGroupID.x * kWidthMultiple;
  FloatPtr gates = Panel(args.gate_up, 2 * width, first_row);
  FloatPtr ups = Panel(args.gate_up, 2 * width, width + first_row);
  FloatPtr hidden = Panel(args.hidden, width, first_row);
  for (uint i = gl_LocalInvocationID.x; i < kWidthMultiple * kPanel; i += kPanel) {
    const float gate = gates.at[i];
    hidden.at[i] = gate / (1 + exp(-gate)) * ups.at[i];
  }
}
