// Splits PTX into tokens.

#ifndef HALYARD_DRIVERS_CUDA_FORMATS_PTX_TOKENS_H_
#define HALYARD_DRIVERS_CUDA_FORMATS_PTX_TOKENS_H_

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/strings/ascii.h"

namespace halyard::cuda {

// Parses a decimal, octal, hexadecimal or binary integer, written as in C++.
inline std::optional<uint64_t> ParseInteger(std::string_view token) {
  if (token.ends_with('U')) token.remove_suffix(1);
  const char radix = token.size() > 1 && token[0] == '0' ? absl::ascii_tolower(token[1]) : '\0';
  const int base = radix == '\0' ? 10 : radix == 'x' ? 16 : radix == 'b' ? 2 : 8;
  if (base == 16 || base == 2) token.remove_prefix(2);
  uint64_t value = 0;
  const auto [stop, error] =
      std::from_chars(token.data(), token.data() + token.size(), value, base);
  return error == std::errc() && stop == token.data() + token.size() ? std::optional(value)
                                                                     : std::nullopt;
}

// A token is a word, a word after a dot, a quoted string, or any other single character.
class PtxTokens {
 public:
  explicit PtxTokens(std::string_view text) : text_(text.substr(0, text.find('\0'))) { Take(); }

  // Returns the next token, which is empty at the end of the text.
  std::string_view next() const { return next_; }

  // Returns the line of `next()`, counting from 1.
  size_t line() const { return 1 + std::ranges::count(text_.substr(0, end_), '\n'); }

  std::string_view Take() {
    const std::string_view taken = next_;
    SkipSpace();
    const size_t start = end_;
    if (end_ < text_.size()) {
      const char first = text_[end_++];
      if (first == '"') {
        SkipPast("\"");
      } else if (first == '.' || IsWordCharacter(first)) {
        while (end_ < text_.size() && IsWordCharacter(text_[end_])) ++end_;
      }
    }
    next_ = text_.substr(start, end_ - start);
    return taken;
  }

  bool TakeIf(std::string_view token) {
    if (next_ != token) return false;
    Take();
    return true;
  }

  static bool IsWordCharacter(char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '$' || c == '%';
  }

 private:
  void SkipPast(std::string_view end) {
    const size_t found = text_.find(end, end_);
    end_ = found == std::string_view::npos ? text_.size() : found + end.size();
  }

  void SkipSpace() {
    while (end_ < text_.size()) {
      const std::string_view rest = text_.substr(end_);
      if (absl::ascii_isspace(rest.front())) {
        ++end_;
      } else if (rest.starts_with("//") || rest.starts_with("/*")) {
        end_ += 2;
        SkipPast(rest[1] == '/' ? "\n" : "*/");
      } else {
        return;
      }
    }
  }

  const std::string_view text_;
  std::string_view next_;
  size_t end_ = 0;  // The offset of the end of `next_`.
};

}  // namespace halyard::cuda

#endif  // HALYARD_DRIVERS_CUDA_FORMATS_PTX_TOKENS_H_
