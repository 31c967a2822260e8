// The budget, the pool and their accounts.

#include <algorithm>
#include <deque>
#include <vector>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using MemoryTest = DeviceTest;

TEST_F(MemoryTest, LiveBytesCountEachAllocationRoundedUp) {
  const Buffer one = Must(device_.Allocate(1));
  Buffer other = Must(device_.Allocate(1025));
  EXPECT_EQ(device_.memory().live_bytes, 256U + 1280U);
  EXPECT_GE(device_.memory().reserved_bytes, 256U + 1280U);
  other = {};
  EXPECT_EQ(device_.memory().live_bytes, 256U);
}

TEST_F(MemoryTest, PeakIsTheMostThatWasLiveAtOnce) {
  const Buffer kept = Must(device_.Allocate(256));
  for (const uint64_t size_bytes : {1024, 4096, 512}) Must(device_.Allocate(size_bytes));
  device_.Trim();
  EXPECT_EQ(device_.memory().peak_bytes, 256U + 4096U);
}

TEST_F(MemoryTest, VendorsFreeFigureIsWithinTheDevicesMemory) {
  const uint64_t free_bytes = device_.memory(AffinityOf(0)).vendor_free_bytes.value_or(1);
  EXPECT_GT(free_bytes, 0U);
  EXPECT_LE(free_bytes, device_.info().memory_bytes);
}

TEST_F(MemoryTest, MemoryFreedOnOneQueueServesAnotherAtOtherSizes) {
  Reopen("memory_limit=4MiB");
  const Queue other = NewQueue();
  const Semaphore freed;
  const Buffer whole = Must(queue_.Allocate(4 * kMiB));
  Must(queue_.Fill(whole.Slice(0, kKiB), 1));
  Must(queue_.Free(whole, {.signal = {freed.At(1)}}));
  const Buffer small = Must(other.Allocate(kKiB, {.wait = {freed.At(1)}}));
  const Buffer large = Must(other.Allocate(3 * kMiB));
  Must(other.Fill(small, 2));
  Await(other);
  ExpectBytes(small, Repeated(2, 4, kKiB));
  EXPECT_EQ(device_.memory().reserved_bytes, 4 * kMiB);
}

TEST_F(MemoryTest, HostMemoryIsCountedApartAndOutsideTheBudget) {
  Reopen("memory_limit=1MiB");
  const uint64_t before = device_.memory().host_live_bytes;
  const Buffer buffer = Must(device_.Allocate(2 * kMiB, {.memory = Memory::kHost}));
  const MemoryUse use = device_.memory();
  EXPECT_EQ(use.host_live_bytes - before, 2 * kMiB);
  EXPECT_GE(use.host_reserved_bytes, use.host_live_bytes);
  EXPECT_EQ(use.live_bytes, 0U);
}

TEST_F(MemoryTest, ExhaustedBudgetGivesTheSizesAndARetryWorksAfterARelease) {
  Reopen("memory_limit=1048576");
  Buffer first = Must(device_.Allocate(768'000));
  ExpectError(device_.Allocate(512'000), kResourceExhausted, {"512000", "1048576"});
  EXPECT_EQ(device_.memory().live_bytes, 768'000U);
  first = {};
  const Buffer second = Must(device_.Allocate(512'000));
  Must(queue_.Fill(second, 3));
  ExpectBytes(second, Repeated(3, 4, 512'000));
}

TEST_F(MemoryTest, WholeBudgetIsUsableInPiecesAndThenAtOnce) {
  Reopen("memory_limit=8MiB");
  std::vector<Buffer> pieces(128);
  for (Buffer& piece : pieces) piece = Must(device_.Allocate(64 * kKiB));
  ExpectError(device_.Allocate(1), kResourceExhausted);
  EXPECT_EQ(device_.memory().reserved_bytes, 8 * kMiB);
  for (size_t i = 0; i < pieces.size(); i += 2) pieces[i] = {};
  pieces.clear();
  const Buffer whole = Must(device_.Allocate(8 * kMiB));
  EXPECT_EQ(device_.memory().reserved_bytes, 8 * kMiB);
}

TEST_F(MemoryTest, GrowingSizesKeepTheReserveNearTheLivePeakAndTrimReturnsIt) {
  std::deque<Buffer> recent;
  uint64_t peak_live = 0;
  uint64_t peak_reserved = 0;
  for (uint64_t step = 1; step <= 10'000; ++step) {
    recent.push_back(Must(device_.Allocate(step * 4099)));
    const MemoryUse use = device_.memory();
    peak_live = std::max(peak_live, use.live_bytes);
    peak_reserved = std::max(peak_reserved, use.reserved_bytes);
    if (recent.size() == 3) recent.pop_front();
  }
  EXPECT_LE(peak_reserved, 3 * peak_live);
  recent.clear();
  device_.Trim();
  EXPECT_EQ(device_.memory().reserved_bytes, 0U);
}

TEST_F(MemoryTest, TrimReturnsHostMemoryAndIdleStaging) {
  {
    const Buffer host = Must(device_.Allocate(kMiB, {.memory = Memory::kHost}));
    const Buffer buffer = Must(device_.Allocate(kMiB));
    Must(queue_.Upload(buffer, Noise(kMiB)));
    ExpectBytes(buffer, Noise(kMiB));
  }
  ExpectSoon([&] {
    device_.Trim();
    return device_.memory().host_reserved_bytes == 0 && device_.memory().reserved_bytes == 0;
  });
}

TEST_F(MemoryTest, TrimLeavesWhatBuffersAndUnfinishedWorkUse) {
  const Buffer result = MakeBytes(Data(kMiB));
  const Semaphore gate;
  {
    const Buffer scratch = Must(device_.Allocate(kMiB));
    Must(queue_.Upload(scratch, Noise(kMiB)));
    Must(queue_.Copy(result, scratch, {.wait = {gate.At(1)}}));
  }
  device_.Trim();
  Must(gate.Signal(1));
  device_.Trim();
  ExpectBytes(result, Noise(kMiB));
}

// Vulkan may allow as few as 4,096 allocations.
TEST_F(MemoryTest, TenThousandSmallBuffersLiveTogetherInLittleMemory) {
  std::vector<Buffer> buffers(10'000);
  for (Buffer& buffer : buffers) buffer = Must(device_.Allocate(4));
  EXPECT_EQ(device_.memory().live_bytes, 2'560'000U);
  EXPECT_LE(device_.memory().reserved_bytes, 128 * kMiB);
  for (uint32_t i = 0; i < buffers.size(); i += 99) Must(queue_.Fill(buffers[i], i));
  for (uint32_t i = 0; i < buffers.size(); i += 99) ExpectWords(buffers[i], {i});
}

}  // namespace
}  // namespace halyard::cts
