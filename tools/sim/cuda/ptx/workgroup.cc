#include "tools/sim/cuda/ptx/workgroup.h"

#include <algorithm>
#include <bit>

#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/ptx/cluster.h"

namespace halyard::sim::cuda::ptx {
namespace {

std::string Describe(Dim3 id) { return Text("(", id.x, ", ", id.y, ", ", id.z, ")"); }

[[noreturn]] void IncompleteWarp(const Instruction& site, const char* cause) {
  throw Error(CUDA_ERROR_ILLEGAL_INSTRUCTION, "all 32 threads of the warp must execute line ",
              site.line, ", but ", cause);
}

}  // namespace

Workgroup::Workgroup(const Launch& launch, GlobalMemory& memory, Cluster& cluster)
    : launch_(launch),
      memory_(memory),
      cluster_(cluster),
      arguments_(launch.arguments),
      shared_(launch.kernel->static_shared_bytes + launch.dynamic_shared_bytes),
      warps_(AlignUp(launch.block.volume(), kWarpSize) / kWarpSize) {}

void Workgroup::Start(Dim3 id, Random& random) {
  id_ = id;
  has_awaited_ = false;
  live_ = launch_.block.volume();
  unstarted_ = Shuffle(live_, random);
  std::ranges::fill(shared_, std::byte{kPoisonByte});
  for (Barrier& barrier : barriers_) barrier.tally = {};
  for (Warp& warp : warps_) warp.live = ~0U;
  warps_.back().live >>= warps_.size() * kWarpSize - live_;
}

int Workgroup::Run(int fuel) {
  for (fuel_ = fuel; fuel_ > 0 && !finished(); --fuel_) RunThread(NextThread());
  return fuel_;
}

Thread& Workgroup::NextThread() {
  if (unstarted_.empty()) {
    if (runnable_.empty()) {
      throw Error(CUDA_ERROR_LAUNCH_TIMEOUT, launch_.kernel->name, ", workgroup ", Describe(id_),
                  ": its threads wait for each other at different barriers");
    }
    Thread& thread = *runnable_.front();
    runnable_.pop_front();
    return thread;
  }
  if (spare_.empty()) {
    Thread& thread = threads_.emplace_back();
    thread.workgroup = this;
    thread.PushFrame(*launch_.kernel, nullptr);
    spare_.push_back(&thread);
  }
  Thread& thread = *spare_.back();
  spare_.pop_back();
  thread.index = unstarted_.Take();
  thread.resume = launch_.kernel->code.data();
  std::ranges::fill(thread.local, std::byte{kPoisonByte});
  return thread;
}

void Workgroup::RunThread(Thread& thread) {
  const Instruction* instruction = thread.resume;
  try {
    while (instruction != nullptr) instruction = instruction->run(thread, *instruction);
  } catch (const Error& fault) {
    throw Error(fault.code(), launch_.kernel->name, ", line ", instruction->line, ", workgroup ",
                Describe(id_), ", thread ", Describe(Unflatten(thread.index, launch_.block)), ": ",
                fault.what());
  }
}

const Instruction* Workgroup::Yield(Thread& thread, const Instruction* target) {
  thread.resume = target;
  runnable_.push_back(&thread);
  return nullptr;
}

void Workgroup::FindRegion(Region& region, uint64_t address, uint32_t size, bool writing) {
  region = memory_.Find(address);
  if (region.size == 0 || size > region.size - (address - region.address)) {
    throw Error(CUDA_ERROR_ILLEGAL_ADDRESS, "access of ", size, " bytes at ", Hex{address},
                ", which no allocation holds");
  }
  if (writing && !region.writable) {
    throw Error(CUDA_ERROR_ILLEGAL_ADDRESS, "write to read-only memory at ", Hex{address});
  }
}

const Instruction* Workgroup::AwaitEarlierGrid(Thread& thread, const Instruction& instruction) {
  if (cluster_.is_early()) return Yield(thread, &instruction);
  has_awaited_ = true;
  return &instruction + 1;
}

const Instruction* Workgroup::Exit(Thread& thread) {
  // On hardware the work after such a kernel could then overtake the work before it.
  if (live_ == 1 && launch_.overlaps && !has_awaited_) {
    throw Error(CUDA_ERROR_LAUNCH_FAILED,
                "the launch may overlap, but the workgroup ends without griddepcontrol.wait");
  }
  if (thread.cluster_phase) cluster_.Leave(thread);
  while (thread.frames.size() > 1) thread.PopFrame();
  thread.copies.clear();
  spare_.push_back(&thread);
  --live_;

  // Nobody waits for a thread that has exited.
  if (barrier_waiters_ != 0) {
    for (Barrier& barrier : barriers_) ReleaseIfComplete(barrier);
  }
  Warp& warp = warps_[thread.index / kWarpSize];
  if (warp.gathered_count != 0) IncompleteWarp(*warp.site, "this thread exits");
  warp.live &= ~(1U << thread.lane());
  for (uint32_t rest = warp.waiting; rest != 0; rest &= (rest - 1) & warp.waiting) {
    ReleaseIfComplete(warp, std::countr_zero(rest));
  }
  return nullptr;
}

const Instruction* Workgroup::Arrive(Thread& thread, const Instruction& instruction,
                                     const Arrival& arrival) {
  if (arrival.barrier >= barriers_.size() || arrival.expected % kWarpSize != 0) {
    throw Error(CUDA_ERROR_ILLEGAL_INSTRUCTION, "barrier ", arrival.barrier, " for ",
                arrival.expected, " threads");
  }
  Barrier& barrier = barriers_[arrival.barrier];
  barrier.expected = arrival.expected;
  ++barrier.tally.arrived;
  barrier.tally.ayes += arrival.vote ? 1 : 0;
  if (arrival.waits) {
    thread.resume = &instruction;
    barrier.waiters.push_back({&thread, arrival.reduction});
    ++barrier_waiters_;
  }
  ReleaseIfComplete(barrier);
  return arrival.waits ? nullptr : &instruction + 1;
}

void Workgroup::ReleaseIfComplete(Barrier& barrier) {
  if (barrier.tally.arrived < (barrier.expected != 0 ? barrier.expected : live_)) return;
  // In reverse, so that each pair of threads runs in both orders.
  for (; !barrier.waiters.empty(); barrier.waiters.pop_back()) {
    const auto [thread, reduction] = barrier.waiters.back();
    if (reduction != nullptr) (*thread)[thread->resume->slots[0]] = reduction(barrier.tally);
    Yield(*thread, thread->resume + 1);
    --barrier_waiters_;
  }
  barrier.tally = {};
}

const Instruction* Workgroup::JoinWarp(Thread& thread, const Instruction& instruction,
                                       uint32_t mask, uint64_t offer, Collective collective) {
  const uint32_t lane = thread.lane();
  if ((mask >> lane & 1) == 0) {
    throw Error(CUDA_ERROR_ILLEGAL_INSTRUCTION, "the thread is not in its own mask ", Hex{mask});
  }
  Warp& warp = warps_[thread.index / kWarpSize];
  thread.resume = &instruction;
  warp.waiting |= 1U << lane;
  warp.waiters[lane] = {&thread, mask, collective};
  warp.lanes.offers[lane] = offer;
  ReleaseIfComplete(warp, lane);
  return nullptr;
}

const Instruction* Workgroup::JoinWholeWarp(Thread& thread, const Instruction& instruction,
                                            WarpHandler handler) {
  Warp& warp = warps_[thread.index / kWarpSize];
  if (warp.live != ~0U) IncompleteWarp(instruction, "some have exited or do not exist");
  if (warp.gathered_count != 0 && warp.site != &instruction) {
    IncompleteWarp(*warp.site, "this thread is at another instruction");
  }
  warp.site = &instruction;
  warp.gathered[thread.lane()] = &thread;
  if (++warp.gathered_count < kWarpSize) return nullptr;
  warp.gathered_count = 0;
  handler(warp.gathered, instruction);
  for (Thread* member : warp.gathered) Yield(*member, &instruction + 1);
  return nullptr;
}

void Workgroup::ReleaseIfComplete(Warp& warp, uint32_t lane) {
  const Warp::Waiter& first = warp.waiters[lane];
  const uint32_t members = first.mask & warp.live;
  if ((members & ~warp.waiting) != 0) return;
  for (uint32_t rest = members; rest != 0; rest &= rest - 1) {
    const Warp::Waiter& other = warp.waiters[std::countr_zero(rest)];
    if (other.mask != first.mask || other.collective != first.collective) return;
  }
  warp.lanes.mask = members;
  warp.waiting &= ~members;
  for (uint32_t rest = members; rest != 0; rest &= rest - 1) {
    Thread& thread = *warp.waiters[std::countr_zero(rest)].thread;
    first.collective(thread, *thread.resume, warp.lanes);
    Yield(thread, thread.resume + 1);
  }
}

}  // namespace halyard::sim::cuda::ptx
