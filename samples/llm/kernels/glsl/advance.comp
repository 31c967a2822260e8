#version 460
#include "common.glsl"

const uint kLanes = 128;  // The most that every device allows.
layout(local_size_x = kLanes) in;

HALYARD_ARGUMENTS {
  Shape shape;
  CursorPtr cursor;
  Vec4Ptr logits;  // Padded to whole vectors.
  UintPtr tokens;
};

struct Candidate {
  float logit;
  uint token;
};

shared Candidate candidates[kLanes];

// The lower token wins a tie, and a NaN never wins.
Candidate Better(Candidate a, Candidate b) {
  return b.logit > a.logit || (b.logit == a.logit && b.token < a.token) ? b : a;
}

void main() {
  const uint lane = gl_LocalInvocationID.x;
  const uint next = args.cursor.at[0].position + 1;
  const bool predicts = next >= args.cursor.at[0].prompt_length;
  const uint count = predicts ? args.shape.vocabulary_size : 0;
  Vec4Ptr logits = args.logits;

  Candidate best = Candidate(kLowest, kNoToken);
  for (uint token = 4 * lane; token < count; token += 4 * kLanes) {
    const vec4 four = logits.at[token / 4];
    for (uint n = 0; n < 4; ++n) {
      if (token + n < count) best = Better(best, Candidate(four[n], token + n));
    }
  }
  for (uint lanes = kLanes / 2; lanes > 0; lanes /= 2) {
    if (lane < 2 * lanes) candidates[lane] = best;
    barrier();
    if (lane < lanes) best = Better(best, candidates[lane + lanes]);
  }

  if (lane != 0) return;
  if (predicts) args.tokens.at[next] = best.token;
  args.cursor.at[0].position = next;
}
