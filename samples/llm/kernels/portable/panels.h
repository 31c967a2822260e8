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

inline uint32_t PanelTokens(const Chunk& chunk) {
  return kernel::Min(kPanel, chunk.count - kernel::WorkgroupId().y * kPanel);
}

// The lanes of that panel to compute. The CPU's products read whole strips, in which stray
// subnormal numbers would slow them down.
inline uint32_t UsedLanes(const Chunk& chunk) {
  constexpr uint32_t kStrip = kIsCpu ? 2 * kWidthMultiple : 1;
  return (PanelTokens(chunk) + kStrip - 1) / kStrip * kStrip;
}

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_PANELS_H_
