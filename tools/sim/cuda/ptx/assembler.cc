#include "tools/sim/cuda/ptx/assembler.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "tools/sim/cuda/ptx/instructions/control.h"
#include "tools/sim/cuda/ptx/instructions/matrix.h"
#include "tools/sim/cuda/ptx/instructions/targets.h"
#include "tools/sim/cuda/ptx/workgroup.h"

namespace halyard::sim::cuda::ptx {
namespace {

constexpr uint64_t kMaxFrameBytes = 512 * 1024;

const Instruction* Displace(Thread& thread, const Instruction& in) {
  thread[in.slots[0]] = AddressOf(thread, in, 1);
  return &in + 1;
}

const Instruction* Invert(Thread& thread, const Instruction& in) {
  thread[in.slots[0]] = ~thread[in.slots[1]];
  return &in + 1;
}

// Each kernel lays out the shared variables that it can reach.
const Instruction* LocateShared(Thread& thread, const Instruction& in) {
  thread[in.slots[0]] = thread.workgroup->launch().kernel->shared_offsets[in.offset];
  return &in + 1;
}

std::string Spelling(const Statement& statement) {
  std::string text;
  for (const std::string_view word : statement.words) text += Text(text.empty() ? "" : ".", word);
  return text;
}

Space SpaceOf(const Symbol& symbol) {
  switch (symbol.kind) {
    case Symbol::Kind::kShared:
      return Space::kShared;
    case Symbol::Kind::kFrame:
      return Space::kLocal;
    case Symbol::Kind::kParameter:
      return Space::kParam;
    default:
      return Space::kGlobal;
  }
}

}  // namespace

void Assembler::CloseScope() {
  const Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  for (const Jump& jump : scope.jumps) {
    if (const auto label = scope.labels.find(jump.label); label != scope.labels.end()) {
      function_.code[jump.instruction].offset =
          static_cast<int64_t>(label->second - jump.instruction);
    } else if (in_scope()) {
      scopes_.back().jumps.push_back(jump);
    } else {
      lexer_.Fail("Unknown symbol '", jump.label, "'");
    }
  }
  if (!in_scope()) Append({.run = Return});
}

void Assembler::Declare(std::string_view name, Symbol symbol) {
  if (!scopes_.back().symbols.emplace(name, symbol).second) {
    lexer_.Fail("Duplicate definition of '", name, "'");
  }
}

void Assembler::DeclareRegister(std::string_view name, bool is_predicate) {
  Declare(name,
          {.kind = Symbol::Kind::kRegister, .value = NewSlot(), .is_predicate = is_predicate});
}

void Assembler::DeclareRegisters(std::string_view prefix, uint32_t count, bool are_predicates) {
  scopes_.back().numbered.emplace(prefix, Registers{count, are_predicates});
}

// The frame includes the padding up to the variable's alignment, into which LLVM widens loads.
Extent Assembler::DeclareInFrame(const Declaration& declaration) {
  const Extent extent = Place(declaration, Symbol::Kind::kFrame, function_.frame_bytes);
  function_.frame_bytes = AlignUp(function_.frame_bytes, declaration.alignment);
  return extent;
}

Extent Assembler::DeclareKernelParameter(const Declaration& declaration) {
  return Place(declaration, Symbol::Kind::kParameter, function_.parameter_bytes);
}

Extent Assembler::Place(const Declaration& declaration, Symbol::Kind kind, uint32_t& end) {
  const uint64_t offset = AlignUp(end, declaration.alignment);
  if (offset + declaration.size > kMaxFrameBytes) {
    lexer_.Fail("no room for '", declaration.name, "'");
  }
  const Extent extent = {static_cast<uint32_t>(offset), static_cast<uint32_t>(declaration.size)};
  end = extent.offset + extent.size;
  Declare(declaration.name, {kind, extent.offset, extent.size});
  return extent;
}

void Assembler::DeclareLabel(std::string_view name) {
  if (!scopes_.back().labels.emplace(name, function_.code.size()).second) {
    lexer_.Fail("Duplicate definition of label '", name, "'");
  }
}

// A numbered register gets its slot at its first use, since compilers declare more than they use.
const Symbol* Assembler::Find(std::string_view name) {
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  uint32_t number = UINT32_MAX;
  std::from_chars(name.begin() + digits, name.end(), number);
  for (Scope& scope : std::views::reverse(scopes_)) {
    if (const auto found = scope.symbols.find(name); found != scope.symbols.end()) {
      return &found->second;
    }
    const auto family = scope.numbered.find(name.substr(0, digits));
    if (family != scope.numbered.end() && number < family->second.count) {
      const Symbol symbol = {.kind = Symbol::Kind::kRegister,
                             .value = NewSlot(),
                             .is_predicate = family->second.are_predicates};
      return &scope.symbols.emplace(name, symbol).first->second;
    }
  }
  const auto found = module_.symbols.find(name);
  return found == module_.symbols.end() ? nullptr : &found->second;
}

const Symbol& Assembler::Get(std::string_view name) {
  const Symbol* symbol = Find(name);
  if (symbol == nullptr) lexer_.Fail("Unknown symbol '", name, "'");
  return *symbol;
}

Shape Assembler::ShapeOf(const Operand& operand) {
  if (operand.shape != Shape::kScalar) return operand.shape;
  const Symbol* symbol = Find(operand.terms[0].name);
  return symbol != nullptr && symbol->is_predicate ? Shape::kPredicate : Shape::kScalar;
}

uint32_t Assembler::NewSlot(uint64_t initial_value) {
  function_.initial_registers.push_back(initial_value);
  return function_.initial_registers.size() - 1;
}

uint32_t Assembler::Constant(uint64_t value) {
  const auto [entry, added] = constants_.emplace(value, 0);
  if (added) entry->second = NewSlot(value);
  return entry->second;
}

uint32_t Assembler::Prepare(Handler run, uint32_t slot, int64_t offset) {
  const uint32_t result = NewSlot();
  Append({.run = run, .slots = {result, slot}, .offset = offset});
  return result;
}

uint32_t Assembler::Destination(const Term& term) {
  if (term.name == "_") return kSinkSlot;
  if (term.name.empty() || Get(term.name).kind != Symbol::Kind::kRegister) {
    lexer_.Fail("a result needs a register");
  }
  return Get(term.name).value;
}

// The symbol's value is that of the slot, plus what is added to `offset`.
uint32_t Assembler::Base(const Symbol& symbol, int64_t& offset) {
  switch (symbol.kind) {
    case Symbol::Kind::kRegister:
      return symbol.value;
    case Symbol::Kind::kShared:
      function_.named_shared_variables.insert(symbol.value);
      return Prepare(LocateShared, kSinkSlot, static_cast<int64_t>(symbol.value));
    case Symbol::Kind::kFrame:
      offset += static_cast<int64_t>(symbol.value);
      return kFrameSlot;
    case Symbol::Kind::kFunction:
      function_.named_functions.insert(symbol.value);
      return Constant(kFunctionWindow + symbol.value);
    default:
      return Constant(symbol.value);
  }
}

uint32_t Assembler::Value(const Term& term, Type type) {
  if (term.name.empty()) return Constant(term.literal.As(type) ^ (term.negated ? 1 : 0));
  if (const Handler special = Find(term.name) ? nullptr : FindSpecialRegister(term.name)) {
    return Prepare(special);
  }
  auto offset = static_cast<int64_t>(term.literal.bits);
  const uint32_t slot = Base(Get(term.name), offset);
  if (term.negated) return Prepare(Invert, slot);
  return offset == 0 ? slot : Prepare(Displace, slot, offset);
}

uint32_t Assembler::Address(const Term& term, Instruction& instruction) {
  instruction.offset = static_cast<int64_t>(term.literal.bits);
  if (instruction.space == Space::kParam && !function_.is_kernel) instruction.space = Space::kLocal;
  if (term.name.empty()) return Constant(0);
  const Symbol& symbol = Get(term.name);
  if (symbol.kind != Symbol::Kind::kRegister) instruction.space = SpaceOf(symbol);
  return Base(symbol, instruction.offset);
}

// A guard becomes a branch over the instruction, so that unguarded ones pay nothing for it.
void Assembler::Append(Instruction instruction, const std::optional<Term>& guard) {
  instruction.line = lexer_.line();
  if (guard && instruction.run == Branch) {
    instruction.run = guard->negated ? BranchUnless : BranchIf;
    instruction.slots[0] = Destination(*guard);
  } else if (guard) {
    const Handler skip = guard->negated ? BranchIf : BranchUnless;
    Append({.run = skip, .slots = {Destination(*guard)}, .offset = 2});
  }
  function_.code.push_back(instruction);
}

const Form& Assembler::Decode(const Statement& statement, Instruction& instruction) {
  std::vector<Shape> shapes(statement.operands.size());
  std::ranges::transform(statement.operands, shapes.begin(),
                         [this](const Operand& operand) { return ShapeOf(operand); });
  const Form* form = FindForm(statement.words, shapes, instruction);
  if (form == nullptr) Unknown(statement);
  return *form;
}

// The statement may be good PTX, which the log alone would let a test mistake for bad input.
void Assembler::Unknown(const Statement& statement) const {
  const std::string message = Text("unknown instruction '", Spelling(statement), "' with ",
                                   statement.operands.size(), " operands");
  Report("PTX line ", lexer_.line(), ": ", message);
  lexer_.Fail(message);
}

void Assembler::EmitMatrix(const Statement& statement) {
  Instruction instruction;
  std::optional<MatrixForm> form = FindMatrixForm(statement.words, instruction);
  if (!form) Unknown(statement);
  std::string_view letters = form->operands;
  if (letters.ends_with('a') && statement.operands.size() < letters.size()) {
    letters.remove_suffix(1);
    instruction.slots[kStrideSlot] = Constant(PackedStride(form->fragments[0]));
  }
  if (!std::ranges::equal(letters, statement.operands, Fits, {}, &Operand::shape)) {
    Unknown(statement);
  }
  instruction.slots[kFragmentsSlot] = function_.fragments.size();
  auto fragment = form->fragments.begin();
  for (size_t i = 0; i < letters.size(); ++i) {
    const std::vector<Term>& terms = statement.operands[i].terms;
    if (letters[i] == 'm') {
      instruction.slots[kAddressSlot] = Address(terms[0], instruction);
    } else if (letters[i] == 'a') {
      instruction.slots[kStrideSlot] = Value(terms[0], Type::kU32);
    } else {
      if (terms.size() != fragment->slots.size()) lexer_.Fail("a vector has the wrong length");
      const Type type = BitsOf(fragment->type) < 32 ? Type::kB32 : fragment->type;
      std::ranges::transform(terms, fragment->slots.begin(), [&](const Term& term) {
        return letters[i] == 'v' ? Destination(term) : Value(term, type);
      });
      function_.fragments.push_back(std::move(*fragment++));
    }
  }
  Append(instruction, statement.guard);
}

void Assembler::MiscompileAsPtxas(std::string_view opcode, Instruction& instruction) {
  if (opcode == "st") {
    // A store of fewer bits than a computed float has converts it. Here it stores poison.
    for (uint32_t& slot : std::span(instruction.slots).subspan(1, instruction.count)) {
      const auto origin = origins_.find(slot);
      if (origin == origins_.end()) continue;
      const Type type = origin->second.type;
      if (IsFloat(type) && !IsPair(type) && BitsOf(instruction.type) < BitsOf(type)) {
        slot = Constant(kPoison);
      }
    }
  } else if (opcode == "cvt" && instruction.source_type == Type::kS16) {
    // The negation of -32,768 is widened without having wrapped.
    const auto origin = origins_.find(instruction.slots[1]);
    if (origin != origins_.end() && origin->second.changes_sign &&
        origin->second.type == Type::kS16) {
      instruction.source_type = Type::kS32;
    }
  }
}

void Assembler::Emit(const Statement& statement) {
  const uint32_t oldest = OldestTarget(statement.words, statement.operands.size());
  if (module_.target < oldest) {
    lexer_.Fail("Feature '", Spelling(statement), "' requires .target sm_", oldest, " or higher");
  }
  if (statement.words[0] == "mma" || statement.words[0] == "wmma") return EmitMatrix(statement);
  Instruction instruction;
  const Form& form = Decode(statement, instruction);
  const Type type =
      instruction.source_type == Type::kNone ? instruction.type : instruction.source_type;
  std::vector<uint32_t> slots, results;
  const Term* label = nullptr;
  for (size_t i = 0; i < statement.operands.size(); ++i) {
    const char letter = form.operands[i];
    const std::vector<Term>& terms = statement.operands[i].terms;
    if (letter == 'v' || letter == 'w') {
      if ((form.options & kVector) == 0) instruction.count = std::min<size_t>(terms.size(), 4);
      if (terms.size() != instruction.count) lexer_.Fail("a vector has the wrong length");
    }
    if (letter == 'l') {
      label = &terms[0];
    } else if (letter == 'm' && form.operands.find('m') == i) {
      slots.push_back(Address(terms[0], instruction));
    } else {
      // There is one displacement, so a second address is computed as a value.
      const bool written = letter == 'd' || letter == 'D' || letter == 'v';
      for (const Term& term : terms) {
        slots.push_back(written ? Destination(term) : Value(term, type));
        if (written) results.push_back(slots.back());
      }
      if (letter == 'D' && terms.size() == 1) slots.push_back(kSinkSlot);
    }
  }
  std::ranges::copy(slots, instruction.slots.begin());
  const std::string_view opcode = statement.words[0];
  MiscompileAsPtxas(opcode, instruction);
  for (const uint32_t slot : results) {
    if (statement.guard || opcode == "ld" || opcode == "mov") {
      origins_.erase(slot);
    } else {
      origins_[slot] = {opcode == "neg" || opcode == "abs", instruction.type};
    }
  }
  Append(instruction, statement.guard);
  if (label != nullptr) scopes_.back().jumps.push_back({function_.code.size() - 1, label->name});
}

void Assembler::EmitBranchTable(std::span<const std::string_view> labels) {
  Append({.run = Branch, .offset = std::ssize(labels) + 1});
  for (const std::string_view label : labels) {
    scopes_.back().jumps.push_back({function_.code.size(), std::string(label)});
    Append({.run = Branch});
  }
}

void Assembler::EmitCall(const std::optional<Term>& guard,
                         std::span<const std::string_view> results, const Term& callee,
                         std::span<const std::string_view> arguments) {
  const auto extents = [this](std::span<const std::string_view> names) {
    std::vector<Extent> all;
    for (const std::string_view name : names) {
      const Symbol& symbol = Get(name);
      if (symbol.kind != Symbol::Kind::kFrame) lexer_.Fail("'", name, "' is not a .param variable");
      all.push_back({static_cast<uint32_t>(symbol.value), symbol.size});
    }
    return all;
  };
  const uint32_t target = Value(callee, Type::kU64);
  Append({.run = Call, .slots = {target}, .offset = std::ssize(function_.calls)}, guard);
  function_.calls.push_back({extents(results), extents(arguments)});
}

}  // namespace halyard::sim::cuda::ptx
