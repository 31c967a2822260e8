// Moves, logic, shifts and bit fields.

#include <algorithm>
#include <bit>

#include "tools/sim/cuda/ptx/instructions/form.h"

namespace halyard::sim::cuda::ptx {
namespace {

uint64_t Move(uint64_t a) { return a; }
uint64_t And(uint64_t a, uint64_t b) { return a & b; }
uint64_t Or(uint64_t a, uint64_t b) { return a | b; }
uint64_t Xor(uint64_t a, uint64_t b) { return a ^ b; }
uint64_t Not(uint64_t a) { return ~a; }
uint64_t IsZero(const Instruction& in, uint64_t a) { return ZeroExtend(a, in.type) == 0; }

uint64_t LowBits(uint32_t count) { return count < 64 ? (uint64_t{1} << count) - 1 : ~uint64_t{0}; }

const Instruction* Pack(Thread& thread, const Instruction& in) {
  const uint32_t width = BitsOf(in.type) / in.count;
  uint64_t packed = 0;
  for (uint32_t i = 0; i < in.count; ++i) {
    packed |= (thread[in.slots[1 + i]] & LowBits(width)) << (i * width);
  }
  thread[in.slots[0]] = packed;
  return &in + 1;
}

const Instruction* Unpack(Thread& thread, const Instruction& in) {
  const uint32_t width = BitsOf(in.type) / in.count;
  const uint64_t packed = thread[in.slots[in.count]];
  for (uint32_t i = 0; i < in.count; ++i) thread[in.slots[i]] = packed >> (i * width);
  return &in + 1;
}

uint64_t LookUp(uint32_t a, uint32_t b, uint32_t c, uint8_t table) {
  uint32_t result = 0;
  for (int row = 0; row < 8; ++row) {
    if ((table >> row & 1) == 0) continue;
    result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
  }
  return result;
}

uint64_t ShiftLeft(uint64_t a, uint32_t amount) { return amount < 64 ? a << amount : 0; }

uint64_t ShiftRight(const Instruction& in, uint64_t a, uint32_t amount) {
  return static_cast<uint64_t>(ValueOf(a, in.type) >> std::min(amount, 64U));
}

enum class Toward { kLeft, kRight };
enum class Excess { kClamp, kWrap };

template <Excess Rule>
uint32_t Limit(uint32_t amount) {
  return Rule == Excess::kClamp ? std::min(amount, 32U) : amount % 32;
}

template <Toward Side, Excess Rule>
uint64_t Funnel(uint32_t low, uint32_t high, uint32_t amount) {
  const uint64_t both = uint64_t{high} << 32 | low;
  amount = Limit<Rule>(amount);
  return Side == Toward::kLeft ? both << amount >> 32 : both >> amount;
}

uint64_t CountOnes(const Instruction& in, uint64_t a) {
  return std::popcount(ZeroExtend(a, in.type));
}

uint64_t CountLeadingZeros(const Instruction& in, uint64_t a) {
  return BitsOf(in.type) - std::bit_width(ZeroExtend(a, in.type));
}

// The highest bit that differs from the sign.
template <bool AsShift>
uint64_t FindHighest(const Instruction& in, uint64_t a) {
  const uint64_t width = std::bit_width(ZeroExtend(ValueOf(a, in.type) < 0 ? ~a : a, in.type));
  return AsShift && width != 0 ? BitsOf(in.type) - width : width - 1;
}

uint64_t Reverse(const Instruction& in, uint64_t a) {
  uint64_t result = 0;
  for (uint32_t i = 0; i < BitsOf(in.type); ++i) result = result << 1 | (a >> i & 1);
  return result;
}

uint64_t ExtractField(const Instruction& in, uint64_t a, uint8_t position, uint8_t length) {
  if (length == 0) return 0;
  const uint64_t field = ShiftRight(in, a, position);
  const bool negative = IsSigned(in.type) && (field >> std::min(length - 1, 63) & 1) != 0;
  return negative ? field | ~LowBits(length) : field & LowBits(length);
}

uint64_t InsertField(uint64_t field, uint64_t base, uint8_t position, uint8_t length) {
  const uint64_t mask = ShiftLeft(LowBits(length), position);
  return (base & ~mask) | (ShiftLeft(field, position) & mask);
}

uint64_t Permute(uint32_t low, uint32_t high, uint32_t selectors) {
  const uint64_t both = uint64_t{high} << 32 | low;
  uint64_t result = 0;
  for (int i = 0; i < 4; ++i) {
    const uint32_t selector = selectors >> (4 * i);
    const uint64_t byte = both >> (8 * (selector & 7)) & 0xff;
    const bool sign_only = (selector & 8) != 0;
    result |= (sign_only ? (byte >> 7) * 0xff : byte) << (8 * i);
  }
  return result;
}

// A mode of `prmt` is a table of four sets of selectors, of which the low bits of `choice` pick
// one.
template <uint64_t Selectors>
uint64_t PermuteBy(uint32_t low, uint32_t high, uint32_t choice) {
  return Permute(low, high, Selectors >> (choice % 4 * 16));
}

template <Excess Rule>
uint64_t Mask(uint32_t position, uint32_t length) {
  return LowBits(Limit<Rule>(length)) << Limit<Rule>(position);
}

template <Excess Rule>
uint64_t ExtendLowBits(const Instruction& in, uint64_t a, uint32_t length) {
  return ExtractField(in, a, 0, Limit<Rule>(length));
}

constexpr Form kForms[] = {
    {"mov", kWords | kPred, "da", Compute<Move>},
    {"mov", kBits, "dw", Pack},
    {"mov", kBits, "va", Unpack},
    {"and", kBits | kPred, "daa", Compute<And>},
    {"or", kBits | kPred, "daa", Compute<Or>},
    {"xor", kBits | kPred, "daa", Compute<Xor>},
    {"not", kBits | kPred, "da", Compute<Not>},
    {"cnot", kBits, "da", Compute<IsZero>},
    {"lop3", kB32, "daaaa", Compute<LookUp>},
    {"shl", kBits, "daa", Compute<ShiftLeft>},
    {"shr", kBits | kIntegers, "daa", Compute<ShiftRight>},
    {"shf.l.clamp", kB32, "daaa", Compute<Funnel<Toward::kLeft, Excess::kClamp>>},
    {"shf.l.wrap", kB32, "daaa", Compute<Funnel<Toward::kLeft, Excess::kWrap>>},
    {"shf.r.clamp", kB32, "daaa", Compute<Funnel<Toward::kRight, Excess::kClamp>>},
    {"shf.r.wrap", kB32, "daaa", Compute<Funnel<Toward::kRight, Excess::kWrap>>},
    {"popc", kB32 | kB64, "da", Compute<CountOnes>},
    {"clz", kB32 | kB64, "da", Compute<CountLeadingZeros>},
    {"bfind", kLongIntegers, "da", Compute<FindHighest</*AsShift=*/false>>},
    {"bfind.shiftamt", kLongIntegers, "da", Compute<FindHighest</*AsShift=*/true>>},
    {"brev", kB32 | kB64, "da", Compute<Reverse>},
    {"bfe", kLongIntegers, "daaa", Compute<ExtractField>},
    {"bfi", kB32 | kB64, "daaaa", Compute<InsertField>},
    {"prmt", kB32, "daaa", Compute<Permute>},
    {"prmt.f4e", kB32, "daaa", Compute<PermuteBy<0x6543'5432'4321'3210>>},
    {"prmt.b4e", kB32, "daaa", Compute<PermuteBy<0x0123'7012'6701'5670>>},
    {"prmt.rc8", kB32, "daaa", Compute<PermuteBy<0x3333'2222'1111'0000>>},
    {"prmt.ecl", kB32, "daaa", Compute<PermuteBy<0x3333'3222'3211'3210>>},
    {"prmt.ecr", kB32, "daaa", Compute<PermuteBy<0x3210'2210'1110'0000>>},
    {"prmt.rc16", kB32, "daaa", Compute<PermuteBy<0x3232'1010'3232'1010>>},
    {"bmsk.clamp", kB32, "daa", Compute<Mask<Excess::kClamp>>},
    {"bmsk.wrap", kB32, "daa", Compute<Mask<Excess::kWrap>>},
    {"szext.clamp", kInt32, "daa", Compute<ExtendLowBits<Excess::kClamp>>},
    {"szext.wrap", kInt32, "daa", Compute<ExtendLowBits<Excess::kWrap>>},
};

}  // namespace

std::span<const Form> BitForms() { return kForms; }

}  // namespace halyard::sim::cuda::ptx
