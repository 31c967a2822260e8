// What the GLSL forms of the kernels in portable.cc share. Each follows its C++ step for step.

#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#include <halyard/kernel.glsl>

layout(local_size_x = SIZE) in;

const uint kProductRows = 4;
const float kLowest = -3.4e38;

shared float slots[SIZE];

#define DEFINE_REDUCTION(Name, reduce, start, combined)                               \
  float Name(float value) {                                                           \
    value = reduce(value);                                                            \
    if (gl_NumSubgroups == 1) return value;                                           \
    if (subgroupElect()) slots[gl_SubgroupID] = value;                                \
    barrier();                                                                        \
    value = start;                                                                    \
    for (uint i = gl_SubgroupInvocationID; i < gl_NumSubgroups; i += gl_SubgroupSize) \
      value = combined;                                                               \
    barrier();                                                                        \
    return reduce(value);                                                             \
  }

DEFINE_REDUCTION(WorkgroupSum, subgroupAdd, 0, value + slots[i])
DEFINE_REDUCTION(WorkgroupMax, subgroupMax, kLowest, max(value, slots[i]))

void StoreSums(float sums[kProductRows], FloatPtr to) {
  [[unroll]] for (uint row = 0; row < kProductRows; ++row) {
    const float sum = WorkgroupSum(sums[row]);
    if (gl_LocalInvocationID.x == 0) to.at[gl_WorkGroupID.x * kProductRows + row] = sum;
  }
}
