#include <cuda.h>

#include "drivers/cuda/testing/fixture.h"

namespace halyard::cts {
namespace {

class StreamTest : public DeviceTest {
 protected:
  CallCounts WarmCalls(absl::FunctionRef<absl::Status()> submit) {
    const auto run = [&] {
      Must(submit());
      Await(queue_);
    };
    run();
    return CountCalls(run);
  }
};

TEST_F(StreamTest, DispatchIsOneLaunchAndOneEvent) {
  const Buffer counter = MakeWords({0});
  const Kernel count = Find("count");
  EXPECT_EQ(WarmCalls([&] { return queue_.Dispatch(count, {}, {counter}); }),
            (CallCounts{{"cuLaunchKernel", 1}, {"cuEventRecord", 1}}));
  ExpectWords(counter, {2});
}

TEST_F(StreamTest, OneShotCommandsAreLaunchesBehindOneEvent) {
  const Buffer counter = MakeWords({0});
  const Kernel count = Find("count");
  const auto submit = [&] {
    Recorder recorder = device_.Record({.one_shot = true});
    for (int i = 0; i < 10; ++i) recorder.Dispatch(count, {}, {counter});
    return queue_.Execute(Must(recorder.Finish()));
  };
  EXPECT_EQ(WarmCalls(submit), (CallCounts{{"cuLaunchKernel", 10}, {"cuEventRecord", 1}}));
  ExpectWords(counter, {20});
}

TEST_F(StreamTest, TransfersUseCudasOwnCommandsWhereTheyServe) {
  const Buffer device = MakeWords(Iota(4));
  const Buffer host = MakeWords(Iota(4), Memory::kHost);
  const Buffer other_host = MakeWords(Iota(4), Memory::kHost);
  const auto only = [](const char* call) { return CallCounts{{call, 1}, {"cuEventRecord", 1}}; };
  EXPECT_EQ(WarmCalls([&] { return queue_.Fill(device, uint64_t{0}); }), only("cuMemsetD32Async"));
  EXPECT_EQ(WarmCalls([&] { return queue_.Fill(device, uint64_t{1}); }), only("cuLaunchKernel"));
  EXPECT_EQ(WarmCalls([&] { return queue_.Copy(host, device); }), only("cuMemcpyAsync"));
  EXPECT_EQ(WarmCalls([&] { return queue_.Copy(other_host, host); }), only("cuLaunchKernel"));
  ExpectWords(other_host, {1, 0, 1, 0});
}

TEST_F(StreamTest, DependentWorkOnAnotherQueueIsIssuedAtOnce) {
  const Buffer words = MakeWords({1});
  const Kernel mix = Find("mix");
  const Queue other = NewQueue();
  const Semaphore ready;
  {
    const Pause pause;
    CallCounts calls = CountCalls([&] {
      Must(other.Dispatch(mix, {}, {words, words, 1}, {.signal = {ready.At(1)}}));
      Must(queue_.Dispatch(mix, {}, {words, words, 2}, {.wait = {ready.At(1)}}));
    });
    EXPECT_EQ(calls["cuLaunchKernel"], 2);
  }
  ExpectWords(words, {14});
}

TEST_F(StreamTest, HundredsOfSubmissionsInFlightSignalOnlyWhenDone) {
  const Buffer counter = MakeWords({0}, Memory::kHost);
  const Kernel count = Find("count");
  const Semaphore progress;
  uint32_t submitted = 0;
  // Each round outgrows the events so far, at another place in their ring.
  for (const uint32_t depth : {50, 200, 500}) {
    {
      const Pause pause;
      for (uint32_t i = 0; i < depth; ++i) {
        Must(queue_.Dispatch(count, {}, {counter}, {.signal = {progress.At(++submitted)}}));
      }
      EXPECT_EQ(Must(progress.Query()), submitted - depth);
    }
    for (uint64_t seen = 0; seen < submitted;) {
      Await(progress.At(seen + 1));
      seen = Must(progress.Query());
      const auto* runs = reinterpret_cast<const uint32_t*>(counter.data());
      ASSERT_GE(__atomic_load_n(runs, __ATOMIC_RELAXED), seen);
    }
  }
}

TEST_F(StreamTest, LongSleepSetsOneAlarmAndTimesOut) {
  const Kernel nothing = Find("nothing");
  const Pause pause;
  const uint64_t before = Simulator().count_calls("cuLaunchHostFunc");
  Must(queue_.Dispatch(nothing, {}));
  ExpectError(queue_.Finish(absl::Milliseconds(200)), kDeadlineExceeded);
  EXPECT_EQ(Simulator().count_calls("cuLaunchHostFunc") - before, 1);
}

TEST_F(StreamTest, SleeperWhoseAlarmCannotBeSetStillWakes) {
  const Kernel nothing = Find("nothing");
  {
    const Pause pause;
    const uint64_t before = Simulator().count_calls("cuLaunchHostFunc");
    Simulator().fail_call("cuLaunchHostFunc", 1, CUDA_ERROR_OUT_OF_MEMORY);
    Must(queue_.Dispatch(nothing, {}));
    ExpectSoon([&] { return Simulator().count_calls("cuLaunchHostFunc") > before; });
  }
  Await(queue_);
}

TEST_F(StreamTest, RefusedLaunchFailsItsQueueOnlyAfterEarlierCommandsHaveStopped) {
  const Buffer counter = MakeWords({0}, Memory::kHost);
  Recorder recorder = device_.Record({.one_shot = true});
  for (int i = 0; i < 5; ++i) recorder.Dispatch(Find("count"), {}, {counter});
  const Queue doomed = NewQueue();
  Simulator().fail_call("cuLaunchKernel", 4, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  doomed.Execute(Must(recorder.Finish())).IgnoreError();  // The wait gives the error.
  ExpectError(doomed.Finish(kPatience), kResourceExhausted, {"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"});
  ExpectSameBytes({counter.data(), sizeof(uint32_t)}, AsBytes(Words{3}));
  ExpectWorks(device_);
}

}  // namespace
}  // namespace halyard::cts
