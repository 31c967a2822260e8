// Host functions in a queue.

#include <cstring>
#include <memory>
#include <thread>
#include <vector>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using CallTest = DeviceTest;

TEST_F(CallTest, RunsOnAnotherThreadWhileTheCallerGoesOn) {
  const Semaphore submitted;
  const auto runner = std::make_shared<std::thread::id>(std::this_thread::get_id());
  Must(queue_.Call([=] {
    *runner = std::this_thread::get_id();
    return submitted.Wait(1, kPatience);
  }));
  Must(submitted.Signal(1));
  Await(queue_);
  EXPECT_NE(*runner, std::this_thread::get_id());
}

TEST_F(CallTest, DoesNotRunInsideTheSignalThatReleasesIt) {
  const Semaphore gate;
  Must(queue_.Call(BlockUntil(gate.At(2)), {.wait = {gate.At(1)}}));
  Must(gate.Signal(1));
  Must(gate.Signal(2));
  Await(queue_);
}

TEST_F(CallTest, SeesTheDeviceWorkBeforeItAndIsSeenByTheWorkAfter) {
  const Buffer word = MakeWords({5}, Memory::kHost);
  Must(queue_.Dispatch(Find("churn"), {}, {word, word, kChurnRounds}));
  Must(queue_.Call([word] {
    *reinterpret_cast<uint32_t*>(word.data()) += 100;
    return absl::OkStatus();
  }));
  Must(queue_.Dispatch(Find("mix"), {}, {word, word, 1}));
  ExpectWords(word, AfterMix({AfterChurn(5) + 100}, 1));
}

TEST_F(CallTest, WaitsUntilAnotherQueuesWorkIsCompleteNotJustIssued) {
  const Buffer word = MakeWords({5}, Memory::kHost);
  const Semaphore produced;
  const auto seen = std::make_shared<uint32_t>(0);
  Must(queue_.Call(
      [=] {
        std::memcpy(seen.get(), word.data(), sizeof(*seen));
        return absl::OkStatus();
      },
      {.wait = {produced.At(1)}}));
  Must(NewQueue().Dispatch(Find("churn"), {}, {word, word, kChurnRounds},
                           {.signal = {produced.At(1)}}));
  Await(queue_);
  EXPECT_EQ(*seen, AfterChurn(5));
}

TEST_F(CallTest, CallsOfOneQueueRunOneAfterAnother) {
  const auto log = std::make_shared<Words>();
  for (uint32_t i = 0; i < 200; ++i) {
    Must(queue_.Call([=] {
      log->push_back(i);
      return absl::OkStatus();
    }));
  }
  Await(queue_);
  EXPECT_EQ(*log, Iota(200));
}

TEST_F(CallTest, RunningCallHoldsItsDependantsButNoOtherQueue) {
  const Buffer words = MakeWords({0, 0});
  const Queue caller = NewQueue();
  const Queue dependant = NewQueue();
  const Semaphore proceed;
  const Semaphore called;
  Must(caller.Call(BlockUntil(proceed.At(1)), {.signal = {called.At(1)}}));
  Must(dependant.Fill(words.Slice(0, 4), 1, {.wait = {called.At(1)}}));
  Must(queue_.Fill(words.Slice(4, 4), 2));
  ExpectPending(called.At(1));
  ExpectWords(words, {0, 2});
  Must(proceed.Signal(1));
  Await(dependant);
  ExpectWords(words, {1, 2});
}

TEST_F(CallTest, BlockedCallsDoNotStarveTheCallThatReleasesThem) {
  const Semaphore proceed;
  std::vector<Queue> blocked(24);
  for (Queue& queue : blocked) {
    queue = NewQueue();
    Must(queue.Call(BlockUntil(proceed.At(1))));
  }
  Must(queue_.Call([=] { return proceed.Signal(1); }));
  for (const Queue& queue : blocked) Await(queue);
}

TEST_F(CallTest, MaySubmitToItsOwnQueueAndWaitForAnother) {
  const Buffer word = MakeWords({0});
  const Semaphore done;
  Must(queue_.Call([=, own = queue_, other = NewQueue(), mix = Find("mix")] {
    HALYARD_RETURN_IF_ERROR(own.Dispatch(mix, {}, {word, word, 1}, {.signal = {done.At(1)}}));
    HALYARD_RETURN_IF_ERROR(other.Fill(word, 10));
    return other.Finish(kPatience);
  }));
  Await(done.At(1));
  ExpectWords(word, {31});
}

TEST_F(CallTest, FunctionIsDestroyedOnceItHasRun) {
  const auto token = std::make_shared<int>(0);
  Must(queue_.Call([token, move_only = std::make_unique<int>(4)] {
    *token = *move_only;
    return absl::OkStatus();
  }));
  Await(queue_);
  EXPECT_EQ(*token, 4);
  ExpectSoon([&] { return token.use_count() == 1; });
}

TEST_F(CallTest, EmptyFunctionIsRefused) {
  ExpectError(queue_.Call(nullptr), kInvalidArgument);
  Await(queue_);
}

}  // namespace
}  // namespace halyard::cts
