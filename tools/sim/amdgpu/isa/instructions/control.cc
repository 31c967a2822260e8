// Branches, calls, waits, barriers, traps and the hardware's own registers.

#include "tools/sim/amdgpu/isa/fail.h"
#include "tools/sim/amdgpu/isa/instructions/functions.h"
#include "tools/sim/amdgpu/isa/instructions/table.h"
#include "tools/sim/amdgpu/isa/wave.h"

namespace halyard::sim::amdgpu::isa {
namespace {

void Branch(Wave& wave, const Instruction& instruction) {
  wave.pc += 4 * I64{SignedField(instruction.bits, 0, 16)};
}

template <typename Condition>
Execute BranchIf(Condition /*condition*/) {
  return [](Wave& wave, const Instruction& instruction) {
    if (Condition()(wave)) Branch(wave, instruction);
  };
}

void GetPc(Wave& wave, const Instruction& instruction) {
  wave.SetPair(instruction.destination.code, wave.pc);
}

void SetPc(Wave& wave, const Instruction& instruction) {
  wave.pc = wave.Pair(instruction.sources[0].code);
}

void SwapPc(Wave& wave, const Instruction& instruction) {
  const U64 callee = wave.Pair(instruction.sources[0].code);
  GetPc(wave, instruction);
  wave.pc = callee;
}

void Call(Wave& wave, const Instruction& instruction) {
  GetPc(wave, instruction);
  Branch(wave, instruction);
}

template <Wave::State kState>
void Become(Wave& wave, const Instruction& /*instruction*/) {
  wave.state = kState;
}

void Wait(Wave& wave, const Instruction& instruction) {
  const U64 bits = instruction.bits;
  wave.Wait(/*vmcnt=*/Field(bits, 14, 2) << 4 | Field(bits, 0, 4), /*lgkmcnt=*/Field(bits, 8, 4));
}

void Trap(Wave& /*wave*/, const Instruction& instruction) {
  constexpr U32 kDebugTrap = 3;  // ROCr's handler returns from it unless a debugger is attached.
  if (instruction.literal == kDebugTrap) return;
  throw Fault(Fault::Kind::kTrap, Text("the kernel raised trap ", instruction.literal));
}

// Hardware registers.
constexpr U32 kModeRegister = 1;
constexpr U32 kWaveIdRegister = 4;
constexpr U32 kAperturesRegister = 15;
constexpr U32 kChipletRegister = 20;

struct HardwareField {
  explicit HardwareField(const Instruction& instruction)
      : id(Field(instruction.bits, 0, 6)),
        first(Field(instruction.bits, 6, 5)),
        width(Field(instruction.bits, 11, 5) + 1) {}

  [[noreturn]] void Refuse() const {
    Illegal("the interpreter does not know hardware register ", id);
  }

  U32 id;
  U32 first;
  U32 width;
};

U32 HardwareRegister(const Wave& wave, HardwareField field) {
  switch (field.id) {
    case kModeRegister:
      return wave.mode();
    case kWaveIdRegister:  // Every workgroup is on the first compute unit.
      return wave.index();
    case kAperturesRegister:
      return Pack(kScratchAperture >> 48, kLdsAperture >> 48);
    case kChipletRegister:
      return 0;
    default:
      field.Refuse();
  }
}

void GetRegister(Wave& wave, const Instruction& instruction) {
  const HardwareField field(instruction);
  wave.SetScalar(instruction.destination.code,
                 Field(HardwareRegister(wave, field), field.first, field.width));
}

template <unsigned kSource>
void SetRegister(Wave& wave, const Instruction& instruction) {
  const HardwareField field(instruction);
  if (field.id != kModeRegister) field.Refuse();
  const U32 value = wave.Uniform(instruction, kSource);
  const U32 mask = kBitMask<U64>(field.width, field.first);
  wave.SetMode((wave.mode() & ~mask) | (value << field.first & mask));
}

// M0 has the index in its low byte, and in bits 12 to 15 the operands that it applies to.
void SetIndex(Wave& wave, const Instruction& instruction) {
  const U32 index = wave.Uniform(instruction, 0);
  wave.SetScalar(kM0, (wave.Scalar(kM0) & ~0xffU) | Field(index, 0, 8));
}

template <unsigned kFirstBit>
void SetIndexMode(Wave& wave, const Instruction& instruction) {
  wave.SetScalar(kM0, (wave.Scalar(kM0) & ~0xf000U) | Field(instruction.bits, kFirstBit, 4) << 12);
}

void StartIndexing(Wave& wave, const Instruction& instruction) {
  SetIndex(wave, instruction);
  SetIndexMode<8>(wave, instruction);
  wave.indexes_vectors = true;
}

void StopIndexing(Wave& wave, const Instruction& /*instruction*/) { wave.indexes_vectors = false; }

}  // namespace

void AddControl(Table& table) {
  const Section sopp(table, Encoding::kSopp);
  sopp.Add(0, "s_nop", Nothing);
  sopp.Add(1, "s_endpgm", Become<Wave::State::kEnded>);
  sopp.Add(2, "s_branch", Branch);
  sopp.Add(3, "s_wakeup", Nothing);
  sopp.Add(4, "s_cbranch_scc0", BranchIf([](Wave& wave) { return !wave.scc; }));
  sopp.Add(5, "s_cbranch_scc1", BranchIf([](Wave& wave) { return wave.scc; }));
  sopp.Add(6, "s_cbranch_vccz", BranchIf([](Wave& wave) { return wave.Pair(kVcc) == 0; }));
  sopp.Add(7, "s_cbranch_vccnz", BranchIf([](Wave& wave) { return wave.Pair(kVcc) != 0; }));
  sopp.Add(8, "s_cbranch_execz", BranchIf([](Wave& wave) { return wave.exec() == 0; }));
  sopp.Add(9, "s_cbranch_execnz", BranchIf([](Wave& wave) { return wave.exec() != 0; }));
  sopp.Add(10, "s_barrier", Become<Wave::State::kAtBarrier>);
  sopp.Add(12, "s_waitcnt", Wait);
  sopp.Add(14, "s_sleep", Become<Wave::State::kSleeping>);
  sopp.Add(15, "s_setprio", Nothing);
  sopp.Add(18, "s_trap", Trap);
  sopp.Add(19, "s_icache_inv", Nothing);
  sopp.Add(28, "s_set_gpr_idx_off", StopIndexing);
  sopp.Add(29, "s_set_gpr_idx_mode", SetIndexMode<0>);

  const Section sop1(table, Encoding::kSop1);
  sop1.Add(28, "s_getpc_b64", GetPc);
  sop1.Add(29, "s_setpc_b64", SetPc);
  sop1.Add(30, "s_swappc_b64", SwapPc);
  sop1.Add(50, "s_set_gpr_idx_idx", SetIndex);

  const Section sopk(table, Encoding::kSopk);
  sopk.Add(17, "s_getreg_b32", GetRegister);
  sopk.Add(18, "s_setreg_b32", SetRegister<0>);
  sopk.Add(20, "s_setreg_imm32_b32", SetRegister<1>).With(Operands::kLiteralSecond);
  sopk.Add(21, "s_call_b64", Call);

  Section(table, Encoding::kSopc).Add(17, "s_set_gpr_idx_on", StartIndexing);
}

}  // namespace halyard::sim::amdgpu::isa
