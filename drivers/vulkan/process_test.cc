// The caller's process and its forks.

#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "drivers/common/testing/process_state.h"
#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

using CallerTest = VulkanTest;

TEST_F(CallerTest, FloatModeReachesNeitherTheVendorNorItsKernelsAndComesBackUnchanged) {
  const auto change_mode = [](auto next, auto... arguments) {
    EXPECT_EQ(std::fegetround(), FE_TONEAREST);
    const VkResult result = next(arguments...);
    std::fesetround(FE_DOWNWARD);
    return result;
  };
  HALYARD_INTERCEPT(vkCreateDevice, change_mode);
  HALYARD_INTERCEPT(vkCreateComputePipelines, change_mode);
  const Image module = Compile(R"(
      layout(binding = 0) buffer Numbers { float sum; float tiny; };
      void main() { sum += tiny; })");
  const absl::Cleanup restore = [] { std::fesetenv(FE_DFL_ENV); };
  common::SetUnusualFloatMode();
  const std::string before = common::DescribeModeAndSignals();
  Open();
  const Buffer numbers = Make({std::bit_cast<uint32_t>(1.0f), std::bit_cast<uint32_t>(1e-10f)});
  Run(Load(module), {}, {numbers});
  EXPECT_EQ(common::DescribeModeAndSignals(), before);
  EXPECT_EQ(Read(numbers).front(), std::bit_cast<uint32_t>(1.0f));
}

TEST_F(CallerTest, ExecutablesTakeNoDescriptorsAndShareNoGlobals) {
  const Image module = CompileOnHeader("HALYARD_GLOBALS { uint total; }; void main() { ++total; }");
  Open();
  std::vector<Executable> programs;
  const auto load_and_run = [&] {
    const Executable& program = programs.emplace_back(Must(device_.LoadExecutable(module)));
    Run(Must(program.FindKernel("main")), {}, {});
  };
  load_and_run();
  const auto before = common::CountDescriptors();
  for (int i = 0; i < 10; ++i) load_and_run();
  EXPECT_LE(common::CountDescriptors(), before);
  for (const Executable& program : programs) {
    Words total(1);
    Must(queue_.Download(std::as_writable_bytes(std::span(total)), program.FindGlobal("total")));
    EXPECT_EQ(total, Words{1});
  }
}

// These do without the fixture, whose hooks have locks of their own.

// Gives the status of a child that runs `body` and then calls `exit`.
int StatusOfChild(absl::FunctionRef<bool()> body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    std::exit(body() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

bool HasGpu() { return Must(OpenDevice("vulkan")).info().kind != DeviceKind::kSoftwareGpu; }

constexpr char kStoreSeven[] = "layout(binding = 0) buffer A { uint a; }; void main() { a = 7; }";

bool OpensAndRuns(const Image& module) {
  const Device device = Must(OpenDevice("vulkan"));
  const Queue queue = Must(device.CreateQueue());
  const Buffer word = Must(device.Allocate(4, {.memory = Memory::kHost}));
  Must(queue.Dispatch(Must(Must(device.LoadExecutable(module)).FindKernel("main")), {}, {word}));
  Must(queue.Finish());
  return Read(word).front() == 7;
}

TEST(ChildTest, ExitsOrUsesLavapipeWhileItsParentOpensUsesAndReleasesDevices) {
  const Image module = Compile(kStoreSeven);
  if (HasGpu()) GTEST_SKIP() << "this machine has a GPU";
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(OpensAndRuns(module));
  });
  for (int child = 0; child < 5; ++child) {
    EXPECT_EQ(StatusOfChild([] { return true; }), 0);
    EXPECT_EQ(StatusOfChild([&] { return OpensAndRuns(module); }), 0);
  }
}

TEST(ChildTest, ExitsThoughItsParentsDevicesHaveManyThreads) {
  const Image module = Compile(kStoreSeven);
  if (HasGpu()) GTEST_SKIP() << "this machine has a GPU";
  const auto open_and_fork = [&] {
    setenv("LP_NUM_THREADS", "16", /*replace=*/1);
    const Device device = Must(OpenDevice("vulkan://0,0,0"));
    return StatusOfChild([] { return true; }) == 0 &&
           StatusOfChild([&] { return OpensAndRuns(module); }) == 0;
  };
  EXPECT_EQ(StatusOfChild(open_and_fork), 0);
}

bool IsToldOfTheFork() {
  return testing::Value(OpenDevice("vulkan").status(), IsError(kUnavailable, "fork"));
}

TEST(ChildTest, IsToldOfTheForkOnlyWhileItsParentHasAGpuOpen) {
  Pose<VkPhysicalDeviceProperties2>(
      [](auto& all) { all.properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU; });
  const absl::Cleanup restore = RestoreSymbols;
  Device device = Must(OpenDevice("vulkan"));
  EXPECT_EQ(StatusOfChild(IsToldOfTheFork), 0);
  device = {};
  EXPECT_EQ(StatusOfChild([] { return OpenDevice("vulkan").ok(); }), 0);
}

TEST(ChildTest, OfAParentThatHasListedNvidiaRunsOnlyItsOwnExitHandlers) {
  const auto list_and_fork = [] {
    static std::FILE* const file = std::tmpfile();
    Pose<VkPhysicalDeviceProperties2>([](auto& all) { all.properties.vendorID = 0x10de; });
    ListDevices();
    std::atexit([] { std::fputs("inherited", file); });
    const pid_t child = fork();
    if (child == 0) {
      std::atexit([] { std::fputs("own", file); });
      std::exit(7);
    }
    int status = 0;
    waitpid(child, &status, 0);
    std::string text(32, '\0');
    text.resize(pread(fileno(file), text.data(), text.size(), 0));
    return WIFEXITED(status) && WEXITSTATUS(status) == 7 && text == "own";
  };
  EXPECT_EQ(StatusOfChild(list_and_fork), 0);
}

TEST(ChildTest, IsNotGivenTheInstanceThatItsParentKeepsForNvidia) {
  const auto list_and_fork = [] {
    Pose<VkPhysicalDeviceProperties2>([](auto& all) { all.properties.vendorID = 0x10de; });
    ListDevices();
    return StatusOfChild(IsToldOfTheFork) == 0;
  };
  EXPECT_EQ(StatusOfChild(list_and_fork), 0);
}

}  // namespace
}  // namespace halyard::vulkan
