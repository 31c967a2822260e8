// The rules of contexts, and what the control header tells of them.

#include <cstdlib>
#include <thread>

#include "tools/sim/cuda/testing/fixture.h"

namespace halyard::sim::cuda {
namespace {

class ContextTest : public SimTest {
 protected:
  static CUcontext Current() {
    CUcontext context = nullptr;
    Ok(cuCtxGetCurrent(&context));
    return context;
  }
};

TEST_F(ContextTest, EachThreadStartsWithoutOne) {
  std::thread([] { EXPECT_EQ(Current(), nullptr); }).join();
  EXPECT_DEATH(std::thread([&] { Allocate(1); }).join(), "cuMemAlloc: no context is current");
}

TEST_F(ContextTest, CreatingPushesAndDestroyingPops) {
  const int created = control_.created_contexts(0);
  CUcontext other = nullptr;
  Ok(cuCtxCreate(&other, nullptr, 0, 0));
  EXPECT_EQ(Current(), other);
  EXPECT_EQ(control_.live_contexts(0), 2);
  Ok(cuCtxDestroy(other));
  EXPECT_EQ(Current(), context_);
  EXPECT_EQ(control_.live_contexts(0), 1);
  EXPECT_EQ(control_.created_contexts(0), created + 1);
  EXPECT_DEATH(cuCtxPushCurrent(other), "was destroyed");
}

TEST_F(ContextTest, UseOfAnObjectUnderAnotherContextIsMisuse) {
  CUstream stream = MakeStream();
  CUcontext other = nullptr;
  EXPECT_DEATH((cuCtxCreate(&other, nullptr, 0, 0), cuStreamSynchronize(stream)),
               "not of the current context");
}

TEST_F(ContextTest, QueriesNeedNoneAndGiveTheErrorOfTheirHandles) {
  CUstream stream = MakeStream();
  CUevent event = MakeEvent();
  const auto expect_on_new_thread = [&](CUresult result) {
    std::thread([&] {
      EXPECT_EQ(cuStreamQuery(stream), result);
      EXPECT_EQ(cuEventQuery(event), result);
    }).join();
  };
  expect_on_new_thread(CUDA_SUCCESS);
  control_.fault(0, CUDA_ERROR_LAUNCH_FAILED);
  expect_on_new_thread(CUDA_ERROR_LAUNCH_FAILED);
}

TEST_F(ContextTest, SettingReplacesTheCurrentOneAndLeavesItActive) {
  CUdevice device = -1;
  unsigned flags = 0;
  int active = 0;
  Ok(cuCtxSetCurrent(nullptr));
  EXPECT_EQ(cuCtxGetDevice(&device), CUDA_ERROR_INVALID_CONTEXT);
  Ok(cuDevicePrimaryCtxGetState(0, &flags, &active));
  EXPECT_EQ(active, 1);
  Ok(cuCtxSetCurrent(context_));
  Ok(cuCtxGetDevice(&device));
  EXPECT_EQ(device, 0);
}

TEST_F(ContextTest, IsNoPeerOfItself) {
  EXPECT_EQ(cuCtxEnablePeerAccess(context_, 0), CUDA_ERROR_INVALID_CONTEXT);
}

TEST_F(ContextTest, PrimaryLivesUntilItsLastRelease) {
  CUcontext again = nullptr;
  Ok(cuDevicePrimaryCtxRetain(&again, 0));
  EXPECT_EQ(again, context_);
  Ok(cuDevicePrimaryCtxRelease(0));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
  EXPECT_DEATH((cuDevicePrimaryCtxRelease(0), cuCtxSynchronize()), "current context was destroyed");
  EXPECT_DEATH((cuDevicePrimaryCtxRelease(0), cuDevicePrimaryCtxRelease(0)), "not retained");
}

TEST_F(ContextTest, UnbalancedPushesAndPopsAreMisuse) {
  EXPECT_DEATH((cuCtxPopCurrent(nullptr), cuCtxPopCurrent(nullptr)), "no context is current");
  EXPECT_DEATH(while (true) cuCtxPushCurrent(context_), "never popped");
}

TEST_F(ContextTest, LastReleaseNamesWhatLeaked) {
  Allocate(1);
  Allocate(1);
  MakeEvent();
  EXPECT_EQ(control_.live_objects(), 3);
  EXPECT_DEATH(cuDevicePrimaryCtxRelease(0), "leaked 2 device allocations, 1 event");
}

TEST_F(ContextTest, InjectedErrorHitsOnlyTheChosenCall) {
  const uint64_t before = control_.count_calls("cuCtxSynchronize");
  control_.fail_call("cuCtxSynchronize", 2, CUDA_ERROR_UNKNOWN);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
  EXPECT_EQ(cuCtxSynchronize_v2(context_), CUDA_ERROR_UNKNOWN);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
  EXPECT_EQ(control_.count_calls("cuCtxSynchronize"), before + 3);
  EXPECT_DEATH(control_.count_calls("cuCtxSynchronise"), "no entry point");
}

TEST(ExitTest, CallFromWhatWasMadeBeforeCuInitIsMisuse) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto exit_late = [] {
    std::atexit([] { std::_Exit(cuCtxSynchronize()); });
    Ok(cuInit(0));
    std::exit(0);
  };
  EXPECT_DEATH(exit_late(), "exit handler has run");
}

}  // namespace

}  // namespace halyard::sim::cuda
