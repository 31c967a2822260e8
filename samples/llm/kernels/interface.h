// What the host and the kernels agree on. It is both C++ and GLSL.
//
// A token passes through these kernels, which have the same arguments and launches on every driver:
//
//   embed              residual = the token's row of the embedding
//   for each layer:
//     project_qkv      normalizes, projects and rotates; appends the key and value to the cache
//     attend           softmax attention of one head over one tile of positions
//     merge_tiles      joins the tiles of one head
//     project_add      residual += output matrix * attention
//     project_gated    normalizes; hidden = silu(gate matrix * x) * (up matrix * x)
//     project_add      residual += down matrix * hidden
//   project_logits     normalizes and projects; left out inside the prompt
//   advance            steps the position; given logits, it puts the likeliest token there
//
// Matrices are row-major and 16-bit, as in the model's files. Everything else is float.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_INTERFACE_H_
#define HALYARD_SAMPLES_LLM_KERNELS_INTERFACE_H_

#ifdef __cplusplus
namespace halyard::llm {
using uint = unsigned int;
#endif

// A workgroup of a `project_` kernel multiplies this many rows. They are a whole grid apart, not
// neighbours: a CPU worker that runs consecutive workgroups then reads several long streams, which
// its prefetchers fetch faster than one.
const uint kRows = 4;
const uint kRowPairs = kRows / 2;

// Invocations in a workgroup: of `advance`, which is as many as every device allows, and of the
// rest.
const uint kAdvanceLanes = 128;
const uint kLanes = 64;

// The positions that one workgroup of `attend` covers.
const uint kTile = kLanes;

// The widths of matrices and heads are multiples of this, so that no vector loop has a tail.
const uint kWidthMultiple = 16;

// Values of `Shape::format`.
const uint kBfloat16 = 0;
const uint kFloat16 = 1;

// What `advance` appends when no logit is a number.
const uint kNoToken = 0xFFFFFFFFu;

struct Shape {
  uint hidden_size;
  uint intermediate_size;
  uint heads;
  uint kv_heads;
  uint head_size;
  uint vocabulary_size;
  uint capacity;  // Each layer's keys and values are [kv_heads][capacity][head_size].
  uint format;
  float norm_epsilon;
};

// The softmax of one tile, before it is normalized.
struct TileSoftmax {
  float max_score;
  float weight_sum;
};

#ifdef __cplusplus
}  // namespace halyard::llm
#endif

#endif  // HALYARD_SAMPLES_LLM_KERNELS_INTERFACE_H_
