#include <cuda.h>

#include <vector>

#include "absl/time/clock.h"
#include "drivers/cuda/testing/fixture.h"

namespace halyard::cts {
namespace {

void ExpectReopeningWorks() {
  ExpectSoon([] { return Simulator().live_contexts(0) == 0; });
  ExpectWorks(Must(OpenDevice("cuda")));
}

TEST(LossTest, FaultingKernelLosesTheDeviceWithCudasName) {
  {
    const Device device = Must(OpenDevice("cuda"));
    const Queue queue = Must(device.CreateQueue());
    Must(queue.Dispatch(LoadKernel(device, "count"), {}, {nullptr}));
    ExpectError(queue.Finish(kPatience), kDataLoss, {"CUDA_ERROR_ILLEGAL_ADDRESS"});
    ExpectError(device.Allocate(kMiB), kDataLoss, {"CUDA_ERROR_ILLEGAL_ADDRESS"});
    ExpectError(OpenDevice("cuda"), kDataLoss, {"CUDA_ERROR_ILLEGAL_ADDRESS"});
  }
  ExpectReopeningWorks();
}

TEST(LossTest, EverySleepingWaiterIsWokenWithTheCause) {
  constexpr int kQueues = 6;
  {
    const Pause pause;
    const Device device = Must(OpenDevice("cuda?wait=block"));
    const Kernel kernel = LoadKernel(device, "nothing");
    std::vector<Semaphore> done(kQueues);
    for (const Semaphore& semaphore : done) {
      Must(Must(device.CreateQueue()).Dispatch(kernel, {}, {}, {.signal = {semaphore.At(1)}}));
    }
    RunThreads(kQueues + 1, [&](int index) {
      if (index < kQueues) {
        return ExpectError(done[index].Wait(1, kPatience), kDataLoss, {"ECC_UNCORRECTABLE"});
      }
      absl::SleepFor(kMoment);
      Simulator().fault(0, CUDA_ERROR_ECC_UNCORRECTABLE);
    });
  }
  ExpectReopeningWorks();
}

TEST(LossTest, FaultOfAnotherLibraryIsALossInWhicheverCallMeetsIt) {
  {
    const Device device = Must(OpenDevice("cuda"));
    const Queue queue = Must(device.CreateQueue());
    const Kernel kernel = LoadKernel(device, "nothing");
    Data memory(64);
    Simulator().fault(0, CUDA_ERROR_LAUNCH_FAILED);
    ExpectError(device.Allocate(kGiB), kDataLoss, {"CUDA_ERROR_LAUNCH_FAILED"});
    ExpectError(device.Import(memory), kDataLoss, {"CUDA_ERROR_LAUNCH_FAILED"});
    queue.Dispatch(kernel, {}).IgnoreError();  // It reports the loss now or leaves it to the wait.
    ExpectError(queue.Finish(kPatience), kDataLoss, {"CUDA_ERROR_LAUNCH_FAILED"});
  }
  ExpectReopeningWorks();
}

TEST(LossTest, StreamThatCannotEvenBeWaitedForIsALossWhateverTheError) {
  const Device device = Must(OpenDevice("cuda"));
  const Queue queue = Must(device.CreateQueue());
  const Kernel kernel = LoadKernel(device, "nothing");
  // As when a card has dropped off its bus.
  for (const char* call : {"cuLaunchKernel", "cuStreamSynchronize"}) {
    Simulator().fail_call(call, 1, CUDA_ERROR_UNKNOWN);
  }
  queue.Dispatch(kernel, {}).IgnoreError();  // The wait gives the error.
  ExpectError(queue.Finish(kPatience), kDataLoss, {"CUDA_ERROR_UNKNOWN"});
}

// AddressSanitizer would see the host function touch the device that is gone.
TEST(LossTest, CallbackThatIsUnderWayMayOutliveItsDevice) {
  {
    const Device keeps_the_context = Must(OpenDevice("cuda"));
    Simulator().hold_host_functions(true);
    {
      const Device device = Must(OpenDevice("cuda?wait=block"));
      const Queue queue = Must(device.CreateQueue());
      const Kernel kernel = LoadKernel(device, "nothing");
      {
        const Pause pause;
        Must(queue.Dispatch(kernel, {}));
        ExpectError(queue.Finish(kMoment), kDeadlineExceeded);
      }
      Await(queue);
      absl::SleepFor(kMoment);
      Simulator().fault(0, CUDA_ERROR_LAUNCH_FAILED);
    }
    Simulator().hold_host_functions(false);
  }
  ExpectReopeningWorks();
}

}  // namespace
}  // namespace halyard::cts
