#include <cuda.h>

#include <string>

#include "drivers/cuda/testing/fixture.h"

namespace halyard::cts {
namespace {

TEST(LibraryTest, MissingLibraryIsUnavailableByName) {
  InFreshProcess({{"LD_LIBRARY_PATH", ""}}, [] {
    // A machine with NVIDIA's driver finds that one instead.
    if (dlopen("libcuda.so.1", RTLD_NOW) == nullptr) ExpectUnavailable({"libcuda.so.1"});
  });
}

TEST(LibraryTest, StubLibraryIsUnavailableAsAStub) {
  InFreshProcess({{"HALYARD_SIM_INIT_ERROR", std::to_string(CUDA_ERROR_STUB_LIBRARY)}},
                 [] { ExpectUnavailable({"CUDA_ERROR_STUB_LIBRARY"}); });
}

#ifdef HALYARD_STUB_FOLDER
TEST(LibraryTest, ToolkitsOwnStubIsUnavailableAsAStub) {
  InFreshProcess({{"LD_LIBRARY_PATH", HALYARD_STUB_FOLDER}},
                 [] { ExpectUnavailable({"CUDA_ERROR_STUB_LIBRARY"}); });
}
#endif

TEST(LibraryTest, MachineWithoutAGpuIsUnavailable) {
  InFreshProcess({{"HALYARD_SIM_GPUS", "0"}}, [] { ExpectUnavailable({"CUDA_ERROR_NO_DEVICE"}); });
}

TEST(LibraryTest, FailureToStartGivesCudasNameForIt) {
  InFreshProcess({{"HALYARD_SIM_INIT_ERROR", std::to_string(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)}},
                 [] { ExpectUnavailable({"cuInit", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"}); });
}

TEST(LibraryTest, ChildOfAProcessInWhichAnotherLibraryStartedCudaIsToldOfTheFork) {
  InFreshProcess({}, [] {
    PrepareForChildren();
    ASSERT_EQ(CudaFunction<decltype(&cuInit)>("cuInit")(0), CUDA_SUCCESS);
    InForkedChild([] { ExpectUnavailable({"fork"}); });
  });
}

TEST(LibraryTest, ChildOfAProcessThatFoundNoGpuIsGivenThatReason) {
  InFreshProcess({{"HALYARD_SIM_GPUS", "0"}}, [] {
    PrepareForChildren();
    ExpectError(OpenDevice("cuda"), kUnavailable);
    InForkedChild([] { ExpectError(OpenDevice("cuda"), kUnavailable, {"CUDA_ERROR_NO_DEVICE"}); });
  });
}

TEST(LibraryTest, OldDriverIsRefusedWithBothVersions) {
  InFreshProcess({{"HALYARD_SIM_DRIVER_VERSION", "11.8"}}, [] {
    ExpectUnavailable({"11.8", "12.0", "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER"});
  });
}

TEST(LibraryTest, OldestAndNewestDriversHaveEverything) {
  for (const char* version : {"12.0", "13.4"}) {
    InFreshProcess({{"HALYARD_SIM_DRIVER_VERSION", version}}, [] {
      const Device device = Must(OpenDevice("cuda"));
      EXPECT_TRUE(device.info().capabilities.host_import);
      EXPECT_EQ(CountCalls([&] { ExpectWorks(device); })["cuGraphLaunch"], 1);
    });
  }
}

}  // namespace
}  // namespace halyard::cts
