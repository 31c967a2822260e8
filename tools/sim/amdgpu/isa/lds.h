// A workgroup's local data share, and the rules for copies into it from global memory.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_LDS_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_LDS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "tools/sim/amdgpu/isa/lanes.h"

namespace halyard::sim::amdgpu::isa {

// One wave's global-to-LDS load, between its issue and the wait that covers it.
struct LdsCopy {
  uint32_t address = 0;  // Of lane 0.
  unsigned dwords = 1;   // Of each lane.
  uint64_t lanes = 0;
  std::array<Lanes, 4> data;
};

class Lds {
 public:
  explicit Lds(uint32_t size_bytes) : words_((size_bytes + 3) / 4) {}

  // For a new workgroup.
  void Reset();

  void PassBarrier() { ++phase_; }

  std::byte* Locate(uint32_t address, unsigned size, unsigned wave) {
    if (uint64_t{address} + size > 4 * words_.size() || !history_.empty()) [[unlikely]] {
      Check(address, size, wave);
    }
    return reinterpret_cast<std::byte*>(words_.data()) + address;
  }

  void Begin(const LdsCopy& copy, unsigned wave);
  void Finish(const LdsCopy& copy, unsigned wave);

 private:
  // Which waves did something since the last barrier.
  struct Waves {
    void Add(uint64_t now, unsigned wave);
    bool HasOther(uint64_t now, unsigned wave) const;

    uint64_t phase = 0;
    uint32_t mask = 0;
  };

  struct History {
    Waves users;
    Waves copiers;
    uint32_t copies_in_flight = 0;
  };

  void CheckRange(uint64_t address, unsigned size) const;
  void Check(uint32_t address, unsigned size, unsigned wave);

  std::vector<uint32_t> words_;
  std::vector<History> history_;  // Of each word, once the kernel has begun a copy.
  uint64_t phase_ = 0;
};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_LDS_H_
