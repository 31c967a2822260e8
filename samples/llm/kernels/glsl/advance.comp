#version 460
#include "common.glsl"

layout(local_size_x = kAdvanceLanes) in;

HALYARD_ARGUMENTS {
  Shape shape;
  UintPtr position;
  Vec4Ptr logits;  // Or null.
  UintPtr tokens;
};

struct Candidate {
  float logit;
  uint token;
};

shared Candidate candidates[kAdvanceLanes];

// The lower token wins a tie, and a NaN never wins.
Candidate Better(Candidate a, Candidate b) {
  return b.logit > a.logit || (b.logit == a.logit && b.token < a.token) ? b : a;
}

void main() {
  const uint lane = gl_LocalInvocationID.x;
  const uint next = args.position.at[0] + 1;
  const bool predicts = !HALYARD_IS_NULL(args.logits);
  const uint count = predicts ? args.shape.vocabulary_size : 0;
  Vec4Ptr logits = args.logits;

  Candidate best = Candidate(kLowest, kNoToken);
  for (uint token = 4 * lane; token < count; token += 4 * kAdvanceLanes) {
    const vec4 four = logits.at[token / 4];
    for (uint n = 0; n < 4; ++n) best = Better(best, Candidate(four[n], token + n));
  }
  for (uint lanes = kAdvanceLanes / 2; lanes > 0; lanes /= 2) {
    if (lane < 2 * lanes) candidates[lane] = best;
    barrier();
    if (lane < lanes) best = Better(best, candidates[lane + lanes]);
  }

  if (lane != 0) return;
  if (predicts) args.tokens.at[next] = best.token;
  args.position.at[0] = next;
}
