#include "integrations/ggml/tests/op_test.h"

namespace halyard::ggml {
namespace {

class MatvecTest : public OpTest {
 protected:
  static constexpr ggml_type kF32 = GGML_TYPE_F32, kF16 = GGML_TYPE_F16, kQ4 = GGML_TYPE_Q4_0;

  ggml_tensor* Times(ggml_type type, int64_t rows, ggml_tensor* x) {
    return ggml_mul_mat(context, Random(type, {x->ne[0], rows}), x);
  }

  ggml_tensor* Biased(ggml_tensor* x) { return ggml_add(context, x, Random(kF32, {x->ne[0]})); }

  ggml_tensor* Normalized(ggml_tensor* x) {
    return ggml_mul(context, ggml_rms_norm(context, x, 0.1f), Random(kF32, {x->ne[0]}));
  }

  // A product takes one dispatch or two, which depends on the device.
  int DispatchesOfProduct(int64_t columns = 1) {
    return Check(Times(kQ4, 2, Random(kF32, {32, columns})), kQuantizing);
  }
};

TEST_F(MatvecTest, MultipliesEachFormatByOneColumnAndByMany) {
  for (const ggml_type type :
       {kF32, kF16, GGML_TYPE_BF16, kQ4, GGML_TYPE_Q4_1, GGML_TYPE_Q5_0, GGML_TYPE_Q5_1,
        GGML_TYPE_Q8_0, GGML_TYPE_Q2_K, GGML_TYPE_Q3_K, GGML_TYPE_Q4_K, GGML_TYPE_Q5_K,
        GGML_TYPE_Q6_K, GGML_TYPE_IQ4_NL, GGML_TYPE_IQ4_XS, GGML_TYPE_MXFP4}) {
    SCOPED_TRACE(ggml_type_name(type));
    const int64_t length = ggml_blck_size(type) == 256 ? 512 : 256 + 64 + 32;
    Check({Times(type, 19, Random(kF32, {length})), Times(type, 5, Random(kF32, {length, 4}))},
          kQuantizing);
  }
}

TEST_F(MatvecTest, DividesAnyRowsAndColumnsAmongWorkgroups) {
  Check(Times(kF32, 1, Random(kF32, {32})));
  Check(Times(kF32, 1101, Random(kF32, {32})));
  Check(Times(kF32, 35, Random(kF32, {64, 7})));
}

TEST_F(MatvecTest, TakesColumnsThatAreTooLongForWorkgroupMemory) {
  Check(Times(kF32, 3, Random(kF32, {15'040})));  // This one just fits where there are 64 KiB.
  Check(Times(kF32, 3, Random(kF32, {16'384})));
  Check(Times(kQ4, 3, Random(kF32, {49'152})), kQuantizing);
}

TEST_F(MatvecTest, TakesUnalignedRowsAndColumnsOfHalves) {
  Check(Times(kF32, 9, Random(kF32, {67})));
  Check(Times(kF16, 9, Random(kF16, {43, 2})));
}

TEST_F(MatvecTest, RepeatsPermutedMatricesAsAttentionDoes) {
  for (const int64_t columns : {1, 2}) {
    ggml_tensor* keys = ggml_permute(context, Random(kF32, {32, 2, 11, 2}), 0, 2, 1, 3);
    ggml_tensor* queries = ggml_permute(context, Random(kF32, {32, 4, columns, 2}), 0, 2, 1, 3);
    Check(ggml_mul_mat(context, keys, queries));
  }
}

TEST_F(MatvecTest, TakesSingleColumnsOfSeveralSequencesTogether) {
  Check(ggml_add(context, Times(kF32, 9, Random(kF32, {32, 1, 10, 2})), Random(kF32, {9, 1, 10})));
}

TEST_F(MatvecTest, ChoosesAnExpertForEachColumn) {
  for (const int64_t columns : {1, 3}) {
    Check(ggml_mul_mat_id(context, Random(kQ4, {64, 9, 5}), Random(kF32, {64, columns, 2}),
                          Indices(GGML_TYPE_I32, {3, 2}, 5)),
          kQuantizing);
  }
}

TEST_F(MatvecTest, DeclinesMatricesOfOtherFormats) {
  EXPECT_FALSE(Supports(Times(GGML_TYPE_TQ2_0, 2, Random(kF32, {256}))));
}

TEST_F(MatvecTest, FusesANormWithThreeProductsAndTheirBiases) {
  for (const int64_t columns : {1, 3}) {
    ggml_tensor* x = Normalized(Random(kF32, {96, columns}));
    EXPECT_EQ(
        Check({Biased(Times(kQ4, 40, x)), Times(kQ4, 7, x), Biased(Times(kQ4, 8, x))}, kQuantizing),
        DispatchesOfProduct(columns));
  }
}

TEST_F(MatvecTest, StagesOnceForProductsOfDifferentFormats) {
  ggml_tensor* x = Normalized(Random(kF32, {96, 2}));
  EXPECT_EQ(Check({Times(kQ4, 9, x), Times(GGML_TYPE_Q8_0, 7, x), Times(kQ4, 8, x)}, kQuantizing),
            3);
}

TEST_F(MatvecTest, FusesAGatedUnitAndAResidual) {
  for (const int64_t columns : {1, 2}) {
    const int fused = DispatchesOfProduct(columns);
    ggml_tensor* x = Normalized(Random(kF32, {64, columns}));
    ggml_tensor* gated = ggml_swiglu_split(context, Biased(Times(kF32, 37, x)), Times(kF32, 37, x));
    ggml_tensor* residual = Random(kF32, {37, columns});
    ggml_tensor* sum = ggml_add(context, residual, gated);
    Reuse(sum, residual);
    EXPECT_EQ(Check(sum), fused);
  }
}

TEST_F(MatvecTest, FusesTheBiasesAndTheGatedUnitOfExperts) {
  ggml_tensor* x = Random(kF32, {64, 1, 2});
  ggml_tensor* ids = Indices(GGML_TYPE_I32, {2, 2}, 4);
  const auto project = [&] {
    return ggml_add_id(context, ggml_mul_mat_id(context, Random(kF32, {64, 9, 4}), x, ids),
                       Random(kF32, {9, 4}), ids);
  };
  EXPECT_EQ(Check(ggml_swiglu_oai(context, project(), project(), 1.7f, 2)), DispatchesOfProduct());
}

TEST_F(MatvecTest, StoresWhatAnotherNodeUses) {
  const int fused = DispatchesOfProduct();
  ggml_tensor* x = Normalized(Random(kF32, {32}));
  EXPECT_GT(Check({Times(kF32, 8, x), x}), fused);
  ggml_tensor* product = Times(kF32, 8, Random(kF32, {32}));
  EXPECT_GT(Check({Biased(product), product}), fused);
  x = Random(kF32, {32});
  EXPECT_GT(Check(ggml_add(context, Times(kF32, 8, x), Times(kF32, 8, x))), fused);
}

TEST_F(MatvecTest, DoesNotFuseAResultThatOverwritesAMatrix) {
  const int fused = DispatchesOfProduct();
  ggml_tensor* product = Times(kF32, 40, Random(kF32, {32}));
  ggml_tensor* sum = Biased(product);
  Reuse(sum, product->src[0]);
  EXPECT_GT(Check(sum), fused);
}

// A GPU's workgroups read the column itself, so there the addition takes a dispatch of its own.
TEST_F(MatvecTest, LetsAFusedResultOverwriteOnlyAStagedColumn) {
  ggml_tensor* x = Random(kF32, {64});
  ggml_tensor* sum = Biased(Times(kF32, 64, x));
  Reuse(sum, x);
  EXPECT_EQ(Check(sum), 2);
}

}  // namespace
}  // namespace halyard::ggml
