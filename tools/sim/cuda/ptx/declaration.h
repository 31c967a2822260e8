// Declarations of variables, and the names that they introduce.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_DECLARATION_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_DECLARATION_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tools/sim/cuda/ptx/lexer.h"
#include "tools/sim/cuda/ptx/program.h"

namespace halyard::sim::cuda::ptx {

struct Declaration {
  std::string_view name;
  Type type = Type::kNone;
  uint32_t alignment = 0;
  uint64_t size = 0;  // 0 for an array of unstated length.
};

// Reads what follows a state space: `.align 4 .b8 name[16]`.
Declaration ParseDeclaration(Lexer& lexer);

struct Symbol {
  enum class Kind {
    kRegister,   // `value` is its slot.
    kGlobal,     // Its address.
    kShared,     // Its index in the module's shared variables.
    kFrame,      // Its offset in the frame.
    kParameter,  // Its offset in the kernel's arguments.
    kFunction,   // Its index in the program.
  };
  Kind kind;
  uint64_t value;
  uint32_t size = 0;
  bool is_predicate = false;
};

using Symbols = std::map<std::string, Symbol, std::less<>>;

// What a function's body can see and add to.
struct ModuleScope {
  Symbol AddShared(const Declaration& declaration) {
    shared.push_back(declaration);
    return {Symbol::Kind::kShared, shared.size() - 1};
  }

  uint32_t target = 0;  // 80 for `.target sm_80`.
  Symbols symbols;
  std::vector<Declaration> shared;
};

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_DECLARATION_H_
