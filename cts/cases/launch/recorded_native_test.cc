// `Recorder::Native`, as far as that goes without calling a vendor's library.

#include <memory>
#include <vector>

#include "cts/cases/capture/fixture.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using RecordedNativeTest = DeviceTest;

absl::Status EnqueueNothing(const NativeWork& /*work*/) { return absl::OkStatus(); }

TEST_F(RecordedNativeTest, FunctionIsCalledForEachExecutionWithItsTable) {
  const Buffer fixed = MakeWords({0});
  const Buffer words = MakeWords(Iota(4));
  std::vector<uint64_t> addresses;
  Recorder recorder = device_.Record();
  const auto note = [&](const NativeWork& work) {
    EXPECT_EQ(work.stream != nullptr, device_.info().capabilities.native_stream);
    EXPECT_EQ(work.buffers[1].address, 0U);
    EXPECT_EQ(work.buffers[2].address, fixed.address());
    addresses.push_back(work.buffers[0].address);
    return absl::OkStatus();
  };
  recorder.Native({Slot(0), nullptr, fixed}, note, {.capturable = true});
  const CommandBuffer commands = Must(recorder.Finish());
  std::vector<uint64_t> expected;
  for (const int word : {0, 1, 1, 3, 0, 1}) {
    Must(queue_.Execute(commands, {words.Slice(4 * word)}));
    expected.push_back(AddressOf(words) + 4 * word);
  }
  Await(queue_);
  EXPECT_EQ(addresses, expected);
}

TEST_F(RecordedNativeTest, CommandsRoundItKeepTheirOrder) {
  for (const RecordOptions& options :
       {RecordOptions(), {.one_shot = true}, {.infer_barriers = true}}) {
    const Buffer word = MakeWords({5});
    Recorder recorder = device_.Record(options);
    recorder.Native({}, EnqueueNothing);
    recorder.Dispatch(Find("churn"), {}, {word, word, kChurnRounds});
    recorder.Native({word}, EnqueueNothing, {.capturable = true});
    recorder.Native({word}, EnqueueNothing);
    recorder.Dispatch(Find("mix"), {}, {word, word, 1});
    Must(queue_.Execute(Must(recorder.Finish())));
    ExpectWords(word, AfterMix({AfterChurn(5)}, 1));
  }
}

TEST_F(RecordedNativeTest, FunctionWithoutAStreamSeesTheCommandsBeforeIt) {
  if (device_.info().capabilities.native_stream) GTEST_SKIP() << "it has a stream";
  const Buffer word = MakeWords({5}, Memory::kHost);
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("churn"), {}, {word, word, kChurnRounds});
  recorder.Native({word}, [&](const NativeWork& /*work*/) {
    ++*reinterpret_cast<uint32_t*>(word.data());
    return absl::OkStatus();
  });
  recorder.Dispatch(Find("mix"), {}, {word, word, 1});
  Must(queue_.Execute(Must(recorder.Finish())));
  ExpectWords(word, AfterMix({AfterChurn(5) + 1}, 1));
}

TEST_F(RecordedNativeTest, CommandBufferKeepsTheBuffersAndTheFunction) {
  auto captured = std::make_shared<int>();
  Recorder recorder = device_.Record();
  recorder.Native({device_.Allocate(kKiB)},
                  [captured](const NativeWork& work) { return EnqueueNothing(work); });
  CommandBuffer commands = Must(recorder.Finish());
  EXPECT_EQ(device_.memory().live_bytes, kKiB);
  Must(queue_.Execute(commands));
  Await(queue_);
  EXPECT_EQ(captured.use_count(), 2);
  commands = {};
  ExpectLiveBytesSoon(0);
  ExpectSoon([&] { return captured.use_count() == 1; });
}

TEST_F(RecordedNativeTest, ErrorOfTheFunctionFailsTheQueueButNotTheDevice) {
  for (const bool capturable : {false, true}) {
    const Buffer word = MakeWords({1});
    Recorder recorder = device_.Record();
    recorder.Native({}, [](const NativeWork&) { return Injected(); }, {capturable});
    recorder.Fill(word, 2);
    queue_.Execute(Must(recorder.Finish())).IgnoreError();  // The wait gives the error.
    ExpectInjected(queue_.Finish(kPatience));
    queue_ = NewQueue();
    ExpectWords(word, {1});
  }
}

TEST_F(RecordedNativeTest, MisuseIsRefused) {
  Recorder recorder = device_.Record();
  recorder.Native({}, nullptr);
  ExpectError(recorder.Finish(), kInvalidArgument, {"null"});
  recorder = device_.Record();
  recorder.BeginConcurrent();
  recorder.Native({}, EnqueueNothing);
  recorder.EndConcurrent();
  ExpectError(recorder.Finish(), kInvalidArgument, {"concurrent"});

  const Semaphore gate;
  recorder = device_.Record();
  recorder.Native({}, [&](const NativeWork& /*work*/) { return gate.Wait(1); });
  queue_.Execute(Must(recorder.Finish())).IgnoreError();
  ExpectError(queue_.Finish(kPatience), kFailedPrecondition, {"Native"});
  queue_ = NewQueue();
}

TEST_F(CaptureTest, RecordedNativeFunctionIsRefused) {
  Recorder recorder = device_.Record();
  recorder.Native({}, EnqueueNothing);
  EXPECT_TRUE(absl::IsUnimplemented(recorder.Finish().status()));
}

}  // namespace
}  // namespace halyard::cts
