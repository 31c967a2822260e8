#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "integrations/ggml/tests/op_test.h"

namespace halyard::ggml {
namespace {

struct Case {
  int64_t key_size = 64;
  int64_t value_size = key_size;
  int64_t cache_heads = 1;
  int64_t group_size = 3;
  int64_t tokens = 1;
  int64_t positions = 70;
  int64_t sequences = 1;
  int64_t mask_heads = 1;  // With 0 there is no mask.
  ggml_type key_type = GGML_TYPE_F16;
  ggml_type value_type = key_type;
  float max_bias = 0;
  float cap = 0;
  bool has_sinks = false;
  // The cache is NaN or infinite at the positions that no token sees.
  std::function<bool(int64_t token, int64_t position)> sees = [](auto, auto) { return true; };
  float mask_slope = 0;  // The mask rises by this much from one position to the next.
};

class AttentionTest : public OpTest {
 protected:
  // As in llama.cpp, the heads of one position lie together.
  ggml_tensor* Cache(const Case& c, ggml_type type, int64_t size) {
    ggml_tensor* all = Values(type, {size, c.cache_heads, c.positions, c.sequences}, [&](size_t i) {
      const auto position = static_cast<int64_t>(i / size / c.cache_heads % c.positions);
      for (int64_t token = 0; token < c.tokens; ++token) {
        if (c.sees(token, position)) return Noise(i + type);
      }
      return i % 2 == 0 ? NAN : -INFINITY;
    });
    return ggml_permute(context, all, 0, 2, 1, 3);
  }

  ggml_tensor* Attend(const Case& c) {
    const int64_t heads = c.cache_heads * c.group_size;
    ggml_tensor* q = Random(GGML_TYPE_F32, {c.key_size, heads, c.tokens, c.sequences}, -4, 4);
    ggml_tensor* mask = nullptr;
    if (c.mask_heads > 0) {
      mask = Values(GGML_TYPE_F16, {c.positions, c.tokens, c.mask_heads}, [&](size_t i) {
        const auto position = static_cast<int64_t>(i % c.positions);
        if (!c.sees(static_cast<int64_t>(i / c.positions % c.tokens), position)) return -INFINITY;
        return Noise(i) + c.mask_slope * static_cast<float>(position);
      });
    }
    ggml_tensor* node =
        ggml_flash_attn_ext(context, ggml_permute(context, q, 0, 2, 1, 3),
                            Cache(c, c.key_type, c.key_size), Cache(c, c.value_type, c.value_size),
                            mask, 1 / std::sqrt(static_cast<float>(c.key_size)), c.max_bias, c.cap);
    if (c.has_sinks) ggml_flash_attn_ext_add_sinks(node, Random(GGML_TYPE_F32, {heads}, 0, 8));
    return node;
  }

  // One token takes the kernels for decoding, and five those for prompts. The host sums in halves.
  void CheckFewAndManyRows(Case c) {
    for (const int64_t tokens : {1, 5}) {
      c.tokens = tokens;
      Check(Attend(c), kHalfSums);
    }
  }

  static constexpr double kHalfSums = 2e-5;

 private:
  static float Noise(size_t i) { return static_cast<float>(std::sin(i * i % 9973)); }
};

TEST_F(AttentionTest, TakesHeadsOfAnySize) {
  CheckFewAndManyRows({.key_size = 40, .cache_heads = 2});
  CheckFewAndManyRows({.key_size = 72, .value_size = 128});
  CheckFewAndManyRows({.key_size = 576, .value_size = 328, .positions = 9});
}

TEST_F(AttentionTest, CrossesTilesOfRowsAndOfPositions) {
  const auto causal = [](int64_t token, int64_t position) { return position < 245 + token; };
  Check(Attend({.group_size = 7, .tokens = 15, .positions = 264, .sees = causal}), kHalfSums);
  CheckFewAndManyRows({.positions = 259, .mask_heads = 0});
  // These are more workgroups than a GPU has compute units.
  Check(Attend({.key_size = 40, .cache_heads = 12, .positions = 11, .sequences = 12}), kHalfSums);
}

TEST_F(AttentionTest, BroadcastsTheMaskAndAppliesSlopesCapsAndSinks) {
  CheckFewAndManyRows({.cache_heads = 2, .sequences = 2, .mask_heads = 2, .max_bias = 8});
  CheckFewAndManyRows({.cap = 1.5f, .has_sinks = true});
}

TEST_F(AttentionTest, FollowsScoresThatKeepRising) {
  CheckFewAndManyRows({.positions = 264, .mask_slope = 0.25f});
  CheckFewAndManyRows({.key_size = 136, .positions = 72, .mask_slope = 2});
}

TEST_F(AttentionTest, IgnoresStalePositionsAndGivesZerosToRowsThatSeeNothing) {
  const auto sees = [](int64_t token, int64_t position) {
    return token != 2 && position >= 260 && position % 5 != 0 && position < 290 + token;
  };
  CheckFewAndManyRows({.positions = 512, .sees = sees});
  Check(Attend({.sees = [](auto, auto) { return false; }}), kExact);
}

TEST_F(AttentionTest, SplitsALongCache) {
  const auto sees = [](int64_t token, int64_t position) {
    return token != 1 && (position < 30 || position > 590);
  };
  CheckFewAndManyRows({.positions = 620, .has_sinks = true, .sees = sees});
  Check(Attend({.tokens = 2, .positions = 620, .sees = sees}), kHalfSums);
  // Even one worker splits a cache of this length.
  const auto ends = [](int64_t, int64_t position) { return position % 65000 < 80; };
  EXPECT_EQ(Check(Attend({.key_size = 8, .positions = 65600, .sees = ends}), kHalfSums), 2);
}

TEST_F(AttentionTest, ReadsEachFormatOfCache) {
  ggml_type last = GGML_TYPE_F16;
  for (const ggml_type type :
       {GGML_TYPE_F32, GGML_TYPE_BF16, GGML_TYPE_Q4_0, GGML_TYPE_Q4_1, GGML_TYPE_Q5_0,
        GGML_TYPE_Q5_1, GGML_TYPE_Q8_0, GGML_TYPE_IQ4_NL, GGML_TYPE_F16}) {
    Check(Attend({.positions = 20, .key_type = type, .value_type = last}), kQuantizing);
    last = type;
  }
  Check(Attend({.tokens = 5, .key_type = GGML_TYPE_F32}), kRounding);
  // A GPU first expands the cache for this many rows.
  Check(Attend({.cache_heads = 2, .tokens = 11, .sequences = 2, .key_type = GGML_TYPE_Q8_0}),
        kQuantizing);
}

TEST_F(AttentionTest, DeclinesWhatItCannotRead) {
  EXPECT_TRUE(Supports(Attend({})));
  EXPECT_FALSE(Supports(Attend({.key_size = 68})));
  EXPECT_FALSE(Supports(Attend({.value_size = 584})));
  EXPECT_FALSE(Supports(Attend({.key_type = GGML_TYPE_MXFP4})));
}

}  // namespace
}  // namespace halyard::ggml
