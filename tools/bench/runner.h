// The small operations that are timed, on Halyard or on a vendor's own API.

#ifndef HALYARD_TOOLS_BENCH_RUNNER_H_
#define HALYARD_TOOLS_BENCH_RUNNER_H_

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "tools/bench/workload.h"

namespace halyard::bench {

// An open device with a queue, and the ways to run the workload on it. Each submission runs after
// the one before it.
class Runner {
 public:
  Runner() = default;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  virtual ~Runner() = default;

  // Loads the kernel, makes the zeroed buffers and records the sequence that `Replay` runs. It is
  // called once, before all that follow.
  virtual absl::Status Prepare(Grid grid) = 0;

  // Submits one dispatch whose end the host could wait for. At most `kSteps` are in flight.
  virtual absl::Status Dispatch(const Step& step) = 0;

  // Records `kSteps` dispatches and submits them together. Nothing else is in flight.
  virtual absl::Status RecordAndSubmit() = 0;

  // Submits `kSteps` dispatches as an engine that records nothing would. For a vendor's API, the
  // mark to beat is one submission of them all. Nothing else is in flight.
  virtual absl::Status SubmitEagerly() { return RecordAndSubmit(); }

  // Submits the recorded sequence with this table's buffers. Nothing else is in flight.
  virtual absl::Status Replay(uint32_t table) = 0;

  // Allocates and frees device memory of each size in turn, in the queue's order if the API has
  // that, and blocks until all of it has ended. Nothing else is in flight.
  virtual absl::Status AllocateAndFree(std::span<const uint64_t> sizes_bytes) = 0;

  // Blocks until all that was submitted has ended.
  virtual absl::Status Wait() = 0;

  // Reads all the buffers, end to end. Nothing is in flight.
  virtual absl::Status Read(std::span<uint32_t> words) = 0;
};

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_RUNNER_H_
