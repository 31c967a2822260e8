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
    parameter 1: mutable descriptor, set 0, binding 0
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
      {"device_indirect_dispatch", &Capabilities::device_indirect_dispatch},
      {"cooperative_launch", &Capabilities::cooperative_launch},
      {"clusters", &Capabilities::clusters}};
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

TEST(DescribeTest, FeaturesAreShownWithMatrixShapesGroupedByTheirTypes) {
  using enum ElementType;
  const DeviceInfo device = {
      .subgroup_size = 32,
      .features = {
          .int8 = true,
          .min_subgroup_size = 32,
          .max_subgroup_size = 64,
          .subgroup_ballot = true,
          .matrix_shapes = {{16, 8, 4}, {8, 4, 32, kUint8, kInt8, kInt32, kInt64}, {16, 8, 16}}}};
  const DriverInfo drivers[] = {{.devices = {device}}};
  EXPECT_THAT(DevicesAsText(drivers), ::testing::HasSubstr(R"(
  subgroup size  32, or from 32 to 64
  features       int8, subgroup_ballot
  matrices       uint8 * int8 + int32 -> int64: 8x4x32
                 float16 * float16 + float32 -> float32: 16x8x4, 16x8x16
)"));
  const Json shown = Json::parse(DevicesAsJson(drivers))["drivers"][0]["devices"][0]["features"];
  EXPECT_EQ(shown["int8"], true);
  EXPECT_EQ(shown["int16"], false);
  EXPECT_EQ(shown["max_subgroup_size"], 64);
  EXPECT_EQ(shown["matrix_shapes"][1], Json::parse(R"(
    {"m": 8, "n": 4, "k": 32, "a": "uint8", "b": "int8", "c": "int32", "result": "int64"})"));
}

TEST(DescribeTest, BindingsArraysUncertainSizesAndProblemsAreShown) {
  constexpr auto kDescriptor = ParameterKind::kDescriptor;
  const KernelInfo kernel = {
      .name = "k",
      .parameters = {{.kind = kDescriptor, .binding = 2, .array_index = 1, .array_length = 3},
                     {.kind = kDescriptor, .set = 1, .array_length = 1, .array_is_unsized = true}},
      .sizes_depend_on_constants = true,
      .has_unknown_shared_memory = true};
  const ExecutableInfo variants[] = {
      {.target = "spirv",
       .reflected = true,
       .kernels = {kernel, {.name = "blur", .problem = "an image"}}}};
  EXPECT_EQ(VariantsAsText(variants), R"(spirv, 0 bytes
  kernel k
    sizes depend on constants; these are for the defaults
    shared memory 0 bytes, and more of unknown size
    parameter 0: descriptor, set 0, binding 2, element 1 of 3
    parameter 1: descriptor, set 1, binding 0, element 0 of an unsized array
  kernel blur
    problem: an image
)");
  const Json kernels = Json::parse(VariantsAsJson(variants))["variants"][0]["kernels"];
  EXPECT_EQ(kernels[0]["parameters"][0]["binding"], 2);
  EXPECT_EQ(kernels[0]["parameters"][0]["array_length"], 3);
  EXPECT_EQ(kernels[0]["parameters"][1]["array_is_unsized"], true);
  EXPECT_EQ(kernels[0]["sizes_depend_on_constants"], true);
  EXPECT_EQ(kernels[0]["problem"], nullptr);
  EXPECT_EQ(kernels[1]["problem"], "an image");
}

TEST(DescribeTest, AVariantThatWasNotReadSaysSo) {
  const ExecutableInfo variants[] = {{.target = "gfx942"}};
  EXPECT_THAT(VariantsAsText(variants), ::testing::HasSubstr("no driver of this build loads"));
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
