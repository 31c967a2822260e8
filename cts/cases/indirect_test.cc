// Workgroup counts that come from a buffer.

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using IndirectTest = DeviceTest;

TEST_F(IndirectTest, CountsAreReadAtAnyFourAlignedOffsetOfEitherMemory) {
  for (const Memory memory : kBothMemories) {
    const Buffer counts = MakeWords({9, 2, 3, 4, 9}, memory);
    const Buffer counter = MakeWords({0});
    Must(queue_.Dispatch(Find("count"), {.workgroups = Indirect(counts.Slice(4))}, {counter}));
    ExpectWords(counter, {24});
    ExpectWords(counts, {9, 2, 3, 4, 9});
  }
}

TEST_F(IndirectTest, CountsAreReadWhenTheDispatchRuns) {
  const Buffer counts = MakeWords({1, 1, 1});
  const Buffer counter = MakeWords({0});
  const Semaphore written;
  Must(queue_.Dispatch(Find("count"), {.workgroups = Indirect(counts)}, {counter},
                       {.wait = {written.At(1)}}));
  Must(NewQueue().Fill(counts, 2, {.signal = {written.At(1)}}));
  ExpectWords(counter, {8});
}

TEST_F(IndirectTest, CountsMayComeFromTheKernelJustBefore) {
  const Buffer counts = MakeWords({1, 1, 1});
  const Buffer counter = MakeWords({0});
  Must(queue_.Dispatch(Find("mix"), {}, {counts, counts, 2}));
  Must(queue_.Dispatch(Find("count"), {.workgroups = Indirect(counts)}, {counter}));
  ExpectWords(counter, {5});
}

TEST_F(IndirectTest, CountsMayComeFromTheFillOrCopyJustBeforeInACommandBuffer) {
  const Buffer counts = MakeWords({1, 1, 1});
  const Buffer counter = MakeWords({0});
  const Launch launch = {.workgroups = Indirect(counts)};
  Recorder recorder = device_.Record();
  recorder.Fill(counts, 2);
  recorder.Dispatch(Find("count"), launch, {counter});
  recorder.Copy(counts, MakeWords({10, 1, 3}));
  recorder.Dispatch(Find("count"), launch, {counter});
  Must(queue_.Execute(Must(recorder.Finish())));
  ExpectWords(counter, {8 + 30});
}

TEST_F(IndirectTest, EachReplayReadsTheCountsThatItsOwnCommandsWrote) {
  const Buffer counts = MakeWords({0, 1, 1});
  const Buffer counter = MakeWords({0});
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("mix"), {}, {counts, counts, 1});
  recorder.Dispatch(Find("count"), {.workgroups = Indirect(counts), .workgroup_size = {2}},
                    {counter});
  const CommandBuffer commands = Must(recorder.Finish());
  for (int replay = 0; replay < 4; ++replay) Must(queue_.Execute(commands));
  ExpectWords(counter, {2 * (1 + 4 + 13 + 40)});
}

TEST_F(IndirectTest, CountsMayBeInASlotOrAHandle) {
  const Buffer counter = MakeWords({0});
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("count"), {.workgroups = Indirect(Slot(0, 4))}, {counter});
  const CommandBuffer commands = Must(recorder.Finish());
  const Semaphore gate;
  const Buffer handle = Must(queue_.Allocate(16, {.wait = {gate.At(1)}}));
  Must(queue_.Upload(handle, AsBytes(Words{2, 10, 10, 1})));
  Must(queue_.Execute(commands, {handle}));
  Must(queue_.Execute(commands, {MakeWords({9, 9, 1, 3, 1}).Slice(4)}));
  Must(queue_.Dispatch(Find("count"), {.workgroups = Indirect(handle)}, {counter}));
  Must(gate.Signal(1));
  ExpectWords(counter, {100 + 3 + 200});
}

TEST_F(IndirectTest, ZeroOnAnyAxisDoesNothingButKeepsOrderAndSignals) {
  const Buffer counts = MakeWords({5, 5, 0, 5, 5});
  const Buffer counter = MakeWords({0});
  const Kernel count = Find("count");
  const Semaphore done;
  Recorder recorder = device_.Record();
  for (uint64_t axis = 0; axis < 3; ++axis) {
    const Launch launch = {.workgroups = Indirect(counts.Slice(8 - 4 * axis))};
    Must(queue_.Dispatch(count, launch, {counter}, {.signal = {done.At(axis + 1)}}));
    recorder.Dispatch(Find("mix"), {}, {counter, counter, 1});
    recorder.Dispatch(count, launch, {counter});
  }
  Await(done.At(3));
  ExpectWords(counter, {0});
  Must(queue_.Execute(Must(recorder.Finish())));
  ExpectWords(counter, {13});
}

TEST_F(IndirectTest, CountsThatAreShortMisalignedOrNullAreRefused) {
  const Buffer counts = MakeWords({1, 1, 1, 1});
  const Kernel nothing = Find("nothing");
  Recorder recorder = device_.Record();
  recorder.Dispatch(nothing, {.workgroups = Indirect(Slot(0))});
  const CommandBuffer commands = Must(recorder.Finish());
  for (const Ref& bad : {Ref(counts.Slice(0, 11)), Ref(counts.Slice(2)), Ref(nullptr)}) {
    ExpectMisuse(queue_.Dispatch(nothing, {.workgroups = Indirect(bad)}));
    ExpectMisuse(queue_.Execute(commands, {bad}));
  }
  Await(queue_);
}

}  // namespace
}  // namespace halyard::cts
