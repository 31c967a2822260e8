#include "drivers/amd/features.h"

#include <cstdint>
#include <string_view>
#include <vector>

#include "drivers/common/matrix_shapes.h"

namespace halyard::amd {
namespace {

// The groups of processors that have the same features, as bits.
enum Family : uint32_t {
  kUnknown = 0,
  kVega = 1 << 0,
  kVega20 = 1 << 1,
  kCdna1 = 1 << 2,
  kCdna2 = 1 << 3,
  kCdna3 = 1 << 4,
  kCdna4 = 1 << 5,
  kRdna1 = 1 << 6,
  kRdna2 = 1 << 7,
  kRdna3 = 1 << 8,
  kRdna4 = 1 << 9,
};

constexpr uint32_t kCdna = kCdna1 | kCdna2 | kCdna3 | kCdna4;
constexpr uint32_t kRdna = kRdna1 | kRdna2 | kRdna3 | kRdna4;
// CDNA 3 has 8-bit floats too, but with other exponent biases than those of `ElementType`.
constexpr uint32_t kWithFloat8 = kCdna4 | kRdna4;

Family FamilyOf(std::string_view target) {
  struct Prefix {
    std::string_view text;
    Family family;
  };
  // The first match counts. Two chips of RDNA 1 already have the dot products of RDNA 2.
  constexpr Prefix kPrefixes[] = {
      {"gfx906", kVega20}, {"gfx908", kCdna1}, {"gfx90a", kCdna2},  {"gfx90", kVega},
      {"gfx94", kCdna3},   {"gfx950", kCdna4}, {"gfx1011", kRdna2}, {"gfx1012", kRdna2},
      {"gfx101", kRdna1},  {"gfx103", kRdna2}, {"gfx110", kRdna3},  {"gfx115", kRdna3},
      {"gfx120", kRdna4},
  };
  for (const auto& [text, family] : kPrefixes) {
    if (target.starts_with(text)) return family;
  }
  return kUnknown;
}

struct MatrixInstruction {
  uint32_t families;
  common::MatrixShapes shapes;
};

// The dense MFMA instructions that compute one block, and the dense WMMA instructions.
std::vector<MatrixShape> MatrixShapesOf(Family family) {
  using enum ElementType;
  constexpr uint32_t kFromCdna2 = kCdna2 | kCdna3 | kCdna4;
  constexpr uint32_t kWithWmma = kRdna3 | kRdna4;
  const MatrixInstruction instructions[] = {
      {kCdna, {16, 16, 16, {kFloat16}, kFloat32}},
      {kCdna, {32, 32, 8, {kFloat16}, kFloat32}},
      {kCdna4, {16, 16, 32, {kFloat16}, kFloat32}},
      {kCdna4, {32, 32, 16, {kFloat16}, kFloat32}},
      {kCdna1 | kCdna2, {16, 16, 8, {kBFloat16}, kFloat32}},
      {kCdna1 | kCdna2, {32, 32, 4, {kBFloat16}, kFloat32}},
      {kFromCdna2, {16, 16, 16, {kBFloat16}, kFloat32}},
      {kFromCdna2, {32, 32, 8, {kBFloat16}, kFloat32}},
      {kCdna4, {16, 16, 32, {kBFloat16}, kFloat32}},
      {kCdna4, {32, 32, 16, {kBFloat16}, kFloat32}},
      {kCdna, {16, 16, 4, {kFloat32}, kFloat32}},
      {kCdna, {32, 32, 2, {kFloat32}, kFloat32}},
      {kFromCdna2, {16, 16, 4, {kFloat64}, kFloat64}},
      {kCdna1 | kCdna2, {16, 16, 16, {kInt8}, kInt32}},
      {kCdna1 | kCdna2, {32, 32, 8, {kInt8}, kInt32}},
      {kCdna3 | kCdna4, {16, 16, 32, {kInt8}, kInt32}},
      {kCdna3 | kCdna4, {32, 32, 16, {kInt8}, kInt32}},
      {kCdna4, {16, 16, 64, {kInt8}, kInt32}},
      {kCdna4, {32, 32, 32, {kInt8}, kInt32}},
      {kCdna4, {16, 16, 32, {kFloat8E4M3, kFloat8E5M2}, kFloat32}},
      {kCdna4, {32, 32, 16, {kFloat8E4M3, kFloat8E5M2}, kFloat32}},
      {kCdna4, {16, 16, 128, {kFloat8E4M3, kFloat8E5M2}, kFloat32}},
      {kCdna4, {32, 32, 64, {kFloat8E4M3, kFloat8E5M2}, kFloat32}},
      {kWithWmma, {16, 16, 16, {kFloat16}, kFloat32}},
      {kWithWmma, {16, 16, 16, {kFloat16}, kFloat16}},
      {kWithWmma, {16, 16, 16, {kBFloat16}, kFloat32}},
      {kWithWmma, {16, 16, 16, {kBFloat16}, kBFloat16}},
      {kWithWmma, {16, 16, 16, {kInt8, kUint8}, kInt32}},
      {kRdna4, {16, 16, 16, {kFloat8E4M3, kFloat8E5M2}, kFloat32}},
  };
  std::vector<MatrixShape> shapes;
  for (const MatrixInstruction& instruction : instructions) {
    if ((instruction.families & family) != 0) instruction.shapes.AppendTo(shapes);
  }
  return shapes;
}

}  // namespace

Features FeaturesOf(std::span<const std::string> targets) {
  const Family family = targets.empty() ? kUnknown : FamilyOf(targets.front());
  const auto is_among = [family](uint32_t families) { return (family & families) != 0; };
  Features features = {.int8 = true,
                       .int16 = true,
                       .int64 = true,
                       .float16 = true,
                       .float64 = true,
                       .bfloat16 = is_among(kCdna | kRdna3 | kRdna4),
                       .float8 = is_among(kWithFloat8),
                       .integer_dot_product = is_among(~(kVega | kRdna1)),
                       .subgroup_vote = true,
                       .subgroup_ballot = true,
                       .subgroup_shuffle = true,
                       .subgroup_arithmetic = true,
                       .matrix_shapes = MatrixShapesOf(family)};
  if (family != kUnknown) {
    features.min_subgroup_size = is_among(kRdna) ? 32 : 64;
    features.max_subgroup_size = 64;
  }
  return features;
}

}  // namespace halyard::amd
