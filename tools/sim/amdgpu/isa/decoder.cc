#include "tools/sim/amdgpu/isa/decoder.h"

#include <utility>

#include "tools/sim/amdgpu/isa/fail.h"
#include "tools/sim/amdgpu/isa/instructions/table.h"

namespace halyard::sim::amdgpu::isa {
namespace {

// In place of a short vector instruction's first source, these announce a second word.
constexpr uint16_t kSdwa = 249;
constexpr uint16_t kDpp = 250;

// Bits 26 to 29 of an instruction whose bits 30 and 31 are set.
enum class LongKind : uint8_t { kScalarMemory = 0, kVector = 4, kLds = 6, kFlat = 7, kBuffer = 8 };

// The bits are numbered as in the tables of AMD's manuals, with the second word's from 32.
class Decoder {
 public:
  Decoder(uint64_t bits, Target target) : target_(target) { out_.bits = bits; }

  Instruction Run() && {
    if (!Flag(31)) {
      ShortVector();
    } else if (!Flag(30)) {
      Scalar();
    } else {
      Long();
    }
    return out_;
  }

 private:
  uint16_t Get(unsigned first, unsigned width) const { return Field(out_.bits, first, width); }
  bool Flag(unsigned index) const { return Bit(out_.bits, index); }

  template <typename... Parts>
  [[noreturn]] void Unknown(const Parts&... what) const {
    Illegal("the interpreter does not know ", what..., " (the words ", Hex{Low(out_.bits)}, " ",
            Hex{High(out_.bits)}, ")");
  }

  const Opcode& Find(Encoding encoding, unsigned number) {
    out_.opcode = Table::Get().Find(encoding, number, target_);
    if (out_.opcode == nullptr) Unknown(Name(encoding), " opcode ", number);
    return *out_.opcode;
  }

  void TakeLiteral() {
    out_.literal = High(out_.bits);
    out_.size_bytes = 8;
  }

  // An instruction that reads its destination has that as the source that it has no field for.
  void Scalar() {
    auto& [first, second, third, fourth] = out_.sources;
    out_.destination.code = Get(16, 7);
    first.code = Get(0, 8);
    second.code = Get(8, 8);
    if (Get(23, 7) == 0x7f) {
      Find(Encoding::kSopp, Get(16, 7));
      out_.literal = Get(0, 16);
      return;
    }
    if (Get(23, 7) == 0x7e) {
      Find(Encoding::kSopc, Get(16, 7));
    } else if (Get(23, 7) == 0x7d) {
      Find(Encoding::kSop1, Get(8, 8));
      second.code = out_.destination.code;
    } else if (Get(28, 2) == 3) {
      first.code = out_.destination.code;
      second.code = kLiteral;
      out_.literal = Get(0, 16);
      if (Find(Encoding::kSopk, Get(23, 5)).operands == Operands::kLiteralSecond) TakeLiteral();
      return;
    } else {
      Find(Encoding::kSop2, Get(23, 7));
    }
    if (first.code == kLiteral || second.code == kLiteral) TakeLiteral();
  }

  void ShortVector() {
    out_.destination.code = kV0 + Get(17, 8);
    out_.sources[0].code = Get(0, 9);
    out_.sources[1].code = kV0 + Get(9, 8);
    out_.sources[2].code = kVcc;
    if (Get(25, 6) == 0x3f) {
      Find(Encoding::kVop1, Get(9, 8));
    } else if (Get(25, 6) == 0x3e) {
      Find(Encoding::kVopc, Get(17, 8));
    } else {
      Find(Encoding::kVop2, Get(25, 6));
    }
    if (Get(0, 9) == kLiteral) TakeLiteral();
    if (Get(0, 9) == kSdwa) Sdwa();
    if (Get(0, 9) == kDpp) Dpp();
    FinishVector();
  }

  Part PartAt(unsigned first) const {
    const auto part = static_cast<Part>(Get(first, 3));
    if (part > Part::kDword) Unknown("this SDWA selector");
    return part;
  }

  void Sdwa() {
    out_.size_bytes = 8;
    out_.sources[0].code = Get(32, 8);
    out_.sources[1].code = Get(9, 8);
    for (unsigned i = 0; i < 2; ++i) {
      Source& source = out_.sources[i];
      const unsigned first = 48 + 8 * i;
      source.part = PartAt(first);
      source.sign_extend = Flag(first + 3);
      source.negate = Flag(first + 4);
      source.absolute = Flag(first + 5);
      if (!Flag(first + 7)) source.code += kV0;
    }
    if (out_.opcode->encoding == Encoding::kVopc) {
      if (Flag(47)) out_.flag_destination = Get(40, 7);
      return;
    }
    out_.destination.part = PartAt(40);
    out_.destination.rest = static_cast<Rest>(Get(43, 2));
    out_.clamp = Flag(45);
    out_.output_scale = Get(46, 2);
  }

  void Dpp() {
    out_.size_bytes = 8;
    out_.dpp = true;
    out_.sources[0].code = kV0 + Get(32, 8);
    for (unsigned i = 0; i < 2; ++i) {
      out_.sources[i].negate = Flag(52 + 2 * i);
      out_.sources[i].absolute = Flag(53 + 2 * i);
    }
  }

  void Long() {
    out_.size_bytes = 8;
    switch (static_cast<LongKind>(Get(26, 4))) {
      case LongKind::kScalarMemory:
        Find(Encoding::kSmem, Get(18, 8));
        break;
      case LongKind::kVector:
        LongVector();
        break;
      case LongKind::kLds:
        Find(Encoding::kDs, Get(17, 8));
        if (Flag(16)) Unknown("the global data share");
        break;
      case LongKind::kFlat:
        if (Get(14, 2) == 3) Unknown("this segment");
        Find(std::array{Encoding::kFlat, Encoding::kScratch, Encoding::kGlobal}[Get(14, 2)],
             Get(18, 7));
        break;
      case LongKind::kBuffer:
        Find(Encoding::kMubuf, Get(18, 7));
        break;
      default:
        Unknown("this encoding");
    }
  }

  void LongVector() {
    out_.destination.code = kV0 + Get(0, 8);
    out_.clamp = Flag(15);
    for (unsigned i = 0; i < 3; ++i) {
      out_.sources[i].code = Get(32 + 9 * i, 9);
      out_.sources[i].negate = Flag(61 + i);
      if (out_.sources[i].code == kLiteral) Unknown("a literal in a long vector instruction");
    }
    if (Get(23, 3) == 7) {
      Vop3p();
    } else {
      Vop3();
    }
    FinishVector();
  }

  // The opcodes of the short encodings come first.
  const Opcode& FindVop3(unsigned number) {
    if (number < 256) return Find(Encoding::kVopc, number);
    if (number < 320) return Find(Encoding::kVop2, number - 256);
    if (number < 448) return Find(Encoding::kVop1, number - 320);
    return Find(Encoding::kVop3, number);
  }

  void Vop3() {
    const Opcode& opcode = FindVop3(Get(16, 10));
    out_.output_scale = Get(59, 2);
    if (opcode.encoding == Encoding::kVopc) {
      out_.flag_destination = Get(0, 8);
      out_.clamp = false;  // Here it only asks for an exception on a NaN.
    } else if (opcode.sets_flag) {
      out_.flag_destination = Get(8, 7);
      return;
    }
    for (unsigned i = 0; i < 3; ++i) {
      out_.sources[i].absolute = Flag(8 + i);
      if (Flag(11 + i)) out_.sources[i].part = Part::kWord1;
    }
    // Only the 16-bit instructions that gfx9 added keep the other half of their destination.
    constexpr unsigned kLastLegacyOpcode = 495;
    if (IsNarrow(opcode.result) && (opcode.number > kLastLegacyOpcode || Flag(14))) {
      WriteHalf(Flag(14));
    }
  }

  void WriteHalf(bool high) {
    out_.destination.part = high ? Part::kWord1 : Part::kWord0;
    out_.destination.rest = Rest::kKept;
  }

  void Vop3p() {
    const Opcode& opcode = Find(Encoding::kVop3p, Get(16, 7));
    if (opcode.operands == Operands::kMatrices) return Matrices();
    const bool mixed =
        opcode.operands == Operands::kMixed || opcode.operands == Operands::kMixedHigh;
    const bool packed =
        opcode.operands == Operands::kPacked || opcode.operands == Operands::kPackedMove;
    const bool factors = opcode.operands == Operands::kPackedFactors;
    for (unsigned i = 0; i < 3; ++i) {
      Source& source = out_.sources[i];
      const bool select_low = Flag(11 + i);
      const bool select_high = Flag(i == 2 ? 14 : 59 + i);
      if (mixed) {
        source.absolute = Flag(8 + i);
        source.from_half = select_high;
        if (select_high) source = Select(source, select_low, Type::kHalf);
      } else if (packed || (factors && i < 2)) {
        const Type type = factors ? Type::kHalf : opcode.result;
        out_.high_sources[i] = Select(source, select_high, type);
        out_.high_sources[i].negate = Flag(8 + i);
        source = Select(source, select_low, type);
      } else if ((source.negate && !factors) || Flag(8 + i) || select_low || !select_high) {
        Unknown("modifiers of ", opcode.name);
      }
    }
    if (mixed && IsNarrow(opcode.result)) WriteHalf(opcode.operands == Operands::kMixedHigh);
    if (opcode.operands == Operands::kPackedMove) out_.high_sources[0] = out_.sources[1];
  }

  // Bits say which operands are in accumulation registers. On gfx908, C and D always are.
  void Matrices() {
    const bool sums_accumulate = Flag(15) || target_ == Target::kGfx908;
    const std::array accumulates = {Flag(59), Flag(60), sums_accumulate};
    for (unsigned i = 0; i < 3; ++i) {
      const uint16_t code = out_.sources[i].code;
      if (code < kV0 && (i < 2 || code < kZero)) Unknown("this operand of ", out_.opcode->name);
      out_.sources[i] = {.code = code};
      if (code >= kV0 && accumulates[i]) out_.sources[i].code += kA0 - kV0;
    }
    if (sums_accumulate) out_.destination.code += kA0 - kV0;
    out_.clamp = false;
  }

  // One half of a packed source.
  static Source Select(Source source, bool high, Type type) {
    if (!high) return source;
    if (IsNarrow(type)) {
      source.part = Part::kWord1;
    } else if (source.code < kZero || source.code >= kV0) {
      ++source.code;
    } else {
      source.code = source.code >= kMinusOne && source.code <= kMinusSixteen ? kMinusOne : kZero;
    }
    return source;
  }

  void FinishVector() {
    const Opcode& opcode = *out_.opcode;
    auto& [first, second, third, fourth] = out_.sources;
    fourth.code = kVcc;
    switch (opcode.operands) {
      case Operands::kAccumulate:
        third = {.code = out_.destination.code};
        break;
      case Operands::kLiteralSecond:
        third = std::exchange(second, {.code = kLiteral});
        TakeLiteral();
        break;
      case Operands::kLiteralThird:
        third = {.code = kLiteral};
        TakeLiteral();
        break;
      case Operands::kFromAccumulator:
        first.code += kA0 - kV0;
        break;
      case Operands::kAccumulators:
        first.code += kA0 - kV0;
        [[fallthrough]];
      case Operands::kToAccumulator:
        out_.destination.code += kA0 - kV0;
        break;
      case Operands::kTruthTable:
        out_.literal = Get(59, 2) << 6 | Get(8, 3) << 3 | Get(61, 3);
        out_.output_scale = 0;
        for (Source& source : out_.sources) source = {.code = source.code, .part = source.part};
        fourth.code = kLiteral;
        break;
      default:
        break;
    }
    if (out_.clamp && !IsReal(opcode.result) && opcode.saturate == nullptr) {
      Unknown("clamp on ", opcode.name);
    }
  }

  Target target_;
  Instruction out_;
};

}  // namespace

Instruction Decode(uint64_t bits, Target target) { return Decoder(bits, target).Run(); }

}  // namespace halyard::sim::amdgpu::isa
