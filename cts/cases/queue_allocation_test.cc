// Memory that is allocated and freed in the order of a queue.

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using QueueAllocationTest = DeviceTest;

TEST_F(QueueAllocationTest, BufferIsUsableAtOnceByEveryOperation) {
  for (const Memory memory : kBothMemories) {
    const Buffer result = MakeWords(Words(3));
    const Buffer scratch = Must(queue_.Allocate(12, {}, {.memory = memory}));
    EXPECT_EQ(scratch.size_bytes(), 12U);
    EXPECT_TRUE(scratch.memory() == memory);
    Must(queue_.Fill(scratch, 1));
    Must(queue_.Upload(scratch.Slice(4), AsBytes(Words{2, 3})));
    Must(queue_.Dispatch(Find("mix"), {.workgroups = {3}}, {scratch, scratch, 1}));
    Must(queue_.Copy(result, scratch));
    ExpectWords(scratch, {4, 7, 10});
    Must(queue_.Free(scratch));
    ExpectWords(result, {4, 7, 10});
  }
}

TEST_F(QueueAllocationTest, AddressExistsOnlyFromAllocateUntilFree) {
  const Semaphore gate;
  const Buffer buffer =
      Must(queue_.Allocate(100, {.wait = {gate.At(1)}}, {.memory = Memory::kHost}));
  const Buffer slice = Must(buffer.Slice(10));
  Must(queue_.Free(buffer, {.wait = {gate.At(2)}}));
  EXPECT_EQ(AddressOf(slice), 0U);
  EXPECT_TRUE(slice.data() == nullptr);

  Must(gate.Signal(1));
  EXPECT_NE(AddressOf(buffer), 0U);
  EXPECT_EQ(AddressOf(buffer) % 256, 0U);
  EXPECT_EQ(AddressOf(slice), AddressOf(buffer) + 10);
  EXPECT_EQ(slice.data() - buffer.data(), 10);

  Must(gate.Signal(2));
  EXPECT_EQ(AddressOf(slice), 0U);
  EXPECT_TRUE(slice.data() == nullptr);
}

TEST_F(QueueAllocationTest, HeldAllocationTakesNoMemoryAndItsUsesResolveLater) {
  const Buffer result = MakeWords({0, 0});
  const uint64_t before = device_.memory().live_bytes;
  const Semaphore gate;
  const Buffer scratch = Must(queue_.Allocate(kMiB, {.wait = {gate.At(1)}}));
  const Ref part = scratch.Slice(1000, 8);
  Must(queue_.Upload(part, AsBytes(Words{1, 2})));
  Must(queue_.Dispatch(Find("mix"), {.workgroups = {2}}, {result, part, 1}));
  Must(queue_.Free(scratch));
  EXPECT_EQ(device_.memory().live_bytes, before);
  Must(gate.Signal(1));
  ExpectWords(result, {4, 7});
}

TEST_F(QueueAllocationTest, CommandBufferNamesAHandleThatHasNoAddressYet) {
  for (const bool one_shot : {false, true}) {
    const Buffer result = MakeWords({0});
    const Semaphore gate;
    const Buffer scratch = Must(queue_.Allocate(64, {.wait = {gate.At(1)}}));
    Recorder recorder = device_.Record({.one_shot = one_shot});
    recorder.Fill(scratch, 5);
    recorder.Dispatch(Find("mix"), {}, {scratch.Slice(8), scratch.Slice(60), 1});
    recorder.Copy(Slot(0), scratch.Slice(8, 4));
    const CommandBuffer commands = Must(recorder.Finish());
    EXPECT_EQ(commands.slot_count(), 1U);
    Must(queue_.Execute(commands, {result}));
    Must(queue_.Free(scratch));
    Must(gate.Signal(1));
    ExpectWords(result, {16});
  }
}

TEST_F(QueueAllocationTest, HandleMayBeBoundToASlotAndAllTheOffsetsAdd) {
  const Buffer result = MakeWords({0});
  Recorder recorder = device_.Record();
  recorder.Copy(result, Slot(0, 8, 4));
  const Semaphore gate;
  const Buffer scratch = Must(queue_.Allocate(64, {.wait = {gate.At(1)}}));
  Must(queue_.Upload(scratch, AsBytes(Iota(16))));
  Must(queue_.Execute(Must(recorder.Finish()), {Must(scratch.Slice(4)).Slice(16)}));
  Must(gate.Signal(1));
  ExpectWords(result, {7});
}

TEST_F(QueueAllocationTest, AllocateUseAndFreeMayEachBeOnAnotherQueue) {
  const Buffer result = MakeWords({0});
  const Queue freeing = NewQueue();
  const Semaphore stage;
  const Buffer scratch =
      Must(NewQueue().Allocate(kKiB, {.wait = {stage.At(1)}, .signal = {stage.At(2)}}));
  Must(queue_.Fill(scratch, 6, {.wait = {stage.At(2)}}));
  Must(queue_.Copy(result, scratch.Slice(0, 4), {.signal = {stage.At(3)}}));
  const uint64_t before = device_.memory().live_bytes;
  Must(freeing.Free(scratch, {.wait = {stage.At(3)}}));
  Must(stage.Signal(1));
  Await(freeing);
  ExpectLiveBytesSoon(before);
  ExpectWords(result, {6});
}

TEST_F(QueueAllocationTest, UseAfterFreeIsRefusedEvenWhileTheFreeIsHeld) {
  for (const bool held : {false, true}) {
    SCOPED_TRACE(held);
    const Buffer word = MakeWords({1});
    const Buffer freed = Must(queue_.Allocate(16));
    const Semaphore gate;
    Must(queue_.Free(freed, {.wait = {gate.At(held ? 1 : 0)}}));
    Data host(4);
    ExpectError(queue_.Fill(freed.Slice(4), 0), kFailedPrecondition);
    ExpectError(queue_.Copy(word, freed.Slice(0, 4)), kFailedPrecondition);
    ExpectError(queue_.Upload(freed, host), kFailedPrecondition);
    ExpectError(queue_.Download(host, freed), kFailedPrecondition);
    ExpectError(queue_.Dispatch(Find("count"), {}, {freed}), kFailedPrecondition);
    ExpectError(queue_.Dispatch(Find("count"), {.uses = {freed}}, {word}), kFailedPrecondition);
    ExpectError(queue_.Execute(RecordMix(1, 0), {word, freed}), kFailedPrecondition);
    ExpectError(queue_.Free(freed), kFailedPrecondition);
    Must(gate.Signal(1));
    ExpectWords(word, {1});
  }
}

TEST_F(QueueAllocationTest, ReplayOfCommandsThatNameAFreedHandleIsRefused) {
  const Buffer scratch = Must(queue_.Allocate(16));
  Recorder recorder = device_.Record();
  recorder.Fill(scratch, 1);
  const CommandBuffer commands = Must(recorder.Finish());
  Must(queue_.Execute(commands));
  Must(queue_.Free(scratch));
  ExpectError(queue_.Execute(commands), kFailedPrecondition);
  Await(queue_);
  ExpectLiveBytesSoon(0);
}

TEST_F(QueueAllocationTest, HeldUseThatAFreeOvertakesNeverTouchesTheNextOwner) {
  Reopen("memory_limit=64KiB");
  const Queue late = NewQueue();
  const Semaphore gate;
  const Buffer first = Must(queue_.Allocate(64 * kKiB));
  Must(late.Fill(first, 1, {.wait = {gate.At(1)}}));
  Must(queue_.Free(first));
  const Buffer second = Must(queue_.Allocate(64 * kKiB));
  Must(queue_.Fill(second, 2));
  Await(queue_);
  Must(gate.Signal(1));
  ExpectError(late.Finish(kPatience), kFailedPrecondition);
  ExpectBytes(second, Repeated(2, 4, 64 * kKiB));
}

TEST_F(QueueAllocationTest, UseThatOvertakesItsAllocateIsAnError) {
  const Queue early = NewQueue();
  const Semaphore gate;
  const Buffer buffer = Must(queue_.Allocate(16, {.wait = {gate.At(1)}}));
  absl::Status status = early.Fill(buffer, 1);
  status.Update(early.Finish(kPatience));
  ExpectError(status, kFailedPrecondition);
  Must(gate.Signal(1));
  Await(queue_);
}

TEST_F(QueueAllocationTest, FreeTakesOnlyAWholeBufferFromAQueue) {
  const Buffer buffer = Must(queue_.Allocate(16));
  ExpectError(queue_.Free(Must(buffer.Slice(4))), kInvalidArgument);
  ExpectError(queue_.Free(Must(buffer.Slice(0, 8))), kInvalidArgument);
  ExpectError(queue_.Free(Must(device_.Allocate(16))), kInvalidArgument);
  Must(queue_.Free(buffer));
  Await(queue_);
}

TEST_F(QueueAllocationTest, DroppingTheLastReferenceFreesToo) {
  Buffer buffer = Must(queue_.Allocate(kKiB));
  Must(queue_.Fill(buffer, 1));
  Await(queue_);
  EXPECT_EQ(device_.memory().live_bytes, kKiB);
  buffer = {};
  ExpectLiveBytesSoon(0);
}

TEST_F(QueueAllocationTest, ZeroSizedAllocationKeepsOrderAndSignals) {
  const Semaphore turn;
  const Buffer empty = Must(queue_.Allocate(0, {.wait = {turn.At(1)}, .signal = {turn.At(2)}}));
  Must(queue_.Fill(empty, 1));
  Must(queue_.Free(empty, {.signal = {turn.At(3)}}));
  ExpectPending(turn.At(2));
  Must(turn.Signal(1));
  Await(turn.At(3));
}

TEST_F(QueueAllocationTest, UnheldExhaustionIsRefusedAndARetryWorksAfterAFree) {
  Reopen("memory_limit=1048576");
  const Semaphore allocated;
  const Buffer first = Must(queue_.Allocate(768'000));
  ExpectError(queue_.Allocate(512'000, {.signal = {allocated.At(1)}}), kResourceExhausted,
              {"512000", "1048576"});
  ExpectPending(allocated.At(1));
  Must(queue_.Free(first));
  const Buffer second = Must(queue_.Allocate(512'000, {.signal = {allocated.At(1)}}));
  Await(allocated.At(1));
}

TEST_F(QueueAllocationTest, HeldExhaustionFailsTheQueueWithTheSizes) {
  Reopen("memory_limit=1048576");
  const Buffer first = Must(device_.Allocate(768'000));
  const Semaphore gate;
  const Semaphore used;
  const Buffer second = Must(queue_.Allocate(512'000, {.wait = {gate.At(1)}}));
  Must(queue_.Fill(second, 0, {.signal = {used.At(1)}}));
  Must(gate.Signal(1));
  ExpectError(used.Wait(1, kPatience), kResourceExhausted, {"512000", "1048576"});
  ExpectError(queue_.Finish(kPatience), kResourceExhausted);
  EXPECT_EQ(AddressOf(second), 0U);
}

TEST_F(QueueAllocationTest, AllocateDoesNotWaitForAFreeThatIsStillHeld) {
  Reopen("memory_limit=1MiB");
  const Semaphore gate;
  const Buffer first = Must(queue_.Allocate(kMiB));
  Must(queue_.Free(first, {.wait = {gate.At(1)}}));
  ExpectError(NewQueue().Allocate(kMiB), kResourceExhausted);
}

TEST_F(QueueAllocationTest, AllocateWaitsForAnIssuedFreeAndItsUsesOnAnotherQueue) {
  Reopen("memory_limit=1MiB");
  const Buffer result = MakeWords({0}, Memory::kHost);
  const Kernel churn = Find("churn");
  const Queue other = NewQueue();
  const Buffer first = Must(other.Allocate(kMiB));
  Must(other.Fill(first, 1));
  Must(other.Dispatch(churn, {}, {first, first, kChurnRounds}));
  Must(other.Copy(result, first.Slice(0, 4)));
  Must(other.Free(first));
  const Buffer second = Must(queue_.Allocate(kMiB));
  Must(queue_.Fill(second, 2));
  Await(other);
  ExpectWords(result, {AfterChurn(1)});
  ExpectBytes(second, Repeated(2, 4, kMiB));
}

TEST_F(QueueAllocationTest, ThousandStepsOfAQuarterOfTheBudgetNeedNoHostWait) {
  constexpr uint32_t kSteps = 1000;
  Reopen("memory_limit=4MiB");
  for (const bool held : {false, true}) {
    SCOPED_TRACE(held);
    const Buffer results = MakeWords(Words(kSteps), Memory::kHost);
    const Semaphore gate;
    Must(queue_.Barrier({.wait = {gate.At(held ? 1 : 0)}}));
    for (uint32_t step = 0; step < kSteps; ++step) {
      const Buffer scratch = Must(queue_.Allocate(kMiB));
      const Ref last = scratch.Slice(kMiB - 4);
      Must(queue_.Fill(last, step));
      Must(queue_.Copy(results.Slice(4 * step), last));
      Must(queue_.Free(scratch));
    }
    Must(gate.Signal(1));
    ExpectWords(results, Iota(kSteps));
    EXPECT_LE(device_.memory().reserved_bytes, 4 * kMiB);
  }
}

TEST_F(QueueAllocationTest, MemoryOfAFreeThatFailedReturnsWithTheLastReference) {
  const Semaphore gate;
  Buffer buffer = Must(queue_.Allocate(kKiB));
  Must(queue_.Free(buffer, {.wait = {gate.At(1)}}));
  Must(gate.Fail(Injected()));
  ExpectInjected(queue_.Finish(kPatience));
  buffer = {};
  ExpectLiveBytesSoon(0);
}

}  // namespace
}  // namespace halyard::cts
