#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>

#include "drivers/cuda/testing/fixture.h"

namespace halyard::cts {
namespace {

void WithTwoGpus(const std::string& visible, absl::FunctionRef<void()> body) {
  InFreshProcess({{"HALYARD_SIM_GPUS", "2"}, {"CUDA_VISIBLE_DEVICES", visible}}, body);
}

CUcontext CurrentContext() {
  CUcontext context = nullptr;
  EXPECT_EQ(CudaFunction<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent")(&context), CUDA_SUCCESS);
  return context;
}

TEST(DriverTest, ListingDescribesEachCardAndMakesNoContext) {
  WithTwoGpus("0,1", [] {
    const DriverInfo cuda = ListDriver();
    ASSERT_EQ(cuda.devices.size(), 2);
    const DeviceInfo& second = cuda.devices[1];
    EXPECT_EQ(second.uuid, kVendor.uuids[1]);
    EXPECT_EQ(second.pci_address, "0000:02:00.0");
    EXPECT_EQ(second.kind, DeviceKind::kDiscreteGpu);
    EXPECT_EQ(second.targets.front(), "sm_80");
    EXPECT_EQ(second.subgroup_size, 32);
    EXPECT_EQ(Simulator().created_contexts(0) + Simulator().created_contexts(1), 0);
  });
}

TEST(DriverTest, OpeningOneCardLeavesTheOtherUntouched) {
  WithTwoGpus("0,1", [] {
    ExpectWorks(Must(OpenDevice("cuda://1")));
    EXPECT_EQ(Simulator().created_contexts(0), 0);
    EXPECT_EQ(Simulator().created_contexts(1), 1);
    ExpectSoon([] { return Simulator().live_contexts(1) == 0; });
  });
}

TEST(DriverTest, EmptyMaskHidesEveryCard) {
  WithTwoGpus("", [] { ExpectError(ListDriver().status, kUnavailable, {"CUDA_ERROR_NO_DEVICE"}); });
}

TEST(DriverTest, MaskOfOneUuidShowsThatCardAlone) {
  WithTwoGpus(std::string("GPU-") + kVendor.uuids[1], [] {
    ASSERT_EQ(ListDriver().devices.size(), 1);
    EXPECT_EQ(Must(OpenDevice("cuda://0000:02:00.0")).info().uuid, kVendor.uuids[1]);
    EXPECT_FALSE(OpenDevice(std::string("cuda://") + kVendor.uuids[0]).ok());
  });
}

TEST(DriverTest, ForeignContextStaysCurrent) {
  CUcontext foreign = nullptr;
  Must(ListDriver().status);
  const auto create = CudaFunction<PFN_cuCtxCreate_v11040>("cuCtxCreate_v3");
  ASSERT_EQ(create(&foreign, nullptr, 0, 0, 0), CUDA_SUCCESS);
  {
    const Device device = Must(OpenDevice("cuda"));
    EXPECT_EQ(CurrentContext(), foreign);
    ExpectWorks(device);
    EXPECT_EQ(CurrentContext(), foreign);
  }
  EXPECT_EQ(CurrentContext(), foreign);
  // The stand-in aborts here if anything was made in that context and left.
  EXPECT_EQ(CudaFunction<PFN_cuCtxDestroy_v4000>("cuCtxDestroy_v2")(foreign), CUDA_SUCCESS);
}

TEST(DriverTest, NewThreadWorksAndKeepsItsOwnState) {
  const Device device = Must(OpenDevice("cuda"));
  RunThreads(1, [&](int) {
    ExpectWorks(device);
    EXPECT_EQ(CurrentContext(), nullptr);
    EXPECT_EQ(CaptureMode(), CU_STREAM_CAPTURE_MODE_GLOBAL);
  });
}

TEST(DriverTest, FailureAtAnyStepToAFirstQueueLeavesNothing) {
  const auto open_queue = []() -> absl::Status {
    const absl::StatusOr<Device> device = OpenDevice("cuda");
    return device.ok() ? device->CreateQueue().status() : device.status();
  };
  for (const char* call : {"cuDevicePrimaryCtxRetain", "cuStreamCreate"}) {
    ExpectSoon([] { return Simulator().live_contexts(0) == 0; });
    Simulator().fail_call(call, 1, CUDA_ERROR_OUT_OF_MEMORY);
    ExpectError(open_queue(), kResourceExhausted, {call, "CUDA_ERROR_OUT_OF_MEMORY"});
    EXPECT_EQ(Simulator().live_contexts(0), 0);
    EXPECT_EQ(Simulator().live_objects(), 0);
  }
}

TEST(DriverTest, CardThatProhibitsContextsIsUnavailable) {
  Simulator().fail_call("cuDevicePrimaryCtxRetain", 1, CUDA_ERROR_UNKNOWN);
  ExpectError(OpenDevice("cuda://0"), kUnavailable, {"cuDevicePrimaryCtxRetain"});
}

TEST(DriverTest, WithoutTheCompilerOnlyWhatNeedsPtxFails) {
  InFreshProcess({{"CUDA_DISABLE_PTX_JIT", "1"}}, [] {
    const Device device = Must(OpenDevice("cuda"));
    const Queue queue = Must(device.CreateQueue());
    const Buffer buffer = Must(device.Allocate(2 * sizeof(uint32_t)));
    Must(queue.Fill(buffer, uint32_t{7}));
    Words words(2);
    Must(queue.Download(std::as_writable_bytes(std::span(words)), buffer));
    EXPECT_EQ(words, Words(2, 7));
    queue.Fill(buffer, uint64_t{1}).IgnoreError();  // The wait gives the error.
    ExpectError(queue.Finish(kPatience), kUnavailable, {"CUDA_ERROR_JIT_COMPILATION_DISABLED"});
  });
}

TEST(DriverTest, BuiltinKernelsThatFailedToLoadAreLoadedWhenNeeded) {
  for (const char* call : {"cuModuleLoadDataEx", "cuModuleGetFunction"}) {
    const Device device = Must(OpenDevice("cuda"));
    Simulator().fail_call(call, 1, CUDA_ERROR_OUT_OF_MEMORY);
    const Buffer word = Must(device.Allocate(sizeof(uint32_t), {.memory = Memory::kHost}));
    const Queue queue = Must(device.CreateQueue());
    Must(queue.Fill(word, uint32_t{7}));
    Await(queue);
    ExpectSameBytes({word.data(), sizeof(uint32_t)}, AsBytes(Words{7}));
  }
}

}  // namespace
}  // namespace halyard::cts
