#include "integrations/ggml/tests/op_test.h"

namespace halyard::ggml {
namespace {

class CopyTest : public OpTest {
 protected:
  static constexpr ggml_type kF32 = GGML_TYPE_F32, kF16 = GGML_TYPE_F16;
};

TEST_F(CopyTest, ConvertsBetweenPlainTypes) {
  for (const ggml_type type : {kF32, kF16, GGML_TYPE_BF16, GGML_TYPE_I32}) {
    Check(ggml_cast(context, Random(kF32, {1100, 3}, -99, 99), type), kExact);
    Check(ggml_cast(context, Random(type, {7, 5, 2}, -99, 99), kF32), kExact);
  }
  Check(ggml_cast(context, Random(kF16, {7, 5}), GGML_TYPE_BF16), kExact);
}

TEST_F(CopyTest, TransposesAcrossTiles) {
  Check(ggml_cont(context, ggml_transpose(context, Random(kF32, {70, 45, 2}))), kExact);
  Check(ggml_cont(context, ggml_permute(context, Random(kF16, {3, 5, 7, 2}), 2, 0, 3, 1)), kExact);
}

TEST_F(CopyTest, KeepsTheOrderOfElementsBetweenAnyShapes) {
  ggml_tensor* from = ggml_transpose(context, Random(kF32, {6, 10}));
  Check(ggml_cpy(context, from, Random(kF32, {4, 15})), kExact);
  Check(ggml_cpy(context, from, ggml_transpose(context, Random(kF16, {4, 15}))), kExact);
}

TEST_F(CopyTest, MovesBlocksThatItCannotRead) {
  for (const ggml_type type : {GGML_TYPE_MXFP4, GGML_TYPE_TQ2_0}) {
    ggml_tensor* from = ggml_permute(context, Random(type, {256, 3, 2}), 0, 2, 1, 3);
    Check(ggml_cpy(context, from, Random(type, {256, 2, 3})), kExact);
  }
  ggml_tensor* table = Random(GGML_TYPE_TQ2_0, {256, 3});
  EXPECT_FALSE(Supports(ggml_get_rows(context, table, Indices(GGML_TYPE_I32, {2}, 3))));
}

TEST_F(CopyTest, GathersRowsOfEachFormat) {
  for (const ggml_type type :
       {kF32, kF16, GGML_TYPE_BF16, GGML_TYPE_Q4_0, GGML_TYPE_Q4_1, GGML_TYPE_Q5_0, GGML_TYPE_Q5_1,
        GGML_TYPE_Q8_0, GGML_TYPE_Q2_K, GGML_TYPE_Q3_K, GGML_TYPE_Q4_K, GGML_TYPE_Q5_K,
        GGML_TYPE_Q6_K, GGML_TYPE_IQ4_NL, GGML_TYPE_IQ4_XS, GGML_TYPE_MXFP4}) {
    Check(ggml_get_rows(context, Random(type, {512, 5, 2}), Indices(GGML_TYPE_I32, {3, 2}, 5)),
          1e-13);
  }
}

TEST_F(CopyTest, ScattersRowsIntoEachTypeOfCache) {
  for (const ggml_type type : {kF32, kF16, GGML_TYPE_BF16, GGML_TYPE_Q4_0, GGML_TYPE_Q4_1,
                               GGML_TYPE_Q5_0, GGML_TYPE_Q5_1, GGML_TYPE_Q8_0, GGML_TYPE_IQ4_NL}) {
    Check(ggml_set_rows(context, Random(type, {96, 9, 2}), Random(kF32, {96, 4, 2}),
                        Indices(GGML_TYPE_I64, {4}, 9)));
  }
  Check(ggml_set_rows(context, Random(kF16, {1, 2000}), Random(kF32, {1, 1500}),
                      Indices(GGML_TYPE_I32, {1500}, 2000)),
        kExact);
}

TEST_F(CopyTest, RepeatsRollsAndPads) {
  ggml_tensor* x = Random(kF32, {5, 4, 3, 2});
  Check({ggml_repeat_4d(context, x, 15, 4, 6, 2), ggml_roll(context, x, -2, 3, 1, -1),
         ggml_pad_ext(context, x, 1, 2, 0, 3, 2, 0, 1, 1),
         ggml_pad_ext_circular(context, x, 1, 2, 0, 3, 2, 0, 1, 1)},
        kExact);
}

TEST_F(CopyTest, JoinsAndReplacesParts) {
  ggml_tensor* x = Random(kF32, {5, 4, 3});
  ggml_tensor* part = Random(kF32, {2, 3});
  Check({ggml_concat(context, x, ggml_transpose(context, Random(kF32, {4, 2, 3})), 0),
         ggml_concat(context, x, Random(kF32, {5, 4, 1}), 2),
         ggml_set_2d(context, x, part, x->nb[2], x->nb[1] + sizeof(float))},
        kExact);
}

}  // namespace
}  // namespace halyard::ggml
