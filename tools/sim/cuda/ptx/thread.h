// One PTX thread, and its view of memory.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_THREAD_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_THREAD_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "tools/sim/cuda/ptx/program.h"

namespace halyard::sim::cuda::ptx {

class Workgroup;

inline constexpr uint32_t kWarpSize = 32;

// The threads that have met at a warp-wide instruction.
struct Lanes {
  uint32_t mask = 0;
  std::array<uint64_t, kWarpSize> offers;  // What each brought.
};

// Gives one thread its result, once all have arrived.
using Collective = void (*)(Thread& thread, const Instruction& instruction, const Lanes& lanes);

// Executes an instruction for all the threads of a warp, which are in the order of their lanes.
using WholeWarp = std::array<Thread*, kWarpSize>;
using WarpHandler = void (*)(const WholeWarp& warp, const Instruction& instruction);

struct Frame {
  const Function* function;
  const Instruction* call;  // In the caller; null for the kernel.
};

// A `cp.async` that has read its source, and lands only when it is waited for.
struct PendingCopy {
  std::byte* destination;
  std::array<std::byte, 16> bytes;
  uint32_t size;
  uint64_t group;
};

// The state space that an access in `space` reaches, which for a generic one depends on `address`.
Space Resolve(Space space, uint64_t address);

struct Thread {
  uint64_t& operator[](uint32_t slot) const { return registers[slot]; }
  uint32_t lane() const { return index % kWarpSize; }

  // Begins a frame whose local memory starts with undefined contents, or ends the newest.
  void PushFrame(const Function& function, const Instruction* call);
  void PopFrame();

  // The host's view of `size` bytes, a power of two. Throws the fault if they are misaligned or
  // not all within one allocation. Each `site` remembers the allocation that it last used.
  std::byte* Access(Space space, uint64_t address, uint32_t size, const Instruction& site,
                    bool writing);

  uint64_t* registers = nullptr;  // Of the newest frame.
  Workgroup* workgroup = nullptr;
  const Instruction* resume = nullptr;
  uint32_t index = 0;  // In the workgroup, with x fastest.
  bool carry = false;
  std::optional<uint64_t>
      cluster_phase;  // Set from an arrival at the cluster's barrier to the wait.

  std::vector<Frame> frames;
  std::vector<uint64_t> register_stack;
  std::vector<std::byte> local;

  std::vector<PendingCopy> copies;
  uint64_t committed_groups = 0;
};

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_THREAD_H_
