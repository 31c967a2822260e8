#include "tools/sim/cuda/ptx/lexer.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "tools/sim/cuda/ptx/floats.h"

namespace halyard::sim::cuda::ptx {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool StartsName(char c) { return IsLetter(c) || c == '_' || c == '$' || c == '%'; }

template <typename T, typename... Base>
bool ParseAll(std::string_view text, T& value, Base... base) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc() && end == text.end();
}

bool HasPrefix(std::string_view number, char lower_case) {
  return number.size() > 2 && number[0] == '0' && (number[1] | 0x20) == lower_case;
}

bool ParseLiteral(std::string_view text, Literal& literal) {
  if (HasPrefix(text, 'f') || HasPrefix(text, 'd')) {
    literal.type = HasPrefix(text, 'f') ? Type::kF32 : Type::kF64;
    return text.size() == 2 + BitsOf(literal.type) / 4 &&
           ParseAll(text.substr(2), literal.bits, 16);
  }
  if (text.ends_with('U')) text.remove_suffix(1);
  if (HasPrefix(text, 'x')) return ParseAll(text.substr(2), literal.bits, 16);
  if (HasPrefix(text, 'b')) return ParseAll(text.substr(2), literal.bits, 2);
  if (text.find_first_of(".eE") == std::string_view::npos) {
    return ParseAll(text, literal.bits, text.starts_with('0') ? 8 : 10);
  }
  double value = 0;
  if (!ParseAll(text, value)) return false;
  literal = {std::bit_cast<uint64_t>(value), Type::kF64};
  return true;
}

}  // namespace

uint64_t Literal::As(Type wanted) const {
  if (!IsFloat(type) || !IsFloat(wanted) || wanted == type) return bits;
  if (wanted == Type::kTf32) return As(Type::kF32);
  return Narrow(Widen(bits, type), wanted);
}

Lexer::Lexer(std::string_view text) : rest_(text) {
  SkipSpace();
  token_ = rest_.substr(0, TokenLength());
}

void Lexer::SkipSpace() {
  while (!rest_.empty()) {
    size_t length = 1;
    if (rest_.starts_with("//")) {
      length = std::min(rest_.find('\n'), rest_.size());
    } else if (rest_.starts_with("/*")) {
      length = rest_.find("*/", 2);
      if (length == std::string_view::npos) Fail("a comment has no end");
      length += 2;
    } else if (std::string_view(" \t\r\n").find(rest_[0]) == std::string_view::npos) {
      return;
    }
    line_ += std::ranges::count(rest_.substr(0, length), '\n');
    rest_.remove_prefix(length);
  }
}

size_t Lexer::TokenLength() const {
  if (rest_.empty()) return 0;
  const bool number = IsDigit(rest_[0]);
  size_t length = 1;
  if (rest_[0] == '"') return std::min(rest_.find('"', 1), rest_.size() - 1) + 1;
  if (!number && !StartsName(rest_[0]) && rest_[0] != '.') return 1;
  while (length < rest_.size()) {
    const char c = rest_[length];
    const bool exponent_sign = (c == '+' || c == '-') && (rest_[length - 1] | 0x20) == 'e' &&
                               rest_.substr(0, length).find('.') != std::string_view::npos;
    if (rest_.substr(length).starts_with("::")) {
      length += 2;
    } else if (StartsName(c) || IsDigit(c) || (number && (c == '.' || exponent_sign))) {
      ++length;
    } else {
      break;
    }
  }
  return length;
}

bool Lexer::AtLiteral() const { return !AtEnd() && (IsDigit(token_[0]) || token_ == "-"); }

std::string_view Lexer::Take() {
  if (AtEnd()) Fail("the text ends too soon");
  const std::string_view taken = token_;
  taken_line_ = line_;
  rest_.remove_prefix(taken.size());
  SkipSpace();
  token_ = rest_.substr(0, TokenLength());
  return taken;
}

std::string_view Lexer::TakeName() {
  if (AtEnd() || !StartsName(token_[0])) FailNear("a name");
  return Take();
}

Literal Lexer::TakeLiteral() {
  const bool negative = Accept("-");
  Literal literal;
  if (!AtLiteral() || !ParseLiteral(token_, literal)) FailNear("a number");
  Take();
  if (negative) {
    const uint64_t sign = uint64_t{1} << (BitsOf(literal.type) - 1);
    literal.bits = IsFloat(literal.type) ? literal.bits ^ sign : -literal.bits;
  }
  return literal;
}

uint32_t Lexer::TakeCount() {
  const Literal literal = TakeLiteral();
  if (IsFloat(literal.type) || literal.bits > INT32_MAX) Fail("a count is out of range");
  return literal.bits;
}

void Lexer::Expect(std::string_view token) {
  if (!Accept(token)) FailNear(Text("'", token, "'"));
}

bool Lexer::Accept(std::string_view token) {
  if (token_ != token) return false;
  Take();
  return true;
}

void Lexer::SkipLine() {
  while (!AtEnd() && line_ == taken_line_) Take();
}

void Lexer::SkipPast(std::string_view token) {
  while (!Accept(token)) Take();
}

void Lexer::FailNear(std::string_view wanted) {
  Fail("syntax error near '", Take(), "': expected ", wanted);
}

}  // namespace halyard::sim::cuda::ptx
