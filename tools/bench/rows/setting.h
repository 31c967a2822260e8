// What the rows of one run share.

#ifndef HALYARD_TOOLS_BENCH_ROWS_SETTING_H_
#define HALYARD_TOOLS_BENCH_ROWS_SETTING_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "halyard/halyard.h"
#include "tools/bench/baselines/baselines.h"
#include "tools/bench/halyard_runner.h"
#include "tools/bench/measure.h"
#include "tools/bench/process.h"

namespace halyard::bench {

// Halyard's cost and, if it was measured, the baseline's, in seconds or bytes. Empty if the row
// does not apply to the device.
using Costs = std::vector<double>;

// By the ratio, or by Halyard's cost if that is all there is.
inline void KeepWorse(Costs& worst, Costs costs) {
  const auto badness = [](const Costs& c) { return c.size() > 1 ? c[0] / c[1] : c[0]; };
  if (worst.empty() || badness(costs) > badness(worst)) worst = std::move(costs);
}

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

  // For each of the parts of a row.
  Setting SharedAmong(size_t parts) const {
    Setting each = *this;
    each.budget /= static_cast<double>(parts);
    return each;
  }

  std::string uri;
  Device device = {};
  bool compares = true;
  KernelForm kernel_form = KernelForm::kPortable;
  Seconds budget = {};               // For each row.
  std::optional<Cores> pinned = {};  // For a software GPU.
};

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_ROWS_SETTING_H_
