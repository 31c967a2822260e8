#version 460
#define INPUT float16_t
#define SUM float
#include "multiply.glsl"

void main() { StoreTile(MultiplyTile()); }
