// `?capture=FILE`, and the replay of what it records.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <string>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "cts/support/fixture.h"
#include "tools/halyard/replay/replay.h"

namespace halyard::cts {
namespace {

class CaptureTest : public DeviceTest {
 protected:
  void SetUp() override { Open(UriWith("capture=" + path_)); }

  void TearDown() override {
    DeviceTest::TearDown();
    std::filesystem::remove(path_);
  }

  // Of what has been written so far.
  absl::StatusOr<tools::ReplayReport> Replay(const Device& device = Plain()) const {
    tools::CaptureFile capture = Must(tools::CaptureFile::Open(path_));
    return tools::Replay(capture, device, {.verify = true});
  }
  void ExpectVerified(uint64_t least_bytes, Where where = Where::current()) const {
    EXPECT_GE(Must(Replay(), where).compared_bytes, least_bytes);
  }
  static Device Plain() { return Must(OpenDevice(UriWith("capture=/dev/null"))); }

  Buffer NewHostWords(size_t count) const {
    return Must(device_.Allocate(4 * count, {.memory = Memory::kHost, .label = "mapped"}));
  }
  static void Write(const Buffer& to, const Words& words) {
    std::ranges::copy(AsBytes(words), to.data());
  }
  void Mix(const Buffer& to, const Buffer& from, uint32_t add, const Order& order = {}) {
    Must(queue_.Dispatch(Find("mix"), {.workgroups = {to.size_bytes() / 4}},
                         {to, ReadOnly(from), add}, order));
  }
  // A result that no replay can have.
  void StoreTheTime(const Buffer& to) {
    const Buffer ticks = Must(device_.Allocate(8));
    Must(queue_.Timestamp(ticks));
    Mix(Must(to.Slice(0, 4)), ticks, 0);
  }

  const std::string path_ =
      std::filesystem::temp_directory_path() / ("halyard-" + std::to_string(getpid()) + ".hcap");
};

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

TEST_F(CaptureTest, ADifferentResultInMappedMemoryIsNotTakenForTheHostsWrite) {
  if (!device_.info().capabilities.timestamps) GTEST_SKIP() << "no timestamps";
  const Buffer mapped = NewHostWords(4);
  Write(mapped, {1, 2, 3, 4});
  StoreTheTime(Must(mapped.Slice(8)));
  Mix(MakeWords(Words(4)), mapped, 0);
  Await(queue_);
  ExpectError(Replay(), kAborted, {"\"mapped\"", "at byte 8"});
}

TEST_F(CaptureTest, AResultIsComparedEvenIfItIsMappedOnlyAfterwards) {
  const Buffer mapped = NewHostWords(4);
  Mix(mapped, MakeWords({1, 2, 3, 4}), 1);
  Await(queue_);
  ExpectSameBytes({mapped.data(), 16}, AsBytes(Words{4, 7, 10, 13}));
  Must(queue_.Barrier({}));
  Await(queue_);
  ExpectVerified(16);
}

TEST_F(CaptureTest, ASmallResultIsComparedEvenIfItDidNotChange) {
  const Buffer errors = NewHostWords(2);
  Write(errors, {0, 0});
  Must(queue_.Fill(errors, 0));
  Await(queue_);
  ExpectVerified(8);
}

TEST_F(CaptureTest, MemoryThatIsMappedAfterTheDeviceIsDroppedKeepsItsBytes) {
  const Semaphore turn;
  Buffer from;
  Buffer to;
  {
    const Device device = Plain();
    from = Must(device.Allocate(4, {.memory = Memory::kHost}));
    to = Must(device.Allocate(4, {.memory = Memory::kHost}));
    Must(Must(device.CreateQueue()).Copy(to, from, {.wait = {turn.At(1)}, .signal = {turn.At(2)}}));
  }
  Write(from, {7});
  Must(turn.Signal(1));
  Await(turn.At(2));
  ExpectSameBytes({to.data(), 4}, AsBytes(Words{7}));
}

TEST_F(CaptureTest, TheHostMayWriteWhatHeldWorkIsGoingToChange) {
  const Buffer mapped = NewHostWords(2);
  const Semaphore turn;
  for (uint32_t round = 0; round < 3; ++round) {
    Mix(mapped, mapped, 1, {.wait = {turn.At(2 * round + 1)}, .signal = {turn.At(2 * round + 2)}});
  }
  for (uint32_t round = 0; round < 3; ++round) {
    Write(mapped, {round});
    if (round == 0) Write(mapped, {0, 5});
    Must(turn.Signal(2 * round + 1));
    Await(turn.At(2 * round + 2));
  }
  ExpectSameBytes({mapped.data(), 8}, AsBytes(Words{7, 148}));
  ExpectVerified(24);
}

TEST_F(CaptureTest, AnImportKeepsItsContentsAndItsAlignment) {
  if (!device_.info().capabilities.host_import) GTEST_SKIP() << "no imports";
  const auto words = std::make_shared<Words>(Iota(5));
  const Buffer imported = Must(device_.Import(std::as_writable_bytes(std::span(*words)).subspan(1),
                                              {.release = [words] {}}));
  const Buffer result = MakeWords(Words(4));
  for (const uint32_t value : {7U, 9U}) {
    (*words)[2] = value;
    Mix(result, Must(imported.Slice(3)), 0);
    ExpectWords(result, {3, 3 * value, 9, 12});
  }
  ExpectVerified(32);
}

TEST_F(CaptureTest, ACallsWritesTakeEffectInItsTurn) {
  const Buffer mapped = NewHostWords(1);
  const Buffer results = MakeWords(Words(3));
  for (uint32_t i = 0; i < 3; ++i) {
    Must(queue_.Call([mapped, i] {
      Write(mapped, {i + 1});
      return absl::OkStatus();
    }));
    Mix(Must(results.Slice(uint64_t{4} * i, 4)), mapped, 0);
  }
  ExpectWords(results, {3, 6, 9});
  ExpectVerified(12);
}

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

TEST_F(CaptureTest, AReplayFitsTheMemoryThatTheRunDid) {
  for (int i = 0; i < 8; ++i) {
    Must(queue_.Fill(Must(device_.Allocate(kMiB)).Slice(0, 4), i));
    Await(queue_);
  }
  const Device device = Plain();
  Must(Replay(device));
  EXPECT_EQ(device.memory().peak_bytes, kMiB);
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
  const Device other = Must(OpenDevice(DeviceUri()));
  ExpectError(Must(other.CreateQueue()).Copy(word, Must(other.Allocate(4))), kUnimplemented,
              {"another device's write"});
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

// The run in version1.hcap, which has every kind of entry and of command. To make a new version's:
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
