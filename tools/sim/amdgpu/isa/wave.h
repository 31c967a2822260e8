// A wave's registers and scratch, and which of its loads it has waited for.
//
// A load writes its registers at once, and any use of them fails until an s_waitcnt covers it.
// Vector memory completes in order, and so does LDS; scalar loads complete in any order.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_WAVE_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_WAVE_H_

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "tools/sim/amdgpu/isa/address_space.h"
#include "tools/sim/amdgpu/isa/instruction.h"
#include "tools/sim/amdgpu/isa/kernel.h"
#include "tools/sim/amdgpu/isa/lanes.h"
#include "tools/sim/amdgpu/isa/lds.h"

namespace halyard::sim::amdgpu::isa {

// An instruction's places in the two orders of completion, from 1. A flat one can have both.
struct Ticket {
  uint64_t memory = 0;
  uint64_t lds = 0;
};

class Wave {
 public:
  enum class State { kRunning, kSleeping, kAtBarrier, kEnded };

  Wave(const Kernel& kernel, AddressSpace& memory, Lds& lds, unsigned index);

  // For a new workgroup: everything is poison, and nothing is in flight.
  void Reset();

  const Kernel& kernel() const { return kernel_; }
  Target target() const { return kernel_.launch.target; }
  AddressSpace& memory() const { return memory_; }
  Lds& lds() const { return lds_; }
  unsigned index() const { return index_; }

  uint64_t exec() const { return Join(scalars_[kExec], scalars_[kExec + 1]); }
  uint32_t mode() const { return mode_; }
  void SetMode(uint32_t mode);
  bool flushes_float_sources() const { return !Bit(mode_, 4); }
  bool flushes_float_results() const { return !Bit(mode_, 5); }

  uint32_t Scalar(unsigned code) const {
    CheckScalar(code);
    return scalars_[code];
  }

  void SetScalar(unsigned code, uint32_t value) {
    CheckScalar(code);
    scalars_[code] = value;
  }

  uint64_t Pair(unsigned code) const { return Join(Scalar(code), Scalar(code + 1)); }

  void SetPair(unsigned code, uint64_t value) {
    SetScalar(code, Low(value));
    SetScalar(code + 1, High(value));
  }

  // A scalar register or a constant.
  uint64_t Uniform(unsigned code, Type type, uint32_t literal = 0) const;
  uint64_t Uniform(const Instruction& instruction, size_t source, Type type = Type::kInt32) const {
    return Uniform(instruction.sources[source].code, type, instruction.literal);
  }

  Lanes& Vector(unsigned code) {
    Register& found = Find(code);
    if (found.ticket.memory > waited_.memory) NotWaitedFor(code, "vmcnt");
    if (found.ticket.lds > waited_.lds) NotWaitedFor(code, "lgkmcnt");
    return found.lanes;
  }

  Ticket IssueToMemory() { return {.memory = ++issued_.memory}; }
  Ticket IssueToLds() { return {.lds = ++issued_.lds}; }

  // The register, for the load with `ticket` to write.
  Lanes& LoadVector(unsigned code, Ticket ticket);
  void LoadScalar(unsigned code, uint32_t value);
  void LoadLds(const LdsCopy& copy, Ticket ticket);

  // As s_waitcnt: until no more than so many are outstanding.
  void Wait(unsigned vmcnt, unsigned lgkmcnt);

  uint64_t scratch_address() const {
    return kScratchBase + uint64_t{index_} * kLanes * kernel_.scratch_bytes;
  }
  std::byte* Scratch(unsigned lane, uint32_t offset, unsigned size);

  State state = State::kEnded;
  uint64_t pc = 0;  // While an instruction runs, of the next.
  bool scc = false;
  bool indexes_vectors = false;  // After s_set_gpr_idx_on.

 private:
  static constexpr unsigned kScalars = 128;

  struct Register {
    Lanes lanes;
    Ticket ticket;
  };

  void CheckScalar(unsigned code) const {
    if (code >= kScalars) NotAllocated(code);
    if (loading_[code]) NotWaitedFor(code, "lgkmcnt");
  }

  Register& Find(unsigned code) {
    const unsigned place = code < kA0 ? code - kV0 : code - kA0 + kernel_.first_accumulator;
    if (place >= kernel_.vector_registers) NotAllocated(code);
    return vectors_[place];
  }

  uint64_t Constant(unsigned code, Type type, uint32_t literal) const;
  [[noreturn]] static void NotAllocated(unsigned code);
  [[noreturn]] static void NotWaitedFor(unsigned code, const char* counter);

  const Kernel& kernel_;
  AddressSpace& memory_;
  Lds& lds_;
  unsigned index_;
  uint32_t mode_ = 0;
  std::array<uint32_t, kScalars> scalars_ = {};
  std::bitset<kScalars> loading_;
  std::vector<Register> vectors_;
  std::vector<uint32_t> scratch_;  // Lane after lane, from its first use.
  std::vector<std::pair<Ticket, LdsCopy>> copies_;
  Ticket issued_;
  Ticket waited_;
};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_WAVE_H_
