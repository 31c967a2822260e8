// PTX text as tokens.

#ifndef HALYARD_TOOLS_SIM_CUDA_PTX_LEXER_H_
#define HALYARD_TOOLS_SIM_CUDA_PTX_LEXER_H_

#include <cstdint>
#include <string_view>

#include "tools/sim/cuda/error.h"
#include "tools/sim/cuda/ptx/types.h"

namespace halyard::sim::cuda::ptx {

struct Literal {
  uint64_t bits = 0;
  Type type = Type::kS64;  // Or one of the two long floats.

  // The bits that the literal has as an operand of type `wanted`.
  uint64_t As(Type wanted) const;
};

// A token is a name, a directive with its dot, a number, a string or one other character. At the
// end of the text it is empty.
class Lexer {
 public:
  explicit Lexer(std::string_view text);

  std::string_view Peek() const { return token_; }
  bool AtEnd() const { return token_.empty(); }
  bool AtDirective() const { return token_.starts_with('.'); }
  bool AtLiteral() const;

  // Of the token that was taken last.
  uint32_t line() const { return taken_line_; }

  // These throw a syntax error if the next token is not of their kind.
  std::string_view Take();
  std::string_view TakeName();
  Literal TakeLiteral();
  uint32_t TakeCount();
  void Expect(std::string_view token);

  // Takes the next token if it is this one.
  bool Accept(std::string_view token);

  // Skips what is left of the line of the last token, or up to and including `token`.
  void SkipLine();
  void SkipPast(std::string_view token);

  // Throws CUDA_ERROR_INVALID_PTX, with a line of the JIT's log.
  template <typename... Parts>
  [[noreturn]] void Fail(const Parts&... parts) const {
    throw Error(CUDA_ERROR_INVALID_PTX, "ptxas application ptx input, line ", taken_line_,
                "; error   : ", parts...);
  }

 private:
  void SkipSpace();
  size_t TokenLength() const;
  [[noreturn]] void FailNear(std::string_view wanted);

  std::string_view rest_;
  std::string_view token_;
  uint32_t line_ = 1;
  uint32_t taken_line_ = 1;
};

}  // namespace halyard::sim::cuda::ptx

#endif  // HALYARD_TOOLS_SIM_CUDA_PTX_LEXER_H_
