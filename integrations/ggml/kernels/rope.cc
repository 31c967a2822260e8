// Rotary position embeddings. A workgroup computes a token's sines and cosines once, and then turns
// some or all of its heads.

#include "integrations/ggml/kernels/rope.h"

#include <cstdint>

#include "integrations/ggml/kernels/activations.h"
#include "integrations/ggml/kernels/teams.h"

namespace halyard::ggml {
namespace {

// Returns the angle of a pair, apart from its frequency factor.
float AngleOf(const RopeAngles& angles, const int32_t* positions, uint32_t pair) {
  const uint32_t place = angles.section_period.Remainder(pair);
  uint32_t section = 0;
  uint32_t section_start = 0;
  uint32_t end = 0;
  uint32_t interleaved_section = 3;
#pragma GCC unroll 3
  for (uint32_t i = 0; i < 3; ++i) {
    end += angles.section_sizes[i];
    section += place >= end ? 1 : 0;
    section_start = place >= end ? end : section_start;
    if ((place % 3 == i) & (place < 3 * angles.section_sizes[i])) interleaved_section = i;
  }
  if (angles.sections == Sections::kInterleaved) section = interleaved_section;
  const uint32_t power = angles.sections == Sections::kRestarting ? place - section_start : pair;
  const float ramp =
      1 - Clamp((static_cast<float>(pair) - angles.ramp_start) * angles.ramp_slope, 0, 1);
  const float mix = ramp * angles.extrapolation;
  return static_cast<float>(positions[section * angles.position_stride]) *
         hk::Exp2(static_cast<float>(power) * angles.log2_ratio) *
         (angles.frequency_scale * (1 - mix) + mix);
}

// Turns the pairs of two pieces. A pair is two neighbours, or else one element of each piece.
void Turn(Floats& first, Floats& second, Floats cosines, Floats sines, bool pairs_are_adjacent) {
  Floats a = first;
  Floats b = second;
  if (pairs_are_adjacent) {
    const auto both = [&](uint32_t i) { return (i < kPieceSize ? first : second)[i % kPieceSize]; };
    a = Generate([&](uint32_t i) { return both(2 * i); });
    b = Generate([&](uint32_t i) { return both(2 * i + 1); });
  }
  first = a * cosines - b * sines;
  second = a * sines + b * cosines;
  if (pairs_are_adjacent) {
    a = first;
    b = second;
    const auto both = [&](uint32_t i) { return (i % 2 == 0 ? a : b)[i / 2]; };
    first = Generate(both);
    second = Generate([&](uint32_t i) { return both(kPieceSize + i); });
  }
}

// The memory of a `RopePart`.
struct PartData {
  const void* x;
  const float* weights;
  const uint32_t* slots;
  void* y;
};

// One head of one token.
struct Head {
  Row<const void> x;
  Row<void> y;
  const float* weights;
  uint32_t pair_count;
  float epsilon;
  float scale;
  bool is_stored;  // A slot outside the cache is ignored.
};

Head HeadOf(const RopePart& part, PartData data, RowIndex index) {
  index.i1 -= part.first_head;
  RowIndex stored = index;
  if (data.slots != nullptr) stored.i2 = data.slots[index.i2 * part.slot_stride];
  return {Row(data.x, part.x, index),
          Row(data.y, part.y, stored),
          data.weights,
          part.pair_count,
          part.epsilon,
          part.scale,
          stored.i2 < part.slot_count};
}

}  // namespace

HALYARD_STRIDED_KERNEL(kMapWorkgroupSize, rope, RopeArguments args, const int32_t* positions,
                       const float* factors, const void* x0, const float* weights0,
                       const uint32_t* slots0, void* y0, const void* x1, const float* weights1,
                       const uint32_t* slots1, void* y1, const void* x2, const float* weights2,
                       const uint32_t* slots2, void* y2) {
  alignas(16) HALYARD_SHARED float cosines[kMaxRopePairs];
  alignas(16) HALYARD_SHARED float sines[kMaxRopePairs];
  HALYARD_SHARED float norm_factors[kMaxRopeTileHeads];

  ForEachSegment(args.tiles, Team::Workgroup(), [&](const Segment& heads) {
    const uint32_t token = heads.index.i1;
    const auto head_at = [&](uint32_t i) {
      // A GPU would index the parts through memory, so each is copied and one copy is chosen.
      const auto choose = [&](auto first, auto second, auto third) {
        return i < args.parts[1].first_head ? first : i < args.parts[2].first_head ? second : third;
      };
      return HeadOf(choose(args.parts[0], args.parts[1], args.parts[2]),
                    {choose(x0, x1, x2), choose(weights0, weights1, weights2),
                     choose(slots0, slots1, slots2), choose(y0, y1, y2)},
                    {i, token, heads.index.i2});
    };
    heads.team.ForEach(0, args.angles.pair_count, [&](uint32_t pair) {
      float angle = AngleOf(args.angles, positions + token, pair);
      if (factors != nullptr) angle /= factors[pair];
      cosines[pair] = hk::Cos(angle) * args.angles.cosine_scale;
      sines[pair] = hk::Sin(angle) * args.angles.sine_scale;
    });

    const Team subgroup = Team::Subgroup().Using(args.parts[0].x, args.parts[1].x, args.parts[2].x);
    const uint32_t normed_end = hk::Min(heads.end, args.normed_head_count);
#pragma GCC unroll 1
    for (uint32_t i = heads.begin + subgroup.number; i < normed_end; i += subgroup.count) {
      const Head head = head_at(i);
      Floats squares = {};
      subgroup.ForEachPiece(0, args.head_size, [&](auto piece) {
        const Floats values = head.x.Load(piece);
        squares += values * values;
      });
      const float mean = subgroup.Sum(squares) / static_cast<float>(args.head_size);
      if (subgroup.lane == 0) norm_factors[i - heads.begin] = hk::Rsqrt(mean + head.epsilon);
    }
    hk::Barrier();

    const Team team = Team::OfSize(args.tiles.team_size_log2)
                          .Using(args.parts[0].x, args.parts[1].x, args.parts[2].x);
#pragma GCC unroll 1
    for (uint32_t i = heads.begin + team.number; i < heads.end; i += team.count) {
      const Head head = head_at(i);
      if (!head.is_stored) continue;
      const auto load = [&](auto piece) {
        const Floats values = head.x.Load(piece) * head.scale;
        if (head.weights == nullptr) return values;
        const Row<const void> weights(head.weights, Operand{}, {});
        return values * norm_factors[i - heads.begin] * weights.Load(piece);
      };

      // Takes the columns two pieces at a time: the pairs, and any columns after and before them.
      const uint32_t pairs_end = args.first_column + 2 * head.pair_count;
      const uint32_t range_count = args.first_column > 0 ? 3 : 2;
#pragma GCC unroll 1
      for (uint32_t range = 0; range < range_count; ++range) {
        const uint32_t begin = range == 0 ? args.first_column : range == 1 ? pairs_end : 0;
        const uint32_t end = range == 0   ? pairs_end
                             : range == 1 ? args.head_size
                                          : args.first_column;
        const uint32_t middle = (begin + end) / 2;
        const bool adjacent = range > 0 || args.pairs_are_adjacent != 0;
        team.ForEachPiece(0, middle - begin, [&](auto pairs) {
          const uint32_t pair = pairs.column;
          const Piece low = adjacent ? Piece{begin + 2 * pair, end} : Piece{begin + pair, middle};
          const Piece high = {adjacent ? low.column + kPieceSize : middle + pair, end};
          Floats first = load(decltype(pairs){low});
          Floats second = load(decltype(pairs){high});
          if (range == 0)
            Turn(first, second, LoadPiece(&cosines[pair]), LoadPiece(&sines[pair]), adjacent);
          head.y.Store(low, first);
          head.y.Store(high, second);
        });
      }
    }
  });
}

}  // namespace halyard::ggml
