// Moves data between registers and memory, once an instruction has found each lane's address.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_TRANSFER_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_TRANSFER_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "tools/sim/amdgpu/isa/instruction.h"
#include "tools/sim/amdgpu/isa/instructions/functions.h"
#include "tools/sim/amdgpu/isa/wave.h"

namespace halyard::sim::amdgpu::isa {

struct Places {
  explicit Places(uint64_t exec) : lanes(exec), in_range{exec, exec, exec, exec} {}

  uint64_t lanes;
  // The lanes that have each dword. Past a buffer's end, loads give zero and stores are dropped.
  std::array<uint64_t, 4> in_range;
  std::array<std::byte*, kLanes> bytes;
};

void Load(Wave& wave, const Access& access, const Places& places, unsigned to, Ticket ticket);
void LoadToLds(Wave& wave, const Access& access, const Places& places, uint32_t offset,
               Ticket ticket);
void Store(Wave& wave, const Access& access, const Places& places, unsigned from);

// Returns what memory held.
using OldValues = std::array<Lanes, 2>;
OldValues Update(Wave& wave, const Access& access, const Places& places,
                 std::array<unsigned, 2> operands);
void Return(Wave& wave, const Access& access, const OldValues& old, unsigned to, Ticket ticket);

// The first of the registers that hold a memory instruction's data, given its ACC bit.
inline unsigned DataRegisters(const Wave& wave, bool acc) {
  return acc && wave.target() >= Target::kGfx90a ? kA0 : kV0;
}

struct DsFields {
  DsFields(const Wave& wave, const Instruction& instruction) {
    const uint64_t bits = instruction.bits;
    const unsigned registers = DataRegisters(wave, Bit(bits, 25));
    offset = Field(bits, 0, 16);
    address = kV0 + Field(bits, 32, 8);
    data = {registers + Field(bits, 40, 8), registers + Field(bits, 48, 8)};
    destination = registers + Field(bits, 56, 8);
  }

  uint32_t offset;
  unsigned address;
  std::array<unsigned, 2> data;
  unsigned destination;
};

constexpr Access Loads(uint8_t bytes, Access::Half half = Access::Half::kNeither) {
  return {.kind = Access::Kind::kLoad, .bytes = bytes, .half = half};
}

constexpr Access LoadsSigned(uint8_t bytes, Access::Half half = Access::Half::kNeither) {
  return {.kind = Access::Kind::kLoad, .bytes = bytes, .sign_extend = true, .half = half};
}

constexpr Access Stores(uint8_t bytes, Access::Half half = Access::Half::kNeither) {
  return {.kind = Access::Kind::kStore, .bytes = bytes, .half = half};
}

// `Function` gives the new value from the old one and one or two operands.
template <typename T, typename Function>
Access Atomic(Function /*function*/) {
  constexpr bool kTwo = std::is_invocable_v<Function, T, T, T>;
  const auto combine = [](U64 old, U64 first, [[maybe_unused]] U64 second) -> U64 {
    if constexpr (kTwo) {
      return ToBits<T>(Function()(FromBits<T>(old), FromBits<T>(first), FromBits<T>(second)));
    } else {
      return ToBits<T>(Function()(FromBits<T>(old), FromBits<T>(first)));
    }
  };
  return {
      .kind = Access::Kind::kAtomic, .bytes = sizeof(T), .two_operands = kTwo, .combine = combine};
}

inline constexpr auto kExchange = [](auto /*old*/, auto value) { return value; };
inline constexpr auto kIncrement = [](auto old, auto limit) { return old >= limit ? 0 : old + 1; };
inline constexpr auto kDecrement = [](auto old, auto limit) {
  return old == 0 || old > limit ? limit : old - 1;
};
inline constexpr auto kAddHalves = [](U32 a, U32 b) {
  const auto add = [](U32 x, U32 y) { return ToBits(F16(FromBits<F16>(x) + FromBits<F16>(y))); };
  return Pack(add(a, b), add(a >> 16, b >> 16));
};
inline constexpr auto kAddBrainFloats = [](U32 a, U32 b) {
  const auto add = [](U32 x, U32 y) { return ToBrainFloat(FromBrainFloat(x) + FromBrainFloat(y)); };
  return Pack(add(a, b), add(a >> 16, b >> 16));
};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_TRANSFER_H_
