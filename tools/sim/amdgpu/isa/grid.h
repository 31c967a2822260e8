// One run of a gfx9 kernel, in slices, so that other work can run in between. This is all that the
// packet processor sees of the interpreter.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_GRID_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_GRID_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include "tools/sim/amdgpu/isa/byte_ranges.h"

namespace halyard::sim::amdgpu::isa {

enum class Target { kGfx908, kGfx90a, kGfx942, kGfx950 };

// The tops of the flat addresses of LDS and scratch. A queue's `group_segment_aperture_base_hi` and
// `private_segment_aperture_base_hi` must say the same.
inline constexpr uint64_t kLdsAperture = uint64_t{1} << 48;
inline constexpr uint64_t kScratchAperture = uint64_t{2} << 48;

// What `s_memrealtime` reads: CLOCK_MONOTONIC in ticks of 10 ns.
uint64_t RealTimeTicks();
inline constexpr uint64_t kRealTimeHertz = 100'000'000;

// One mapping as a GPU sees it.
struct Region {
  uint64_t address = 0;
  uint64_t size = 0;
  std::shared_ptr<std::byte> bytes;  // Where the host finds `address`. Held for one slice at most.
  bool writable = false;
  bool executable = false;
};

class GlobalMemory {
 public:
  virtual ~GlobalMemory() = default;

  // The region that holds `address`, or an empty one if this GPU may not read it.
  virtual Region Find(uint64_t address) = 0;
};

// A kernel dispatch packet, and where it came from.
struct Launch {
  Target target = Target::kGfx90a;
  std::array<uint16_t, 3> workgroup_size = {1, 1, 1};
  std::array<uint32_t, 3> grid_size = {1, 1, 1};  // In work-items.
  uint32_t private_segment_bytes = 0;             // The interpreter brings the scratch memory.
  uint32_t group_segment_bytes = 0;
  uint64_t kernel_object = 0;
  uint64_t kernarg_address = 0;
  uint64_t packet_address = 0;
  uint64_t queue_address = 0;
  uint64_t dispatch_id = 0;  // The packet's index in its queue.
  uint32_t seed = 1;         // Of the order of workgroups and waves.
  ByteRanges unfenced = {};  // Compacted. What the kernel must not read, since it may be stale.
};

// Why a kernel stopped. `what()` names the instruction, its address and the workgroup.
class Fault : public std::runtime_error {
 public:
  enum class Kind {
    kRead,                // Of `address()`, which is not mapped.
    kWrite,               // To `address()`, which is not mapped or not writable.
    kExecute,             // Of `address()`, which is not mapped or not executable.
    kIllegalInstruction,  // Also one that the interpreter does not know.
    kTrap,
    kViolation,  // Of a rule that hardware does not check, such as a missing `s_waitcnt`.
  };

  Fault(Kind kind, const std::string& message, uint64_t address = 0)
      : std::runtime_error(message), kind_(kind), address_(address) {}

  Kind kind() const { return kind_; }
  uint64_t address() const { return address_; }

 private:
  Kind kind_;
  uint64_t address_;
};

// Any thread may step a grid, one at a time, and destroying it cancels the kernel. A kernel that
// hangs never finishes, as on hardware.
class Grid {
 public:
  // `memory` must outlive the grid. Reads nothing yet.
  Grid(const Launch& launch, GlobalMemory& memory);
  ~Grid();

  // Runs for about a millisecond at most, and says whether the kernel has finished. Throws `Fault`.
  bool Step();

  // The global memory that the kernel has written so far.
  const ByteRanges& written() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_GRID_H_
