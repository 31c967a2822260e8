// `?capture=FILE`, and the replay of what it records.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "cts/cases/capture/fixture.h"

namespace halyard::cts {
namespace {

TEST_F(CaptureTest, LargeTransfersComeBackWhole) {
  const Data data = Noise(2 * kMiB + 5);
  ExpectBytes(MakeBytes(data), data);
  ExpectVerified(data.size());
}

TEST_F(CaptureTest, ADifferentDownloadIsNamedWithItsPlace) {
  if (!device_.info().capabilities.timestamps) GTEST_SKIP() << "no timestamps";
  const Buffer buffer = Must(device_.Allocate(64, {.label = "logits"}));
  Must(queue_.Fill(buffer, uint8_t{0}));
  StoreTheTime(Must(buffer.Slice(24)));
  ReadBytes(Must(buffer.Slice(8)));
  ExpectError(Replay(), kAborted, {"download 1", "offset 8", "\"logits\"", "at byte 16"});
}

TEST_F(CaptureTest, ARefusedCallIsNotReplayed) {
  const Buffer word = MakeWords({1});
  const Buffer mapped = NewHostWords(1);
  const Semaphore never;
  ExpectMisuse(queue_.Fill(word, uint64_t{2}, {.wait = {never.At(1)}}));
  ExpectMisuse(queue_.Fill(mapped, uint64_t{2}, {.wait = {never.At(1)}}));
  ExpectMisuse(queue_.Fill(mapped, 2, {.wait = {never.At(1)}, .signal = {never.At(1)}}));
  ExpectWords(word, {1});
  ExpectVerified(4);
}

TEST_F(CaptureTest, AReplayFindsAKernelWithTheOptionsOfTheRun) {
  const uint32_t size = device_.info().subgroup_size;
  const Kernel mix = Must(Program().FindKernel(
      "mix", {.constants = {{77, 1}}, .ignore_unknown_constants = true, .subgroup_size = size}));
  const Buffer word = MakeWords({2});
  Must(queue_.Dispatch(mix, {}, {word, word, 1}));
  ExpectWords(word, {7});
  ExpectVerified(4);

  const Device host = Must(OpenDevice("cpu://0,0"));
  if (size > host.info().features.max_subgroup_size && device_.physical_device_count() <= 2) {
    ExpectError(Replay(host), kUnimplemented,
                {"\"mix\" was captured with subgroups of " + std::to_string(size), "cpu://0"});
  }
}

TEST_F(CaptureTest, AFileIsReadInItsTurnAndNeverTouchedByTheReplay) {
  const int file = memfd_create("weights", MFD_CLOEXEC);
  const absl::Cleanup closer = [file] { close(file); };
  const Buffer buffer = Must(queue_.Allocate(16));
  const Semaphore written;
  Must(queue_.Read(buffer, file, 0, {.wait = {written.At(1)}}));
  Mix(buffer, buffer, 1);
  Must(queue_.Write(file, 16, buffer));
  Must(queue_.Free(buffer));
  ASSERT_EQ(write(file, Iota(4).data(), 16), 16);
  Must(written.Signal(1));
  Await(queue_);

  Words result(4);
  ASSERT_EQ(pread(file, result.data(), 16, 16), 16);
  EXPECT_EQ(result, AfterMix(Iota(4), 1));
  ASSERT_EQ(ftruncate(file, 0), 0);
  ExpectVerified(16);
  EXPECT_EQ(lseek(file, 0, SEEK_END), 0);
}

TEST_F(CaptureTest, AReplayFitsTheMemoryThatTheRunDid) {
  for (int i = 0; i < 8; ++i) {
    Must(queue_.Fill(Must(device_.Allocate(kMiB)).Slice(0, 4), i));
    Await(queue_);
  }
  const Device device = Plain();
  Must(Replay(device));
  EXPECT_EQ(device.memory().peak_bytes, kMiB);
}

TEST_F(CaptureTest, AHeldUploadIsReplayedWithTheBytesOfItsCall) {
  for (const uint64_t size_bytes : {uint64_t{8}, 2 * kMiB + 5}) {
    const Buffer buffer = MakeBytes(Data(size_bytes));
    const Semaphore gate;
    Must(queue_.Upload(buffer, Noise(size_bytes), {.wait = {gate.At(1)}}));
    const Data other = Noise(size_bytes, /*seed=*/2);  // It is likely to take the source's place.
    Must(gate.Signal(1));
    ExpectBytes(buffer, Noise(size_bytes));
  }
  ExpectVerified(2 * kMiB);
}

TEST_F(CaptureTest, CommandsMayBeRecordedOnAnAllocationThatIsHeld) {
  const Buffer result = MakeWords({0});
  const Semaphore gate;
  for (const Memory memory : kBothMemories) {
    const Buffer scratch = Must(queue_.Allocate(4, {.wait = {gate.At(1)}}, {.memory = memory}));
    Recorder recorder = device_.Record();
    recorder.Fill(scratch, 2);
    recorder.Dispatch(Find("mix"), {}, {result, scratch, 1});
    Must(queue_.Execute(Must(recorder.Finish())));
  }
  Recorder unused = device_.Record();
  unused.Fill(NewQueue().Allocate(4, {.wait = {Semaphore().At(1)}}), 0);
  Must(unused.Finish());
  Must(gate.Signal(1));
  ExpectWords(result, {7});
  ExpectVerified(4);
}

TEST_F(CaptureTest, HeldWorkMayNameWhatIsDroppedBeforeItRuns) {
  const Buffer word = MakeWords({0});
  Recorder recorder = device_.Record();
  recorder.Fill(Slot(1), 5);
  const Semaphore gate;
  Must(
      queue_.Execute(Must(recorder.Finish()), {device_.Allocate(4), word}, {.wait = {gate.At(1)}}));
  Must(queue_.Upload(device_.Allocate(4), {}));
  Must(queue_.Fill(queue_.Allocate(4), 0));
  Must(gate.Signal(1));
  ExpectWords(word, {5});
  ExpectVerified(4);
}

TEST_F(CaptureTest, AnArgumentBlockIsRecordedByItsParameters) {
  struct {
    uint32_t* to = nullptr;
    const uint32_t* from = nullptr;
    uint32_t add = 0;
  } block;
  Must(queue_.Dispatch(Find("mix"), {.workgroups = {0}}, {Bytes(block)}));
  block.to = &block.add;
  ExpectError(queue_.Dispatch(Find("mix"), {}, {Bytes(block)}), kUnimplemented, {"raw address"});
  Await(queue_);
  EXPECT_EQ(Must(Replay()).operations, 1U);
}

TEST_F(CaptureTest, WhatCannotBeRecordedFailsAtTheCall) {
  const Buffer word = MakeWords({1});
  const Kernel count = Find("count");
  const auto native = [](const NativeWork&) { return absl::OkStatus(); };
  ExpectError(queue_.Native({}, native), kUnimplemented, {"capture", "Native"});
  ExpectError(device_.ImportNative({.address = 256, .size_bytes = 4}), kUnimplemented, {"capture"});
  ExpectError(queue_.Dispatch(count, {.uses = {word}}, {word}), kUnimplemented, {"uses"});
  ExpectError(queue_.Dispatch(count, {}, {uint64_t{256}}), kUnimplemented, {"raw address"});

  const Buffer foreign = Must(Plain().Allocate(4, {.label = "theirs"}));
  ExpectError(queue_.Copy(word, foreign), kUnimplemented, {"\"theirs\" of another device"});
  const Device other = Plain();
  ExpectError(Must(other.CreateQueue()).Copy(word, Must(other.Allocate(4))), kUnimplemented,
              {"another device"});
  Recorder recorder = device_.Record();
  recorder.Copy(word, foreign);
  ExpectError(recorder.Finish(), kUnimplemented, {"another device"});

  EXPECT_EQ(word.address(), 0U);
  ExpectError(queue_.Fill(word, 2), kUnimplemented, {"address()"});
  EXPECT_EQ(word.native().address, 0U);
  ExpectError(queue_.Finish(), kUnimplemented, {"native()"});
  ExpectWords(word, {1});
  ExpectVerified(4);
}

TEST_F(CaptureTest, AnUnwritablePathFailsAtOpenDevice) {
  ExpectError(OpenDevice(UriWith("capture=" + path_ + ".missing/run")), kNotFound, {".missing"});
  ExpectError(OpenDevice(UriWith("capture=/dev/full")), kResourceExhausted, {"/dev/full"});
}

// The run in version1.hcap, which has every kind of command. To make a new version's:
//
//   HALYARD_CAPTURE=versionN.hcap halyard-cts --device cpu --gtest_filter='CaptureTourTest.*'
using CaptureTourTest = DeviceTest;

TEST_F(CaptureTourTest, EveryKindOfCallGivesItsResult) {
  const Capabilities& can = device_.info().capabilities;
  if (!can.globals) GTEST_SKIP() << "no globals";
  if (!can.timestamps) GTEST_SKIP() << "no timestamps";
  const Buffer totals = Must(Program().FindGlobal("totals"));
  const Buffer mapped = Must(device_.Allocate(16, {.memory = Memory::kHost, .label = "mapped"}));
  const Buffer counts = MakeWords({4, 1, 1});
  const Buffer times = MakeWords(Words(4));
  const Buffer scratch = Must(queue_.Allocate(32, {}, {.label = "scratch"}));

  Recorder recorder = device_.Record({.label = "tour"});
  recorder.BeginConcurrent();
  recorder.Copy(Slot(0, 0, 16), mapped);
  recorder.Fill(Slot(0, 16), uint16_t{0});
  recorder.EndConcurrent();
  recorder.Dispatch(Find("add_totals"), {.workgroups = Indirect(counts)}, {ReadOnly(Slot(0))});
  recorder.Timestamp(times.Slice(8));
  const Semaphore turn({.label = "turn"});
  Must(queue_.Execute(Must(recorder.Finish()), {scratch}, {.wait = {turn.At(1)}}));
  Must(queue_.Dispatch(Find("mix"), {.workgroups = {2}, .workgroup_size = {2}},
                       {mapped, totals, 1}));
  Must(queue_.Timestamp(times));
  Must(queue_.Copy(counts, totals.Slice(4)));
  Must(queue_.Fill(totals, 9));
  Must(queue_.Free(scratch, {.signal = {turn.At(2)}}));
  std::ranges::copy(AsBytes(Words{1, 2, 3, 4}), mapped.data());
  Must(turn.Signal(1));
  Await(turn.At(2));
  ExpectSameBytes({mapped.data(), 16}, AsBytes(Words{4, 7, 10, 13}));
  ExpectWords(counts, {2, 3, 4});
  ExpectWords(totals, {9, 9, 9, 9});
  ReadBytes(times);

  ExpectMisuse(turn.Signal(1));
  Must(turn.Fail(Injected()));
  device_.Trim();
}

}  // namespace
}  // namespace halyard::cts
