#include "tools/sim/cuda/ptx/instructions/table.h"

#include <algorithm>
#include <map>
#include <vector>

namespace halyard::sim::cuda::ptx {
namespace {

struct Modifier {
  std::string_view name;
  Option option;
  void (*apply)(Instruction& instruction) = nullptr;
};

template <auto Field, auto Value>
void Set(Instruction& instruction) {
  instruction.*Field = Value;
}

template <Rounding Value>
void ToIntegral(Instruction& instruction) {
  instruction.rounding = Value;
  instruction.to_integral = true;
}

template <int Relations>
constexpr auto kHoldsFor = Set<&Instruction::relations, uint8_t{Relations}>;

constexpr Modifier kModifiers[] = {
    {"rn", kRound},
    {"rz", kRound, Set<&Instruction::rounding, Rounding::kZero>},
    {"rm", kRound, Set<&Instruction::rounding, Rounding::kDown>},
    {"rp", kRound, Set<&Instruction::rounding, Rounding::kUp>},
    {"rni", kRoundToIntegral, ToIntegral<Rounding::kNearest>},
    {"rzi", kRoundToIntegral, ToIntegral<Rounding::kZero>},
    {"rmi", kRoundToIntegral, ToIntegral<Rounding::kDown>},
    {"rpi", kRoundToIntegral, ToIntegral<Rounding::kUp>},
    {"approx", kApproximate},
    {"full", kApproximate},
    {"ftz", kFlush, Set<&Instruction::flush, true>},
    {"sat", kSaturate, Set<&Instruction::saturate, true>},
    {"satfinite", kFinite, Set<&Instruction::finite, true>},
    {"relu", kRelu, Set<&Instruction::relu, true>},
    {"eq", kCompare, kHoldsFor<kEqual>},
    {"ne", kCompare, kHoldsFor<kLess | kGreater>},
    {"lt", kCompare, kHoldsFor<kLess>},
    {"le", kCompare, kHoldsFor<kLess | kEqual>},
    {"gt", kCompare, kHoldsFor<kGreater>},
    {"ge", kCompare, kHoldsFor<kGreater | kEqual>},
    {"lo", kCompare, kHoldsFor<kLess>},
    {"ls", kCompare, kHoldsFor<kLess | kEqual>},
    {"hi", kCompare, kHoldsFor<kGreater>},
    {"hs", kCompare, kHoldsFor<kGreater | kEqual>},
    {"equ", kCompare, kHoldsFor<kUnordered | kEqual>},
    {"neu", kCompare, kHoldsFor<kUnordered | kLess | kGreater>},
    {"ltu", kCompare, kHoldsFor<kUnordered | kLess>},
    {"leu", kCompare, kHoldsFor<kUnordered | kLess | kEqual>},
    {"gtu", kCompare, kHoldsFor<kUnordered | kGreater>},
    {"geu", kCompare, kHoldsFor<kUnordered | kGreater | kEqual>},
    {"num", kCompare, kHoldsFor<kLess | kEqual | kGreater>},
    {"nan", kCompare, kHoldsFor<kUnordered>},
    {"global", kSpace, Set<&Instruction::space, Space::kGlobal>},
    {"const", kSpace, Set<&Instruction::space, Space::kGlobal>},
    {"shared", kSpace, Set<&Instruction::space, Space::kShared>},
    {"shared::cta", kSpace, Set<&Instruction::space, Space::kShared>},
    {"shared::cluster", kSpace, Set<&Instruction::space, Space::kShared>},
    {"local", kSpace, Set<&Instruction::space, Space::kLocal>},
    {"param", kSpace, Set<&Instruction::space, Space::kParam>},
    {"param::entry", kSpace, Set<&Instruction::space, Space::kParam>},
    {"param::func", kSpace, Set<&Instruction::space, Space::kLocal>},
    {"v2", kVector, Set<&Instruction::count, uint8_t{2}>},
    {"v4", kVector, Set<&Instruction::count, uint8_t{4}>},
    {"x1", kVector},
    {"x2", kVector, Set<&Instruction::count, uint8_t{2}>},
    {"x4", kVector, Set<&Instruction::count, uint8_t{4}>},
    {"weak", kOrder},
    {"volatile", kOrder, Set<&Instruction::ordered, true>},
    {"relaxed", kOrder, Set<&Instruction::ordered, true>},
    {"acquire", kOrder, Set<&Instruction::ordered, true>},
    {"release", kOrder, Set<&Instruction::ordered, true>},
    {"acq_rel", kOrder, Set<&Instruction::ordered, true>},
    {"sc", kOrder},
    {"cta", kScope},
    {"cluster", kScope},
    {"gl", kScope},
    {"gpu", kScope},
    {"sys", kScope},
    {"ca", kCache},
    {"cg", kCache},
    {"cs", kCache},
    {"cv", kCache},
    {"lu", kCache},
    {"nc", kCache},
    {"wb", kCache},
    {"wt", kCache},
    {"L1", kCache},
    {"L1::evict_normal", kCache},
    {"L1::evict_first", kCache},
    {"L1::evict_last", kCache},
    {"L1::no_allocate", kCache},
    {"L2", kCache},
    {"L2::evict_normal", kCache},
    {"L2::evict_first", kCache},
    {"L2::evict_last", kCache},
    {"L2::64B", kCache},
    {"L2::128B", kCache},
    {"L2::256B", kCache},
    {"uni", kUniform},
    {"aligned", kUniform},
};

// Removes the first word of a dotted name, and gives it.
std::string_view TakeWord(std::string_view& name) {
  const std::string_view word = name.substr(0, name.find('.'));
  name.remove_prefix(std::min(word.size() + 1, name.size()));
  return word;
}

const std::multimap<std::string_view, const Form*>& FormsByOpcode() {
  static const auto* const forms = [] {
    auto* all = new std::multimap<std::string_view, const Form*>;
    for (const auto family : {IntegerForms, BitForms, FloatForms, ComparisonForms, ConversionForms,
                              MemoryForms, AsyncCopyForms, AtomicForms, ControlForms, GridForms,
                              TensorCopyForms, WarpForms, MatrixMoveForms}) {
      for (const Form& form : family()) {
        std::string_view name = form.name;
        all->emplace(TakeWord(name), &form);
      }
    }
    return all;
  }();
  return *forms;
}

// Applies the words after the opcode, if they are those that `form` needs and others that it takes.
bool Spell(const Form& form, std::vector<std::string_view> words, Instruction& instruction) {
  std::string_view needed = form.name;
  TakeWord(needed);
  while (!needed.empty()) {
    if (std::erase(words, TakeWord(needed)) != 1) return false;
  }
  for (const std::string_view word : words) {
    if (const std::optional<Type> type = FindType(word)) {
      if (instruction.source_type != Type::kNone) return false;
      (instruction.type == Type::kNone ? instruction.type : instruction.source_type) = *type;
      continue;
    }
    const auto* modifier = std::ranges::find(kModifiers, word, &Modifier::name);
    if (modifier == std::end(kModifiers) || (form.options & modifier->option) == 0) return false;
    if (modifier->apply != nullptr) modifier->apply(instruction);
  }
  if ((form.options & kCompare) != 0 && instruction.relations == 0) return false;
  return (form.types & SetOf(instruction.type)) != 0 &&
         (form.source_types & SetOf(instruction.source_type)) != 0;
}

}  // namespace

bool Fits(char letter, Shape shape) {
  switch (shape) {
    case Shape::kPair:
      return letter == 'D';
    case Shape::kVector:
      return letter == 'v' || letter == 'w';
    case Shape::kAddress:
      return letter == 'm';
    case Shape::kPredicate:
      return letter != 'm';
    default:
      return letter != 'm' && letter != 'p';
  }
}

const Form* FindForm(std::span<const std::string_view> words, std::span<const Shape> shapes,
                     Instruction& instruction) {
  const auto [first, last] = FormsByOpcode().equal_range(words[0] == "barrier" ? "bar" : words[0]);
  for (auto entry = first; entry != last; ++entry) {
    const Form& form = *entry->second;
    Instruction candidate = instruction;
    if (!std::ranges::equal(form.operands, shapes, Fits)) continue;
    if (!Spell(form, {words.begin() + 1, words.end()}, candidate)) continue;
    instruction = candidate;
    instruction.run = form.run;
    return &form;
  }
  return nullptr;
}

}  // namespace halyard::sim::cuda::ptx
