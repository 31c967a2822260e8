// Control over this process's cores, heap, threads and children, so that times repeat.

#ifndef HALYARD_TOOLS_BENCH_PROCESS_H_
#define HALYARD_TOOLS_BENCH_PROCESS_H_

#include <sched.h>

#include <chrono>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace halyard::bench {

using Clock = std::chrono::steady_clock;

// Where the submitting thread runs, when the device's own threads are pinned to one core.
enum class Placement {
  kWithDevice,  // On that core: a hand-off is a context switch, and never wakes an idle core.
  kApart,       // On the others, so that the device's work does not preempt it.
  kAnywhere,
};

// The cores that the calling thread could use when this was made.
class Cores {
 public:
  Cores();

  // Moves the calling thread. Threads and processes that it starts afterwards inherit the place.
  absl::Status Place(Placement placement) const;

 private:
  cpu_set_t all_ = {};
  int device_core_;
};

// From now on the heap keeps its pages. Left alone, glibc keeps those of a small job for the next
// and gives those of a large one back, so that only one side would pay for page faults.
void KeepFreedPages();

// Gives the heap's free pages back, so that the next allocation pays for them as a first one does.
void ReturnFreedPages();

// Blocks until no other thread of this process is running, as idle workers spin for a while.
absl::Status WaitUntilOtherThreadsSleep();

// Evaluates `question` in a copy of this process, which must have only one thread.
absl::StatusOr<bool> AskInChild(absl::FunctionRef<bool()> question);

// Runs this program again to its end, and gives the time until it wrote to standard output.
absl::StatusOr<Clock::duration> TimeUntilChildWrites(std::vector<std::string> arguments);

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_PROCESS_H_
