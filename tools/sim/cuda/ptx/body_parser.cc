#include "tools/sim/cuda/ptx/body_parser.h"

#include <optional>
#include <string_view>
#include <vector>

namespace halyard::sim::cuda::ptx {
namespace {

class BodyParser {
 public:
  BodyParser(Lexer& lexer, ModuleScope& module, Assembler& assembler)
      : lexer_(lexer), module_(module), assembler_(assembler) {}

  void Parse() {
    while (assembler_.in_scope()) {
      if (lexer_.Accept("{")) {
        assembler_.OpenScope();
      } else if (lexer_.Accept("}")) {
        assembler_.CloseScope();
      } else if (lexer_.AtDirective()) {
        ParseDirective();
      } else if (!lexer_.Accept(";")) {
        ParseStatement();
      }
    }
  }

 private:
  void ParseDirective() {
    const std::string_view directive = lexer_.Take();
    if (directive == ".loc") return lexer_.SkipLine();
    if (directive == ".pragma" || directive == ".callprototype" || directive == ".calltargets") {
      return lexer_.SkipPast(";");
    }
    if (directive == ".reg") {
      ParseRegisters();
    } else if (directive == ".local" || directive == ".param") {
      assembler_.DeclareInFrame(ParseDeclaration(lexer_));
    } else if (directive == ".shared") {
      const Declaration declaration = ParseDeclaration(lexer_);
      assembler_.Declare(declaration.name, module_.AddShared(declaration));
    } else if (directive == ".branchtargets") {
      assembler_.EmitBranchTable(ParseNames());
    } else {
      lexer_.Fail("unknown or unsupported directive '", directive, "'");
    }
    lexer_.Expect(";");
  }

  void ParseRegisters() {
    const std::string_view type = lexer_.Take();
    if (!FindType(type.substr(1))) lexer_.Fail("unknown or unsupported register type '", type, "'");
    do {
      const std::string_view name = lexer_.TakeName();
      if (lexer_.Accept("<")) {
        assembler_.DeclareRegisters(name, lexer_.TakeCount(), type == ".pred");
        lexer_.Expect(">");
      } else {
        assembler_.DeclareRegister(name, type == ".pred");
      }
    } while (lexer_.Accept(","));
  }

  void ParseStatement() {
    Statement statement;
    if (lexer_.Accept("@")) statement.guard = ParseTerm();
    statement.words.push_back(lexer_.TakeName());
    if (!statement.guard && lexer_.Accept(":")) return assembler_.DeclareLabel(statement.words[0]);
    while (lexer_.AtDirective()) statement.words.push_back(lexer_.Take().substr(1));
    if (statement.words[0] == "call") return ParseCall(statement.guard);
    if (lexer_.Peek() != ";") {
      do {
        ParseOperand(statement.operands);
      } while (lexer_.Accept(","));
    }
    lexer_.Expect(";");
    assembler_.Emit(statement);
  }

  // call (results), callee, (arguments), prototype;
  void ParseCall(const std::optional<Term>& guard) {
    std::vector<std::string_view> results;
    std::vector<std::string_view> arguments;
    if (lexer_.Peek() == "(") {
      results = ParseNamesInParentheses();
      lexer_.Expect(",");
    }
    const Term callee = ParseTerm();
    if (lexer_.Accept(",")) arguments = ParseNamesInParentheses();
    if (lexer_.Accept(",")) lexer_.TakeName();
    lexer_.Expect(";");
    assembler_.EmitCall(guard, results, callee, arguments);
  }

  std::vector<std::string_view> ParseNames() {
    std::vector<std::string_view> names;
    do {
      names.push_back(lexer_.TakeName());
    } while (lexer_.Accept(","));
    return names;
  }

  std::vector<std::string_view> ParseNamesInParentheses() {
    lexer_.Expect("(");
    if (lexer_.Accept(")")) return {};
    std::vector<std::string_view> names = ParseNames();
    lexer_.Expect(")");
    return names;
  }

  // The coordinates in `[tensor, {x, y}]` become an operand of their own.
  void ParseOperand(std::vector<Operand>& operands) {
    Operand& operand = operands.emplace_back();
    if (lexer_.Accept("[")) {
      operand = {Shape::kAddress, {ParseTerm()}};
      if (lexer_.Accept(",") && lexer_.Peek() == "{") ParseOperand(operands);
      lexer_.Expect("]");
    } else if (lexer_.Accept("{")) {
      operand.shape = Shape::kVector;
      do {
        operand.terms.push_back(ParseTerm());
      } while (lexer_.Accept(","));
      lexer_.Expect("}");
    } else {
      operand.terms.push_back(ParseTerm());
      if (lexer_.Accept("|")) operand = {Shape::kPair, {operand.terms[0], ParseTerm()}};
    }
  }

  Term ParseTerm() {
    Term term;
    term.negated = lexer_.Accept("!");
    if (!lexer_.AtLiteral()) {
      term.name = lexer_.TakeName();
      if (lexer_.AtDirective()) term.name += lexer_.Take();
      if (!lexer_.Accept("+") && lexer_.Peek() != "-") return term;
    }
    term.literal = lexer_.TakeLiteral();
    return term;
  }

  Lexer& lexer_;
  ModuleScope& module_;
  Assembler& assembler_;
};

}  // namespace

void ParseBody(Lexer& lexer, ModuleScope& module, Assembler& assembler) {
  BodyParser(lexer, module, assembler).Parse();
}

}  // namespace halyard::sim::cuda::ptx
