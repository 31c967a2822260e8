#include "tools/halyard/describe.h"

#include <iterator>
#include <string>
#include <utility>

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

TEST(DescribeTest, KindsOfNumbersAndMutabilityAreShownWhereTheyAreKnown) {
  const KernelInfo kernel = {
      .name = "k",
      .parameters = {{.kind = ParameterKind::kPointer, .mutability = Mutability::kConst},
                     {.kind = ParameterKind::kDescriptor, .mutability = Mutability::kMutable},
                     {.kind = ParameterKind::kPointer},
                     {.size_bytes = 2, .number_kind = NumberKind::kFloat},
                     {.size_bytes = 12}},
      .constants = {{.id = 7, .size_bytes = 4, .number_kind = NumberKind::kInteger}}};
  const ExecutableInfo variants[] = {{.target = "spirv",
                                      .reflected = true,
                                      .kernels = {kernel},
                                      .globals = {{"table", 8, /*constant=*/true}, {"sum", 4}}}};
  EXPECT_EQ(VariantsAsText(variants), R"(spirv, 0 bytes
  kernel k
    parameter 0: const pointer
    parameter 1: mutable descriptor
    parameter 2: pointer
    parameter 3: 2-byte float
    parameter 4: 12-byte value
    constant 7: 4-byte integer
  global table: 8 bytes, constant
  global sum: 4 bytes
)");

  const Json variant = Json::parse(VariantsAsJson(variants))["variants"][0];
  const auto column = [](const Json& items, const char* key) {
    Json values;
    for (const Json& item : items) values.push_back(item.at(key));
    return values.dump();
  };
  const Json& described = variant["kernels"][0];
  EXPECT_EQ(column(described["parameters"], "mutability"), R"(["const","mutable",null,null,null])");
  EXPECT_EQ(column(described["parameters"], "number_kind"), R"([null,null,null,"float",null])");
  EXPECT_EQ(column(described["constants"], "number_kind"), R"(["integer"])");
  EXPECT_EQ(column(variant["globals"], "constant"), "[true,false]");
}

TEST(DescribeTest, EachCapabilityIsShownUnderItsOwnNameInTextAndJson) {
  const std::pair<std::string, bool Capabilities::*> members[] = {
      {"globals", &Capabilities::globals},
      {"timestamps", &Capabilities::timestamps},
      {"host_import", &Capabilities::host_import},
      {"device_import", &Capabilities::device_import},
      {"native_stream", &Capabilities::native_stream},
      {"device_indirect_dispatch", &Capabilities::device_indirect_dispatch}};
  static_assert(std::size(members) * sizeof(bool) == sizeof(Capabilities));
  for (const auto& [name, member] : members) {
    DeviceInfo device;
    device.capabilities.*member = true;
    const DriverInfo drivers[] = {{.devices = {device}}};
    EXPECT_THAT(DevicesAsText(drivers), ::testing::EndsWith("  capabilities   " + name + "\n"));
    const Json shown = Json::parse(DevicesAsJson(drivers))["drivers"][0]["devices"][0];
    for (const auto& other : members) {
      EXPECT_EQ(shown["capabilities"].at(other.first), other.first == name) << other.first;
    }
  }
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
