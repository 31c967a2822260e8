// The driver on Mesa's real driver for AMD, under `halyard-sim radv`. Nothing executes there, so
// these tests count the jobs that reach the kernel, and the validation layer judges the calls.

#include <cstdlib>
#include <string_view>
#include <vector>

#include "cts_async_copy_glsl_kernels.h"
#include "cts_async_copy_kernels.h"
#include "cts_glsl_kernels.h"
#include "cts_inference_kernels.h"
#include "cts_language_kernels.h"
#include "cts_portable_kernels.h"
#include "cts_sized_kernels.h"
#include "cts_spirv_kernels.h"
#include "gtest/gtest.h"
#include "halyard/halyard.h"
#include "tools/sim/radv/control.h"

namespace halyard::vulkan {
namespace {

#define EXPECT_OK(status) EXPECT_EQ(status, absl::OkStatus())

class RadvTest : public testing::Test {
 protected:
  static constexpr uint64_t kMiB = 1 << 20;

  void SetUp() override {
    ASSERT_NE(&sim::radv::HalyardSimRadvCountJobs, nullptr) << "it needs halyard-sim radv";
    device_ = OpenDevice("vulkan?unified=0").value();
    queue_ = device_.CreateQueue().value();
    transfers_ = device_.CreateQueue({.role = QueueRole::kTransfer}).value();
    TakeJobs();
  }

  // Waits for both queues, and returns the jobs since the last call.
  sim::radv::JobCounts TakeJobs() {
    EXPECT_OK(queue_.Finish());
    EXPECT_OK(transfers_.Finish());
    const sim::radv::JobCounts before = seen_;
    sim::radv::HalyardSimRadvCountJobs(&seen_);
    EXPECT_EQ(seen_.graphics, 0);
    return {.compute = seen_.compute - before.compute, .copy = seen_.copy - before.copy};
  }

  // RADV offers its copy engines only on request.
  static bool HasCopyEngines() {
    const char* requests = std::getenv("RADV_PERFTEST");
    return requests != nullptr && std::string_view(requests) == "transfer_queue";
  }

  bool IsDiscrete() const { return device_.info().kind == DeviceKind::kDiscreteGpu; }

  Device device_;
  Queue queue_;
  Queue transfers_;

 private:
  sim::radv::JobCounts seen_;
};

TEST_F(RadvTest, CardIsOfItsKind) {
  const char* target = std::getenv("AMDGPU_GPU_ID");
  ASSERT_NE(target, nullptr);
  EXPECT_NE(device_.info().name.find("RADV"), std::string::npos);
  EXPECT_GT(device_.info().compute_units, 0);
  EXPECT_EQ(IsDiscrete(), std::string_view(target) == "navi31");
}

TEST_F(RadvTest, EveryKernelOfTheSuiteIsSubmittedDirectlyAndIndirectly) {
  const Buffer buffer = device_.Allocate(kMiB).value();
  const Buffer counts = device_.Allocate(12).value();
  for (const auto bundle : {cts_async_copy_glsl_kernels(), cts_async_copy_kernels(),
                            cts_glsl_kernels(), cts_inference_kernels(), cts_language_kernels(),
                            cts_portable_kernels(), cts_sized_kernels(), cts_spirv_kernels()}) {
    const Executable executable = device_.LoadExecutable(bundle).value();
    EXPECT_FALSE(executable.info().kernels.empty());
    for (const KernelInfo& listed : executable.info().kernels) {
      SCOPED_TRACE(listed.name);
      const absl::StatusOr<Kernel> kernel = executable.FindKernel(listed.name);
      ASSERT_EQ(kernel.status(), absl::OkStatus());
      std::vector<Argument> arguments;
      for (const ParameterInfo& parameter : kernel->info().parameters) {
        const std::vector<std::byte> zeros(parameter.size_bytes);
        arguments.push_back(parameter.kind == ParameterKind::kValue
                                ? Bytes(std::span(zeros))
                                : Argument(buffer.Slice(4096 * arguments.size(), 4096)));
      }
      Launch launch;
      if (!kernel->info().workgroup_size) launch.workgroup_size = {64};
      EXPECT_OK(queue_.Dispatch(*kernel, launch, arguments));
      EXPECT_EQ(TakeJobs().compute, 1);
      launch.workgroups = Indirect{counts};
      EXPECT_OK(transfers_.Dispatch(*kernel, launch, arguments));
      EXPECT_EQ(TakeJobs().compute, 1);
    }
  }
}

TEST_F(RadvTest, LongListReachesTheKernelAsSeveralJobs) {
  const Buffer buffer = device_.Allocate(100 * kMiB).value();
  Recorder recorder = device_.Record();
  for (uint32_t i = 0; i < 40; ++i) recorder.Fill(buffer, i);
  const CommandBuffer commands = recorder.Finish().value();
  const uint64_t expected = IsDiscrete() ? 4 : 20;
  for (const Queue* queue : {&queue_, &queue_, &transfers_}) {
    EXPECT_OK(queue->Execute(commands));
    const sim::radv::JobCounts jobs = TakeJobs();
    EXPECT_EQ(queue == &transfers_ && HasCopyEngines() ? jobs.copy : jobs.compute, expected);
  }
}

TEST_F(RadvTest, LargeTransfersUseTheCopyEnginesIfThereAreAny) {
  std::vector<std::byte> bytes(4 * kMiB);
  const Buffer buffer = device_.Allocate(bytes.size()).value();
  EXPECT_OK(queue_.Upload(buffer, bytes));
  EXPECT_OK(queue_.Download(bytes, buffer));
  const sim::radv::JobCounts jobs = TakeJobs();
  EXPECT_EQ(jobs.copy, HasCopyEngines() ? 8 : 0);
  EXPECT_EQ(jobs.compute, HasCopyEngines() ? 0 : 8);
}

TEST_F(RadvTest, TransferQueueTakesEveryOperationWhileItChangesFamily) {
  alignas(4096) static std::byte pages[8192];
  const Buffer imported = device_.Import(pages).value();
  const Buffer buffer = device_.Allocate(sizeof(pages)).value();
  // Signals keep the operations out of batches.
  const Semaphore step;
  const auto nothing = [](const NativeWork&) { return absl::OkStatus(); };
  EXPECT_OK(transfers_.Fill(buffer.Slice(1, 99), uint8_t{1}, {.signal = {step.At(1)}}));
  EXPECT_OK(transfers_.Timestamp(buffer, {.signal = {step.At(2)}}));
  EXPECT_OK(transfers_.Copy(imported.Slice(3), buffer.Slice(1, 99), {.signal = {step.At(3)}}));
  EXPECT_OK(transfers_.Fill(buffer, uint64_t{1}, {.signal = {step.At(4)}}));
  EXPECT_OK(transfers_.Native({buffer}, nothing, {.signal = {step.At(5)}}));
  EXPECT_OK(queue_.Copy(buffer, imported, {.wait = {step.At(5)}, .signal = {step.At(6)}}));
  EXPECT_OK(transfers_.Barrier({.wait = {step.At(6)}}));
  const sim::radv::JobCounts jobs = TakeJobs();
  EXPECT_EQ(jobs.copy, HasCopyEngines() ? 2 : 0);
  EXPECT_EQ(jobs.copy + jobs.compute, 6);
}

}  // namespace
}  // namespace halyard::vulkan
