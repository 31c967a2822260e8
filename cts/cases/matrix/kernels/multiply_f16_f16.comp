#version 460
#define INPUT float16_t
#define SUM float16_t
#include "multiply.glsl"

void main() { StoreTile(MultiplyTile()); }
