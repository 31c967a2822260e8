#include <cuda.h>
#include <cudaTypedefs.h>

#include <thread>
#include <vector>

#include "absl/time/time.h"
#include "drivers/cuda/testing/fixture.h"

namespace halyard::cts {
namespace {

using WaitingTest = DeviceTest;

auto BlockStreamUntil(Semaphore& stop) {
  return [&stop](const NativeWork& work) {
    const auto wait = [](void* point) {
      static_cast<Semaphore*>(point)->Wait(1, kPatience).IgnoreError();
    };
    CudaFunction<PFN_cuLaunchHostFunc_v10000>("cuLaunchHostFunc")(
        static_cast<CUstream>(work.stream), wait, &stop);
    return absl::OkStatus();
  };
}

TEST_F(WaitingTest, SignalIsSeenWhileTheWorkBehindItStillRuns) {
  const Semaphore done;
  Semaphore stop;
  Must(queue_.Dispatch(Find("nothing"), {}, {}, {.signal = {done.At(1)}}));
  Must(queue_.Native({}, BlockStreamUntil(stop)));
  ExpectSoon([&] { return Must(done.Query()) == 1; });
  ExpectError(queue_.Finish(absl::ZeroDuration()), kDeadlineExceeded);
  Must(stop.Signal(1));
  Await(queue_);
}

TEST_F(WaitingTest, FinishDoesNotWaitForLaterWorkOfOtherQueuesOnItsStream) {
  const Kernel nothing = Find("nothing");
  Semaphore stop;
  std::vector<Queue> others(8);
  for (Queue& other : others) other = NewQueue();
  {
    const Pause pause;
    Must(queue_.Dispatch(nothing, {}));
    for (const Queue& other : others) Must(other.Native({}, BlockStreamUntil(stop)));
  }
  Must(queue_.Finish(kPatience / 4));
  Must(stop.Signal(1));
  for (const Queue& other : others) Await(other);
}

TEST_F(WaitingTest, PollsAndTimeoutsHoldWhileTheLaunchQueueIsFull) {
  constexpr uint32_t kDepth = 1024;
  const Buffer counter = MakeWords({0});
  const Kernel count = Find("count");
  const Semaphore done;
  const auto submit = [&](uint32_t dispatches, uint64_t value) {
    Recorder recorder = device_.Record({.one_shot = true});
    for (uint32_t i = 0; i < dispatches; ++i) recorder.Dispatch(count, {}, {counter});
    Must(queue_.Execute(Must(recorder.Finish()), {}, {.signal = {done.At(value)}}));
  };
  std::jthread blocked;
  {
    const Pause pause;
    const auto count_commands = [] {
      const auto count = Simulator().count_calls;
      return count("cuLaunchKernel") + count("cuEventRecord") + count("cuStreamWriteValue64");
    };
    const uint64_t before = count_commands();
    submit(1, 1);
    blocked = std::jthread(submit, kDepth, 2);
    // The first dispatch's marks take places too. The launch after the last place blocks.
    ExpectSoon([&] { return count_commands() - before == kDepth + 1; });
    EXPECT_EQ(Must(done.Query()), 0);
    ExpectError(done.Wait(1, kMoment), kDeadlineExceeded);
  }
  blocked.join();
  ExpectWords(counter, {1 + kDepth});
}

TEST_F(WaitingTest, WaitTimesOutThoughTheLaunchQueueHasNoRoomForAnEvent) {
  constexpr uint32_t kDepth = 1024;
  const Buffer counter = MakeWords({0});
  Recorder recorder = device_.Record({.one_shot = true});
  for (uint32_t i = 0; i < kDepth; ++i) recorder.Dispatch(Find("count"), {}, {counter});
  {
    const Pause pause;
    Must(queue_.Execute(Must(recorder.Finish())));
    ExpectError(queue_.Finish(5 * kMoment), kDeadlineExceeded);
  }
  ExpectWords(counter, {kDepth});
}

TEST_F(WaitingTest, QueryThatFailsWithoutALossWaitsForTheWork) {
  const Buffer counter = MakeWords({0}, Memory::kHost);
  const Kernel count = Find("count");
  Simulator().fail_call("cuStreamQuery", 1, CUDA_ERROR_OUT_OF_MEMORY);
  Must(queue_.Dispatch(count, {}, {counter}));
  Await(queue_);
  ExpectSameBytes({counter.data(), sizeof(uint32_t)}, AsBytes(Words{1}));
  ExpectWorks(device_);
}

TEST(SleepersTest, TakeNoMoreStreamsThanCudaHasChannels) {
  constexpr int kQueues = 8;
  const uint64_t before = Simulator().count_calls("cuStreamCreate");
  const Device device = Must(OpenDevice("cuda?wait=block"));
  const Kernel nothing = LoadKernel(device, "nothing");
  std::vector<Semaphore> done(kQueues);
  std::vector<Queue> queues;
  const Pause pause;
  for (const Semaphore& semaphore : done) {
    // With both roles, every hardware queue is in use.
    const QueueRole role = queues.size() < 6 ? QueueRole::kCompute : QueueRole::kTransfer;
    const Queue& queue = queues.emplace_back(Must(device.CreateQueue({.role = role})));
    Must(queue.Dispatch(nothing, {}, {}, {.signal = {semaphore.At(1)}}));
  }
  // Latest first, so that no callback serves the next sleeper on its stream.
  for (int i = kQueues - 1; i >= 0; --i) {
    ExpectError(done[i].Wait(1, kMoment / 4), kDeadlineExceeded);
  }
  EXPECT_EQ(Simulator().count_calls("cuStreamCreate") - before, 8);
}

}  // namespace
}  // namespace halyard::cts
