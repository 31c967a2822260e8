#include "cts/support/runner.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "gtest/gtest.h"

namespace halyard::cts {
namespace {

constexpr int kWrongUsage = 2;
constexpr std::chrono::minutes kCaseLimit(5);

bool thorough = false;
std::optional<StressLength> stress;

std::string& MutableDeviceUri() {
  static std::string uri;
  return uri;
}

std::vector<std::string>& DriverIndependentSuites() {
  static std::vector<std::string> suites;
  return suites;
}

// Adds them to the negative patterns of --gtest_filter, which follow its first '-'.
void LeaveOutDriverIndependentSuites() {
  std::string filter = GTEST_FLAG_GET(filter);
  for (const std::string& suite : DriverIndependentSuites()) {
    absl::StrAppend(&filter, absl::StrContains(filter, '-') ? ":" : "-", suite, ".*");
  }
  GTEST_FLAG_SET(filter, filter);
}

// Takes no "10m", which could be read as ten million.
void ParseStress(const std::string& text) {
  absl::string_view digits = text;
  const bool in_seconds = absl::ConsumeSuffix(&digits, "s");
  uint64_t number = 0;
  if (!absl::SimpleAtoi(digits, &number) || number == 0) {
    throw CLI::ValidationError("--stress", "'" + text + "' is not like 1000000 or 600s");
  }
  stress = in_seconds ? StressLength{.time = absl::Seconds(static_cast<double>(number))}
                      : StressLength{.operations = number};
}

// Ends the process when a case is stuck in a call that takes no timeout.
class Watchdog : public testing::EmptyTestEventListener {
 public:
  void OnTestStart(const testing::TestInfo& test) override {
    const std::scoped_lock lock(mutex_);
    running_ = std::string(test.test_suite_name()) + "." + test.name();
    ++started_;
    changed_.notify_all();
  }

 private:
  void Watch(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait_for(lock, stop, kCaseLimit,
                             [this, seen = started_] { return started_ != seen; })) {
    }
    if (stop.stop_requested()) return;
    std::cerr << running_ << " has been stuck for " << kCaseLimit.count() << " minutes\n";
    std::_Exit(EXIT_FAILURE);
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string running_ = "The process";
  int started_ = 0;
  std::jthread thread_{[this](const std::stop_token& stop) { Watch(stop); }};
};

Watchdog* watchdog = nullptr;  // GoogleTest owns it.

// A listener hears nothing when cases are only listed, nor in the processes that cases start, whose
// first open must be their own.
class DeviceCheck : public testing::EmptyTestEventListener {
 public:
  explicit DeviceCheck(absl::FunctionRef<absl::Status()> check) : check_(check) {}

  void OnTestProgramStart(const testing::UnitTest& /*tests*/) override {
    if (const absl::Status status = check_(); !status.ok()) {
      std::cerr << "cannot test " << DeviceUri() << ": " << status << "\n";
      std::exit(EXIT_FAILURE);
    }
  }

 private:
  absl::FunctionRef<absl::Status()> check_;
};

[[noreturn]] void RunAndExit(absl::FunctionRef<void()> body) {
  body();
  std::exit(testing::Test::HasFailure() ? EXIT_FAILURE : EXIT_SUCCESS);
}

}  // namespace

const std::string& DeviceUri() { return MutableDeviceUri(); }

bool OutOfTime(absl::Time start, absl::Duration limit) {
  return !thorough && absl::Now() - start > limit;
}

std::optional<StressLength> RequestedStress() { return stress; }

void ReportProgress() {
  watchdog->OnTestStart(*testing::UnitTest::GetInstance()->current_test_info());
}

bool MarkDriverIndependent(const char* suite) {
  DriverIndependentSuites().emplace_back(suite);
  return true;
}

int RunSuite(int argc, char** argv, absl::FunctionRef<absl::Status()> check_device) {
  // GoogleTest starts its processes from argv[0], without searching PATH.
  static std::string program = std::filesystem::read_symlink("/proc/self/exe");
  argv[0] = program.data();
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::InitGoogleTest(&argc, argv);

  CLI::App app("Checks that a device keeps Halyard's promises. Also takes GoogleTest's flags.",
               std::filesystem::path(program).filename());
  app.add_option("--device", MutableDeviceUri(), "The device, such as cpu or vulkan://0")
      ->type_name("URI")
      ->required();
  app.add_flag("--thorough", thorough, "Take every case to its full count or size, however slow");
  app.add_flag_callback("--driver-only", LeaveOutDriverIndependentSuites,
                        "Leave out the suites whose outcome does not depend on the driver");
  app.add_option_function<std::string>("--stress", ParseStress,
                                       "Run StressTest for this many operations or seconds")
      ->type_name("COUNT|SECONDSs");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kWrongUsage;
  }

  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  tests.listeners().Append(new DeviceCheck(check_device));
  watchdog = new Watchdog;
  tests.listeners().Append(watchdog);
  const int status = RUN_ALL_TESTS();
  if (tests.test_to_run_count() == 0) {
    std::cerr << "no case matches " << GTEST_FLAG_GET(filter) << "\n";
    return kWrongUsage;
  }
  return status;
}

void ExpectCleanExits(absl::FunctionRef<void()> body) {
  constexpr int kExits = 100;
  const absl::Time start = absl::Now();
  int exits = 0;
  for (; exits < kExits && !OutOfTime(start, absl::Seconds(2)); ++exits) {
    ASSERT_EXIT(RunAndExit(body), testing::ExitedWithCode(0), "");
  }
  if (exits < kExits) Note("there was time for " + std::to_string(exits) + " exits of 100");
}

void Note(const std::string& text) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  std::cout << "[   NOTE   ] " << test.test_suite_name() << "." << test.name() << ": " << text
            << "\n"
            << std::flush;
}

uint32_t NoteSeed() {
  // GoogleTest's own default, 0, would mean the time of day.
  const int seed = std::max(GTEST_FLAG_GET(random_seed), 1);
  Note("--gtest_random_seed=" + std::to_string(seed));
  return seed;
}

}  // namespace halyard::cts
