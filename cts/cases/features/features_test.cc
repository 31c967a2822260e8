// `DeviceInfo::features`, and the `KernelOptions` that every driver takes.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cts/support/fixture.h"
#include "cts_subgroup_kernels.h"

namespace halyard::cts {
namespace {

using FeaturesTest = DeviceTest;
using SubgroupTest = DeviceTest;

// Returns the sizes in the device's range that the kernels of `executable` can be given. An AMD
// code object has only the one that it was compiled for, which by default is the device's usual
// one.
Words UsableSubgroupSizes(const DeviceInfo& device, const Executable& executable) {
  if (executable.info().target.starts_with("gfx")) return {device.subgroup_size};
  Words sizes;
  for (uint32_t size = device.features.min_subgroup_size; size <= device.features.max_subgroup_size;
       size *= 2) {
    sizes.push_back(size);
  }
  return sizes;
}

bool Stores(const Features& features, ElementType type) {
  switch (type) {
    case ElementType::kInt8:
    case ElementType::kUint8:
      return features.int8;
    case ElementType::kInt16:
    case ElementType::kUint16:
      return features.int16;
    case ElementType::kInt64:
    case ElementType::kUint64:
      return features.int64;
    case ElementType::kFloat8E4M3:
    case ElementType::kFloat8E5M2:
      return features.float8;
    case ElementType::kBFloat16:
      return features.bfloat16;
    case ElementType::kFloat16:
      return features.float16;
    case ElementType::kFloat64:
      return features.float64;
    case ElementType::kInt32:
    case ElementType::kUint32:
    case ElementType::kFloat32:
      return true;
  }
  return false;
}

TEST_F(FeaturesTest, RangeOfSubgroupSizesHasTheUsualOneAndFitsAWorkgroup) {
  const DeviceInfo& info = device_.info();
  EXPECT_TRUE(std::has_single_bit(info.features.min_subgroup_size));
  EXPECT_TRUE(std::has_single_bit(info.features.max_subgroup_size));
  EXPECT_LE(info.features.min_subgroup_size, info.subgroup_size);
  EXPECT_GE(info.features.max_subgroup_size, info.subgroup_size);
  EXPECT_LE(info.features.max_subgroup_size, info.limits.max_workgroup_invocations);
}

TEST_F(FeaturesTest, MatrixShapesAreDistinctAndOfTypesThatTheDeviceHas) {
  const Features& features = device_.info().features;
  if (features.matrix_shapes.empty()) GTEST_SKIP() << "no matrix shapes";
  for (const MatrixShape& shape : features.matrix_shapes) {
    EXPECT_EQ(std::ranges::count(features.matrix_shapes, shape), 1);
    EXPECT_GT(shape.m * shape.n * shape.k, 0U);
    for (const ElementType type : {shape.a, shape.b, shape.c, shape.result}) {
      EXPECT_TRUE(Stores(features, type)) << static_cast<int>(type);
    }
  }
}

TEST_F(FeaturesTest, DeviceThatTakesAKernelOfNarrowAndWideIntegersDeclaresThem) {
  Find("echo_scalars");
  EXPECT_TRUE(device_.info().features.int8);
  EXPECT_TRUE(device_.info().features.int16);
  EXPECT_TRUE(device_.info().features.int64);
}

TEST_F(FeaturesTest, SubgroupSizeIsTakenOnlyIfTheDeviceAndTheCodeHaveIt) {
  const Features& features = device_.info().features;
  const Words usable = UsableSubgroupSizes(device_.info(), Program());
  for (uint32_t size = 1; size != 0; size *= 2) {
    const absl::StatusOr<Kernel> kernel = Program().FindKernel("mix", {.subgroup_size = size});
    if (std::ranges::count(usable, size) != 0) {
      Must(kernel);
    } else if (size >= features.min_subgroup_size && size <= features.max_subgroup_size) {
      ExpectError(kernel, kUnimplemented, {"mix", "code object fixes", std::to_string(size)});
    } else {
      ExpectError(kernel, kUnimplemented, {"subgroups of " + std::to_string(size)});
    }
  }
}

TEST_F(FeaturesTest, SubgroupSizeThatIsNoPowerOfTwoIsRefused) {
  for (const uint32_t size : {3U, 48U, UINT32_MAX}) {
    ExpectError(Program().FindKernel("mix", {.subgroup_size = size}), kInvalidArgument,
                {std::to_string(size)});
  }
}

TEST_F(FeaturesTest, LengthOfAnArrayThatTheKernelLacksIsRefused) {
  ExpectError(Program().FindKernel("mix", {.array_lengths = {{2, 5, 3}}}), kInvalidArgument,
              {"mix", "set 2", "binding 5"});
}

TEST_F(SubgroupTest, KernelGetsTheSubgroupSizeThatWasAskedForOrElseTheUsualOne) {
  const DeviceInfo& info = device_.info();
  if (!info.features.subgroup_ballot && info.features.max_subgroup_size > 1) {
    GTEST_SKIP() << "no subgroup_ballot";
  }
  const Executable executable = Must(device_.LoadExecutable(cts_subgroup_kernels()));
  Words sizes = UsableSubgroupSizes(info, executable);
  sizes.push_back(0);
  for (const uint32_t asked : sizes) {
    SCOPED_TRACE(asked);
    const uint32_t size = asked != 0 ? asked : info.subgroup_size;
    // With two subgroups, a larger size would show as well as a smaller one.
    const uint32_t invocations = std::min(2 * size, info.limits.max_workgroup_invocations);
    const Kernel kernel = Must(executable.FindKernel("count_lanes", {.subgroup_size = asked}));
    const Buffer to = MakeWords(Words(invocations));
    Must(queue_.Dispatch(kernel, {.workgroup_size = {invocations}}, {to}));
    ExpectWords(to, Words(invocations, size));
  }
}

TEST_F(SubgroupTest, ShuffleBringsTheValueOfAnotherLane) {
  const uint32_t size = device_.info().subgroup_size;
  if (!device_.info().features.subgroup_shuffle || size < 2) GTEST_SKIP() << "no subgroup_shuffle";
  const Executable executable = Must(device_.LoadExecutable(cts_subgroup_kernels()));
  const Buffer to = MakeWords(Words(size_t{2} * size));
  Must(
      queue_.Dispatch(Must(executable.FindKernel("swap_lanes")), {.workgroup_size = {size}}, {to}));
  Words pairs(size_t{2} * size);
  Must(queue_.Download(std::as_writable_bytes(std::span(pairs)), to));
  // Which invocation has which lane is up to the device.
  Words by_lane(size);
  for (size_t i = 0; i < pairs.size(); i += 2) by_lane.at(pairs[i]) = pairs[i + 1];
  for (uint32_t lane = 0; lane < size; ++lane) EXPECT_EQ(by_lane[lane], 3 * (lane ^ 1));
}

}  // namespace
}  // namespace halyard::cts
