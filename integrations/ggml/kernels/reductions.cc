// The norms, softmax, sums and pooling. In the passes over a row, an invocation always has the same
// columns, so a result may take the place of a source.

#include "integrations/ggml/kernels/reductions.h"

#include <cstdint>

#include "integrations/ggml/kernels/teams.h"

namespace halyard::ggml {
namespace {

constexpr float kLowest = -3.4028235e38f;

Floats Exp(Floats x) {
  return Map([](float x) { return hk::Exp(x); }, x);
}

void ScaleSegment(const Segment& segment, const Row<void>& y, float factor) {
  segment.ForEachPiece([&](auto piece) { y.Store(piece, y.Load(piece) * factor); });
}

}  // namespace

// `sum_data` is `x_data`, if there are addends.
HALYARD_STRIDED_KERNEL(kRowWorkgroupSize, norm, NormArguments args, const void* first_addend,
                       const void* second_addend, void* sum_data, const void* x_data,
                       const void* weight_data, const void* bias_data, void* y_data) {
  hk::AwaitEarlierWork();
  const Team team =
      Team::ForReducing(args.tiles)
          .Using(args.addends[0], args.addends[1], args.x, args.weight, args.bias, args.y);
  const auto columns = static_cast<float>(args.tiles.columns);
  ForEachSegment(args.tiles, team, [&](const Segment& segment) {
    const Row x(x_data, args.x, segment.index);
    if (sum_data != nullptr) {
      const Row a(first_addend, args.addends[0], segment.index);
      const Row b(second_addend, args.addends[1], segment.index);
      const Row sum(sum_data, args.x, segment.index);
      segment.ForEachPiece([&](auto piece) { sum.Store(piece, a.Load(piece) + b.Load(piece)); });
    }

    float mean = 0;
    if (args.norm == Norm::kLayer) {
      Floats sums = {};
      segment.ForEachPiece([&](auto piece) { sums += x.Load(piece); });
      mean = team.Sum(sums) / columns;
    }
    Floats squares = {};
    segment.ForEachPiece([&](auto piece) {
      const Floats centered = Padded(piece, x.Load(piece) - mean, 0);
      squares += centered * centered;
    });
    const float total = team.Sum(squares);
    const float factor = args.norm == Norm::kL2
                             ? args.scale / hk::Max(hk::Sqrt(total), args.epsilon)
                             : args.scale * hk::Rsqrt(total / columns + args.epsilon);

    const Row weight(weight_data, args.weight, segment.index);
    const Row bias(bias_data, args.bias, segment.index);
    const Row y(y_data, args.y, segment.index);
    segment.ForEachPiece([&](auto piece) {
      Floats result = (x.Load(piece) - mean) * factor;
      if (weight_data != nullptr) result *= weight.Load(piece);
      if (bias_data != nullptr) result += bias.Load(piece);
      y.Store(piece, result);
    });
  });
}

// Where a row has several segments, this leaves their exponentials and `totals` to `join_softmax`.
HALYARD_STRIDED_KERNEL(kRowWorkgroupSize, softmax, SoftmaxArguments args, const void* x_data,
                       const void* mask_data, const float* sinks, void* y_data,
                       SoftmaxTotal* totals) {
  hk::AwaitEarlierWork();
  const Team team = Team::ForReducing(args.tiles).Using(args.x, args.y);
  ForEachSegment(args.tiles, team, [&](const Segment& segment) {
    const RowIndex index = segment.index;
    const Row x(x_data, args.x, index);
    const Row mask(
        mask_data, args.mask,
        {index.i1, args.mask_ne2.Remainder(index.i2), args.mask_ne3.Remainder(index.i3)});
    const Row y(y_data, args.y, index);
    const float slope = hk::Exp2(args.alibi.Log2Slope(index.i2));
    const auto logits_of = [&](auto piece) {
      Floats logits = x.Load(piece) * args.scale;
      if (mask_data != nullptr) logits += mask.Load(Piece(piece)) * slope;
      return Padded(piece, logits, -kInfinity);
    };
    const float sink = sinks != nullptr && segment.number == 0 ? sinks[index.i2] : -kInfinity;

    // The greatest is finite, so a segment that is all masked sums to zero.
    Floats greatest = Splat(hk::Max(sink, kLowest));
    segment.ForEachPiece([&](auto piece) {
      const Floats logits = logits_of(piece);
      greatest = logits > greatest ? logits : greatest;
    });
    const float most = team.Max(greatest);
    Floats sums = {};
    segment.ForEachPiece([&](auto piece) {
      const Floats exponentials = Exp(logits_of(piece) - most);
      sums += exponentials;
      y.Store(piece, exponentials);
    });
    const float sum = team.Sum(sums) + hk::Exp(sink - most);
    if (totals == nullptr) {
      ScaleSegment(segment, y, 1 / sum);
    } else if (team.lane == 0) {
      totals[segment.row * args.tiles.tiles_per_row.value + segment.number] = {most, sum};
    }
  });
}

HALYARD_STRIDED_KERNEL(kRowWorkgroupSize, join_softmax, SoftmaxArguments args,
                       const SoftmaxTotal* all_totals, void* y_data) {
  hk::AwaitEarlierWork();
  const uint32_t count = args.tiles.tiles_per_row.value;
  const Team team = Team::Workgroup().Using(args.y);
  ForEachSegment(args.tiles, team, [&](const Segment& segment) {
    const SoftmaxTotal* totals = all_totals + segment.row * count;
    float most = kLowest;
    team.ForEach(0, count, [&](uint32_t i) { most = hk::Max(most, totals[i].most); });
    most = hk::WorkgroupMax(most);
    float sum = 0;
    team.ForEach(0, count,
                 [&](uint32_t i) { sum += totals[i].sum * hk::Exp(totals[i].most - most); });
    const float factor = hk::Exp(totals[segment.number].most - most) / hk::WorkgroupSum(sum);
    ScaleSegment(segment, Row(y_data, args.y, segment.index), factor);
  });
}

HALYARD_STRIDED_KERNEL(kRowWorkgroupSize, sum_segments, SumArguments args, const void* x_data,
                       float* y) {
  hk::AwaitEarlierWork();
  const Team team = Team::ForReducing(args.tiles).Using(args.x);
  ForEachSegment(args.tiles, team, [&](const Segment& segment) {
    const Row x(x_data, args.x, segment.index);
    Floats sums = {};
    segment.ForEachPiece([&](auto piece) { sums += x.Load(piece); });
    const float sum = team.Sum(sums) * args.scale;
    if (team.lane == 0) y[segment.row * args.tiles.tiles_per_row.value + segment.number] = sum;
  });
}

// Each invocation has a run of the segment's columns. `segment_sums` may be null for short rows.
HALYARD_STRIDED_KERNEL(kRowWorkgroupSize, cumulative_sum, SumArguments args, const void* x_data,
                       const float* segment_sums, float* y_data) {
  hk::AwaitEarlierWork();
  HALYARD_SHARED float run_sums[kRowWorkgroupSize];
  const Team team = Team::Workgroup();
  ForEachSegment(args.tiles, team, [&](const Segment& segment) {
    const Row x(x_data, args.x, segment.index);
    const uint32_t run = (segment.end - segment.begin + team.size - 1) / team.size;
    const uint32_t begin = segment.begin + team.lane * run;
    const uint32_t end = hk::Min(begin + run, segment.end);
    float sum = 0;
    team.ForEach(0, segment.number, [&](uint32_t i) {
      sum += segment_sums[segment.row * args.tiles.tiles_per_row.value + i];
    });
    sum = hk::WorkgroupSum(sum);
    if constexpr (!kIsCpu) {
      float run_sum = 0;
#pragma GCC unroll 1
      for (uint32_t i = begin; i < end; ++i) run_sum += x[i];
      run_sums[team.lane] = run_sum;
      hk::Barrier();
      for (uint32_t lane = 0; lane < team.lane; ++lane) sum += run_sums[lane];
    }
    float* y = y_data + segment.row * args.tiles.columns;
#pragma GCC unroll 1
    for (uint32_t i = begin; i < end; ++i) y[i] = sum += x[i];
  });
}

HALYARD_STRIDED_KERNEL(kMapWorkgroupSize, pool, PoolArguments args, const void* x_data, float* y) {
  hk::AwaitEarlierWork();
  // Returns the part of the window at `place` that is inside the source.
  const auto window_of = [](const PoolAxis& axis, uint32_t place) {
    const int32_t first = static_cast<int32_t>(place) * axis.stride - axis.padding;
    const int32_t end = hk::Max(hk::Min(first + axis.window, axis.extent), 0);
    return Piece{static_cast<uint32_t>(hk::Max(first, 0)), static_cast<uint32_t>(end)};
  };
  const Team team = Team::OfSize(args.tiles.team_size_log2);
  const bool takes_max = args.pooling == Pooling::kMax;
  ForEachSegment(args.tiles, team, [&](const Segment& segment) {
    const auto [top, bottom] = window_of(args.down, segment.index.i1);
    team.ForEach(segment.begin, segment.end, [&](uint32_t column) {
      const auto [left, right] = window_of(args.across, column);
      float result = takes_max ? kLowest : 0;
      int32_t count = 0;
      for (uint32_t i1 = top; i1 < bottom; ++i1) {
        const Row x(x_data, args.x, {i1, segment.index.i2, segment.index.i3});
#pragma GCC unroll 1
        for (uint32_t i0 = left; i0 < right; ++i0, ++count) {
          result = takes_max ? hk::Max(result, x[i0]) : result + x[i0];
        }
      }
      if (args.pooling == Pooling::kMeanOfWindow) count = args.across.window * args.down.window;
      if (!takes_max && count > 0) result /= static_cast<float>(count);
      y[segment.row * args.tiles.columns + column] = result;
    });
  });
}

}  // namespace halyard::ggml
