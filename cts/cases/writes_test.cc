// `Buffer::WaitForWrites`.

#include <atomic>
#include <cstring>
#include <functional>
#include <map>
#include <string>

#include "absl/time/clock.h"
#include "cts/support/file.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

class WaitForWritesTest : public DeviceTest {
 protected:
  static uint32_t Peek(const Buffer& word) {
    uint32_t value = 0;
    std::memcpy(&value, word.data(), sizeof(value));
    return value;
  }

  // Keeps the queue's next work from running for a moment.
  static void Delay(const Queue& queue) {
    Must(queue.Call([] {
      absl::SleepFor(kMoment);
      return absl::OkStatus();
    }));
  }

  static void ExpectHeldWriter(const Buffer& buffer, Where where = Where::current()) {
    ExpectError(buffer.WaitForWrites(kPatience), kFailedPrecondition, {"no submitted work signals"},
                where);
  }
};

TEST_F(WaitForWritesTest, GivesTheResultOfEveryKindOfWriter) {
  const Buffer two = MakeWords({2});
  const Buffer seven = MakeWords({7});
  const Descriptor file = FileWith(AsBytes(Words{7}));
  const auto recorded = [&](const Ref& to) {
    Recorder recorder = device_.Record();
    recorder.Dispatch(Find("mix"), {}, {to, two, 1});
    return Must(recorder.Finish());
  };
  const std::map<std::string, std::function<absl::Status(const Buffer&)>> writers = {
      {"fill", [&](const Buffer& to) { return queue_.Fill(to, 7); }},
      {"copy", [&](const Buffer& to) { return queue_.Copy(to, seven); }},
      {"upload", [&](const Buffer& to) { return queue_.Upload(to, AsBytes(Words{7})); }},
      {"read", [&](const Buffer& to) { return queue_.Read(to, file.get(), 0); }},
      {"dispatch",
       [&](const Buffer& to) { return queue_.Dispatch(Find("mix"), {}, {to, two, 1}); }},
      {"recorded", [&](const Buffer& to) { return queue_.Execute(recorded(to)); }},
      {"slot", [&](const Buffer& to) { return queue_.Execute(recorded(Slot(0)), {to}); }}};
  for (const auto& [name, write] : writers) {
    SCOPED_TRACE(name);
    for (const Buffer& word :
         {MakeWords({0}, Memory::kHost), Must(queue_.Allocate(4, {}, {.memory = Memory::kHost}))}) {
      Delay(queue_);
      Must(write(word));
      Must(word.WaitForWrites(kPatience));
      EXPECT_EQ(Peek(word), 7U);
    }
  }
}

TEST_F(WaitForWritesTest, FollowsSignalsAcrossQueuesAndDevices) {
  const Buffer words = MakeWords({0, 1}, Memory::kHost);
  const Buffer second = Must(words.Slice(4));
  const Queue foreign = Must(Must(OpenDevice(DeviceUri())).CreateQueue());
  const Semaphore ready;
  Must(queue_.Fill(words.Slice(0, 4), 7, {.wait = {ready.At(1)}}));
  Must(NewQueue().Dispatch(Find("churn"), {}, {second, second, kChurnRounds}));
  Delay(foreign);
  Must(foreign.Barrier({.signal = {ready.At(1)}}));
  Must(words.WaitForWrites(kPatience));
  ExpectSameBytes({words.data(), 8}, AsBytes(Words{7, AfterChurn(1)}));
}

TEST_F(WaitForWritesTest, IgnoresReadersOtherRangesAndLaterWork) {
  const Buffer words = MakeWords({0, 0, 0}, Memory::kHost);
  const Buffer middle = Must(words.Slice(4, 4));
  const Semaphore gate;
  Delay(queue_);
  Must(queue_.Fill(middle, 7));
  Must(queue_.Copy(words.Slice(0, 4), middle, {.wait = {gate.At(1)}}));
  Must(queue_.Dispatch(Find("mix"), {}, {words.Slice(8), ReadOnly(middle), 1}));
  Must(queue_.Execute(RecordMix(1, 0), {words.Slice(8), middle}));  // Its source is `const`.
  Must(middle.WaitForWrites(kPatience));
  EXPECT_EQ(Peek(middle), 7U);
  ExpectHeldWriter(words);
  ExpectHeldWriter(Must(words.Slice(8)));
  Must(gate.Signal(1));
  Must(words.WaitForWrites(kPatience));
}

TEST_F(WaitForWritesTest, SeesWritesThroughAnotherImportAndOfGlobals) {
  const Semaphore gate;
  Must(queue_.Barrier({.wait = {gate.At(1)}}));
  Data host(8);
  if (device_.info().capabilities.host_import) {
    Must(queue_.Fill(Must(device_.Import(host)), 0));
    ExpectHeldWriter(Must(device_.Import(std::span(host).subspan(4))));
  }
  if (device_.info().capabilities.globals) {
    const Buffer totals = Must(Program().FindGlobal("totals"));
    Must(totals.WaitForWrites(kPatience));
    Must(queue_.Dispatch(Find("add_totals"), {}, {MakeWords({1})}));
    ExpectHeldWriter(totals);
  }
  Must(gate.Signal(1));
  Await(queue_);
}

TEST_F(WaitForWritesTest, RefusesToWaitForAMissingSignalHoweverFarAwayOrForACycle) {
  const Buffer word = MakeWords({0});
  const Semaphore gate;
  const Semaphore link;
  Must(queue_.Fill(word, 7, {.wait = {link.At(1)}, .signal = {link.At(2)}}));
  Must(NewQueue().Barrier({.wait = {gate.At(1)}, .signal = {link.At(1)}}));
  ExpectHeldWriter(word);
  Must(NewQueue().Barrier({.wait = {link.At(2)}, .signal = {gate.At(2)}}));
  ExpectError(word.WaitForWrites(kPatience), kFailedPrecondition);
  Must(gate.Signal(1));
  ExpectWords(word, {7});
}

TEST_F(WaitForWritesTest, RefusesToWaitForTheCallThatItIsIn) {
  const Buffer words = MakeWords({0, 0, 0}, Memory::kHost);
  const Semaphore submitted;
  const Semaphore called;
  Must(queue_.Fill(words.Slice(0, 4), 7, {.wait = {submitted.At(1)}}));
  const auto look = [&] {
    ExpectError(words.Slice(4, 4)->WaitForWrites(kPatience), kFailedPrecondition, {"Call"});
    ExpectError(words.Slice(8, 4)->WaitForWrites(kPatience), kFailedPrecondition);
    return words.Slice(0, 4)->WaitForWrites(kPatience);
  };
  Must(queue_.Call(look, {.signal = {called.At(1)}}));
  Must(queue_.Fill(words.Slice(4, 4), 8));
  const Queue other = NewQueue();
  Must(other.Fill(words.Slice(8, 4), 9, {.wait = {called.At(1)}}));
  Must(submitted.Signal(1));
  Await(other);
  ExpectWords(words, {7, 8, 9});
}

TEST_F(WaitForWritesTest, TimesOutBehindACallUnlessThatWaitsForAMissingSignal) {
  const Buffer word = MakeWords({0});
  const Semaphore gate;
  std::atomic<bool> is_busy = true;
  Must(queue_.Call([&] {
    is_busy.wait(true);
    return gate.Wait(1, kPatience);
  }));
  Must(queue_.Fill(word, 7));
  ExpectError(word.WaitForWrites(kMoment), kDeadlineExceeded, {"running on the host"});
  is_busy = false;
  is_busy.notify_one();
  ExpectError(word.WaitForWrites(kPatience), kFailedPrecondition);
  Must(gate.Signal(1));
  Must(word.WaitForWrites(kPatience));
}

TEST_F(WaitForWritesTest, GivesAWritersFailureUntilAWaitHasReturnedIt) {
  const Buffer words = MakeWords({0, 0});
  const Queue queue = NewQueue();
  const Semaphore submitted;
  Must(queue.Call([] { return Injected(); }, {.wait = {submitted.At(1)}}));
  Must(queue.Fill(words.Slice(4), 7));
  Must(submitted.Signal(1));
  for (int i = 0; i < 2; ++i) {
    ExpectError(words.WaitForWrites(kPatience), Injected().code(), {"injected fault"});
  }
  Must(words.Slice(0, 4)->WaitForWrites(kPatience));
  ExpectInjected(queue.Finish(kPatience));
  Must(words.WaitForWrites(kPatience));
}

TEST_F(WaitForWritesTest, GivesAFailureThroughAnotherImportUntilAllTheBytesAreWrittenAgain) {
  if (!device_.info().capabilities.host_import) GTEST_SKIP() << "no import of host memory";
  Data host(8);
  const Buffer first = Must(device_.Import(host));
  const Buffer second = Must(device_.Import(host));
  const Semaphore submitted;
  const Queue failing = NewQueue();
  Must(failing.Call([] { return Injected(); }, {.wait = {submitted.At(1)}}));
  Must(failing.Fill(first, 7));
  Must(submitted.Signal(1));
  ExpectError(second.WaitForWrites(kPatience), Injected().code());
  Must(queue_.Fill(first.Slice(4), 8));
  ExpectError(second.WaitForWrites(kPatience), Injected().code());
  Must(queue_.Fill(first, 9));
  Must(second.WaitForWrites(kPatience));
}

}  // namespace
}  // namespace halyard::cts
