// Makes a vector instruction of a signature and a function of one lane's values.
//
// Only the loop over the lanes is made for each instruction. Constants, modifiers, DPP, SDWA and
// the execution mask are handled once, in vector.cc.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_VECTOR_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_VECTOR_H_

#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tools/sim/amdgpu/isa/instruction.h"
#include "tools/sim/amdgpu/isa/instructions/functions.h"
#include "tools/sim/amdgpu/isa/instructions/table.h"
#include "tools/sim/amdgpu/isa/instructions/values.h"

namespace halyard::sim::amdgpu::isa {

void ExecuteVector(Wave& wave, const Instruction& instruction);

// Moves a DPP instruction's first source between lanes, and returns the lanes that it may write.
uint64_t MoveLanes(const Instruction& instruction, uint64_t exec, const uint32_t* from, Lanes& to);

template <typename T>
T ReadLane(const Input& input, unsigned lane) {
  if constexpr (std::is_same_v<T, bool>) {
    return input.low[lane] != 0;
  } else if constexpr (sizeof(T) == 8) {
    return FromBits<T>(Join(input.low[lane], input.high[lane]));
  } else {
    return FromBits<T>(input.low[lane]);
  }
}

template <typename T>
struct Result {
  static constexpr Type kType = TypeOf<T>();
  static constexpr bool kSetsFlag = false;

  static void Write(T value, Outputs& outputs, unsigned lane) {
    outputs.low[lane] = static_cast<uint32_t>(ToBits(value));
    if constexpr (sizeof(T) == 8) outputs.high[lane] = ToBits(value) >> 32;
  }
};

template <>
struct Result<bool> {
  static constexpr Type kType = Type::kNone;
  static constexpr bool kSetsFlag = true;

  static void Write(bool flag, Outputs& outputs, unsigned lane) {
    outputs.flags[lane] = -uint32_t{flag};
  }
};

template <typename T>
struct Result<Flagged<T>> {
  static constexpr Type kType = TypeOf<T>();
  static constexpr bool kSetsFlag = true;

  static void Write(Flagged<T> result, Outputs& outputs, unsigned lane) {
    Result<T>::Write(result.value, outputs, lane);
    Result<bool>::Write(result.flag, outputs, lane);
  }
};

template <typename Signature>
struct Lanewise;

template <typename R, typename... Arguments>
struct Lanewise<R(Arguments...)> {
  using Out = Result<R>;
  static constexpr std::array<Type, kMaxSources> kSources = {TypeOf<Arguments>()...};

  // Inactive lanes are computed too, which lets the host use its own vectors.
  template <typename Function, size_t... kIndices>
  static void Loop(const Inputs& inputs, Outputs& __restrict outputs,
                   std::index_sequence<kIndices...> /*indices*/) {
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      Out::Write(static_cast<R>(Function()(ReadLane<Arguments>(inputs[kIndices], lane)...)),
                 outputs, lane);
    }
  }

  template <typename Function>
  static void Compute(const Inputs& inputs, Outputs& __restrict outputs) {
    Loop<Function>(inputs, outputs, std::index_sequence_for<Arguments...>());
  }

  template <typename Function>
  struct Exact {
    I64 operator()(Arguments... values) const { return Function()(I64{values}...); }
  };

  template <typename Function>
  struct Saturated {
    R operator()(Arguments... values) const { return Saturate<R>(Exact<Function>()(values...)); }
  };
};

class VectorSection {
 public:
  VectorSection(Table& table, Encoding encoding, Operands operands = Operands::kUsual)
      : section_(table, encoding), operands_(operands) {}

  template <typename Signature, typename Function>
  Opcode& Add(unsigned number, std::string_view name, Function /*function*/) const {
    using Form = Lanewise<Signature>;
    return Add(number, name, Form::kSources, Form::Out::kType, Form::Out::kSetsFlag,
               &Form::template Compute<Function>);
  }

  // For integers that wrap round, or saturate if the instruction says `clamp`.
  template <typename Signature, typename Function>
  Opcode& AddClamped(unsigned number, std::string_view name, Function /*function*/) const {
    using Form = Lanewise<Signature>;
    Opcode& opcode = Add<Signature>(number, name, typename Form::template Exact<Function>());
    opcode.saturate = &Form::template Compute<typename Form::template Saturated<Function>>;
    return opcode;
  }

 private:
  Opcode& Add(unsigned number, std::string_view name, std::array<Type, kMaxSources> sources,
              Type result, bool sets_flag, Compute compute) const;

  Section section_;
  Operands operands_;
};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_VECTOR_H_
