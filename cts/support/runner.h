// The command line and the hang guard of the suite's programs. Needs nothing of Halyard.

#ifndef CTS_SUPPORT_RUNNER_H_
#define CTS_SUPPORT_RUNNER_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"

namespace halyard::cts {

// The value of --device.
const std::string& DeviceUri();

// Whether a case that began at `start` should stop repeating. Never so with --thorough.
bool OutOfTime(absl::Time start, absl::Duration limit);

// How long the stress case goes on: until it comes to either of these.
struct StressLength {
  uint64_t operations = std::numeric_limits<uint64_t>::max();
  absl::Duration time = absl::InfiniteDuration();
};

// The value of --stress, if it was given.
std::optional<StressLength> RequestedStress();

// Tells the hang guard that a long case is not stuck.
void ReportProgress();

// Says that no case of a suite can pass on one driver and fail on another, because the core or a
// layer decides all that it checks. --driver-only leaves such a suite out, so CTest runs it on
// `cpu` alone. It stands at namespace scope, before the suite's first case.
#define CTS_DRIVER_INDEPENDENT(suite) \
  [[maybe_unused]] const bool k##suite##IsDriverIndependent = MarkDriverIndependent(#suite)
bool MarkDriverIndependent(const char* suite);

// Parses the command line and runs the cases, if `check_device` allows. Gives the exit status.
int RunSuite(int argc, char** argv, absl::FunctionRef<absl::Status()> check_device);

// Expects status 0 from fresh processes that each run `body` and then exit: 100 of them, or as many
// as start within two seconds, which it then says.
void ExpectCleanExits(absl::FunctionRef<void()> body);

// Prints a remark that is no failure, such as a seed.
void Note(const std::string& text);

// Prints and gives the value of --gtest_random_seed, which is 1 by default.
uint32_t NoteSeed();

}  // namespace halyard::cts

#endif  // CTS_SUPPORT_RUNNER_H_
