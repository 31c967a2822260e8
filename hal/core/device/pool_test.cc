#include "hal/core/device/pool.h"

#include <algorithm>
#include <functional>
#include <map>
#include <random>
#include <vector>

#include "hal/testing/fixture.h"

namespace halyard::fake {
namespace {

using absl::StatusCode;
using PoolTest = FakeDeviceTest;

constexpr uint64_t kMiB = 1 << 20;

TEST_F(PoolTest, ManyBuffersShareFewVendorAllocations) {
  std::vector<Buffer> buffers(20'000);
  for (Buffer& buffer : buffers) buffer = device.Allocate(10'000).value();
  EXPECT_LE(world.calls(Hook::kAllocate), 16);
}

TEST_F(PoolTest, RandomBuffersNeverOverlapAndAllComeBack) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  std::map<uint64_t, Buffer> live;
  for (int step = 0; step < 20'000; ++step) {
    if (live.size() > random() % 200) {
      live.erase(std::next(live.begin(), static_cast<int64_t>(random() % live.size())));
      continue;
    }
    const Buffer buffer = device.Allocate(1 + random() % (uint64_t{1} << random() % 23)).value();
    const auto after = live.lower_bound(buffer.address());
    ASSERT_TRUE(after == live.end() || buffer.address() + buffer.size_bytes() <= after->first);
    ASSERT_TRUE(after == live.begin() ||
                std::prev(after)->first + std::prev(after)->second.size_bytes() <=
                    buffer.address());
    live.emplace(buffer.address(), buffer);
  }
  live.clear();
  device.Trim();
  EXPECT_EQ(device.memory().reserved_bytes, 0);
}

// Its allocating and freeing last as long as `during_call` does.
struct SlowVendor final : driver::Device {
  struct Slab final : driver::Buffer {
    explicit Slab(SlowVendor& vendor) : Buffer(kMiB, nullptr), vendor(vendor) {}
    ~Slab() override { vendor.during_call(); }
    SlowVendor& vendor;
  };

  absl::StatusOr<std::unique_ptr<driver::Buffer>> Allocate(uint64_t, Memory) override {
    during_call();
    return std::make_unique<Slab>(*this);
  }
  std::vector<driver::Queue*> queues() override { return {}; }
  absl::StatusOr<std::unique_ptr<driver::Executable>> Load(const driver::Variant&) override {
    return nullptr;
  }

  std::function<void()> during_call = [] {};
};

TEST_F(PoolTest, BlocksComeAndGoWhileTheVendorAllocatesOrFrees) {
  SlowVendor vendor;
  internal::Pool pool(vendor, Memory::kDevice, 64 * kMiB, 64 * kMiB);
  ASSERT_OK(pool.Allocate(256).status());
  int calls = 0;
  vendor.during_call = [&] {
    std::thread([&] { pool.Free(pool.Allocate(256).value(), /*draining=*/false); }).join();
    ++calls;
  };
  pool.Free(pool.Allocate(16 * kMiB).value(), /*draining=*/false);
  pool.Trim();
  EXPECT_EQ(calls, 2);
  vendor.during_call = [] {};
}

TEST_F(PoolTest, FreedNeighboursMergeInEveryOrder) {
  Open("fake?memory_limit=768");
  std::array<size_t, 3> order = {0, 1, 2};
  do {
    std::array<Buffer, 3> thirds;
    for (Buffer& third : thirds) third = device.Allocate(256).value();
    for (size_t i : order) thirds[i] = {};
    EXPECT_OK(device.Allocate(768).status());
  } while (std::ranges::next_permutation(order).found);
  EXPECT_EQ(world.calls(Hook::kAllocate), 1);
}

TEST_F(PoolTest, AsksForJustTheBufferWhenTheVendorHasNoRoomForASlab) {
  world.largest_free_bytes = 4096;
  EXPECT_OK(device.Allocate(4096).status());
  EXPECT_TRUE(
      IsError(device.Allocate(4097).status(), StatusCode::kResourceExhausted, "FAKE_NO_ROOM"));
}

TEST_F(PoolTest, FreedMemoryIsNotReusedWhileAnotherQueueStillUsesIt) {
  const Buffer first = a.Allocate(4).value();
  const uint64_t address = first.address();
  world.paused[1] = true;
  ASSERT_OK(b.Fill(first, 1));
  ASSERT_OK(a.Free(first));
  ASSERT_OK(a.Finish(kPatience));
  EXPECT_NE(a.Allocate(4).value().address(), address);
  world.paused[1] = false;
  ASSERT_OK(b.Finish(kPatience));
  EXPECT_EQ(a.Allocate(4).value().address(), address);
}

TEST_F(PoolTest, AnAllocationWaitsInItsQueueForMemoryThatWasFreedOrDropped) {
  Open("fake?memory_limit=1MiB");
  for (const bool dropped : {false, true}) {
    world.paused[0] = true;
    Buffer first = a.Allocate(kMiB).value();
    ASSERT_OK(a.Fill(first, 1));
    if (dropped) {
      first = {};
    } else {
      ASSERT_OK(a.Free(first));
    }
    const Buffer second = b.Allocate(kMiB).value();
    EXPECT_EQ(b.Finish(kMoment).code(), StatusCode::kDeadlineExceeded);
    world.paused[0] = false;
    EXPECT_OK(b.Finish(kPatience));
    EXPECT_NE(second.address(), 0);
  }
}

TEST_F(PoolTest, AHostThatRunsAheadDoesNotReserveTheWholeBudget) {
  world.paused[0] = true;
  for (int step = 0; step < 100; ++step) {
    const Buffer scratch = a.Allocate(32 * kMiB).value();
    ASSERT_OK(a.Fill(scratch.Slice(0, 4), 1));
    ASSERT_OK(a.Free(scratch));
  }
  EXPECT_LE(device.memory().reserved_bytes, 512 * kMiB);
  world.paused[0] = false;
  EXPECT_OK(a.Finish(kPatience));
}

TEST_F(PoolTest, ASmallBufferDoesNotPinTheSlabOfALargeOne) {
  Open("fake?memory_limit=1GiB");
  for (const uint64_t reused_bytes : {uint64_t{0}, 400 * kMiB}) {
    ASSERT_OK(device.Allocate(600 * kMiB).status());
    Buffer reuser = device.Allocate(reused_bytes).value();
    const Buffer small = device.Allocate(256).value();
    reuser = {};
    EXPECT_OK(device.Allocate(700 * kMiB).status());
    device.Trim();
    EXPECT_LE(device.memory().reserved_bytes, 256 * kMiB);
  }
}

TEST_F(PoolTest, LargeAndSmallBuffersInTurnSettleOnTheirSlabs) {
  for (int round = 0; round < 10; ++round) {
    ASSERT_OK(device.Allocate(100 * kMiB).status());
    ASSERT_OK(device.Allocate(256).status());
  }
  EXPECT_EQ(world.calls(Hook::kAllocate), 2);
}

TEST_F(PoolTest, WorkAfterAFailedAllocationFailsItsSignalsWithTheSameError) {
  Open("fake?memory_limit=1MiB");
  Semaphore ready, done;
  const Buffer buffer = a.Allocate(2 * kMiB, {.wait = {ready.At(1)}}).value();
  ASSERT_OK(ready.Signal(1));
  EXPECT_EQ(a.Fill(buffer, 0, {.signal = {done.At(1)}}).code(), StatusCode::kResourceExhausted);
  EXPECT_EQ(done.Wait(1, kPatience).code(), StatusCode::kResourceExhausted);
}

}  // namespace
}  // namespace halyard::fake
