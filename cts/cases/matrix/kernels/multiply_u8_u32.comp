#version 460
#define INPUT uint8_t
#define SUM uint
#include "multiply.glsl"

void main() { StoreTile(MultiplyTile()); }
