#version 460
// Takes a buffer address among push constants that have padding between them.

#extension GL_EXT_buffer_reference : require

layout(local_size_x = 1) in;

layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };

layout(push_constant) uniform Push {
  uint first;
  Words to;
  uvec2 pair;
};

void main() {
  to.at[0] = first;
  to.at[1] = pair.x;
  to.at[2] = pair.y;
}
