#include <vector>

#include "integrations/ggml/tests/op_test.h"

namespace halyard::ggml {
namespace {

constexpr ggml_type kF32 = GGML_TYPE_F32;

class ElementwiseTest : public OpTest {
 protected:
  struct Mixture {
    ggml_tensor* experts;
    ggml_tensor* weighted;
    ggml_tensor* sum;
  };

  // The weighted sum of three experts for five tokens, as llama.cpp builds it.
  Mixture MakeMixture() {
    ggml_tensor* experts = Random(kF32, {70, 3, 5});
    ggml_tensor* weighted = ggml_mul(context, experts, Random(kF32, {1, 3, 5}));
    const auto term = [&](size_t j) {
      return ggml_view_2d(context, weighted, 70, 5, weighted->nb[2], j * weighted->nb[1]);
    };
    return {experts, weighted, ggml_add(context, ggml_add(context, term(0), term(1)), term(2))};
  }
};

TEST_F(ElementwiseTest, BroadcastsAndRepeatsAlongEachAxis) {
  for (const Shape& shape : {Shape{36, 4, 6, 2}, Shape{36}, Shape{1, 4, 6}, Shape{1},
                             Shape{9, 2, 3}, Shape{36, 1, 6}, Shape{1, 1, 1, 2}}) {
    ggml_tensor* a = Random(kF32, {36, 4, 6, 2});
    ggml_tensor* b = Random(kF32, shape, 1, 2);
    Check({ggml_add(context, a, b), ggml_sub(context, a, b), ggml_mul(context, a, b),
           ggml_div(context, a, b)});
  }
}

TEST_F(ElementwiseTest, TakesAnyStridesAndTypesOfFloats) {
  for (const ggml_type type : {kF32, GGML_TYPE_F16, GGML_TYPE_BF16}) {
    ggml_tensor* whole = Random(type, {41, 6});
    ggml_tensor* odd = ggml_view_2d(context, whole, 37, 5, whole->nb[1], whole->nb[0]);
    Check(ggml_add(context, odd, ggml_transpose(context, Random(type, {5, 37}))), kExact);
    Check(ggml_mul(context, Random(type, {1, 1, 50}), Random(kF32, {1, 1, 50})), kExact);
  }
  Check(ggml_add_inplace(context, Random(kF32, {17000}), Random(kF32, {17000})), kExact);
  EXPECT_FALSE(Supports(ggml_add(context, Random(GGML_TYPE_Q8_0, {32}), Random(kF32, {32}))));
}

TEST_F(ElementwiseTest, ComputesEachFunctionOfOneElement) {
  for (const float range : {0.05f, 6.0f}) {
    ggml_tensor* x = Random(kF32, {67, 3}, -range, range);
    ggml_tensor* positive = Random(kF32, {67, 3}, range / 100, range);
    std::vector<ggml_tensor*> results = {ggml_xielu(context, x, 0.8f, 0.7f, 0.5f, -1e-6f),
                                         ggml_sqr(context, x),
                                         ggml_sin(context, x),
                                         ggml_cos(context, x),
                                         ggml_sqrt(context, positive),
                                         ggml_log(context, positive),
                                         ggml_scale_bias(context, x, 3, 1),
                                         ggml_leaky_relu(context, x, 0.1f, /*inplace=*/false),
                                         ggml_clamp(context, Random(kF32, {67}), -0.3f, 0.6f)};
    for (int op = 0; op < GGML_UNARY_OP_COUNT; ++op) {
      if (op == GGML_UNARY_OP_XIELU) continue;
      results.push_back(ggml_unary(context, x, static_cast<ggml_unary_op>(op)));
    }
    Check(results, 1e-6);  // The host takes GELU from a table of halves.
  }
}

TEST_F(ElementwiseTest, GatesInEachForm) {
  ggml_tensor* x = Random(kF32, {74, 3}, -9, 9);
  ggml_tensor* up = Random(kF32, {74, 3}, -9, 9);
  Check(ggml_swiglu_oai(context, x, up, 1.7f, 7));
  for (const ggml_glu_op op : {GGML_GLU_OP_REGLU, GGML_GLU_OP_GEGLU, GGML_GLU_OP_SWIGLU,
                               GGML_GLU_OP_GEGLU_ERF, GGML_GLU_OP_GEGLU_QUICK}) {
    Check({ggml_glu(context, x, op, /*swapped=*/false), ggml_glu(context, x, op, /*swapped=*/true),
           ggml_glu_split(context, x, up, op)},
          1e-6);
  }
}

TEST_F(ElementwiseTest, KnowsThePlaceOfEachElement) {
  ggml_tensor* x = Random(kF32, {21, 21, 2});
  Check({ggml_tri(context, x, GGML_TRI_TYPE_LOWER), ggml_tri(context, x, GGML_TRI_TYPE_LOWER_DIAG),
         ggml_tri(context, x, GGML_TRI_TYPE_UPPER), ggml_tri(context, x, GGML_TRI_TYPE_UPPER_DIAG),
         ggml_diag_mask_inf(context, x, 3), ggml_diag_mask_zero(context, x, 0),
         ggml_diag(context, Random(kF32, {21, 1, 2})), ggml_fill(context, x, 2.5f),
         ggml_arange(context, 1, 700, 0.5f)},
        kExact);
}

TEST_F(ElementwiseTest, AddsTheRowThatEachIdNames) {
  ggml_tensor* order = Indices(GGML_TYPE_I32, {6, 4}, 6);
  ggml_tensor* ids = ggml_view_2d(context, order, 2, 4, order->nb[1], 0);
  Check(ggml_add_id(context, Random(kF32, {33, 2, 4}), Random(kF32, {33, 6}), ids), kExact);
}

TEST_F(ElementwiseTest, FusesAFunctionWithTheProductOfItsResult) {
  ggml_tensor* x = Random(kF32, {40, 3});
  ggml_tensor* gate = ggml_sigmoid(context, x);
  ggml_tensor* product = ggml_mul(context, Random(kF32, {40, 3}), gate);
  EXPECT_EQ(Check(product), 1);
  EXPECT_EQ(Check({product, gate}), 2);

  ggml_tensor* whole = Random(kF32, {40, 4});
  gate = ggml_silu(context, ggml_view_2d(context, whole, 40, 3, whole->nb[1], 0));
  product = ggml_mul(context, gate, x);
  Reuse(product, whole, 64);
  EXPECT_EQ(Check(product), 2);
}

TEST_F(ElementwiseTest, FusesTheSumOfExperts) {
  const Mixture mixture = MakeMixture();
  EXPECT_EQ(Check(mixture.sum), 1);
  EXPECT_EQ(Check(ggml_add(context, mixture.sum, Random(kF32, {70, 5}))), 1);
  EXPECT_EQ(Check({mixture.sum, ggml_sqr(context, mixture.weighted)}), 3);
  Reuse(mixture.sum, mixture.experts);
  EXPECT_EQ(Check(mixture.sum), 2);
}

}  // namespace
}  // namespace halyard::ggml
