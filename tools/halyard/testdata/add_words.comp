#version 460
#include <halyard/kernel.glsl>

layout(local_size_x = 1) in;

HALYARD_GLOBALS {
  uint offsets[4];
  uint calls;
};

HALYARD_ARGUMENTS {
  UintPtr from;
  UintPtr to;
  uint count;
};

void main() {
  ++calls;
  for (uint i = 0; i < args.count; ++i) {
    args.to.at[i] += (HALYARD_IS_NULL(args.from) ? 7 : args.from.at[i]) + offsets[i % 4];
  }
}
