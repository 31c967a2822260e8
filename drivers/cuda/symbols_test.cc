// NVIDIA's own libcuda, which finds its functions without a GPU.

#include <dlfcn.h>

#include "drivers/cuda/api.h"
#include "gtest/gtest.h"

namespace halyard::cuda {
namespace {

TEST(RealLibraryTest, HasEachFunctionInTheVersionThatIsAskedFor) {
  void* library = dlopen(LIBCUDA, RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();  // NOLINT(concurrency-mt-unsafe)
  const auto find =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, "cuGetProcAddress_v2"));
  ASSERT_NE(find, nullptr);
  const auto address_of = [find](const char* name, int version) {
    void* address = nullptr;
    EXPECT_EQ(find(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr),
              CUDA_SUCCESS)
        << name;
    return address;
  };
  Api().ForEachSymbol([&](const auto& symbol) {
    EXPECT_NE(address_of(symbol.name, symbol.version), nullptr) << symbol.name;
  });
  EXPECT_EQ(address_of("cuNothing", 12000), nullptr);
}

}  // namespace
}  // namespace halyard::cuda
