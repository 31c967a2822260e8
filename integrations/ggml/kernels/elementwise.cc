// The ops in which each element of the result depends on one element of each source.

#include "integrations/ggml/kernels/elementwise.h"

#include <cstdint>

#include "integrations/ggml/kernels/activations.h"
#include "integrations/ggml/kernels/teams.h"

namespace halyard::ggml {
namespace {

Floats ApplyUnary(const ElementwiseArguments& args, Floats x, uint32_t column, uint32_t row) {
  const auto& p = args.p;
  const Floats zero = {};
  switch (args.unary) {
    case Unary::kIdentity:
      break;
    case Unary::kAbs:
      return Map([](float x) { return hk::Abs(x); }, x);
    case Unary::kCeil:
      return Map([](float x) { return hk::Ceil(x); }, x);
    case Unary::kClamp:
      return Map([&](float x) { return Clamp(x, p[0], p[1]); }, x);
    case Unary::kCos:
      return Map([](float x) { return hk::Cos(x); }, x);
    case Unary::kElu:
      return x > 0 ? x : Map([](float x) { return Expm1(x); }, x);
    case Unary::kExp:
      return Map([](float x) { return hk::Exp(x); }, x);
    case Unary::kExpm1:
      return Map([](float x) { return Expm1(x); }, x);
    case Unary::kFloor:
      return Map([](float x) { return hk::Floor(x); }, x);
    case Unary::kGelu:
      return Map([](float x) { return Gelu(x); }, x);
    case Unary::kGeluErf:
      return Map([](float x) { return GeluErf(x); }, x);
    case Unary::kHardSigmoid:
      return Map([](float x) { return HardSigmoid(x); }, x);
    case Unary::kHardSwish:
      return Map([](float x) { return x * HardSigmoid(x); }, x);
    case Unary::kLeakyRelu:
      return x > 0 ? x : x * p[0];
    case Unary::kLog:
      return Map([](float x) { return hk::Log(x); }, x);
    case Unary::kNegate:
      return -x;
    case Unary::kRelu:
      return x > 0 ? x : zero;
    case Unary::kRound:
      return Map([](float x) { return hk::Round(x); }, x);
    case Unary::kScale:
      return x * p[0] + p[1];
    case Unary::kSigmoid:
      return Map([](float x) { return Sigmoid(x); }, x);
    case Unary::kSign:
      return x > 0 ? Splat(1) : x < 0 ? Splat(-1) : zero;
    case Unary::kSin:
      return Map([](float x) { return hk::Sin(x); }, x);
    case Unary::kSoftplus:
      return Map([](float x) { return Softplus(x); }, x);
    case Unary::kSqrt:
      return Map([](float x) { return hk::Sqrt(x); }, x);
    case Unary::kSquare:
      return x * x;
    case Unary::kStep:
      return x > 0 ? Splat(1) : zero;
    case Unary::kSwish:
      return Map([&](float x) { return Swish(x, p[0]); }, x);
    case Unary::kTanh:
      return Map([](float x) { return hk::Tanh(x); }, x);
    case Unary::kTrunc:
      return Map([](float x) { return hk::Trunc(x); }, x);
    case Unary::kXielu: {
      const Floats below = Map([&](float x) { return Expm1(AtMost(x, p[3])) - x; }, x);
      return (x > 0 ? x * x * p[1] : below * p[0]) + x * p[2];
    }
    case Unary::kRamp:
      return __builtin_convertvector(CountFrom(static_cast<int32_t>(column)), Floats) * p[0] + p[1];
    case Unary::kBand: {
      const Integers diagonal = CountFrom(static_cast<int32_t>(column - row));
      const Integers is_kept = (diagonal >= args.first_diagonal) & (diagonal <= args.last_diagonal);
      return is_kept ? x : Splat(p[0]);
    }
  }
  return x;
}

Floats ApplyBinary(const ElementwiseArguments& args, Floats a, Floats b) {
  switch (args.binary) {
    case Binary::kAdd:
      return a + b;
    case Binary::kSubtract:
      return a - b;
    case Binary::kMultiply:
      return a * b;
    case Binary::kDivide:
      return a / b;
    default:
      return WithGate(args.gate, [&](auto gated) { return Map(gated, a, b); });
  }
}

RowIndex RowOfB(const ElementwiseArguments& args, const char* ids, RowIndex index) {
  const auto& extents = args.b_extents;
  if (ids != nullptr) {
    const char* id = ids + index.i1 * args.id_strides[0] + index.i2 * args.id_strides[1];
    return {hk::Min(*reinterpret_cast<const uint32_t*>(id), extents[1].value - 1)};
  }
  if (args.repeats_rows == 0) return index;
  return {extents[1].Remainder(index.i1), extents[2].Remainder(index.i2),
          extents[3].Remainder(index.i3)};
}

}  // namespace

HALYARD_STRIDED_KERNEL(kMapWorkgroupSize, elementwise, ElementwiseArguments args,
                       const void* a_data, const void* b_data, const char* ids, void* y_data) {
  hk::AwaitEarlierWork();
  Team team = Team::OfSize(args.tiles.team_size_log2).Using(args.a, args.b, args.y);
  team.is_plain &= args.repeats_columns == 0;
  ForEachSegment(args.tiles, team, [&](const Segment& segment) {
    const Row a(a_data, args.a, segment.index);
    const Row b(b_data, args.b, RowOfB(args, ids, segment.index));
    const Row y(y_data, args.y, segment.index);
    const auto repeated = [&](uint32_t column) { return args.b_extents[0].Remainder(column); };
    segment.ForEachPiece([&](auto piece) {
      // Both loads come first, so that a GPU waits for them together.
      Floats left = a_data != nullptr ? a.Load(piece) : Floats{};
      Floats right = {};
      if (args.binary != Binary::kNone) {
        const bool repeats = __is_same(decltype(piece), Piece) && args.repeats_columns != 0;
        right = repeats ? b.Gather(piece, repeated) : b.Load(piece);
      }
      if (args.unary != Unary::kIdentity) {
        left = ApplyUnary(args, left, piece.column, segment.index.i1);
      }
      y.Store(piece, args.binary != Binary::kNone ? ApplyBinary(args, left, right) : left);
    });
  });
}

// The terms and the weights have an axis for j after their columns.
HALYARD_STRIDED_KERNEL(kMapWorkgroupSize, sum_terms, SumTermsArguments args, const void* terms,
                       const void* weights, const void* addend, void* y) {
  hk::AwaitEarlierWork();
  const Team team = Team::OfSize(args.tiles.team_size_log2).Using(args.terms, args.addend, args.y);
  ForEachSegment(args.tiles, team, [&](const Segment& segment) {
    segment.ForEachPiece([&](auto piece) {
      Floats sum = {};
      for (uint32_t j = 0; j < args.count; ++j) {
        const RowIndex index = {j, segment.index.i1};
        const float weight = weights != nullptr ? Row(weights, args.weights, index)[0] : 1;
        sum += Row(terms, args.terms, index).Load(piece) * weight;
      }
      if (addend != nullptr) sum += Row(addend, args.addend, segment.index).Load(piece);
      Row(y, args.y, segment.index).Store(piece, sum);
    });
  });
}

}  // namespace halyard::ggml
