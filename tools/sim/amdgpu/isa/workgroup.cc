#include "tools/sim/amdgpu/isa/workgroup.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "tools/sim/amdgpu/isa/decoder.h"
#include "tools/sim/amdgpu/isa/fail.h"

namespace halyard::sim::amdgpu::isa {
namespace {

// A turn is long, so that a missing barrier shows, but ends, so that a wave can wait for another.
constexpr int kTurn = 2048;

unsigned WavesFor(unsigned work_items) { return (work_items + kLanes - 1) / kLanes; }

// Eight bytes, or four if the code ends there.
uint64_t Fetch(AddressSpace& memory, uint64_t pc, AddressSpace::Window& code) {
  uint64_t bits = 0;
  try {
    std::memcpy(&bits, memory.Locate(pc, 8, Fault::Kind::kExecute, code), 8);
  } catch (const Fault&) {
    std::memcpy(&bits, memory.Locate(pc, 4, Fault::Kind::kExecute, code), 4);
  }
  return bits;
}

}  // namespace

Workgroup::Workgroup(const Kernel& kernel, AddressSpace& memory)
    : kernel_(kernel), memory_(memory), lds_(kernel.launch.group_segment_bytes) {
  const auto [x, y, z] = kernel.launch.workgroup_size;
  const unsigned count = WavesFor(x * y * z);
  waves_.reserve(count);
  for (unsigned i = 0; i < count; ++i) waves_.emplace_back(kernel, memory, lds_, i);
}

void Workgroup::Start(Id id, Random& random) {
  id_ = id;
  lds_.Reset();
  Id size;  // The last workgroup on an axis may be partial.
  for (unsigned axis = 0; axis < 3; ++axis) {
    const uint32_t whole = kernel_.launch.workgroup_size[axis];
    size[axis] = std::min(whole, kernel_.launch.grid_size[axis] - id[axis] * whole);
  }
  const unsigned count = WavesFor(size[0] * size[1] * size[2]);
  for (Shuffle order(count, random); !order.empty();) {
    Wave& wave = waves_[order.Take()];
    wave.Reset();
    SetScalars(wave, count);
    SetWorkItems(wave, size);
    live_.push_back(&wave);
  }
}

void Workgroup::SetScalars(Wave& wave, unsigned wave_count) const {
  const Descriptor& descriptor = kernel_.descriptor;
  unsigned next = 0;
  for (const uint32_t value : kernel_.user_registers) wave.SetScalar(next++, value);
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (descriptor.wants_workgroup_id(axis)) wave.SetScalar(next++, id_[axis]);
  }
  if (descriptor.wants_workgroup_info()) {
    wave.SetScalar(next++, (wave.index() == 0 ? 1U << 31 : 0) | wave_count);
  }
  if (!descriptor.wants_scratch()) return;
  if (kernel_.architected_scratch()) {
    wave.SetPair(kFlatScratch, wave.scratch_address());
  } else {
    wave.SetScalar(next, wave.scratch_address() - kScratchBase);
  }
}

void Workgroup::SetWorkItems(Wave& wave, Id size) const {
  const unsigned first = wave.index() * kLanes;
  const unsigned count = std::min(kLanes, size[0] * size[1] * size[2] - first);
  wave.SetPair(kExec, kAllLanes >> (kLanes - count));

  std::array<Lanes, 3> ids = {};
  Id id = {first % size[0], first / size[0] % size[1], first / size[0] / size[1]};
  for (unsigned lane = 0; lane < count; ++lane) {
    for (unsigned axis = 0; axis < 3; ++axis) ids[axis][lane] = id[axis];
    for (unsigned axis = 0; axis < 3 && ++id[axis] == size[axis]; ++axis) id[axis] = 0;
  }
  Lanes& v0 = wave.Vector(kV0) = ids[0];
  for (unsigned axis = 1; axis < 3 && kernel_.descriptor.wants_work_item_id(axis); ++axis) {
    if (kernel_.packed_ids()) {
      for (unsigned lane = 0; lane < kLanes; ++lane) v0[lane] |= ids[axis][lane] << (10 * axis);
    } else {
      wave.Vector(kV0 + axis) = ids[axis];
    }
  }
}

int Workgroup::Run(int fuel) {
  const auto waits = [](const Wave* wave) { return wave->state == Wave::State::kAtBarrier; };
  while (fuel > 0 && !live_.empty()) {
    const auto next = std::ranges::find_if_not(live_, waits);
    if (next == live_.end()) {
      lds_.PassBarrier();
      for (Wave* wave : live_) wave->state = Wave::State::kRunning;
      continue;
    }
    Wave& wave = **next;
    fuel -= RunWave(wave, kTurn);
    live_.erase(next);
    if (wave.state != Wave::State::kEnded) live_.push_back(&wave);
  }
  return fuel;
}

// Returns the fuel that it used.
int Workgroup::RunWave(Wave& wave, int fuel) {
  thread_local DecodeCache thread_cache;
  DecodeCache& cache = thread_cache;
  const Target target = wave.target();
  AddressSpace::Window code;
  const Instruction* instruction = nullptr;
  uint64_t pc = 0;
  int used = 0;
  wave.state = Wave::State::kRunning;
  try {
    for (; used < fuel && wave.state == Wave::State::kRunning; ++used) {
      pc = wave.pc;
      instruction = nullptr;
      instruction = &cache.Get(pc, Fetch(memory_, pc, code), target);
      wave.pc += instruction->size_bytes;
      instruction->opcode->execute(wave, *instruction);
    }
  } catch (const Fault& fault) {
    const std::string message = Text(
        fault.what(), ": ", instruction == nullptr ? "the instruction" : instruction->opcode->name,
        " at ", Hex{pc}, " (the kernel starts at ", Hex{kernel_.entry}, "), in wave ", wave.index(),
        " of workgroup ", id_[0], ",", id_[1], ",", id_[2]);
    throw Fault(fault.kind(), message, fault.address());
  }
  return used;
}

}  // namespace halyard::sim::amdgpu::isa
