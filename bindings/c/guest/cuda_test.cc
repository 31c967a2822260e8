// libhalyard.so beside another user of the CUDA driver.

#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>

#include <thread>

#include "bindings/c/guest/engine.h"
#include "gtest/gtest.h"

namespace halyard::c {
namespace {

template <typename Function>
Function Cuda(const char* symbol) {
  return reinterpret_cast<Function>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol));
}

CUcontext CurrentContext() {
  CUcontext context = nullptr;
  EXPECT_EQ(Cuda<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent")(&context), CUDA_SUCCESS);
  return context;
}

TEST(CudaContextTest, ForeignOneStaysCurrentAndANewThreadGetsNone) {
  CUcontext foreign = nullptr;
  ASSERT_EQ(Cuda<PFN_cuInit_v2000>("cuInit")(0), CUDA_SUCCESS);
  ASSERT_EQ(Cuda<PFN_cuCtxCreate_v11040>("cuCtxCreate_v3")(&foreign, nullptr, 0, 0, 0),
            CUDA_SUCCESS);
  {
    const Engine engine;
    EXPECT_EQ(CurrentContext(), foreign);
    engine.Work();
    EXPECT_EQ(CurrentContext(), foreign);
    std::thread([&] {
      engine.Work();
      EXPECT_EQ(CurrentContext(), nullptr);
    }).join();
  }
  EXPECT_EQ(CurrentContext(), foreign);
  EXPECT_EQ(Cuda<PFN_cuCtxDestroy_v4000>("cuCtxDestroy_v2")(foreign), CUDA_SUCCESS);
}

}  // namespace
}  // namespace halyard::c
