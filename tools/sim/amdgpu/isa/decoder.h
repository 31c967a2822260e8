// The encodings of gfx9.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_DECODER_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_DECODER_H_

#include <cstdint>
#include <vector>

#include "tools/sim/amdgpu/isa/grid.h"
#include "tools/sim/amdgpu/isa/instruction.h"

namespace halyard::sim::amdgpu::isa {

// The instruction that starts in the low half of `bits`. Throws if it is not in the table.
Instruction Decode(uint64_t bits, Target target);

// Remembers decoded instructions. An address only picks the slot, and the bits found there are the
// key, so code that is replaced needs no invalidation.
class DecodeCache {
 public:
  // Valid until the next call.
  const Instruction& Get(uint64_t address, uint64_t bits, Target target) {
    Slot& slot = slots_[address / 4 % kSlots];
    if (slot.instruction.bits != bits || slot.target != target ||
        slot.instruction.opcode == nullptr) [[unlikely]] {
      slot = {Decode(bits, target), target};
    }
    return slot.instruction;
  }

 private:
  static constexpr unsigned kSlots = 4096;

  struct Slot {
    Instruction instruction;
    Target target = Target::kGfx908;
  };

  std::vector<Slot> slots_ = std::vector<Slot>(kSlots);
};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_DECODER_H_
