// The maths of <halyard/kernel.h>.

#include <cstdint>
#include <string>
#include <vector>

#include "cts/cases/kernel_library/fixture.h"
#include "cts/cases/kernel_library/math_promises.h"

namespace halyard::cts::library {
namespace {

using KernelMathTest = LibraryTest;

TEST_F(KernelMathTest, FunctionsKeepTheirStatedErrorsAndSpecialValues) {
  const std::string& driver = device_.info().driver;
  const MathArguments arguments = MakeMathArguments(500, NoteSeed());
  const auto count = static_cast<uint32_t>(arguments.xs.size());
  const Buffer to = MakeRoom<float>(kMathColumns * count);
  // A CPU runs the vectorized loops only with a step of 1.
  Must(queue_.Dispatch(FindKernel("evaluate"), {.workgroup_size = {driver == "cpu" ? 1 : 64}},
                       {to, Make(arguments.xs), Make(arguments.ys), count}));
  const MathAllowances allowances = {.flushes_subnormals = driver == "vulkan",
                                     .fma_rounds_twice = driver == "vulkan" || driver == "cpu"};
  EXPECT_EQ(FindBrokenPromises(arguments, Read<float>(to), allowances), "");
}

TEST_F(KernelMathTest, IntegersCompareByTheirOwnSignedness) {
  const Buffer to = MakeRoom<int64_t>(6);
  Must(queue_.Dispatch(FindKernel("compare_integers"), {}, {to, int32_t{-7}, int32_t{1 << 30}}));
  EXPECT_EQ(Read<int64_t>(to),
            std::vector<int64_t>({-7, 1 << 30, 1 << 30, 0xffff'fff9, 7, int64_t{7} << 30}));
}

}  // namespace
}  // namespace halyard::cts::library
