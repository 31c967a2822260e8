// The arguments of the element-wise kernels.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_ELEMENTWISE_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_ELEMENTWISE_H_

#include <cstdint>

#include "integrations/ggml/kernels/gate.h"
#include "integrations/ggml/kernels/tiles.h"

namespace halyard::ggml {

// A function of an element x, with parameters p.
enum class Unary : uint32_t {
  kIdentity,
  kAbs,
  kCeil,
  kClamp,  // From p[0] to p[1].
  kCos,
  kElu,
  kExp,
  kExpm1,
  kFloor,
  kGelu,
  kGeluErf,
  kHardSigmoid,
  kHardSwish,
  kLeakyRelu,  // The slope below zero is p[0].
  kLog,
  kNegate,
  kRelu,
  kRound,
  kScale,  // x * p[0] + p[1].
  kSigmoid,
  kSign,
  kSin,
  kSoftplus,
  kSqrt,
  kSquare,
  kStep,
  kSwish,  // The slope is p[0].
  kTanh,
  kTrunc,
  kXielu,  // p is alpha below zero, alpha above it, beta and epsilon.
  kRamp,   // column * p[0] + p[1], whatever x is.
  kBand,   // x on the diagonals from `first_diagonal` to `last_diagonal`, and p[0] elsewhere.
};

enum class Binary : uint32_t { kNone, kAdd, kSubtract, kMultiply, kDivide, kGate };

// y = binary(unary(a), b).
struct ElementwiseArguments {
  Tiles tiles = {};
  Operand a = {};
  Operand b = {};
  Operand y = {};
  Unary unary = Unary::kIdentity;
  Binary binary = Binary::kNone;
  float p[4] = {};
  Gate gate = {};
  // A diagonal's number is the column less the row.
  int32_t first_diagonal = INT32_MIN;
  int32_t last_diagonal = INT32_MAX;
  // Whether b repeats along its rows, and along another axis, with a period other than 1.
  uint32_t repeats_columns = 0;
  uint32_t repeats_rows = 0;
  Divisor b_extents[4] = {};
  // Where there are ids, a row of a takes the row of b that the id at its place names.
  uint64_t id_strides[2] = {};
};

// y = sum(terms[:, j] * weights[j] for j < count) + addend. Weights and addend are optional.
struct SumTermsArguments {
  Tiles tiles;
  Operand terms;
  Operand weights;
  Operand addend;
  Operand y;
  uint32_t count;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_ELEMENTWISE_H_
