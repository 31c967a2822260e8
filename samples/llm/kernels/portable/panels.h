// Where an invocation finds its token, in the kernels that give one to each.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_PANELS_H_
#define HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_PANELS_H_

#include <cstddef>
#include <cstdint>

#include "halyard/kernel.h"
#include "kernels/interface.h"

namespace halyard::llm {

// Its index in the chunk.
inline uint32_t OwnToken() { return kernel::WorkgroupId().y * kPanel + kernel::LocalId().x; }

// Its first element in activations of this width. The others follow `kPanel` apart.
template <typename Float>
Float* OwnLane(Float* activations, size_t width) {
  return activations + kernel::WorkgroupId().y * width * kPanel + kernel::LocalId().x;
}

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_KERNELS_PORTABLE_PANELS_H_
