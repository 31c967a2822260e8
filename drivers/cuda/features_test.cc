#include "drivers/cuda/features.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>

namespace halyard::cuda {
namespace {

// Returns the first architecture whose features satisfy `has`, or 0.
uint32_t FirstWith(auto has) {
  for (const uint32_t architecture : {50, 52, 53, 60, 61, 70, 75, 80, 86, 89, 90, 100, 120}) {
    if (has(FeaturesOf(architecture))) return architecture;
  }
  return 0;
}

uint32_t FirstWithShape(const MatrixShape& shape) {
  return FirstWith([&shape](const Features& features) {
    return std::ranges::count(features.matrix_shapes, shape) != 0;
  });
}

TEST(CudaFeaturesTest, TypesArriveWithTheArchitecturesThatHaveTheirInstructions) {
  EXPECT_EQ(FirstWith([](const Features& has) { return has.float16; }), 53);
  EXPECT_EQ(FirstWith([](const Features& has) { return has.integer_dot_product; }), 61);
  EXPECT_EQ(FirstWith([](const Features& has) { return has.bfloat16; }), 80);
  EXPECT_EQ(FirstWith([](const Features& has) { return has.float8; }), 89);
}

TEST(CudaFeaturesTest, MatrixShapesAreThoseOfMmaSync) {
  using enum ElementType;
  EXPECT_EQ(FirstWith([](const Features& has) { return !has.matrix_shapes.empty(); }), 70);
  EXPECT_EQ(FirstWithShape({16, 8, 8, kFloat16, kFloat16, kFloat32, kFloat32}), 75);
  EXPECT_EQ(FirstWithShape({8, 8, 16, kUint8, kInt8, kInt32, kInt32}), 75);
  EXPECT_EQ(FirstWithShape({16, 8, 16, kBFloat16, kBFloat16, kFloat32, kFloat32}), 80);
  EXPECT_EQ(FirstWithShape({16, 8, 32, kFloat8E5M2, kFloat8E4M3, kFloat32, kFloat32}), 89);
  EXPECT_EQ(FirstWithShape({16, 8, 16, kFloat64, kFloat64, kFloat64, kFloat64}), 90);
  // Only `wmma` has this one.
  EXPECT_EQ(FirstWithShape({16, 16, 16, kFloat16, kFloat16, kFloat32, kFloat32}), 0);
}

}  // namespace
}  // namespace halyard::cuda
