#include <cuda.h>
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

TEST_F(RegistrationTest, NeighbourKeepsOnlyTheSharedPagePinned) {
  const size_t border = 4 * page_ + 64;
  std::optional<Buffer> first = Must(device_.Import(pages_.first(border)));
  const Buffer neighbour = Must(device_.Import(pages_.subspan(border, 64)));
  EXPECT_EQ(CountCalls([&] { first.reset(); })["cuMemHostUnregister"], 1);

  // Other memory at the same addresses has to be pinned anew.
  Map(pages_.data(), 4 * page_);
  const auto import = [&] { first = Must(device_.Import(pages_.first(4 * page_))); };
  EXPECT_EQ(CountCalls(import)["cuMemHostRegister"], 1);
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
  const uint64_t objects = Simulator().live_objects();
  Simulator().fail_call("cuMemHostRegister", 2, CUDA_ERROR_OUT_OF_MEMORY);
  ExpectError(device_.Import(pages_.subspan(1)), kResourceExhausted, {"CUDA_ERROR_OUT_OF_MEMORY"});
  EXPECT_EQ(Simulator().live_objects(), objects);
}

}  // namespace
}  // namespace halyard::cts
