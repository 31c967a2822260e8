// What the host and the kernels agree on.
//
// Kernels have the same arguments and launches on every driver. Matrices are row-major and 16-bit,
// as in the model's files. Everything else is float. A kernel that reads a matrix exists for each
// format, with `_bf16` or `_f16` after its name.
//
// Decoding passes one token through these. It is bound by memory, so they fuse all that they can:
//
//   embed              residual = the token's row of the embedding
//   for each layer:
//     project_qkv      normalizes, projects and rotates; appends the key and value to the cache
//     attend           softmax attention of one head over one tile of positions
//     merge_tiles      joins the tiles of one head
//     project_add      residual += output matrix * attention
//     project_gated    normalizes; hidden = silu(gate matrix * x) * (up matrix * x)
//     project_add      residual += down matrix * hidden
//   project_logits     normalizes and projects
//   advance            moves the cursor on, to the likeliest token
//
// Prefill passes a chunk of the prompt through these. It is bound by the arithmetic of one kernel:
//
//   embed_chunk        residual = the tokens' rows of the embedding
//   for each layer:
//     normalize_chunk, multiply_chunk
//     rotate_chunk     rotates the queries in place; appends the keys and values to the cache
//     attend_chunk     causal softmax attention of one head for one slice of a panel
//     multiply_chunk   residual += output matrix * attention
//     normalize_chunk, multiply_chunk
//     gate_chunk       hidden = silu(gate) * up
//     multiply_chunk   residual += down matrix * hidden
//
// Loading uses `convert`, for a tensor whose format in the file is not the one that these take.

#ifndef HALYARD_SAMPLES_LLM_KERNELS_INTERFACE_H_
#define HALYARD_SAMPLES_LLM_KERNELS_INTERFACE_H_

#include <cstdint>

namespace halyard::llm {

// A workgroup of a `project_` kernel multiplies this many rows. They are a whole grid apart, not
// neighbours: a CPU worker that runs consecutive workgroups then reads several long streams, which
// its prefetchers fetch faster than one.
inline constexpr uint32_t kRows = 4;
inline constexpr uint32_t kRowPairs = kRows / 2;

// Invocations in a GPU's workgroup: of `advance` and `multiply_chunk`, which is as many as every
// device allows, and of the rest. The kernels declare them, so launches leave them out.
inline constexpr uint32_t kWideLanes = 128;
inline constexpr uint32_t kLanes = 64;

// The positions that one workgroup of `attend` covers.
inline constexpr uint32_t kTile = kLanes;

// A chunk's activations are [panels][width][kPanel], and a workgroup works on panel y. With tokens
// innermost, each lane of a GPU or of a vector has a token to itself and never sums across lanes.
// Lanes past the chunk's end may hold anything.
inline constexpr uint32_t kPanel = kLanes;

// The tokens that one workgroup of `attend_chunk` covers. Workgroup x has slice x % `kSlices` of
// head x / `kSlices`. Whole panels would leave most of a large GPU idle.
inline constexpr uint32_t kSlice = 16;
inline constexpr uint32_t kSlices = kPanel / kSlice;

// The rows of the matrix that one workgroup of `multiply_chunk` covers.
inline constexpr uint32_t kTileRows = 64;

// The widths of matrices and heads are multiples of this, so that no vector loop has a tail.
inline constexpr uint32_t kWidthMultiple = 16;

// Formats of numbers. A matrix has one of the first two.
inline constexpr uint32_t kBfloat16 = 0;
inline constexpr uint32_t kFloat16 = 1;
inline constexpr uint32_t kFloat32 = 2;

// The least magnitude that would round to infinity in `kFloat16`.
inline constexpr float kFloat16Overflow = 65520.0f;

// What `advance` appends when no logit is a number.
inline constexpr uint32_t kNoToken = 0xFFFFFFFFu;

struct Shape {
  uint32_t hidden_size;
  uint32_t intermediate_size;
  uint32_t heads;
  uint32_t kv_heads;
  uint32_t head_size;
  uint32_t vocabulary_size;
  // A multiple of `kWidthMultiple`. Each layer's keys and values are
  // [kv_heads][capacity][head_size].
  uint32_t capacity;
  uint32_t format;
  float norm_epsilon;
};

// The queries, keys and values of one token, in this order.
constexpr uint32_t ProjectedWidth(Shape shape) {
  return (shape.heads + 2 * shape.kv_heads) * shape.head_size;
}

// The token that is decoded next. It lives on the device, so that a step needs no arguments.
struct Cursor {
  uint32_t position;
  uint32_t token;
};

// Consecutive tokens of the prompt.
struct Chunk {
  uint32_t first;
  uint32_t count;
};

// What `multiply_chunk` works out: a matrix of `rows` by `columns` times activations of the width
// `columns`, which gives ones of the width `rows`. Both are multiples of `kWidthMultiple`.
struct Product {
  uint32_t rows;
  uint32_t columns;
  uint32_t accumulate;  // Unless this is 0, the product is added to the output.
};

// What `convert` does. Each invocation has a pair of numbers.
struct Conversion {
  uint32_t pairs;
  uint32_t from_format;
  uint32_t to_format;  // Not `kBfloat16`.
};

// The numbers that `convert` found too large for `kFloat16`, or NaN.
struct Misfits {
  uint32_t count;
  float example;
};

// The softmax of one tile, before it is normalized.
struct TileSoftmax {
  float max_score;
  float weight_sum;
};

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_KERNELS_INTERFACE_H_
