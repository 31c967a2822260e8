#include <hsa/hsa.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "drivers/amdgpu/testing/fixture.h"

namespace halyard::cts {
namespace {

bool RocrIsRunning() {
  uint16_t version = 0;
  return HALYARD_ROCR(hsa_system_get_info)(HSA_SYSTEM_INFO_VERSION_MAJOR, &version) ==
         HSA_STATUS_SUCCESS;
}

std::string PreloadsButTheSimulator() {
  return absl::StrReplaceAll(std::getenv("LD_PRELOAD"), {{"libhalyard-sim-amd-preload.so", ""}});
}

// Loads a copy of ROCr in which a symbol has another name. The driver takes the one that is loaded.
void LoadRocrWithout(const std::string& symbol) {
  std::ostringstream image;
  const std::vector<std::string> folders = absl::StrSplit(std::getenv("LD_LIBRARY_PATH"), ':');
  for (const std::filesystem::path folder : folders) {
    if (!std::filesystem::exists(folder / kRocr)) continue;
    image << std::ifstream(folder / kRocr, std::ios::binary).rdbuf();
    break;
  }
  const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("rocr", 0));
  std::ofstream(path, std::ios::binary)
      << absl::StrReplaceAll(image.str(), {{symbol + '\0', "X" + symbol.substr(1) + '\0'}});
  ASSERT_NE(dlopen(path.c_str(), RTLD_NOW), nullptr) << dlerror();
}

TEST(LibraryTest, LibraryThatDoesNotLoadIsUnavailableByName) {
  if (std::filesystem::exists("/opt/rocm")) GTEST_SKIP() << "the driver would find that ROCm";
  WithoutHip({{"LD_LIBRARY_PATH", HALYARD_STOCK_FOLDER "/no_rocr"},
              {"LD_PRELOAD", PreloadsButTheSimulator()}},
             [] { ExpectUnavailable({kRocr}); });
}

TEST(LibraryTest, MissingRequiredSymbolIsNamedWithTheLibrary) {
  WithoutHip({}, [] {
    LoadRocrWithout("hsa_queue_inactivate");
    ExpectUnavailable({"hsa_queue_inactivate", kRocr});
  });
}

TEST(LibraryTest, MissingImportSymbolRemovesOnlyImports) {
  WithoutHip({}, [] {
    LoadRocrWithout("hsa_amd_memory_lock_to_pool");
    const Device device = Must(OpenDevice("amdgpu"));
    const Capabilities& capabilities = device.info().capabilities;
    EXPECT_FALSE(capabilities.host_import);
    EXPECT_TRUE(capabilities.globals && capabilities.device_indirect_dispatch);
    Data memory(64);
    ExpectError(device.Import(memory), kUnimplemented);
    ExpectWorks(device);
  });
}

TEST(LibraryTest, MachineWithoutTheKernelsDriverIsUnavailable) {
  if (std::filesystem::exists("/sys/module/amdgpu")) GTEST_SKIP() << "this machine has it";
  WithoutHip({{"LD_PRELOAD", PreloadsButTheSimulator()}},
             [] { ExpectUnavailable({"no AMD GPU", "/dev/kfd"}); });
}

TEST(LibraryTest, RocrRunsFromAListingUntilTheLastDeviceIsReleased) {
  WithoutHip({}, [] {
    Must(ListDriver().status);
    EXPECT_TRUE(RocrIsRunning());
    {
      const Device kept = Must(OpenDevice("amdgpu://0"));
      ExpectWorks(Must(OpenDevice("amdgpu://1")));
      ExpectWorks(kept);
    }
    ExpectSoon([] { return !RocrIsRunning(); });
  });
}

TEST(LibraryTest, AnotherUserOfRocrMayStartAndStopItAtAnyTime) {
  WithoutHip({}, [] {
    ASSERT_EQ(HALYARD_ROCR(hsa_init)(), HSA_STATUS_SUCCESS);
    ExpectWorks(Must(OpenDevice("amdgpu")));
    EXPECT_TRUE(RocrIsRunning());
    {
      const Device device = Must(OpenDevice("amdgpu"));
      ASSERT_EQ(HALYARD_ROCR(hsa_shut_down)(), HSA_STATUS_SUCCESS);
      ExpectWorks(device);
    }
    ExpectWorks(Must(OpenDevice("amdgpu")));
  });
}

// ROCr then looks at every queue that it has ever made. Freed memory is overwritten here.
void ExpectSurvivesExhaustion(const char* survivor_uri) {
  mallopt(M_PERTURB, 0xa5);
  std::optional<Device> released = Must(OpenDevice("amdgpu://0"));
  const Device survivor = Must(OpenDevice(survivor_uri));
  ExpectWorks(*released);
  const uint64_t queues = Simulator().count_gpu(0).live_queues;
  released.reset();
  Simulator().limit_allocations(0);
  ExpectError(survivor.Allocate(64 * kMiB), kResourceExhausted);
  Simulator().limit_allocations(-1);
  EXPECT_EQ(Simulator().count_gpu(0).live_queues, queues);
  ExpectWorks(survivor);
}

TEST(LibraryTest, RunningOutOfMemoryAfterADeviceWasReleasedIsOnlyAnError) {
  WithoutHip({}, [] { ExpectSurvivesExhaustion("amdgpu://0"); });
  InFreshProcess({}, [] { ExpectSurvivesExhaustion("hip://0"); });
}

TEST(LibraryTest, LaterDevicesReuseTheQueuesOfAReleasedOneAndHearOfTheirErrors) {
  WithoutHip({}, [] {
    const Device keeps_rocr_running = Must(OpenDevice("amdgpu://1"));
    ExpectWorks(Must(OpenDevice("amdgpu://0")));
    const uint64_t created = Simulator().count_gpu(0).created_queues;
    const Device device = Must(OpenDevice("amdgpu://0"));
    ExpectWorks(device);
    EXPECT_EQ(Simulator().count_gpu(0).created_queues, created);
    const Queue queue = Must(device.CreateQueue());
    Must(
        queue.Dispatch(Must(Must(device.LoadExecutable(StockFile("v5"))).FindKernel("traps")), {}));
    ExpectError(queue.Finish(kPatience), kDataLoss, {"HSA_STATUS_ERROR_EXCEPTION"});
  });
}

TEST(LibraryTest, IndirectDispatchWorksUnderAProfilerThatInterceptsQueues) {
  WithoutHip({{"HALYARD_SIM_INTERCEPT_QUEUES", "1"}}, [] {
    const Device device = Must(OpenDevice("amdgpu"));
    const Queue queue = Must(device.CreateQueue());
    const Buffer words = Must(device.Allocate(16));
    Must(queue.Upload(words, AsBytes(Words{3, 2, 1, 0})));
    Must(queue.Dispatch(LoadKernel(device, "count"), {.workgroups = Indirect(words)},
                        {words.Slice(12)}));
    Await(queue);
    Words counted(1);
    Must(queue.Download(std::as_writable_bytes(std::span(counted)), words.Slice(12)));
    EXPECT_EQ(counted, Words{6});
  });
}

TEST(LibraryTest, ChildIsRefusedBothOfAmdsDriversWhoeverStartedRocr) {
  const auto expect_refusals = [] {
    ExpectError(OpenDevice("amdgpu"), kUnavailable, {"fork"});
    ExpectError(OpenDevice("hip"), kUnavailable, {"fork"});
  };
  InFreshProcess({}, [&] {
    PrepareForChildren();
    ASSERT_EQ(HALYARD_ROCR(hsa_init)(), HSA_STATUS_SUCCESS);
    InForkedChild(expect_refusals);
  });
  InFreshProcess({}, [&] {
    PrepareForChildren();
    const Device device = Must(OpenDevice("amdgpu"));
    InForkedChild(expect_refusals);
  });
}

TEST(LibraryTest, ModuleStaysLoadedIfRocrOutlivesItWithItsHandler) {
  WithoutHip({}, [] {
    ASSERT_EQ(HALYARD_ROCR(hsa_init)(), HSA_STATUS_SUCCESS);
    void* module = dlopen(HALYARD_CTS_MODULE, RTLD_NOW);
    ASSERT_NE(module, nullptr) << dlerror();
    absl::Status status;
    reinterpret_cast<void (*)(const char*, absl::Status*)>(dlsym(module, "CtsUseDevice"))("amdgpu",
                                                                                          &status);
    Must(status);
    dlclose(module);

    // This calls the module's handler too.
    const Device device = Must(OpenDevice("amdgpu"));
    const Queue queue = Must(device.CreateQueue());
    Must(queue.Dispatch(LoadKernel(device, "count"), {}, {nullptr}));
    ExpectError(queue.Finish(kPatience), kDataLoss);
  });
}

}  // namespace
}  // namespace halyard::cts
