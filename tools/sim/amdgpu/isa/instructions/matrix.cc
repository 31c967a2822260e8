// The matrix cores' products, and the loads from LDS that transpose their operands.

#include <array>
#include <cmath>
#include <cstring>
#include <string>

#include "tools/sim/amdgpu/isa/fail.h"
#include "tools/sim/amdgpu/isa/instructions/table.h"
#include "tools/sim/amdgpu/isa/instructions/transfer.h"
#include "tools/sim/amdgpu/isa/wave.h"

namespace halyard::sim::amdgpu::isa {
namespace {

using Factor = MatrixShape::Factor;

// Hardware ignores EXEC here, and so would use and overwrite the registers of inactive lanes.
void RequireWholeWave(const Wave& wave) {
  if (wave.exec() == kAllLanes) return;
  Violation("a matrix instruction needs all 64 lanes, but EXEC is ", Hex{wave.exec()});
}

// In the order of `Factor`.
struct FactorInfo {
  const char* name;
  const char* sum_name;
  unsigned bits;
};
constexpr FactorInfo kFactors[] = {{"i8", "i32", 8},    {"f16", "f32", 16}, {"bf16", "f32", 16},
                                   {"xf32", "f32", 32}, {"f32", "f32", 32}, {"f64", "f64", 64}};

const FactorInfo& InfoOf(Factor factor) { return kFactors[static_cast<int>(factor)]; }

// The lane whose part of B stands for that of `lane`, by the instruction's BLGP field.
unsigned LaneOfB(unsigned pattern, unsigned lane) {
  if (pattern >= 4) return lane % 16 + 16 * (pattern - 4);
  if (pattern == 3) return (lane + 16) % kLanes;
  return pattern == 0 ? lane : lane % 32 + 32 * (pattern - 1);
}

// One execution of one matrix instruction.
class MatrixProduct {
 public:
  MatrixProduct(Wave& wave, const Instruction& instruction)
      : wave_(wave),
        instruction_(instruction),
        shape_(instruction.opcode->matrix),
        wide_(shape_.factor == Factor::kF64),
        flushes_(wave.target() == Target::kGfx90a && InfoOf(shape_.factor).bits == 16) {}

  void Run() {
    RequireWholeWave(wave_);
    // CBSZ and ABID: each group of blocks takes its A from one of them.
    const unsigned group = 1U << Field(instruction_.bits, 8, 3);
    const unsigned chosen = Field(instruction_.bits, 11, 4);
    const unsigned pattern = Field(instruction_.bits, 61, 3);
    if (group > shape_.blocks || chosen >= group) Violation("CBSZ and ABID name no block");
    if (wide_ && pattern != 0) Illegal("the interpreter does not negate matrices");
    ReadFactor(instruction_.sources[0].code, /*pattern=*/0, a_);
    ReadFactor(instruction_.sources[1].code, pattern, b_);

    // D may overlap C, so all of it is computed before any is written.
    std::array<Lanes, 32> results;
    const unsigned items = shape_.blocks * shape_.side * shape_.side / kLanes;
    const unsigned words = wide_ ? 2 : 1;
    for (unsigned item = 0; item < items; ++item) {
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        const auto [block, row] = RowOfSum(item, lane);
        const U64 bits =
            Accumulate(Addend(item * words, lane), Line(block / group * group + chosen, row),
                       Line(block, lane % shape_.side));
        results[item * words][lane] = Low(bits);
        if (wide_) results[item * words + 1][lane] = High(bits);
      }
    }
    for (unsigned i = 0; i < items * words; ++i) {
      wave_.Vector(instruction_.destination.code + i) = results[i];
    }
  }

 private:
  // The rows of A or the columns of B, block after block. A double holds any element exactly.
  using Lines = std::array<F64, 16 * kLanes>;

  struct BlockRow {
    unsigned block;
    unsigned row;
  };

  unsigned Line(unsigned block, unsigned index) const {
    return (block * shape_.side + index) * shape_.depth;
  }

  // Each lane has a run of one line. Lanes go through the lines of all blocks, and then along K.
  void ReadFactor(unsigned code, unsigned pattern, Lines& lines) {
    const unsigned bits = InfoOf(shape_.factor).bits;
    const unsigned line_count = shape_.blocks * shape_.side;
    const unsigned run = shape_.depth * line_count / kLanes;
    for (unsigned item = 0; item < run; ++item) {
      const Lanes& low = wave_.Vector(code + item * bits / 32);
      const Lanes& high = wide_ ? wave_.Vector(code + 1) : low;
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        const unsigned from = LaneOfB(pattern, lane);
        lines[lane % line_count * shape_.depth + lane / line_count * run + item] =
            ValueOf(Join(low[from], high[from]) >> (item * bits % 32));
      }
    }
  }

  F64 ValueOf(U64 bits) const {
    switch (shape_.factor) {
      case Factor::kI8:
        return SignedField(bits, 0, 8);
      case Factor::kF16:
        return FromBits<F16>(flushes_ ? FlushHalf(bits) : bits);
      case Factor::kBf16:
        return Flushed(FromBrainFloat(bits));
      case Factor::kXf32:  // Only ten bits of the fraction count.
        return FromBits<F32>(bits >> 13 << 13);
      case Factor::kF32:
        return FromBits<F32>(bits);
      default:
        return FromBits<F64>(bits);
    }
  }

  // In C and D a lane keeps to one column, and has four rows of it in consecutive registers (one
  // row of f64). Lanes go along the rows, then down them, and then through the blocks.
  BlockRow RowOfSum(unsigned item, unsigned lane) const {
    const unsigned height = wide_ ? 1 : 4;
    const unsigned band = (item / height * kLanes + lane) / shape_.side;
    const unsigned row = band * height + item % height;
    return {row / shape_.side, row % shape_.side};
  }

  U64 Addend(unsigned word, unsigned lane) const {
    const unsigned code = instruction_.sources[2].code;
    if (code < kV0) return wave_.Uniform(code, wide_ ? Type::kDouble : Type::kFloat);
    return Join(wave_.Vector(code + word)[lane], wide_ ? wave_.Vector(code + word + 1)[lane] : 0);
  }

  // Products of f32 and f64 are fused one after another. Narrower ones are rounded once, at the
  // end.
  U64 Accumulate(U64 addend, unsigned row, unsigned column) const {
    const auto sum_up = [&](auto sum, auto step) {
      for (unsigned k = 0; k < shape_.depth; ++k) sum = step(a_[row + k], b_[column + k], sum);
      return sum;
    };
    switch (shape_.factor) {
      case Factor::kI8:
        return Low(addend + static_cast<I64>(sum_up(0.0, kMultiplyAdd)));
      case Factor::kF32:
        return ToBits(
            sum_up(FromBits<F32>(addend), [](F32 a, F32 b, F32 c) { return kFma(a, b, c); }));
      case Factor::kF64:
        return ToBits(sum_up(FromBits<F64>(addend), kFma));
      default:
        const F64 sum = sum_up(F64{Flushed(FromBits<F32>(addend))}, kMultiplyAdd);
        return ToBits(Flushed(static_cast<F32>(sum)));
    }
  }

  F32 Flushed(F32 value) const { return flushes_ ? Flush(value) : value; }

  Wave& wave_;
  const Instruction& instruction_;
  const MatrixShape shape_;
  const bool wide_;
  const bool flushes_;  // On gfx90a, products of f16 and bf16 have no subnormals in or out.
  Lines a_;
  Lines b_;
};

void MultiplyMatrices(Wave& wave, const Instruction& instruction) {
  MatrixProduct(wave, instruction).Run();
}

// Each sixteen lanes read a matrix with sixteen columns, row after row, and each keeps one column.
template <unsigned kElementBytes>
void ReadTransposed(Wave& wave, const Instruction& instruction) {
  RequireWholeWave(wave);
  const DsFields fields(wave, instruction);
  const Lanes& addresses = wave.Vector(fields.address);
  std::array<std::byte, 8 * kLanes> rows;
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    const U32 address = addresses[lane] + fields.offset;
    if (address % 8 != 0) Violation("a transposing load from ", Hex{address}, " is misaligned");
    std::memcpy(&rows[8 * lane], wave.lds().Locate(address, 8, wave.index()), 8);
  }
  const Ticket ticket = wave.IssueToLds();
  Lanes& low = wave.LoadVector(fields.destination, ticket);
  Lanes& high = wave.LoadVector(fields.destination + 1, ticket);
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    const std::byte* top = &rows[lane / 16 * 16 * 8 + lane % 16 * kElementBytes];
    std::array<std::byte, 8> column;
    for (unsigned at = 0; at < 8; at += kElementBytes) {
      std::memcpy(&column[at], top + 16 * at, kElementBytes);
    }
    low[lane] = Low(std::bit_cast<U64>(column));
    high[lane] = High(std::bit_cast<U64>(column));
  }
}

// Adds products under the names that they have up to gfx90a, or from gfx942.
class MatrixSection {
 public:
  explicit MatrixSection(Table& table) : section_(table, Encoding::kVop3p) {}

  Opcode& AddOld(unsigned number, MatrixShape shape, const char* suffix = "") const {
    return Add(number, shape, Text(InfoOf(shape.factor).name, suffix)).Until(Target::kGfx90a);
  }

  Opcode& AddNew(unsigned number, MatrixShape shape) const {
    const std::string blocks = shape.blocks == 1 ? "" : Text("_", shape.blocks, "b");
    return Add(number, shape, Text(blocks, "_", InfoOf(shape.factor).name)).Since(Target::kGfx942);
  }

  void AddBoth(unsigned number, MatrixShape shape) const {
    AddOld(number, shape);
    AddNew(number, shape);
  }

 private:
  Opcode& Add(unsigned number, MatrixShape shape, const std::string& ending) const {
    const std::string name = Text("v_mfma_", InfoOf(shape.factor).sum_name, "_", shape.side, "x",
                                  shape.side, "x", shape.depth, ending);
    Opcode& opcode = section_.Add(number, name, MultiplyMatrices).With(Operands::kMatrices);
    opcode.matrix = shape;
    return opcode;
  }

  Section section_;
};

}  // namespace

void AddMatrices(Table& table) {
  using enum Factor;
  const MatrixSection mfma(table);
  mfma.AddBoth(64, {kF32, 32, 1, 2});
  mfma.AddBoth(65, {kF32, 16, 1, 4});
  mfma.AddBoth(66, {kF32, 4, 1, 16});
  mfma.AddBoth(68, {kF32, 32, 2, 1});
  mfma.AddBoth(69, {kF32, 16, 4, 1});
  mfma.AddNew(62, {kXf32, 16, 8, 1}).Until(Target::kGfx942);
  mfma.AddNew(63, {kXf32, 32, 4, 1}).Until(Target::kGfx942);
  mfma.AddOld(110, {kF64, 16, 4, 1}).Since(Target::kGfx90a);
  mfma.AddNew(110, {kF64, 16, 4, 1});

  mfma.AddBoth(72, {kF16, 32, 4, 2});
  mfma.AddBoth(73, {kF16, 16, 4, 4});
  mfma.AddBoth(74, {kF16, 4, 4, 16});
  mfma.AddBoth(76, {kF16, 32, 8, 1});
  mfma.AddBoth(77, {kF16, 16, 16, 1});
  mfma.AddNew(84, {kF16, 16, 32, 1}).Since(Target::kGfx950);
  mfma.AddNew(85, {kF16, 32, 16, 1}).Since(Target::kGfx950);

  mfma.AddOld(104, {kBf16, 32, 2, 2});
  mfma.AddOld(105, {kBf16, 16, 2, 4});
  mfma.AddOld(107, {kBf16, 4, 2, 16});
  mfma.AddOld(108, {kBf16, 32, 4, 1});
  mfma.AddOld(109, {kBf16, 16, 8, 1});
  mfma.AddOld(99, {kBf16, 32, 4, 2}, "_1k").Since(Target::kGfx90a);
  mfma.AddOld(100, {kBf16, 16, 4, 4}, "_1k").Since(Target::kGfx90a);
  mfma.AddOld(101, {kBf16, 4, 4, 16}, "_1k").Since(Target::kGfx90a);
  mfma.AddOld(102, {kBf16, 32, 8, 1}, "_1k").Since(Target::kGfx90a);
  mfma.AddOld(103, {kBf16, 16, 16, 1}, "_1k").Since(Target::kGfx90a);
  mfma.AddNew(93, {kBf16, 32, 4, 2});
  mfma.AddNew(94, {kBf16, 16, 4, 4});
  mfma.AddNew(95, {kBf16, 4, 4, 16});
  mfma.AddNew(96, {kBf16, 32, 8, 1});
  mfma.AddNew(97, {kBf16, 16, 16, 1});
  mfma.AddNew(53, {kBf16, 16, 32, 1}).Since(Target::kGfx950);
  mfma.AddNew(55, {kBf16, 32, 16, 1}).Since(Target::kGfx950);

  mfma.AddBoth(80, {kI8, 32, 4, 2});
  mfma.AddBoth(81, {kI8, 16, 4, 4});
  mfma.AddBoth(82, {kI8, 4, 4, 16});
  mfma.AddOld(84, {kI8, 32, 8, 1});
  mfma.AddOld(85, {kI8, 16, 16, 1});
  mfma.AddNew(86, {kI8, 32, 16, 1});
  mfma.AddNew(87, {kI8, 16, 32, 1});
  mfma.AddNew(54, {kI8, 16, 64, 1}).Since(Target::kGfx950);
  mfma.AddNew(56, {kI8, 32, 32, 1}).Since(Target::kGfx950);

  const Section ds(table, Encoding::kDs);
  ds.Add(226, "ds_read_b64_tr_b8", ReadTransposed<1>).Since(Target::kGfx950);
  ds.Add(227, "ds_read_b64_tr_b16", ReadTransposed<2>).Since(Target::kGfx950);
}

}  // namespace halyard::sim::amdgpu::isa
