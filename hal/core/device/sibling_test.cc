// What real drivers cannot be made to show of several physical devices.

#include <string>

#include "hal/testing/fixture.h"

namespace halyard::fake {
namespace {

constexpr QueueAffinity kSecond = AffinityOf(1);

class SiblingTest : public FakeDeviceTest {
 protected:
  void SetUp() override {
    world.devices.resize(2, UsualDevice());
    Open("fake://0,1");
  }
};

TEST_F(SiblingTest, AccessMayGoOneWayOnly) {
  world.FailCall(Hook::kGrantAccess, 1, absl::UnavailableError("FAKE_NO_LINK"));
  Open("fake://0,1");
  EXPECT_EQ(device.peers(), 0b01);
  EXPECT_EQ(device.peers(kSecond), 0b11);
  const Queue second = device.CreateQueue({.affinity = kSecond}).value();
  EXPECT_OK(second.Fill(device.Allocate(4), 1));
  EXPECT_TRUE(IsError(a.Fill(device.Allocate(4, {.affinity = kSecond}), 1),
                      absl::StatusCode::kInvalidArgument, "physical device 1 (fake://1)"));
}

TEST_F(SiblingTest, PeerCopyIsOneSubmissionAndPinsNothing) {
  const Buffer to = device.Allocate(3 << 20, {.affinity = kSecond}).value();
  ASSERT_OK(a.Copy(to, device.Allocate(3 << 20)));
  ASSERT_OK(a.Finish());
  EXPECT_EQ(world.calls(Hook::kSubmit), 1);
  EXPECT_EQ(device.memory().host_reserved_bytes, 0);
}

TEST_F(SiblingTest, WithPeersOffNoDriverIsAskedForAccess) {
  const int before = world.calls(Hook::kGrantAccess);
  Open("fake://0,1?peer=0");
  EXPECT_EQ(world.calls(Hook::kGrantAccess), before);
}

TEST_F(SiblingTest, FreeMemoryOfACardThatIsListedTwiceCountsOnce) {
  Open("fake://0,1,0");
  EXPECT_EQ(device.memory().vendor_free_bytes, 2 * World::kVendorFreeBytes);
  EXPECT_EQ(device.memory(0b101).vendor_free_bytes, World::kVendorFreeBytes);
  EXPECT_EQ(device.memory(0b100).vendor_free_bytes, World::kVendorFreeBytes);
}

TEST_F(SiblingTest, AnExecutableLoadsOnAllOrOnNone) {
  world.devices[1].targets = {"other"};
  const Device mixed = OpenDevice("fake://0,1").value();
  const int before = world.live_objects;
  EXPECT_TRUE(IsError(mixed.LoadExecutable(Program()).status(), absl::StatusCode::kInvalidArgument,
                      "no code for fake://1"));
  EXPECT_EQ(world.live_objects, before);
}

TEST_F(SiblingTest, LosingOneFailsACopyFromItAndLeavesTheOtherWorking) {
  Open("fake://0,1?peer=0");
  const Buffer word = NewWord();
  const Buffer theirs = device.Allocate(4, {.affinity = kSecond}).value();
  world.FailCall(Hook::kSubmit, 1, absl::DataLossError("FAKE_HANG"));
  ASSERT_OK(a.Copy(word, theirs));
  EXPECT_TRUE(IsError(a.Finish(), absl::StatusCode::kDataLoss, "fake://1 is lost: FAKE_HANG"));
  ASSERT_OK(b.Dispatch(add, {}, {word, 3}));
  ASSERT_OK(b.Finish());
  EXPECT_EQ(Word(word), 3);
  EXPECT_TRUE(IsError(device.Close(), absl::StatusCode::kDataLoss, "fake://1"));
}

TEST_F(SiblingTest, DroppingTheDeviceWaitsForWorkThatOneReleasesOnTheOther) {
  const Buffer word = NewWord();
  {
    const Queue second = device.CreateQueue({.affinity = kSecond}).value();
    const Semaphore hop;
    for (uint64_t i = 0; i < 20; ++i) {
      const Order order = {.wait = {hop.At(i)}, .signal = {hop.At(i + 1)}};
      ASSERT_OK((i % 2 == 0 ? second : a).Dispatch(add, {}, {word, 1}, order));
    }
  }
  Drop();
  EXPECT_EQ(Word(word), 20);
}

TEST_F(SiblingTest, AnAllocationWaitsInItsQueueForABlockThatTheOtherStillUses) {
  constexpr uint64_t kBudgetBytes = 1 << 20;
  Open("fake://0,1?memory_limit=1MiB");
  const Queue unpaused = device.CreateQueue({.affinity = kSecond}).value();
  const Queue paused = device.CreateQueue({.affinity = kSecond}).value();
  world.paused[1] = true;
  {
    const Buffer all = a.Allocate(kBudgetBytes).value();
    ASSERT_OK(a.Finish());
    ASSERT_OK(paused.Fill(all, 1));
  }
  const Buffer again = a.Allocate(kBudgetBytes).value();
  EXPECT_TRUE(absl::IsDeadlineExceeded(a.Finish(5 * kMoment)));
  world.paused[1] = false;
  ASSERT_OK(a.Finish(kPatience));
  EXPECT_NE(again.address(), 0);
}

TEST_F(SiblingTest, EachHasItsOwnLimitOnTheGridAlsoForIndirectCounts) {
  world.devices[1].limits.max_grid_size = {640, 640, 640};
  Open("fake://0,1");
  const Queue second = device.CreateQueue({.affinity = kSecond}).value();
  const Buffer word = NewWord();
  const Launch launch = {.workgroups = {1, 11}, .workgroup_size = {1, 64}};
  EXPECT_OK(a.Dispatch(add, launch, {word, 0}));
  ASSERT_OK(a.Finish());
  EXPECT_OK(second.Dispatch(add, {.workgroups = {10}, .workgroup_size = {64}}, {word, 0}));
  EXPECT_TRUE(IsError(second.Dispatch(add, launch, {word, 0}), absl::StatusCode::kOutOfRange,
                      "11 workgroups of 64 along y are over the limit max_grid_size, 640"));

  const Buffer counts = device.Allocate(12, {.affinity = kSecond}).value();
  ASSERT_OK(second.Fill(counts, 11));
  ASSERT_OK(
      second.Dispatch(add, {.workgroups = Indirect(counts), .workgroup_size = {64}}, {word, 0}));
  EXPECT_TRUE(IsError(second.Finish(), absl::StatusCode::kOutOfRange,
                      "the indirect counts 11x11x11: 11 workgroups of 64 along x are over"));
}

}  // namespace
}  // namespace halyard::fake
