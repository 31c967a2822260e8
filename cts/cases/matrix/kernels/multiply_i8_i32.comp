#version 460
#define INPUT int8_t
#define SUM int
#include "multiply.glsl"

void main() { StoreTile(MultiplyTile()); }
