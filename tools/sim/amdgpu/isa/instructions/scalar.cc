// Scalar arithmetic. A `bool` operand or result, and the flag of a `Flagged` one, is SCC.

#include <bit>
#include <cstddef>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>

#include "tools/sim/amdgpu/isa/instructions/functions.h"
#include "tools/sim/amdgpu/isa/instructions/table.h"
#include "tools/sim/amdgpu/isa/wave.h"

namespace halyard::sim::amdgpu::isa {
namespace {

template <typename T>
T Read(const Wave& wave, const Instruction& instruction, size_t index) {
  if constexpr (std::is_same_v<T, bool>) {
    return wave.scc;
  } else {
    return FromBits<T>(wave.Uniform(instruction, index, TypeOf<T>()));
  }
}

template <typename T>
void Write(Wave& wave, unsigned code, T value) {
  if constexpr (std::is_same_v<T, bool>) {
    wave.scc = value;
  } else if constexpr (sizeof(T) == 8) {
    wave.SetPair(code, value);
  } else {
    wave.SetScalar(code, value);
  }
}

template <typename T>
void Write(Wave& wave, unsigned code, Flagged<T> result) {
  Write(wave, code, result.value);
  wave.scc = result.flag;
}

// A result that also sets SCC to whether it is not zero.
template <typename T>
struct Tested : Flagged<T> {
  explicit Tested(T result) : Flagged<T>{result, result != 0} {}
};

template <typename T>
void Write(Wave& wave, unsigned code, Tested<T> result) {
  Write(wave, code, Flagged<T>(result));
}

template <typename Signature>
struct Form;

template <typename R, typename... Arguments>
struct Form<R(Arguments...)> {
  template <typename Function>
  static void Run(Wave& wave, const Instruction& instruction) {
    [&]<size_t... kIndices>(std::index_sequence<kIndices...>) {
      const auto result = Function()(Read<Arguments>(wave, instruction, kIndices)...);
      Write(wave, instruction.destination.code, static_cast<R>(result));
    }(std::index_sequence_for<Arguments...>());
  }
};

class ScalarSection : public Section {
 public:
  using Section::Add;
  using Section::Section;

  template <typename Signature, typename Function>
  Opcode& Add(unsigned number, std::string_view name, Function /*function*/) const {
    return Add(number, name, &Form<Signature>::template Run<Function>);
  }
};

template <typename T>
using Logic = Tested<T>(T, T);
template <typename T>
using Shift = Tested<T>(T, U32);

constexpr auto kAndNot = [](auto a, auto b) { return a & ~b; };
constexpr auto kOrNot = [](auto a, auto b) { return a | ~b; };
constexpr auto kNand = [](auto a, auto b) { return ~(a & b); };
constexpr auto kNor = [](auto a, auto b) { return ~(a | b); };
constexpr auto kSelect = [](auto a, auto b, bool scc) { return scc ? a : b; };
constexpr auto kExtract = [](auto a, U32 b) { return ExtractBits(a, b, Field(b, 16, 7)); };
constexpr auto kLesser = []<typename T>(T a, T b) { return Flagged<T>{kMin(a, b), a < b}; };
constexpr auto kGreater = []<typename T>(T a, T b) { return Flagged<T>{kMax(a, b), a > b}; };
constexpr auto kAbsolute = [](U32 a) { return Bit(a, 31) ? -a : a; };

template <typename Function>
constexpr auto kWithOverflow = [](I64 a, I64 b) {
  const I64 exact = Function()(a, b);
  return Flagged<I32>{static_cast<I32>(exact), !std::in_range<I32>(exact)};
};

template <unsigned kBy>
constexpr auto kShiftAndAdd = [](U64 a, U64 b) {
  const U64 exact = (a << kBy) + b;
  return Flagged<U32>{static_cast<U32>(exact), !std::in_range<U32>(exact)};
};

template <typename Function>
void AddLogic(const ScalarSection& sop2, unsigned number, const std::string& name, Function logic) {
  sop2.Add<Logic<U32>>(number, name + "_b32", logic);
  sop2.Add<Logic<U64>>(number + 1, name + "_b64", logic);
}

void AddBinary(const ScalarSection& sop2) {
  using Carry = Flagged<U32>(U32, U32);
  using Signed = Flagged<I32>(I32, I32);
  sop2.Add<Carry>(0, "s_add_u32", kAddWithCarry);
  sop2.Add<Carry>(1, "s_sub_u32", kSubtractWithBorrow);
  sop2.Add<Signed>(2, "s_add_i32", kWithOverflow<std::plus<>>);
  sop2.Add<Signed>(3, "s_sub_i32", kWithOverflow<std::minus<>>);
  sop2.Add<Flagged<U32>(U32, U32, bool)>(4, "s_addc_u32", kAddWithCarry);
  sop2.Add<Flagged<U32>(U32, U32, bool)>(5, "s_subb_u32", kSubtractWithBorrow);
  sop2.Add<Signed>(6, "s_min_i32", kLesser);
  sop2.Add<Carry>(7, "s_min_u32", kLesser);
  sop2.Add<Signed>(8, "s_max_i32", kGreater);
  sop2.Add<Carry>(9, "s_max_u32", kGreater);
  sop2.Add<U32(U32, U32, bool)>(10, "s_cselect_b32", kSelect);
  sop2.Add<U64(U64, U64, bool)>(11, "s_cselect_b64", kSelect);
  AddLogic(sop2, 12, "s_and", kAnd);
  AddLogic(sop2, 14, "s_or", kOr);
  AddLogic(sop2, 16, "s_xor", kXor);
  AddLogic(sop2, 18, "s_andn2", kAndNot);
  AddLogic(sop2, 20, "s_orn2", kOrNot);
  AddLogic(sop2, 22, "s_nand", kNand);
  AddLogic(sop2, 24, "s_nor", kNor);
  AddLogic(sop2, 26, "s_xnor", kXnor);
  sop2.Add<Shift<U32>>(28, "s_lshl_b32", kShiftLeft);
  sop2.Add<Shift<U64>>(29, "s_lshl_b64", kShiftLeft);
  sop2.Add<Shift<U32>>(30, "s_lshr_b32", kShiftRight);
  sop2.Add<Shift<U64>>(31, "s_lshr_b64", kShiftRight);
  sop2.Add<Shift<I32>>(32, "s_ashr_i32", kShiftRight);
  sop2.Add<Shift<I64>>(33, "s_ashr_i64", kShiftRight);
  sop2.Add<Binary<U32>>(34, "s_bfm_b32", kBitMask<U32>);
  sop2.Add<U64(U32, U32)>(35, "s_bfm_b64", kBitMask<U64>);
  sop2.Add<Binary<U32>>(36, "s_mul_i32", kMultiply);
  sop2.Add<Shift<U32>>(37, "s_bfe_u32", kExtract);
  sop2.Add<Shift<I32>>(38, "s_bfe_i32", kExtract);
  sop2.Add<Shift<U64>>(39, "s_bfe_u64", kExtract);
  sop2.Add<Shift<I64>>(40, "s_bfe_i64", kExtract);
  sop2.Add<Logic<U32>>(42, "s_absdiff_i32", [](U32 a, U32 b) { return kAbsolute(a - b); });
  sop2.Add<Binary<U32>>(44, "s_mul_hi_u32", kMultiplyHigh);
  sop2.Add<Binary<I32>>(45, "s_mul_hi_i32", kMultiplyHigh);
  sop2.Add<Carry>(46, "s_lshl1_add_u32", kShiftAndAdd<1>);
  sop2.Add<Carry>(47, "s_lshl2_add_u32", kShiftAndAdd<2>);
  sop2.Add<Carry>(48, "s_lshl3_add_u32", kShiftAndAdd<3>);
  sop2.Add<Carry>(49, "s_lshl4_add_u32", kShiftAndAdd<4>);
  sop2.Add<Binary<U32>>(50, "s_pack_ll_b32_b16", [](U32 a, U32 b) { return Pack(a, b); });
  sop2.Add<Binary<U32>>(51, "s_pack_lh_b32_b16", [](U32 a, U32 b) { return Pack(a, b >> 16); });
  sop2.Add<Binary<U32>>(52, "s_pack_hh_b32_b16",
                        [](U32 a, U32 b) { return Pack(a >> 16, b >> 16); });
}

// The rows of `T`, whose 32-bit and 64-bit forms are neighbours.
template <typename T>
void AddUnaryBits(const ScalarSection& sop1) {
  const unsigned wide = sizeof(T) / 8;
  const std::string suffix = "_b" + std::to_string(kWidth<T>);
  sop1.Add<Unary<T>>(0 + wide, "s_mov" + suffix, kSame);
  sop1.Add<T(T, T, bool)>(2 + wide, "s_cmov" + suffix, kSelect);
  sop1.Add<Tested<T>(T)>(4 + wide, "s_not" + suffix, kNot);
  sop1.Add<Unary<T>>(8 + wide, "s_brev" + suffix, kReverseBits);
  sop1.Add<Tested<I32>(T)>(10 + wide, "s_bcnt0_i32" + suffix,
                           [](T a) { return std::popcount(~a); });
  sop1.Add<Tested<I32>(T)>(12 + wide, "s_bcnt1_i32" + suffix, [](T a) { return std::popcount(a); });
  sop1.Add<I32(T)>(14 + wide, "s_ff0_i32" + suffix, [](T a) { return kLowestOne(~a); });
  sop1.Add<I32(T)>(16 + wide, "s_ff1_i32" + suffix, kLowestOne);
  sop1.Add<I32(T)>(18 + wide, "s_flbit_i32" + suffix, kHighestOne);
  constexpr auto kClear = [](U32 bit, T old) { return old & ~kShiftLeft(T{1}, bit); };
  constexpr auto kSet = [](U32 bit, T old) { return old | kShiftLeft(T{1}, bit); };
  sop1.Add<T(U32, T)>(24 + wide, "s_bitset0" + suffix, kClear);
  sop1.Add<T(U32, T)>(26 + wide, "s_bitset1" + suffix, kSet);
}

template <typename Function>
Execute SaveExec(Function /*function*/) {
  return [](Wave& wave, const Instruction& instruction) {
    const U64 old = wave.exec();
    Write(wave, kExec, Tested<U64>(Function()(Read<U64>(wave, instruction, 0), old)));
    wave.SetPair(instruction.destination.code, old);
  };
}

template <typename T>
void MoveFromIndexed(Wave& wave, const Instruction& instruction) {
  const unsigned code = instruction.sources[0].code + wave.Scalar(kM0);
  Write<T>(wave, instruction.destination.code,
           sizeof(T) == 8 ? wave.Pair(code) : wave.Scalar(code));
}

template <typename T>
void MoveToIndexed(Wave& wave, const Instruction& instruction) {
  Write(wave, instruction.destination.code + wave.Scalar(kM0), Read<T>(wave, instruction, 0));
}

void AddUnary(const ScalarSection& sop1) {
  AddUnaryBits<U32>(sop1);
  AddUnaryBits<U64>(sop1);
  sop1.Add<I32(I32)>(20, "s_flbit_i32", kHighestUnlikeSign);
  sop1.Add<I32(I64)>(21, "s_flbit_i32_i64", kHighestUnlikeSign);
  sop1.Add<I32(U32)>(22, "s_sext_i32_i8", [](U32 a) { return SignedField(a, 0, 8); });
  sop1.Add<I32(I16)>(23, "s_sext_i32_i16", kSame);
  sop1.Add(32, "s_and_saveexec_b64", SaveExec(kAnd));
  sop1.Add(33, "s_or_saveexec_b64", SaveExec(kOr));
  sop1.Add(34, "s_xor_saveexec_b64", SaveExec(kXor));
  sop1.Add(35, "s_andn2_saveexec_b64", SaveExec(kAndNot));
  sop1.Add(36, "s_orn2_saveexec_b64", SaveExec(kOrNot));
  sop1.Add(37, "s_nand_saveexec_b64", SaveExec(kNand));
  sop1.Add(38, "s_nor_saveexec_b64", SaveExec(kNor));
  sop1.Add(39, "s_xnor_saveexec_b64", SaveExec(kXnor));
  sop1.Add(42, "s_movrels_b32", MoveFromIndexed<U32>);
  sop1.Add(43, "s_movrels_b64", MoveFromIndexed<U64>);
  sop1.Add(44, "s_movreld_b32", MoveToIndexed<U32>);
  sop1.Add(45, "s_movreld_b64", MoveToIndexed<U64>);
  sop1.Add<Tested<U32>(U32)>(48, "s_abs_i32", kAbsolute);
  sop1.Add(51, "s_andn1_saveexec_b64", SaveExec([](U64 a, U64 b) { return ~a & b; }));
  sop1.Add(52, "s_orn1_saveexec_b64", SaveExec([](U64 a, U64 b) { return ~a | b; }));
}

template <typename A, typename B>
void AddRelations(const ScalarSection& section, unsigned first, const std::string& prefix) {
  const char* type = std::is_signed_v<A> ? "_i32" : "_u32";
  section.Add<bool(A, B)>(first + 0, prefix + "_eq" + type, std::equal_to<A>());
  section.Add<bool(A, B)>(first + 1, prefix + "_lg" + type, std::not_equal_to<A>());
  section.Add<bool(A, B)>(first + 2, prefix + "_gt" + type, std::greater<A>());
  section.Add<bool(A, B)>(first + 3, prefix + "_ge" + type, std::greater_equal<A>());
  section.Add<bool(A, B)>(first + 4, prefix + "_lt" + type, std::less<A>());
  section.Add<bool(A, B)>(first + 5, prefix + "_le" + type, std::less_equal<A>());
}

void AddConditions(const ScalarSection& sopc) {
  constexpr auto kIsSet = [](auto a, U32 bit) { return Bit(kShiftRight(a, bit), 0); };
  constexpr auto kIsClear = [](auto a, U32 bit) { return !Bit(kShiftRight(a, bit), 0); };
  AddRelations<I32, I32>(sopc, 0, "s_cmp");
  AddRelations<U32, U32>(sopc, 6, "s_cmp");
  sopc.Add<bool(U32, U32)>(12, "s_bitcmp0_b32", kIsClear);
  sopc.Add<bool(U32, U32)>(13, "s_bitcmp1_b32", kIsSet);
  sopc.Add<bool(U64, U32)>(14, "s_bitcmp0_b64", kIsClear);
  sopc.Add<bool(U64, U32)>(15, "s_bitcmp1_b64", kIsSet);
  sopc.Add<bool(U64, U64)>(18, "s_cmp_eq_u64", std::equal_to());
  sopc.Add<bool(U64, U64)>(19, "s_cmp_lg_u64", std::not_equal_to());
}

void AddWithImmediates(const ScalarSection& sopk) {
  sopk.Add<I32(I32, I16)>(0, "s_movk_i32", [](I32 /*old*/, I32 k) { return k; });
  sopk.Add<I32(I32, I16, bool)>(1, "s_cmovk_i32",
                                [](I32 old, I32 k, bool scc) { return scc ? k : old; });
  AddRelations<I32, I16>(sopk, 2, "s_cmpk");
  AddRelations<U32, U16>(sopk, 8, "s_cmpk");
  sopk.Add<Flagged<I32>(I32, I16)>(14, "s_addk_i32", kWithOverflow<std::plus<>>);
  sopk.Add<U32(U32, I16)>(15, "s_mulk_i32", kMultiplyLow);
}

}  // namespace

void AddScalars(Table& table) {
  AddUnary({table, Encoding::kSop1});
  AddBinary({table, Encoding::kSop2});
  AddConditions({table, Encoding::kSopc});
  AddWithImmediates({table, Encoding::kSopk});
}

}  // namespace halyard::sim::amdgpu::isa
