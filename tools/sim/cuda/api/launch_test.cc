// The rules of modules and launches.

#include <string>

#include "tools/sim/cuda/testing/fixture.h"

namespace halyard::sim::cuda {
namespace {

class LaunchTest : public SimTest {
 protected:
  CUmodule module_ = Load(KernelWith(".shared .b8 s[1024]; mov.u32 %r0, s; mov.u64 %d0, %in;"));
  CUfunction kernel_ = Find(module_);
};

TEST_F(LaunchTest, ShapePastTheLimitsIsRefused) {
  EXPECT_EQ(Launch(kernel_, {.grid = {0}}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(kernel_, {.grid = {1, 65'536}}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(kernel_, {.grid = {0x8000'0000}}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(kernel_, {.block = {33, 32}}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(kernel_, {.block = {1, 1, 65}}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(kernel_, {.block = {16, 1, 64}}), CUDA_SUCCESS);
}

TEST_F(LaunchTest, KernelsOwnBoundsHold) {
  CUmodule module =
      Load(KernelWith("", ".entry exact() .reqntid 8, 2 {} .entry most() .maxntid 16 {}"));
  EXPECT_EQ(Launch(Find(module, "exact"), {.block = {16}}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(Find(module, "exact"), {.block = {8, 2}}), CUDA_SUCCESS);
  EXPECT_EQ(Launch(Find(module, "most"), {.block = {17}}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch(Find(module, "most"), {.block = {4, 4}}), CUDA_SUCCESS);
}

TEST_F(LaunchTest, SharedMemoryAbove48KibNeedsTheOptIn) {
  constexpr auto kMost = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  EXPECT_EQ(Launch(kernel_, {.shared_bytes = 47 * 1024}), CUDA_SUCCESS);
  EXPECT_EQ(Launch(kernel_, {.shared_bytes = 47 * 1024 + 1}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuFuncSetAttribute(kernel_, kMost, 162 * 1024 + 1), CUDA_ERROR_INVALID_VALUE);
  Ok(cuFuncSetAttribute(kernel_, kMost, 162 * 1024));
  EXPECT_EQ(Launch(kernel_, {.shared_bytes = 162 * 1024}), CUDA_SUCCESS);
}

TEST_F(LaunchTest, ArgumentBlockIsCopiedAtTheCallAndMustBeExact) {
  const CUdeviceptr out = Allocate(8);
  uint64_t block[] = {out, 7};
  size_t size = sizeof(block);
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, block, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  const auto launch = [&] {
    return cuLaunchKernel(kernel_, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra);
  };
  control_.pause(0, true);
  Ok(launch());
  block[1] = 8;
  control_.pause(0, false);
  EXPECT_EQ(Download(out)[0], 7);
  size = 8;
  EXPECT_DEATH(launch(), "8 bytes for parameters of 16");
}

TEST_F(LaunchTest, ParametersAreLaidOutByTheirAlignment) {
  CUfunction mixed = Find(Load(KernelWith("", R"(
      .entry mixed(.param .u8 a, .param .u64 .ptr .align 1 b, .param .align 4 .b8 c[12]) {})")),
                          "mixed");
  size_t offset = 0;
  size_t size = 0;
  Ok(cuFuncGetParamInfo(mixed, 2, &offset, &size));
  EXPECT_EQ(offset, 16);
  EXPECT_EQ(size, 12);
  EXPECT_EQ(cuFuncGetParamInfo(mixed, 3, &offset, &size), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(LaunchTest, UnknownNamesAreNotFound) {
  CUfunction function = nullptr;
  EXPECT_EQ(cuModuleGetFunction(&function, module_, "s"), CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(cuModuleGetGlobal(nullptr, nullptr, module_, "k"), CUDA_ERROR_NOT_FOUND);
}

TEST_F(LaunchTest, UnloadingBeforeOrDuringALaunchIsMisuse) {
  EXPECT_DEATH((cuModuleUnload(module_), Launch(kernel_, {})), "was destroyed");
  control_.pause(0, true);
  Ok(Launch(kernel_, {}));
  EXPECT_DEATH(cuModuleUnload(module_), "in use by work that has not finished");
}

}  // namespace

}  // namespace halyard::sim::cuda
