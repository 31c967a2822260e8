// What the tests of every driver that runs under `halyard-sim` share.

#ifndef HALYARD_DRIVERS_COMMON_TESTING_PROCESS_H_
#define HALYARD_DRIVERS_COMMON_TESTING_PROCESS_H_

#include <map>
#include <string>

#include "absl/functional/function_ref.h"
#include "cts/support/fixture.h"

namespace halyard::cts {

// Runs `body` in a process of its own, since a vendor reads its variables only once. That process
// runs the test from its start, so this must be the test's first use of the vendor.
void InFreshProcess(const std::map<std::string, std::string>& variables,
                    absl::FunctionRef<void()> body);

// Runs `body` in a forked child, which then calls `exit`. A test that uses it must be in a fresh
// process, and call `PrepareForChildren` before it first uses a vendor.
void InForkedChild(absl::FunctionRef<void()> body);
void PrepareForChildren();

// The name of the driver that --device names.
std::string DriverName();

// The entry in `ListDevices()` of the driver that --device names.
DriverInfo ListDriver();

// Expects the right result from a dispatch, a fill and a replay.
void ExpectWorks(const Device& device);

// Also expects that the rest of the library goes on working.
void ExpectUnavailable(Mentions mentions);

}  // namespace halyard::cts

#endif  // HALYARD_DRIVERS_COMMON_TESTING_PROCESS_H_
