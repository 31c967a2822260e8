// Fails each call of each driver hook in turn, under a workload that uses the whole API.

#include <vector>

#include "hal/src/testing/fixture.h"

namespace halyard::fake {
namespace {

constexpr uint32_t kRightSum = 3 + 2 * 8 + 100;

absl::StatusOr<uint32_t> Workload() {
  HALYARD_ASSIGN_OR_RETURN(const Device device, OpenDevice("fake://0,0"));
  HALYARD_ASSIGN_OR_RETURN(const Queue first, device.CreateQueue());
  HALYARD_ASSIGN_OR_RETURN(const Queue second, device.CreateQueue());
  HALYARD_ASSIGN_OR_RETURN(const Executable program, device.LoadExecutable(Program()));
  HALYARD_ASSIGN_OR_RETURN(const Kernel add, program.FindKernel("add"));
  HALYARD_ASSIGN_OR_RETURN(const Buffer counter, program.FindGlobal("counter"));
  static std::array<uint32_t, 3> counts = {2, 2, 2};
  HALYARD_ASSIGN_OR_RETURN(const Buffer imported,
                           device.Import(std::as_writable_bytes(std::span(counts))));

  Recorder recorder = device.Record();
  recorder.Copy(counter, Slot(0, 0, 4));
  recorder.Dispatch(add, {.workgroups = Indirect(imported)}, {counter, 2});
  recorder.Timestamp(Slot(0));
  HALYARD_ASSIGN_OR_RETURN(const CommandBuffer commands, recorder.Finish());

  const std::vector<uint32_t> threes(300'000, 3);
  Semaphore step;
  HALYARD_RETURN_IF_ERROR(
      second.Dispatch(add, {}, {counter, 100}, {.wait = {step.At(2)}, .signal = {step.At(3)}}));
  HALYARD_ASSIGN_OR_RETURN(const Buffer scratch, first.Allocate(2 << 20, {.wait = {step.At(1)}}));
  HALYARD_RETURN_IF_ERROR(first.Upload(scratch, std::as_bytes(std::span(threes))));
  HALYARD_RETURN_IF_ERROR(first.Execute(commands, {scratch}));
  HALYARD_RETURN_IF_ERROR(first.Call([] { return absl::OkStatus(); }));
  HALYARD_RETURN_IF_ERROR(first.Free(scratch, {.signal = {step.At(2)}}));
  HALYARD_RETURN_IF_ERROR(step.Signal(1));
  HALYARD_RETURN_IF_ERROR(step.Wait(3, kPatience));

  HALYARD_ASSIGN_OR_RETURN(const Buffer other_counter,
                           program.FindGlobal("counter", AffinityOf(1)));
  HALYARD_RETURN_IF_ERROR(second.Copy(other_counter, counter));
  uint32_t sum = 0;
  HALYARD_RETURN_IF_ERROR(
      second.Download(std::as_writable_bytes(std::span(&sum, 1)), other_counter));
  HALYARD_RETURN_IF_ERROR(device.Close());
  return sum;
}

TEST(FaultTest, EveryFailedCallEndsInItsErrorOrTheRightResultAndLeaksNothing) {
  for (const absl::Status& error :
       {absl::ResourceExhaustedError("FAKE_FAULT"), absl::DataLossError("FAKE_FAULT")}) {
    for (int number = 0; number < static_cast<int>(Hook::kCount); ++number) {
      const auto hook = static_cast<Hook>(number);
      for (int count = 1;; ++count) {
        SCOPED_TRACE(testing::Message()
                     << error << " from call " << count << " of hook " << number);
        World world;
        world.FailCall(hook, count, error);
        const absl::StatusOr<uint32_t> sum = Workload();
        ASSERT_TRUE(Eventually([&] { return world.live_objects == 0; }));
        if (world.calls(hook) < count) {
          ASSERT_GT(count, 1) << "the workload does not use this hook";
          ASSERT_EQ(sum.value_or(0), kRightSum) << sum.status();
          break;
        }
        const absl::StatusCode code =
            hook == Hook::kPoll ? absl::StatusCode::kDataLoss : error.code();
        ASSERT_TRUE(sum.value_or(0) == kRightSum || IsError(sum.status(), code, "FAKE_FAULT"))
            << sum.status();
      }
    }
  }
}

}  // namespace
}  // namespace halyard::fake
