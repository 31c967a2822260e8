// The command line and the hang guard of the suite's programs. Needs nothing of Halyard.

#ifndef CTS_SUPPORT_RUNNER_H_
#define CTS_SUPPORT_RUNNER_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"

namespace halyard::cts {

// The value of --device.
const std::string& DeviceUri();

// Whether a case that began at `start` should stop repeating. Never so with --thorough.
bool OutOfTime(absl::Time start, absl::Duration limit);

// Parses the command line and runs the cases, if `check_device` allows. Gives the exit status.
int RunSuite(int argc, char** argv, absl::FunctionRef<absl::Status()> check_device);

// Expects status 0 from fresh processes that each run `body` and then exit: 100 of them, or as many
// as start within two seconds, which it then says.
void ExpectCleanExits(absl::FunctionRef<void()> body);

// Prints a remark that is no failure, such as a seed.
void Note(const std::string& text);

}  // namespace halyard::cts

#endif  // CTS_SUPPORT_RUNNER_H_
