// The ops of recurrent models, which go through their tokens in order.

#include "integrations/ggml/kernels/recurrent.h"

#include <cstdint>

#include "integrations/ggml/kernels/activations.h"
#include "integrations/ggml/kernels/teams.h"

namespace halyard::ggml {
namespace {

const float* RowOf(const float* data, const Operand& operand, RowIndex index) {
  return data + operand.OffsetOf(index);
}

// Returns the sum over each aligned group of `Lanes` lanes.
template <uint32_t Lanes>
float SumOverLanes(Floats values) {
  float sum = Sum(values);
#pragma GCC unroll 4
  for (uint32_t mask = 1; mask < Lanes; mask *= 2) sum += hk::ShuffleXor(sum, mask);
  return sum;
}

}  // namespace

// A causal convolution of each channel by itself. The source runs along the tokens and the result
// along the channels, so each token is gathered once, and then slides through a window.
template <uint32_t Taps>
HALYARD_STRIDED_TEMPLATE(kMapWorkgroupSize, convolve, ConvolveArguments args, const float* x_data,
                         const float* taps_data, void* y) {
  hk::AwaitEarlierWork();
  ForEachSegment(args.tiles, Team::OfSize(args.tiles.team_size_log2), [&](const Segment& segment) {
    const uint32_t first = segment.index.i1 * args.run_length;
    const uint32_t end = hk::Min(first + args.run_length, args.token_count);
    const uint32_t sequence = segment.index.i2;
    segment.ForEachPiece([&](Piece channels) {
      const auto gather = [&](const float* data, const Operand& operand, uint32_t place) {
        return Generate([&](uint32_t i) {
          const uint32_t channel = hk::Min(channels.column + i, channels.end - 1);
          return RowOf(data, operand, {channel, sequence})[place];
        });
      };
      Floats taps[Taps];
      Floats window[Taps];
#pragma GCC unroll 16
      for (uint32_t i = 0; i < Taps; ++i) {
        taps[i] = gather(taps_data, args.taps, i);
        window[i] = i > 0 ? gather(x_data, args.x, first + i - 1) : Floats{};
      }
#pragma GCC unroll 1
      for (uint32_t token = first; token < end; ++token) {
        Floats sum = {};
#pragma GCC unroll 16
        for (uint32_t i = 0; i < Taps; ++i) {
          window[i] = i + 1 < Taps ? window[(i + 1) % Taps] : gather(x_data, args.x, token + i);
          sum += window[i] * taps[i];
        }
        if (args.applies_silu != 0) sum = Map([](float x) { return Swish(x); }, sum);
        Row(y, args.y, {token, sequence}).Store(channels, sum);
      }
    });
  });
}

HALYARD_INSTANTIATE_TABLE(convolve, ((3, 3), (4, 4), (9, 9)));

// The gated delta rule. Row j of a head's state is decayed, moved towards predicting v[j] from k,
// and then multiplied by q. So the rows are independent, and a GPU keeps them in registers.
template <uint32_t Size>
HALYARD_STRIDED_TEMPLATE(kDeltaNetRows* DeltaNetLanes(Size), delta_net, DeltaNetArguments args,
                         const float* q_data, const float* k_data, const float* v_data,
                         const float* g_data, const float* beta_data, const float* initial_states,
                         float* y, float* final_states) {
  hk::AwaitEarlierWork();
  constexpr uint32_t kLanes = kIsCpu ? 1 : DeltaNetLanes(Size);
  constexpr uint32_t kRows = kIsCpu ? kDeltaNetRows : 1;  // Of one invocation.
  constexpr uint32_t kPieces = Size / (kLanes * kPieceSize);
  const Team subgroup = Team::Subgroup();
  const uint32_t me = subgroup.number * subgroup.size + subgroup.lane;
  const uint32_t first_row = hk::WorkgroupId().x * kDeltaNetRows + me / kLanes;
  const uint32_t head = hk::WorkgroupId().y;
  const uint32_t sequence = hk::WorkgroupId().z;
  const uint32_t head_count = hk::WorkgroupCount().y;
  const auto for_each_piece = [&](auto use) {
#pragma GCC unroll 32
    for (uint32_t i = 0; i < kPieces; ++i) use(i, (i * kLanes + me % kLanes) * kPieceSize);
  };

  const uint64_t state_offset = (uint64_t{head} * Size + first_row) * Size;
  const float* initial = initial_states + sequence * args.initial_sequence_stride + state_offset;
  float* final = final_states + uint64_t{sequence} * head_count * Size * Size + state_offset;
  Floats states[kRows][kPieces];
#pragma GCC unroll 1
  for (uint32_t token = 0; token < args.token_count; ++token) {
    const RowIndex index = {head, token, sequence};
    const float* q =
        RowOf(q_data, args.q,
              {args.q_heads.Remainder(head), token, args.sequences_per_q.Quotient(sequence)});
    const float* k =
        RowOf(k_data, args.k,
              {args.k_heads.Remainder(head), token, args.sequences_per_k.Quotient(sequence)});
    const float* v = RowOf(v_data, args.v, index) + first_row;
    const float* g = RowOf(g_data, args.g, index);
    const float beta = *RowOf(beta_data, args.beta, index);
    Floats queries[kPieces];
    Floats keys[kPieces];
    Floats decays[kPieces];
    Floats products = {};
    for_each_piece([&](uint32_t i, uint32_t column) {
      queries[i] = LoadPiece(q + column);
      keys[i] = LoadPiece(k + column);
      decays[i] = Splat(hk::Exp(g[0]));
      products += queries[i] * keys[i];
    });
    const float overlap = SumOverLanes<kLanes>(products);
    if (args.gates_each_column != 0) {
      for_each_piece([&](uint32_t i, uint32_t column) {
        decays[i] = Map([](float x) { return hk::Exp(x); }, LoadPiece(g + column));
      });
    }
    const uint32_t age = args.token_count - 1 - token;
    float* results = y + ((sequence * args.token_count + token) * head_count + head) * Size;
#pragma GCC unroll 1
    for (uint32_t row = 0; row < kRows; ++row) {
      const float value = v[row];
      Floats(&state)[kPieces] = states[row];
      if (token == 0) {
        for_each_piece([&](uint32_t i, uint32_t column) {
          state[i] = LoadPiece(initial + row * Size + column);
        });
      }
      // The new state times q follows from the decayed one's, so the two sums do not wait in turn.
      Floats decayed[kPieces];
      Floats with_keys = {};
      Floats with_queries = {};
      for_each_piece([&](uint32_t i, uint32_t /*column*/) {
        decayed[i] = state[i] * decays[i];
        with_keys += decayed[i] * keys[i];
        with_queries += decayed[i] * queries[i];
      });
      const float delta = (value - SumOverLanes<kLanes>(with_keys)) * beta;
      const float result = (SumOverLanes<kLanes>(with_queries) + delta * overlap) * hk::Rsqrt(Size);
      for_each_piece(
          [&](uint32_t i, uint32_t /*column*/) { state[i] = decayed[i] + keys[i] * delta; });
      if (me % kLanes == 0) results[first_row + row] = result;
      if (age >= args.snapshot_count) continue;
      float* snapshot = final + args.last_snapshot_offset + age * args.snapshot_stride + row * Size;
      for_each_piece([&](uint32_t i, uint32_t column) { StorePiece(snapshot + column, state[i]); });
    }
  }
}

HALYARD_INSTANTIATE_TABLE(delta_net, ((16, 16), (32, 32), (64, 64), (128, 128)));

// Solves a * x = b for a lower triangle, by substitution down each column.
HALYARD_STRIDED_KERNEL(kMapWorkgroupSize, solve_triangle, SolveArguments args, const float* a_data,
                       const void* b, void* x) {
  hk::AwaitEarlierWork();
  ForEachSegment(args.tiles, Team::OfSize(args.tiles.team_size_log2), [&](const Segment& segment) {
    const auto row = [&](uint32_t i) { return RowIndex{i, segment.index.i2, segment.index.i3}; };
    segment.ForEachPiece([&](auto piece) {
      for (uint32_t i = 0; i < args.size; ++i) {
        const float* a = RowOf(a_data, args.a, row(i));
        Floats sum = {};
#pragma GCC unroll 1
        for (uint32_t j = 0; j < i; ++j) sum += Row(x, args.b, row(j)).Load(piece) * a[j];
        Row(x, args.b, row(i)).Store(piece, (Row(b, args.b, row(i)).Load(piece) - sum) / a[i]);
      }
    });
  });
}

}  // namespace halyard::ggml
