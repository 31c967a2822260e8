// Integer arithmetic.

#include <algorithm>

#include "tools/sim/cuda/ptx/instructions/form.h"

namespace halyard::sim::cuda::ptx {
namespace {

__extension__ using Uint128 = unsigned __int128;

uint64_t Add(uint64_t a, uint64_t b) { return a + b; }
uint64_t Subtract(uint64_t a, uint64_t b) { return a - b; }
uint64_t Negate(const Instruction& in, uint64_t a) { return -Extend(a, in.type); }
uint64_t MultiplyLow(uint64_t a, uint64_t b) { return a * b; }

uint64_t AddSaturating(int32_t a, int32_t b) { return Saturate(Int128{a} + b, Type::kS32); }
uint64_t SubtractSaturating(int32_t a, int32_t b) { return Saturate(Int128{a} - b, Type::kS32); }

uint64_t MultiplyWide(const Instruction& in, uint64_t a, uint64_t b) {
  return Extend(a, in.type) * Extend(b, in.type);
}

uint64_t MultiplyHigh(const Instruction& in, uint64_t a, uint64_t b) {
  const Uint128 product = static_cast<Uint128>(ValueOf(a, in.type)) * ValueOf(b, in.type);
  return static_cast<uint64_t>(product >> BitsOf(in.type));
}

template <int Shift>
uint64_t Multiply24(const Instruction& in, uint32_t a, uint32_t b) {
  return (ValueOf(a << 8, in.type) >> 8) * (ValueOf(b << 8, in.type) >> 8) >> Shift;
}

uint64_t MultiplyLowAdd(uint64_t a, uint64_t b, uint64_t c) { return a * b + c; }

template <auto Multiply>
uint64_t MultiplyAdd(const Instruction& in, uint64_t a, uint64_t b, uint64_t c) {
  return Multiply(in, a, b) + c;
}

// Division by zero does not fault, and its result is the machine's choice.
uint64_t Divide(const Instruction& in, uint64_t a, uint64_t b) {
  const Int128 divisor = ValueOf(b, in.type);
  return divisor == 0 ? kPoison : static_cast<uint64_t>(ValueOf(a, in.type) / divisor);
}

uint64_t Remainder(const Instruction& in, uint64_t a, uint64_t b) {
  const Int128 divisor = ValueOf(b, in.type);
  return divisor == 0 ? kPoison : static_cast<uint64_t>(ValueOf(a, in.type) % divisor);
}

uint64_t Absolute(const Instruction& in, uint64_t a) {
  return ValueOf(a, in.type) < 0 ? Negate(in, a) : Extend(a, in.type);
}

uint64_t Minimum(const Instruction& in, uint64_t a, uint64_t b) {
  return ValueOf(a, in.type) < ValueOf(b, in.type) ? a : b;
}

uint64_t Maximum(const Instruction& in, uint64_t a, uint64_t b) {
  return ValueOf(a, in.type) < ValueOf(b, in.type) ? b : a;
}

template <auto Choose>
uint64_t AtLeastZero(const Instruction& in, uint64_t a, uint64_t b) {
  return Maximum(in, Choose(in, a, b), 0);
}

uint64_t AddDistance(const Instruction& in, uint64_t a, uint64_t b, uint64_t c) {
  return Maximum(in, a, b) - Minimum(in, a, b) + c;
}

uint64_t DotBytes(const Instruction& in, uint32_t a, uint32_t b, uint32_t sum) {
  const Type a_byte = IsSigned(in.type) ? Type::kS8 : Type::kU8;
  const Type b_byte = IsSigned(in.source_type) ? Type::kS8 : Type::kU8;
  for (int shift = 0; shift < 32; shift += 8) {
    sum += Extend(a >> shift, a_byte) * Extend(b >> shift, b_byte);
  }
  return sum;
}

// Two halves of `a` with the two bytes of `b` from `FirstBit`.
template <int FirstBit>
uint64_t DotHalves(const Instruction& in, uint32_t a, uint32_t b, uint32_t sum) {
  const Type a_half = IsSigned(in.type) ? Type::kS16 : Type::kU16;
  const Type b_byte = IsSigned(in.source_type) ? Type::kS8 : Type::kU8;
  return sum + Extend(a, a_half) * Extend(b >> FirstBit, b_byte) +
         Extend(a >> 16, a_half) * Extend(b >> (FirstBit + 8), b_byte);
}

enum class Sum { kAdd, kSubtract, kLowProduct, kHighProduct };
enum Carry { kIn = 1, kOut = 2 };

// Extended precision. After a subtraction the flag holds the borrow.
template <Sum Kind, int Carries>
const Instruction* Carrying(Thread& thread, const Instruction& in) {
  uint64_t a = thread[in.slots[1]];
  uint64_t b = thread[in.slots[2]];
  if constexpr (Kind == Sum::kLowProduct || Kind == Sum::kHighProduct) {
    a = Kind == Sum::kLowProduct ? a * b : MultiplyHigh(in, a, b);
    b = thread[in.slots[3]];
  }
  const Int128 term = Int128{ZeroExtend(b, in.type)} + ((Carries & kIn) != 0 && thread.carry);
  const Int128 total = ZeroExtend(a, in.type) + (Kind == Sum::kSubtract ? -term : term);
  if constexpr ((Carries & kOut) != 0) thread.carry = total >> BitsOf(in.type) != 0;
  thread[in.slots[0]] = static_cast<uint64_t>(total);
  return &in + 1;
}

constexpr TypeSet kSigned = SetOf(Type::kS16, Type::kS32, Type::kS64);

constexpr Form kForms[] = {
    {"add", kIntegers, "daa", Compute<Add>},
    {"add.sat", kS32, "daa", Compute<AddSaturating>},
    {"sub", kIntegers, "daa", Compute<Subtract>},
    {"sub.sat", kS32, "daa", Compute<SubtractSaturating>},
    {"mul.lo", kIntegers, "daa", Compute<MultiplyLow>},
    {"mul.hi", kIntegers, "daa", Compute<MultiplyHigh>},
    {"mul.wide", kInt16 | kInt32, "daa", Compute<MultiplyWide>},
    {"mad.lo", kIntegers, "daaa", Compute<MultiplyLowAdd>},
    {"mad.hi", kIntegers, "daaa", Compute<MultiplyAdd<MultiplyHigh>>},
    {"mad.wide", kInt16 | kInt32, "daaa", Compute<MultiplyAdd<MultiplyWide>>},
    {"mul24.lo", kInt32, "daa", Compute<Multiply24<0>>},
    {"mul24.hi", kInt32, "daa", Compute<Multiply24<16>>},
    {"mad24.lo", kInt32, "daaa", Compute<MultiplyAdd<Multiply24<0>>>},
    {"mad24.hi", kInt32, "daaa", Compute<MultiplyAdd<Multiply24<16>>>},
    {"div", kIntegers, "daa", Compute<Divide>},
    {"rem", kIntegers, "daa", Compute<Remainder>},
    {"neg", kSigned, "da", Compute<Negate>},
    {"abs", kSigned, "da", Compute<Absolute>},
    {"min", kIntegers, "daa", Compute<Minimum>},
    {"max", kIntegers, "daa", Compute<Maximum>},
    {"min.relu", kS32, "daa", Compute<AtLeastZero<Minimum>>},
    {"max.relu", kS32, "daa", Compute<AtLeastZero<Maximum>>},
    {"sad", kIntegers, "daaa", Compute<AddDistance>},
    {"dp4a", kInt32, "daaa", Compute<DotBytes>, 0, kInt32},
    {"dp2a.lo", kInt32, "daaa", Compute<DotHalves<0>>, 0, kInt32},
    {"dp2a.hi", kInt32, "daaa", Compute<DotHalves<16>>, 0, kInt32},
    {"add.cc", kLongIntegers, "daa", Carrying<Sum::kAdd, kOut>},
    {"addc", kLongIntegers, "daa", Carrying<Sum::kAdd, kIn>},
    {"addc.cc", kLongIntegers, "daa", Carrying<Sum::kAdd, kIn | kOut>},
    {"sub.cc", kLongIntegers, "daa", Carrying<Sum::kSubtract, kOut>},
    {"subc", kLongIntegers, "daa", Carrying<Sum::kSubtract, kIn>},
    {"subc.cc", kLongIntegers, "daa", Carrying<Sum::kSubtract, kIn | kOut>},
    {"mad.lo.cc", kLongIntegers, "daaa", Carrying<Sum::kLowProduct, kOut>},
    {"madc.lo", kLongIntegers, "daaa", Carrying<Sum::kLowProduct, kIn>},
    {"madc.lo.cc", kLongIntegers, "daaa", Carrying<Sum::kLowProduct, kIn | kOut>},
    {"mad.hi.cc", kLongIntegers, "daaa", Carrying<Sum::kHighProduct, kOut>},
    {"madc.hi", kLongIntegers, "daaa", Carrying<Sum::kHighProduct, kIn>},
    {"madc.hi.cc", kLongIntegers, "daaa", Carrying<Sum::kHighProduct, kIn | kOut>},
};

}  // namespace

std::span<const Form> IntegerForms() { return kForms; }

}  // namespace halyard::sim::cuda::ptx
