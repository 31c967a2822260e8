#include "tools/sim/cuda/ptx/declaration.h"

#include <bit>

namespace halyard::sim::cuda::ptx {

Declaration ParseDeclaration(Lexer& lexer) {
  constexpr uint64_t kMaxBytes = uint64_t{1} << 32;
  Declaration declaration;
  uint32_t lanes = 1;
  bool describes_pointee = false;
  while (lexer.AtDirective()) {
    const std::string_view word = lexer.Take().substr(1);
    if (const std::optional<Type> type = FindType(word); type && type != Type::kPred) {
      declaration.type = *type;
    } else if (word == "align") {
      const uint32_t alignment = lexer.TakeCount();
      if (!std::has_single_bit(alignment)) lexer.Fail("an alignment must be a power of two");
      if (!describes_pointee) declaration.alignment = alignment;
    } else if (word == "v2" || word == "v4") {
      lanes = word[1] - '0';
    } else if (word == "ptr") {
      describes_pointee = true;
    } else if (!describes_pointee) {
      lexer.Fail("unknown or unsupported attribute '.", word, "'");
    }
  }
  declaration.name = lexer.TakeName();
  if (declaration.type == Type::kNone) lexer.Fail("'", declaration.name, "' has no type");
  declaration.size = lanes * BytesOf(declaration.type);
  if (declaration.alignment == 0) declaration.alignment = declaration.size;
  while (lexer.Accept("[")) {
    declaration.size *= lexer.Peek() == "]" ? 0 : lexer.TakeCount();
    if (declaration.size >= kMaxBytes) lexer.Fail("'", declaration.name, "' is too large");
    lexer.Expect("]");
  }
  return declaration;
}

}  // namespace halyard::sim::cuda::ptx
