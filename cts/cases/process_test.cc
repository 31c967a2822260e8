// Living in someone else's process.

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "cts/support/file.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

// One of each kind of object, with work that has been issued and work that is held.
struct Engine {
  Engine() {
    Must(queue.Fill(word, 1));
    Must(queue.Call(Tally().Call()));
    Await(queue);
    Must(queue.Dispatch(churn, {}, {word, word, kChurnRounds}));
    Must(queue.Fill(word, 2, {.wait = {gate.At(1)}}));
  }

  Semaphore gate;
  Device device = Must(OpenDevice(DeviceUri()));
  Queue queue = Must(device.CreateQueue());
  Buffer word = Must(device.Allocate(4));
  Kernel churn = LoadKernel(device, "churn");
};

// It is constructed before any vendor's library is loaded, and so destroyed after their statics.
std::optional<Engine> global_engine;
Device global_device;

// Keeps a leak checker from reporting what is leaked on purpose.
const Engine* volatile leaked_engine = nullptr;

TEST(ExitTest, IsCleanAfterEverythingWasReleased) {
  ExpectCleanExits([] { const Engine engine; });
}

TEST(ExitTest, IsCleanWithEverythingLeaked) {
  ExpectCleanExits([] { leaked_engine = new Engine; });
}

TEST(ExitTest, IsCleanWithEverythingHeldByAFunctionStatic) {
  ExpectCleanExits([] { static const Engine engine; });
}

TEST(ExitTest, IsCleanWithEverythingHeldByAGlobal) {
  ExpectCleanExits([] { global_engine.emplace(); });
}

// The last call that can run ends the process with the result of the work before it.
TEST(ExitTest, FinishesWorkThatWaitsForNoMissingSignal) {
  const auto submit = [](const Queue& queue, const Buffer& word) {
    static const Semaphore never;
    Must(queue.Call([] {
      absl::SleepFor(5 * kMoment);
      return absl::OkStatus();
    }));
    Must(queue.Fill(word, uint8_t{42}));
    Must(queue.Call([word]() -> absl::Status { std::_Exit(static_cast<int>(*word.data())); }));
    Must(queue.Barrier({.wait = {never.At(1)}}));
  };
  const auto run = [&](absl::FunctionRef<void(const Device&)> keep) {
    {
      const Device device = Must(OpenDevice(DeviceUri()));
      keep(device);
      submit(Must(device.CreateQueue()), Must(device.Allocate(1, {.memory = Memory::kHost})));
    }
    std::exit(0);
  };
  EXPECT_EXIT(run([](const Device& /*dropped*/) {}), testing::ExitedWithCode(42), "");
  EXPECT_EXIT(run([](const Device& device) { global_device = device; }),
              testing::ExitedWithCode(42), "");
}

// Work may use statics that are younger than its device. Lavapipe makes some when it first compiles
// a kernel, and needs them for the next.
TEST(ExitTest, FinishesWorkBeforeAnyStaticIsDestroyed) {
  static std::atomic<bool> has_run = false;
  struct Youngest {
    ~Youngest() {
      if (!has_run) std::_Exit(EXIT_FAILURE);
    }
  };
  const auto run = [] {
    const Device device = Must(OpenDevice(DeviceUri()));
    const Queue queue = Must(device.CreateQueue());
    const Buffer word = Must(device.Allocate(4));
    Must(queue.Fill(word, 0));
    Must(queue.Dispatch(LoadKernel(device, "churn"), {}, {word, word, 1u}));
    Await(queue);
    global_device = device;
    const Kernel count = LoadKernel(device, "count");
    Must(queue.Call([] {
      absl::SleepFor(5 * kMoment);
      return absl::OkStatus();
    }));
    Must(queue.Dispatch(count, {}, {word}));
    Must(queue.Call([] {
      has_run = true;
      return absl::OkStatus();
    }));
    static const Youngest youngest;
    std::exit(EXIT_SUCCESS);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(EXIT_SUCCESS), "");
}

TEST(ExitTest, IsCleanOnAnotherThreadWhileAKernelIsYetToBeCompiled) {
  const auto run = [] {
    global_device = Must(OpenDevice(DeviceUri()));
    const Queue queue = Must(global_device.CreateQueue());
    const Buffer word = Must(global_device.Allocate(4));
    const Kernel count = LoadKernel(global_device, "count");
    Must(queue.Fill(word, 0));
    Must(queue.Dispatch(LoadKernel(global_device, "churn"), {}, {word, word, 1u}));
    Await(queue);
    Must(queue.Call([] {
      absl::SleepFor(5 * kMoment);
      return absl::OkStatus();
    }));
    Must(queue.Dispatch(count, {}, {word}));
    std::thread([] { std::exit(EXIT_SUCCESS); }).join();
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(EXIT_SUCCESS), "");
}

TEST(ExitTest, IsCleanWhileACallWaitsForAMissingSignal) {
  ExpectCleanExits([] {
    leaked_engine = new Engine;
    Must(Must(leaked_engine->device.CreateQueue()).Call(BlockUntil(leaked_engine->gate.At(1))));
  });
}

TEST(GuestTest, InstallsNoSignalHandler) {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (int signal = 1; signal <= SIGSYS; ++signal) {
      struct sigaction action = {};
      sigaction(signal, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  // In a fresh process, since an earlier case would have installed them already.
  EXPECT_EXIT(
      {
        const auto before = handlers();
        const Engine engine;
        std::_Exit(handlers() == before ? 0 : 1);
      },
      testing::ExitedWithCode(0), "");
}

// What the process writes to its standard output and error during `body`.
std::string OutputOf(absl::FunctionRef<void()> body) {
  const int file = memfd_create("output", MFD_CLOEXEC);
  const absl::Cleanup close_file = [file] { close(file); };
  const auto divert = [file](int stream) {
    std::fflush(nullptr);
    const int original = dup(stream);
    dup2(file, stream);
    return absl::Cleanup([stream, original] {
      std::fflush(nullptr);
      dup2(original, stream);
      close(original);
    });
  };
  {
    const auto output = divert(STDOUT_FILENO);
    const auto error = divert(STDERR_FILENO);
    body();
  }
  std::string text(lseek(file, 0, SEEK_END), '\0');
  EXPECT_EQ(pread(file, text.data(), text.size(), 0), std::ssize(text));
  return text;
}

// The device is opened beforehand, since that is when vendors' libraries print their own notices.
TEST(GuestTest, NeverPrintsWhetherWorkSucceedsIsRefusedFailsOrIsCancelled) {
  std::optional<Engine> engine(std::in_place);
  const auto live_and_end = [&engine] {
    const Device& device = engine->device;
    const Queue queue = Must(device.CreateQueue());
    const Buffer word = Must(device.Allocate(4));
    Recorder recorder = device.Record();
    recorder.Fill(Slot(0), 0);
    recorder.Dispatch(LoadKernel(device, "count"), {}, {Slot(0)});
    Must(queue.Execute(Must(recorder.Finish()), {word}));
    Data result(4);
    Must(queue.Download(result, word));

    ExpectError(OpenDevice(UriWith("colour=red")), kInvalidArgument);
    ExpectError(device.LoadExecutable(Noise(100)), kInvalidArgument);
    ExpectError(device.Allocate(kToEnd), kOutOfRange);
    ExpectError(queue.Dispatch(engine->churn, {}), kInvalidArgument);
    Must(queue.Call([] { return Injected(); }));
    ExpectInjected(queue.Finish(kPatience));
    ExpectError(engine->queue.Finish(kMoment), kDeadlineExceeded);
    Must(device.Close());
    engine.reset();
  };
  EXPECT_EQ(OutputOf(live_and_end), "");
}

TEST(GuestTest, ReleasedDevicesLeaveNoThreadsOrFilesBehind) {
  // A vendor's library may keep what it starts on first use.
  std::make_unique<Engine>().reset();
  const auto threads = CountEntries("/proc/self/task");
  const auto files = CountEntries("/proc/self/fd");
  for (int i = 0; i < 5; ++i) const Engine engine;
  ExpectSoon([&] { return CountEntries("/proc/self/task") <= threads; });
  ExpectSoon([&] { return CountEntries("/proc/self/fd") <= files; });
}

// The share of a core that the whole process uses during `body`.
double CoreShare(absl::FunctionRef<void()> body) {
  const std::clock_t cpu_start = std::clock();
  const absl::Time start = absl::Now();
  body();
  const double cpu_seconds = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  return cpu_seconds / absl::ToDoubleSeconds(absl::Now() - start);
}

TEST(GuestTest, UsesUnderTwoPercentOfACoreWhileIdleOrBlocked) {
  const absl::Duration period = absl::Seconds(2);
  const Device device = Must(OpenDevice(UriWith("wait=hybrid")));
  const Queue queue = Must(device.CreateQueue());
  const Semaphore gate;
  const Semaphore done;
  Must(queue.Dispatch(LoadKernel(device, "nothing"), {.workgroups = {64}}));
  Must(queue.Call(Tally().Call()));
  Await(queue);
  EXPECT_LT(CoreShare([&] { absl::SleepFor(period); }), 0.02);

  Must(queue.Barrier({.wait = {gate.At(1)}, .signal = {done.At(1)}}));
  const auto block = [&] {
    ExpectError(done.Wait(1, period / 2), kDeadlineExceeded);
    ExpectError(queue.Finish(period / 2), kDeadlineExceeded);
  };
  EXPECT_LT(CoreShare(block), 0.02);
}

}  // namespace
}  // namespace halyard::cts
