// Every call into CUDA that the rows of halyard-bench make, as docs/cuda.md tabulates them.

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>

#include "drivers/cuda/api.h"
#include "drivers/cuda/testing/fixture.h"

namespace halyard::cts {
namespace {

// Unlike `CountCalls` it leaves out no kind of call, but only the core's watcher.
CallCounts OwnCalls(absl::FunctionRef<void()> body) {
  const auto read = [] {
    CallCounts counts;
    const auto add = [&](const char* name) { counts[name] = Simulator().count_own_calls(name); };
    cuda::Api().ForEachSymbol([&](const auto& symbol) { add(symbol.name); });
    return counts;
  };
  const CallCounts before = read();
  body();
  return Difference(read(), before);
}

// With those of a thread that has no context current.
CallCounts Pushed(CallCounts calls, uint64_t submissions = 1) {
  for (const char* name : {"cuCtxGetCurrent", "cuCtxPushCurrent", "cuCtxPopCurrent"}) {
    calls[name] = submissions;
  }
  return calls;
}

class CallsTest : public DeviceTest {
 protected:
  static constexpr uint32_t kSteps = 100;

  void SetUp() override {
    Open(UriWith("wait=spin"));
    counters_ = MakeWords({0, 0});
    count_ = Find("count");
    Dispatch();
    Wait();
  }

  void TearDown() override {
    counters_ = {};
    count_ = {};
    DeviceTest::TearDown();
  }

  Order Next() {
    ++submitted_;
    return {.wait = {timeline_.At(submitted_ - 1)}, .signal = {timeline_.At(submitted_)}};
  }

  void Dispatch() { Must(queue_.Dispatch(count_, {}, {counters_}, Next())); }
  void Wait() { Await(timeline_.At(submitted_)); }

  CommandBuffer Record(const Ref& counter, const RecordOptions& options) {
    Recorder recorder = device_.Record(options);
    for (uint32_t i = 0; i < kSteps; ++i) recorder.Dispatch(count_, {}, {counter});
    return Must(recorder.Finish());
  }

  Buffer counters_;
  Kernel count_;
  Semaphore timeline_;
  uint64_t submitted_ = 0;
};

TEST_F(CallsTest, RoundTripIsOneLaunchAndThenOnlyQueries) {
  EXPECT_EQ(OwnCalls([&] { Dispatch(); }), Pushed({{"cuLaunchKernel", 1}}));
  CallCounts waiting = OwnCalls([&] { Wait(); });
  // On a busy machine the watcher may have gone to sleep on an event meanwhile.
  for (const char* name : {"cuStreamQuery", "cuEventQuery", "cuThreadExchangeStreamCaptureMode"}) {
    waiting.erase(name);
  }
  EXPECT_THAT(waiting, testing::IsEmpty());
  ExpectWords(counters_, {2, 0});
}

TEST_F(CallsTest, PollIsOneQueryInTheRelaxedMode) {
  const Pause pause;
  Dispatch();
  const auto with = [](const char* query) {
    return CallCounts{{query, 1}, {"cuThreadExchangeStreamCaptureMode", 2}};
  };
  EXPECT_THAT(OwnCalls([&] { Must(timeline_.Query()); }),
              testing::AnyOf(with("cuStreamQuery"), with("cuEventQuery")));
}

TEST_F(CallsTest, ThreadThatHasTheContextCurrentPushesNothing) {
  const ForeignScope foreign(device_.native());
  EXPECT_EQ(OwnCalls([&] { Dispatch(); }),
            (CallCounts{{"cuCtxGetCurrent", 1}, {"cuLaunchKernel", 1}}));
}

TEST_F(CallsTest, RecordingAndSubmittingIsOneLaunchForEachDispatch) {
  const auto submit = [&] {
    Must(queue_.Execute(Record(counters_, {.one_shot = true}), {}, Next()));
  };
  EXPECT_EQ(OwnCalls(submit), Pushed({{"cuLaunchKernel", kSteps}}));
  ExpectWords(counters_, {1 + kSteps, 0});
}

TEST_F(CallsTest, ReplayWithAlternatingTablesIsOneGraphLaunch) {
  const CommandBuffer commands = Record(Slot(0), {});
  for (uint32_t round = 0; round < 10; ++round) {
    const auto replay = [&] {
      Must(queue_.Execute(commands, {counters_.Slice(round % 2 * sizeof(uint32_t))}, Next()));
    };
    const CallCounts calls = OwnCalls(replay);
    if (round >= 6) {
      EXPECT_EQ(calls, Pushed({{"cuGraphLaunch", 1}}));
    }
    Wait();
  }
  ExpectWords(counters_, {1 + 5 * kSteps, 5 * kSteps});
}

TEST_F(CallsTest, ChainIsOneLaunchAndOneWordForEachSubmission) {
  const Pause pause;
  const uint64_t before = Simulator().count_calls("cuStreamWriteValue64");
  CallCounts calls = OwnCalls([&] {
    for (uint32_t i = 0; i < kSteps; ++i) Dispatch();
  });
  // The last needs none, but the watcher may ask for any one of them.
  EXPECT_THAT(Simulator().count_calls("cuStreamWriteValue64") - before,
              testing::AnyOf(kSteps - 1, kSteps));
  calls.erase("cuStreamWriteValue64");
  EXPECT_EQ(calls, Pushed({{"cuLaunchKernel", kSteps}}, kSteps));
}

using MarksTest = DeviceTest;

TEST_F(MarksTest, WithoutWordsEachSignalOfAChainHasAnEvent) {
  Reopen("signal_words=0");
  const Kernel nothing = Find("nothing");
  const Semaphore done;
  const Pause pause;
  const uint64_t events = Simulator().count_calls("cuEventRecord");
  const uint64_t words = Simulator().count_calls("cuStreamWriteValue64");
  for (uint64_t i = 1; i <= 10; ++i)
    Must(queue_.Dispatch(nothing, {}, {}, {.signal = {done.At(i)}}));
  EXPECT_THAT(Simulator().count_calls("cuEventRecord") - events, testing::AnyOf(9, 10));
  EXPECT_EQ(Simulator().count_calls("cuStreamWriteValue64"), words);
}

TEST_F(CallsTest, QueueThatAnotherHasWaitedForGoesBackToEvents) {
  const Queue other = Must(device_.CreateQueue({.exclusive = true}));
  const Pause pause;
  const uint64_t first = submitted_ + 1;
  for (int i = 0; i < 3; ++i) Dispatch();
  const CallCounts waiting = OwnCalls([&] {
    Must(other.Dispatch(count_, {}, {counters_.Slice(4)}, {.wait = {timeline_.At(first)}}));
  });
  EXPECT_EQ(waiting.count("cuStreamWaitValue64") + waiting.count("cuStreamWaitEvent"), 1U);
  EXPECT_EQ(OwnCalls([&] { Dispatch(); }).count("cuStreamWriteValue64"), 0U);
}

TEST(OpeningCallsTest, AreAContextAndAStreamBesidesTheDescriptions) {
  Device device;
  Queue queue;
  const CallCounts calls = OwnCalls([&] {
    device = Must(OpenDevice("cuda://0"));
    queue = Must(device.CreateQueue());
  });
  constexpr uint64_t kCards = 2;
  EXPECT_EQ(calls, Pushed(
                       {
                           {"cuInit", 1},
                           {"cuDeviceGetCount", 1},
                           {"cuDeviceGet", kCards + 1},
                           {"cuDeviceGetAttribute", 20 * kCards + 2},
                           {"cuDeviceGetName", kCards},
                           {"cuDeviceGetUuid", kCards},
                           {"cuDeviceTotalMem", kCards},
                           {"cuDevicePrimaryCtxRetain", 1},
                           {"cuMemGetInfo", 1},
                           {"cuMemHostAlloc", 1},
                           {"cuStreamCreate", 1},
                           {"cuThreadExchangeStreamCaptureMode", 4},
                       },
                       /*submissions=*/2));
}

}  // namespace
}  // namespace halyard::cts
