// The arguments of the kernels that reduce rows or windows.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_REDUCTIONS_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_REDUCTIONS_H_

#include <cstdint>

#include "integrations/ggml/kernels/alibi.h"
#include "integrations/ggml/kernels/tiles.h"

namespace halyard::ggml {

enum class Norm : uint32_t { kRms, kLayer, kL2 };

// y = norm(x) * scale * weight + bias, where the last two are optional. If there are addends, x is
// first set to their sum.
struct NormArguments {
  Tiles tiles;
  Operand addends[2];
  Operand x;
  Operand weight;
  Operand bias;
  Operand y;
  Norm norm;
  float epsilon;
  float scale;
};

// y = softmax(x * scale + mask * slope), where a head's sink takes its share of the sum.
struct SoftmaxArguments {
  Tiles tiles;
  Operand x;
  Operand mask;
  Operand y;
  Divisor mask_ne2;
  Divisor mask_ne3;
  float scale;
  Alibi alibi;
};

// The greatest logit of a segment, and the sum of the exponentials of its logits less that.
struct SoftmaxTotal {
  float most;
  float sum;
};

struct SumArguments {
  Tiles tiles;
  Operand x;
  float scale = 1;
};

struct PoolAxis {
  int32_t extent;  // Of the source.
  int32_t window;
  int32_t stride;
  int32_t padding;
};

enum class Pooling : uint32_t { kMax, kMeanOfWindow, kMeanOfInside };

struct PoolArguments {
  Tiles tiles;
  Operand x;
  PoolAxis across;
  PoolAxis down;
  Pooling pooling;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_REDUCTIONS_H_
