// Where the workgroups and invocations of prefill find their tokens.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_PANELS_H_
#define HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_PANELS_H_

#include <cstddef>
#include <cstdint>

#include "halyard/kernel.h"
#include "kernels/interface.h"
#include "kernels/portable/vectors.h"

namespace halyard::llm {

// The workgroup's panel of activations of this width.
template <typename Float>
inline Float* Panel(Float* activations, size_t width) {
  return activations + kernel::WorkgroupId().y * width * kPanel;
}

// The lanes of that panel to compute. The CPU's products read whole strips, in which stray
// subnormal numbers would slow them down.
inline uint32_t UsedLanes(const Chunk& chunk) {
  constexpr uint32_t kStrip = kIsCpu ? 2 * kWidthMultiple : 1;
  const uint32_t tokens = kernel::Min(kPanel, chunk.count - kernel::WorkgroupId().y * kPanel);
  return (tokens + kStrip - 1) / kStrip * kStrip;
}

// Where each invocation has a token: its index in the chunk.
inline uint32_t OwnToken() { return kernel::WorkgroupId().y * kPanel + kernel::LocalId().x; }

// Its first element in activations of this width. The others follow `kPanel` apart.
template <typename Float>
Float* OwnLane(Float* activations, size_t width) {
  return Panel(activations, width) + kernel::LocalId().x;
}

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_PANELS_H_
