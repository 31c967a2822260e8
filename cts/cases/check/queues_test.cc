// Races between queues, and each thing that orders them.

#include <cstdio>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "cts/cases/check/fixture.h"

namespace halyard::cts {
namespace {

using CheckQueuesTest = CheckedTest;
CTS_DRIVER_INDEPENDENT(CheckQueuesTest);
// The addresses of imports are the driver's choice.
using CheckImportTest = CheckedTest;

TEST_F(CheckQueuesTest, MessageNamesBothOperationsAndTheBytes) {
  Must(a_.Barrier({}));
  Must(a_.Fill(data_.Slice(8, 16), 1));
  const absl::Status status =
      b_.Dispatch(Find("mix"), {}, {Blank("to"), ReadOnly(data_.Slice(16)), 1});
  ExpectCaught(status);
  EXPECT_EQ(
      status.message(),
      R"(race: Dispatch "mix" (operation 1 of queue "b") reads bytes [16, 24) of the buffer )"
      R"("data", which Fill (operation 2 of queue "a") writes with nothing to order the two)");
}

TEST_F(CheckQueuesTest, EveryKindOfOperationRacesWithAWriteUnlessItWaits) {
  const Buffer other = MakeWords(Words(16));
  const CommandBuffer mix = RecordMix(16, 1);
  const auto idle = [](const NativeWork&) { return absl::OkStatus(); };
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
  const int descriptor = fileno(file.get());
  Data host(64);
  std::vector<std::pair<std::string, std::function<absl::Status(const Order&)>>> kinds = {
      {"Fill", [&](const Order& order) { return b_.Fill(data_, 0, order); }},
      {"Copy", [&](const Order& order) { return b_.Copy(data_, other, order); }},
      {"Copy", [&](const Order& order) { return b_.Copy(other, data_, order); }},
      {"nothing", [&](const Order& order) { return Use(b_, ReadOnly(data_), order); }},
      {"nothing",
       [&](const Order& order) { return b_.Dispatch(nothing_, {Indirect(data_)}, {}, order); }},
      {"mix", [&](const Order& order) { return b_.Execute(mix, {other, data_}, order); }},
      {"Upload", [&](const Order& order) { return b_.Upload(data_, host, order); }},
      {"Download", [&](const Order& order) { return b_.Download(host, data_, order); }},
      {"Write", [&](const Order& order) { return b_.Write(descriptor, 0, data_, order); }},
      {"Read", [&](const Order& order) { return b_.Read(data_, descriptor, 0, order); }},
      {"Native", [&](const Order& order) { return b_.Native({data_}, idle, order); }},
  };
  if (device_.info().capabilities.timestamps) {
    kinds.emplace_back("Timestamp", [&](const Order& order) { return b_.Timestamp(data_, order); });
  }
  for (const auto& [name, submit] : kinds) {
    SCOPED_TRACE(name);
    const Point filled = Semaphore().At(1);
    Must(a_.Fill(data_, 0, {.signal = {filled}}));
    ExpectCaught(submit({}), {"race", name, "Fill"});
    Must(submit({.wait = {filled}}));
    Await(b_);
  }
}

TEST_F(CheckQueuesTest, ReadsMayOverlapButAWriteMustFollowThemAll) {
  const Semaphore read_by_a;
  const Semaphore read_by_b;
  Must(Use(a_, ReadOnly(data_), {.signal = {read_by_a.At(1)}}));
  Must(Use(b_, ReadOnly(data_), {.signal = {read_by_b.At(1)}}));
  ExpectCaught(queue_.Fill(data_, 1, {.wait = {read_by_b.At(1)}}), {"\"a\""});
  Must(queue_.Fill(data_, 1, {.wait = {read_by_a.At(1), read_by_b.At(1)}}));
}

TEST_F(CheckQueuesTest, ReferenceThatIsNotReadOnlyMayBeWritten) {
  Must(Use(a_, ReadOnly(data_)));
  ExpectCaught(Use(b_, data_), {"may write", "ReadOnly()"});
}

TEST_F(CheckQueuesTest, ConstParameterOnlyReads) {
  const Kernel mix = Find("mix");
  if (mix.info().parameters[1].mutability != Mutability::kConst) GTEST_SKIP() << "not declared";
  Must(a_.Dispatch(mix, {}, {Blank("to"), data_, 1}));
  Must(b_.Execute(RecordMix(1, 0), {Blank("to"), data_}));
  ExpectCaught(queue_.Fill(data_, 1), {"race", "\"mix\"", "reads"});
  ExpectCaught(a_.Dispatch(mix, {}, {Blank("to"), Blank("from"), 1}), {"uninitialized"});
}

TEST_F(CheckQueuesTest, WaitForWritesOrdersTheWritersOfItsRangeAndWhatTheyFollowAndNothingElse) {
  const Buffer earlier = Blank("earlier");
  const Buffer later = Blank("later");
  const Buffer low = Must(data_.Slice(0, 32));
  const Queue c = NewQueue();
  const Semaphore filled;
  Must(c.Fill(earlier, 1, {.signal = {filled.At(1)}}));
  Must(a_.Fill(low, 1, {.wait = {filled.At(1)}}));
  Must(a_.Fill(later, 1));
  Must(c.Fill(data_.Slice(32), 1));
  absl::SleepFor(kMoment);  // All of it has ended, which must make no difference.
  Must(low.WaitForWrites(kPatience));
  Must(b_.Copy(earlier, low));
  ExpectCaught(b_.Fill(later, 2));
  ExpectCaught(b_.Fill(data_.Slice(32), 2));
  Must(low.WaitForWrites(kPatience));
  ExpectCaught(a_.Fill(low, 2), {"race", "Copy"});
}

TEST_F(CheckQueuesTest, WaitForWritesCoversTheLastReplayAndEveryDispatchThatHasTheGlobal) {
  Recorder recorder = device_.Record();
  recorder.Fill(data_, 1);
  const CommandBuffer fill = Must(recorder.Finish());
  for (int i = 0; i < 3; ++i) Must(a_.Execute(fill));
  Must(data_.WaitForWrites(kPatience));
  Must(b_.Fill(data_, 2));

  if (!device_.info().capabilities.globals) return;
  Must(b_.Dispatch(Find("add_totals"), {}, {data_}));
  Must(Must(Program().FindGlobal("totals")).WaitForWrites(kPatience));
  Must(a_.Fill(data_, 3));
}

TEST_F(CheckQueuesTest, OnlyTheBytesThatACommandUsesCount) {
  Must(a_.Fill(data_.Slice(32), 1));
  Must(b_.Copy(data_, MakeWords(Words(8))));
  Must(b_.Upload(data_, Data(32)));
  Must(b_.Dispatch(nothing_, {.workgroups = {0}, .uses = {data_}}));
  ExpectCaught(b_.Upload(data_, Data(33)), {"[32, 33)"});
}

TEST_F(CheckQueuesTest, WorkThatHasEndedStillRacesUntilTheHostHasSeenItEnd) {
  const Semaphore done;
  const Buffer other = Blank("other");
  Data host(4);
  const std::function<void(uint64_t)> ways[] = {
      [&](uint64_t value) { Await(done.At(value)); },
      [&](uint64_t value) { Must(WaitAny({Semaphore().At(1), done.At(value)})); },
      [&](uint64_t value) { ExpectSoon([&] { return Must(done.Query()) == value; }); },
      [&](uint64_t) { Await(a_); },
      [&](uint64_t) { FinishAll().IgnoreError(); },
      [&](uint64_t) { Must(data_.WaitForWrites(kPatience)); },
      [&](uint64_t) { Must(a_.Download(host, other)); },
  };
  Must(a_.Fill(other, 0));
  uint64_t value = 0;
  for (const auto& see_end : ways) {
    Must(a_.Fill(data_, 1, {.signal = {done.At(++value)}}));
    absl::SleepFor(kMoment);
    ExpectCaught(b_.Fill(data_, 2));
    see_end(value);
    Must(b_.Fill(data_, 2));
    Await(b_);
  }
}

TEST_F(CheckQueuesTest, WaitCoversNothingAfterItsSignal) {
  const Semaphore step;
  Must(a_.Barrier({.signal = {step.At(1)}}));
  Must(a_.Fill(data_, 1, {.signal = {step.At(3)}}));
  Await(step.At(1));
  ExpectCaught(b_.Fill(data_, 2, {.wait = {step.At(1)}}));
  Must(b_.Fill(data_, 2, {.wait = {step.At(2)}}));
}

TEST_F(CheckQueuesTest, WaitThatAnotherSignalMayReleaseOrdersNothing) {
  const Semaphore level;
  Must(a_.Fill(data_, 1, {.signal = {level.At(1)}}));
  Must(queue_.Barrier({.wait = {level.At(1)}, .signal = {level.At(2)}}));
  Must(Use(b_, ReadOnly(data_), {.wait = {level.At(1)}}));
  Must(NewQueue().Barrier({.signal = {level.At(3)}}));
  ExpectCaught(Use(NewQueue(), ReadOnly(data_), {.wait = {level.At(1)}}));
}

TEST_F(CheckQueuesTest, RefusedCallChangesNothing) {
  const Buffer blank = Blank("blank");
  const Semaphore done;
  Must(a_.Fill(data_, 1));
  ExpectCaught(b_.Copy(blank, data_, {.signal = {done.At(1)}}));
  ExpectPending(done.At(1));
  ExpectError(b_.Fill(blank.Slice(1), 0), kInvalidArgument);
  ExpectError(b_.Fill(blank, 0, {.wait = {done.At(1)}, .signal = {done.At(1)}}), kInvalidArgument);
  ExpectCaught(a_.Copy(data_, blank), {"uninitialized"});
  Must(a_.Fill(blank, 0));
  Await(b_);
}

TEST_F(CheckQueuesTest, HeldWorkThatRacesFailsItsQueueAndNeverRuns) {
  const Semaphore gate;
  const Semaphore done;
  Must(b_.Fill(data_, 2, {.wait = {gate.At(1)}, .signal = {done.At(1)}}));
  Must(a_.Barrier({.signal = {gate.At(1)}}));
  Await(done.At(1));

  Must(b_.Fill(data_, 3, {.wait = {gate.At(2)}, .signal = {done.At(2)}}));
  Must(a_.Fill(data_.Slice(0, 4), 4));
  Must(gate.Signal(2));
  ExpectCaught(done.Wait(2, kPatience), {"race", "\"a\"", "\"b\"", "[0, 4)"});
  ExpectCaught(b_.Finish(kPatience));
  Await(a_);
  ExpectWords(Must(data_.Slice(0, 8)), {4, 2});
}

TEST_F(CheckQueuesTest, HeldWorkIsOrderedByASignalThatIsSubmittedLater) {
  const Semaphore turn;
  Must(b_.Fill(data_, 3, {.wait = {turn.At(2)}}));
  Must(a_.Fill(data_, 2, {.wait = {turn.At(1)}, .signal = {turn.At(2)}}));
  Must(queue_.Fill(data_, 1));
  Await(queue_);
  Must(turn.Signal(1));
  Await(b_);
  ExpectWords(Must(data_.Slice(0, 4)), {3});
}

TEST_F(CheckQueuesTest, WorkThatACallSubmitsComesAfterWhatTheCallDoes) {
  Must(a_.Fill(data_, 1));
  std::promise<absl::Status> submitted;
  const Semaphore gate;
  Must(a_.Call(
      [&] {
        submitted.set_value(b_.Fill(data_, 2));
        return absl::OkStatus();
      },
      {.wait = {gate.At(1)}}));
  ExpectCaught(b_.Fill(data_, 2));
  Must(gate.Signal(1));
  Must(submitted.get_future().get());
  Await(a_);
}

TEST_F(CheckQueuesTest, WorkBehindACallComesAfterWhatTheCallWaitsFor) {
  const Semaphore turn;
  Must(b_.Call(BlockUntil(turn.At(1))));
  Must(b_.Fill(data_, 2));
  Must(a_.Fill(data_, 1, {.signal = {turn.At(1)}}));
  Await(b_);

  Must(b_.Call(BlockUntil(turn.At(2))));
  Must(b_.Fill(data_, 3));
  Must(a_.Fill(data_, 4));
  Must(turn.Signal(2));
  ExpectCaught(b_.Finish(kPatience));
}

TEST_F(CheckQueuesTest, DevicesThatAreOpenedApartShareOneOrder) {
  const Device other = Must(OpenDevice(UriWith("check=1")));
  const Queue theirs = Must(other.CreateQueue({.label = "theirs"}));
  const Buffer copy = Must(other.Allocate(64));
  const Semaphore filled;
  Must(a_.Fill(data_, 1, {.signal = {filled.At(1)}}));
  ExpectCaught(theirs.Copy(copy, data_), {"\"theirs\"", "\"a\""});
  Must(theirs.Copy(copy, data_, {.wait = {filled.At(1)}}));
  ExpectCaught(b_.Fill(data_, 2, {.wait = {filled.At(1)}}), {"\"theirs\""});
  Must(other.Close());
  Must(b_.Fill(data_, 2));
}

TEST_F(CheckQueuesTest, PhysicalDevicesShareOneOrder) {
  if (device_.physical_device_count() == 1) {
    const DeviceInfo info = device_.info();
    OpenChecked(info.uri + "," + std::to_string(info.ordinal) + "?check=1");
  }
  const Queue second = Must(device_.CreateQueue({.affinity = AffinityOf(1)}));
  const Buffer copy = Must(device_.Allocate(64, {.affinity = AffinityOf(1)}));
  const Semaphore filled;
  Must(a_.Fill(data_, 1, {.signal = {filled.At(1)}}));
  ExpectCaught(second.Copy(copy, data_));
  Must(second.Copy(copy, data_, {.wait = {filled.At(1)}}));
}

TEST_F(CheckQueuesTest, WorkOfAnUncheckedDeviceRaisesNoAlarm) {
  const Queue relay = Must(Must(OpenDevice(UriWith("check=0"))).CreateQueue());
  const Semaphore filled;
  const Semaphore relayed;
  Must(b_.Fill(data_, 2, {.wait = {relayed.At(1)}}));
  Must(relay.Barrier({.wait = {filled.At(1)}, .signal = {relayed.At(1)}}));
  Must(a_.Fill(data_, 1, {.signal = {filled.At(1)}}));
  Await(b_);

  Must(a_.Fill(data_, 3, {.signal = {filled.At(2)}}));
  Must(relay.Barrier({.wait = {filled.At(2)}}));
  Await(relay);
  Must(b_.Fill(data_, 4));
  Await(b_);

  const Buffer blank = Blank("blank");
  Must(relay.Copy(blank, data_));
  Await(relay);
  Must(a_.Copy(data_, blank));
}

TEST_F(CheckImportTest, ImportsOfTheSameMemoryAreOneBuffer) {
  if (!device_.info().capabilities.host_import) GTEST_SKIP() << "needs host_import";
  Data memory(64);
  const Buffer low = Must(device_.Import(std::span(memory).first(48), {.label = "low"}));
  const Buffer high = Must(device_.Import(std::span(memory).subspan(32), {.label = "high"}));
  ExpectError(a_.Copy(high, low.Slice(16)), kInvalidArgument, {"overlap"});
  Must(a_.Fill(low, uint8_t{1}));
  ExpectCaught(b_.Fill(high, uint8_t{2}), {"[0, 16)", "\"high\""});
  Must(b_.Fill(high.Slice(16), uint8_t{2}));
  Must(device_.Close());
}

TEST_F(CheckQueuesTest, QueueThatIsGoneStillRacesAndItsSuccessorsDoNot) {
  const Semaphore done;
  Must(Must(device_.CreateQueue({.label = "gone"})).Fill(data_, 1, {.signal = {done.At(1)}}));
  absl::SleepFor(kMoment);
  ExpectCaught(NewQueue().Fill(data_, 2), {"\"gone\""});
  for (uint64_t value = 1; value < 1500; ++value) {
    Must(NewQueue().Fill(data_, 2, {.wait = {done.At(value)}, .signal = {done.At(value + 1)}}));
  }
  ExpectCaught(a_.Fill(data_, 3));
}

}  // namespace
}  // namespace halyard::cts
