// Empty handles, objects of another device, absent capabilities, and what a refusal leaves behind.

#include "cts/support/fixture.h"
#include "cts_portable_kernels.h"

namespace halyard::cts {
namespace {

using RefusalTest = DeviceTest;
using EmptyHandleTest = DeviceTest;
CTS_DRIVER_INDEPENDENT(EmptyHandleTest);

TEST_F(EmptyHandleTest, EmptyDeviceRefusesEveryFallibleCall) {
  const Device empty;
  Data host(4);
  ExpectError(empty.Allocate(4), kInvalidArgument);
  ExpectError(empty.Import(host), kInvalidArgument);
  ExpectError(empty.LoadExecutable(cts_portable_kernels()), kInvalidArgument);
  ExpectError(empty.CreateQueue(), kInvalidArgument);
  ExpectError(empty.Close(), kInvalidArgument);
  Recorder recorder = empty.Record();
  recorder.Fill(MakeWords({0}), 1);
  recorder.BeginConcurrent();
  ExpectError(recorder.Finish(), kInvalidArgument);
}

TEST_F(EmptyHandleTest, EmptyQueueRefusesEveryCall) {
  const Queue empty;
  const Buffer words = MakeWords({0, 0});
  Data host(4);
  ExpectError(empty.Fill(words, 1), kInvalidArgument);
  ExpectError(empty.Copy(words, words.Slice(4)), kInvalidArgument);
  ExpectError(empty.Dispatch(Find("nothing"), {}), kInvalidArgument);
  ExpectError(empty.Timestamp(words), kInvalidArgument);
  ExpectError(empty.Execute(RecordMix(1, 1), {words, words}), kInvalidArgument);
  ExpectError(empty.Barrier({}), kInvalidArgument);
  ExpectError(empty.Upload(words, host), kInvalidArgument);
  ExpectError(empty.Download(host, words), kInvalidArgument);
  ExpectError(empty.Call(Tally().Call()), kInvalidArgument);
  ExpectError(empty.Allocate(4), kInvalidArgument);
  ExpectError(empty.Free(Must(queue_.Allocate(4))), kInvalidArgument);
  ExpectError(empty.Finish(kPatience), kInvalidArgument);
}

TEST_F(EmptyHandleTest, EmptyExecutablesKernelsCommandsAndBuffersAreRefused) {
  ExpectError(Executable().FindKernel("mix"), kInvalidArgument);
  ExpectError(Executable().FindGlobal("bias"), kInvalidArgument);
  ExpectError(queue_.Dispatch(Kernel(), {}), kInvalidArgument);
  ExpectError(queue_.Execute(CommandBuffer()), kInvalidArgument);
  ExpectError(queue_.Free(Buffer()), kInvalidArgument);
  ExpectError(Buffer().Slice(0), kInvalidArgument);
  Recorder recorder = device_.Record();
  recorder.Dispatch(Kernel(), {});
  ExpectError(recorder.Finish(), kInvalidArgument);
}

TEST_F(EmptyHandleTest, EmptyHandlesDescribeNothing) {
  Device().Trim();
  EXPECT_TRUE(Device().info().targets.empty());
  EXPECT_EQ(Device().memory().budget_bytes, 0U);
  EXPECT_TRUE(Executable().info().kernels.empty());
  EXPECT_TRUE(Kernel().info().name.empty());
  EXPECT_EQ(CommandBuffer().slot_count(), 0U);
  EXPECT_EQ(Buffer().size_bytes(), 0U);
  EXPECT_EQ(Buffer().address(), 0U);
  EXPECT_TRUE(Buffer().data() == nullptr);
  EXPECT_TRUE(Buffer().memory() == Memory::kDevice);
}

TEST_F(RefusalTest, BufferOfAnotherDeviceIsRefusedWhereverItIsNamedButInACopy) {
  const Device other = Must(OpenDevice(DeviceUri()));
  const Buffer ours = MakeWords({1, 1, 1});
  const Kernel count = Find("count");
  Data host(4);
  for (const Buffer& theirs : {Must(other.Allocate(12, {.memory = Memory::kHost})),
                               Must(Must(other.CreateQueue()).Allocate(12))}) {
    ExpectError(queue_.Fill(theirs, 1), kInvalidArgument);
    ExpectError(queue_.Upload(theirs, host), kInvalidArgument);
    ExpectError(queue_.Download(host, theirs), kInvalidArgument);
    ExpectError(queue_.Free(theirs), kInvalidArgument);
    ExpectError(queue_.Dispatch(count, {}, {theirs}), kInvalidArgument);
    ExpectError(queue_.Dispatch(count, {.uses = {theirs}}, {ours}), kInvalidArgument);
    ExpectError(queue_.Dispatch(count, {.workgroups = Indirect(theirs)}, {ours}), kInvalidArgument);
    ExpectError(queue_.Execute(RecordMix(1, 1), {ours, theirs}), kInvalidArgument);
    Recorder recorder = device_.Record();
    recorder.Fill(theirs, 1);
    ExpectError(recorder.Finish(), kInvalidArgument);
  }
  ExpectWords(ours, {1, 1, 1});
}

TEST_F(RefusalTest, KernelOrCommandBufferOfAnotherDeviceIsRefused) {
  const Device other = Must(OpenDevice(DeviceUri()));
  ExpectError(Must(other.CreateQueue()).Dispatch(Find("nothing"), {}), kInvalidArgument);
  ExpectError(queue_.Execute(Must(other.Record().Finish())), kInvalidArgument);
  Recorder recorder = other.Record();
  recorder.Dispatch(Find("nothing"), {});
  ExpectError(recorder.Finish(), kInvalidArgument);
}

TEST_F(RefusalTest, CallIsUnimplementedExactlyWhenItsCapabilityIsAbsent) {
  const Capabilities& has = device_.info().capabilities;
  const auto code = [](bool present) { return present ? kOk : kUnimplemented; };
  Data host(8);
  EXPECT_EQ(Program().FindGlobal("bias").status().code(), code(has.globals));
  EXPECT_EQ(device_.Import(host).status().code(), code(has.host_import));
  EXPECT_EQ(queue_.Timestamp(MakeBytes(host)).code(), code(has.timestamps));
}

TEST_F(RefusalTest, RefusedOperationNeitherWaitsNorSignalsNorFailsAnything) {
  const Buffer word = MakeWords({1});
  const Semaphore gate;
  const Semaphore done;
  const Order order = {.wait = {gate.At(1)}, .signal = {done.At(1)}};
  Data host(8);
  ExpectMisuse(queue_.Fill(word, uint64_t{0}, order));
  ExpectMisuse(queue_.Copy(word, word, order));
  ExpectMisuse(queue_.Dispatch(Find("mix"), {}, {word}, order));
  ExpectMisuse(queue_.Execute(RecordMix(2, 1), {word, word}, order));
  ExpectMisuse(queue_.Upload(word, host, order));
  ExpectMisuse(queue_.Download(host, word, order));
  ExpectMisuse(queue_.Allocate(kToEnd, order));
  ExpectMisuse(queue_.Free(word, order));
  ExpectWords(word, {1});
  Must(queue_.Barrier({.signal = {gate.At(1)}}));
  ExpectPending(done.At(1));
}

TEST_F(RefusalTest, RefusedOperationKeepsNothingAliveAndFreesNothing) {
  const Semaphore gate;
  const Order impossible = {.wait = {gate.At(1)}, .signal = {gate.At(1)}};
  ExpectMisuse(queue_.Dispatch(Find("mix"), {}, {device_.Allocate(kKiB), nullptr, 1.0}));
  ExpectMisuse(queue_.Fill(device_.Allocate(kKiB), 0, impossible));
  ExpectMisuse(queue_.Allocate(kKiB, impossible));
  EXPECT_EQ(device_.memory().live_bytes, 0U);

  const Buffer scratch = Must(queue_.Allocate(4));
  ExpectMisuse(queue_.Free(scratch, impossible));
  Must(queue_.Fill(scratch, 3));
  ExpectWords(scratch, {3});
}

}  // namespace
}  // namespace halyard::cts
