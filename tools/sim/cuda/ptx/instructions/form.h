// The instruction table's rows, and what their handlers share.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_FORM_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_FORM_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tools/sim/cuda/ptx/program.h"
#include "tools/sim/cuda/ptx/thread.h"

namespace halyard::sim::cuda::ptx {

using TypeSet = uint32_t;

template <typename... Types>
constexpr TypeSet SetOf(Types... types) {
  return ((TypeSet{1} << static_cast<int>(types)) | ...);
}

inline constexpr TypeSet kUntyped = SetOf(Type::kNone);
inline constexpr TypeSet kPred = SetOf(Type::kPred);
inline constexpr TypeSet kB16 = SetOf(Type::kB16);
inline constexpr TypeSet kB32 = SetOf(Type::kB32);
inline constexpr TypeSet kB64 = SetOf(Type::kB64);
inline constexpr TypeSet kU32 = SetOf(Type::kU32);
inline constexpr TypeSet kS32 = SetOf(Type::kS32);
inline constexpr TypeSet kTf32 = SetOf(Type::kTf32);
inline constexpr TypeSet kF32 = SetOf(Type::kF32);
inline constexpr TypeSet kF64 = SetOf(Type::kF64);
inline constexpr TypeSet kBits = kB16 | kB32 | kB64;
inline constexpr TypeSet kInt8 = SetOf(Type::kU8, Type::kS8);
inline constexpr TypeSet kInt16 = SetOf(Type::kU16, Type::kS16);
inline constexpr TypeSet kInt32 = kU32 | kS32;
inline constexpr TypeSet kInt64 = SetOf(Type::kU64, Type::kS64);
inline constexpr TypeSet kLongIntegers = kInt32 | kInt64;
inline constexpr TypeSet kIntegers = kInt16 | kLongIntegers;
inline constexpr TypeSet kAddresses = SetOf(Type::kU32, Type::kU64);
inline constexpr TypeSet kHalves = SetOf(Type::kF16, Type::kBf16);
inline constexpr TypeSet kPairs = SetOf(Type::kF16x2, Type::kBf16x2);
inline constexpr TypeSet kFloats = kHalves | kPairs | kF32 | kF64;
inline constexpr TypeSet kWords = kBits | kIntegers | kF32 | kF64;

// The kinds of modifier that a form may take. table.cc lists the members of each.
enum Option : uint32_t {
  kRound = 1 << 0,
  kRoundToIntegral = 1 << 1,
  kApproximate = 1 << 2,
  kFlush = 1 << 3,
  kSaturate = 1 << 4,
  kRelu = 1 << 5,
  kCompare = 1 << 6,
  kSpace = 1 << 7,
  kVector = 1 << 8,
  kOrder = 1 << 9,
  kScope = 1 << 10,
  kCache = 1 << 11,
  kUniform = 1 << 12,
  kFinite = 1 << 13,
};

struct Form {
  // The opcode, with the modifiers that make this form what it is.
  std::string_view name;
  TypeSet types;
  // A letter for each operand:
  //   d  a destination          D  one with an optional `|predicate`, in two slots
  //   a  a value                m  an address in brackets
  //   v  a vector destination   w  a vector of values
  //   l  a label                p  a predicate register
  std::string_view operands;
  Handler run;
  uint32_t options = 0;
  TypeSet source_types = kUntyped;
};

std::span<const Form> IntegerForms();
std::span<const Form> BitForms();
std::span<const Form> FloatForms();
std::span<const Form> ComparisonForms();
std::span<const Form> ConversionForms();
std::span<const Form> MemoryForms();
std::span<const Form> AsyncCopyForms();
std::span<const Form> AtomicForms();
std::span<const Form> ControlForms();
std::span<const Form> GridForms();
std::span<const Form> TensorCopyForms();
std::span<const Form> WarpForms();
std::span<const Form> MatrixMoveForms();

template <typename... Values>
uint64_t Invoke(uint64_t (*function)(Values...), Thread& thread, const Instruction& in) {
  return [&]<size_t... I>(std::index_sequence<I...>) {
    return function(static_cast<Values>(thread[in.slots[I + 1]])...);
  }(std::index_sequence_for<Values...>());
}

template <typename... Values>
uint64_t Invoke(uint64_t (*function)(const Instruction&, Values...), Thread& thread,
                const Instruction& in) {
  return [&]<size_t... I>(std::index_sequence<I...>) {
    return function(in, static_cast<Values>(thread[in.slots[I + 1]])...);
  }(std::index_sequence_for<Values...>());
}

// The handler that sets the first operand to `Function` of the others, each cut to the type of its
// parameter. `Function` may take the instruction before them.
template <auto Function>
[[gnu::flatten]] const Instruction* Compute(Thread& thread, const Instruction& in) {
  thread[in.slots[0]] = Invoke(Function, thread, in);
  return &in + 1;
}

// For hints, and for orderings that hold anyway when one thread runs at a time.
inline const Instruction* Nothing(Thread& /*thread*/, const Instruction& in) { return &in + 1; }

// The address operand whose base is in `slots[position]`.
inline uint64_t AddressOf(const Thread& thread, const Instruction& in, size_t position) {
  return thread[in.slots[position]] + in.offset;
}

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_INSTRUCTIONS_FORM_H_
