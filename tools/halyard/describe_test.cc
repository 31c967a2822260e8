#include "tools/halyard/describe.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tools/common/json.h"

namespace halyard::tools {
namespace {

TEST(DescribeTest, NamesFromAFileStayText) {
  const std::string name = "größe\"\n\x1b[2J\xc2\x9b\xff";
  const ExecutableInfo variants[] = {
      {.target = "spirv", .size_bytes = 8, .reflected = true, .globals = {{name, 4}}}};
  EXPECT_EQ(VariantsAsText(variants),
            "spirv, 8 bytes\n  global größe\"\\x0a\\x1b[2J\\xc2\\x9b\xff: 4 bytes\n");
  EXPECT_EQ(Json::parse(VariantsAsJson(variants))["variants"][0]["globals"][0]["name"],
            "größe\"\n\x1b[2J\u009b\ufffd");
}

TEST(DescribeTest, AVariantThatWasNotReadSaysSo) {
  const ExecutableInfo variants[] = {{.target = "gfx942"}};
  EXPECT_THAT(VariantsAsText(variants), ::testing::HasSubstr("no driver of this build reads"));
}

TEST(DescribeTest, ADriverWithoutDevicesIsStillListed) {
  const DriverInfo drivers[] = {{"one", absl::UnavailableError("no library")}, {"two"}};
  EXPECT_EQ(DevicesAsText(drivers), "one  unavailable: no library\ntwo  no devices\n");
  EXPECT_EQ(Json::parse(DevicesAsJson(drivers)), Json::parse(R"({"drivers": [
    {"name": "one", "available": false, "reason": "no library", "devices": []},
    {"name": "two", "available": true, "reason": null, "devices": []}]})"));
}

}  // namespace
}  // namespace halyard::tools
