// Rotary position embeddings, alone or with all else between a layer's products and its attention.

#include "integrations/ggml/kernels/rope.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "ggml_rope_kernels.h"
#include "integrations/ggml/ops/chain.h"
#include "integrations/ggml/ops/ops.h"
#include "integrations/ggml/ops/tiles.h"

namespace halyard::ggml {
namespace {

// The places of ggml's parameters. Releases that have no offset leave it 0.
enum RopeParameter : size_t {
  kDimensions = 1,
  kMode = 2,
  kOriginalContext = 4,
  kFrequencyBase,
  kFrequencyScale,
  kExtrapolation,
  kAttentionScale,
  kBetaFast,
  kBetaSlow,
  kSections,
  kOffset = kSections + 4,
};

constexpr int64_t kMaxHeadSize = 16384;

int64_t PairCountOf(const Tensor& rope) {
  return rope.op_params[kDimensions] / (rope.op_params[kMode] == GGML_ROPE_TYPE_VISION ? 1 : 2);
}

RopeAngles AnglesOf(const Tensor& rope) {
  const auto p = [&](size_t index) { return Parameter<float>(rope, index); };
  const int32_t dimensions = rope.op_params[kDimensions];
  const int32_t mode = rope.op_params[kMode];
  float ramp[2] = {};
  float scale = p(kAttentionScale);
  if (p(kExtrapolation) != 0) {
    ggml_rope_yarn_corr_dims(dimensions, rope.op_params[kOriginalContext], p(kFrequencyBase),
                             p(kBetaFast), p(kBetaSlow), ramp);
    scale *= 1 - 0.1f * std::log(p(kFrequencyScale));
  }
  const float ratio = std::pow(p(kFrequencyBase), -2 / static_cast<float>(dimensions));
  RopeAngles angles = {.pair_count = static_cast<uint32_t>(PairCountOf(rope)),
                       .log2_ratio = std::log2(ratio),
                       .frequency_scale = p(kFrequencyScale),
                       .extrapolation = p(kExtrapolation),
                       .ramp_start = ramp[0],
                       .ramp_slope = 1 / std::max(ramp[1] - ramp[0], 0.001f),
                       .cosine_scale = scale,
                       .sine_scale = rope.op == GGML_OP_ROPE_BACK ? -scale : scale};
  if ((mode & GGML_ROPE_TYPE_MROPE) != 0) {
    const int32_t* sizes = &rope.op_params[kSections];
    angles.position_stride = rope.ne[2];
    angles.sections = mode == GGML_ROPE_TYPE_VISION   ? Sections::kRestarting
                      : mode == GGML_ROPE_TYPE_IMROPE ? Sections::kInterleaved
                                                      : Sections::kInTurn;
    std::copy_n(sizes, 3, angles.section_sizes);
    angles.section_period = Divisor(sizes[0] + sizes[1] + sizes[2] + sizes[3]);
  }
  return angles;
}

bool HasKnownMode(const Tensor& rope) {
  const int32_t* sizes = &rope.op_params[kSections];
  switch (rope.op_params[kMode]) {
    case GGML_ROPE_TYPE_NORMAL:
    case GGML_ROPE_TYPE_NEOX:
      return true;
    case GGML_ROPE_TYPE_MROPE:
    case GGML_ROPE_TYPE_IMROPE:
      return sizes[0] + sizes[1] + sizes[2] > 0;
    case GGML_ROPE_TYPE_VISION:
      // ggml does not restart a section that follows an empty one.
      return sizes[0] > 0 && std::is_partitioned(sizes, sizes + 4, [](int32_t n) { return n > 0; });
    default:
      return false;
  }
}

bool SupportsRope(const DeviceInfo& /*device*/, const Tensor& node) {
  const int64_t pairs = PairCountOf(node);
  const Tensor* factors = node.src[2];
  return IsOperand(node) && IsOperand(*node.src[0]) && HasKnownMode(node) &&
         ggml_is_contiguous(node.src[1]) && node.ne[0] <= kMaxHeadSize && node.ne[0] % 2 == 0 &&
         node.op_params[kOffset] % 2 == 0 && pairs >= 0 && pairs <= kMaxRopePairs &&
         node.op_params[kOffset] + 2 * pairs <= node.ne[0] &&
         (factors == nullptr || (IsContiguousF32(*factors) && factors->ne[0] >= pairs));
}

// The tensors of a `RopePart`. Those of a cache have been given axes for heads and tokens.
struct Part {
  Tensor x;
  Tensor y;
  const Tensor* rope = nullptr;
  const Tensor* result = nullptr;  // The ROPE, or the SCALE after it.
  const Tensor* weights = nullptr;
  const Tensor* slots = nullptr;
  float epsilon = 0;
  float scale = 1;
};

// The first part has a ROPE.
void Dispatch(Encoder& encoder, std::span<const Part> parts) {
  const Tensor& rope = *parts[0].rope;
  RopeArguments args = {.angles = AnglesOf(rope),
                        .head_size = static_cast<uint32_t>(rope.ne[0]),
                        .first_column = Parameter<uint32_t>(rope, kOffset),
                        .pairs_are_adjacent = rope.op_params[kMode] == GGML_ROPE_TYPE_NORMAL};
  std::vector<Argument> arguments = {nullptr, encoder.In(rope.src[1]), encoder.In(rope.src[2])};
  uint32_t heads = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Part& part = parts[i];
    args.parts[i] = {.x = OperandOf(&part.x),
                     .y = OperandOf(&part.y),
                     .head_count = static_cast<uint32_t>(part.x.ne[1]),
                     .pair_count = part.rope != nullptr ? args.angles.pair_count : 0,
                     .epsilon = part.epsilon,
                     .scale = part.scale,
                     .slot_stride = static_cast<uint32_t>(LayoutOf(part.slots).nb[0] / 4),
                     .slot_count = static_cast<uint32_t>(part.y.ne[2])};
    heads = std::max(heads, args.parts[i].head_count);
    arguments.insert(arguments.end(), {encoder.In(&part.x), encoder.In(part.weights),
                                       encoder.In(part.slots), encoder.Out(&part.y)});
  }
  arguments.resize(3 + 4 * kMaxRopeParts, nullptr);

  // With few tokens a GPU's team has one head. Otherwise more heads share the token's angles.
  const Shape shape = {heads, rope.ne[2], rope.ne[3], 1};
  const uint32_t team_size = TeamSizeFor(args.angles.pair_count);
  const uint32_t turns = encoder.on_cpu() ? kMaxRopeTileHeads : rope.ne[2] < 128 ? 1 : 4;
  args.tiles = MakeTiles(shape, std::min(turns * kMapWorkgroupSize / team_size, kMaxRopeTileHeads),
                         encoder.on_cpu() ? kCpuTileSize / (heads * rope.ne[0]) : 1, team_size);
  arguments[0] = Bytes(args);
  Extent grid = GridOf(args.tiles);
  grid.z = encoder.on_cpu() ? 1 : parts.size();
  encoder.Dispatch(ggml_rope_kernels, "rope", grid, arguments);
}

void EncodeRope(Encoder& encoder, const Tensor& node) {
  const Part part = {.x = *node.src[0], .y = node, .rope = &node};
  Dispatch(encoder, {&part, 1});
}

// Matches a ROPE that starts at the chain's last node, or after an RMS_NORM there and its MUL. It
// also takes a SCALE of the result.
std::optional<Part> MatchRope(Chain& chain) {
  const Tensor& first = chain.last();
  Part part = {.x = *first.src[0], .y = first, .rope = &first};
  if (first.op == GGML_OP_RMS_NORM) {
    part.epsilon = Parameter<float>(first, 0);
    part.weights = chain.TakeOperand(GGML_OP_MUL);
    part.rope = chain.TakeReader(GGML_OP_ROPE);
    if (part.weights == nullptr || part.rope == nullptr || !IsContiguousF32(*part.weights) ||
        ShapeOf(*part.weights) != Shape{first.ne[0], 1, 1, 1}) {
      return std::nullopt;
    }
  }
  part.scale = chain.TakeScale();
  part.result = &chain.last();
  part.y = *part.result;
  if (!ggml_are_same_shape(part.rope, &first) || !ggml_are_same_shape(part.result, &first)) {
    return std::nullopt;
  }
  return part;
}

bool HaveSameAngles(const Tensor& a, const Tensor& b) {
  return std::ranges::equal(a.op_params, b.op_params) && a.src[1] == b.src[1] &&
         a.src[2] == b.src[2] && a.ne[0] == b.ne[0] && a.ne[2] == b.ne[2] && a.ne[3] == b.ne[3];
}

// Cuts each row of a matrix into heads.
Tensor AsHeads(Tensor matrix, int64_t head_size) {
  matrix.ne[2] = matrix.ne[1];
  matrix.nb[2] = matrix.nb[1];
  matrix.ne[1] = matrix.ne[0] / head_size;
  matrix.nb[1] = matrix.nb[0] * head_size;
  matrix.ne[0] = head_size;
  return matrix;
}

// Adds a SET_ROWS to the part whose result it stores, or else as a part of its own.
bool AddStore(const Chain& chain, const Tensor& store, std::vector<Part>& parts) {
  const Tensor& rope = *parts[0].rope;
  const Tensor& rows = *store.src[0];
  if (!IsOperand(store) || !IsOperand(rows) || !ggml_is_matrix(&store) || rope.ne[3] != 1 ||
      rows.ne[1] != rope.ne[2] || rows.ne[0] % rope.ne[0] != 0) {
    return false;
  }
  auto part = std::ranges::find_if(parts, [&](const Part& part) {
    return part.result != nullptr && chain.IsPrivate(rows, *part.result);
  });
  if (part == parts.end()) part = parts.insert(part, {.x = AsHeads(rows, rope.ne[0]), .y = store});
  part->y = AsHeads(store, rope.ne[0]);
  part->slots = store.src[1];
  return true;
}

// Whether no part writes what is read or written for another head.
bool AreIndependent(std::span<const Part> parts) {
  const Tensor& rope = *parts[0].rope;
  for (const Part& writer : parts) {
    const auto touches = [&](const Tensor* x) { return x != nullptr && Overlap(writer.y, *x); };
    if (touches(rope.src[1]) || touches(rope.src[2])) return false;
    for (const Part& part : parts) {
      if (touches(part.weights) || touches(part.slots)) return false;
      const bool is_own = &part == &writer;
      if (is_own && part.slots == nullptr && AllowsInPlace(part.y, part.x)) continue;
      if (touches(&part.x) || (!is_own && touches(&part.y))) return false;
    }
  }
  return true;
}

// Fuses the norms, ROPEs and SCALEs of the queries and the keys with the SET_ROWS that store the
// keys and the values in their caches, or as many of these as follow each other.
bool FuseRope(Encoder& encoder, const Tensor& first) {
  Chain chain(encoder, first);
  std::vector<Part> parts;
  Chain best_chain = chain;
  std::vector<Part> best_parts;
  while (true) {
    if (chain.last().op == GGML_OP_SET_ROWS) {
      if (!AddStore(chain, chain.last(), parts)) break;
    } else {
      const std::optional<Part> part = MatchRope(chain);
      if (!part || (!parts.empty() && !HaveSameAngles(*part->rope, *parts[0].rope))) break;
      parts.push_back(*part);
    }
    if (parts.size() > kMaxRopeParts) break;
    // Parts that overlap may cease to, once a result goes to its cache instead.
    if (AreIndependent(parts)) {
      best_chain = chain;
      best_parts = parts;
    }
    if (chain.Next(GGML_OP_RMS_NORM) == nullptr && chain.Next(GGML_OP_ROPE) == nullptr &&
        chain.Next(GGML_OP_SET_ROWS) == nullptr) {
      break;
    }
    chain.Take();
  }
  if (!best_chain.has_grown()) return false;
  Dispatch(encoder, best_parts);
  best_chain.Absorb();
  return true;
}

constexpr Op kOps[] = {
    {GGML_OP_ROPE, SupportsRope, EncodeRope},
    {GGML_OP_ROPE_BACK, SupportsRope, EncodeRope},
};

constexpr Fusion kFusions[] = {{GGML_OP_ROPE, FuseRope}, {GGML_OP_RMS_NORM, FuseRope}};

}  // namespace

Family RopeOps() { return {kOps, kFusions}; }

}  // namespace halyard::ggml
