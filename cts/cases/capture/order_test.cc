// A replay ends, and keeps the run's order, whatever was done to its semaphores.

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "cts/cases/capture/fixture.h"
#include "cts/support/heap.h"

namespace halyard::cts {
namespace {

TEST_F(CaptureTest, WorkBehindAFailedCallDoesNotRunInTheReplay) {
  const Buffer word = MakeWords({1});
  const Queue doomed = NewQueue();
  const Semaphore turn;
  Must(doomed.Call([] { return Injected(); }, {.wait = {turn.At(1)}}));
  Must(doomed.Fill(word, uint32_t{2}, {.signal = {turn.At(2)}}));
  Must(turn.Signal(1));
  ExpectInjected(turn.Wait(2, kPatience));
  ExpectInjected(doomed.Fill(word, uint32_t{3}));
  ExpectWords(word, {1});
  EXPECT_NE(Must(Replay()).captured_failure.find("injected"), std::string::npos);
}

TEST_F(CaptureTest, BlockingCallsThatAnotherThreadReleasesDoNotStopTheReplay) {
  const Buffer word = MakeWords({1});
  const Queue other = NewQueue();
  const Semaphore turn;
  std::thread releaser([&] {
    for (uint32_t round = 1; round <= 2; ++round) {
      std::this_thread::sleep_for(absl::ToChronoMilliseconds(kMoment));
      Must(other.Fill(word, round + 10,
                      {.wait = {turn.At(2 * round - 2)}, .signal = {turn.At(2 * round - 1)}}));
    }
  });
  Words seen(1);
  Must(queue_.Download(std::as_writable_bytes(std::span(seen)), word,
                       {.wait = {turn.At(1)}, .signal = {turn.At(2)}}));
  Must(queue_.Barrier({.wait = {turn.At(3)}}));
  Await(queue_);
  releaser.join();
  EXPECT_EQ(seen[0], 11U);
  ExpectWords(word, {12});
  ExpectVerified(8);
}

TEST_F(CaptureTest, ThreadsOnOneQueueAreReplayedInTheOrderThatTheyRan) {
  const Buffer word = MakeWords({1});
  const Kernel mix = Find("mix");
  RunThreads(4, [&](int thread) {
    for (int i = 0; i < 8; ++i) Must(queue_.Dispatch(mix, {}, {word, word, thread}));
    Await(queue_);
  });
  ReadBytes(word);
  ExpectVerified(4);
}

TEST_F(CaptureTest, AnotherDeviceMayTakeTurnsOnASemaphore) {
  const Queue foreign = Must(Plain().CreateQueue());
  const Buffer word = MakeWords({1});
  const Semaphore turn;
  Mix(word, word, 1, {.wait = {turn.At(1)}, .signal = {turn.At(2)}});
  const Queue second = NewQueue();
  Must(second.Dispatch(Find("mix"), {}, {word, word, 2},
                       {.wait = {turn.At(3)}, .signal = {turn.At(4)}}));
  Must(foreign.Barrier({.signal = {turn.At(1)}}));
  Must(foreign.Barrier({.wait = {turn.At(2)}, .signal = {turn.At(3)}}));
  Await(turn.At(4));
  ExpectWords(word, {14});
  ExpectVerified(4);
}

TEST_F(CaptureTest, AnotherDeviceOrTheHostMaySignalPastHeldWork) {
  const Queue foreign = Must(Plain().CreateQueue());
  const Buffer word = MakeWords({1});
  const Queue other = NewQueue();
  for (const bool by_host : {false, true}) {
    const Semaphore gate;
    const Semaphore done;
    Mix(word, word, 1, {.wait = {gate.At(1)}, .signal = {done.At(1)}});
    Must(by_host ? done.Signal(2) : foreign.Barrier({.signal = {done.At(2)}}));
    Await(done.At(2));
    Must(other.Fill(word, 5, {.wait = {done.At(1)}}));
    Await(other);
    Must(gate.Signal(1));
    ExpectWords(word, {16});
  }
  ExpectVerified(8);
}

TEST_F(CaptureTest, WorkThatNeverRanIsLeftOutHoweverItEnded) {
  const Buffer word = MakeWords({1});
  const Queue foreign = Must(Plain().CreateQueue());
  const Semaphore failed;
  const Semaphore first;
  const Semaphore second;
  Must(NewQueue().Fill(word, 2, {.wait = {failed.At(1)}}));
  Must(foreign.Call([] { return Injected(); }, {.signal = {failed.At(1)}}));
  ExpectInjected(failed.Wait(1, kPatience));
  Must(NewQueue().Fill(word, 3, {.wait = {Semaphore().At(1)}}));
  Must(NewQueue().Fill(word, 4, {.wait = {first.At(1)}, .signal = {second.At(1)}}));
  Must(NewQueue().Fill(word, 5, {.wait = {second.At(1)}, .signal = {first.At(1)}}));
  ExpectWords(word, {1});
  const uint64_t operations = Must(Replay()).operations;
  EXPECT_EQ(operations, 2U);  // The upload and the download.

  Must(first.Fail(Injected()));
  ExpectInjected(second.Wait(1, kPatience));
  EXPECT_EQ(Must(Replay()).operations, operations);
}

// Under the checker, the replay would be refused if anything but a wait of its own kept the order.
TEST_F(CaptureTest, OrderThatNoCallOfTheDeviceShowsIsKept) {
  const Buffer word = MakeWords({1});
  const Queue foreign = Must(Plain().CreateQueue());
  const Queue other = NewQueue();
  const Semaphore mixed;
  Mix(word, word, 1, {.signal = {mixed.At(1)}});
  Must(foreign.Barrier({.wait = {mixed.At(1)}}));
  Await(foreign);
  Must(other.Dispatch(Find("mix"), {}, {word, word, 2}));
  Must(word.WaitForWrites(kPatience));
  Mix(word, word, 3);
  FinishAll().IgnoreError();  // Earlier cases may have left failures unheard.
  Must(other.Dispatch(Find("mix"), {}, {word, word, 4}));
  Await(other);
  ExpectWords(word, {139});
  EXPECT_EQ(Must(Replay(Must(OpenDevice(UriWith("check=1"))))).compared_bytes, 4U);
}

TEST_F(CaptureTest, ACallSignalsInTheReplayOnlyAfterWhatItWaitedFor) {
  const Buffer word = MakeWords({1});
  const Semaphore level;
  const Semaphore done;
  const Queue caller = NewQueue();
  const Queue reader = NewQueue();
  Must(caller.Call(BlockUntil(done.At(1)), {.signal = {level.At(2)}}));
  ExpectPending(level.At(1));
  Mix(word, word, 1, {.signal = {level.At(1)}});
  Must(reader.Dispatch(Find("mix"), {}, {word, word, 2},
                       {.wait = {level.At(1)}, .signal = {done.At(1)}}));
  Await(caller);
  ExpectWords(word, {14});
  Must(Replay(Must(OpenDevice(UriWith("check=1")))));
}

TEST_F(CaptureTest, ADownloadIsRecordedOnItsOwnSideOfAnotherThreadsWrites) {
  const Buffer word = MakeWords({0});
  std::atomic<bool> ended = false;
  RunThreads(3, [&](int thread) {
    Data seen(4);
    for (uint32_t i = 0; i < 1000 && !ended; ++i) {
      if (thread == 0) Must(queue_.Fill(word, i));
      if (thread != 0 || i % 4 == 0) Must(queue_.Download(seen, word));
      if (thread == 0 && i == 200) ended = true;
    }
  });
  ExpectVerified(200);
}

TEST_F(CaptureTest, ManySemaphoresThatAnotherDeviceSignalsTakeLinearSpace) {
  const Queue foreign = Must(Plain().CreateQueue());
  const auto allocations_each = [&](size_t count) {
    const uint64_t before = AllocationsOnThisThread();
    for (const Semaphore& semaphore : std::vector<Semaphore>(count)) {
      Must(foreign.Barrier({.signal = {semaphore.At(1)}}));
      Must(queue_.Barrier({.wait = {semaphore.At(1)}, .signal = {semaphore.At(2)}}));
    }
    Await(queue_);
    return (AllocationsOnThisThread() - before) / count;
  };
  const uint64_t among_few = allocations_each(200);
  EXPECT_LE(allocations_each(2000), 2 * among_few);
  EXPECT_LT(std::filesystem::file_size(path_), 100 * 2200U);
  Must(Replay());
}

}  // namespace
}  // namespace halyard::cts
