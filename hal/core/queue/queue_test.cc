// The paths that the core takes for what a device lacks: mapped memory, indirect dispatch, and
// optional capabilities.

#include <fcntl.h>
#include <unistd.h>

#include <future>
#include <numeric>
#include <thread>
#include <vector>

#include "hal/testing/fixture.h"

namespace halyard::fake {
namespace {

using absl::StatusCode;
using QueueTest = FakeDeviceTest;

// Several pieces of staging, and a part of one more.
std::vector<uint32_t> Ramp() {
  std::vector<uint32_t> words((5 << 20) + 3);
  std::iota(words.begin(), words.end(), 1);
  return words;
}

TEST_F(QueueTest, LargeTransfersAreStagedOnlyWhereMemoryIsNotMapped) {
  const std::vector<uint32_t> sent = Ramp();
  for (const bool mapped : {true, false}) {
    world.mapped = mapped;
    Open("fake");
    const Buffer buffer = device.Allocate(4 * sent.size()).value();
    std::vector<uint32_t> received(sent.size());
    ASSERT_OK(a.Upload(buffer, std::as_bytes(std::span(sent))));
    ASSERT_OK(a.Download(std::as_writable_bytes(std::span(received)), buffer));
    EXPECT_TRUE(received == sent);
    EXPECT_EQ(device.memory().host_reserved_bytes, mapped ? 0 : 4 << 20);
  }
}

// An upload that finds no staging blocks until its queue has caught up, which a paused one never
// does.
TEST_F(QueueTest, HeldUploadsLeaveOtherQueuesTheirStaging) {
  const std::vector<std::byte> piece(1 << 20, std::byte{7});
  const Buffer buffer = device.Allocate(piece.size()).value();
  const Semaphore gate;
  ASSERT_OK(a.Barrier({.wait = {gate.At(1)}}));
  for (int i = 0; i < 40; ++i) ASSERT_OK(a.Upload(buffer, piece));
  EXPECT_LE(device.memory().host_live_bytes, 8 << 20);

  const Buffer word = NewWord();
  world.paused[1] = true;
  ASSERT_OK(b.Fill(word, 0));
  auto upload = std::async([&] { return b.Upload(word, std::span(piece).first(4)); });
  EXPECT_EQ(upload.wait_for(absl::ToChronoSeconds(kPatience)), std::future_status::ready);
  world.paused[1] = false;
  EXPECT_OK(upload.get());
  ASSERT_OK(b.Finish(kPatience));
  EXPECT_EQ(Word(word), 0x07070707);
}

TEST_F(QueueTest, TransfersThatWaitForTheDeviceDoNotHoldUpThoseThatDoNot) {
  const int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
  for (auto& paused : world.paused) paused = true;
  for (int i = 0; i < 30; ++i) {
    ASSERT_OK(device.CreateQueue()->Read(device.Allocate(4).value(), zeros, 0));
  }
  const Buffer word = NewWord();
  Word(word) = 1;
  ASSERT_OK(a.Read(word, zeros, 0));
  close(zeros);
  ASSERT_OK(a.Finish(kPatience));
  EXPECT_EQ(Word(word), 0);
}

TEST_F(QueueTest, AHeldDownloadKeepsItsPlaceAheadOfLaterWork) {
  const std::vector<uint32_t> sent = Ramp();
  const Buffer buffer = device.Allocate(4 * sent.size()).value();
  ASSERT_OK(a.Upload(buffer, std::as_bytes(std::span(sent))));
  Semaphore ready;
  std::vector<uint32_t> received(sent.size());
  std::thread reader([&] {
    EXPECT_OK(
        a.Download(std::as_writable_bytes(std::span(received)), buffer, {.wait = {ready.At(1)}}));
  });
  EXPECT_TRUE(Eventually([&] { return !a.Finish(absl::ZeroDuration()).ok(); }));
  EXPECT_OK(a.Fill(buffer, 0));
  EXPECT_OK(ready.Signal(1));
  reader.join();
  EXPECT_TRUE(received == sent);
}

TEST_F(QueueTest, AStagedCopyReportsAnyFailedPieceOfADeviceWhoseHandlesAreGone) {
  constexpr int kPieces = 6;
  const Buffer ours = device.Allocate(kPieces << 20, {.memory = Memory::kHost}).value();
  const Buffer theirs = OpenDevice("fake")->Allocate(kPieces << 20).value();
  for (int piece = 1; piece <= kPieces; ++piece) {
    for (const bool outwards : {true, false}) {
      const Queue queue = device.CreateQueue().value();
      world.FailCall(Hook::kSubmit, piece, absl::ResourceExhaustedError("FAKE_FULL"));
      ASSERT_OK(outwards ? queue.Copy(theirs, ours) : queue.Copy(ours, theirs));
      ASSERT_TRUE(IsError(queue.Finish(kPatience), StatusCode::kResourceExhausted, "FAKE_FULL"));
    }
  }
}

TEST_F(QueueTest, IndirectDispatchesGoThroughTheHostWithEachExecutionsBindings) {
  const Buffer counts = device.Allocate(12).value();
  Recorder recorder = device.Record();
  recorder.Dispatch(add, {}, {Slot(1), 1000});
  recorder.Fill(counts, 1);
  recorder.Copy(counts, Slot(0));
  recorder.Dispatch(add, {.workgroups = Indirect(counts)}, {Slot(1), 10});
  recorder.Dispatch(add, {.workgroups = Indirect(counts)}, {Slot(1), 1});
  recorder.Dispatch(add, {}, {Slot(1), 100});
  const CommandBuffer commands = recorder.Finish().value();
  EXPECT_EQ(world.calls(Hook::kCompile), 2);

  world.paused[0] = world.paused[1] = world.paused[2] = true;
  std::vector<Buffer> sums;
  for (const uint32_t count : {0, 3, 7}) {
    const Buffer source = NewWord();
    Word(source) = count;
    ASSERT_OK(a.Execute(commands, {source, sums.emplace_back(NewWord())}));  // It does not block.
  }
  world.paused[0] = world.paused[1] = world.paused[2] = false;
  ASSERT_OK(a.Finish(kPatience));
  EXPECT_EQ(Word(sums[0]), 1100);
  EXPECT_EQ(Word(sums[1]), 1133);
  EXPECT_EQ(Word(sums[2]), 1177);
}

TEST_F(QueueTest, IndirectCountsOverTheLimitFailTheQueue) {
  const Buffer counts = a.Allocate(12).value();
  ASSERT_OK(a.Fill(counts, 1001));
  ASSERT_OK(a.Dispatch(add, {.workgroups = Indirect(counts)}, {NewWord(), 1}));
  EXPECT_TRUE(IsError(a.Finish(kPatience), StatusCode::kOutOfRange, "1001x1001x1001"));
}

TEST_F(QueueTest, ClosingDrainsAHostStepThatHasStarted) {
  const Buffer counts = device.Allocate(12).value();
  const Buffer sum = NewWord();
  ASSERT_OK(a.Fill(counts, 2));
  ASSERT_OK(a.Finish(kPatience));
  world.paused[0] = true;
  ASSERT_OK(a.Dispatch(add, {.workgroups = Indirect(counts)}, {sum, 1}));
  std::jthread resumer([&] {
    absl::SleepFor(kMoment);
    world.paused[0] = false;
  });
  EXPECT_OK(device.Close());
  EXPECT_EQ(Word(sum), 8);
}

TEST_F(QueueTest, AnAbsentCapabilityIsUnimplemented) {
  world.devices[0].capabilities = {};
  Open("fake");
  std::array<std::byte, 8> memory = {};
  EXPECT_TRUE(IsError(device.Import(memory).status(), StatusCode::kUnimplemented, "import"));
  EXPECT_TRUE(IsError(a.Timestamp(device.Allocate(8)), StatusCode::kUnimplemented, "timestamps"));
  EXPECT_TRUE(IsError(device.LoadExecutable(Program())->FindGlobal("counter").status(),
                      StatusCode::kUnimplemented, "globals"));
}

TEST_F(QueueTest, OnlyAReusableCommandBufferIsCompiled) {
  for (const bool one_shot : {true, false}) {
    Recorder recorder = device.Record({.one_shot = one_shot});
    recorder.Fill(NewWord(), 1);
    ASSERT_OK(recorder.Finish().status());
    EXPECT_EQ(world.calls(Hook::kCompile), one_shot ? 0 : 1);
  }
}

TEST_F(QueueTest, AKernelIsMadeOnceForEachSetOfConstants) {
  const Executable program = device.LoadExecutable(Program()).value();
  const int before = world.calls(Hook::kCreateKernel);
  for (const uint32_t value : {1, 2, 1, 2}) {
    ASSERT_OK(program.FindKernel("add", {.constants = {{7, value}}}).status());
  }
  EXPECT_EQ(world.calls(Hook::kCreateKernel) - before, 2);
  EXPECT_TRUE(IsError(program.FindKernel("add", {.constants = {{7, 1.0}}}).status(),
                      StatusCode::kInvalidArgument, "takes 4 bytes, not 8"));
  EXPECT_TRUE(IsError(program.FindKernel("add", {.constants = {{7, 1}, {7, 2}}}).status(),
                      StatusCode::kInvalidArgument, "twice"));
}

TEST_F(QueueTest, AnOpenCopyWithinOneSlotTakesNoBindingThatMakesItOverlap) {
  Recorder recorder = device.Record();
  recorder.Copy(Slot(0), Slot(0, 16));
  const CommandBuffer commands = recorder.Finish().value();
  EXPECT_OK(a.Execute(commands, {device.Allocate(32)}));
  EXPECT_TRUE(IsError(a.Execute(commands, {device.Allocate(33)}), StatusCode::kOutOfRange, "32"));
}

template <typename T>
constexpr bool kIsTakenAsBytes = requires(T value) { Bytes(value); };
static_assert(kIsTakenAsBytes<std::array<float, 3>> &&
              kIsTakenAsBytes<absl::Span<const std::byte>>);
static_assert(!kIsTakenAsBytes<absl::Span<const float>> && !kIsTakenAsBytes<const float*>);

}  // namespace
}  // namespace halyard::fake
