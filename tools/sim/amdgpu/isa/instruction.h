// A row of the instruction table, and an instruction as decoded.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTION_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTION_H_

#include <array>
#include <cstdint>
#include <string>

#include "tools/sim/amdgpu/isa/grid.h"
#include "tools/sim/amdgpu/isa/lanes.h"

namespace halyard::sim::amdgpu::isa {

class Wave;
struct Instruction;

// Operands are numbered as the encodings number them, with the accumulation registers last.
inline constexpr uint16_t kFlatScratch = 102;
inline constexpr uint16_t kVcc = 106;
inline constexpr uint16_t kM0 = 124;
inline constexpr uint16_t kExec = 126;
inline constexpr uint16_t kZero = 128;
inline constexpr uint16_t kMinusOne = 193;
inline constexpr uint16_t kMinusSixteen = 208;
inline constexpr uint16_t kLiteral = 255;
inline constexpr uint16_t kV0 = 256;
inline constexpr uint16_t kA0 = 512;

enum class Encoding : uint8_t {
  kSop1,
  kSop2,
  kSopc,
  kSopk,
  kSopp,
  kSmem,
  kVop1,
  kVop2,
  kVopc,
  kVop3,
  kVop3p,
  kDs,
  kFlat,
  kScratch,
  kGlobal,
  kMubuf,
};

// What decides an operand's width, its sign bit and the value of a constant.
enum class Type : uint8_t {
  kNone,
  kInt16,
  kHalf,
  kHalfPair,  // A constant or a sign is that of the low half.
  kBrainFloatPair,
  kInt32,
  kFloat,
  kUnsigned64,
  kSigned64,
  kDouble,
  kFlag,    // The lane's bit of a pair of scalar registers.
  kLane,    // The lane's number.
  kOpcode,  // The opcode's number.
};

constexpr bool IsWide(Type type) { return type >= Type::kUnsigned64 && type <= Type::kDouble; }
constexpr bool IsNarrow(Type type) { return type >= Type::kInt16 && type <= Type::kBrainFloatPair; }
constexpr bool IsReal(Type type) {
  return type == Type::kHalf || type == Type::kFloat || type == Type::kDouble;
}

// How an instruction's operands differ from those of others in its encoding.
enum class Operands : uint8_t {
  kUsual,
  kAccumulate,     // The third source is the destination.
  kLiteralSecond,  // A literal follows, and is the second source.
  kLiteralThird,
  kFromAccumulator,
  kToAccumulator,
  kAccumulators,
  kTruthTable,  // It stands where the modifiers would.
  kPacked,      // Computed once for each half.
  kPackedMove,
  kPackedFactors,  // The first two sources have the modifiers of packed ones.
  kMixed,          // Each source is a float or either half of its register.
  kMixedHigh,
  kMatrices,
};

inline constexpr unsigned kMaxSources = 4;

// The sources and results of a vector instruction, for all lanes.
struct Input {
  const uint32_t* low = nullptr;
  const uint32_t* high = nullptr;
};
using Inputs = std::array<Input, kMaxSources>;

struct Outputs {
  Lanes low;
  Lanes high;
  Lanes flags;  // All ones or zero.
};

// What a memory instruction does at each lane's address.
struct Access {
  enum class Kind : uint8_t { kLoad, kLoadToLds, kStore, kAtomic };
  enum class Half : uint8_t { kNeither, kLow, kHigh };

  Kind kind = Kind::kLoad;
  uint8_t bytes = 4;
  bool sign_extend = false;
  Half half = Half::kNeither;  // Of the register.
  uint8_t pair_stride = 0;     // In elements, for LDS instructions with two addresses.
  bool returns = false;        // For LDS atomics. Others have a bit for it.
  bool two_operands = false;
  uint64_t (*combine)(uint64_t old, uint64_t first, uint64_t second) = nullptr;

  unsigned dwords() const { return (bytes + 3) / 4; }
};

// What a matrix instruction computes: `blocks` products, each of a `side` by `depth` matrix and a
// `depth` by `side` one.
struct MatrixShape {
  enum class Factor : uint8_t { kI8, kF16, kBf16, kXf32, kF32, kF64 };

  Factor factor = Factor::kF32;
  unsigned side = 0;
  unsigned depth = 0;
  unsigned blocks = 0;
};

using Execute = void (*)(Wave&, const Instruction&);
using Compute = void (*)(const Inputs&, Outputs&);

struct Opcode {
  Opcode& Since(Target target) {
    first_target = target;
    return *this;
  }

  Opcode& Until(Target target) {
    last_target = target;
    return *this;
  }

  Opcode& With(Operands unusual) {
    operands = unusual;
    return *this;
  }

  std::string name;
  Encoding encoding = Encoding::kSopp;
  uint16_t number = 0;
  Target first_target = Target::kGfx908;
  Target last_target = Target::kGfx950;
  Execute execute = nullptr;
  Operands operands = Operands::kUsual;

  std::array<Type, kMaxSources> sources = {};
  Type result = Type::kNone;
  bool sets_flag = false;
  bool sets_exec = false;
  Compute compute = nullptr;
  Compute saturate = nullptr;  // In place of `compute`, for integers with `clamp`.

  Access access;
  MatrixShape matrix;
};

// In the order of SDWA's selectors.
enum class Part : uint8_t { kByte0, kByte1, kByte2, kByte3, kWord0, kWord1, kDword };
enum class Rest : uint8_t { kZeros, kSign, kKept };

struct Source {
  uint16_t code = kZero;
  Part part = Part::kDword;
  bool sign_extend : 1 = false;
  bool absolute : 1 = false;
  bool negate : 1 = false;
  bool from_half : 1 = false;
};
using Sources = std::array<Source, kMaxSources>;

struct Destination {
  uint16_t code = 0;
  Part part = Part::kDword;
  Rest rest = Rest::kZeros;
};

// Memory instructions take their fields from `bits`, which is cheap beside 64 accesses.
struct Instruction {
  const Opcode* opcode = nullptr;
  uint64_t bits = 0;
  uint32_t literal = 0;
  Sources sources;
  Sources high_sources;  // Of packed instructions.
  Destination destination;
  uint16_t flag_destination = kVcc;
  uint8_t size_bytes = 4;
  uint8_t output_scale = 0;
  bool clamp = false;
  bool dpp = false;
};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTION_H_
