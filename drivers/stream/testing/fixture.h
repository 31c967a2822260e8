// What the tests of the stream driver's vendors share. They run under `halyard-sim`.

#ifndef HALYARD_DRIVERS_STREAM_TESTING_FIXTURE_H_
#define HALYARD_DRIVERS_STREAM_TESTING_FIXTURE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

// IWYU pragma: begin_exports
#include "absl/functional/function_ref.h"
#include "cts/support/fixture.h"
#include "drivers/common/testing/process.h"
#include "gmock/gmock.h"
// IWYU pragma: end_exports

// These tests are written as the suite's cases are, and so stand in its namespace.
namespace halyard::cts {

// Each vendor's testing/fixture.cc defines `kVendor`.
struct VendorUnderTest {
  const char* driver;
  const char* library;
  const char* visibility_variable;
  const char* uuids[2];  // Of the simulated cards.

  // Its names for the calls and the error that the shared cases meet.
  const char* launch;
  const char* record;
  const char* fill;
  const char* memcpy;
  const char* host_function;
  const char* graph_launch;
  const char* instantiate;
  const char* enable_peer;
  const char* unregister;
  const char* out_of_memory;

  // All the driver's calls but those that only poll, sleep or switch devices.
  std::vector<std::string> (*working_calls)();
  uint64_t (*count_calls)(const char* name);
  // Makes the `nth` call from now give `out_of_memory`.
  void (*exhaust)(const char* name, uint64_t nth);
  void (*pause)(bool paused);
  // Runs `body` with a library that lacks one function. It must be the test's first use of it.
  void (*without)(const char* name, absl::FunctionRef<void()> body);

  // As another library in the process would do these. The memory lasts as long as its address.
  std::shared_ptr<const uint64_t> (*allocate)(const NativeDevice& device, size_t size_bytes);
  void (*enqueue_fill)(void* stream, uint64_t address, uint32_t word);

  // Whether it learns without an event that a stream's last work is complete. Only a sleeper then
  // records one, which is no working call.
  bool queries_streams = false;
  const char* write_word = nullptr;  // The call that marks progress in place of `record`, if any.
  size_t graphs_per_queue = 4;
};

extern const VendorUnderTest kVendor;

using CallCounts = std::map<std::string, uint64_t>;

// The calls that were made between two readings.
CallCounts Difference(CallCounts after, const CallCounts& before);

// With those that it takes to learn that they are complete.
CallCounts Awaited(CallCounts calls);

// The working calls that `body` causes.
CallCounts CountCalls(absl::FunctionRef<void()> body);

// Keeps the first card from starting any work.
class Pause {
 public:
  Pause() { kVendor.pause(true); }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() { kVendor.pause(false); }
};

}  // namespace halyard::cts

#endif  // HALYARD_DRIVERS_STREAM_TESTING_FIXTURE_H_
