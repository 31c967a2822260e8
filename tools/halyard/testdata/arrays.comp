// Gathers the first word of each element of one or two unsized arrays of buffers.

#version 450
#extension GL_EXT_nonuniform_qualifier : require

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const bool kDoubled = false;

layout(set = 0, binding = 0) writeonly buffer Output { uint y[]; };
layout(set = 0, binding = 2) readonly buffer First { uint x; } first[];
#ifdef SECOND
layout(set = 1, binding = 0) readonly buffer Second { uint x; } second[];
#endif
layout(push_constant) uniform Constants {
  uint count;
  uint add;
};

void main() {
  if (gl_LocalInvocationID.x != gl_WorkGroupSize.x - 1) return;
  for (uint i = 0; i < count; ++i) {
    uint sum = first[i].x + add;
#ifdef SECOND
    sum += second[i].x;
#endif
    y[i] = kDoubled ? 2 * sum : sum;
  }
  y[count] = gl_LocalInvocationID.x + 1;
}
