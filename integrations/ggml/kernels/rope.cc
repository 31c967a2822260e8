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

template <typename T>
T Choose(uint32_t part, T first, T second, T third) {
  return part == 0 ? first : part == 1 ? second : third;
}

}  // namespace

HALYARD_STRIDED_KERNEL(kMapWorkgroupSize, rope, RopeArguments args, const int32_t* positions,
                       const float* factors, const void* x0, const void* weights0,
                       const uint32_t* slots0, void* y0, const void* x1, const void* weights1,
                       const uint32_t* slots1, void* y1, const void* x2, const void* weights2,
                       const uint32_t* slots2, void* y2) {
  alignas(16) HALYARD_SHARED float cosines[kMaxRopePairs];
  alignas(16) HALYARD_SHARED float sines[kMaxRopePairs];
  HALYARD_SHARED float norm_factors[kMaxRopeTileHeads];
  const auto part_of = [&](uint32_t head) {
    return (head >= args.parts[1].first_head ? 1U : 0U) + (head >= args.parts[2].first_head);
  };

  ForEachSegment(args.tiles, Team::Workgroup(), [&](const Segment& heads) {
    const uint32_t token = heads.index.i1;
    const uint32_t sequence = heads.index.i2;
    for (uint32_t pair = heads.team.lane; pair < args.angles.pair_count; pair += heads.team.size) {
      float angle = AngleOf(args.angles, positions + token, pair);
      if (factors != nullptr) angle /= factors[pair];
      cosines[pair] = hk::Cos(angle) * args.angles.cosine_scale;
      sines[pair] = hk::Sin(angle) * args.angles.sine_scale;
    }

    const Team subgroup = Team::Subgroup();
    const uint32_t normed_end = args.has_norms != 0 ? heads.end : 0;
    for (uint32_t head = heads.begin + subgroup.number; head < normed_end; head += subgroup.count) {
      const uint32_t number = part_of(head);
      const RopePart part = Choose(number, args.parts[0], args.parts[1], args.parts[2]);
      const Row x(Choose(number, x0, x1, x2), part.x, {head - part.first_head, token, sequence});
      Floats squares = {};
      subgroup.ForEachPiece(0, args.head_size, [&](Piece piece) {
        const Floats values = x.Load(piece);
        squares += values * values;
      });
      const float mean = subgroup.Sum(squares) / static_cast<float>(args.head_size);
      if (subgroup.lane == 0) norm_factors[head - heads.begin] = hk::Rsqrt(mean + part.epsilon);
    }
    hk::Barrier();

    const Team team = Team::OfSize(args.tiles.team_size_log2);
    for (uint32_t head = heads.begin + team.number; head < heads.end; head += team.count) {
      const uint32_t number = part_of(head);
      const RopePart part = Choose(number, args.parts[0], args.parts[1], args.parts[2]);
      RowIndex index = {head - part.first_head, token, sequence};
      const Row x(Choose(number, x0, x1, x2), part.x, index);
      if (const uint32_t* slots = Choose(number, slots0, slots1, slots2)) {
        index.i2 = slots[token * part.slot_stride];
        if (index.i2 >= part.slot_count) continue;
      }
      const Row y(Choose(number, y0, y1, y2), part.y, index);
      const void* weights = Choose(number, weights0, weights1, weights2);
      const auto load = [&](Piece piece) {
        const Floats values = x.Load(piece);
        if (weights == nullptr) return values;
        return values * norm_factors[head - heads.begin] *
               Row(weights, part.weights, {}).Load(piece);
      };

      const uint32_t begin = args.first_column;
      const uint32_t middle = begin + part.pair_count;
      const uint32_t end = middle + part.pair_count;
      const bool adjacent = args.pairs_are_adjacent != 0;
      team.ForEachPiece(0, part.pair_count, [&](Piece pairs) {
        const uint32_t pair = pairs.column;
        const Piece low = adjacent ? Piece{begin + 2 * pair, end} : Piece{begin + pair, middle};
        const Piece high = {adjacent ? low.column + kPieceSize : middle + pair, end};
        Floats first = load(low);
        Floats second = load(high);
        Turn(first, second, LoadPiece(&cosines[pair]), LoadPiece(&sines[pair]), adjacent);
        y.Store(low, first);
        y.Store(high, second);
      });
#pragma GCC unroll 1
      for (uint32_t side = begin > 0 ? 0 : 1; side < 2; ++side) {
        team.ForEachPiece(side == 0 ? 0 : end, side == 0 ? begin : args.head_size,
                          [&](Piece piece) { y.Store(piece, load(piece)); });
      }
    }
  });
}

}  // namespace halyard::ggml
