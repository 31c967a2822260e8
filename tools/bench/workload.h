// The work that the rows of dispatches time, and what its result must be.

#ifndef HALYARD_TOOLS_BENCH_WORKLOAD_H_
#define HALYARD_TOOLS_BENCH_WORKLOAD_H_

#include <array>
#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "tools/bench/kernels/add.h"

namespace halyard::bench {

// The dispatches in a sequence.
inline constexpr uint32_t kSteps = 1000;

// Replays take two tables of buffers in turn, or all of them. Everything else uses the first.
inline constexpr uint32_t kTables = 16;
inline constexpr uint32_t kBuffersPerTable = 3;
inline constexpr uint32_t kBuffers = kTables * kBuffersPerTable;

// The arguments of one dispatch, with its buffers as positions in a table.
struct Step {
  uint32_t a, b, sum;
  Terms terms;
};

// Each step reads what the one before wrote, and can be undone. So the effect of a step that was
// lost, repeated or out of order never fades, and one check covers all the work before it.
constexpr Step StepAt(uint32_t index, uint32_t buffers = kBuffersPerTable) {
  return {.a = index % buffers,
          .b = (index + 1) % buffers,
          .sum = (index + 2) % buffers,
          .terms = {index, 1, 2, 4}};
}

// Does the first `count` steps on the host, with one value for each buffer of a table.
void ApplySteps(uint32_t count, std::span<uint32_t> values);

// The grid of every dispatch: workgroups of one invocation.
struct Grid {
  uint32_t buffer_words() const { return workgroups * kWordsPerWorkgroup; }
  uint64_t buffer_bytes() const { return buffer_words() * sizeof(uint32_t); }
  uint32_t all_words() const { return kBuffers * buffer_words(); }
  uint64_t all_bytes() const { return kBuffers * buffer_bytes(); }

  uint32_t workgroups = 1;
};

// What the buffers must hold, computed one step at a time on the host. They start as zeros.
class Expectation {
 public:
  // Accounts for the steps of one sequence on this table.
  void AddSequence(uint32_t table = 0);

  // Compares the words of all the buffers, laid end to end. Internal if any is wrong.
  absl::Status Check(Grid grid, std::span<const uint32_t> words) const;

 private:
  std::array<uint32_t, kBuffers> values_ = {};  // Every workgroup computes the same.
};

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_WORKLOAD_H_
