#include "drivers/amd/features.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "drivers/amd/code_object.h"

namespace halyard::amd {
namespace {

using enum ElementType;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::Pair;

Features Of(const std::string& target) { return FeaturesOf(std::vector{target}); }

std::pair<uint32_t, uint32_t> WaveSizes(const std::string& target) {
  const Features features = Of(target);
  return {features.min_subgroup_size, features.max_subgroup_size};
}

TEST(FeaturesTest, OnlyRdnaHasBothWaveSizes) {
  for (const char* target : {"gfx900", "gfx90a:sramecc+:xnack-", "gfx90c", "gfx942", "gfx950"}) {
    EXPECT_THAT(WaveSizes(target), Pair(64, 64)) << target;
  }
  for (const char* target : {"gfx1010:xnack-", "gfx1030", "gfx1100", "gfx1151", "gfx1201"}) {
    EXPECT_THAT(WaveSizes(target), Pair(32, 64)) << target;
  }
}

TEST(FeaturesTest, DotProductsAreMissingFromSomeChipsOfAGeneration) {
  for (const char* target : {"gfx900", "gfx909", "gfx90c", "gfx1010", "gfx1013"}) {
    EXPECT_FALSE(Of(target).integer_dot_product) << target;
  }
  for (const char* target : {"gfx906", "gfx908", "gfx1011", "gfx1012", "gfx1036", "gfx1200"}) {
    EXPECT_TRUE(Of(target).integer_dot_product) << target;
  }
}

TEST(FeaturesTest, MatrixShapesComeAndGoWithTheGenerations) {
  const MatrixShape halves = {16, 16, 16, kFloat16, kFloat16, kFloat32, kFloat32};
  const MatrixShape doubles = {16, 16, 4, kFloat64, kFloat64, kFloat64, kFloat64};
  const MatrixShape bytes = {16, 16, 16, kInt8, kInt8, kInt32, kInt32};
  const MatrixShape mixed_bytes = {16, 16, 16, kUint8, kInt8, kInt32, kInt32};
  EXPECT_THAT(Of("gfx906").matrix_shapes, IsEmpty());
  EXPECT_THAT(Of("gfx1030").matrix_shapes, IsEmpty());
  EXPECT_THAT(Of("gfx908").matrix_shapes, AllOf(Contains(halves), Not(Contains(doubles))));
  EXPECT_THAT(Of("gfx90a").matrix_shapes,
              AllOf(Contains(doubles), Contains(bytes), Not(Contains(mixed_bytes))));
  EXPECT_THAT(Of("gfx942").matrix_shapes, AllOf(Contains(halves), Not(Contains(bytes))));
  EXPECT_THAT(Of("gfx1100").matrix_shapes,
              AllOf(Contains(halves), Contains(mixed_bytes), Not(Contains(doubles))));
}

TEST(FeaturesTest, TheEightBitFloatsOfCdna3AreNotTheStandardOnes) {
  const MatrixShape shape = {16, 16, 32, kFloat8E4M3, kFloat8E5M2, kFloat32, kFloat32};
  EXPECT_FALSE(Of("gfx942").float8);
  EXPECT_THAT(Of("gfx942").matrix_shapes, Not(Contains(shape)));
  EXPECT_TRUE(Of("gfx950").float8);
  EXPECT_THAT(Of("gfx950").matrix_shapes, Contains(shape));
}

TEST(FeaturesTest, AnUnknownProcessorClaimsOnlyWhatAllHave) {
  for (const Features& features : {Of("gfx1250"), Of("gfx803"), FeaturesOf({})}) {
    EXPECT_TRUE(features.int64);
    EXPECT_FALSE(features.integer_dot_product);
    EXPECT_THAT(features.matrix_shapes, IsEmpty());
  }
}

TEST(FeaturesTest, AnotherWaveSizeIsRefusedWithTheCompilersFlag) {
  const KernelAbi abi = {.symbol = "k.kd", .wave_size = 64};
  EXPECT_TRUE(CheckWaveSize(abi, {}).ok());
  EXPECT_TRUE(CheckWaveSize(abi, {.subgroup_size = 64}).ok());
  EXPECT_THAT(CheckWaveSize(abi, {.subgroup_size = 32}).ToString(),
              AllOf(HasSubstr("UNIMPLEMENTED"), HasSubstr("-mno-wavefrontsize64")));
}

}  // namespace
}  // namespace halyard::amd
