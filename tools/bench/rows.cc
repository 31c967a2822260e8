#include "tools/bench/rows.h"

#include "halyard/status_macros.h"

namespace halyard::bench {
namespace {

constexpr Unit kNanoseconds = {"ns", std::chrono::nanoseconds(1)};
constexpr Unit kMicroseconds = {"us", std::chrono::microseconds(1)};
constexpr Unit kMilliseconds = {"ms", std::chrono::milliseconds(1)};

// A sequence as one submission for each step, with a wait after every `Batch` of them.
template <uint32_t Batch>
absl::StatusOr<Seconds> Dispatches(Side& side) {
  static_assert(kSteps % Batch == 0);
  side.expectation.AddSequence();
  const Clock::time_point start = Clock::now();
  for (uint32_t index = 0; index < kSteps; ++index) {
    HALYARD_RETURN_IF_ERROR(side.runner->Dispatch(StepAt(index)));
    if ((index + 1) % Batch == 0) HALYARD_RETURN_IF_ERROR(side.runner->Wait());
  }
  return Seconds(Clock::now() - start) / kSteps;
}

absl::StatusOr<Seconds> RecordSubmit(Side& side) {
  side.expectation.AddSequence();
  const Clock::time_point start = Clock::now();
  HALYARD_RETURN_IF_ERROR(side.runner->RecordAndSubmit());
  const Seconds elapsed = Clock::now() - start;
  HALYARD_RETURN_IF_ERROR(side.runner->Wait());
  return elapsed / kSteps;
}

absl::StatusOr<Seconds> Replay(Side& side) {
  for (uint32_t table = 0; table < kTables; ++table) side.expectation.AddSequence(table);
  const Clock::time_point start = Clock::now();
  for (uint32_t table = 0; table < kTables; ++table) {
    HALYARD_RETURN_IF_ERROR(side.runner->Replay(table));
    HALYARD_RETURN_IF_ERROR(side.runner->Wait());
  }
  return Seconds(Clock::now() - start) / kTables;
}

absl::StatusOr<Seconds> Open(Side& side) { return TimeUntilChildWrites(side.open_arguments); }

}  // namespace

std::span<const Row> AllRows() {
  static constexpr Row kRows[] = {
      {"round_trip", kMicroseconds, Placement::kWithDevice, Dispatches<1>},
      {"record_submit", kNanoseconds, Placement::kApart, RecordSubmit},
      {"replay", kMicroseconds, Placement::kWithDevice, Replay},
      {"chain", kMicroseconds, Placement::kWithDevice, Dispatches<kSteps>},
      {"open", kMilliseconds, Placement::kAnywhere, Open},
  };
  return kRows;
}

}  // namespace halyard::bench
