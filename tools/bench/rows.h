// What is timed. docs/performance.md describes each row.

#ifndef HALYARD_TOOLS_BENCH_ROWS_H_
#define HALYARD_TOOLS_BENCH_ROWS_H_

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/bench/process.h"
#include "tools/bench/runner.h"
#include "tools/bench/workload.h"

namespace halyard::bench {

using Seconds = std::chrono::duration<double>;

// Halyard or its baseline.
struct Side {
  std::string_view name;
  std::unique_ptr<Runner> runner;
  // With these, this program opens the same device in the same way, says so and exits.
  std::vector<std::string> open_arguments = {};
  Expectation expectation = {};
};

struct Unit {
  std::string_view name;
  Seconds length;
};

struct Row {
  std::string_view name;
  Unit unit;
  Placement placement;
  // Does the row's work once, adds it to the side's expectation, and gives its cost.
  absl::StatusOr<Seconds> (*sample)(Side& side);
};

std::span<const Row> AllRows();

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_ROWS_H_
