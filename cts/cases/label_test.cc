// Labels, and the errors that name objects by them.

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using LabelTest = DeviceTest;
CTS_DRIVER_INDEPENDENT(LabelTest);

TEST_F(LabelTest, BufferIsNamedInTheErrorsOfItsSlicesCommandsAndBindings) {
  const Buffer weights = Must(device_.Allocate(8, {.label = "weights"}));
  EXPECT_EQ(Must(weights.Slice(4)).label(), "weights");
  ExpectError(weights.Slice(9), kOutOfRange, {"\"weights\""});
  ExpectError(queue_.Fill(weights.Slice(1, 4), 0), kInvalidArgument, {"\"weights\""});
  ExpectError(queue_.Upload(weights, Data(9)), kOutOfRange, {"\"weights\""});
  ExpectError(queue_.Execute(RecordMix(4, 1), {weights, weights}), kOutOfRange, {"\"weights\""});
  ExpectError(device_.Allocate(kToEnd, {.label = "cache"}), kOutOfRange, {"\"cache\""});
}

TEST_F(LabelTest, QueueOrderedBufferIsNamedAfterItsFree) {
  const Buffer scratch = Must(queue_.Allocate(4, {}, {.label = "scratch"}));
  Must(queue_.Free(scratch));
  ExpectError(queue_.Fill(scratch, 0), kFailedPrecondition, {"\"scratch\""});
}

TEST_F(LabelTest, BufferThatCannotBeMadeIsNamed) {
  Reopen("memory_limit=1MiB");
  const AllocateOptions cache = {.label = "cache"};
  ExpectError(device_.Allocate(2 * kMiB, cache), kResourceExhausted, {"\"cache\""});
  ExpectError(queue_.Allocate(2 * kMiB, {}, cache), kResourceExhausted, {"\"cache\""});
  ExpectError(queue_.Allocate(kToEnd, {}, cache), kOutOfRange, {"\"cache\""});
  if (device_.info().capabilities.device_import) {
    ExpectError(device_.ImportNative({.size_bytes = 4}, {.label = "cache"}), kInvalidArgument,
                {"\"cache\""});
  }
  const Semaphore gate;
  const Queue held = NewQueue();
  Must(held.Allocate(2 * kMiB, {.wait = {gate.At(1)}}, cache));
  Must(gate.Signal(1));
  ExpectError(held.Finish(kPatience), kResourceExhausted, {"\"cache\""});
}

TEST_F(LabelTest, QueueCommandBufferAndSemaphoreAreNamedInTheirErrors) {
  const Queue queue = Must(device_.CreateQueue({.label = "decode"}));
  const CommandBuffer step = RecordMix(1, 1, {.label = "step"});
  const Semaphore ready({.label = "ready"});
  EXPECT_EQ(queue.label() + step.label() + ready.label(), "decodestepready");
  ExpectError(queue.Execute(step), kInvalidArgument, {"\"decode\"", "\"step\""});
  ExpectError(queue.Upload(nullptr, Data(1)), kInvalidArgument, {"\"decode\""});
  ExpectError(ready.Signal(0), kInvalidArgument, {"\"ready\""});
  Recorder recorder = device_.Record({.label = "broken"});
  recorder.EndConcurrent();
  ExpectError(recorder.Finish(), kInvalidArgument, {"\"broken\""});
}

TEST_F(LabelTest, DispatchIsNamedInItsErrorsAndWhileItIsHeld) {
  const Launch launch = {.label = "layer 3"};
  ExpectError(queue_.Dispatch(Find("count"), launch), kInvalidArgument,
              {"\"layer 3\"", "\"count\""});
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("count"), launch);
  ExpectError(recorder.Finish(), kInvalidArgument, {"\"layer 3\""});
  const Semaphore gate;
  Must(queue_.Dispatch(Find("nothing"), launch, {}, {.wait = {gate.At(1)}}));
  ExpectError(queue_.Finish(absl::ZeroDuration()), kDeadlineExceeded, {"\"layer 3\""});
  Must(gate.Signal(1));
}

TEST_F(LabelTest, DispatchIsNamedInRaceReports) {
  Reopen("check=1");
  const Buffer word = MakeWords({0});
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("count"), {.label = "first"}, {word});
  Must(queue_.Execute(Must(recorder.Finish())));
  ExpectError(NewQueue().Dispatch(Find("count"), {.label = "second"}, {word}), kFailedPrecondition,
              {"race", "\"first\"", "\"second\""});
  recorder = device_.Record();
  recorder.BeginConcurrent();
  for (const char* label : {"left", "right"}) {
    recorder.Dispatch(Find("count"), {.label = label}, {word});
  }
  recorder.EndConcurrent();
  ExpectError(recorder.Finish(), kFailedPrecondition, {"\"left\"", "\"right\""});
}

TEST_F(LabelTest, AnyTextIsKeptAndStaysOnOneLineInAnError) {
  const std::string label("a\"\n\0\xff", 5);
  const Buffer buffer = Must(device_.Allocate(4, {.label = label}));
  EXPECT_EQ(buffer.label(), label);
  ExpectError(buffer.Slice(5), kOutOfRange, {R"("a\"\n\x00)"});
  EXPECT_EQ(Buffer().label() + Queue().label() + CommandBuffer().label(), "");
}

}  // namespace
}  // namespace halyard::cts
