#include "integrations/ggml/tests/op_test.h"

namespace halyard::ggml {
namespace {

constexpr ggml_type kF32 = GGML_TYPE_F32;

class RecurrentTest : public OpTest {
 protected:
  // Four heads of values share two of queries and keys, in each of two sequences.
  ggml_tensor* DeltaNet(int64_t size, int64_t tokens, int64_t gates, int64_t snapshots) {
    const auto keys = [&] { return Random(kF32, {size, 2, tokens, 2}, -0.2f, 0.2f); };
    ggml_tensor* v = ggml_permute(context, Random(kF32, {size, tokens, 4, 2}), 0, 2, 1, 3);
    return ggml_gated_delta_net(
        context, keys(), keys(), v, Random(kF32, {gates, 4, tokens, 2}, -1, 0),
        Random(kF32, {1, 4, tokens, 2}, 0, 1), Random(kF32, {size * size * 4, snapshots, 2}));
  }
};

TEST_F(RecurrentTest, ConvolvesEachChannelAlongItsTokens) {
  for (const int64_t taps : {3, 4, 9}) {
    for (const int64_t tokens : {1, 67}) {
      Check(ggml_ssm_conv(context, Random(kF32, {taps - 1 + tokens, 21, 2}),
                          Random(kF32, {taps, 21})));
    }
  }
  EXPECT_FALSE(Supports(ggml_ssm_conv(context, Random(kF32, {5, 8}), Random(kF32, {5, 8}))));
}

TEST_F(RecurrentTest, FusesAConvolutionWithSilu) {
  ggml_tensor* x = Random(kF32, {8, 40});
  ggml_tensor* convolved = ggml_ssm_conv(context, x, Random(kF32, {4, 40}));
  ggml_tensor* y = ggml_silu(context, convolved);
  EXPECT_EQ(Check(y), 1);
  EXPECT_EQ(Check({y, convolved}), 2);
  Reuse(y, x);
  EXPECT_EQ(Check(y), 2);
}

TEST_F(RecurrentTest, AppliesTheDeltaRule) {
  Check(DeltaNet(/*size=*/16, /*tokens=*/5, /*gates=*/1, /*snapshots=*/3));
  Check(DeltaNet(/*size=*/32, /*tokens=*/3, /*gates=*/32, /*snapshots=*/1));
  Check(DeltaNet(/*size=*/64, /*tokens=*/2, /*gates=*/1, /*snapshots=*/1));
  Check(DeltaNet(/*size=*/128, /*tokens=*/1, /*gates=*/1, /*snapshots=*/1));
  EXPECT_FALSE(Supports(DeltaNet(/*size=*/24, /*tokens=*/1, /*gates=*/1, /*snapshots=*/1)));
}

TEST_F(RecurrentTest, StoresTheStateStraightIntoItsCache) {
  constexpr int64_t kOutputs = 16 * 4 * 3 * 2, kStates = 16 * 16 * 4 * 2;
  ggml_tensor* both = DeltaNet(/*size=*/16, /*tokens=*/3, /*gates=*/1, /*snapshots=*/1);
  ggml_tensor* states = ggml_view_1d(context, both, kStates, kOutputs * sizeof(float));
  ggml_tensor* cache = ggml_cpy(context, states, Random(kF32, {kStates}));
  EXPECT_EQ(Check({cache, ggml_sqr(context, ggml_view_1d(context, both, kOutputs, 0))}), 2);
  ggml_tensor* halves = ggml_cast(context, states, GGML_TYPE_F16);
  EXPECT_EQ(Check({halves, ggml_sqr(context, ggml_view_1d(context, both, kOutputs, 0))}), 3);
  // A reader of more than the outputs needs the states in the node.
  Check({cache, ggml_sqr(context, ggml_view_1d(context, both, kOutputs + 64, 0))});
}

TEST_F(RecurrentTest, SolvesLowerTriangles) {
  ggml_tensor* a = Values(kF32, {9, 9, 2}, [](size_t i) {
    return i % 81 % 10 == 0 ? 2 : static_cast<float>(i % 7) / 10;
  });
  Check(ggml_solve_tri(context, a, Random(kF32, {21, 9, 2}), /*left=*/true, /*lower=*/true,
                       /*uni=*/false));
}

}  // namespace
}  // namespace halyard::ggml
