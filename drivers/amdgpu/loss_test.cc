#include <hsa/hsa_ext_amd.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <span>
#include <vector>

#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "drivers/amdgpu/testing/fixture.h"

namespace halyard::cts {
namespace {

constexpr char kMemoryFault[] = "HSA_AMD_GPU_MEMORY_FAULT_EVENT";

TEST(LossTest, TrapLosesItsOwnDeviceAloneAndReopeningWorks) {
  const Device neighbour = Must(OpenDevice("amdgpu://0"));
  {
    const Device device = Must(OpenDevice("amdgpu://0"));
    const Queue queue = Must(device.CreateQueue());
    const Kernel traps = Must(Must(device.LoadExecutable(StockFile("v5"))).FindKernel("traps"));
    Must(queue.Dispatch(traps, {}));
    ExpectError(queue.Finish(kPatience), kDataLoss,
                {"amdgpu://0 is lost: a queue error, HSA_STATUS_ERROR_EXCEPTION"});
    ExpectError(device.Allocate(kMiB), kDataLoss, {"HSA_STATUS_ERROR_EXCEPTION"});
  }
  ExpectWorks(neighbour);
  ExpectWorks(Must(OpenDevice("amdgpu://0")));
}

TEST(LossTest, EverySleepingWaiterIsWokenWithTheCause) {
  constexpr int kQueues = 6;
  const Device device = Must(OpenDevice("amdgpu?wait=block"));
  const Kernel kernel = LoadKernel(device, "nothing");
  const Pause pause;
  std::vector<Semaphore> done(kQueues);
  for (const Semaphore& semaphore : done) {
    Must(Must(device.CreateQueue()).Dispatch(kernel, {}, {}, {.signal = {semaphore.At(1)}}));
  }
  RunThreads(kQueues + 1, [&](int index) {
    if (index < kQueues) {
      return ExpectError(done[index].Wait(1, kPatience), kDataLoss,
                         {"HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION"});
    }
    absl::SleepFor(kMoment);
    Simulator().fail_queues(0, sim::amdgpu::QueueError::kIllegalInstruction);
  });
}

TEST(LossTest, OtherQueuesHaveStoppedByTheTimeItIsReported) {
  const Device device = Must(OpenDevice("amdgpu"));
  const Queue failing = Must(device.CreateQueue());
  const Queue busy = Must(device.CreateQueue());
  const Kernel traps = Must(Must(device.LoadExecutable(StockFile("v5"))).FindKernel("traps"));
  const Kernel churn = LoadKernel(device, "churn");
  const Buffer word = Must(device.Allocate(4, {.memory = Memory::kHost}));
  Recorder recorder = device.Record();
  for (int i = 0; i < 2000; ++i) recorder.Dispatch(churn, {}, {word, word, kChurnRounds});
  Must(busy.Execute(Must(recorder.Finish())));
  Must(failing.Dispatch(traps, {}));
  ExpectError(busy.Finish(kPatience), kDataLoss, {"HSA_STATUS_ERROR_EXCEPTION"});
  const Data last(word.data(), word.data() + 4);
  EXPECT_EQ(CountTraffic([] { absl::SleepFor(5 * kMoment); }), Traffic{});
  ExpectSameBytes({word.data(), 4}, last);
}

TEST(LossTest, IndirectCountsOverALimitDoNotRunAndAreNamed) {
  struct Case {
    Words counts;
    uint32_t workgroup_size;
    const char* text;
  };
  for (const Case& over :
       {Case{{1, 65'536, 1}, 1, "1x65536x1"}, Case{{1 << 24, 1, 1}, 256, "16777216x1x1"}}) {
    const Device device = Must(OpenDevice("amdgpu"));
    const Queue queue = Must(device.CreateQueue());
    Words counts = over.counts;
    Words counter = {0};
    const Launch launch = {
        .workgroups = Indirect(Must(device.Import(std::as_writable_bytes(std::span(counts))))),
        .workgroup_size = {over.workgroup_size}};
    Must(queue.Dispatch(LoadKernel(device, "count"), launch,
                        {device.Import(std::as_writable_bytes(std::span(counter)))}));
    ExpectError(queue.Finish(kPatience), kDataLoss, {over.text, "2147483647x65535x65535"});
    EXPECT_EQ(counter, Words{0});
  }
}

constexpr absl::Duration kHoldUp = absl::Milliseconds(200);

// Returns once ROCr's thread for events is asleep in a handler, as it may be in another library's.
void HoldUpRocrsEvents() {
  static absl::Notification entered;
  const auto sleep = [](hsa_signal_value_t, void*) {
    entered.Notify();
    absl::SleepFor(kHoldUp);
    return false;
  };
  hsa_signal_t signal = {};
  HALYARD_ROCR(hsa_signal_create)(0, 0, nullptr, &signal);
  HALYARD_ROCR(hsa_amd_signal_async_handler)(signal, HSA_SIGNAL_CONDITION_EQ, 0, sleep, nullptr);
  entered.WaitForNotification();
  HALYARD_ROCR(hsa_signal_destroy)(signal);  // ROCr keeps it until the handler has returned.
}

TEST(LossTest, QueueMayBeStoppedBeforeRocrHasHandledItsError) {
  InFreshProcess({}, [] {
    const Device device = Must(OpenDevice("amdgpu"));
    const Queue trapping = Must(device.CreateQueue());
    const Queue refused = Must(device.CreateQueue());
    const Kernel traps = Must(Must(device.LoadExecutable(StockFile("v5"))).FindKernel("traps"));
    const Kernel nothing = LoadKernel(device, "nothing");
    const Buffer counts = Must(device.Allocate(12));
    Must(refused.Fill(counts, 65'536));
    Must(refused.Finish(kPatience));

    HoldUpRocrsEvents();
    Must(trapping.Dispatch(traps, {}));
    absl::SleepFor(kMoment);
    // It reports the loss now or leaves it to the wait.
    refused.Dispatch(nothing, {.workgroups = Indirect(counts)}).IgnoreError();
    ExpectError(refused.Finish(kPatience), kDataLoss);
    absl::SleepFor(kHoldUp);
    ExpectWorks(Must(OpenDevice("amdgpu")));
  });
}

TEST(LossTest, MemoryFaultLosesEveryDeviceOnItsCardForGoodAndSparesTheOther) {
  InFreshProcess({}, [] {
    const Mentions cause = {kMemoryFault, "0x7000", "not mapped"};
    {
      const Device device = Must(OpenDevice("amdgpu://0"));
      const Device neighbour = Must(OpenDevice("amdgpu://0"));
      const Buffer word = Must(neighbour.Allocate(4));
      const Queue late = Must(neighbour.CreateQueue());
      const Queue queue = Must(device.CreateQueue());
      Must(queue.Dispatch(LoadKernel(device, "count"), {}, {uint64_t{0x7000}}));
      ExpectError(queue.Finish(kPatience), kDataLoss, cause);
      ExpectError(OpenDevice("amdgpu://0"), kDataLoss, cause);  // It waits for the handler's end.
      ExpectError(neighbour.LoadExecutable(StockFile("v5")), kDataLoss, cause);
      ExpectError(neighbour.CreateQueue(), kDataLoss, cause);
      late.Fill(word, 1).IgnoreError();  // It reports the loss now or leaves it to the wait.
      ExpectError(late.Finish(kPatience), kDataLoss, cause);
    }
    ExpectError(OpenDevice("amdgpu://0"), kDataLoss, cause);
    ExpectWorks(Must(OpenDevice("amdgpu://1")));
  });
}

TEST(LossTest, HandlerIsInPlaceAgainAfterRocrHasRestarted) {
  InFreshProcess({}, [] {
    ExpectWorks(Must(OpenDevice("amdgpu")));
    const Device device = Must(OpenDevice("amdgpu"));
    const Queue queue = Must(device.CreateQueue());
    Must(queue.Dispatch(LoadKernel(device, "count"), {}, {nullptr}));
    ExpectError(queue.Finish(kPatience), kDataLoss, {kMemoryFault});
  });
}

// Opens a device with work in flight on the first card, or none at all, and then has a card fault.
void FaultBesideADevice(bool at_work, int card) {
  const rlimit no_core = {};
  setrlimit(RLIMIT_CORE, &no_core);
  const Device device = Must(OpenDevice("amdgpu://0"));
  const Queue queue = Must(device.CreateQueue());
  const Kernel nothing = LoadKernel(device, "nothing");
  const Pause pause;
  if (at_work) Must(queue.Dispatch(nothing, {}));
  Simulator().fault(card, 0x7000);
  absl::SleepFor(absl::Seconds(20));
  std::_Exit(0);
}

TEST(LossTest, FaultOfAnotherLibraryEndsTheProcessAsItWouldWithoutHalyard) {
  const testing::KilledBySignal aborted(SIGABRT);
  EXPECT_EXIT(FaultBesideADevice(/*at_work=*/false, /*card=*/0), aborted, "Memory access fault");
  EXPECT_EXIT(FaultBesideADevice(/*at_work=*/true, /*card=*/1), aborted, "Memory access fault");
}

}  // namespace
}  // namespace halyard::cts
