#include "integrations/ggml/tests/op_test.h"

namespace halyard::ggml {
namespace {

constexpr ggml_type kF32 = GGML_TYPE_F32;

class RopeTest : public OpTest {
 protected:
  static constexpr int64_t kHeadSize = 48, kTokens = 3;

  ggml_tensor* Rope(ggml_tensor* x, int mode = GGML_ROPE_TYPE_NEOX) {
    return ggml_rope(context, x, positions, 40, mode);
  }

  ggml_tensor* Normed(ggml_tensor* x) {
    return ggml_mul(context, ggml_rms_norm(context, x, 1e-3f), Random(kF32, {kHeadSize}));
  }

  // Stores each token's heads in a row of a new cache.
  ggml_tensor* Store(ggml_tensor* heads, ggml_type type = GGML_TYPE_F16) {
    const int64_t length = heads->ne[0] * heads->ne[1];
    return ggml_set_rows(context, Random(type, {length, 7}),
                         ggml_view_2d(context, heads, length, kTokens, heads->nb[2], 0),
                         Indices(GGML_TYPE_I64, {kTokens}, 7));
  }

  ggml_tensor* Heads(int64_t count) { return Random(kF32, {kHeadSize, count, kTokens}); }

  ggml_tensor* const positions = Indices(GGML_TYPE_I32, {kTokens}, 300);
};

TEST_F(RopeTest, TurnsNeighboursOrHalvesWithYarnAndFactors) {
  for (const int mode : {GGML_ROPE_TYPE_NORMAL, GGML_ROPE_TYPE_NEOX}) {
    for (const int dimensions : {48, 22}) {
      ggml_tensor* x = Random(kF32, {kHeadSize, 5, kTokens, 2});
      ggml_tensor* factors = Random(kF32, {dimensions / 2}, 1, 2);
      Check({ggml_rope_ext(context, x, positions, factors, dimensions, mode, 256, 1e4f, 0.25f, 0.8f,
                           1.1f, 32, 1),
             ggml_rope_ext_back(context, x, positions, nullptr, dimensions, mode, 0, 1e4f, 1, 0, 1,
                                0, 0)});
    }
    Check(
        ggml_rope_inplace(context, Random(GGML_TYPE_F16, {16, 260, kTokens}), positions, 16, mode));
  }
}

TEST_F(RopeTest, DealsPairsToFourPositions) {
  int sections[] = {5, 4, 3, 2};
  for (const int mode : {GGML_ROPE_TYPE_MROPE, GGML_ROPE_TYPE_IMROPE, GGML_ROPE_TYPE_VISION}) {
    Check(ggml_rope_multi(context, Heads(2), Indices(GGML_TYPE_I32, {4 * kTokens}, 300), nullptr,
                          mode == GGML_ROPE_TYPE_VISION ? 24 : 40, sections, mode, 0, 1e4f, 1, 0, 1,
                          0, 0));
  }
}

TEST_F(RopeTest, FusesAllBetweenTheProductsAndAttention) {
  EXPECT_EQ(Check({ggml_scale(context, Rope(Heads(6)), 3), Store(Rope(Heads(2))), Store(Heads(2))}),
            1);
  EXPECT_EQ(Check({Rope(Normed(Heads(6))), Store(Heads(2), kF32), Store(Rope(Normed(Heads(2))))}),
            1);
  EXPECT_EQ(Check({Rope(Heads(6)), Store(Rope(Heads(2)), GGML_TYPE_Q8_0)}, kQuantizing), 2);
}

TEST_F(RopeTest, DoesNotFuseWhatDiffersOrDependsOrOverlaps) {
  EXPECT_EQ(Check({Rope(Heads(2)), Rope(Heads(2), GGML_ROPE_TYPE_NORMAL)}), 2);
  EXPECT_EQ(Check(Rope(Rope(Heads(2)))), 2);
  ggml_tensor* q = Heads(6);
  ggml_tensor* k = Rope(Heads(2));
  EXPECT_EQ(Check({Store(k), k}), 2);
  Reuse(k, q);
  EXPECT_EQ(Check({Rope(q), k}), 2);
}

}  // namespace
}  // namespace halyard::ggml
