#include <cstdint>
#include <latch>
#include <optional>
#include <span>
#include <string>

#include "absl/time/clock.h"
#include "drivers/hip/testing/fixture.h"

namespace halyard::cts {
namespace {

TEST(CardTest, ListingDescribesEachCardAndMakesNoQueue) {
  InFreshProcess({}, [] {
    const DeviceInfo second = ListDriver().devices.at(1);
    EXPECT_EQ(second.uuid, kVendor.uuids[1]);
    EXPECT_EQ(second.pci_address, "0000:02:00.0");
    EXPECT_EQ(second.targets.front(), "gfx90a:sramecc+:xnack-");
    EXPECT_EQ(second.subgroup_size, 64);
    EXPECT_EQ(second.limits.max_shared_memory_bytes, 64 * kKiB);
    EXPECT_EQ(Simulator().count_gpu(0).created_queues + Simulator().count_gpu(1).created_queues, 0);
  });
}

TEST(CardTest, OpeningOneLeavesTheOtherUntouched) {
  InFreshProcess({}, [] {
    Must(ListDriver().status);
    const sim::amdgpu::GpuCounts before = Simulator().count_gpu(0);
    ExpectWorks(Must(OpenDevice("hip://1")));
    EXPECT_EQ(Simulator().count_gpu(0), before);
  });
}

// HIP's own copy would run on the owner's null stream, among other libraries' work.
TEST(CardTest, CopyWithinAPeersMemoryNeedsNothingOfThatPeer) {
  const Device device = Must(OpenDevice("hip://0,1"));
  const Queue queue = Must(device.CreateQueue());
  const Buffer peers = Must(device.Allocate(8, {.affinity = AffinityOf(1)}));
  Must(queue.Fill(peers.Slice(0, 4), uint32_t{7}));
  Await(queue);
  const uint64_t packets = Simulator().count_gpu(1).packets();
  Must(queue.Copy(peers.Slice(4), peers.Slice(0, 4)));
  Words words(2);
  Must(queue.Download(std::as_writable_bytes(std::span(words)), peers));
  EXPECT_EQ(words, Words(2, 7));
  EXPECT_EQ(Simulator().count_gpu(1).packets(), packets);
}

TEST(CardTest, EitherMaskCanHideThemAll) {
  for (const char* variable : {"HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}) {
    InFreshProcess({{variable, "-1"}},
                   [] { ExpectError(ListDriver().status, kUnavailable, {"no GPU"}); });
  }
}

// Under the wrong device HIP would abort as soon as a kernel or a global is looked up.
TEST(CardTest, ThreadKeepsItsCurrentDeviceAndItsCaptureMode) {
  RunThreads(2, [](int current) {
    const hip::Library hip = Hip();
    Must(hip.Call(hip.set_device, current));
    const auto expect_untouched = [&] {
      EXPECT_EQ(Must(hip.Get(hip.get_device)), current);
      hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
      Must(hip.Call(hip.exchange_capture_mode, &mode));
      EXPECT_EQ(mode, hipStreamCaptureModeGlobal);
    };
    {
      const Device device = Must(OpenDevice("hip://" + std::to_string(1 - current)));
      expect_untouched();
      ExpectWorks(device);
      Must(Must(device.LoadExecutable(CodeFor("gfx90a"))).FindGlobal("bias"));
      expect_untouched();
    }
    expect_untouched();
  });
}

TEST(CardTest, StreamsAreMadeWhenNeededAndOneThatFailsLeavesNothing) {
  kVendor.exhaust("hipStreamCreateWithPriority", 4);
  CallCounts calls = CountCalls([] {
    const Device device = Must(OpenDevice("hip"));
    const Queue queues[] = {Must(device.CreateQueue()), Must(device.CreateQueue()),
                            Must(device.CreateQueue())};
    ExpectError(device.CreateQueue({.exclusive = true}), kResourceExhausted,
                {"hipStreamCreateWithPriority", "hipErrorOutOfMemory"});
  });
  EXPECT_EQ(calls["hipModuleLoadData"], 1);
  EXPECT_EQ(calls["hipModuleUnload"], 1);
  EXPECT_EQ(calls["hipStreamDestroy"], 3);
}

using BacklogTest = DeviceTest;

// Recording it later would block a waiter if the hardware queue were full.
TEST_F(BacklogTest, SubmissionThatMayFillTheQueueRecordsItsOwnEvent) {
  const Kernel nothing = Find("nothing");
  Recorder recorder = device_.Record({.one_shot = true});
  for (int i = 0; i < 2048; ++i) recorder.Dispatch(nothing, {});
  const CommandBuffer commands = Must(recorder.Finish());
  EXPECT_EQ(CountCalls([&] { Must(queue_.Execute(commands)); })["hipEventRecord"], 1);
  EXPECT_EQ(CountCalls([&] { Await(queue_); })["hipEventRecord"], 0);
}

using NativeCaptureTest = DeviceTest;

TEST_F(NativeCaptureTest, SurvivesPollsSleepersAndWaitsOfOtherQueuesForEarlierWork) {
  const Buffer word = MakeWords({1});
  const Buffer copy = MakeWords({0});
  const Queue other = NewQueue();
  const Semaphore earlier;
  std::latch is_capturing(1);
  hipGraph_t graph = nullptr;
  hipGraphExec_t exec = nullptr;
  const hip::Library hip = Hip();
  const auto capture = [&](const NativeWork& work) {
    const auto stream = static_cast<hipStream_t>(work.stream);
    EXPECT_EQ(HALYARD_HIP(hipStreamBeginCapture)(stream, hipStreamCaptureModeGlobal), hipSuccess);
    is_capturing.count_down();
    absl::SleepFor(10 * kMoment);
    kVendor.enqueue_fill(stream, work.buffers[0].address, 10);
    EXPECT_EQ(HALYARD_HIP(hipStreamEndCapture)(stream, &graph), hipSuccess);
    HALYARD_ASSIGN_OR_RETURN(exec, hip.Get(hip.graph_instantiate, graph, 0U));
    return hip.Call(hip.graph_launch, exec, stream);
  };
  const Kernel nothing = Find("nothing");
  std::optional<Pause> pause(std::in_place);
  Must(queue_.Dispatch(nothing, {}, {}, {.signal = {earlier.At(1)}}));
  RunThreads(2, [&](int thread) {
    if (thread == 0) return Must(queue_.Native({word}, capture));
    is_capturing.wait();
    ExpectError(earlier.Wait(1, kMoment), kDeadlineExceeded);
    Must(other.Fill(copy, uint32_t{3}, {.wait = {earlier.At(1)}}));
    pause.reset();
  });
  Await(other);
  ExpectWords(word, {10});
  ExpectWords(copy, {3});
  Must(hip.Call(hip.graph_exec_destroy, exec));
  Must(hip.Call(hip.graph_destroy, graph));
}

using GridTest = DeviceTest;

TEST_F(GridTest, TwoToTheThirtyTwoInvocationsNeverReachHip) {
  const Kernel nothing = Find("nothing");
  const CallCounts calls = CountCalls([&] {
    ExpectError(queue_.Dispatch(nothing, {.workgroups = {1 << 24}, .workgroup_size = {256}}),
                kOutOfRange);
  });
  EXPECT_THAT(calls, testing::IsEmpty());
}

}  // namespace
}  // namespace halyard::cts
