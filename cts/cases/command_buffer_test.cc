// Recording and replaying commands.

#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

class CommandBufferTest : public DeviceTest {
 protected:
  // Records and executes the commands, once as a reusable and once as a one-shot command buffer,
  // each time on a fresh buffer of these words.
  void ExpectResult(const Words& before, absl::FunctionRef<void(Recorder&, const Buffer&)> record,
                    const Words& after) {
    for (const bool one_shot : {false, true}) {
      SCOPED_TRACE(one_shot ? "one-shot" : "reusable");
      const Buffer words = MakeWords(before);
      Recorder recorder = device_.Record({.one_shot = one_shot});
      record(recorder, words);
      Must(queue_.Execute(Must(recorder.Finish())));
      ExpectWords(words, after);
    }
  }

  // Runs `churn` from one word to another.
  void Churn(Recorder& recorder, const Buffer& words, size_t to, size_t from) {
    recorder.Dispatch(Find("churn"), {},
                      {words.Slice(4 * to, 4), ReadOnly(words.Slice(4 * from, 4)), kChurnRounds});
  }
};

TEST_F(CommandBufferTest, RecordingRunsNothingAndEachReplayRunsEverything) {
  const Buffer word = MakeWords({1});
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("mix"), {}, {word, word, 1});
  const CommandBuffer commands = Must(recorder.Finish());
  EXPECT_EQ(commands.slot_count(), 0U);
  ExpectWords(word, {1});
  for (const uint32_t expected : {4, 13, 40}) {
    Must(queue_.Execute(commands));
    ExpectWords(word, {expected});
  }
}

TEST_F(CommandBufferTest, EachKindOfCommandSeesEachKindBeforeIt) {
  ExpectResult(Words(4),
               [&](Recorder& recorder, const Buffer& words) {
                 recorder.Fill(words, 1);
                 recorder.Fill(words.Slice(0, 4), 2);
                 Churn(recorder, words, 0, 0);
                 Churn(recorder, words, 1, 0);
                 recorder.Copy(words.Slice(8), words.Slice(4, 4));
                 recorder.Copy(words.Slice(12), words.Slice(8, 4));
                 Churn(recorder, words, 3, 3);
                 recorder.Fill(words.Slice(4, 4), 9);
                 recorder.Copy(words, words.Slice(4, 4));
                 recorder.Fill(words.Slice(4, 4), 8);
               },
               {9, 8, AfterChurn(AfterChurn(2)), AfterChurn(AfterChurn(AfterChurn(2)))});
}

TEST_F(CommandBufferTest, ThousandsOfCommandsRunInOrder) {
  constexpr uint32_t kCommands = 2000;
  Words expected = {1};
  for (uint32_t i = 0; i < kCommands; ++i) expected = AfterMix(expected, i);
  const Kernel mix = Find("mix");
  ExpectResult(
      {1},
      [&](Recorder& recorder, const Buffer& word) {
        for (uint32_t i = 0; i < kCommands; ++i) recorder.Dispatch(mix, {}, {word, word, i});
      },
      expected);
}

TEST_F(CommandBufferTest, EachDispatchHasItsOwnKernelAndShape) {
  ExpectResult({0, 1, 2, 3, 0},
               [&](Recorder& recorder, const Buffer& words) {
                 recorder.Dispatch(Find("reverse"), {.workgroup_size = {4}}, {words});
                 recorder.Dispatch(Find("reverse"), {.workgroups = {2}, .workgroup_size = {2}},
                                   {words});
                 recorder.Dispatch(Find("nothing"), {});
                 recorder.Dispatch(Find("sum"), {.workgroup_size = {4}, .shared_memory_bytes = 16},
                                   {words.Slice(16), words});
                 recorder.Dispatch(LoadKernel(device_, "count"), {.workgroups = {10}}, {words});
               },
               {12, 3, 0, 1, 6});
}

TEST_F(CommandBufferTest, ConcurrentGroupWaitsForWhatPrecedesItAndIsWaitedFor) {
  const uint32_t once = AfterChurn(1);
  ExpectResult({1, 0, 0, 0, 0, 0, 0},
               [&](Recorder& recorder, const Buffer& words) {
                 Churn(recorder, words, 0, 0);
                 recorder.BeginConcurrent();
                 Churn(recorder, words, 1, 0);
                 recorder.Copy(words.Slice(8), words.Slice(0, 4));
                 recorder.Fill(words.Slice(12, 4), 7);
                 recorder.EndConcurrent();
                 recorder.Copy(words.Slice(16), words.Slice(4, 12));
               },
               {once, AfterChurn(once), once, 7, AfterChurn(once), once, 7});
}

TEST_F(CommandBufferTest, ConcurrentGroupWaitsForTheGroupBeforeIt) {
  ExpectResult({1, 2, 0, 0},
               [&](Recorder& recorder, const Buffer& words) {
                 recorder.BeginConcurrent();
                 Churn(recorder, words, 2, 0);
                 Churn(recorder, words, 3, 1);
                 recorder.EndConcurrent();
                 recorder.BeginConcurrent();
                 recorder.Copy(words, words.Slice(12, 4));
                 recorder.Copy(words.Slice(4), words.Slice(8, 4));
                 recorder.EndConcurrent();
               },
               {AfterChurn(2), AfterChurn(1), AfterChurn(1), AfterChurn(2)});
}

// The barrier must not vanish with the command that would have carried it.
TEST_F(CommandBufferTest, EmptyCommandsAndGroupsRemoveNoBarrier) {
  ExpectResult({1, 0, 0},
               [&](Recorder& recorder, const Buffer& words) {
                 Churn(recorder, words, 0, 0);
                 recorder.BeginConcurrent();
                 recorder.Fill(words.Slice(0, 0), 0);
                 recorder.Dispatch(Find("count"), {.workgroups = {0}}, {words});
                 Churn(recorder, words, 1, 0);
                 recorder.EndConcurrent();
                 recorder.BeginConcurrent();
                 recorder.EndConcurrent();
                 recorder.Copy(words, words.Slice(4, 0));
                 recorder.Copy(words.Slice(8), words.Slice(4, 4));
               },
               {AfterChurn(1), AfterChurn(AfterChurn(1)), AfterChurn(AfterChurn(1))});
}

TEST_F(CommandBufferTest, WideConcurrentGroupRunsEveryCommandOnce) {
  constexpr uint32_t kCommands = 200;
  const Kernel count = Find("count");
  ExpectResult(
      Words(kCommands),
      [&](Recorder& recorder, const Buffer& words) {
        recorder.BeginConcurrent();
        for (uint32_t i = 0; i < kCommands; ++i) {
          recorder.Dispatch(count, {.workgroups = {i}}, {words.Slice(4 * i, 4)});
        }
        recorder.EndConcurrent();
      },
      Iota(kCommands));
}

TEST_F(CommandBufferTest, GroupAtEitherEndIsOrderedWithTheQueue) {
  const Buffer words = MakeWords({1, 0, 0});
  Recorder recorder = device_.Record();
  recorder.BeginConcurrent();
  Churn(recorder, words, 1, 0);
  recorder.Dispatch(Find("nothing"), {});
  recorder.EndConcurrent();
  const CommandBuffer commands = Must(recorder.Finish());
  Must(queue_.Dispatch(Find("churn"), {}, {words, words, kChurnRounds}));
  Must(queue_.Execute(commands));
  Must(queue_.Copy(words.Slice(8), words.Slice(4, 4)));
  ExpectWords(words, {AfterChurn(1), AfterChurn(AfterChurn(1)), AfterChurn(AfterChurn(1))});
}

TEST_F(CommandBufferTest, GroupsThatNestOrDoNotMatchAreRefused) {
  for (const std::string_view brackets : {"(())", ")", "(", "())"}) {
    SCOPED_TRACE(brackets);
    Recorder recorder = device_.Record();
    for (const char bracket : brackets) {
      bracket == '(' ? recorder.BeginConcurrent() : recorder.EndConcurrent();
    }
    const absl::Status status = recorder.Finish().status();
    ExpectError(status, absl::IsInvalidArgument(status) ? kInvalidArgument : kFailedPrecondition);
  }
}

TEST_F(CommandBufferTest, EmptyCommandBufferKeepsOrderAndSignals) {
  for (const bool one_shot : {false, true}) {
    const Semaphore turn;
    Must(queue_.Execute(Must(device_.Record({.one_shot = one_shot}).Finish()), {},
                        {.wait = {turn.At(1)}, .signal = {turn.At(2)}}));
    ExpectPending(turn.At(2));
    Must(turn.Signal(1));
    Await(turn.At(2));
  }
}

TEST_F(CommandBufferTest, FinishGivesTheFirstErrorWithThePositionOfItsCommand) {
  const Buffer word = MakeWords({0});
  Recorder recorder = device_.Record();
  for (int i = 0; i < 37; ++i) recorder.Fill(word, 1);
  recorder.Fill(word.Slice(555), 1);
  recorder.Dispatch(Find("mix"), {});
  recorder.Fill(word, 1);
  ExpectError(recorder.Finish(), kOutOfRange, {"37", "555"});
  ExpectWords(word, {0});
}

TEST_F(CommandBufferTest, RecorderIsSpentByFinish) {
  const Buffer word = MakeWords({0});
  Recorder recorder = device_.Record();
  recorder.Fill(word, 1);
  const CommandBuffer commands = Must(recorder.Finish());
  recorder.Fill(word, 2);
  EXPECT_FALSE(recorder.Finish().ok());
  Must(queue_.Execute(commands));
  ExpectWords(word, {1});
}

TEST_F(CommandBufferTest, RecorderMayMoveToAnotherThreadWhileOthersRecord) {
  const Buffer words = MakeWords({0, 0});
  Recorder first = device_.Record();
  Recorder second = device_.Record();
  first.Fill(words, 1);
  second.Fill(words, 2);
  CommandBuffer commands;
  RunThreads(1, [&](int) {
    Recorder moved = std::move(first);
    moved.Fill(words.Slice(4), 3);
    commands = Must(moved.Finish());
  });
  Must(queue_.Execute(Must(second.Finish())));
  Must(queue_.Execute(commands));
  ExpectWords(words, {1, 3});
}

TEST_F(CommandBufferTest, OneShotExecutesOnceEvenThroughACopyOfItsHandle) {
  const Buffer word = MakeWords({1});
  const std::vector<CommandBuffer> copies(2, RecordMix(1, 1, {.one_shot = true}));
  const Semaphore gate;
  Must(queue_.Execute(copies[0], {word, word}, {.wait = {gate.At(1)}}));
  ExpectError(NewQueue().Execute(copies[1], {word, word}), kFailedPrecondition);
  Must(gate.Signal(1));
  Await(queue_);
  ExpectError(queue_.Execute(copies[0], {word, word}), kFailedPrecondition);
  ExpectWords(word, {4});
}

TEST_F(CommandBufferTest, RefusedExecutionDoesNotUseUpAOneShot) {
  const Buffer word = MakeWords({1});
  const CommandBuffer commands = RecordMix(1, 1, {.one_shot = true});
  const Semaphore gate;
  ExpectMisuse(queue_.Execute(commands, {word}));
  ExpectMisuse(
      queue_.Execute(commands, {word, word}, {.wait = {gate.At(1)}, .signal = {gate.At(1)}}));
  Must(queue_.Execute(commands, {word, word}));
  ExpectWords(word, {4});
}

}  // namespace
}  // namespace halyard::cts
