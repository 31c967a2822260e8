#version 460
#include <halyard/kernel.glsl>
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

HALYARD_POINTER(Uint64Ptr, uint64_t, 8);

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

struct Mixed {
  uint8_t narrow;
  uint64_t wide;
  uint16_t halves[3];
};

HALYARD_ARGUMENTS {
  Uint64Ptr to;
  uint8_t before;
  Mixed mixed;
  uint after;
};

void main() {
  args.to.at[0] = uint(args.before);
  args.to.at[1] = uint(args.mixed.narrow);
  args.to.at[2] = args.mixed.wide;
  for (uint i = 0; i < 3; ++i) args.to.at[3 + i] = uint(args.mixed.halves[i]);
  args.to.at[6] = args.after;
}
