// What keeps what alive, and releasing handles in any order.

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "cts/support/fixture.h"
#include "cts_portable_kernels.h"

namespace halyard::cts {
namespace {

class LifetimeTest : public DeviceTest {
 protected:
  // A buffer that only the caller holds.
  Buffer Loose(const Words& words) {
    const Buffer buffer = Must(device_.Allocate(AsBytes(words).size()));
    const Queue queue = NewQueue();
    Must(queue.Upload(buffer, AsBytes(words)));
    Await(queue);
    return buffer;
  }

  // Takes over and overwrites any small allocation that was released too early.
  std::vector<Buffer> Squat() {
    device_.Trim();
    std::vector<Buffer> squatters(16);
    for (Buffer& squatter : squatters) squatter = Loose(squatted_);
    return squatters;
  }

  const Words squatted_ = Words(64, 0xDEAD);
};

TEST_F(LifetimeTest, HeldWorkKeepsItsBuffersAndItsKernel) {
  const Buffer result = MakeWords({0, 0});
  const Semaphore gate;
  Must(queue_.Copy(result, Loose({5}), {.wait = {gate.At(1)}}));
  Must(queue_.Dispatch(LoadKernel(device_, "mix"), {}, {result.Slice(4), Loose({6}), 1}));
  const std::vector<Buffer> squatters = Squat();
  Must(gate.Signal(1));
  ExpectWords(result, {5, 19});
}

TEST_F(LifetimeTest, HeldExecutionKeepsItsCommandBufferAndItsBindings) {
  const Buffer result = MakeWords({0});
  const Semaphore gate;
  Must(queue_.Execute(RecordMix(1, 2), {result, Loose({6})}, {.wait = {gate.At(1)}}));
  const std::vector<Buffer> squatters = Squat();
  Must(gate.Signal(1));
  ExpectWords(result, {20});
}

TEST_F(LifetimeTest, UsesKeepsMemoryThatIsReachedOnlyByAddress) {
  const Buffer result = MakeWords({0, 0});
  const Semaphore gate;
  {
    const Buffer a = Loose({11});
    const Buffer b = Loose({0, 22});
    const Buffer table = MakeBytes(AsBytes(std::vector{AddressOf(a), AddressOf(b) + 4}));
    Must(queue_.Dispatch(Find("gather"), {.workgroups = {2}, .uses = {a, b}}, {result, table},
                         {.wait = {gate.At(1)}}));
  }
  const std::vector<Buffer> squatters = Squat();
  Must(gate.Signal(1));
  ExpectWords(result, {11, 22});
}

TEST_F(LifetimeTest, StorageIsNotReusedWhileIssuedWorkWritesIt) {
  const Buffer seed = MakeWords({1});
  const Kernel churn = Find("churn");
  for (int attempt = 0; attempt < 8; ++attempt) {
    const AllocateOptions host = {.memory = Memory::kHost};
    Must(queue_.Dispatch(churn, {}, {Must(device_.Allocate(4, host)), seed, kChurnRounds}));
    const Buffer next = Must(device_.Allocate(4, host));
    std::fill_n(next.data(), 4, std::byte{0});
    ExpectWords(next, {0});
  }
}

TEST_F(LifetimeTest, ReplayIsRightAfterItsHandlesAreDroppedAndMemoryIsTrimmed) {
  const Buffer result = MakeWords({0, 0});
  Recorder recorder = device_.Record();
  {
    const Buffer scratch = Loose({0});
    const Buffer pointee = Loose({9});
    const Buffer table = MakeBytes(AsBytes(std::vector{AddressOf(pointee)}));
    recorder.Dispatch(LoadKernel(device_, "mix"), {}, {scratch, Loose({4}), 1});
    recorder.Copy(result, scratch);
    recorder.Dispatch(Find("gather"), {.uses = {pointee}}, {result.Slice(4), table});
  }
  const CommandBuffer commands = Must(recorder.Finish());
  const std::vector<Buffer> squatters = Squat();
  Must(queue_.Execute(commands));
  ExpectWords(result, {13, 9});
  for (const Buffer& squatter : squatters) ExpectWords(squatter, squatted_);
}

TEST_F(LifetimeTest, MemoryIsReleasedOnceItsWorkEndsWithNobodyWaiting) {
  const Semaphore gate;
  Must(queue_.Fill(Must(device_.Allocate(kKiB)), 0, {.wait = {gate.At(1)}}));
  EXPECT_EQ(device_.memory().live_bytes, kKiB);
  Must(gate.Signal(1));
  ExpectLiveBytesSoon(0);
}

TEST_F(LifetimeTest, CommandBufferReleasesItsBuffersWithItselfAndItsBindingsWithEachRun) {
  Recorder recorder = device_.Record();
  recorder.Copy(Slot(0), Loose(Iota(256)));
  CommandBuffer commands = Must(recorder.Finish());
  Must(queue_.Execute(commands, {device_.Allocate(4 * kKiB)}));
  Await(queue_);
  ExpectLiveBytesSoon(kKiB);
  commands = {};
  ExpectLiveBytesSoon(0);
}

TEST_F(LifetimeTest, SliceKeepsAllOfItsStorage) {
  const Buffer slice = Must(Loose(Iota(256)).Slice(400, 8));
  ExpectLiveBytesSoon(kKiB);
  const std::vector<Buffer> squatters = Squat();
  ExpectWords(slice, {100, 101});
}

TEST_F(LifetimeTest, QueueAloneKeepsItsDeviceWorking) {
  Device device = Must(OpenDevice(DeviceUri()));
  const Queue queue = Must(device.CreateQueue());
  const Kernel mix = LoadKernel(device, "mix");
  device = {};
  const Buffer word = Must(queue.Allocate(4));
  Must(queue.Fill(word, 2));
  Must(queue.Dispatch(mix, {}, {word, word, 1}));
  Data result(4);
  Must(queue.Download(result, word));
  ExpectSameBytes(result, AsBytes(Words{7}));
}

TEST_F(LifetimeTest, ReleasingTheLastQueueOrDeviceWaitsForIssuedWork) {
  for (const bool queue_last : {true, false}) {
    Device device = Must(OpenDevice(DeviceUri()));
    Queue queue = Must(device.CreateQueue());
    const Buffer word = Must(device.Allocate(4, {.memory = Memory::kHost}));
    const Semaphore done;
    Must(queue.Fill(word, 5));
    Must(queue.Dispatch(LoadKernel(device, "churn"), {}, {word, word, kChurnRounds},
                        {.signal = {done.At(1)}}));
    if (queue_last) device = {};
    queue = {};
    device = {};
    EXPECT_EQ(Must(done.Query()), 1U);
    ExpectSameBytes({word.data(), 4}, AsBytes(Words{AfterChurn(5)}));
  }
}

TEST_F(LifetimeTest, HandlesMayBeReleasedInEveryOrderWithWorkInFlight) {
  std::array order = {0, 1, 2, 3};
  do {
    SCOPED_TRACE(testing::PrintToString(order));
    Device device = Must(OpenDevice(DeviceUri()));
    Queue queue = Must(device.CreateQueue());
    Buffer buffer = Must(device.Allocate(4));
    Executable executable = Must(device.LoadExecutable(cts_portable_kernels()));
    Recorder recorder = device.Record();
    recorder.Dispatch(Must(executable.FindKernel("count")), {}, {Slot(0)});
    CommandBuffer commands = Must(recorder.Finish());
    const Semaphore done;
    Must(queue.Execute(commands, {buffer}, {.signal = {done.At(1)}}));
    for (const int handle : order) {
      if (handle == 0) device = {};
      if (handle == 1) queue = {};
      if (handle == 2) buffer = {};
      if (handle == 3) {
        executable = {};
        commands = {};
      }
    }
    Await(done.At(1));
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(LifetimeTest, CallMayReleaseTheLastHandleOfEverything) {
  for (const bool in_destructor : {false, true}) {
    SCOPED_TRACE(in_destructor);
    struct Handles {
      // Declared first, so that it signals once all the others are gone.
      std::shared_ptr<void> farewell;
      Device device = Must(OpenDevice(DeviceUri()));
      Queue queue = Must(device.CreateQueue());
      Buffer buffer = Must(device.Allocate(kKiB));
      Kernel kernel = LoadKernel(device, "nothing");
    };
    const Semaphore gate;
    const Semaphore released;
    auto handles = std::make_unique<Handles>();
    handles->farewell = {nullptr, [released](void*) { released.Signal(1).IgnoreError(); }};
    const Queue& queue = handles->queue;
    Must(queue.Fill(handles->buffer, 0));
    Must(queue.Call(
        [in_destructor, handles = std::move(handles)]() mutable {
          if (!in_destructor) handles.reset();
          return absl::OkStatus();
        },
        {.wait = {gate.At(1)}}));
    Must(gate.Signal(1));
    Await(released.At(1));
  }
}

TEST_F(LifetimeTest, CancelledCallMayHoldTheLastHandleOfItsDevice) {
  const auto token = std::make_shared<int>();
  {
    const Semaphore gate;
    const Device device = Must(OpenDevice(DeviceUri()));
    const Queue queue = Must(device.CreateQueue());
    Must(queue.Call([device, queue, token] { return absl::OkStatus(); }, {.wait = {gate.At(1)}}));
  }
  ExpectSoon([&] { return token.use_count() == 1; });
}

TEST_F(LifetimeTest, WhatACallCapturedCannotWaitForItsSignal) {
  const Semaphore submitted;
  const Semaphore called;
  absl::Status status;
  std::shared_ptr<void> waits(nullptr, [&](void*) { status = called.Wait(1, kPatience); });
  Must(queue_.Call([waits = std::move(waits)] { return absl::OkStatus(); },
                   {.wait = {submitted.At(1)}, .signal = {called.At(1)}}));
  Must(submitted.Signal(1));
  Await(queue_);
  ExpectError(status, kFailedPrecondition, {"release"});
}

TEST_F(LifetimeTest, UnfinishedRecorderReleasesWhatItNamed) {
  std::optional<Recorder> recorder = device_.Record();
  recorder->Fill(device_.Allocate(kKiB), 0);
  EXPECT_EQ(device_.memory().live_bytes, kKiB);
  recorder.reset();
  ExpectLiveBytesSoon(0);
}

}  // namespace
}  // namespace halyard::cts
