#include "tools/sim/amdgpu/isa/grid.h"

#include <chrono>
#include <optional>

#include "tools/sim/amdgpu/isa/address_space.h"
#include "tools/sim/amdgpu/isa/fail.h"
#include "tools/sim/amdgpu/isa/kernel.h"
#include "tools/sim/amdgpu/isa/workgroup.h"
#include "tools/sim/random.h"

namespace halyard::sim::amdgpu::isa {

uint64_t RealTimeTicks() {
  using Ticks = std::chrono::duration<uint64_t, std::ratio<1, kRealTimeHertz>>;
  return duration_cast<Ticks>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Grid::State {
  State(const Launch& launch, GlobalMemory& global)
      : launch(launch), memory(global, this->launch.unfenced), random(launch.seed) {}

  void Begin() {
    kernel = Kernel::Read(launch, memory);
    workgroup.emplace(kernel, memory);
    uint64_t total = 1;
    for (unsigned axis = 0; axis < 3; ++axis) {
      const uint64_t size = launch.workgroup_size[axis];
      counts[axis] = (launch.grid_size[axis] + size - 1) / size;
      if (__builtin_mul_overflow(total, counts[axis], &total)) {
        Violation("the grid has 2^64 workgroups or more");
      }
    }
    if (total != 0) unstarted = Shuffle(total, random);
  }

  bool Step() {
    constexpr int kFuel = 8192;
    if (!workgroup) Begin();
    for (int fuel = kFuel; fuel > 0; fuel = workgroup->Run(fuel)) {
      if (!workgroup->finished()) continue;
      if (unstarted.empty()) return true;
      const uint64_t index = unstarted.Take();
      workgroup->Start({static_cast<uint32_t>(index % counts[0]),
                        static_cast<uint32_t>(index / counts[0] % counts[1]),
                        static_cast<uint32_t>(index / counts[0] / counts[1])},
                       random);
    }
    return false;
  }

  Launch launch;
  AddressSpace memory;
  Random random;
  Kernel kernel;
  Workgroup::Id counts = {};
  Shuffle unstarted;
  std::optional<Workgroup> workgroup;
};

Grid::Grid(const Launch& launch, GlobalMemory& memory)
    : state_(std::make_unique<State>(launch, memory)) {}

Grid::~Grid() = default;

const ByteRanges& Grid::written() const { return state_->memory.written(); }

bool Grid::Step() {
  const bool finished = state_->Step();
  state_->memory.Forget();
  return finished;
}

}  // namespace halyard::sim::amdgpu::isa
