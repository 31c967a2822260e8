#include <cmath>

#include "integrations/ggml/tests/op_test.h"

namespace halyard::ggml {
namespace {

constexpr ggml_type kF32 = GGML_TYPE_F32;

using ReductionsTest = OpTest;

TEST_F(ReductionsTest, NormalizesShortAndLongRows) {
  for (const Shape& shape : {Shape{1, 3}, Shape{33, 19, 2}, Shape{2100, 2}}) {
    ggml_tensor* x = Random(kF32, shape, -1, 3);
    Check({ggml_rms_norm(context, x, 1e-5f), ggml_norm(context, x, 1e-5f),
           ggml_l2_norm(context, x, 1e-5f), ggml_l2_norm(context, x, 100)});
  }
  Check(ggml_group_norm(context, Random(kF32, {5, 7, 6, 2}), 3, 1e-5f));
  EXPECT_FALSE(Supports(ggml_group_norm(context, Random(kF32, {5, 7, 6}), 4, 1e-5f)));
}

TEST_F(ReductionsTest, FusesANormWithTheOpsAroundIt) {
  ggml_tensor* weight = Random(kF32, {300});
  ggml_tensor* sum = ggml_add(context, Random(kF32, {300, 3}), Random(kF32, {300, 3}));
  ggml_tensor* norm = ggml_norm(context, sum, 1e-5f);
  ggml_tensor* y = ggml_add(context, ggml_mul(context, norm, weight), Random(kF32, {300}));
  EXPECT_EQ(Check({y, sum}), 1);
  EXPECT_EQ(Check({y, norm}), 3);
  Reuse(y, sum);
  EXPECT_EQ(Check(y), 1);
  EXPECT_EQ(Check(ggml_scale(context, ggml_rms_norm(context, weight, 1e-5f), 3)), 1);
}

TEST_F(ReductionsTest, DoesNotFuseANormWhoseResultCoversOtherRows) {
  ggml_tensor* whole = Random(kF32, {64, 4});
  ggml_tensor* x = ggml_view_2d(context, whole, 64, 3, whole->nb[1], 0);
  ggml_tensor* y = ggml_mul(context, ggml_rms_norm(context, x, 1e-5f), Random(kF32, {64}));
  Reuse(y, whole, whole->nb[1]);
  EXPECT_EQ(Check(y), 2);
}

TEST_F(ReductionsTest, SoftmaxHasMasksSlopesAndSinks) {
  for (const int64_t length : {19, 600}) {
    ggml_tensor* mask = Values(GGML_TYPE_F16, {length, 3, 2}, [](size_t i) {
      return i % 5 == 0 ? -INFINITY : static_cast<float>(i % 7);
    });
    ggml_tensor* y =
        ggml_soft_max_ext(context, Random(kF32, {length, 2, 6}, -9, 9), mask, -0.5f, 8);
    ggml_soft_max_add_sinks(y, Random(kF32, {6}, 0, 9));
    Check(y);
    // Lavapipe once loaded from the null address of the missing sinks.
    Check(ggml_soft_max(context, Random(kF32, {length, 3})));
  }
}

TEST_F(ReductionsTest, SharesALongRowAmongWorkgroups) {
  // The whole first segment is masked.
  ggml_tensor* mask = Values(kF32, {17001}, [](size_t i) { return i < 9000 ? -INFINITY : 0; });
  ggml_tensor* x = Random(kF32, {17001}, 0, 9);
  ggml_tensor* y = ggml_soft_max_ext(context, x, mask, 1, 0);
  ggml_soft_max_add_sinks(y, Random(kF32, {1}, 15, 16));
  EXPECT_EQ(Check(y), 2);
  EXPECT_EQ(Check({ggml_mean(context, x), ggml_cumsum(context, x)}), 4);
}

TEST_F(ReductionsTest, SumsRowsAndWholeTensors) {
  ggml_tensor* x = ggml_permute(context, Random(kF32, {35, 2, 3}, 0, 1), 0, 2, 1, 3);
  Check({ggml_sum_rows(context, x), ggml_mean(context, x), ggml_sum(context, x),
         ggml_cumsum(context, Random(kF32, {600, 2}))});
}

TEST_F(ReductionsTest, PoolsWindowsThatCrossTheEdges) {
  ggml_tensor* x = Random(kF32, {11, 7, 2});
  for (const ggml_op_pool op : {GGML_OP_POOL_AVG, GGML_OP_POOL_MAX}) {
    Check({ggml_pool_1d(context, x, op, 3, 2, 1), ggml_pool_2d(context, x, op, 3, 2, 2, 1, 2, 1)});
  }
}

}  // namespace
}  // namespace halyard::ggml
