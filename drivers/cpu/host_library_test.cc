// Loaded objects stay apart from each other, and leave the process alone.

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cfenv>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>
#include <locale>
#include <new>
#include <optional>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "drivers/cpu/testing/fixture.h"
#include "halyard/driver/host_library.h"
#include "halyard/driver/thread.h"

uint32_t exported_by_both = 0;

namespace halyard::cpu {
namespace {

// The builds of testing/variables.cc, each with its STEP.
const std::pair<std::string, uint32_t> kBuilds[] = {{"variables", 1},
                                                    {"variables_other", 100},
                                                    {"variables_unoptimized", 7},
                                                    {"variables_sticky", 9}};

// The paths under which the system's loader has the objects.
std::vector<std::string> LoadedPaths() {
  std::vector<std::string> paths;
  const auto add = [](dl_phdr_info* info, size_t /*size*/, void* list) {
    const std::string path = info->dlpi_name;
    if (path.starts_with("/proc/")) static_cast<std::vector<std::string>*>(list)->push_back(path);
    return 0;
  };
  dl_iterate_phdr(add, &paths);
  return paths;
}

using Handler = void (*)(int);

Handler HandlerOf(int signal) {
  struct sigaction action = {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

void OwnHandler(int /*signal*/) {}

// What testing/meddler.cc changes through other calls than those for signals.
auto Settings() {
  return std::tuple(std::get_terminate(), std::get_new_handler(), std::locale().name(),
                    std::string(std::setlocale(LC_ALL, nullptr)), driver::AvailableProcessors());
}

// Whether a forked child can load an object and finds its signals as they were.
bool ChildCanLoad(const std::string& object) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(100);
    const bool loads = driver::HostLibrary::Load(BytesOf(object), 1 << 20).ok();
    _exit(loads && HandlerOf(SIGUSR1) == SIG_DFL ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

// With one worker, each thread-local variable has one instance.
class HostLibraryTest : public testing::Test, protected Rig {
 protected:
  HostLibraryTest() : Rig("cpu?threads=1") {}

  void ExpectAdvancesTo(const Executable& program, uint32_t value) {
    const std::span<uint32_t> out = NewWords(9);
    ASSERT_EQ(Perform(program, "advance", {}, {buffer, 0}), absl::OkStatus());
    EXPECT_THAT(std::vector(out.begin(), out.end()), testing::Each(value));
  }
};

TEST_F(HostLibraryTest, ExecutablesShareNoDefinitionHoweverTheyWereBuilt) {
  std::vector<std::pair<Executable, uint32_t>> programs;
  for (int copy = 0; copy < 2; ++copy) {
    for (const auto& [name, step] : kBuilds) programs.emplace_back(Load(name), step);
  }
  for (const uint32_t calls : {1, 2}) {
    for (const auto& [program, step] : programs) ExpectAdvancesTo(program, calls * step);
  }
  EXPECT_EQ(exported_by_both, 0);
}

TEST_F(HostLibraryTest, AnObjectAllocatesAsTheRuntimesDo) {
  const std::span<uint32_t> out = NewWords(2);
  ASSERT_EQ(Perform(Load("allocator"), "exchange", {}, {buffer}), absl::OkStatus());
  EXPECT_THAT(std::vector(out.begin(), out.end()), testing::ElementsAre(44, 0));
}

TEST_F(HostLibraryTest, AGlobalIsTheOneThatTheKernelsUse) {
  const Executable program = Load("variables");
  ExpectAdvancesTo(program, 1);
  for (const char* name : {"daylight", "exported_by_both"}) {
    uint32_t value = 0;
    const Buffer global = program.FindGlobal(name).value();
    ASSERT_TRUE(queue.Download(std::as_writable_bytes(std::span(&value, 1)), global).ok());
    EXPECT_EQ(value, 1) << name;
  }
}

TEST_F(HostLibraryTest, UnloadingFreesAnObjectAndTheNextLoadStartsAfresh) {
  for (const auto& [name, step] : kBuilds) {
    for (int load = 0; load < 2; ++load) ExpectAdvancesTo(Load(name), step);
    EXPECT_THAT(LoadedPaths(), testing::IsEmpty()) << name;
  }
}

TEST_F(HostLibraryTest, UnloadingDestroysTheWorkersVariablesAndThenTheStaticOnes) {
  for (const auto& [name, step] : kBuilds) {
    const uint32_t& log = NewWords(1)[0];
    std::optional<Executable> program = Load(name);
    ASSERT_EQ(Perform(*program, "make_loggers", {}, {buffer}), absl::OkStatus());
    EXPECT_EQ(log, 0) << name;
    program.reset();
    EXPECT_EQ(log, 123) << name;
    EXPECT_THAT(LoadedPaths(), testing::IsEmpty()) << name;
  }
}

TEST_F(HostLibraryTest, UnloadingDeletesTheKeysWhoseDestructorsTheObjectHas) {
  const std::span<uint32_t> keys = NewWords(2);
  const Executable stays = Load("runtime");
  ASSERT_EQ(Perform(stays, "leave_key", {}, {buffer}), absl::OkStatus());
  keys[1] = keys[0];
  ASSERT_EQ(Perform(Load("runtime"), "leave_key", {}, {buffer}), absl::OkStatus());
  EXPECT_EQ(pthread_setspecific(keys[0], nullptr), EINVAL);
  EXPECT_EQ(pthread_setspecific(keys[1], nullptr), 0);
}

// In a process of its own, which has not thrown before.
TEST(HostLibraryUnwindTest, AnExceptionFromAnObjectWithItsOwnRuntimesLosesTheDevice) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [](uint32_t thrower) {
    const Rig rig;
    std::cerr << rig.Perform(rig.Load("runtime"), "throw_after_barrier", {.workgroup_size = 4},
                             {thrower});
    std::_Exit(0);
  };
  for (const uint32_t thrower : {0, 1}) {
    EXPECT_EXIT(run(thrower), testing::ExitedWithCode(0), "DATA_LOSS.*on purpose");
  }
}

TEST_F(HostLibraryTest, AnObjectDoesNotStandInForALibraryOrMakeStacksExecutable) {
  const Executable program = Load("variables_sticky");
  EXPECT_EQ(dlopen("libhalyard_sticky.so", RTLD_NOW | RTLD_NOLOAD), nullptr);
  EXPECT_THAT(ReadFile("/proc/self/maps"), testing::Not(testing::HasSubstr(" rwxp ")));
}

TEST_F(HostLibraryTest, AnObjectBuiltWithFastMathLeavesSubnormalsAlone) {
  const Executable program = Load("variables_sticky");
  const volatile float tiny = 1e-40F;
  EXPECT_GT(tiny * 2, 0);
}

TEST_F(HostLibraryTest, ConstructorsAndDestructorsChangeNothingOfTheCallers) {
  std::signal(SIGUSR1, OwnHandler);
  std::signal(SIGURG, OwnHandler);
  std::fesetround(FE_DOWNWARD);
  const absl::Cleanup restore = [] {
    std::signal(SIGURG, SIG_DFL);
    std::signal(SIGUSR1, SIG_DFL);
    std::fesetround(FE_TONEAREST);
  };
  const auto state = [] {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    stack_t stack;
    sigaltstack(nullptr, &stack);
    return std::tuple(std::fegetround(), HandlerOf(SIGUSR1), HandlerOf(SIGPIPE), HandlerOf(SIGURG),
                      sigismember(&mask, SIGTERM), stack.ss_sp, Settings());
  };
  const auto before = state();
  std::optional<Executable> program = Load("meddler");
  EXPECT_EQ(state(), before);
  EXPECT_EQ(*reinterpret_cast<int*>(program->FindGlobal("rounding")->address()), FE_TONEAREST);
  program.reset();
  EXPECT_EQ(state(), before);
}

TEST_F(HostLibraryTest, ALinkedLibrarySetsNoHandlerAndOutlivesTheObject) {
  const auto before = Settings();
  const Handler of_pipe = std::signal(SIGPIPE, SIG_DFL);
  const Handler of_urgent_data = std::signal(SIGURG, OwnHandler);
  ExpectAdvancesTo(Load("variables_linked"), 1);
  EXPECT_EQ(std::signal(SIGPIPE, of_pipe), SIG_DFL);
  EXPECT_EQ(std::signal(SIGURG, of_urgent_data), &OwnHandler);
  EXPECT_EQ(Settings(), before);
  EXPECT_EQ(HandlerOf(SIGUSR1), SIG_DFL);
  EXPECT_THAT(LoadedPaths(), testing::IsEmpty());
  EXPECT_THAT(ReadFile("/proc/self/maps"), testing::HasSubstr("libcpu_test_meddling.so"));
}

TEST_F(HostLibraryTest, LoadsOnSeveralThreadsLeaveTheHandlersAlone) {
  const auto before = Settings();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([this] {
      for (int i = 0; i < 50; ++i) Load("meddler");
    });
  }
  threads.clear();
  EXPECT_EQ(Settings(), before);
  EXPECT_EQ(HandlerOf(SIGUSR1), SIG_DFL);
}

TEST_F(HostLibraryTest, NoHandlerThatAKernelHasSetOutlivesItsObject) {
  ASSERT_EQ(Perform(Load("meddler"), "set_handlers", {}, {}), absl::OkStatus());
  EXPECT_EQ(HandlerOf(SIGWINCH), SIG_DFL);
  EXPECT_EQ(std::get_new_handler(), nullptr);
}

TEST_F(HostLibraryTest, LoadingAnyObjectKeepsTheHandlersThatAnotherThreadSets) {
  Load("variables_linked");  // The one load that brings its library in undoes any `SIG_DFL`.
  std::atomic<bool> is_done = false;
  const std::jthread loader([&] {
    for (const char* name : {"variables", "variables_sticky", "variables_linked", "meddler"}) {
      for (int i = 0; i < 100; ++i) Load(name);
    }
    is_done = true;
  });
  int undone = 0;
  for (Handler last = SIG_DFL; !is_done || last != SIG_DFL;) {
    const Handler next = last == SIG_DFL ? OwnHandler : SIG_DFL;
    undone += std::signal(SIGUSR2, next) != std::exchange(last, next) ? 1 : 0;
  }
  EXPECT_EQ(undone, 0);
}

// In a process of its own, since ThreadSanitizer keeps so much for each load that forks then fail.
TEST(HostLibraryLimitTest, TwoThousandExecutablesFitTheUsualDescriptorLimit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto load_all = [] {
    const rlimit usual = {1024, 1024};
    setrlimit(RLIMIT_NOFILE, &usual);
    const Rig rig;
    std::vector<Executable> programs(2000);
    for (Executable& program : programs) program = rig.Load("variables");
    std::_Exit(LoadedPaths().size() == programs.size() ? 0 : 1);
  };
  EXPECT_EXIT(load_all(), testing::ExitedWithCode(0), "");
}

// A debugger opens these paths, and would hang on a pipe.
TEST_F(HostLibraryTest, AnObjectsPathNeverLeadsToAFileThatIsOpenedLater) {
  const Executable program = Load("variables");
  int pipes[4][2];
  for (int* ends : pipes) ASSERT_EQ(pipe(ends), 0);
  EXPECT_FALSE(std::filesystem::exists(LoadedPaths().at(0)));
  for (const int* ends : pipes) {
    close(ends[0]);
    close(ends[1]);
  }
}

TEST(HostLibraryForkTest, AChildCanLoadWhileTheParentWasLoading) {
  std::signal(SIGUSR1, SIG_DFL);
  const std::string object = ReadObject("variables");
  std::atomic<int> loads_left = 1000;
  const auto load = [&] {
    while (loads_left-- > 0) EXPECT_TRUE(driver::HostLibrary::Load(BytesOf(object), 1 << 20).ok());
  };
  const std::jthread loaders[] = {std::jthread(load), std::jthread(load)};
  for (int i = 0; i < 100 && loads_left > 0; ++i) ASSERT_TRUE(ChildCanLoad(object)) << i;
}

TEST(HostLibraryForkTest, AForkGoesAheadOfAConstructorThatWaitsForIt) {
  std::signal(SIGUSR1, SIG_DFL);
  int ends[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  setenv("HALYARD_TEST_SOCKET", std::to_string(ends[1]).c_str(), 1);
  absl::StatusOr<std::unique_ptr<driver::HostLibrary>> library;
  std::thread loader(
      [&] { library = driver::HostLibrary::Load(BytesOf(ReadObject("meddler")), 1 << 20); });
  char byte = 0;
  EXPECT_EQ(read(ends[0], &byte, 1), 1);
  EXPECT_TRUE(ChildCanLoad(ReadObject("variables")));
  EXPECT_EQ(write(ends[0], &byte, 1), 1);
  loader.join();
  EXPECT_TRUE(library.ok());
  unsetenv("HALYARD_TEST_SOCKET");
  close(ends[0]);
  close(ends[1]);
}

// Work may still be running then. The logger would write through a null pointer.
TEST(HostLibraryExitTest, ExitDoesNotDestroyTheVariablesOfALoadedObject) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave_loaded = [] {
    const Rig rig;
    const Executable program = rig.Load("variables");
    std::exit(rig.Perform(program, "make_loggers", {}, {nullptr}).ok() ? 0 : 1);
  };
  EXPECT_EXIT(leave_loaded(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace halyard::cpu
