#include "tools/halyard/scalar_type.h"

#include <bit>
#include <cmath>
#include <string>

#include "absl/strings/str_format.h"
#include "gtest/gtest.h"

namespace halyard::tools {
namespace {

absl::StatusOr<Scalar> Parse(std::string_view type, std::string_view text) {
  return FindScalarType(type).value().parse(text);
}

uint64_t Bits(std::string_view type, std::string_view text) {
  const Scalar scalar = Parse(type, text).value();
  EXPECT_EQ(scalar.size_bytes(), FindScalarType(type)->size_bytes);
  return scalar.bits();
}

bool IsOutOfRange(std::string_view type, std::string_view text) {
  return absl::IsOutOfRange(Parse(type, text).status());
}

std::string Exactly(double value) { return absl::StrFormat("%.17g", value); }

TEST(ScalarTypeTest, EachTypeSaysWhetherItIsAnIntegerOrAFloat) {
  for (const char* type : {"f16", "bf16", "f32", "f64"}) {
    EXPECT_EQ(Parse(type, "1")->kind(), NumberKind::kFloat) << type;
  }
  for (const char* type : {"i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "bool"}) {
    EXPECT_EQ(Parse(type, "1")->kind(), NumberKind::kInteger) << type;
  }
}

TEST(ScalarTypeTest, IntegersReachBothEndsOfTheirRangeAndNoFurther) {
  const struct {
    const char *type, *below, *lowest, *highest, *above;
    uint64_t lowest_bits, highest_bits;
  } cases[] = {
      {"i8", "-129", "-128", "127", "128", 0x80, 0x7f},
      {"i16", "-32769", "-32768", "32767", "32768", 0x8000, 0x7fff},
      {"i32", "-2147483649", "-2147483648", "2147483647", "2147483648", 0x80000000, 0x7fffffff},
      {"i64", "-9223372036854775809", "-9223372036854775808", "9223372036854775807",
       "9223372036854775808", 0x8000000000000000, 0x7fffffffffffffff},
      {"u8", "-1", "0", "255", "256", 0, 0xff},
      {"u16", "-1", "0", "65535", "65536", 0, 0xffff},
      {"u32", "-1", "0", "4294967295", "4294967296", 0, 0xffffffff},
      {"u64", "-1", "0", "18446744073709551615", "18446744073709551616", 0, 0xffffffffffffffff},
  };
  for (const auto& range : cases) {
    SCOPED_TRACE(range.type);
    EXPECT_TRUE(IsOutOfRange(range.type, range.below));
    EXPECT_EQ(Bits(range.type, range.lowest), range.lowest_bits);
    EXPECT_EQ(Bits(range.type, range.highest), range.highest_bits);
    EXPECT_TRUE(IsOutOfRange(range.type, range.above));
  }
}

TEST(ScalarTypeTest, IntegersMayBeSignedOrHexadecimalButAreNeverOctal) {
  EXPECT_EQ(Bits("u32", "+5"), 5);
  EXPECT_EQ(Bits("u32", "0xDeadBeef"), 0xdeadbeef);
  EXPECT_EQ(Bits("i8", "-0x10"), 0xf0);
  EXPECT_EQ(Bits("u32", "010"), 10);
}

TEST(ScalarTypeTest, TextThatIsNotWhollyAValueIsRefused) {
  for (const char* type : {"i32", "u64", "f16", "bf16", "f32", "f64", "bool"}) {
    for (const char* text : {"", "-", "--1", "+-1", " 1", "1 ", "1,5", "1f", "0x", "one"}) {
      EXPECT_TRUE(absl::IsInvalidArgument(Parse(type, text).status())) << type << ":" << text;
    }
  }
  EXPECT_FALSE(Parse("i32", "1.5").ok());
  EXPECT_FALSE(Parse("bool", "2").ok());
}

TEST(ScalarTypeTest, RealsKeepSignedZerosSubnormalsInfinitiesAndNans) {
  EXPECT_EQ(Bits("f32", "-0"), 0x80000000);
  EXPECT_EQ(Bits("f32", "1e-45"), 1);
  EXPECT_EQ(Bits("f64", "-inf"), 0xfff0000000000000);
  EXPECT_EQ(Bits("f16", "-0"), 0x8000);
  EXPECT_EQ(Bits("f16", "-inf"), 0xfc00);
  EXPECT_EQ(Bits("f16", "nan"), 0x7e00);
  EXPECT_EQ(Bits("bf16", "inf"), 0x7f80);
  EXPECT_EQ(Bits("bf16", "nan"), 0x7fc0);
}

TEST(ScalarTypeTest, RealsThatWouldBecomeInfiniteOrZeroAreRefused) {
  EXPECT_EQ(Bits("f16", "65519"), 0x7bff);
  EXPECT_TRUE(IsOutOfRange("f16", "65520"));
  EXPECT_TRUE(IsOutOfRange("f16", "1e300"));
  EXPECT_TRUE(IsOutOfRange("f16", "1e-8"));
  EXPECT_TRUE(IsOutOfRange("bf16", "-3.4e38"));
  EXPECT_TRUE(IsOutOfRange("f32", "3.5e38"));
  EXPECT_TRUE(IsOutOfRange("f32", "1e-46"));
  EXPECT_TRUE(IsOutOfRange("f64", "1e309"));
}

// Every positive finite value, and the ties between neighbours.
void ExpectRoundsToNearestEven(std::string_view type, uint32_t infinity,
                               double (*decode)(uint32_t bits)) {
  for (uint32_t bits = 1; bits < infinity; ++bits) {
    ASSERT_EQ(Bits(type, Exactly(decode(bits))), bits);
    if (bits + 1 == infinity) break;
    const double tie = (decode(bits) + decode(bits + 1)) / 2;
    ASSERT_EQ(Bits(type, Exactly(tie)), bits + bits % 2);
  }
}

TEST(ScalarTypeTest, F16RoundsToNearestEven) {
  ExpectRoundsToNearestEven("f16", 0x7c00, [](uint32_t bits) {
    const int exponent = static_cast<int>(bits >> 10);
    return exponent == 0 ? std::ldexp(bits, -24) : std::ldexp(1024 + bits % 1024, exponent - 25);
  });
}

TEST(ScalarTypeTest, Bf16RoundsToNearestEven) {
  ExpectRoundsToNearestEven("bf16", 0x7f80,
                            [](uint32_t bits) { return double{std::bit_cast<float>(bits << 16)}; });
}

}  // namespace
}  // namespace halyard::tools
