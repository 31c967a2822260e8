// The rules of memory, for the host and for kernels.

#include <sys/mman.h>

#include <cstdint>
#include <vector>

#include "gmock/gmock.h"
#include "tools/sim/cuda/testing/fixture.h"

namespace halyard::sim::cuda {
namespace {

class MemoryTest : public SimTest {
 protected:
  static constexpr size_t kPage = 65'536;

  ~MemoryTest() override { munmap(pages_, 2 * kPage); }

  CUresult Outcome(const char* body, CUdeviceptr in = 0, const Shape& shape = {}) {
    Ok(Launch(Compile(body), shape, 0, in));
    return cuCtxSynchronize();
  }

  char* const pages_ = static_cast<char*>(
      mmap(nullptr, 2 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const CUdeviceptr pages_address_ = reinterpret_cast<CUdeviceptr>(pages_);
};

TEST_F(MemoryTest, HostCannotTouchDeviceMemory) {
  const auto* device = reinterpret_cast<const volatile char*>(Allocate(16));
  EXPECT_DEATH(pages_[0] = *device, "");
}

TEST_F(MemoryTest, FreshMemoryIsNotZeroEvenFarIntoAHugeAllocation) {
  constexpr uint64_t kHuge = uint64_t{5} << 30;
  EXPECT_EQ(Download(Allocate(8))[0], ptx::kPoison);
  EXPECT_EQ(Download(Allocate(kHuge) + kHuge - 8)[0], ptx::kPoison);
  EXPECT_EQ(Evaluate(".shared .u64 s; ld.shared.u64 %d0, [s];")[0], ptx::kPoison);
  EXPECT_EQ(Evaluate(".local .u64 l; ld.local.u64 %d0, [l];")[0], ptx::kPoison);
}

TEST_F(MemoryTest, AllocationIsNoBetterAlignedThanPromised) { EXPECT_EQ(Allocate(1) % 512, 256); }

TEST_F(MemoryTest, ExhaustionIsAnErrorThatAFreeCures) {
  size_t available = 0;
  size_t total = 0;
  Ok(cuMemGetInfo(&available, &total));
  CUdeviceptr all = 0;
  CUdeviceptr more = 0;
  Ok(cuMemAlloc(&all, available));
  EXPECT_EQ(control_.allocated_bytes(0), total);
  EXPECT_EQ(cuMemAlloc(&more, 1), CUDA_ERROR_OUT_OF_MEMORY);
  Ok(cuMemFree(all));
  EXPECT_NE(Allocate(1), 0);
}

TEST_F(MemoryTest, OrderedFreeHappensWhenItsStreamGetsThere) {
  CUstream stream = MakeStream();
  CUdeviceptr bytes = 0;
  control_.pause(0, true);
  Ok(cuMemAllocAsync(&bytes, 64, stream));
  Ok(cuMemsetD8Async(bytes, 0, 64, stream));
  Ok(cuMemFreeAsync(bytes, stream));
  EXPECT_EQ(control_.allocated_bytes(0), 64);
  EXPECT_DEATH(cuMemFreeAsync(bytes, stream), "freed already");
  control_.pause(0, false);
  Ok(cuStreamSynchronize(stream));
  EXPECT_EQ(control_.allocated_bytes(0), 0);
  EXPECT_EQ(Outcome("st.u8 [%in], 1;", bytes), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(MemoryTest, OrderedAllocationGetsWhatItsStreamFreedBefore) {
  CUstream stream = MakeStream();
  size_t available = 0;
  size_t total = 0;
  Ok(cuMemGetInfo(&available, &total));
  for (int i = 0; i < 10; ++i) {
    CUdeviceptr bytes = 0;
    Ok(cuMemAllocAsync(&bytes, available / 2 + 1, stream));
    EXPECT_EQ(control_.allocated_bytes(0), available / 2 + 1);
    Ok(cuMemFreeAsync(bytes, stream));
  }
}

TEST_F(MemoryTest, KernelFaultsOneBytePastAnAllocation) {
  const CUdeviceptr bytes = Allocate(7);
  EXPECT_EQ(Outcome("ld.u8 %r0, [%in+6];", bytes), CUDA_SUCCESS);
  EXPECT_EQ(Outcome("ld.u32 %r0, [%in+4];", bytes), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(MemoryTest, KernelFaultsOnAMisalignedVector) {
  EXPECT_EQ(Outcome("ld.v2.u32 {%r0, %r1}, [%in+4];", Allocate(16)), CUDA_ERROR_MISALIGNED_ADDRESS);
}

TEST_F(MemoryTest, KernelFaultsOnFreedMemory) {
  CUdeviceptr freed = 0;
  Ok(cuMemAlloc(&freed, 8));
  Ok(cuMemFree(freed));
  Allocate(8);
  EXPECT_EQ(Outcome("st.u8 [%in], 1;", freed), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(MemoryTest, KernelFaultsOnPageableMemory) {
  EXPECT_EQ(Outcome("ld.u8 %r0, [%in];", pages_address_), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(MemoryTest, KernelFaultsPastItsSharedMemory) {
  EXPECT_EQ(Outcome("st.shared.u8 [%in], 1;", 15, {.shared_bytes = 16}), CUDA_SUCCESS);
  EXPECT_EQ(Outcome("st.shared.u8 [%in], 1;", 16, {.shared_bytes = 16}),
            CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(MemoryTest, KernelFaultsOnAnotherContextsMemory) {
  const CUdeviceptr primary = Allocate(8);
  CUcontext other = nullptr;
  CUmodule module = nullptr;
  Ok(cuCtxCreate(&other, nullptr, 0, 0));
  Ok(cuModuleLoadData(&module, KernelWith("").c_str()));
  Ok(Launch(Find(module), {}, primary));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
  Ok(cuCtxDestroy(other));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
}

TEST_F(MemoryTest, KernelFaultsOnWritingWhatIsRegisteredReadOnly) {
  Ok(cuMemHostRegister(pages_, kPage, CU_MEMHOSTREGISTER_READ_ONLY));
  EXPECT_EQ(Outcome("ld.u8 %r0, [%in]; st.u8 [%in], 1;", pages_address_),
            CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(MemoryTest, MemsetCountsElementsAndNeedsTheirAlignment) {
  const CUdeviceptr word = Upload<uint64_t>({0});
  Ok(cuMemsetD16Async(word + 2, 0x1234, 2, nullptr));
  Ok(cuMemsetD8Async(word + 7, 9, 1, nullptr));
  EXPECT_EQ(Download(word)[0], 0x0900'1234'1234'0000);
  EXPECT_DEATH(cuMemsetD32Async(word + 2, 0, 1, nullptr), "not aligned to 4 bytes");
  EXPECT_DEATH(cuMemsetD32Async(word, 0, 3, nullptr), "pass the end of their allocation");
}

TEST_F(MemoryTest, AsynchronousCopyRefusesPageableMemoryAndOverlap) {
  const CUdeviceptr device = Allocate(16);
  EXPECT_DEATH(cuMemcpyAsync(device, pages_address_, 8, nullptr), "is pageable");
  EXPECT_DEATH(cuMemcpyAsync(device, device + 7, 8, nullptr), "overlap");
}

TEST_F(MemoryTest, CopyWithinTheHostBlocks) {
  Ok(cuMemHostRegister(pages_, kPage, 0));
  pages_[0] = 7;
  Ok(cuMemcpyAsync(pages_address_ + 1, pages_address_, 1, MakeStream()));
  EXPECT_EQ(pages_[1], 7);
  Ok(cuMemHostUnregister(pages_));
}

TEST_F(MemoryTest, RegistrationsMayShareAPageButNoByte) {
  Ok(cuMemHostRegister(pages_ + 8, 80, 0));
  EXPECT_EQ(cuMemHostRegister(pages_, 9, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  EXPECT_EQ(cuMemHostRegister(pages_ + 87, 20, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  Ok(cuMemHostRegister(pages_ + 88, 20, 0));
  Ok(cuMemHostUnregister(pages_ + 8));
  Ok(cuMemHostUnregister(pages_ + 88));
}

TEST_F(MemoryTest, RegisteredMemoryMustBeMappedThroughout) {
  Ok(cuMemHostRegister(pages_, kPage, 0));
  mprotect(pages_ + kPage, kPage, PROT_READ);
  EXPECT_EQ(cuMemHostRegister(pages_ + kPage, kPage, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_DEATH((mprotect(pages_, kPage, PROT_NONE), cuMemHostUnregister(pages_)), "was unmapped");
  Ok(cuMemHostUnregister(pages_));
}

TEST_F(MemoryTest, PointerAttributesGiveTheRangeOrZeros) {
  const auto range = [](CUdeviceptr address) {
    std::vector<uint64_t> values = {1, 1};
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void* results[] = {&values[0], &values[1]};
    Ok(cuPointerGetAttributes(2, names, results, address));
    return values;
  };
  const CUdeviceptr device = Allocate(100);
  EXPECT_THAT(range(device + 99), testing::ElementsAre(device, 100));
  EXPECT_THAT(range(pages_address_), testing::ElementsAre(0, 0));
}

TEST_F(MemoryTest, FreeingTwiceOrByTheWrongFunctionIsMisuse) {
  const CUdeviceptr device = Allocate(8);
  EXPECT_DEATH((cuMemFree(device), cuMemFree(device)), "freed already");
  EXPECT_DEATH(cuMemFreeHost(reinterpret_cast<void*>(device)), "another kind of memory");
}

TEST_F(MemoryTest, FreeingWhatPendingWorkUsesIsMisuse) {
  const CUdeviceptr filled = Allocate(8);
  const CUdeviceptr passed = Allocate(16);
  CUfunction kernel = Compile("");
  control_.pause(0, true);
  Ok(cuMemsetD8Async(filled, 0, 8, nullptr));
  Ok(Launch(kernel, {}, passed + 8));
  EXPECT_DEATH(cuMemFree(filled), "in use by work that has not finished");
  EXPECT_DEATH(cuMemFree(passed), "in use by work that has not finished");
}

}  // namespace

}  // namespace halyard::sim::cuda
