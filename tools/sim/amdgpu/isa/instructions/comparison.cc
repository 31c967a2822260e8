// Vector comparisons.

#include <cmath>
#include <span>
#include <string>

#include "tools/sim/amdgpu/isa/instructions/vector.h"

namespace halyard::sim::amdgpu::isa {
namespace {

// An opcode's low bits say whether it holds for less, equal, greater and, of reals, unordered.
constexpr auto kCompare = []<typename T>(T a, T b, U32 opcode) {
  U32 outcome = (a < b ? 1 : 0) | (a == b ? 2 : 0) | (a > b ? 4 : 0);
  if (IsReal(TypeOf<T>()) && outcome == 0) outcome = 8;
  return (outcome & opcode) != 0;
};

constexpr const char* kIntegerRelations[] = {"f", "lt", "eq", "le", "gt", "ne", "ge", "t"};
constexpr const char* kRealRelations[] = {"f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
                                          "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};

// The mask's bits: signalling and quiet NaN, then infinite, normal, subnormal and zero below zero,
// then the same in reverse above it.
template <unsigned kFractionBits>
constexpr auto kIsOfClass = []<typename T>(T value, U32 mask) {
  constexpr U64 kSign = U64{1} << (kWidth<T> - 1);
  constexpr U64 kLeastNormal = U64{1} << kFractionBits;
  constexpr U64 kInfinity = kSign - kLeastNormal;
  const U64 magnitude = ToBits(value) & ~kSign;
  if (magnitude > kInfinity) return Bit(mask, Field(magnitude, kFractionBits - 1, 1));
  const unsigned rank = (magnitude > 0) + (magnitude >= kLeastNormal) + (magnitude == kInfinity);
  return Bit(mask, (ToBits(value) & kSign) != 0 ? 5 - rank : 6 + rank);
};

// With its twin that also writes EXEC.
template <typename Signature, typename Function>
void AddTwins(const VectorSection& vopc, unsigned number, unsigned twin, const std::string& name,
              Function function) {
  vopc.Add<Signature>(number, "v_cmp_" + name, function);
  vopc.Add<Signature>(twin, "v_cmpx_" + name, function).sets_exec = true;
}

template <typename T>
void AddRelations(const VectorSection& vopc, unsigned number, const char* type) {
  std::span<const char* const> relations = kIntegerRelations;
  if (IsReal(TypeOf<T>())) relations = kRealRelations;
  for (const std::string relation : relations) {
    AddTwins<bool(T, T, OpcodeNumber)>(vopc, number, number + 16, relation + type, kCompare);
    ++number;
  }
}

}  // namespace

void AddComparisons(Table& table) {
  const VectorSection vopc(table, Encoding::kVopc);
  // As bits, since this one sees subnormals in every mode.
  AddTwins<bool(U32, U32)>(vopc, 16, 17, "class_f32", kIsOfClass<23>);
  AddTwins<bool(F64, U32)>(vopc, 18, 19, "class_f64", kIsOfClass<52>);
  AddTwins<bool(F16, U32)>(vopc, 20, 21, "class_f16", kIsOfClass<10>);
  AddRelations<F16>(vopc, 32, "_f16");
  AddRelations<F32>(vopc, 64, "_f32");
  AddRelations<F64>(vopc, 96, "_f64");
  AddRelations<I16>(vopc, 160, "_i16");
  AddRelations<U16>(vopc, 168, "_u16");
  AddRelations<I32>(vopc, 192, "_i32");
  AddRelations<U32>(vopc, 200, "_u32");
  AddRelations<I64>(vopc, 224, "_i64");
  AddRelations<U64>(vopc, 232, "_u64");
}

}  // namespace halyard::sim::amdgpu::isa
