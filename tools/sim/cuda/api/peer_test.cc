// What one card may do with memory that was made under another.

#include "tools/sim/cuda/testing/fixture.h"

namespace halyard::sim::cuda {
namespace {

// Card 1 makes the memory, and card 0 is current.
class PeerTest : public SimTest {
 protected:
  PeerTest() {
    Ok(cuDevicePrimaryCtxRetain(&peer_, 1));
    Ok(cuCtxPushCurrent(peer_));
    Ok(cuMemAlloc(&remote_, 8));
    Ok(cuMemHostAlloc(&portable_, 8, CU_MEMHOSTALLOC_PORTABLE));
    Ok(cuMemHostAlloc(&private_, 8, 0));
    Ok(cuCtxPopCurrent(nullptr));
  }

  ~PeerTest() override {
    cuCtxPushCurrent(peer_);
    cuMemFree(remote_);
    cuMemFreeHost(portable_);
    cuMemFreeHost(private_);
    cuCtxPopCurrent(nullptr);
    cuDevicePrimaryCtxRelease(1);
  }

  CUresult Write(CUdeviceptr address) {
    Ok(Launch(Compile("mov.u64 %d0, 7;"), {}, address));
    return cuCtxSynchronize();
  }

  CUcontext peer_ = nullptr;
  CUdeviceptr remote_ = 0;
  void* portable_ = nullptr;
  void* private_ = nullptr;
};

TEST_F(PeerTest, KernelReachesAnotherCardOnlyWhileAccessIsEnabled) {
  Ok(cuCtxEnablePeerAccess(peer_, 0));
  EXPECT_EQ(cuCtxEnablePeerAccess(peer_, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  EXPECT_EQ(Write(remote_), CUDA_SUCCESS);
  EXPECT_EQ(Download(remote_)[0], 7);
  Ok(cuCtxDisablePeerAccess(peer_));
  EXPECT_EQ(cuCtxDisablePeerAccess(peer_), CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
  EXPECT_EQ(Write(remote_), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(PeerTest, AccessGoesOneWay) {
  Ok(cuCtxPushCurrent(peer_));
  Ok(cuCtxEnablePeerAccess(context_, 0));
  Ok(cuCtxPopCurrent(nullptr));
  EXPECT_EQ(Write(remote_), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(PeerTest, TransferWithoutAccessIsMisuse) {
  const CUdeviceptr local = Allocate(8);
  EXPECT_DEATH(cuMemcpyAsync(local, remote_, 8, nullptr), "peer access");
  EXPECT_DEATH(cuMemsetD8Async(remote_, 0, 8, nullptr), "peer access");
}

TEST_F(PeerTest, PinnedMemoryIsSharedOnlyIfItIsPortable) {
  EXPECT_EQ(Write(reinterpret_cast<CUdeviceptr>(portable_)), CUDA_SUCCESS);
  EXPECT_EQ(Write(reinterpret_cast<CUdeviceptr>(private_)), CUDA_ERROR_ILLEGAL_ADDRESS);
}

}  // namespace
}  // namespace halyard::sim::cuda
