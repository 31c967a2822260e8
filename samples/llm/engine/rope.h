// Rotary position embeddings.

#ifndef HALYARD_SAMPLES_LLM_ENGINE_ROPE_H_
#define HALYARD_SAMPLES_LLM_ENGINE_ROPE_H_

#include <cstdint>
#include <vector>

#include "samples/llm/model/config.h"

namespace halyard::llm {

// The cosine and sine of every rotation, as [positions][head_size / 2][2]. The host works them out
// because a GPU's are imprecise for large angles.
std::vector<float> RotationTable(const Config& config, uint32_t positions);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_ENGINE_ROPE_H_
