#version 460
#include <halyard/kernel.glsl>
#include "wide.glsl"

HALYARD_WORKGROUP_SIZE_FROM_LAUNCH;

HALYARD_ARGUMENTS {
  uint8_t a;
  uint64_t b;
  uint16_t c;
  Uint64Ptr to;
  float d;
  int8_t e;
  uint64_t f;  // The bits of a double, which not every device has.
  int g;
};

void main() {
  args.to.at[0] = uint(args.a);
  args.to.at[1] = args.b;
  args.to.at[2] = uint(args.c);
  args.to.at[3] = floatBitsToUint(args.d);
  args.to.at[4] = uint64_t(int64_t(int(args.e)));
  args.to.at[5] = args.f;
  args.to.at[6] = uint64_t(int64_t(args.g));
}
