#include "drivers/vulkan/spirv_sizes.h"

#include <array>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace halyard::vulkan {
namespace {

using SpirvWords = std::vector<uint32_t>;
using DeclaredSize = std::optional<std::array<uint32_t, 3>>;

// A module whose function 1 is the kernel "k". Each instruction is an opcode and its operands.
SpirvWords ModuleWith(std::vector<SpirvWords> instructions) {
  instructions.insert(instructions.begin(), {/*OpEntryPoint*/ 15, /*GLCompute*/ 5, 1, 'k'});
  SpirvWords words = {kSpirvMagic, 0x10500, 0, 100, 0};
  for (SpirvWords& instruction : instructions) {
    instruction.front() |= instruction.size() << 16;
    words.insert(words.end(), instruction.begin(), instruction.end());
  }
  return words;
}

DeclaredSize SizeIn(const SpirvWords& module) {
  const std::span<const std::byte> image = std::as_bytes(std::span(module));
  const std::vector<KernelInfo> kernels = ReadSpirvSizes({&image, 1});
  EXPECT_EQ(kernels.at(0).name, "k");
  return kernels.at(0).workgroup_size;
}

SpirvWords LocalSize(uint32_t x) {
  return {/*OpExecutionMode*/ 16, 1,
          /*LocalSize*/ 17,       x, 2, 1};
}

// The size is the specialization constant `spec_id`, which is 64 by default, along x and z.
SpirvWords ModuleWithBuiltIn(uint32_t spec_id) {
  return ModuleWith({LocalSize(1),
                     {/*OpDecorate*/ 71, 10, /*SpecId*/ 1, spec_id},
                     {71, 12, /*BuiltIn*/ 11, /*WorkgroupSize*/ 25},
                     {/*OpSpecConstant*/ 50, 2, 10, 64},
                     {/*OpConstant*/ 43, 2, 11, 3},
                     {/*OpSpecConstantComposite*/ 51, 3, 12, 10, 11, 10}});
}

TEST(SpirvSizesTest, SizeIsReadInEachOfItsFormsAndInEitherByteOrder) {
  SpirvWords literal = ModuleWith({LocalSize(8)});
  EXPECT_EQ(SizeIn(literal), DeclaredSize({8, 2, 1}));
  for (uint32_t& word : literal) word = __builtin_bswap32(word);
  EXPECT_EQ(SizeIn(literal), DeclaredSize({8, 2, 1}));
  EXPECT_EQ(SizeIn(ModuleWith({{/*OpExecutionModeId*/ 331, 1, /*LocalSizeId*/ 38, 10, 11, 11},
                               {43, 2, 10, 32},
                               {43, 2, 11, 1}})),
            DeclaredSize({32, 1, 1}));
  EXPECT_EQ(SizeIn(ModuleWithBuiltIn(0)), DeclaredSize({64, 3, 64}));
}

TEST(SpirvSizesTest, SizeThatComesFromTheLaunchIsNoDeclaration) {
  EXPECT_EQ(SizeIn(ModuleWithBuiltIn(2040)), std::nullopt);
}

TEST(SpirvSizesTest, ModuleThatIsCutOffOrHasAWrongWordGainsAtMostOneKernel) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  for (int round = 0; round < 2000; ++round) {
    SpirvWords module = ModuleWithBuiltIn(0);
    module[random() % module.size()] = random() % 2 == 0 ? random() : random() % 4 << 16 | 15;
    const auto image = std::as_bytes(std::span(module)).first(random() % (4 * module.size()));
    EXPECT_LE(ReadSpirvSizes({&image, 1}).size(), 2U);
  }
}

}  // namespace
}  // namespace halyard::vulkan
