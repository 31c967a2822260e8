#include "absl/time/clock.h"
#include "drivers/stream/testing/fixture.h"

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

TEST_F(StreamTest, AwaitedDispatchIsOneLaunch) {
  const Buffer counter = MakeWords({0});
  const Kernel count = Find("count");
  EXPECT_EQ(WarmCalls([&] { return queue_.Dispatch(count, {}, {counter}); }),
            Awaited({{kVendor.launch, 1}}));
  ExpectWords(counter, {2});
}

TEST_F(StreamTest, DispatchesThatSignalNothingShareEvents) {
  constexpr uint32_t kDispatches = 200;
  const Buffer counter = MakeWords({0});
  const Kernel count = Find("count");
  const absl::Time start = absl::Now();
  const uint64_t events = kVendor.count_calls(kVendor.record);
  CallCounts calls = CountCalls([&] {
    for (uint32_t i = 0; i < kDispatches; ++i) Must(queue_.Dispatch(count, {}, {counter}));
    Await(queue_);
  });
  EXPECT_EQ(calls[kVendor.launch], kDispatches);
  // The core's watcher looks every 2 ms, and naps for half a millisecond behind a submission.
  EXPECT_LE(kVendor.count_calls(kVendor.record) - events,
            1 + (absl::Now() - start) / absl::Microseconds(500));
  ExpectWords(counter, {kDispatches});
}

TEST_F(StreamTest, EachSignalAndEachTransferOfTheHostsHasAMarkOfItsOwn) {
  const Kernel nothing = Find("nothing");
  const Buffer device = MakeWords({0});
  const Buffer host = MakeWords({0}, Memory::kHost);
  const Semaphore done;
  uint64_t value = 0;
  const char* mark = kVendor.write_word != nullptr ? kVendor.write_word : kVendor.record;
  const auto expect_events = [&](absl::FunctionRef<absl::Status()> submit) {
    constexpr uint64_t kRounds = 10;
    Await(queue_);
    const Pause pause;
    const uint64_t before = kVendor.count_calls(mark);
    for (uint64_t round = 0; round < kRounds; ++round) Must(submit());
    const uint64_t events = kVendor.count_calls(mark) - before;
    EXPECT_GE(events, kVendor.queries_streams ? kRounds - 1 : kRounds);
    EXPECT_LE(events, kRounds);
  };
  expect_events([&] { return queue_.Dispatch(nothing, {}, {}, {.signal = {done.At(++value)}}); });
  expect_events([&] { return queue_.Copy(device, host); });
  expect_events([&] {
    Must(queue_.Dispatch(nothing, {}));
    return queue_.Barrier({.signal = {done.At(++value)}});
  });
}

TEST_F(StreamTest, WorkWhoseEventCannotBeRecordedStillEnds) {
  const Buffer counter = MakeWords({0}, Memory::kHost);
  const Kernel count = Find("count");
  const Semaphore done;
  const uint64_t before = kVendor.count_calls(kVendor.record);
  if (kVendor.write_word != nullptr) kVendor.exhaust(kVendor.write_word, 1);
  kVendor.exhaust(kVendor.record, 1);
  uint32_t value = 0;
  while (kVendor.count_calls(kVendor.record) < before + 2) {
    Must(queue_.Dispatch(count, {}, {counter}, {.signal = {done.At(++value)}}));
  }
  Await(done.At(value));
  ExpectSameBytes({counter.data(), sizeof(uint32_t)}, AsBytes(Words{value}));
}

TEST_F(StreamTest, OneShotCommandsAreLaunchesWithNoEventsBetween) {
  const Buffer counter = MakeWords({0});
  const Kernel count = Find("count");
  const auto submit = [&] {
    Recorder recorder = device_.Record({.one_shot = true});
    for (int i = 0; i < 10; ++i) recorder.Dispatch(count, {}, {counter});
    return queue_.Execute(Must(recorder.Finish()));
  };
  EXPECT_EQ(WarmCalls(submit), Awaited({{kVendor.launch, 10}}));
  ExpectWords(counter, {20});
}

TEST_F(StreamTest, TransfersUseTheVendorsOwnCommandsWhereTheyServe) {
  const Buffer device = MakeWords(Iota(4));
  const Buffer host = MakeWords(Iota(4), Memory::kHost);
  const Buffer other_host = MakeWords(Iota(4), Memory::kHost);
  const auto only = [](const char* call) { return Awaited({{call, 1}}); };
  EXPECT_EQ(WarmCalls([&] { return queue_.Fill(device, uint64_t{0}); }), only(kVendor.fill));
  EXPECT_EQ(WarmCalls([&] { return queue_.Fill(device, uint64_t{1}); }), only(kVendor.launch));
  EXPECT_EQ(WarmCalls([&] { return queue_.Copy(host, device); }), only(kVendor.memcpy));
  EXPECT_EQ(WarmCalls([&] { return queue_.Copy(other_host, host); }), only(kVendor.launch));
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
    EXPECT_EQ(calls[kVendor.launch], 2);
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

TEST_F(StreamTest, LongSleepEnqueuesOneCallbackAndTimesOut) {
  const Kernel nothing = Find("nothing");
  const Pause pause;
  const uint64_t before = kVendor.count_calls(kVendor.host_function);
  Must(queue_.Dispatch(nothing, {}));
  ExpectError(queue_.Finish(absl::Milliseconds(200)), kDeadlineExceeded);
  EXPECT_EQ(kVendor.count_calls(kVendor.host_function) - before, 1);
}

TEST_F(StreamTest, SleeperWhoseCallbackCannotBeEnqueuedStillWakes) {
  const Kernel nothing = Find("nothing");
  {
    const Pause pause;
    const uint64_t before = kVendor.count_calls(kVendor.host_function);
    kVendor.exhaust(kVendor.host_function, 1);
    Must(queue_.Dispatch(nothing, {}));
    ExpectSoon([&] { return kVendor.count_calls(kVendor.host_function) > before; });
  }
  Await(queue_);
}

TEST_F(StreamTest, RefusedLaunchFailsItsQueueOnlyAfterEarlierCommandsHaveStopped) {
  const Buffer counter = MakeWords({0}, Memory::kHost);
  Recorder recorder = device_.Record({.one_shot = true});
  for (int i = 0; i < 5; ++i) recorder.Dispatch(Find("count"), {}, {counter});
  const Queue doomed = NewQueue();
  kVendor.exhaust(kVendor.launch, 4);
  doomed.Execute(Must(recorder.Finish())).IgnoreError();  // The wait gives the error.
  ExpectError(doomed.Finish(kPatience), kResourceExhausted, {kVendor.out_of_memory});
  ExpectSameBytes({counter.data(), sizeof(uint32_t)}, AsBytes(Words{3}));
  ExpectWorks(device_);
}

}  // namespace
}  // namespace halyard::cts
