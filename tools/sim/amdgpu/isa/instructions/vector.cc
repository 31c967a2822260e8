#include "tools/sim/amdgpu/isa/instructions/vector.h"

#include <algorithm>
#include <numeric>

#include "tools/sim/amdgpu/isa/wave.h"

namespace halyard::sim::amdgpu::isa {
namespace {

constexpr Lanes kLaneNumbers = [] {
  Lanes numbers;
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}();

// Each lane's bit in its half of a mask. With it, the host's vectors need no variable shift.
constexpr Lanes kLaneBits = [] {
  Lanes bits;
  for (unsigned lane = 0; lane < kLanes; ++lane) bits[lane] = 1U << lane % 32;
  return bits;
}();

void Expand(uint64_t mask, Lanes& flags) {
  const uint32_t low = Low(mask);
  const uint32_t high = High(mask);
  for (unsigned lane = 0; lane < 32; ++lane) {
    flags[lane] = (low & kLaneBits[lane]) != 0 ? ~0U : 0;
    flags[lane + 32] = (high & kLaneBits[lane]) != 0 ? ~0U : 0;
  }
}

uint64_t Compress(const Lanes& flags) {
  uint32_t low = 0;
  uint32_t high = 0;
  for (unsigned lane = 0; lane < 32; ++lane) {
    low |= flags[lane] & kLaneBits[lane];
    high |= flags[lane + 32] & kLaneBits[lane];
  }
  return Join(low, high);
}

unsigned WidthOf(Part part) { return part < Part::kWord0 ? 8 : 16; }
unsigned FirstBitOf(Part part) { return static_cast<unsigned>(part) % 4 * WidthOf(part); }

void FlushAll(Lanes& lanes) {
  for (uint32_t& bits : lanes) bits = ToBits(Flush(FromBits<F32>(bits)));
}

// Room for a source that is not simply a vector register.
struct Staged {
  Lanes low;
  Lanes high;
};

void Modify(Source source, Type type, Staged& staged) {
  if (source.part != Part::kDword) {
    const unsigned first = FirstBitOf(source.part);
    const unsigned width = WidthOf(source.part);
    for (uint32_t& bits : staged.low) {
      bits = source.sign_extend ? SignedField(bits, first, width) : Field(bits, first, width);
    }
  }
  if (source.from_half) {
    for (uint32_t& bits : staged.low) bits = ToBits(static_cast<F32>(FromBits<F16>(bits)));
  }
  const uint32_t sign = IsNarrow(type) ? 1U << 15 : 1U << 31;
  const uint32_t kept = source.absolute ? ~sign : ~0U;
  const uint32_t flipped = source.negate ? sign : 0;
  for (uint32_t& bits : IsWide(type) ? staged.high : staged.low) bits = (bits & kept) ^ flipped;
}

template <typename Real>
void ScaleAndClamp(const Instruction& instruction, Outputs& outputs) {
  constexpr std::array kScales = {1.0, 2.0, 4.0, 0.5};
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    double value = ReadLane<Real>({outputs.low.data(), outputs.high.data()}, lane);
    value *= kScales[instruction.output_scale];
    if (instruction.clamp) value = value > 0 ? std::min(value, 1.0) : 0;
    Result<Real>::Write(static_cast<Real>(value), outputs, lane);
  }
}

// One execution of one instruction.
class Operation {
 public:
  Operation(Wave& wave, const Instruction& instruction)
      : wave_(wave), instruction_(instruction), opcode_(*instruction.opcode), lanes_(wave.exec()) {}

  void Run() {
    Outputs outputs;
    Evaluate(instruction_.sources, outputs);
    bool wide = IsWide(opcode_.result);
    if (opcode_.operands == Operands::kPacked || opcode_.operands == Operands::kPackedMove) {
      Outputs second;
      Evaluate(instruction_.high_sources, second);
      wide = !IsNarrow(opcode_.result);
      if (wide) {
        outputs.high = second.low;
      } else {
        for (unsigned lane = 0; lane < kLanes; ++lane) outputs.low[lane] |= second.low[lane] << 16;
      }
    }
    if (opcode_.result != Type::kNone) {
      const unsigned code = Indexed(instruction_.destination.code, kDestination);
      Lanes& low = wave_.Vector(code);
      if (instruction_.destination.part != Part::kDword) PlacePart(low, outputs.low);
      Write(outputs.low, low);
      if (wide) Write(outputs.high, wave_.Vector(code + 1));
    }
    if (opcode_.sets_flag) {
      const uint64_t mask = Compress(outputs.flags) & lanes_;
      wave_.SetPair(instruction_.flag_destination, mask);
      if (opcode_.sets_exec) wave_.SetPair(kExec, mask);
    }
  }

 private:
  static constexpr unsigned kDestination = 3;

  // M0 has the index, and a bit for each of three sources and the destination.
  unsigned Indexed(unsigned code, unsigned operand) const {
    if (!wave_.indexes_vectors) return code;
    const uint32_t m0 = wave_.Scalar(kM0);
    return Bit(m0, 12 + operand) ? code + Field(m0, 0, 8) : code;
  }

  void Evaluate(const Sources& sources, Outputs& outputs) {
    std::array<Staged, kMaxSources> staged;
    Inputs inputs;
    for (unsigned i = 0; i < kMaxSources && opcode_.sources[i] != Type::kNone; ++i) {
      const bool is_pair = opcode_.operands == Operands::kPackedFactors && i < 2;
      inputs[i] = is_pair ? FetchPair(i, staged[i]) : Fetch(sources[i], i, staged[i]);
    }
    const bool saturates = instruction_.clamp && opcode_.saturate != nullptr;
    (saturates ? opcode_.saturate : opcode_.compute)(inputs, outputs);
    if (instruction_.clamp || instruction_.output_scale != 0) {
      if (opcode_.result == Type::kHalf) ScaleAndClamp<F16>(instruction_, outputs);
      if (opcode_.result == Type::kFloat) ScaleAndClamp<F32>(instruction_, outputs);
      if (opcode_.result == Type::kDouble) ScaleAndClamp<F64>(instruction_, outputs);
    }
    if (opcode_.result == Type::kFloat && wave_.flushes_float_results()) FlushAll(outputs.low);
  }

  Input Fetch(Source source, unsigned index, Staged& staged) {
    const Type type = opcode_.sources[index];
    const Input in_stage = {staged.low.data(), staged.high.data()};
    if (type == Type::kLane) return {kLaneNumbers.data()};
    if (type == Type::kOpcode) {
      staged.low.fill(opcode_.number);
      return in_stage;
    }
    if (type == Type::kFlag) {
      Expand(wave_.Uniform(source.code, Type::kUnsigned64), staged.low);
      return in_stage;
    }

    const bool wide = IsWide(type);
    const bool flushes = type == Type::kFloat && wave_.flushes_float_sources();
    const bool modifies =
        source.part != Part::kDword || source.absolute || source.negate || source.from_half;
    if (source.code < kV0) {
      const uint64_t value =
          wave_.Uniform(source.code, source.from_half ? Type::kHalf : type, instruction_.literal);
      staged.low.fill(Low(value));
      if (wide) staged.high.fill(High(value));
    } else {
      const unsigned code = Indexed(source.code, index);
      const Lanes& low = wave_.Vector(code);
      const Lanes& high = wide ? wave_.Vector(code + 1) : low;
      if (instruction_.dpp && index == 0) {
        lanes_ = MoveLanes(instruction_, wave_.exec(), low.data(), staged.low);
        if (wide) MoveLanes(instruction_, wave_.exec(), high.data(), staged.high);
      } else if (modifies || flushes) {
        staged = {low, high};
      } else {
        return {low.data(), high.data()};
      }
    }
    if (modifies) Modify(source, type, staged);
    if (flushes) FlushAll(staged.low);
    return in_stage;
  }

  Input FetchPair(unsigned index, Staged& staged) {
    Staged other;
    const Input low = Fetch(instruction_.sources[index], index, staged);
    const Input high = Fetch(instruction_.high_sources[index], index, other);
    for (unsigned lane = 0; lane < kLanes; ++lane)
      staged.low[lane] = Pack(low.low[lane], high.low[lane]);
    return {staged.low.data()};
  }

  void PlacePart(const Lanes& old, Lanes& result) const {
    const auto [code, part, rest] = instruction_.destination;
    const unsigned first = FirstBitOf(part);
    const unsigned width = WidthOf(part);
    const uint32_t kept = rest == Rest::kKept ? ~kBitMask<U32>(width, first) : 0;
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      const uint32_t value =
          rest == Rest::kSign ? SignedField(result[lane], 0, width) : Field(result[lane], 0, width);
      result[lane] = value << first | (old[lane] & kept);
    }
  }

  void Write(const Lanes& from, Lanes& __restrict to) const {
    if (lanes_ == kAllLanes) {
      to = from;
      return;
    }
    Lanes flags;
    Expand(lanes_, flags);
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      to[lane] = (from[lane] & flags[lane]) | (to[lane] & ~flags[lane]);
    }
  }

  Wave& wave_;
  const Instruction& instruction_;
  const Opcode& opcode_;
  uint64_t lanes_;  // That are written.
};

}  // namespace

void ExecuteVector(Wave& wave, const Instruction& instruction) {
  Operation(wave, instruction).Run();
}

Opcode& VectorSection::Add(unsigned number, std::string_view name,
                           std::array<Type, kMaxSources> sources, Type result, bool sets_flag,
                           Compute compute) const {
  Opcode& opcode = section_.Add(number, name, ExecuteVector).With(operands_);
  opcode.sources = sources;
  opcode.result = result;
  opcode.sets_flag = sets_flag;
  opcode.compute = compute;
  return opcode;
}

}  // namespace halyard::sim::amdgpu::isa
