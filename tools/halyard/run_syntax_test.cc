#include "tools/halyard/run_syntax.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace halyard::tools {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

std::pair<std::string, std::string> Paths(std::string_view argument) {
  const auto transfer = std::get<Transfer>(ParseArgument(argument).value());
  return {transfer.input_path, transfer.output_path};
}

TEST(RunSyntaxTest, AnExtentHasOneToThreeCounts) {
  const Extent extent = ParseExtent("4,010").value();
  EXPECT_EQ(extent.x.value(), 4);
  EXPECT_EQ(extent.y.value(), 10);
  EXPECT_EQ(extent.z.value(), 1);
  for (const char* text : {"", "1,", ",1", "1,2,3,4", "-1", "1.5", "4x4", "18446744073709551616"}) {
    EXPECT_FALSE(ParseExtent(text).ok()) << text;
  }
}

TEST(RunSyntaxTest, AnArrayTypeIsItsDimensionsAndItsElement) {
  const ArrayType matrix = ParseArrayType("4x8xf16").value();
  EXPECT_EQ(matrix.descr, "'<f2'");
  EXPECT_THAT(matrix.shape, ElementsAre(4, 8));
  EXPECT_EQ(matrix.layout.size_bytes, 64);
  EXPECT_THAT(ParseArrayType("i64")->shape, IsEmpty());
  EXPECT_THAT(ParseArrayType("0x16xu8")->shape, ElementsAre(0, 16));
}

TEST(RunSyntaxTest, AMalformedOrOverflowingArrayTypeIsRefused) {
  for (const char* text : {"", "4", "4x", "xf32", "4xxf32", "-4xf32", "4xfloat",
                           "4294967296x4294967296xu8", "0x4611686018427387904xf32"}) {
    EXPECT_FALSE(ParseArrayType(text).ok()) << text;
  }
}

TEST(RunSyntaxTest, PathsMayHoldColonsAndSpaces) {
  EXPECT_THAT(Paths("in:12:30 a.npy"), Pair("12:30 a.npy", ""));
  EXPECT_THAT(Paths("out:12:30 b.npy:4xf32"), Pair("", "12:30 b.npy"));
  EXPECT_THAT(Paths("inout:a:b"), Pair("a", "b"));
  EXPECT_THAT(Paths("inout:12:30 a.npy:12:31 b.npy"), Pair("12:30 a.npy", "12:31 b.npy"));
}

TEST(RunSyntaxTest, PathsThatDivideInSeveralWaysAreRefused) {
  for (const char* text : {"inout:a:b:c", "inout:a.npy:b.npy:c.npy", "inout:a.npy:b.npy:4xf32"}) {
    EXPECT_THAT(ParseArgument(text).status().ToString(), HasSubstr("several ways")) << text;
  }
}

TEST(RunSyntaxTest, AnArgumentWithAMissingPartIsRefused) {
  for (const char* text :
       {"", "a.npy", "2.5", "in:", ":a", "out:b.npy", "out::4xf32", "out:b.npy:", "inout:a.npy",
        "inout:a.npy:", "inout::b.npy", "f32:", "null:", "bytes:"}) {
    EXPECT_FALSE(ParseArgument(text).ok()) << text;
  }
}

TEST(RunSyntaxTest, NullAndScalarsNameNoFile) {
  EXPECT_TRUE(std::holds_alternative<std::nullptr_t>(ParseArgument("null").value()));
  EXPECT_EQ(std::get<Scalar>(ParseArgument("f32:2.5").value()).bits(), 0x40200000);
}

TEST(RunSyntaxTest, AConstantHasAnIdOrANameAndItsBoolHasFourBytes) {
  const RunConstant number = ParseConstant("7=u16:64").value();
  EXPECT_EQ(std::get<uint32_t>(number.id_or_name), 7);
  EXPECT_EQ(number.value.size_bytes(), 2);
  const RunConstant flag = ParseConstant("kFlag=bool:true").value();
  EXPECT_EQ(std::get<std::string>(flag.id_or_name), "kFlag");
  EXPECT_EQ(flag.value.size_bytes(), 4);
  EXPECT_EQ(flag.value.bits(), 1);
  for (const char* text : {"", "0", "0=", "=u32:1", "0=64", "0=u32:", "0=in:a.npy", "0=u8:256",
                           "1x=u32:1", "4294967296=u32:1"}) {
    EXPECT_FALSE(ParseConstant(text).ok()) << text;
  }
}

TEST(RunSyntaxTest, AnArrayLengthHasASetABindingAndACount) {
  EXPECT_THAT(ParseArrayLength("1,2=3").value(), FieldsAre(1, 2, 3));
  for (const char* text : {"", "1=3", "1,=3", "1,2", "1,2,3=4", "1,2=-1", "1,2=4294967296"}) {
    EXPECT_FALSE(ParseArrayLength(text).ok()) << text;
  }
}

TEST(RunSyntaxTest, AGlobalsNameEndsAtTheFirstEqualsSign) {
  EXPECT_THAT(ParseSetGlobal("bias=lr=1.npy").value(),
              FieldsAre("bias", FieldsAre("lr=1.npy", "", ::testing::_)));
  EXPECT_THAT(ParseGetGlobal("bias=lr=1.npy:f32").value(),
              FieldsAre("bias", FieldsAre("", "lr=1.npy", ::testing::_)));
  for (const char* text : {"bias", "bias=", "=a.npy"}) EXPECT_FALSE(ParseSetGlobal(text).ok());
  EXPECT_FALSE(ParseGetGlobal("bias=b.npy").ok());
}

}  // namespace
}  // namespace halyard::tools
