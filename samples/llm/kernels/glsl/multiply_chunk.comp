#version 460
#include "matmul.glsl"

HALYARD_ARGUMENTS {
  Shape shape;
  Chunk chunk;
  Product product;
  Uvec4Ptr matrix;
  FloatPtr source;
  FloatPtr target;
};

void main() {
  MultiplyTile(args.product, args.shape.format, args.chunk.count, args.matrix, args.source,
               args.target);
}
