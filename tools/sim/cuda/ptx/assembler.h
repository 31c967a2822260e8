// Turns a function's statements into instructions: it resolves names, and gives out registers.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_ASSEMBLER_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_ASSEMBLER_H_

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/sim/cuda/ptx/declaration.h"
#include "tools/sim/cuda/ptx/instructions/table.h"
#include "tools/sim/cuda/ptx/lexer.h"
#include "tools/sim/cuda/ptx/program.h"

namespace halyard::sim::cuda::ptx {

// A name, a number, or their sum.
struct Term {
  std::string name;
  Literal literal;
  bool negated = false;
};

struct Operand {
  Shape shape = Shape::kScalar;
  std::vector<Term> terms;
};

struct Statement {
  std::optional<Term> guard;
  std::vector<std::string_view> words;  // The opcode and its modifiers, without dots.
  std::vector<Operand> operands;
};

// Errors are thrown through `lexer`, which knows the line.
class Assembler {
 public:
  Assembler(const Lexer& lexer, const ModuleScope& module, Function& function)
      : lexer_(lexer), module_(module), function_(function) {}

  void OpenScope() { scopes_.emplace_back(); }
  void CloseScope();
  bool in_scope() const { return !scopes_.empty(); }

  void Declare(std::string_view name, Symbol symbol);
  void DeclareRegister(std::string_view name, bool is_predicate);
  void DeclareRegisters(std::string_view prefix, uint32_t count, bool are_predicates);
  Extent DeclareInFrame(const Declaration& declaration);
  Extent DeclareKernelParameter(const Declaration& declaration);
  void DeclareLabel(std::string_view name);

  void Emit(const Statement& statement);
  void EmitBranchTable(std::span<const std::string_view> labels);
  void EmitCall(const std::optional<Term>& guard, std::span<const std::string_view> results,
                const Term& callee, std::span<const std::string_view> arguments);

 private:
  struct Jump {
    size_t instruction;
    std::string label;
  };

  struct Registers {
    uint32_t count;
    bool are_predicates;
  };

  struct Scope {
    Symbols symbols;
    std::map<std::string, Registers, std::less<>> numbered;  // `%r<9>`, by prefix.
    std::map<std::string, size_t, std::less<>> labels;
    std::vector<Jump> jumps;
  };

  struct Origin {
    bool changes_sign;  // It is `neg` or `abs`.
    Type type;
  };

  // Declares a variable after `end`, and moves that past it.
  Extent Place(const Declaration& declaration, Symbol::Kind kind, uint32_t& end);

  const Symbol* Find(std::string_view name);
  const Symbol& Get(std::string_view name);
  Shape ShapeOf(const Operand& operand);
  // Finds the statement's form, and applies its modifiers to `instruction`.
  const Form& Decode(const Statement& statement, Instruction& instruction);
  [[noreturn]] void Unknown(const Statement& statement) const;
  void EmitMatrix(const Statement& statement);
  // Alters an instruction as ptxas would by mistake, given what last wrote its operands in the
  // text.
  void MiscompileAsPtxas(std::string_view opcode, Instruction& instruction);
  uint32_t NewSlot(uint64_t initial_value = kPoison);
  uint32_t Constant(uint64_t value);

  // These give the slot that holds a value, after emitting whatever has to compute it.
  uint32_t Destination(const Term& term);
  uint32_t Value(const Term& term, Type type);
  uint32_t Base(const Symbol& symbol, int64_t& offset);
  uint32_t Address(const Term& term, Instruction& instruction);
  uint32_t Prepare(Handler run, uint32_t slot = kSinkSlot, int64_t offset = 0);

  void Append(Instruction instruction, const std::optional<Term>& guard = std::nullopt);

  const Lexer& lexer_;
  const ModuleScope& module_;
  Function& function_;
  std::vector<Scope> scopes_;
  std::map<uint64_t, uint32_t> constants_;
  std::map<uint32_t, Origin> origins_;  // Of the last instruction that computed each slot.
};

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_ASSEMBLER_H_
