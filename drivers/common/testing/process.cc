#include "drivers/common/testing/process.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <vector>

namespace halyard::cts {
namespace {

// A child process has no listener to print its failures.
[[noreturn]] void RunAndReport(absl::FunctionRef<void()> body) {
  try {
    body();
  } catch (const testing::AssertionException&) {  // NOLINT(bugprone-empty-catch): printed below.
  }
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
  std::exit(result.Failed() ? EXIT_FAILURE : EXIT_SUCCESS);
}

}  // namespace

void InFreshProcess(const std::map<std::string, std::string>& variables,
                    absl::FunctionRef<void()> body) {
  std::map<std::string, std::optional<std::string>> saved;
  for (const auto& [name, value] : variables) {
    const char* old = std::getenv(name.c_str());
    saved[name] = old != nullptr ? std::optional<std::string>(old) : std::nullopt;
    setenv(name.c_str(), value.c_str(), 1);
  }
  EXPECT_EXIT(RunAndReport(body), testing::ExitedWithCode(0), "");
  for (const auto& [name, value] : saved) {
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }
}

void InForkedChild(absl::FunctionRef<void()> body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(absl::ToInt64Seconds(kPatience));
    RunAndReport(body);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

// A child runs the exit handlers of Halyard and the vendors. Those of the test program come after
// this one, and would wait for its threads.
void PrepareForChildren() {
  static const pid_t parent = getpid();
  on_exit(
      [](int status, void*) {
        if (getpid() != parent) _exit(status);
      },
      nullptr);
}

std::string DriverName() { return DeviceUri().substr(0, DeviceUri().find(':')); }

DriverInfo ListDriver() {
  const std::string name = DriverName();
  const std::vector<DriverInfo> drivers = ListDevices();
  return drivers.at(std::ranges::find(drivers, name, &DriverInfo::name) - drivers.begin());
}

void ExpectWorks(const Device& device) {
  const Queue queue = Must(device.CreateQueue());
  const Kernel mix = LoadKernel(device, "mix");
  const Buffer buffer = Must(device.Allocate(4 * sizeof(uint32_t)));
  Must(queue.Fill(buffer, uint32_t{5}));
  Must(queue.Dispatch(mix, {.workgroups = {4}}, {buffer, buffer, 1}));
  Recorder recorder = device.Record();
  recorder.Dispatch(mix, {.workgroups = {4}}, {Slot(0), Slot(0), 2});
  Must(queue.Execute(Must(recorder.Finish()), {buffer}));
  Words words(4);
  Must(queue.Download(std::as_writable_bytes(std::span(words)), buffer));
  EXPECT_EQ(words, Words(4, 50));
}

void ExpectUnavailable(Mentions mentions) {
  const DriverInfo listed = ListDriver();
  ExpectError(listed.status, kUnavailable, mentions);
  EXPECT_TRUE(listed.devices.empty());
  ExpectError(OpenDevice(listed.name + "://0"), kUnavailable, mentions);
  const Device other = Must(OpenDevice("auto"));
  EXPECT_NE(other.info().driver, listed.name);
  ExpectWorks(other);
}

}  // namespace halyard::cts
