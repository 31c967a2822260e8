#include <cmath>

#include "integrations/ggml/tests/op_test.h"

namespace halyard::ggml {
namespace {

constexpr ggml_type kF32 = GGML_TYPE_F32;

class SortingTest : public OpTest {
 protected:
  // No two elements of a row are equal, and about half are negative.
  ggml_tensor* Distinct(const Shape& shape, float step = 1) {
    return Values(kF32, shape,
                  [&](size_t i) { return (static_cast<float>(i * 7919 % 20011) - 10000) * step; });
  }

  // TOP_K has no order, so this sorts the values that it names.
  ggml_tensor* SortedTop(ggml_tensor* row, int count) {
    const auto gather = [&](ggml_tensor* x, ggml_tensor* columns) {
      ggml_tensor* column = ggml_reshape_2d(context, x, 1, x->ne[0]);
      return ggml_reshape_1d(context, ggml_get_rows(context, column, columns), count);
    };
    ggml_tensor* top = gather(row, ggml_top_k(context, row, count));
    return gather(top, ggml_argsort(context, top, GGML_SORT_ORDER_ASC));
  }

  // Returns the scores of each token's best experts, and sets `ids`.
  ggml_tensor* Choose(ggml_tensor* scores, int count = 3) {
    ids = ggml_argsort_top_k(context, scores, count);
    ggml_tensor* column = ggml_reshape_3d(context, scores, 1, scores->ne[0], scores->ne[1]);
    return ggml_reshape_2d(context, ggml_get_rows(context, column, ids), count, scores->ne[1]);
  }

  ggml_tensor* Normalize(ggml_tensor* weights, float min_sum) {
    return ggml_div(context, weights,
                    ggml_clamp(context, ggml_sum_rows(context, weights), min_sum, INFINITY));
  }

  // Checks the weights and the ids, and returns the dispatches before the one that copies the ids.
  int CheckRouter(ggml_tensor* weights) { return Check({weights, ggml_cont(context, ids)}) - 1; }

  ggml_tensor* ids = nullptr;
};

TEST_F(SortingTest, SortsShortRowsTogetherAndMergesLongOnes) {
  for (const Shape& shape : {Shape{1, 2}, Shape{13, 5, 2}, Shape{200}}) {
    ggml_tensor* x = Distinct(shape);
    Check({ggml_argsort(context, x, GGML_SORT_ORDER_ASC),
           ggml_argsort(context, x, GGML_SORT_ORDER_DESC)},
          kExact);
  }
  EXPECT_EQ(Check(ggml_argsort(context, Distinct({4100}), GGML_SORT_ORDER_DESC), kExact), 3);
}

TEST_F(SortingTest, DeclinesRowsWhoseKeysWouldFillTheMemory) {
  ggml_tensor* x = ggml_new_tensor_2d(context, kF32, 1 << 18, 1 << 12);
  EXPECT_FALSE(Supports(ggml_argsort(context, x, GGML_SORT_ORDER_ASC)));
  EXPECT_TRUE(Supports(ggml_argmax(context, x)));
}

TEST_F(SortingTest, FindsTheGreatestElements) {
  Check(ggml_argmax(context, Distinct({37, 20})), kExact);
  // The last segment has fewer elements than are wanted.
  Check(SortedTop(Distinct({2 * 8192 + 2}), 3), kExact);
  Check(SortedTop(Distinct({2100}), 130), kExact);
}

TEST_F(SortingTest, FusesEachKindOfRouter) {
  ggml_tensor* logits = Distinct({37, 18}, 3e-4f);
  EXPECT_EQ(CheckRouter(Choose(ggml_soft_max(context, logits))), 1);
  EXPECT_EQ(CheckRouter(ggml_soft_max(context, Choose(logits, 16))), 1);
  for (const float min_sum : {6e-5f, 0.9f}) {
    ggml_tensor* weights = Normalize(Choose(ggml_soft_max(context, logits)), min_sum);
    EXPECT_EQ(CheckRouter(ggml_scale(context, weights, 2.5f)), 1);
  }
}

TEST_F(SortingTest, RouterStoresWhatOthersReadAndAvoidsItsLogits) {
  ggml_tensor* logits = Distinct({37, 18}, 3e-4f);
  ggml_tensor* probabilities = ggml_soft_max(context, logits);
  ggml_tensor* weights = Choose(probabilities);
  EXPECT_EQ(Check({weights, probabilities}), 2);
  EXPECT_EQ(Check({weights, ids->src[0]}), 3);
  Reuse(weights->src[0], logits);
  EXPECT_EQ(CheckRouter(weights), 1);
}

}  // namespace
}  // namespace halyard::ggml
