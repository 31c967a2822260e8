// What a test can ask of `halyard-sim radv`.

#ifndef HALYARD_TOOLS_SIM_RADV_CONTROL_H_
#define HALYARD_TOOLS_SIM_RADV_CONTROL_H_

#include <cstdint>

namespace halyard::sim::radv {

// The jobs that the kernel has been given, for each kind of engine.
struct JobCounts {
  uint64_t graphics = 0;
  uint64_t compute = 0;
  uint64_t copy = 0;
};

// The preloaded library defines it, so it is null in a program that runs without the launcher.
extern "C" [[gnu::weak, gnu::visibility("default")]] void HalyardSimRadvCountJobs(
    JobCounts* counts);

}  // namespace halyard::sim::radv

#endif  // HALYARD_TOOLS_SIM_RADV_CONTROL_H_
