// The body of add.h, which Halyard and the Vulkan baseline both run.

#include <halyard/kernel.glsl>

layout(local_size_x = 1) in;

const uint kWordsPerWorkgroup = 32;

struct Terms {
  uint x, y, z, w;
};

void Add(UintPtr a, UintPtr b, UintPtr sum, Terms terms) {
  const uint i = gl_WorkGroupID.x * kWordsPerWorkgroup;
  sum.at[i] += a.at[i] + b.at[i] + terms.x + terms.y + terms.z + terms.w;
}
