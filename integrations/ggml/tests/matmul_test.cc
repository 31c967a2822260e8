#include <cstddef>
#include <vector>

#include "integrations/ggml/tests/op_test.h"

namespace halyard::ggml {
namespace {

// Each product has more columns than the matrix-vector kernels take.
class MatmulTest : public OpTest {
 protected:
  static constexpr ggml_type kF32 = GGML_TYPE_F32, kF16 = GGML_TYPE_F16, kQ4 = GGML_TYPE_Q4_0;
  static constexpr double kHalves = 1e-6;

  ggml_tensor* Product(ggml_type type, const Shape& weights, const Shape& input) {
    return ggml_mul_mat(context, Random(type, weights), Random(kF32, input));
  }
};

TEST_F(MatmulTest, MultipliesEachFormat) {
  for (const ggml_type type : {kQ4, GGML_TYPE_Q4_1, GGML_TYPE_Q5_0, GGML_TYPE_Q5_1, GGML_TYPE_Q8_0,
                               GGML_TYPE_IQ4_NL, GGML_TYPE_MXFP4, GGML_TYPE_BF16}) {
    Check(Product(type, {160, 35}, {160, 11}), kQuantizing);
  }
  for (const ggml_type type : {GGML_TYPE_Q2_K, GGML_TYPE_Q3_K, GGML_TYPE_Q4_K, GGML_TYPE_Q5_K,
                               GGML_TYPE_Q6_K, GGML_TYPE_IQ4_XS}) {
    Check(Product(type, {768, 19}, {768, 9}), kQuantizing);
  }
  Check(Product(kF16, {136, 35}, {136, 11}), kHalves);
  Check(Product(kF32, {136, 35}, {136, 11}));
}

// On a GPU with few multiprocessors, as the simulators are, the last three have large tiles.
TEST_F(MatmulTest, CoversManyTiles) {
  Check(Product(kF32, {8, 70}, {8, 530}));
  Check(Product(kF16, {72, 130}, {72, 140}), kHalves);
  Check(Product(kQ4, {160, 130}, {160, 140}), kQuantizing);
  Check(Product(GGML_TYPE_Q8_0, {4096, 9}, {4096, 129}), kQuantizing);  // It is in two parts.
}

TEST_F(MatmulTest, TakesRowsOfAnyLength) {
  for (const int64_t depth : {1, 15, 129}) {
    Check(Product(kF32, {depth, 5}, {depth, 9}));
    Check(Product(kF16, {depth, 5}, {depth, 9}), kHalves);
    Check(Product(GGML_TYPE_BF16, {depth, 5}, {depth, 9}), kQuantizing);
  }
}

TEST_F(MatmulTest, RepeatsWeightsOverPermutedInputs) {
  ggml_tensor* weights = ggml_permute(context, Random(kF16, {24, 2, 7, 2}), 0, 2, 1, 3);
  for (const ggml_type type : {kF32, kF16}) {
    ggml_tensor* input = ggml_permute(context, Random(type, {24, 6, 9, 4}), 0, 2, 1, 3);
    Check(ggml_mul_mat(context, weights, input), kHalves);
  }
}

TEST_F(MatmulTest, KeepsInputsThatAreOutsideTheRangeOfHalves) {
  for (const float most : {1e-12f, 1e12f}) {
    ggml_tensor* input = Random(kF32, {256, 10}, -most, most);
    Check(ggml_mul_mat(context, Random(GGML_TYPE_Q4_K, {256, 8}), input), kQuantizing);
  }
}

TEST_F(MatmulTest, KeepsWeightsOfBFloat16ThatAreOutsideTheRangeOfHalves) {
  for (const float most : {1e-12f, 1e12f}) {
    ggml_tensor* weights = Random(GGML_TYPE_BF16, {32, 8}, -most, most);
    Check(ggml_mul_mat(context, weights, Random(kF32, {32, 9})), kQuantizing);
  }
}

TEST_F(MatmulTest, AddsABiasOrAResidualItself) {
  for (const int64_t depth : {64, 1056}) {  // A GPU cuts the deeper product in parts.
    const int alone = Check(Product(kQ4, {depth, 40}, {depth, 9}), kQuantizing);
    for (const Shape& shape : {Shape{40}, Shape{40, 9}}) {
      ggml_tensor* product = Product(kQ4, {depth, 40}, {depth, 9});
      ggml_tensor* addend = Random(kF32, shape, -9, 9);
      ggml_tensor* sum = ggml_add(context, product, addend);
      Reuse(sum, shape.size() == 2 ? addend : product->src[1]);
      EXPECT_EQ(Check(sum, kQuantizing), alone);
    }
  }
}

TEST_F(MatmulTest, LeavesAnAdditionThatItCannotAbsorb) {
  ggml_tensor* product = Product(kF32, {64, 40}, {64, 9});
  const int alone = Check(product);
  EXPECT_EQ(Check({product, ggml_add(context, product, Random(kF32, {40}))}), alone + 1);

  product = Product(kF32, {64, 40}, {64, 9});
  ggml_tensor* sum = ggml_add(context, product, Random(kF32, {40}));
  Reuse(sum, product->src[0]);
  EXPECT_EQ(Check(sum), alone + 1);
}

TEST_F(MatmulTest, PreparesASharedInputOnce) {
  ggml_tensor* input = Random(kF32, {256, 9});
  const auto by = [&](ggml_type type) {
    return ggml_mul_mat(context, Random(type, {256, 8}), input);
  };
  EXPECT_EQ(Check({by(GGML_TYPE_Q4_K), by(GGML_TYPE_Q6_K), by(kQ4)}, kQuantizing), 1 + 3);
}

TEST_F(MatmulTest, AddsTheBiasesOfSiblingsOnlyInPlace) {
  for (const bool is_in_place : {true, false}) {
    ggml_tensor* input = Random(kF32, {32, 9});
    std::vector<ggml_tensor*> sums;
    for (const int64_t rows : {24, 8}) {
      ggml_tensor* product = ggml_mul_mat(context, Random(kF32, {32, rows}), input);
      sums.push_back(ggml_add(context, product, Random(kF32, {rows})));
      if (is_in_place) Reuse(sums.back(), product);
    }
    EXPECT_EQ(Check(sums), is_in_place ? 1 + 2 : 1 + 2 + 2);
  }
}

TEST_F(MatmulTest, PreparesAnInputAgainIfItMustNotBeRounded) {
  ggml_tensor* input = Random(kF32, {256, 9});
  ggml_tensor* rounded = ggml_mul_mat(context, Random(GGML_TYPE_Q5_K, {256, 8}), input);
  ggml_tensor* precise = ggml_mul_mat(context, Random(GGML_TYPE_Q5_K, {256, 8}), input);
  precise->op_params[3] = GGML_PREC_F32;  // As `ggml_prec_set_src` does in later releases.
  EXPECT_EQ(Check({rounded, precise}, kQuantizing), 2 + 2);
}

TEST_F(MatmulTest, DeclinesAnInputThatIsTooLargeToPrepare) {
  const auto product = [&](int64_t columns) {
    return ggml_mul_mat(context, Random(kF16, {8, 2}),
                        ggml_new_tensor_2d(context, kF32, 8, columns));
  };
  EXPECT_TRUE(Supports(product(1 << 12)));
  EXPECT_FALSE(Supports(product(1 << 25)));
}

TEST_F(MatmulTest, SortsTokensByExpert) {
  for (const int64_t inputs : {1, 2}) {
    ggml_tensor* input = Random(kF32, {64, inputs, 90});
    ggml_tensor* ids = ggml_view_2d(context, Indices(GGML_TYPE_I32, {3, 90}, 3), 2, 90, 12, 4);
    // The last two experts get no token.
    const auto by = [&](ggml_type type) {
      return ggml_mul_mat_id(context, Random(type, {64, 33, 5}), input, ids);
    };
    EXPECT_EQ(Check({by(kQ4), by(GGML_TYPE_MXFP4)}, kQuantizing), 2 + 2);
    Check(by(kF16), kHalves);
  }
}

TEST_F(MatmulTest, GivesOneExpertManyTiles) {
  ggml_tensor* ids = Values(GGML_TYPE_I32, {1, 600}, [](size_t i) { return i % 9 == 0 ? 0 : 1; });
  Check(ggml_mul_mat_id(context, Random(kF32, {8, 3, 2}), Random(kF32, {8, 1, 600}), ids));
}

}  // namespace
}  // namespace halyard::ggml
