// The ops in which each element of the result depends on one element of each source.

#include "integrations/ggml/kernels/elementwise.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <utility>

#include "ggml_elementwise_kernels.h"
#include "integrations/ggml/ops/chain.h"
#include "integrations/ggml/ops/gate.h"
#include "integrations/ggml/ops/ops.h"
#include "integrations/ggml/ops/tiles.h"

namespace halyard::ggml {
namespace {

using Arguments = ElementwiseArguments;

// A sum of more terms than this is left to single additions.
constexpr int64_t kMaxTerms = 256;

constexpr std::pair<ggml_unary_op, Unary> kPlainUnaries[] = {
    {GGML_UNARY_OP_ABS, Unary::kAbs},
    {GGML_UNARY_OP_CEIL, Unary::kCeil},
    {GGML_UNARY_OP_ELU, Unary::kElu},
    {GGML_UNARY_OP_EXP, Unary::kExp},
    {GGML_UNARY_OP_EXPM1, Unary::kExpm1},
    {GGML_UNARY_OP_FLOOR, Unary::kFloor},
    {GGML_UNARY_OP_GELU, Unary::kGelu},
    {GGML_UNARY_OP_GELU_ERF, Unary::kGeluErf},
    {GGML_UNARY_OP_HARDSIGMOID, Unary::kHardSigmoid},
    {GGML_UNARY_OP_HARDSWISH, Unary::kHardSwish},
    {GGML_UNARY_OP_NEG, Unary::kNegate},
    {GGML_UNARY_OP_RELU, Unary::kRelu},
    {GGML_UNARY_OP_ROUND, Unary::kRound},
    {GGML_UNARY_OP_SGN, Unary::kSign},
    {GGML_UNARY_OP_SIGMOID, Unary::kSigmoid},
    {GGML_UNARY_OP_SOFTPLUS, Unary::kSoftplus},
    {GGML_UNARY_OP_STEP, Unary::kStep},
    {GGML_UNARY_OP_TANH, Unary::kTanh},
    {GGML_UNARY_OP_TRUNC, Unary::kTrunc},
};

std::optional<Arguments> UnaryFunctionOf(const Tensor& node) {
  const auto p = [&](size_t index) { return Parameter<float>(node, index); };
  const ggml_unary_op op = ggml_get_unary_op(&node);
  if (op == GGML_UNARY_OP_SILU) return Arguments{.unary = Unary::kSwish, .p = {1}};
  if (op == GGML_UNARY_OP_GELU_QUICK) {
    return Arguments{.unary = Unary::kSwish, .p = {kQuickGeluSlope}};
  }
  if (op == GGML_UNARY_OP_XIELU) {
    return Arguments{.unary = Unary::kXielu, .p = {p(1), p(2), p(3), p(4)}};
  }
  for (const auto& [known, unary] : kPlainUnaries) {
    if (known == op) return Arguments{.unary = unary};
  }
  return std::nullopt;
}

std::optional<Arguments> TriangleOf(const Tensor& node) {
  switch (Parameter<int32_t>(node, 0)) {
    case GGML_TRI_TYPE_UPPER_DIAG:
      return Arguments{.unary = Unary::kBand, .first_diagonal = 0};
    case GGML_TRI_TYPE_UPPER:
      return Arguments{.unary = Unary::kBand, .first_diagonal = 1};
    case GGML_TRI_TYPE_LOWER_DIAG:
      return Arguments{.unary = Unary::kBand, .last_diagonal = 0};
    case GGML_TRI_TYPE_LOWER:
      return Arguments{.unary = Unary::kBand, .last_diagonal = -1};
    default:
      return std::nullopt;
  }
}

// Returns the arguments that say what the node computes, but not on what.
std::optional<Arguments> FunctionOf(const Tensor& node) {
  const auto p = [&](size_t index) { return Parameter<float>(node, index); };
  switch (node.op) {
    case GGML_OP_ADD:
    case GGML_OP_ADD1:
    case GGML_OP_ADD_ID:
      return Arguments{.binary = Binary::kAdd};
    case GGML_OP_SUB:
      return Arguments{.binary = Binary::kSubtract};
    case GGML_OP_MUL:
      return Arguments{.binary = Binary::kMultiply};
    case GGML_OP_DIV:
      return Arguments{.binary = Binary::kDivide};
    case GGML_OP_GLU:
      if (const auto gate = GateOf(node)) return Arguments{.binary = Binary::kGate, .gate = *gate};
      return std::nullopt;
    case GGML_OP_UNARY:
      return UnaryFunctionOf(node);
    case GGML_OP_SQR:
      return Arguments{.unary = Unary::kSquare};
    case GGML_OP_SQRT:
      return Arguments{.unary = Unary::kSqrt};
    case GGML_OP_LOG:
      return Arguments{.unary = Unary::kLog};
    case GGML_OP_SIN:
      return Arguments{.unary = Unary::kSin};
    case GGML_OP_COS:
      return Arguments{.unary = Unary::kCos};
    case GGML_OP_SCALE:
      return Arguments{.unary = Unary::kScale, .p = {p(0), p(1)}};
    case GGML_OP_CLAMP:
      return Arguments{.unary = Unary::kClamp, .p = {p(0), p(1)}};
    case GGML_OP_LEAKY_RELU:
      return Arguments{.unary = Unary::kLeakyRelu, .p = {p(0)}};
    case GGML_OP_FILL:
      return Arguments{.unary = Unary::kRamp, .p = {0, p(0)}};
    case GGML_OP_ARANGE:
      return Arguments{.unary = Unary::kRamp, .p = {p(2), p(0)}};
    case GGML_OP_TRI:
      return TriangleOf(node);
    case GGML_OP_DIAG:
      return Arguments{.unary = Unary::kBand, .first_diagonal = 0, .last_diagonal = 0};
    case GGML_OP_DIAG_MASK_INF:
    case GGML_OP_DIAG_MASK_ZERO:
      return Arguments{.unary = Unary::kBand,
                       .p = {node.op == GGML_OP_DIAG_MASK_INF ? -__builtin_inff() : 0},
                       .last_diagonal = Parameter<int32_t>(node, 0)};
    default:
      return std::nullopt;
  }
}

// Joins the rows of each matrix into one for as long as all the tensors allow it, since the kernel
// pays for each row. The first tensor is the result.
void JoinRows(std::initializer_list<Tensor*> tensors) {
  const Tensor& y = **tensors.begin();
  const auto can_join = [&](const Tensor* x) {
    return y.ne[0] == 1 || y.ne[1] == 1 || x->ne[0] * x->ne[1] == 1 ||
           (x->ne[0] == y.ne[0] && x->ne[1] == y.ne[1] && x->nb[1] == x->ne[0] * x->nb[0]);
  };
  for (int turn = 1; turn < GGML_MAX_DIMS && std::ranges::all_of(tensors, can_join); ++turn) {
    for (Tensor* x : tensors) {
      if (x->ne[0] == 1) x->nb[0] = x->nb[1];
      x->ne[0] *= x->ne[1];
      std::shift_left(x->ne + 1, x->ne + GGML_MAX_DIMS, 1);
      std::shift_left(x->nb + 1, x->nb + GGML_MAX_DIMS, 1);
      x->ne[GGML_MAX_DIMS - 1] = 1;
    }
  }
}

void Dispatch(Encoder& encoder, Arguments args, const Tensor& result, const Tensor* first,
              const Tensor* second, const Tensor* ids = nullptr) {
  Tensor y = result;
  Tensor a = first != nullptr ? *first : result;
  Tensor b = second != nullptr ? *second : result;
  if (ids != nullptr) {
    std::copy_n(ids->nb, 2, args.id_strides);
  } else if (args.unary != Unary::kBand) {
    JoinRows({&y, &a, &b});
  }
  for (int axis = 0; axis < GGML_MAX_DIMS; ++axis) {
    args.b_extents[axis] = Divisor(b.ne[axis]);
    if (b.ne[axis] == 1 || b.ne[axis] == y.ne[axis]) continue;
    (axis == 0 ? args.repeats_columns : args.repeats_rows) = 1;
  }
  args.tiles = MapTiles(encoder, ShapeOf(y));
  args.a = OperandOf(&a);
  args.b = OperandOf(&b);
  args.y = OperandOf(&y);
  encoder.Dispatch(
      ggml_elementwise_kernels, "elementwise", GridOf(args.tiles),
      {Bytes(args), encoder.In(first), encoder.In(second), encoder.In(ids), encoder.Out(&result)});
}

bool SupportsElementwise(const DeviceInfo& /*device*/, const Tensor& node) {
  const auto is_operand = [](const Tensor* x) { return x == nullptr || IsOperand(*x); };
  return FunctionOf(node).has_value() && is_operand(&node) && is_operand(node.src[0]) &&
         is_operand(node.src[1]) && (node.op != GGML_OP_ADD_ID || node.ne[3] == 1);
}

void EncodeElementwise(Encoder& encoder, const Tensor& node) {
  const Arguments args = *FunctionOf(node);
  if (node.op == GGML_OP_GLU && node.src[1] == nullptr) {
    Tensor x = *node.src[0];
    x.ne[0] = node.ne[0];
    Tensor up = x;
    Tensor& second_half = Parameter<int32_t>(node, 1) != 0 ? x : up;
    second_half.data = static_cast<char*>(x.data) + x.ne[0] * x.nb[0];
    return Dispatch(encoder, args, node, &x, &up);
  }
  const Tensor* a = args.unary == Unary::kRamp ? nullptr : node.src[0];
  Dispatch(encoder, args, node, a, node.src[1], node.src[2]);
}

// Fuses a function of one tensor with a MUL or an ADD of its result, as in a gate.
bool FuseUnary(Encoder& encoder, const Tensor& first) {
  Arguments args = *FunctionOf(first);
  Chain chain(encoder, first);
  const Tensor* other = chain.TakeOperand(GGML_OP_MUL);
  args.binary = other != nullptr ? Binary::kMultiply : Binary::kAdd;
  if (other == nullptr) other = chain.TakeOperand(GGML_OP_ADD);
  if (other == nullptr || !AllowsInPlace(chain.last(), {first.src[0], other})) return false;
  Dispatch(encoder, args, chain.last(), first.src[0], other);
  chain.Absorb();
  return true;
}

// Whether `view` is `terms[:, j, :]`.
bool IsTerm(const Tensor& view, const Tensor& terms, int64_t j) {
  return view.op == GGML_OP_VIEW && view.src[0] == &terms &&
         ShapeOf(view) == Shape{terms.ne[0], terms.ne[2], 1, 1} && view.nb[0] == terms.nb[0] &&
         view.nb[1] == terms.nb[2] && view.data == static_cast<char*>(terms.data) + j * terms.nb[1];
}

// Fuses the sum of a mixture of experts: a MUL by their weights, an ADD for each expert after the
// first, and an ADD of the residual. The first and the last are optional.
bool FuseSumOfTerms(Encoder& encoder, const Tensor& first) {
  Chain chain(encoder, first);
  const bool is_weighted = first.op == GGML_OP_MUL;
  if (is_weighted && (chain.Next(GGML_OP_ADD) == nullptr || chain.Take() == nullptr)) return false;
  const Tensor& pair = chain.last();
  const Tensor* viewed = is_weighted ? &first : pair.src[0]->src[0];
  if (viewed == nullptr || viewed->ne[1] > kMaxTerms || viewed->ne[3] != 1) return false;
  const int64_t count = viewed->ne[1];
  const auto is_term = [&](const Tensor* view, int64_t j) {
    return view != nullptr && IsTerm(*view, *viewed, j) && encoder.HasOnlyUses(*view);
  };
  if (count < 2 || !is_term(pair.src[0], 0) || !is_term(pair.src[1], 1)) return false;
  for (int64_t j = 2; j < count; ++j) {
    if (!is_term(chain.TakeOperand(GGML_OP_ADD), j)) return false;
  }
  const Tensor* terms = is_weighted ? first.src[0] : viewed;
  const Tensor* weights = is_weighted ? first.src[1] : nullptr;
  if (is_weighted && (!encoder.HasOnlyUses(first, static_cast<int>(count)) || weights->ne[0] != 1 ||
                      !Broadcasts(*weights, first))) {
    return false;
  }

  const auto dispatch = [&](const Chain& taken, const Tensor* addend) {
    const Tensor& y = taken.last();
    if (!AllowsInPlace(y, {terms, weights, addend})) return false;
    const SumTermsArguments args = {.tiles = MapTiles(encoder, ShapeOf(y), count),
                                    .terms = OperandOf(terms),
                                    .weights = OperandOf(weights),
                                    .addend = OperandOf(addend),
                                    .y = OperandOf(&y),
                                    .count = static_cast<uint32_t>(count)};
    encoder.Dispatch(
        ggml_elementwise_kernels, "sum_terms", GridOf(args.tiles),
        {Bytes(args), encoder.In(terms), encoder.In(weights), encoder.In(addend), encoder.Out(&y)});
    taken.Absorb();
    return true;
  };
  Chain longer = chain;
  const Tensor* addend = longer.TakeOperand(GGML_OP_ADD);
  return dispatch(longer, addend) || dispatch(chain, nullptr);
}

constexpr Op Elementwise(ggml_op op) { return {op, SupportsElementwise, EncodeElementwise}; }

constexpr Op kOps[] = {
    Elementwise(GGML_OP_ADD),           Elementwise(GGML_OP_ADD1),
    Elementwise(GGML_OP_ADD_ID),        Elementwise(GGML_OP_SUB),
    Elementwise(GGML_OP_MUL),           Elementwise(GGML_OP_DIV),
    Elementwise(GGML_OP_GLU),           Elementwise(GGML_OP_UNARY),
    Elementwise(GGML_OP_SQR),           Elementwise(GGML_OP_SQRT),
    Elementwise(GGML_OP_LOG),           Elementwise(GGML_OP_SIN),
    Elementwise(GGML_OP_COS),           Elementwise(GGML_OP_SCALE),
    Elementwise(GGML_OP_CLAMP),         Elementwise(GGML_OP_LEAKY_RELU),
    Elementwise(GGML_OP_FILL),          Elementwise(GGML_OP_ARANGE),
    Elementwise(GGML_OP_TRI),           Elementwise(GGML_OP_DIAG),
    Elementwise(GGML_OP_DIAG_MASK_INF), Elementwise(GGML_OP_DIAG_MASK_ZERO),
};

constexpr Fusion kFusions[] = {
    {GGML_OP_MUL, FuseSumOfTerms},
    {GGML_OP_ADD, FuseSumOfTerms},
    {GGML_OP_UNARY, FuseUnary},
    {GGML_OP_SCALE, FuseUnary},
};

}  // namespace

Family ElementwiseOps() { return {kOps, kFusions}; }

}  // namespace halyard::ggml
