// A shader that knows nothing of Halyard.

#version 450

layout(local_size_x = 4) in;
layout(constant_id = 3) const float kOffset = 1.0;

layout(set = 0, binding = 0) readonly buffer Input { float x[]; };
layout(set = 0, binding = 1) writeonly buffer Output { float y[]; };
layout(push_constant) uniform Constants { float scale; };

void main() { y[gl_GlobalInvocationID.x] = scale * x[gl_GlobalInvocationID.x] + kOffset; }
