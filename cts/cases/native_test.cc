// Working beside a vendor's libraries, as far as that goes without calling one.

#include <memory>
#include <vector>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using NativeTest = DeviceTest;

absl::Status Nothing(const NativeWork& /*work*/) { return absl::OkStatus(); }

TEST_F(NativeTest, FunctionIsGivenTheStreamAndEachRange) {
  const Buffer whole = MakeWords(Iota(8));
  const Buffer host = MakeWords({0}, Memory::kHost);
  std::vector<NativeBuffer> given;
  void* stream = nullptr;
  Must(queue_.Native({whole.Slice(4, 8), nullptr, host}, [&](const NativeWork& work) {
    given.assign(work.buffers.begin(), work.buffers.end());
    stream = work.stream;
    return absl::OkStatus();
  }));
  Await(queue_);
  EXPECT_EQ(stream != nullptr, device_.info().capabilities.native_stream);
  ASSERT_EQ(given.size(), 3U);
  EXPECT_EQ(given[0].address, AddressOf(whole) + 4);
  EXPECT_EQ(given[0].size_bytes, 8U);
  EXPECT_EQ(given[0].handle, NativeOf(whole).handle);
  EXPECT_EQ(given[1].address, 0U);
  EXPECT_EQ(given[2].address, AddressOf(host));
}

TEST_F(NativeTest, HeldFunctionSeesTheAddressOfAQueueOrderedAllocationAndSignals) {
  const Semaphore turn;
  const Buffer scratch = Must(queue_.Allocate(64, {.wait = {turn.At(1)}}));
  uint64_t address = 0;
  const auto note = [&](const NativeWork& work) {
    address = work.buffers[0].address;
    return absl::OkStatus();
  };
  Must(queue_.Native({scratch.Slice(8)}, note, {.signal = {turn.At(2)}}));
  ExpectPending(turn.At(2));
  EXPECT_EQ(NativeOf(scratch).address, 0U);
  Must(turn.Signal(1));
  Await(turn.At(2));
  EXPECT_EQ(address, AddressOf(scratch) + 8);
  Must(queue_.Free(scratch));
  ExpectError(queue_.Native({scratch}, Nothing), kFailedPrecondition);
}

TEST_F(NativeTest, CarriesTheOrderOfTheWorkAroundIt) {
  const Buffer word = MakeWords({5});
  const Semaphore churned;
  Must(NewQueue().Dispatch(Find("churn"), {}, {word, word, kChurnRounds},
                           {.signal = {churned.At(1)}}));
  Must(queue_.Native({word}, Nothing, {.wait = {churned.At(1)}}));
  Must(queue_.Dispatch(Find("mix"), {}, {word, word, 1}));
  ExpectWords(word, AfterMix({AfterChurn(5)}, 1));
}

TEST_F(NativeTest, KeepsItsBuffersAndItsFunctionUntilItHasEnded) {
  const Semaphore gate;
  auto captured = std::make_shared<int>();
  Must(queue_.Native({device_.Allocate(kKiB)},
                     [captured](const NativeWork& work) { return Nothing(work); },
                     {.wait = {gate.At(1)}}));
  EXPECT_EQ(device_.memory().live_bytes, kKiB);
  Must(gate.Signal(1));
  Await(queue_);
  EXPECT_EQ(device_.memory().live_bytes, 0U);
  EXPECT_EQ(captured.use_count(), 1);
}

TEST_F(NativeTest, ErrorOfTheFunctionFailsTheQueueButNotTheDevice) {
  const Semaphore done;
  Must(queue_.Native({}, [](const NativeWork&) { return Injected(); }, {.signal = {done.At(1)}}));
  ExpectInjected(done.Wait(1, kPatience));
  ExpectInjected(queue_.Finish(kPatience));
  queue_ = NewQueue();
  Must(queue_.Native({}, Nothing));
  Await(queue_);
}

TEST_F(NativeTest, FunctionBehindAFailureNeverRuns) {
  const Semaphore gate;
  bool ran = false;
  const auto note = [&](const NativeWork& work) {
    ran = true;
    return Nothing(work);
  };
  Must(queue_.Native({}, note, {.wait = {gate.At(1)}}));
  Must(gate.Fail(Injected()));
  ExpectInjected(queue_.Finish(kPatience));
  EXPECT_FALSE(ran);
}

TEST_F(NativeTest, MisuseIsRefused) {
  ExpectError(Queue().Native({}, Nothing), kInvalidArgument);
  ExpectError(queue_.Native({}, nullptr), kInvalidArgument, {"null"});
  ExpectError(queue_.Native({nullptr, Slot(0)}, Nothing), kInvalidArgument, {"reference 1"});
  ExpectError(queue_.Native({Must(OpenDevice("cpu")).Allocate(4)}, Nothing), kInvalidArgument);
  EXPECT_EQ(Device().native().device, 0U);
  EXPECT_EQ(Buffer().native().address, 0U);
}

class DeviceImportTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (device_.info().capabilities.device_import) return;
    ExpectError(device_.ImportNative(NativeOf(MakeWords({0}))), kUnimplemented);
    GTEST_SKIP() << "no import of device memory";
  }
};

TEST_F(DeviceImportTest, ExportedRangeComesBackAsTheSameMemoryForEveryCommand) {
  const Buffer original = MakeWords({9, 1, 1, 1, 0, 0});
  const uint64_t live_bytes = device_.memory().live_bytes;
  const Buffer imported = Must(device_.ImportNative(NativeOf(Must(original.Slice(4)))));
  EXPECT_TRUE(imported.memory() == Memory::kDevice);
  EXPECT_EQ(AddressOf(imported), AddressOf(original) + 4);
  EXPECT_EQ(NativeOf(imported).offset_bytes, NativeOf(Must(original.Slice(4))).offset_bytes);
  EXPECT_EQ(device_.memory().live_bytes, live_bytes);
  Must(queue_.Fill(imported.Slice(12, 4), 2));
  Must(queue_.Dispatch(Find("count"), {.workgroups = Indirect(imported)}, {imported.Slice(12)}));
  Must(queue_.Copy(imported.Slice(16), imported.Slice(12, 4)));
  ExpectWords(imported, {1, 1, 1, 3, 3});
  ExpectWords(original, {9, 1, 1, 1, 3, 3});
}

TEST_F(DeviceImportTest, IsReleasedOnceAfterItsLastUse) {
  const Buffer original = MakeWords({0});
  const Tally releases;
  const Semaphore gate;
  Must(queue_.Fill(device_.ImportNative(NativeOf(original), releases.Release()), 4,
                   {.wait = {gate.At(1)}}));
  EXPECT_EQ(releases.count(), 0);
  Must(gate.Signal(1));
  ExpectWords(original, {4});
  EXPECT_EQ(releases.count(), 1);
}

TEST_F(DeviceImportTest, ImpossibleRangeIsRefusedWithoutARelease) {
  const Tally releases;
  NativeBuffer range = NativeOf(MakeWords({0}));
  range.size_bytes = kToEnd;
  ExpectError(device_.ImportNative(range, releases.Release()), kOutOfRange);
  ExpectError(device_.ImportNative({.size_bytes = 4}, releases.Release()), kInvalidArgument);
  EXPECT_EQ(releases.count(), 0);
  EXPECT_EQ(Must(device_.ImportNative({})).size_bytes(), 0U);
}

TEST_F(NativeTest, FunctionWithAStreamIsRefusedWhatWouldDeadlock) {
  if (!device_.info().capabilities.native_stream) GTEST_SKIP() << "no native stream";
  const Buffer word = MakeWords({0});
  const Semaphore gate;
  Must(queue_.Native({}, [&](const NativeWork& /*work*/) {
    for (const absl::Status& status :
         {queue_.Fill(word, 1), queue_.Finish(), gate.Signal(1), gate.Wait(1), device_.Close()}) {
      ExpectError(status, kFailedPrecondition, {"Native"});
    }
    return absl::OkStatus();
  }));
  ExpectWords(word, {0});
}

}  // namespace
}  // namespace halyard::cts
