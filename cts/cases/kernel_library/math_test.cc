// The maths of <halyard/kernel.h>.

#include <cstdint>
#include <string>
#include <vector>

#include "cts/cases/kernel_library/fixture.h"
#include "cts/cases/kernel_library/math_promises.h"

namespace halyard::cts::library {
namespace {

class KernelMathTest : public LibraryTest {
 protected:
  void ExpectPromisesKept(const char* kernel, const Launch& launch,
                          const MathAllowances& allowances) {
    const MathArguments arguments = MakeMathArguments(500, NoteSeed());
    const auto count = static_cast<uint32_t>(arguments.xs.size());
    const Buffer to = MakeRoom<float>(kMathColumns * count);
    Must(queue_.Dispatch(FindKernel(kernel), launch,
                         {to, Make(arguments.xs), Make(arguments.ys), count}));
    EXPECT_EQ(FindBrokenPromises(arguments, Read<float>(to), allowances), "");
  }
};

TEST_F(KernelMathTest, FunctionsKeepTheirStatedErrorsAndSpecialValues) {
  const bool is_vulkan = device_.info().driver == "vulkan";
  const bool is_host = device_.info().kind == DeviceKind::kCpu;
  ExpectPromisesKept("evaluate", {.workgroup_size = {64}},
                     {.flushes_subnormals = is_vulkan, .fma_rounds_twice = is_vulkan || is_host});
}

TEST_F(KernelMathTest, FunctionsKeepThemInTheVectorizedLoopsOfAStridedKernel) {
  if (device_.info().driver != "cpu") GTEST_SKIP() << "only the CPU vectorizes a kernel's loops";
  ExpectPromisesKept("evaluate_strided", {}, {.fma_rounds_twice = true, .loses_zero_signs = true});
}

TEST_F(KernelMathTest, IntegersCompareByTheirOwnSignedness) {
  const Buffer to = MakeRoom<int64_t>(6);
  Must(queue_.Dispatch(FindKernel("compare_integers"), {}, {to, int32_t{-7}, int32_t{1 << 30}}));
  EXPECT_EQ(Read<int64_t>(to),
            std::vector<int64_t>({-7, 1 << 30, 1 << 30, 0xffff'fff9, 7, int64_t{7} << 30}));
}

}  // namespace
}  // namespace halyard::cts::library
