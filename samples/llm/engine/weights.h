// A model's weights in device memory.

#ifndef HALYARD_SAMPLES_LLM_ENGINE_WEIGHTS_H_
#define HALYARD_SAMPLES_LLM_ENGINE_WEIGHTS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "halyard/halyard.h"
#include "samples/llm/model/checkpoint.h"
#include "samples/llm/model/config.h"

namespace halyard::llm {

// Matrices are 16-bit, and gains are float.
struct LayerWeights {
  Buffer attention_gain;
  Buffer query_key_value;  // The rows of all three.
  Buffer attention_output;
  Buffer mlp_gain;
  Buffer gate_up;  // The rows of both.
  Buffer down;
};

struct Weights {
  uint32_t format = 0;  // Of all matrices, as `Shape::format`.
  Buffer embedding;
  std::vector<LayerWeights> layers;
  Buffer output_gain;
  Buffer output;
};

// Keeps bfloat16 as it is, and rounds anything else to float16. The copies are queued on `queue`;
// the checkpoint is not needed after this returns.
absl::StatusOr<Weights> UploadWeights(const Device& device, const Queue& queue,
                                      const Config& config, const Checkpoint& checkpoint);

// As `Device::Allocate`, but refuses more than the kernels' 32-bit offsets reach.
absl::StatusOr<Buffer> AllocateForKernels(const Device& device, uint64_t size_bytes);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_ENGINE_WEIGHTS_H_
