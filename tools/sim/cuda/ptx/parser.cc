#include "tools/sim/cuda/ptx/parser.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <set>
#include <vector>

#include "tools/sim/cuda/ptx/assembler.h"
#include "tools/sim/cuda/ptx/body_parser.h"
#include "tools/sim/cuda/ptx/instructions/control.h"
#include "tools/sim/cuda/ptx/instructions/word.h"

namespace halyard::sim::cuda::ptx {
namespace {

class ModuleParser {
 public:
  ModuleParser(std::string_view text, const Machine& machine) : lexer_(text), machine_(machine) {}

  Program Parse() {
    ParseVersion();
    ParseTarget();
    while (!lexer_.AtEnd()) ParseDirective();
    for (Function& function : program_.functions) {
      if (function.is_kernel) Link(function);
    }
    return std::move(program_);
  }

 private:
  void ParseVersion() {
    if (!lexer_.Accept(".version")) lexer_.Fail("Missing .version directive at start of file");
    const std::string_view written = lexer_.Peek();
    const double version = std::bit_cast<double>(lexer_.TakeLiteral().As(Type::kF64));
    version_ = std::lround(std::clamp(version, 0.0, 1000.0) * 10);
    if (version_ > machine_.newest_version) {
      throw Error(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "ptxas application ptx input, line ",
                  lexer_.line(), "; fatal   : Unsupported .version ", written,
                  "; current version is '", machine_.newest_version / 10, ".",
                  machine_.newest_version % 10, "'");
    }
  }

  // A suffix ties the text to one architecture (`a`) or to one family (`f`).
  void ParseTarget() {
    lexer_.Expect(".target");
    const std::string_view name = lexer_.TakeName();
    if (!name.starts_with("sm_")) lexer_.Fail("Unsupported .target '", name, "'");
    std::from_chars(name.begin() + 3, name.end(), program_.target);
    module_.target = program_.target;
    const bool runs = program_.target <= machine_.target &&
                      (!name.ends_with('a') || program_.target == machine_.target) &&
                      (!name.ends_with('f') || program_.target / 10 == machine_.target / 10);
    if (!runs) lexer_.Fail(".target ", name, " cannot be compiled for sm_", machine_.target);
    while (lexer_.Accept(",")) lexer_.TakeName();
    lexer_.Expect(".address_size");
    lexer_.Expect("64");
  }

  void ParseDirective() {
    const bool external = lexer_.Accept(".extern");
    std::string_view directive = lexer_.Take();
    if (directive == ".visible" || directive == ".weak" || directive == ".common") {
      directive = lexer_.Take();
    }
    if (directive == ".entry" || directive == ".func") {
      ParseFunction(directive == ".entry");
    } else if (directive == ".global" || directive == ".const") {
      ParseGlobal(directive == ".global", external);
    } else if (directive == ".shared") {
      const Declaration declaration = ParseDeclaration(lexer_);
      Define(declaration.name, module_.AddShared(declaration));
      lexer_.Expect(";");
    } else if (directive == ".file") {
      lexer_.SkipLine();
    } else if (directive == ".section") {
      lexer_.SkipPast("}");
    } else if (directive == ".pragma") {
      lexer_.SkipPast(";");
    } else {
      lexer_.Fail("syntax error near '", directive, "'");
    }
  }

  void Define(std::string_view name, Symbol symbol) {
    if (!module_.symbols.emplace(name, symbol).second) {
      lexer_.Fail("Duplicate definition of '", name, "'");
    }
  }

  void ParseGlobal(bool writable, bool external) {
    Declaration declaration = ParseDeclaration(lexer_);
    if (external) lexer_.Fail("Unresolved extern variable '", declaration.name, "'");
    const uint32_t element_bytes = BytesOf(declaration.type);
    std::vector<uint64_t> values;
    if (declaration.size == 0 && lexer_.Accept("=")) {
      values = ParseInitializer(declaration.type);
      declaration.size = values.size() * element_bytes;
    }
    // Before the initializer where that is possible, since it may hold the variable's own address.
    const Region region = machine_.allocate(declaration.size, declaration.alignment, writable);
    Define(declaration.name, {Symbol::Kind::kGlobal, region.address});
    program_.globals.emplace(declaration.name, Global{region.address, declaration.size});
    if (lexer_.Accept("=")) values = ParseInitializer(declaration.type);
    lexer_.Expect(";");

    if (values.size() * element_bytes > declaration.size) lexer_.Fail("too many initializers");
    std::fill_n(region.bytes.get(), declaration.size, std::byte{0});
    for (size_t i = 0; i < values.size(); ++i) {
      StoreWord(region.bytes.get() + i * element_bytes, element_bytes, values[i]);
    }
  }

  std::vector<uint64_t> ParseInitializer(Type type) {
    const bool braced = lexer_.Accept("{");
    std::vector<uint64_t> values;
    if (braced && lexer_.Accept("}")) return values;
    do {
      values.push_back(ParseInitialValue(type));
    } while (braced && lexer_.Accept(","));
    if (braced) lexer_.Expect("}");
    return values;
  }

  // A number, an address, or one byte of an address: `0xFF00(name)`.
  uint64_t ParseInitialValue(Type type) {
    if (!lexer_.AtLiteral()) return ParseAddress();
    const Literal literal = lexer_.TakeLiteral();
    if (literal.bits == 0 || !lexer_.Accept("(")) return literal.As(type);
    const uint64_t address = ParseAddress();
    lexer_.Expect(")");
    return (address & literal.bits) >> std::countr_zero(literal.bits);
  }

  uint64_t ParseAddress() {
    const bool generic = lexer_.Accept("generic");
    if (generic) lexer_.Expect("(");
    const std::string_view name = lexer_.TakeName();
    if (generic) lexer_.Expect(")");
    const auto found = module_.symbols.find(name);
    if (found == module_.symbols.end() || found->second.kind == Symbol::Kind::kShared) {
      lexer_.Fail("Unknown symbol '", name, "'");
    }
    const Symbol& symbol = found->second;
    if (symbol.kind == Symbol::Kind::kFunction) {
      functions_in_data_.insert(symbol.value);
      return kFunctionWindow + symbol.value;
    }
    return symbol.value + (lexer_.Accept("+") ? lexer_.TakeLiteral().bits : 0);
  }

  std::vector<Declaration> ParseParameters() {
    std::vector<Declaration> parameters;
    if (!lexer_.Accept("(") || lexer_.Accept(")")) return parameters;
    do {
      lexer_.Expect(".param");
      parameters.push_back(ParseDeclaration(lexer_));
    } while (lexer_.Accept(","));
    lexer_.Expect(")");
    return parameters;
  }

  Dim3 ParseSize() {
    Dim3 size = {lexer_.TakeCount()};
    if (lexer_.Accept(",")) size.y = lexer_.TakeCount();
    if (lexer_.Accept(",")) size.z = lexer_.TakeCount();
    return size;
  }

  void ParseTuning(Function& function) {
    while (lexer_.AtDirective()) {
      const std::string_view directive = lexer_.Take();
      if (directive == ".reqntid") {
        function.required_size = ParseSize();
      } else if (directive == ".maxntid") {
        function.maximum_size = ParseSize();
      } else if (directive == ".reqnctapercluster") {
        function.required_cluster = ParseSize();
      } else if (directive == ".explicitcluster") {
        function.needs_clusters = true;
      } else if (directive == ".minnctapersm" || directive == ".maxnreg") {
        lexer_.TakeCount();
      } else if (directive == ".pragma") {
        lexer_.SkipPast(";");
      } else if (directive != ".noreturn") {
        lexer_.Fail("unknown or unsupported directive '", directive, "'");
      }
    }
  }

  // The function that was declared under `name`, or a new one.
  Function& DeclareFunction(std::string_view name) {
    const auto found = module_.symbols.find(name);
    if (found != module_.symbols.end() && found->second.kind == Symbol::Kind::kFunction) {
      return program_.functions[found->second.value];
    }
    Define(name, {Symbol::Kind::kFunction, program_.functions.size()});
    return program_.functions.emplace_back();
  }

  void ParseFunction(bool is_kernel) {
    const std::vector<Declaration> results = ParseParameters();
    Function function;
    function.name = lexer_.TakeName();
    function.is_kernel = is_kernel;
    Function& declared = DeclareFunction(function.name);

    Assembler assembler(lexer_, module_, function);
    assembler.OpenScope();
    for (const Declaration& result : results) {
      function.signature.results.push_back(assembler.DeclareInFrame(result));
    }
    for (const Declaration& parameter : ParseParameters()) {
      function.signature.parameters.push_back(is_kernel
                                                  ? assembler.DeclareKernelParameter(parameter)
                                                  : assembler.DeclareInFrame(parameter));
    }
    const uint32_t most = version_ >= 81 ? 32'764 : 4352;  // PTX 8.1 raised the limit.
    if (function.parameter_bytes > most) {
      lexer_.Fail("Entry function '", function.name, "' uses too much parameter space (",
                  Hex{function.parameter_bytes}, " bytes, ", Hex{most}, " max)");
    }
    ParseTuning(function);

    if (lexer_.Accept(";")) {
      if (const Handler body = FindSystemCall(function.name)) {
        function.code = {{.run = body, .line = lexer_.line()}, {.run = Return}};
      }
    } else {
      lexer_.Expect("{");
      if (!declared.code.empty()) lexer_.Fail("Duplicate definition of '", function.name, "'");
      ParseBody(lexer_, module_, assembler);
    }
    if (declared.code.empty()) declared = std::move(function);
  }

  // The shared variables of `kernel` and of all that it may call, which must be defined.
  std::set<uint32_t> ReachableShared(const Function& kernel) const {
    std::set<uint32_t> variables = kernel.named_shared_variables;
    std::set<uint32_t> seen;
    std::vector<uint32_t> pending(kernel.named_functions.begin(), kernel.named_functions.end());
    pending.insert(pending.end(), functions_in_data_.begin(), functions_in_data_.end());
    while (!pending.empty()) {
      const uint32_t index = pending.back();
      pending.pop_back();
      if (!seen.insert(index).second) continue;
      const Function& callee = program_.functions[index];
      if (callee.code.empty()) lexer_.Fail("Unresolved extern function '", callee.name, "'");
      variables.insert(callee.named_shared_variables.begin(), callee.named_shared_variables.end());
      pending.insert(pending.end(), callee.named_functions.begin(), callee.named_functions.end());
    }
    return variables;
  }

  // Arrays of unstated length all begin where dynamic shared memory does, after the rest.
  void Link(Function& kernel) const {
    if (kernel.code.empty()) lexer_.Fail("Unresolved extern function '", kernel.name, "'");
    const std::set<uint32_t> variables = ReachableShared(kernel);
    kernel.shared_offsets.resize(module_.shared.size());
    uint64_t end = 0;
    uint32_t dynamic_alignment = 1;
    for (const uint32_t index : variables) {
      const Declaration& variable = module_.shared[index];
      if (variable.size == 0) {
        dynamic_alignment = std::max(dynamic_alignment, variable.alignment);
        continue;
      }
      end = AlignUp(end, variable.alignment);
      kernel.shared_offsets[index] = end;
      end += variable.size;
    }
    end = AlignUp(end, dynamic_alignment);
    if (end > kDefaultSharedBytes) {
      lexer_.Fail("Entry function '", kernel.name, "' uses too much shared data (", Hex{end},
                  " bytes, ", Hex{kDefaultSharedBytes}, " max)");
    }
    kernel.static_shared_bytes = end;
    for (const uint32_t index : variables) {
      if (module_.shared[index].size == 0) kernel.shared_offsets[index] = end;
    }
  }

  Lexer lexer_;
  const Machine& machine_;
  uint32_t version_ = 0;
  Program program_;
  ModuleScope module_;
  std::set<uint32_t> functions_in_data_;  // Any kernel may call these.
};

}  // namespace

Program Parse(std::string_view text, const Machine& machine) {
  if (!machine.compiles) throw Error(CUDA_ERROR_JIT_COMPILATION_DISABLED);
  return ModuleParser(text, machine).Parse();
}

}  // namespace halyard::sim::cuda::ptx
