// Runs the threads of one workgroup at a time, each alone until it has to wait for another.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_WORKGROUP_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_WORKGROUP_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "tools/sim/cuda/ptx/launch.h"
#include "tools/sim/cuda/ptx/thread.h"
#include "tools/sim/random.h"

namespace halyard::sim::cuda::ptx {

class Cluster;

// How the threads that met at a barrier voted.
struct Tally {
  uint32_t arrived = 0;
  uint32_t ayes = 0;
};

class Workgroup {
 public:
  // Gives one thread its result from a barrier.
  using Reduction = uint64_t (*)(Tally tally);

  struct Arrival {
    uint32_t barrier = 0;
    uint32_t expected = 0;  // Threads; 0 for all that have not exited.
    bool waits = true;
    bool vote = false;
    Reduction reduction = nullptr;
  };

  Workgroup(const Launch& launch, GlobalMemory& memory, Cluster& cluster);

  // Begins the workgroup with this id. The one before must have finished.
  void Start(Dim3 id, Random& random);
  uint32_t live_threads() const { return live_; }
  bool finished() const { return live_ == 0; }

  // Runs until the workgroup has finished or `fuel` is spent, and gives what is left. A thread's
  // turn and a backward branch each cost one. Throws a fault.
  int Run(int fuel);

  // The rest is for instructions. What gives an instruction gives the thread's next, as a handler.
  const Launch& launch() const { return launch_; }
  Cluster& cluster() const { return cluster_; }
  Dim3 id() const { return id_; }
  std::span<std::byte> shared() { return shared_; }
  std::span<std::byte> arguments() { return arguments_; }

  std::byte* AccessGlobal(uint64_t address, uint32_t size, const Instruction& site, bool writing) {
    Region& region = regions_[site.line % regions_.size()];
    const uint64_t offset = address - region.address;
    const bool hit = offset < region.size && size <= region.size - offset;
    if (!hit || (writing && !region.writable)) FindRegion(region, address, size, writing);
    return region.bytes.get() + (address - region.address);
  }

  // Lets others run now and then, since a loop may be waiting for one of them.
  const Instruction* Loop(Thread& thread, const Instruction* target) {
    return --fuel_ > 0 ? target : Yield(thread, target);
  }

  // Lets others run, and then resumes `thread` at `target`.
  const Instruction* Yield(Thread& thread, const Instruction* target);
  const Instruction* AwaitEarlierGrid(Thread& thread, const Instruction& instruction);
  const Instruction* Exit(Thread& thread);
  const Instruction* Arrive(Thread& thread, const Instruction& instruction, const Arrival& arrival);
  const Instruction* JoinWarp(Thread& thread, const Instruction& instruction, uint32_t mask,
                              uint64_t offer, Collective collective);
  // For an `.aligned` instruction, which all 32 threads of the warp must reach.
  const Instruction* JoinWholeWarp(Thread& thread, const Instruction& instruction,
                                   WarpHandler handler);

 private:
  struct Barrier {
    struct Waiter {
      Thread* thread;
      Reduction reduction;
    };
    uint32_t expected = 0;
    Tally tally;
    std::vector<Waiter> waiters;
  };

  struct Warp {
    struct Waiter {
      Thread* thread;
      uint32_t mask;
      Collective collective;
    };
    uint32_t live = 0;
    uint32_t waiting = 0;
    std::array<Waiter, kWarpSize> waiters;
    Lanes lanes;
    // The threads that wait in `JoinWholeWarp`, and the instruction that they are at.
    WholeWarp gathered;
    uint32_t gathered_count = 0;
    const Instruction* site = nullptr;
  };

  Thread& NextThread();
  void RunThread(Thread& thread);
  void FindRegion(Region& region, uint64_t address, uint32_t size, bool writing);
  void ReleaseIfComplete(Barrier& barrier);
  void ReleaseIfComplete(Warp& warp, uint32_t lane);

  const Launch& launch_;
  GlobalMemory& memory_;
  Cluster& cluster_;
  std::vector<std::byte> arguments_;
  std::vector<std::byte> shared_;
  std::array<Region, 32> regions_;

  Dim3 id_;
  int fuel_ = 0;
  bool has_awaited_ = false;
  uint32_t live_ = 0;  // Threads that have not exited, started or not.
  Shuffle unstarted_;
  std::deque<Thread> threads_;
  std::vector<Thread*> spare_;  // Without barriers, one `Thread` serves the whole grid.
  std::deque<Thread*> runnable_;
  std::array<Barrier, 16> barriers_;
  uint32_t barrier_waiters_ = 0;
  std::vector<Warp> warps_;
};

// The position of `number` in `size`, x fastest.
inline Dim3 Unflatten(uint64_t number, Dim3 size) {
  if (number < size.x) return {static_cast<uint32_t>(number), 0, 0};
  const uint64_t row = number / size.x;
  return {static_cast<uint32_t>(number % size.x), static_cast<uint32_t>(row % size.y),
          static_cast<uint32_t>(row / size.y)};
}

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_WORKGROUP_H_
