#include "tools/halyard/replay/compare.h"

#include <limits>
#include <vector>

#include "gtest/gtest.h"

namespace halyard::tools {
namespace {

template <typename T>
std::string Compare(const std::vector<T>& captured, const std::vector<T>& replayed,
                    const Tolerance& tolerance = {}) {
  return FindDifference(std::as_bytes(std::span(captured)), std::as_bytes(std::span(replayed)),
                        /*offset_bytes=*/64, tolerance)
      .value_or("");
}

TEST(CompareTest, TheFirstDifferenceIsShownAsBitsAndAsANumber) {
  EXPECT_EQ(Compare<float>({1, 2, 3}, {1, 2, 3}), "");
  EXPECT_EQ(Compare<float>({1, 2, 3}, {1, -2.5, 4}),
            "at byte 68: captured 0x40000000 (f32 2), replayed 0xc0200000 (f32 -2.5)");
  EXPECT_EQ(Compare<uint8_t>({0, 0, 0, 0, 1}, {0, 0, 0, 0, 2}, {.limit = 9}),
            "at byte 68: captured 0x01, replayed 0x02");
  EXPECT_NE(Compare<float>({0.0F}, {-0.0F}), "");
}

TEST(CompareTest, TheToleranceIsAbsoluteUpToOneAndRelativeAbove) {
  EXPECT_EQ(Compare<float>({0, 0.5, 1000}, {-0.009, 0.509, 1009}, {.limit = 0.01}), "");
  EXPECT_NE(Compare<float>({0.5}, {0.511}, {.limit = 0.01}), "");
  EXPECT_NE(Compare<float>({1000}, {1011}, {.limit = 0.01}), "");
}

TEST(CompareTest, NoToleranceHidesAnotherIntegerOrANan) {
  EXPECT_NE(Compare<int32_t>({49151}, {49150}, {.limit = 1}), "");
  EXPECT_NE(Compare<int32_t>({0}, {1}, {.limit = 1}), "");
  EXPECT_NE(Compare<int32_t>({-1}, {-2}, {.limit = 1}), "");
  EXPECT_NE(Compare<float>({1}, {std::numeric_limits<float>::quiet_NaN()}, {.limit = 1}), "");
}

TEST(CompareTest, EachTypeIsReadAsItsOwn) {
  // 1 and the next number up, which is 2^-10 further in f16 and 2^-7 in bf16.
  EXPECT_EQ(Compare<uint16_t>({0x3C00, 0}, {0x3C01, 1}, {0.001, FloatType::kF16}), "");
  EXPECT_NE(Compare<uint16_t>({0x3C00}, {0x3C01}, {0.0009, FloatType::kF16}), "");
  EXPECT_EQ(Compare<uint16_t>({0x3F80}, {0x3F81}, {0.008, FloatType::kBf16}), "");
  EXPECT_NE(Compare<uint16_t>({0x3F80}, {0x3F81}, {0.007, FloatType::kBf16}), "");
  EXPECT_EQ(Compare<double>({1}, {1 + 1e-12}, {2e-12, FloatType::kF64}), "");
  EXPECT_NE(Compare<double>({1}, {1 + 3e-12}, {2e-12, FloatType::kF64}), "");
}

TEST(CompareTest, OnlyTheTimestampItselfMatchesAnything) {
  EXPECT_EQ(Compare<uint64_t>({5, 6}, {kAnyTime, 6}), "");
  EXPECT_NE(Compare<uint64_t>({5, 6}, {kAnyTime, 7}), "");
}

}  // namespace
}  // namespace halyard::tools
