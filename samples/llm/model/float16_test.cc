#include "samples/llm/model/float16.h"

#include <cmath>
#include <cstdint>

#include "gtest/gtest.h"

namespace halyard::llm {
namespace {

constexpr uint16_t kInfinity = 0x7C00;

TEST(Float16Test, EveryFiniteValueHasItsDefinedMeaning) {
  for (uint16_t bits = 0; bits < kInfinity; ++bits) {
    const int exponent = bits >> 10;
    const auto fraction = static_cast<float>(bits & 0x3FF);
    const float value =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    ASSERT_EQ(FromFloat16(bits), value);
    ASSERT_EQ(FromFloat16(bits | 0x8000), -value);
    ASSERT_EQ(ToFloat16(value), bits);
    ASSERT_EQ(ToFloat16(-value), bits | 0x8000);
  }
}

TEST(Float16Test, RoundsToTheNearestAndTiesToEven) {
  for (uint16_t below = 0; below < kInfinity - 1; ++below) {
    const float tie = (FromFloat16(below) + FromFloat16(below + 1)) / 2;
    ASSERT_EQ(ToFloat16(std::nextafter(tie, 0.0f)), below);
    ASSERT_EQ(ToFloat16(tie), below + below % 2);
    ASSERT_EQ(ToFloat16(std::nextafter(tie, INFINITY)), below + 1);
  }
}

TEST(Float16Test, OnlyFiniteResultsFit) {
  EXPECT_TRUE(FitsFloat16(-65519));
  EXPECT_FALSE(FitsFloat16(65520));
  EXPECT_EQ(FromFloat16(kInfinity), INFINITY);
  EXPECT_TRUE(std::isnan(FromFloat16(kInfinity + 1)));
  EXPECT_FALSE(FitsFloat16(NAN));
}

}  // namespace
}  // namespace halyard::llm
