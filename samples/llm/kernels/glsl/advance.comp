#version 460
#include "common.glsl"

layout(local_size_x = kWideLanes) in;

HALYARD_ARGUMENTS {
  Shape shape;
  CursorPtr cursor;
  Vec4Ptr logits;
  UintPtr tokens;
};

struct Candidate {
  float logit;
  uint token;
};

shared Candidate candidates[kWideLanes];

// The lower token wins a tie, and a NaN never wins.
Candidate Better(Candidate a, Candidate b) {
  return b.logit > a.logit || (b.logit == a.logit && b.token < a.token) ? b : a;
}

void main() {
  const uint lane = gl_LocalInvocationID.x;
  const uint count = args.shape.vocabulary_size;
  Vec4Ptr logits = args.logits;

  Candidate best = Candidate(kLowest, kNoToken);
  for (uint token = 4 * lane; token < count; token += 4 * kWideLanes) {
    const vec4 four = logits.at[token / 4];
    for (uint n = 0; n < 4; ++n) best = Better(best, Candidate(four[n], token + n));
  }
  for (uint lanes = kWideLanes / 2; lanes > 0; lanes /= 2) {
    if (lane < 2 * lanes) candidates[lane] = best;
    barrier();
    if (lane < lanes) best = Better(best, candidates[lane + lanes]);
  }

  if (lane != 0) return;
  const uint next = args.cursor.at[0].position + 1;
  args.cursor.at[0] = Cursor(next, best.token);
  args.tokens.at[next] = best.token;
}
