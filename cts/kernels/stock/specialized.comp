#version 460
// Writes its specialization constants, the last of which is its workgroup size.

layout(constant_id = 1) const uint kNumber = 11;
layout(constant_id = 4) const bool kFlag = false;
layout(local_size_x = 2, local_size_x_id = 7) in;

layout(set = 0, binding = 0) writeonly buffer To { uint to[]; };

void main() {
  if (gl_LocalInvocationID.x != gl_WorkGroupSize.x - 1) return;
  to[0] = kNumber;
  to[1] = kFlag ? 1 : 0;
  to[2] = gl_LocalInvocationID.x + 1;
}
