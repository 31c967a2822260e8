#include <cuda.h>
#include <cudaTypedefs.h>
#include <sys/mman.h>
#include <unistd.h>

#include <optional>

#include "drivers/cuda/testing/fixture.h"

namespace halyard::cts {
namespace {

class RegistrationTest : public DeviceTest {
 protected:
  ~RegistrationTest() override { munmap(pages_.data(), pages_.size()); }

  std::byte* Map(void* address, size_t size_bytes) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address != nullptr ? MAP_FIXED : 0);
    return static_cast<std::byte*>(mmap(address, size_bytes, PROT_READ | PROT_WRITE, flags, -1, 0));
  }

  const size_t page_ = getpagesize();
  const std::span<std::byte> pages_{Map(nullptr, 8 * page_), 8 * page_};
};

TEST_F(RegistrationTest, CopiesRunAcrossTheRegistrationsOfOverlappingImports) {
  const Buffer middle = Must(device_.Import(pages_.subspan(3 * page_, page_)));
  const std::span<std::byte> range = pages_.subspan(page_ + 3, 5 * page_);
  const Buffer around = Must(device_.Import(range));
  const Data noise = Noise(range.size());
  Must(queue_.Copy(around, MakeBytes(noise)));
  Await(queue_);
  ExpectSameBytes(range, noise);
}

TEST_F(RegistrationTest, ImportOutlivesTheDeviceThatFirstPinnedItsPages) {
  std::optional<Buffer> first = Must(Must(OpenDevice("cuda")).Import(pages_));
  const Buffer second = Must(device_.Import(pages_.first(4)));
  first.reset();
  Must(queue_.Fill(second, uint32_t{7}));
  ExpectWords(second, {7});
}

TEST_F(RegistrationTest, NeighbourOnTheSamePageKeepsNothingElsePinned) {
  const size_t border = 4 * page_ + 64;
  std::optional<Buffer> first = Must(device_.Import(pages_.first(border)));
  const Buffer neighbour = Must(device_.Import(pages_.subspan(border, 64)));
  EXPECT_EQ(CountCalls([&] { first.reset(); })["cuMemHostUnregister"], 1);

  // Other memory at the same addresses has to be pinned anew.
  Map(pages_.data(), 4 * page_);
  const auto import = [&] { first = Must(device_.Import(pages_.first(4 * page_))); };
  EXPECT_EQ(CountCalls(import)["cuMemHostRegister"], 1);
}

TEST_F(RegistrationTest, ReleasedImportLeavesOnlyTheImportsWithinItPinned) {
  std::optional<Buffer> outer = Must(device_.Import(pages_));
  const Buffer first = Must(device_.Import(pages_.subspan(page_, page_)));
  const Buffer second = Must(device_.Import(pages_.subspan(page_ + 8, 2 * page_)));
  const Buffer apart = Must(device_.Import(pages_.last(page_)));
  EXPECT_EQ(CountCalls([&] { outer.reset(); }),
            (CallCounts{{"cuMemHostRegister", 2}, {"cuMemHostUnregister", 1}}));

  // Other memory at the same addresses has to be pinned anew.
  Map(&pages_[4 * page_], page_);
  const auto import = [&] { outer = Must(device_.Import(pages_.subspan(4 * page_, page_))); };
  EXPECT_EQ(CountCalls(import)["cuMemHostRegister"], 1);
  uint64_t seed = 0;
  for (const Buffer& buffer : {first, second, apart, *outer}) {
    const Data noise = Noise(buffer.size_bytes(), ++seed);
    Must(queue_.Copy(buffer, MakeBytes(noise)));
    ExpectBytes(buffer, noise);
  }
}

// The stand-in aborts if memory is unregistered under unfinished work, and faults if work finds it
// unregistered.
TEST_F(RegistrationTest, WorkOnAnImportGoesOnWhileAnotherDeviceReleasesOneAroundIt) {
  const Device other = Must(OpenDevice("cuda://1"));
  const Kernel count = Find("count");
  uint32_t dispatches = 0;
  for (int round = 0; round < 20; ++round) {
    std::optional<Buffer> outer = Must(other.Import(pages_));
    const Buffer inner = Must(device_.Import(pages_.subspan(page_, 4)));
    RunThreads(2, [&](int thread) {
      if (thread == 0) return outer.reset();
      for (int i = 0; i < 50; ++i, ++dispatches) Must(queue_.Dispatch(count, {}, {inner}));
    });
    ExpectWords(inner, {dispatches});
  }
}

TEST_F(RegistrationTest, ImportsStayPinnedIfTheirPartsCannotBeRegistered) {
  std::optional<Buffer> outer = Must(device_.Import(pages_));
  const Buffer first = Must(device_.Import(pages_.first(4)));
  const Buffer last = Must(device_.Import(pages_.last(4)));
  Simulator().fail_call("cuMemHostRegister", 2, CUDA_ERROR_OUT_OF_MEMORY);
  outer.reset();
  for (const Buffer& word : {first, last}) {
    Must(queue_.Fill(word, uint32_t{7}));
    ExpectWords(word, {7});
  }
}

TEST_F(RegistrationTest, AnotherLibraryMayPinTheRestOfThePageBeforeAndAfter) {
  const auto pin = CudaFunction<PFN_cuMemHostRegister_v6050>("cuMemHostRegister_v2");
  const auto unpin = CudaFunction<PFN_cuMemHostUnregister_v4000>("cuMemHostUnregister");
  const ForeignScope foreign(device_.native());
  ASSERT_EQ(pin(&pages_[0], 80, 0), CUDA_SUCCESS);
  const Buffer import = Must(device_.Import(pages_.subspan(80, 20)));
  ASSERT_EQ(pin(&pages_[100], 20, 0), CUDA_SUCCESS);
  EXPECT_EQ(unpin(&pages_[0]), CUDA_SUCCESS);
  EXPECT_EQ(unpin(&pages_[100]), CUDA_SUCCESS);
  Must(queue_.Fill(import, uint32_t{7}));
  ExpectWords(import, Words(5, 7));
}

TEST_F(RegistrationTest, UnalignedImportIsOneRangeThatCudaItselfCopies) {
  const Buffer import = Must(device_.Import(pages_.subspan(3, 2 * page_)));
  const Data noise = Noise(2 * page_);
  const Buffer source = MakeBytes(noise);
  EXPECT_EQ(CountCalls([&] { Must(queue_.Copy(import, source)); })["cuMemcpyAsync"], 1);
  ExpectBytes(import, noise);
}

TEST_F(RegistrationTest, MemoryThatIsPinnedAlreadyIsUsedAsItIs) {
  const Buffer pinned = MakeWords({1, 2, 3}, Memory::kHost);
  Buffer import;
  CallCounts calls = CountCalls([&] { import = Must(device_.Import({pinned.data() + 4, 4})); });
  EXPECT_EQ(calls["cuMemHostRegister"], 0);
  Must(queue_.Fill(import, uint32_t{7}));
  ExpectWords(pinned, {1, 7, 3});
}

TEST_F(RegistrationTest, ImportThatFailsHalfwayLeavesNothingPinned) {
  const Buffer middle = Must(device_.Import(pages_.subspan(page_, page_)));
  const uint64_t objects = Simulator().live_objects();
  Simulator().fail_call("cuMemHostRegister", 2, CUDA_ERROR_OUT_OF_MEMORY);
  ExpectError(device_.Import(pages_), kResourceExhausted, {"CUDA_ERROR_OUT_OF_MEMORY"});
  EXPECT_EQ(Simulator().live_objects(), objects);
}

}  // namespace
}  // namespace halyard::cts
