#include "drivers/cuda/testing/fixture.h"

#include <cstdlib>
#include <iostream>
#include <optional>
#include <set>
#include <stdexcept>

#include "drivers/cuda/symbols.h"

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

CallCounts AllCalls() {
#define HALYARD_NAME(name, version, member) #name,
  std::set<std::string> names = {HALYARD_CUDA_SYMBOLS(HALYARD_NAME, HALYARD_NAME, HALYARD_NAME)};
#undef HALYARD_NAME
  for (const char* name : {"cuCtxGetCurrent", "cuCtxPushCurrent", "cuCtxPopCurrent",
                           "cuThreadExchangeStreamCaptureMode", "cuEventQuery"}) {
    names.erase(name);
  }
  // The core's watcher may go to sleep at any moment.
  for (const char* name : {"cuStreamCreate", "cuStreamWaitEvent", "cuLaunchHostFunc"}) {
    names.erase(name);
  }
  CallCounts counts;
  for (const std::string& name : names) counts[name] = Simulator().count_calls(name.c_str());
  return counts;
}

}  // namespace

const sim::cuda::Control& Simulator() {
  const sim::cuda::Control* control = sim::cuda::FindControl();
  if (control == nullptr) throw std::runtime_error("these tests need `halyard-sim cuda`");
  return *control;
}

CallCounts CountCalls(absl::FunctionRef<void()> body) {
  const CallCounts before = AllCalls();
  body();
  CallCounts counts = AllCalls();
  for (auto& [name, count] : counts) count -= before.at(name);
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
  return counts;
}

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

DriverInfo ListCuda() {
  DriverInfo first = ListDevices().front();
  EXPECT_EQ(first.name, "cuda");
  return first;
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

}  // namespace halyard::cts
