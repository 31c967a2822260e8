#version 460
// Declares its buffers out of order and with gaps; the arguments go by set, then by binding.

layout(local_size_x = 4) in;

layout(set = 1, binding = 0) writeonly buffer To { uint to[]; };
layout(set = 0, binding = 3) readonly buffer Right { uint right[]; };
layout(set = 0, binding = 1) readonly buffer Left { uint left[]; };

layout(push_constant) uniform Push {
  uint scale;
  uint add;
};

void main() {
  const uint i = gl_GlobalInvocationID.x;
  if (i < to.length()) to[i] = scale * left[i] + right[i] + add;
}
