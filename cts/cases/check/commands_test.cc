// Races within command buffers, memory outside its life, and memory that was never written.

#include <cstring>

#include "cts/cases/check/fixture.h"

namespace halyard::cts {
namespace {

using CheckLifetimeTest = CheckedTest;
using CheckUnwrittenTest = CheckedTest;
CTS_DRIVER_INDEPENDENT(CheckGroupTest);
CTS_DRIVER_INDEPENDENT(CheckLifetimeTest);
CTS_DRIVER_INDEPENDENT(CheckUnwrittenTest);

class CheckGroupTest : public CheckedTest {
 protected:
  // Command 1 fills `filled` while command 2 is given `used`.
  absl::StatusOr<CommandBuffer> RecordGroup(const Ref& filled, const Ref& used) const {
    Recorder recorder = device_.Record({.label = "step"});
    recorder.BeginConcurrent();
    recorder.Fill(filled, 1);
    Use(recorder, used);
    recorder.EndConcurrent();
    return recorder.Finish();
  }
};

TEST_F(CheckGroupTest, OverlapWithAWriteIsRefusedWhenRecorded) {
  ExpectCaught(RecordGroup(data_.Slice(0, 32), ReadOnly(data_.Slice(28))),
               {"Fill (command 1)", "Dispatch \"nothing\" (command 2)", "[28, 32)", "\"data\"",
                "\"step\"", "concurrent group"});
  Must(RecordGroup(data_.Slice(0, 32), data_.Slice(32)));
  ExpectCaught(RecordGroup(Slot(3, 0, 32), Slot(3, 28)), {"[28, 32) of slot 3"});
  Must(RecordGroup(Slot(3, 0, 32), Slot(3, 32)));
}

TEST_F(CheckGroupTest, SharedReadsOneCommandsOwnOverlapAndLaterCommandsPass) {
  Recorder recorder = device_.Record();
  recorder.BeginConcurrent();
  Use(recorder, ReadOnly(data_.Slice(0, 32)));
  Use(recorder, ReadOnly(data_.Slice(0, 32)));
  recorder.Dispatch(Find("mix"), {}, {data_.Slice(32), data_.Slice(32), 1});
  recorder.EndConcurrent();
  recorder.Fill(data_, 0);
  Must(a_.Execute(Must(recorder.Finish())));
}

TEST_F(CheckGroupTest, OverlapThatABindingBringsAboutIsRefusedWhenExecuted) {
  const CommandBuffer two_slots = Must(RecordGroup(Slot(0), ReadOnly(Slot(1, 8, 8))));
  ExpectCaught(a_.Execute(two_slots, {data_.Slice(12), data_}),
               {"command 1", "command 2", "[12, 16)", "\"data\"", "\"step\""});
  Must(a_.Execute(two_slots, {data_.Slice(16), data_}));

  const CommandBuffer one_slot = Must(RecordGroup(data_.Slice(0, 16), Slot(0)));
  ExpectCaught(a_.Execute(one_slot, {data_.Slice(8)}), {"[8, 16)"});
  Must(a_.Execute(one_slot, {data_.Slice(16)}));
  Must(a_.Execute(one_slot, {nullptr}));
}

TEST_F(CheckGroupTest, CopyWhoseSlotsAreBoundToOverlappingRangesIsRefused) {
  Recorder recorder = device_.Record({.one_shot = true});
  recorder.Copy(Slot(0), Slot(1));
  const CommandBuffer copy = Must(recorder.Finish());
  ExpectError(a_.Execute(copy, {data_, data_.Slice(28, 32)}), kInvalidArgument, {"overlaps"});
  Must(a_.Execute(copy, {data_, data_.Slice(32, 32)}));
}

TEST_F(CheckGroupTest, RaceBetweenQueuesNamesTheCommandOfEach) {
  const CommandBuffer step = Must(RecordGroup(Slot(0), ReadOnly(Slot(1))));
  const Buffer first = Blank("first");
  const Buffer second = Blank("second");
  Must(a_.Execute(step, {first, data_}));
  ExpectCaught(b_.Execute(step, {second, first}),
               {R"("nothing" (command 2 of "step", operation 1 of queue "b"))",
                R"(Fill (command 1 of "step", operation 1 of queue "a"))"});
  Must(b_.Execute(step, {second, data_}));
}

TEST_F(CheckGroupTest, WaitForOneReplayDoesNotCoverTheNext) {
  const CommandBuffer step = Must(RecordGroup(data_, nullptr));
  const Semaphore done;
  for (uint64_t value = 1; value <= 3; ++value) {
    Must(a_.Execute(step, {}, {.signal = {done.At(value)}}));
  }
  ExpectCaught(b_.Fill(data_, 0, {.wait = {done.At(2)}}), {"command 1", "operation 3"});
  Must(b_.Fill(data_, 0, {.wait = {done.At(3)}}));
  ExpectCaught(a_.Execute(step));
}

TEST_F(CheckGroupTest, PlannedValuesThatShareBytesRaceIfTheirStepsRunTogether) {
  MemoryPlanner planner;
  const PlanValue early = planner.Transient("early", 256, /*step=*/0);
  const PlanValue beside = planner.Transient("beside", 256, /*step=*/0);
  const PlanValue late = planner.Transient("late", 512, /*step=*/1);
  const BoundPlan memory = Must(Must(planner.Plan()).Bind(device_));
  ExpectCaught(RecordGroup(memory[early], memory[late]));
  Must(RecordGroup(memory[early], memory[beside]));
}

TEST_F(CheckLifetimeTest, UseMustBeOrderedAfterTheAllocate) {
  const Semaphore allocated;
  const Buffer scratch = Must(a_.Allocate(64, {.signal = {allocated.At(1)}}, {.label = "scratch"}));
  ExpectCaught(b_.Fill(scratch, 0), {"Fill", "Allocate", "\"scratch\"", "[0, 64)"});
  Must(b_.Fill(scratch, 0, {.wait = {allocated.At(1)}}));
}

TEST_F(CheckLifetimeTest, UseMustBeOrderedAfterAnAllocateThatIsHeld) {
  const Semaphore turn;
  const Buffer scratch = Must(a_.Allocate(64, {.wait = {turn.At(1)}, .signal = {turn.At(2)}}));
  ExpectCaught(b_.Fill(scratch, 0), {"Fill", R"(after its Allocate (operation 1 of queue "a"))"});
  Must(b_.Fill(scratch, 0, {.wait = {turn.At(2)}}));
  Must(turn.Signal(1));
  Await(b_);
}

TEST_F(CheckLifetimeTest, FreeMustBeOrderedAfterEveryUse) {
  const Semaphore turn;
  const Buffer scratch = Must(a_.Allocate(64, {.signal = {turn.At(1)}}));
  Must(b_.Fill(scratch.Slice(8, 8), 0, {.wait = {turn.At(1)}, .signal = {turn.At(2)}}));
  ExpectCaught(a_.Free(scratch), {"Free", "Fill", "[8, 16)"});
  Must(a_.Free(scratch, {.wait = {turn.At(2)}}));
}

TEST_F(CheckLifetimeTest, UseThatIsSubmittedAfterTheFreeMustBeOrderedBeforeIt) {
  const Semaphore used;
  const Buffer kept = Must(a_.Allocate(64));
  const Buffer lost = Must(a_.Allocate(64));
  Await(a_);
  Must(a_.Free(kept, {.wait = {used.At(1)}}));
  Must(b_.Fill(kept, 0, {.signal = {used.At(1)}}));
  Await(a_);

  Must(a_.Free(lost));
  ExpectCaught(b_.Fill(lost, 0), {"Fill", R"(its Free (operation 4 of queue "a"))"});
}

TEST_F(CheckUnwrittenTest, TransferNeedsEveryByte) {
  const Buffer blank = Blank("blank");
  Data host(64);
  Must(a_.Fill(blank.Slice(0, 16), 0));
  Must(a_.Upload(blank.Slice(40), Data(24)));
  ExpectCaught(a_.Download(host, blank), {"uninitialized", "Download", "[16, 40)", "\"blank\""});
  ExpectCaught(a_.Copy(data_, blank.Slice(12)), {"Copy", "[16, 40)"});
  ExpectCaught(a_.Dispatch(nothing_, {Indirect(blank.Slice(8))}), {"[16, 20)"});
  Must(a_.Dispatch(nothing_, {Indirect(blank.Slice(4))}));
  Must(a_.Copy(blank.Slice(16), data_.Slice(0, 24)));
  Must(a_.Download(host, blank));
}

TEST_F(CheckUnwrittenTest, KernelNeedsSomeOfWhatItOnlyReads) {
  const Buffer cache = Blank("cache");
  ExpectCaught(Use(a_, ReadOnly(cache)), {"uninitialized", "\"nothing\"", "[0, 64)"});
  Must(a_.Fill(cache.Slice(8, 4), 0));
  Must(Use(a_, ReadOnly(cache)));
}

TEST_F(CheckUnwrittenTest, WhatAKernelMayWriteCountsAsWritten) {
  const Buffer blank = Blank("blank");
  Must(a_.Dispatch(nothing_, {.uses = {ReadOnly(blank), blank}}));
  Must(a_.Copy(data_, blank));
}

TEST_F(CheckUnwrittenTest, CommandSeesEarlierWritesOfItsCommandBufferThroughAnySlot) {
  Recorder recorder = device_.Record();
  recorder.Fill(Slot(0), 0);
  recorder.Copy(data_, Slot(1));
  recorder.Fill(Slot(1), 0);
  const CommandBuffer commands = Must(recorder.Finish());
  const Buffer blank = Blank("blank");
  ExpectCaught(a_.Execute(commands, {blank.Slice(0, 60), blank}), {"command 1", "[60, 64)"});
  Must(a_.Execute(commands, {blank, blank}));
}

TEST_F(CheckUnwrittenTest, MemoryThatIsAllocatedAgainStartsUnwritten) {
  for (const Memory memory : kBothMemories) {
    Must(a_.Fill(Blank("old", memory), 0));
    Await(a_);
    ExpectCaught(a_.Copy(data_, Blank("new", memory)), {"uninitialized"});
    ExpectCaught(a_.Copy(data_, Must(a_.Allocate(64, {}, {memory}))), {"uninitialized"});
  }
}

TEST_F(CheckUnwrittenTest, MemoryThatMayHaveBeenWrittenUnseenPasses) {
  const Buffer mapped = Blank("mapped", Memory::kHost);
  std::memset(mapped.data(), 0, 64);
  Must(a_.Copy(data_, mapped));

  const Buffer addressed = Blank("addressed");
  EXPECT_NE(AddressOf(addressed), 0U);
  Must(a_.Copy(data_, addressed));

  const Buffer called = Blank("called", Memory::kHost);
  const Semaphore proceed;
  Must(a_.Call([=] {
    HALYARD_RETURN_IF_ERROR(proceed.Wait(1));
    std::memset(called.data(), 0, 64);
    return absl::OkStatus();
  }));
  Must(a_.Copy(data_, called));
  Must(proceed.Signal(1));
  Await(a_);

  if (device_.info().capabilities.globals) Must(a_.Copy(data_, Program().FindGlobal("totals")));
}

}  // namespace
}  // namespace halyard::cts
