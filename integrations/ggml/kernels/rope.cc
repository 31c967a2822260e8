// Rotary position embeddings. A workgroup computes a token's sines and cosines once, and then turns
// some or all of its heads.

#include "integrations/ggml/kernels/rope.h"

#include <cstdint>

#include "integrations/ggml/kernels/activations.h"
#include "integrations/ggml/kernels/teams.h"

namespace halyard::ggml {
namespace {

constexpr uint32_t kPartsPerWorkgroup = kIsCpu ? kMaxRopeParts : 1;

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

// Sets `factors` to what the RMS norm multiplies each of the heads by.
void FindNormFactors(const Segment& heads, const RopePart& part, const void* x_data,
                     uint32_t head_size, auto& factors) {
  const Team team = Team::Subgroup().Using(part.x);
#pragma GCC unroll 1
  for (uint32_t i = heads.begin + team.number; i < heads.end; i += team.count) {
    const Row x(x_data, part.x, {i, heads.index.i1, heads.index.i2});
    Floats squares = {};
    team.ForEachPiece(0, head_size, [&](auto piece) {
      const Floats values = x.Load(piece);
      squares += values * values;
    });
    const float mean = team.Sum(squares) / static_cast<float>(head_size);
    if (team.lane == 0) factors[i - heads.begin] = hk::Rsqrt(mean + part.epsilon);
  }
}

}  // namespace

// A GPU's workgroup has the part that its z names. The CPU's has all, with the angles of the first.
HALYARD_STRIDED_KERNEL(kMapWorkgroupSize, rope, RopeArguments args, const int32_t* positions,
                       const float* factors, const void* x0, const float* weights0,
                       const uint32_t* slots0, void* y0, const void* x1, const float* weights1,
                       const uint32_t* slots1, void* y1, const void* x2, const float* weights2,
                       const uint32_t* slots2, void* y2) {
  hk::AwaitEarlierWork();
  alignas(16) HALYARD_SHARED float cosines[kMaxRopePairs];
  alignas(16) HALYARD_SHARED float sines[kMaxRopePairs];
  HALYARD_SHARED float norm_factors[kMaxRopeTileHeads];

  const auto turn_part = [&](Segment heads, uint32_t number) {
    // A GPU would index the parts through memory, so one is chosen from copies.
    const RopePart part = Select(number, args.parts[0], args.parts[1], args.parts[2]);
    const void* x_data = Select(number, x0, x1, x2);
    const float* weights = Select(number, weights0, weights1, weights2);
    const uint32_t* slots = Select(number, slots0, slots1, slots2);
    const uint32_t token = heads.index.i1;
    const uint32_t slot = slots != nullptr ? slots[token * part.slot_stride] : token;
    if (number == hk::WorkgroupId().z) {
      heads.team.ForEach(0, part.pair_count, [&](uint32_t pair) {
        float angle = AngleOf(args.angles, positions + token, pair);
        if (factors != nullptr) angle /= factors[pair];
        cosines[pair] = hk::Cos(angle) * args.angles.cosine_scale;
        sines[pair] = hk::Sin(angle) * args.angles.sine_scale;
      });
    }
    heads.end = hk::Min(heads.end, part.head_count);
    if (weights != nullptr) FindNormFactors(heads, part, x_data, args.head_size, norm_factors);
    hk::Barrier();
    if (slot >= part.slot_count) return;

    const Team team = Team::OfSize(args.tiles.team_size_log2).Using(part.x);
#pragma GCC unroll 1
    for (uint32_t i = heads.begin + team.number; i < heads.end; i += team.count) {
      const Row x(x_data, part.x, {i, token, heads.index.i2});
      const Row y(Select(number, y0, y1, y2), part.y, {i, slot, heads.index.i2});
      const float scale = part.scale * (weights != nullptr ? norm_factors[i - heads.begin] : 1);
      const auto load = [&](auto piece) {
        const Floats values = x.Load(piece) * scale;
        return weights != nullptr ? values * Row<const void>(weights, {}, {}).Load(piece) : values;
      };

      // Takes the columns from `begin` to `end` two pieces at a time, and turns or copies them.
      const auto take = [&](uint32_t begin, uint32_t end, bool turns) {
        const uint32_t middle = (begin + end) / 2;
        const bool adjacent = !turns || args.pairs_are_adjacent != 0;
        team.ForEachPiece(0, middle - begin, [&](auto pairs) {
          const uint32_t pair = pairs.column;
          const Piece low = adjacent ? Piece{begin + 2 * pair, end} : Piece{begin + pair, middle};
          const Piece high = {adjacent ? low.column + kPieceSize : middle + pair, end};
          Floats first = load(decltype(pairs){low});
          Floats second = load(decltype(pairs){high});
          if (turns) {
            Turn(first, second, LoadPiece(&cosines[pair]), LoadPiece(&sines[pair]), adjacent);
          }
          y.Store(low, first);
          y.Store(high, second);
        });
      };
      // The loop keeps one copy of that code: for the pairs, and what is after and before them.
      const uint32_t start = args.first_column;
      const uint32_t stop = start + 2 * part.pair_count;
      const uint32_t range_count = start > 0 ? 3 : stop < args.head_size ? 2 : 1;
#pragma GCC unroll 1
      for (uint32_t range = 0; range < range_count; ++range) {
        take(Select(range, start, stop, 0U), Select(range, stop, args.head_size, start),
             range == 0);
      }
    }
  };

  ForEachSegment(args.tiles, Team::Workgroup(), [&](const Segment& heads) {
#pragma GCC unroll 1
    for (uint32_t i = 0; i < kPartsPerWorkgroup; ++i) turn_part(heads, hk::WorkgroupId().z + i);
  });
}

}  // namespace halyard::ggml
