#version 460
#include "common.glsl"

layout(local_size_x = kLanes) in;

HALYARD_POINTER(MisfitsPtr, Misfits, 4);

HALYARD_ARGUMENTS {
  Conversion conversion;
  UintPtr from;
  UintPtr to;
  MisfitsPtr misfits;
};

// To the nearest, and ties to even: `packHalf2x16` may round any way.
uint ToFloat16(float number) {
  const float magnitude = abs(number);
  if (isnan(number) || magnitude >= kFloat16Overflow) {
    if (atomicAdd(args.misfits.at[0].count, 1) == 0) args.misfits.at[0].example = number;
    return 0;
  }
  // Subnormal numbers have the step of the least normal ones. A carry out of the significand's 11
  // bits goes into the exponent, where it belongs.
  const int exponent = max(int(floatBitsToUint(magnitude) >> 23) - 127, -14);
  const uint steps = uint(roundEven(ldexp(magnitude, 10 - exponent)));
  return (floatBitsToUint(number) >> 16 & 0x8000u) | ((uint(exponent + 14) << 10) + steps);
}

void main() {
  const Conversion conversion = args.conversion;
  const uint pair = gl_GlobalInvocationID.x;
  if (pair >= conversion.pairs) return;
  const vec2 numbers = conversion.from_format == kFloat32
                           ? Vec2Ptr(args.from).at[pair]
                           : Unpack(uvec2(args.from.at[pair], 0), conversion.from_format).xy;
  if (conversion.to_format == kFloat32) {
    Vec2Ptr(args.to).at[pair] = numbers;
  } else {
    args.to.at[pair] = ToFloat16(numbers.x) | ToFloat16(numbers.y) << 16;
  }
}
