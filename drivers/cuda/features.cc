#include "drivers/cuda/features.h"

#include <vector>

#include "drivers/common/matrix_shapes.h"

namespace halyard::cuda {
namespace {

struct MatrixInstruction {
  uint32_t first_architecture;
  common::MatrixShapes shapes;
};

// The dense forms of `mma.sync` whose types `ElementType` has.
std::vector<MatrixShape> MatrixShapesOf(uint32_t architecture) {
  using enum ElementType;
  // In Volta's only form a warp computes four products at once. Later GPUs have faster forms.
  if (architecture == 70 || architecture == 72) {
    return {{8, 8, 4, kFloat16, kFloat16, kFloat32, kFloat32},
            {8, 8, 4, kFloat16, kFloat16, kFloat16, kFloat16}};
  }
  const MatrixInstruction instructions[] = {
      {75, {16, 8, 8, {kFloat16}, kFloat32}},
      {75, {16, 8, 8, {kFloat16}, kFloat16}},
      {80, {16, 8, 16, {kFloat16}, kFloat32}},
      {80, {16, 8, 16, {kFloat16}, kFloat16}},
      {80, {16, 8, 8, {kBFloat16}, kFloat32}},
      {80, {16, 8, 16, {kBFloat16}, kFloat32}},
      {80, {8, 8, 4, {kFloat64}, kFloat64}},
      {90, {16, 8, 4, {kFloat64}, kFloat64}},
      {90, {16, 8, 8, {kFloat64}, kFloat64}},
      {90, {16, 8, 16, {kFloat64}, kFloat64}},
      {75, {8, 8, 16, {kInt8, kUint8}, kInt32}},
      {80, {16, 8, 16, {kInt8, kUint8}, kInt32}},
      {80, {16, 8, 32, {kInt8, kUint8}, kInt32}},
      {89, {16, 8, 16, {kFloat8E4M3, kFloat8E5M2}, kFloat32}},
      {89, {16, 8, 16, {kFloat8E4M3, kFloat8E5M2}, kFloat16}},
      {89, {16, 8, 32, {kFloat8E4M3, kFloat8E5M2}, kFloat32}},
      {89, {16, 8, 32, {kFloat8E4M3, kFloat8E5M2}, kFloat16}},
  };
  std::vector<MatrixShape> shapes;
  for (const MatrixInstruction& instruction : instructions) {
    if (architecture >= instruction.first_architecture) instruction.shapes.AppendTo(shapes);
  }
  return shapes;
}

}  // namespace

Features FeaturesOf(uint32_t architecture) {
  return {.int8 = true,
          .int16 = true,
          .int64 = true,
          .float16 = architecture >= 53,
          .float64 = true,
          .bfloat16 = architecture >= 80,
          .float8 = architecture >= 89,
          .integer_dot_product = architecture >= 61,
          .min_subgroup_size = 32,
          .max_subgroup_size = 32,
          .subgroup_vote = true,
          .subgroup_ballot = true,
          .subgroup_shuffle = true,
          .subgroup_arithmetic = true,
          .matrix_shapes = MatrixShapesOf(architecture)};
}

}  // namespace halyard::cuda
