#include "tools/sim/amdgpu/control.h"

#include "tools/sim/amdgpu/machine.h"
#include "tools/sim/text.h"

namespace halyard::sim::amdgpu {
namespace {

// The machine, locked.
struct Access {
  Gpu& GpuAt(int index) {
    if (index < 0 || index >= machine.settings().gpus) Abort("there is no GPU ", index);
    return machine.gpus()[index];
  }

  Machine& machine = Machine::Get();
  Machine::Lock lock = machine.Enter();
};

GpuCounts CountGpu(int gpu) {
  Access access;
  GpuCounts counts = access.GpuAt(gpu).counts;
  const Memory::Usage& usage = access.machine.memory().card_usage(gpu);
  counts.allocations = usage.allocations;
  counts.allocated_bytes = usage.bytes;
  return counts;
}

HostCounts CountHost() {
  const Access access;
  Machine& machine = access.machine;
  return {
      .created_signals = machine.created_signals,
      .live_signals = machine.created_signals - machine.destroyed_signals,
      .created_events = machine.events().created(),
      .allocations = machine.memory().host_usage().allocations,
      .allocated_bytes = machine.memory().host_usage().bytes,
  };
}

uint16_t RecentHeader(int gpu, uint8_t age) {
  Access access;
  const Gpu& card = access.GpuAt(gpu);
  return card.headers[(card.counts.packets() - 1 - age) % card.headers.size()];
}

void Pause(int gpu, bool paused) {
  Access access;
  access.GpuAt(gpu).paused = paused;
  access.machine.Wake();
  access.machine.Halt(access.lock);
}

void FailQueues(int gpu, QueueError error) {
  Access access;
  access.machine.Halt(access.lock);
  const Gpu& card = access.GpuAt(gpu);
  for (const auto& [id, queue] : access.machine.queues()) {
    if (&queue->gpu() == &card && queue->is_applications() && queue->is_alive()) queue->Fail(error);
  }
}

void Fault(int gpu, uint64_t address) {
  Access access;
  access.machine.Halt(access.lock);
  access.machine.FaultMemory(access.GpuAt(gpu), address, isa::Fault::Kind::kRead);
}

void LimitAllocations(int64_t count) { Access().machine.memory().LimitAllocations(count); }

}  // namespace

extern "C" const Control halyard_sim_amd_control = {
    .count_gpu = CountGpu,
    .count_host = CountHost,
    .recent_header = RecentHeader,
    .pause = Pause,
    .fail_queues = FailQueues,
    .fault = Fault,
    .limit_allocations = LimitAllocations,
};

}  // namespace halyard::sim::amdgpu
