// Moves between the lanes of a wave.

#include <bit>
#include <optional>
#include <utility>

#include "tools/sim/amdgpu/isa/fail.h"
#include "tools/sim/amdgpu/isa/instructions/transfer.h"
#include "tools/sim/amdgpu/isa/instructions/vector.h"
#include "tools/sim/amdgpu/isa/wave.h"

namespace halyard::sim::amdgpu::isa {
namespace {

unsigned WithinQuad(unsigned lane, U32 selectors) {
  return (lane & ~3U) + Field(selectors, 2 * (lane % 4), 2);
}

// The lane that `lane` reads under a DPP control, if there is one. A row has 16 lanes.
std::optional<unsigned> DppSource(U32 control, unsigned lane) {
  const unsigned row = lane & ~15U;
  const unsigned column = lane % 16;
  const unsigned count = control % 16;
  const auto when = [](bool valid, unsigned from) {
    return valid ? std::optional(from) : std::nullopt;
  };
  if (control < 0x100) return WithinQuad(lane, control);
  switch (control - count) {
    case 0x100:  // row_shl
      return when(column + count < 16, lane + count);
    case 0x110:  // row_shr
      return when(column >= count, lane - count);
    case 0x120:  // row_ror
      return row + (column - count) % 16;
    case 0x150:  // row_newbcast
      return row + count;
    default:
      break;
  }
  switch (control) {
    case 0x130:  // wave_shl
      return when(lane + 1 < kLanes, lane + 1);
    case 0x134:  // wave_rol
      return (lane + 1) % kLanes;
    case 0x138:  // wave_shr
      return when(lane > 0, lane - 1);
    case 0x13c:  // wave_ror
      return (lane - 1) % kLanes;
    case 0x140:  // row_mirror
      return lane ^ 15;
    case 0x141:  // row_half_mirror
      return lane ^ 7;
    case 0x142:  // row_bcast:15
      return when(row > 0, row - 1);
    case 0x143:  // row_bcast:31
      return when(lane >= 32, 31);
    default:
      Illegal("the interpreter does not know DPP control ", Hex{control});
  }
}

void ReadInto(Wave& wave, const Instruction& instruction, unsigned lane) {
  const Lanes& lanes = wave.Vector(instruction.sources[0].code);
  wave.SetScalar(instruction.destination.code - kV0, lanes[lane % kLanes]);
}

void ReadFirstLane(Wave& wave, const Instruction& instruction) {
  ReadInto(wave, instruction, std::countr_zero(wave.exec()));
}

void ReadOneLane(Wave& wave, const Instruction& instruction) {
  ReadInto(wave, instruction, wave.Uniform(instruction, 1));
}

void WriteOneLane(Wave& wave, const Instruction& instruction) {
  Lanes& lanes = wave.Vector(instruction.destination.code);
  lanes[wave.Uniform(instruction, 1) % kLanes] = wave.Uniform(instruction, 0);
}

void Swap(Wave& wave, const Instruction& instruction) {
  Lanes& a = wave.Vector(instruction.destination.code);
  Lanes& b = wave.Vector(instruction.sources[0].code);
  for (const unsigned lane : LanesOf(wave.exec())) std::swap(a[lane], b[lane]);
}

// Swaps the destination's odd groups of `kGroup` lanes with the source's even ones. The manual does
// not say what an inactive lane gives its partner.
template <unsigned kGroup>
void SwapGroups(Wave& wave, const Instruction& instruction) {
  Lanes& odd = wave.Vector(instruction.destination.code);
  Lanes& even = wave.Vector(instruction.sources[0].code);
  for (unsigned low = 0; low < kLanes; ++low) {
    if ((low & kGroup) != 0) continue;
    const unsigned high = low + kGroup;
    if (Bit(wave.exec(), low) && Bit(wave.exec(), high)) {
      std::swap(even[low], odd[high]);
    } else if (Bit(wave.exec(), low)) {
      even[low] = kPoison;
    } else if (Bit(wave.exec(), high)) {
      odd[high] = kPoison;
    }
  }
}

// These three go through the LDS hardware without using its memory, so they need its wait.
void Deliver(Wave& wave, const DsFields& fields, const Lanes& result) {
  Lanes& to = wave.LoadVector(fields.destination, wave.IssueToLds());
  for (const unsigned lane : LanesOf(wave.exec())) to[lane] = result[lane];
}

U32 IfActive(const Wave& wave, const Lanes& lanes, unsigned lane) {
  return Bit(wave.exec(), lane) ? lanes[lane] : 0;
}

// The lane that `lane` reads. No swizzle crosses from one half of the wave to the other.
unsigned SwizzleSource(U32 pattern, unsigned lane) {
  const U32 mask = Field(pattern, 0, 5);
  const U32 kept = lane & (32 | mask);
  const U32 operand = Field(pattern, 5, 5);
  if (pattern >= 0xe000)
    return kept | kReverseBits(lane % 32) >> (27 + std::popcount(mask));  // FFT.
  if (pattern >= 0xc000) {                                                // A rotation.
    return kept | ((Bit(pattern, 10) ? lane - operand : lane + operand) % 32 & ~mask);
  }
  return Bit(pattern, 15) ? WithinQuad(lane, pattern) : (kept | operand) ^ Field(pattern, 10, 5);
}

void Swizzle(Wave& wave, const Instruction& instruction) {
  const DsFields fields(wave, instruction);
  const Lanes& data = wave.Vector(fields.address);
  Lanes result;
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    result[lane] = IfActive(wave, data, SwizzleSource(fields.offset, lane));
  }
  Deliver(wave, fields, result);
}

template <bool kPulls>
void Permute(Wave& wave, const Instruction& instruction) {
  const DsFields fields(wave, instruction);
  const Lanes& addresses = wave.Vector(fields.address);
  const Lanes& data = wave.Vector(fields.data[0]);
  Lanes result = {};
  for (const unsigned lane : LanesOf(wave.exec())) {
    const unsigned other = (addresses[lane] + fields.offset) / 4 % kLanes;
    result[kPulls ? lane : other] = IfActive(wave, data, kPulls ? other : lane);
  }
  Deliver(wave, fields, result);
}

}  // namespace

uint64_t MoveLanes(const Instruction& instruction, uint64_t exec, const uint32_t* from, Lanes& to) {
  const U64 bits = instruction.bits;
  const bool zero_if_missing = Bit(bits, 51);
  U64 written = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    const std::optional<unsigned> source = DppSource(Field(bits, 40, 9), lane);
    const bool present = source && Bit(exec, *source);
    to[lane] = present ? from[*source] : 0;
    const bool row_and_bank = Bit(bits, 60 + lane / 16) && Bit(bits, 56 + lane / 4 % 4);
    if (row_and_bank && (present || zero_if_missing)) written |= U64{1} << lane;
  }
  return written & exec;
}

void AddCrossLane(Table& table) {
  const Section vop1(table, Encoding::kVop1);
  vop1.Add(0, "v_nop", Nothing);
  vop1.Add(2, "v_readfirstlane_b32", ReadFirstLane);
  vop1.Add(81, "v_swap_b32", Swap);
  vop1.Add(89, "v_permlane16_swap_b32", SwapGroups<16>).Since(Target::kGfx950);
  vop1.Add(90, "v_permlane32_swap_b32", SwapGroups<32>).Since(Target::kGfx950);

  const Section vop3(table, Encoding::kVop3);
  vop3.Add(649, "v_readlane_b32", ReadOneLane);
  vop3.Add(650, "v_writelane_b32", WriteOneLane);

  const Section ds(table, Encoding::kDs);
  ds.Add(61, "ds_swizzle_b32", Swizzle);
  ds.Add(62, "ds_permute_b32", Permute<false>);
  ds.Add(63, "ds_bpermute_b32", Permute<true>);
}

}  // namespace halyard::sim::amdgpu::isa
