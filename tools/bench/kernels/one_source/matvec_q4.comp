#version 460
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_spirv_intrinsics : require
#define SIZE 64
#include "kernels/one_source/common.glsl"

struct WeightBlock {
  uint16_t scale;
  uint16_t nibbles[8];
};

struct InputBlock {
  float scale;
  uint bytes[8];
};

HALYARD_POINTER(Weights, WeightBlock, 8);
HALYARD_POINTER(Inputs, InputBlock, 8);

// OpSDot, which Debian's glslc has no function for.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019],
                  id = 4450) int SDot(uint a, uint b, spirv_literal int format);

int Dot4(uint a, uint b) { return SDot(a, b, 0); }

HALYARD_ARGUMENTS {
  Weights matrix;
  Inputs x;
  FloatPtr to;
  uint n;
};

void main() {
  Weights matrix = args.matrix;
  Inputs x = args.x;
  FloatPtr to = args.to;
  const uint n = args.n;
  const uint blocks = n / 32;
  const uint first = gl_WorkGroupID.x * kProductRows * blocks;
  float sums[kProductRows] = {0, 0, 0, 0};
  for (uint i = 2 * gl_LocalInvocationID.x; i < blocks; i += 2 * SIZE) {
    uint bytes[2 * 8];
    int offsets[2] = {0, 0};
    float scales[2];
    [[unroll]] for (uint block = 0; block < 2; ++block) {
      scales[block] = x.at[i + block].scale;
      [[unroll]] for (uint word = 0; word < 8; ++word) {
        bytes[8 * block + word] = x.at[i + block].bytes[word];
        offsets[block] -= Dot4(bytes[8 * block + word], 0x08080808);
      }
    }
    [[unroll]] for (uint row = 0; row < kProductRows; ++row) {
      [[unroll]] for (uint block = 0; block < 2; ++block) {
        const uint w = first + row * blocks + i + block;
        int sum = offsets[block];
        [[unroll]] for (uint word = 0; word < 4; ++word) {
          const uint nibbles =
              uint(matrix.at[w].nibbles[2 * word]) | uint(matrix.at[w].nibbles[2 * word + 1]) << 16;
          sum += Dot4(nibbles & 0x0f0f0f0f, bytes[8 * block + word]);
          sum += Dot4(nibbles >> 4 & 0x0f0f0f0f, bytes[8 * block + 4 + word]);
        }
        sums[row] += float(sum) * (unpackHalf2x16(uint(matrix.at[w].scale)).x * scales[block]);
      }
    }
  }
  StoreSums(sums, to);
}
