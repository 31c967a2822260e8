// Times one row on several sides, so that a change in the machine's speed touches all alike.

#ifndef HALYARD_TOOLS_BENCH_MEASURE_H_
#define HALYARD_TOOLS_BENCH_MEASURE_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/bench/rows.h"
#include "tools/bench/workload.h"

namespace halyard::bench {

// Gives each side's median cost in the row's unit. The sides take turns until `budget` is spent,
// and have at least one each. Fails if a side's buffers are wrong after any turn.
absl::StatusOr<std::vector<double>> Measure(const Row& row, std::span<Side> sides, Grid grid,
                                            Seconds budget);

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_MEASURE_H_
