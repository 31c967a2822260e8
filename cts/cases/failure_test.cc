// How an error spreads to what depends on it, and no further.

#include <memory>

#include "absl/strings/cord.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using FailureTest = DeviceTest;

absl::Status FailingCall() { return Injected(); }

TEST_F(FailureTest, FailedGateFailsAChainOfQueuesAndNothingRuns) {
  const Buffer word = MakeWords({0});
  const Tally calls;
  const Queue queues[] = {NewQueue(), NewQueue(), NewQueue()};
  const Semaphore links[4];
  const auto link = [&](int i) {
    return Order{.wait = {links[i].At(1)}, .signal = {links[i + 1].At(1)}};
  };
  Must(queues[2].Dispatch(Find("count"), {}, {word}, link(2)));
  Must(queues[1].Call(calls.Call(), link(1)));
  Must(queues[0].Fill(word, 9, link(0)));
  Must(links[0].Fail(Injected()));
  for (const Semaphore& semaphore : links) ExpectInjected(semaphore.Wait(1, kPatience));
  for (const Queue& queue : queues) ExpectInjected(queue.Finish(kPatience));
  ExpectWords(word, {0});
  EXPECT_EQ(calls.count(), 0);
}

TEST_F(FailureTest, FailedCallStopsTheWorkBehindItAndNotThatBefore) {
  const Buffer words = MakeWords({0, 0});
  const Queue queue = NewQueue();
  const Semaphore gate;
  const Semaphore progress;
  Must(queue.Fill(words.Slice(0, 4), 1, {.wait = {gate.At(1)}, .signal = {progress.At(1)}}));
  Must(queue.Call(FailingCall, {.signal = {progress.At(2)}}));
  Must(queue.Fill(words.Slice(4, 4), 2, {.signal = {progress.At(3)}}));
  Must(gate.Signal(1));
  ExpectInjected(progress.Wait(3, kPatience));
  ExpectInjected(progress.Wait(2, kPatience));
  Await(progress.At(1));
  ExpectWords(words, {1, 0});
}

TEST_F(FailureTest, FailedWaitSparesHeldWorkAheadOfIt) {
  const Buffer word = MakeWords({0});
  const Queue queue = NewQueue();
  const Semaphore good;
  const Semaphore bad;
  const Semaphore progress;
  Must(queue.Fill(word, 1, {.wait = {good.At(1)}, .signal = {progress.At(1)}}));
  Must(queue.Fill(word, 2, {.wait = {bad.At(1)}, .signal = {progress.At(2)}}));
  Must(bad.Fail(Injected()));
  Must(good.Signal(1));
  Await(progress.At(1));
  ExpectInjected(progress.Wait(2, kPatience));
  ExpectWords(word, {1});
}

TEST_F(FailureTest, FailedQueueReturnsItsErrorFromEveryOperationAndFailsTheirSignals) {
  const Buffer a = MakeWords({0});
  const Buffer b = MakeWords({1});
  const Buffer scratch = Must(queue_.Allocate(4));
  const Queue queue = NewQueue();
  Must(queue.Call(FailingCall));
  ExpectInjected(queue.Finish(kPatience));

  absl::InlinedVector<Point, 2> signals;
  const auto next = [&] { return Order{.signal = {signals.emplace_back(Semaphore().At(1))}}; };
  const Tally calls;
  Data host(4);
  ExpectInjected(queue.Fill(a, 1, next()));
  ExpectInjected(queue.Copy(a, b, next()));
  ExpectInjected(queue.Dispatch(Find("count"), {}, {a}, next()));
  ExpectInjected(queue.Execute(RecordMix(1, 1), {a, b}, next()));
  ExpectInjected(queue.Barrier(next()));
  ExpectInjected(queue.Upload(a, Noise(4), next()));
  ExpectInjected(queue.Download(host, b, next()));
  ExpectInjected(queue.Call(calls.Call(), next()));
  ExpectInjected(queue.Native({a}, [](const NativeWork&) { return absl::OkStatus(); }, next()));
  ExpectInjected(queue.Allocate(4, next()));
  ExpectInjected(queue.Free(scratch, next()));
  ExpectInjected(queue.Finish(kPatience));
  for (const Point& point : signals) ExpectInjected(point.semaphore.Wait(1, kPatience));
  ExpectWords(a, {0});
  ExpectSameBytes(host, Data(4));
  EXPECT_EQ(calls.count(), 0);
}

TEST_F(FailureTest, StatusArrivesWithItsPayload) {
  absl::Status error = absl::UnknownError("from the engine");
  error.SetPayload("engine/request", absl::Cord("17"));
  const Semaphore first;
  const Semaphore second;
  Must(NewQueue().Barrier({.wait = {first.At(1)}, .signal = {second.At(1)}}));
  Must(queue_.Call([error] { return error; }, {.signal = {first.At(1)}}));
  EXPECT_EQ(second.Wait(1, kPatience), error);
}

TEST_F(FailureTest, WaitOnASemaphoreThatHasFailedAlreadyFailsTheWork) {
  const Buffer word = MakeWords({0});
  const Queue queue = NewQueue();
  const Semaphore failed;
  const Semaphore done;
  Must(failed.Fail(Injected()));
  // The call may know of the failure already.
  queue.Fill(word, 1, {.wait = {failed.At(1)}, .signal = {done.At(1)}}).IgnoreError();
  ExpectInjected(done.Wait(1, kPatience));
  ExpectInjected(queue.Finish(kPatience));
  ExpectWords(word, {0});
}

TEST_F(FailureTest, WaitForAValueReachedBeforeTheFailureSucceeds) {
  const Buffer word = MakeWords({0});
  const Semaphore semaphore;
  Must(semaphore.Signal(1));
  Must(semaphore.Fail(Injected()));
  Must(queue_.Fill(word, 1, {.wait = {semaphore.At(1)}}));
  ExpectWords(word, {1});
}

TEST_F(FailureTest, OneFailedWaitIsEnoughWhileAnotherIsPending) {
  const Semaphore silent;
  const Semaphore failing;
  Must(queue_.Barrier({.wait = {silent.At(1), failing.At(1)}}));
  Must(failing.Fail(Injected()));
  ExpectInjected(queue_.Finish(kPatience));
  Must(silent.Signal(1));
}

TEST_F(FailureTest, SignallingAFailedSemaphoreNeitherRevivesItNorFailsTheQueue) {
  const Buffer word = MakeWords({0});
  const Semaphore failed;
  Must(failed.Fail(Injected()));
  Must(queue_.Fill(word, 1, {.signal = {failed.At(1)}}));
  ExpectWords(word, {1});
  ExpectInjected(failed.Wait(1, kPatience));
}

TEST_F(FailureTest, QueueKeepsItsFirstError) {
  const Semaphore first;
  const Semaphore second;
  Must(queue_.Barrier({.wait = {first.At(1)}}));
  Must(queue_.Barrier({.wait = {second.At(1)}}));
  Must(first.Fail(Injected()));
  ExpectInjected(queue_.Finish(kPatience));
  Must(second.Fail(absl::InternalError("a later fault")));
  ExpectInjected(queue_.Finish(kPatience));
}

TEST_F(FailureTest, FailureIsReportedOnlyAfterEarlierWorkHasStopped) {
  const Buffer word = MakeWords({1}, Memory::kHost);
  const Kernel churn = Find("churn");
  const Semaphore gate;
  const Semaphore done;
  uint32_t expected = 1;
  for (int i = 0; i < 4; ++i) expected = AfterChurn(expected);
  for (int i = 0; i < 4; ++i) Must(queue_.Dispatch(churn, {}, {word, word, kChurnRounds}));
  Must(queue_.Barrier({.wait = {gate.At(1)}, .signal = {done.At(1)}}));
  Must(gate.Fail(Injected()));
  ExpectInjected(done.Wait(1, kPatience));
  ExpectSameBytes({word.data(), 4}, AsBytes(Words{expected}));
}

// Whether the producer ends before the host fails its semaphore is a race. Either way the consumer
// must agree with the semaphore.
TEST_F(FailureTest, IssuedDependantReportsTheFailureOfItsWait) {
  const Buffer word = MakeWords({1});
  const Kernel churn = Find("churn");
  for (int attempt = 0; attempt < 10; ++attempt) {
    const Queue consumer = NewQueue();
    const Semaphore produced;
    const Semaphore consumed;
    Must(queue_.Dispatch(churn, {}, {word, word, kChurnRounds}, {.signal = {produced.At(1)}}));
    Must(consumer.Fill(word, 1, {.wait = {produced.At(1)}, .signal = {consumed.At(1)}}));
    Must(produced.Fail(Injected()));
    const absl::Status outcome = produced.Wait(1, kPatience);
    EXPECT_EQ(consumed.Wait(1, kPatience), outcome);
    EXPECT_EQ(consumer.Finish(kPatience), outcome);
    Await(queue_);
  }
}

TEST_F(FailureTest, BuffersKernelsAndNewQueuesGoOnWorking) {
  const Buffer word = MakeWords({2});
  const CommandBuffer mix = RecordMix(1, 1);
  const Semaphore gate;
  Must(queue_.Execute(mix, {word, word}, {.wait = {gate.At(1)}}));
  Must(gate.Fail(Injected()));
  ExpectInjected(queue_.Finish(kPatience));
  queue_ = NewQueue();
  Must(queue_.Execute(mix, {word, word}));
  ExpectWords(word, {7});
}

TEST_F(FailureTest, FailedWorkReleasesWhatItNamed) {
  const auto token = std::make_shared<int>();
  const Semaphore gate;
  Must(queue_.Fill(Must(device_.Allocate(kKiB)), 0, {.wait = {gate.At(1)}}));
  Must(queue_.Call([token] { return absl::OkStatus(); }));
  Must(gate.Fail(Injected()));
  ExpectLiveBytesSoon(0);
  ExpectSoon([&] { return token.use_count() == 1; });
  ExpectInjected(queue_.Finish(kPatience));
}

TEST_F(FailureTest, FailureCrossesToAnotherDevice) {
  const Device other = Must(OpenDevice(DeviceUri()));
  const Queue other_queue = Must(other.CreateQueue());
  const Semaphore link;
  Must(other_queue.Barrier({.wait = {link.At(1)}}));
  Must(queue_.Call(FailingCall, {.signal = {link.At(1)}}));
  ExpectInjected(other_queue.Finish(kPatience));
}

TEST_F(FailureTest, FailureRunsDownAVeryLongChain) {
  const Semaphore gate;
  Semaphore last = gate;
  for (int link = 0; link < 20'000; ++link) {
    const Semaphore next;
    Must(NewQueue().Barrier({.wait = {last.At(1)}, .signal = {next.At(1)}}));
    last = next;
  }
  Must(gate.Fail(Injected()));
  ExpectInjected(last.Wait(1, kPatience));
}

TEST_F(FailureTest, CallsOwnDataLossDoesNotLoseTheDevice) {
  const Queue queue = NewQueue();
  Must(queue.Call([] { return absl::DataLossError("a damaged file of the engine's"); }));
  ExpectError(queue.Finish(kPatience), kDataLoss);
  ExpectWords(MakeWords({4}), {4});
}

}  // namespace
}  // namespace halyard::cts
