// What the host and the kernel agree on.

#ifndef HALYARD_SAMPLES_TMA_TILES_H_
#define HALYARD_SAMPLES_TMA_TILES_H_

#include <cuda.h>

#include <cstdint>

inline constexpr uint32_t kTileSide = 16;

struct Transposition {
  CUtensorMap to;  // It hides its matrix's address, which therefore cannot follow a slot.
  const uint32_t* from;
  uint32_t side;
};

#endif  // HALYARD_SAMPLES_TMA_TILES_H_
