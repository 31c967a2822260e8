// What is measured. docs/performance.md describes each row.

#ifndef HALYARD_TOOLS_BENCH_ROWS_ROWS_H_
#define HALYARD_TOOLS_BENCH_ROWS_ROWS_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "halyard/halyard.h"
#include "tools/bench/baselines/baselines.h"
#include "tools/bench/measure.h"
#include "tools/bench/process.h"

namespace halyard::bench {

// The hidden subcommand with which the row `open` starts this program again.
inline constexpr char kOpenOnly[] = "open-only";

// Halyard's cost and, if it was measured, the baseline's, in seconds or bytes. Empty if the row
// does not apply to the device.
using Costs = std::vector<double>;

// What the rows of one run share.
struct Setting {
  // Whether the device is one of halyard-sim's, which is slow and whose times mean nothing.
  bool is_simulated() const { return device.info().name.starts_with("Simulated "); }

  // Null if the driver has none, or none is wanted.
  const Baseline* baseline() const {
    return compares ? FindBaseline(device.info().driver) : nullptr;
  }

  // Times Halyard's side and, if the run compares, the baseline's, from the given place. A row
  // makes its sides before that, so that the threads they start are on the device's core.
  absl::StatusOr<Costs> Time(std::vector<Side> sides, Placement placement) const {
    if (!compares) sides.resize(1);
    if (pinned) HALYARD_RETURN_IF_ERROR(pinned->Place(placement));
    HALYARD_ASSIGN_OR_RETURN(Costs costs, Measure(sides, budget));
    if (pinned) HALYARD_RETURN_IF_ERROR(pinned->Place(Placement::kWithDevice));
    return costs;
  }

  std::string uri;
  Device device = {};
  bool compares = true;
  Seconds budget = {};               // For each row.
  std::optional<Cores> pinned = {};  // For a software GPU.
};

// overhead.cc
absl::StatusOr<Costs> RoundTrip(const Setting& setting);
absl::StatusOr<Costs> RecordSubmit(const Setting& setting);
absl::StatusOr<Costs> Replay(const Setting& setting);
absl::StatusOr<Costs> Chain(const Setting& setting);
absl::StatusOr<Costs> Open(const Setting& setting);
absl::StatusOr<Costs> AllocFree(const Setting& setting);
absl::StatusOr<Costs> CRoundTrip(const Setting& setting);
absl::StatusOr<Costs> CRecordSubmit(const Setting& setting);

// file_read.cc
absl::StatusOr<Costs> FileRead(const Setting& setting);
absl::StatusOr<Costs> FileReadHost(const Setting& setting);

// async_copy.cc
absl::StatusOr<Costs> AsyncCopy(const Setting& setting);

// plan.cc
absl::StatusOr<Costs> PlanPeak(const Setting& setting);
absl::StatusOr<Costs> PlanPeakRandom(const Setting& setting);
absl::StatusOr<Costs> PlanScaling(const Setting& setting);

struct Unit {
  std::string_view name;
  double size;  // In seconds or bytes.
};

struct Row {
  std::string_view name;
  Unit unit;
  absl::StatusOr<Costs> (*run)(const Setting& setting);
};

inline constexpr Unit kNanoseconds = {"ns", 1e-9};
inline constexpr Unit kMicroseconds = {"us", 1e-6};
inline constexpr Unit kMilliseconds = {"ms", 1e-3};
inline constexpr Unit kMebibytes = {"MiB", 1 << 20};

inline constexpr Row kRows[] = {
    {"round_trip", kMicroseconds, RoundTrip},
    {"record_submit", kNanoseconds, RecordSubmit},
    {"replay", kMicroseconds, Replay},
    {"chain", kMicroseconds, Chain},
    {"open", kMilliseconds, Open},
    {"alloc_free", kNanoseconds, AllocFree},
    {"file_read", kMilliseconds, FileRead},
    {"file_read_host", kMilliseconds, FileReadHost},
    {"async_copy", kMicroseconds, AsyncCopy},
    {"c_round_trip", kMicroseconds, CRoundTrip},
    {"c_record_submit", kNanoseconds, CRecordSubmit},
    {"plan_peak", kMebibytes, PlanPeak},
    {"plan_peak_random", kMebibytes, PlanPeakRandom},
    {"plan_scaling", kMilliseconds, PlanScaling},  // Last, as it changes how the heap behaves.
};

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_ROWS_ROWS_H_
