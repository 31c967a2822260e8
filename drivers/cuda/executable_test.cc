#include <string>
#include <vector>

#include "cts/support/bundle.h"
#include "drivers/cuda/testing/fixture.h"
#include "drivers/cuda/testing/images.h"

namespace halyard::cts {
namespace {

// What the file's kernel `store` writes.
uint32_t Stored(const Device& device, const Data& file) {
  const Queue queue = Must(device.CreateQueue());
  const Buffer word = Must(device.Allocate(sizeof(uint32_t), {.memory = Memory::kHost}));
  Must(queue.Dispatch(Must(Must(device.LoadExecutable(file)).FindKernel("store")), {}, {word}));
  Await(queue);
  return *reinterpret_cast<const uint32_t*>(word.data());
}

// Each writes the number of its architecture.
PtxEntry StoreEntry(uint32_t architecture, const std::string& version = "8.0") {
  return {architecture,
          Ptx(StoreKernel(architecture), "sm_" + std::to_string(architecture), version)};
}

using ModuleTest = DeviceTest;

TEST_F(ModuleTest, BundleGivesTheNewestPtxThatTheGpuRuns) {
  std::vector<BundleEntry> entries;
  for (const uint32_t architecture : {50, 90, 75, 86}) {
    entries.push_back({"hip-nvptx64-nvidia-cuda--sm_" + std::to_string(architecture),
                       StoreEntry(architecture).ptx});
  }
  EXPECT_EQ(Stored(device_, PlainBundle(entries)), 75);
}

TEST_F(ModuleTest, FatbinGivesTheNewestPtxThatTheGpuRuns) {
  EXPECT_EQ(Stored(device_, Fatbin({StoreEntry(50), StoreEntry(80), StoreEntry(90)})), 80);
}

TEST_F(ModuleTest, FatbinWithNothingForTheGpuListsWhatIsWantedAndOffered) {
  ExpectError(device_.LoadExecutable(Fatbin({StoreEntry(86), StoreEntry(90)})), kInvalidArgument,
              {"CUDA_ERROR_NO_BINARY_FOR_GPU", "takes sm_80", "has ptx-sm_86, ptx-sm_90"});
}

TEST_F(ModuleTest, CutOffFatbinNeverReachesCuda) {
  Data file = Fatbin({StoreEntry(80)});
  file.resize(file.size() - 40);
  const CallCounts calls = CountCalls([&] {
    ExpectError(device_.LoadExecutable(file), kInvalidArgument,
                {"cut off", std::to_string(file.size()), "CUDA_ERROR_INVALID_IMAGE"});
  });
  EXPECT_THAT(calls, testing::IsEmpty());
}

TEST_F(ModuleTest, CubinForAnotherArchitectureListsWhatIsWantedAndOffered) {
  const struct {
    uint8_t abi_version;
    uint32_t flags;
    const char* offered;
  } cubins[] = {{7, 0x004b'054b, "has sm_75"},
                {7, 0x0050'0d5a, "has sm_90a"},
                {8, 0x0600'5604, "has sm_86"},
                {8, 0x0600'780a, "has sm_120a"}};
  for (const auto& [abi_version, flags, offered] : cubins) {
    ExpectError(device_.LoadExecutable(CubinHeader(abi_version, flags)), kInvalidArgument,
                {"takes sm_80", offered, "CUDA_ERROR_NO_BINARY_FOR_GPU"});
  }
}

TEST_F(ModuleTest, RefusedPtxHasTheCompilersLogInItsError) {
  const Data ptx = Ptx(".visible .entry k() { .reg .u32 %r; mov.u32 %r, %undeclared; ret; }");
  ExpectError(device_.LoadExecutable(ptx), kInvalidArgument,
              {"CUDA_ERROR_INVALID_PTX", "%undeclared"});
  ExpectWorks(device_);
}

TEST_F(ModuleTest, WorkgroupOverTheKernelsOwnBoundIsRefusedWhenRecorded) {
  const Data ptx = Ptx(".visible .entry k() .maxntid 64, 1, 1 { ret; }");
  const Kernel kernel = Must(Must(device_.LoadExecutable(ptx)).FindKernel("k"));
  ExpectError(queue_.Dispatch(kernel, {.workgroup_size = {13, 5}}), kOutOfRange, {"65", "64"});
  Must(queue_.Dispatch(kernel, {.workgroup_size = {8, 8}}));
  Await(queue_);
}

TEST_F(ModuleTest, BufferMustHaveTheAlignmentThatThePtxDeclares) {
  const Data ptx = Ptx(".visible .entry k(.param .u64 .ptr .global .align 16 p) { ret; }");
  const Kernel kernel = Must(Must(device_.LoadExecutable(ptx)).FindKernel("k"));
  const Buffer words = MakeWords(Words(8));
  ExpectMisuse(queue_.Dispatch(kernel, {}, {words.Slice(8)}), {"16"});
  Must(queue_.Dispatch(kernel, {}, {words.Slice(16)}));
  Await(queue_);
}

TEST_F(ModuleTest, SharedMemoryAbove48KibIsAskedForOnce) {
  const Kernel kernel = Find("both_shared");
  const Buffer result = MakeWords(Words(12));
  const auto opt_ins = [&](uint32_t size_bytes) {
    return CountCalls([&] {
      Must(queue_.Dispatch(kernel, {.workgroup_size = {4}, .shared_memory_bytes = size_bytes},
                           {result, size_bytes / 4}));
    })["cuFuncSetAttribute"];
  };
  const uint32_t own_bytes = kernel.info().shared_memory_bytes;
  EXPECT_EQ(opt_ins(48 * kKiB - own_bytes), 0);
  EXPECT_EQ(opt_ins(48 * kKiB), 1);
  EXPECT_EQ(opt_ins(device_.info().limits.max_shared_memory_bytes - own_bytes), 0);
  ExpectWords(result, {11, 12, 13, 10, 21, 22, 23, 20, 31, 32, 33, 30});
}

TEST(OldDriverTest, NewerPtxIsRefusedWithBothVersions) {
  InFreshProcess({{"HALYARD_SIM_DRIVER_VERSION", "12.0"}}, [] {
    const Device device = Must(OpenDevice("cuda"));
    for (const Data& file : {StoreEntry(80, "8.7").ptx, Fatbin({StoreEntry(80, "8.7")})}) {
      ExpectError(device.LoadExecutable(file), kInvalidArgument,
                  {"CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "version 8.7", "CUDA 12.0"});
    }
  });
}

TEST(OldDriverTest, FatbinFallsBackToPtxThatTheDriverReads) {
  InFreshProcess({{"HALYARD_SIM_DRIVER_VERSION", "12.0"}}, [] {
    EXPECT_EQ(Stored(Must(OpenDevice("cuda")), Fatbin({StoreEntry(80, "9.0"), StoreEntry(75)})),
              75);
  });
}

}  // namespace
}  // namespace halyard::cts
