#include "samples/llm/text/pattern.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "halyard/status_macros.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

namespace halyard::llm {
namespace {

constexpr uint32_t kMaxBacktrackingKib = 64 << 10;

absl::Status PcreError(int code) {
  std::array<PCRE2_UCHAR, 256> message = {};
  pcre2_get_error_message(code, message.data(), message.size());
  return absl::InvalidArgumentError(std::string("PCRE2 says: ") +
                                    reinterpret_cast<const char*>(message.data()));
}

// Unlike Unicode and Hugging Face, PCRE2 takes U+180E for white space, so this spells the class
// out. Inside brackets, \S stays as it is.
std::string WithUnicodeWhiteSpace(std::string_view expression) {
  const std::string spaces = R"(\t-\r\x{85}\p{Z})";
  std::string result;
  bool in_brackets = false;
  while (!expression.empty()) {
    const std::string_view item = expression.substr(0, expression[0] == '\\' ? 2 : 1);
    expression.remove_prefix(item.size());
    if (item == "[" || item == "]") in_brackets = item == "[";
    if (item == "\\s") {
      result += in_brackets ? spaces : "[" + spaces + "]";
    } else if (item == "\\S" && !in_brackets) {
      result += "[^" + spaces + "]";
    } else {
      result += item;
    }
  }
  return result;
}

}  // namespace

absl::StatusOr<Pattern> Pattern::Compile(std::string_view expression) {
  const std::string source = WithUnicodeWhiteSpace(expression);
  int error = 0;
  PCRE2_SIZE offset = 0;
  // \C could cut a character in two.
  pcre2_code* code = pcre2_compile(
      reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
      PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C, &error, &offset, nullptr);
  if (code == nullptr) return PcreError(error);
  Pattern pattern;
  pattern.code_.reset(code, pcre2_code_free);
  return pattern;
}

absl::StatusOr<std::vector<std::string_view>> Pattern::Split(std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create_from_pattern(code_.get(), nullptr), pcre2_match_data_free);
  const std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> limits(
      pcre2_match_context_create(nullptr), pcre2_match_context_free);
  pcre2_set_heap_limit(limits.get(), kMaxBacktrackingKib);
  std::vector<std::string_view> pieces;
  size_t done = 0;
  const auto cut_at = [&](size_t end) {
    if (end > done) pieces.push_back(text.substr(done, end - done));
    done = end;
  };
  while (done < text.size()) {
    const int result =
        pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), done,
                    PCRE2_NOTEMPTY | PCRE2_NO_UTF_CHECK, match.get(), limits.get());
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0) return PcreError(result);
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
    cut_at(bounds[0]);
    cut_at(bounds[1]);
  }
  cut_at(text.size());
  return pieces;
}

absl::Status CheckCharactersAreKnown(std::string_view text) {
  // An unassigned code point passes where Unicode adds no letters or digits: in the blocks for
  // currency signs, other symbols and emoji, among the noncharacters, and above plane 3.
  HALYARD_ASSIGN_OR_RETURN(
      const Pattern unknown,
      Pattern::Compile(R"((?![\x{20A0}-\x{20CF}\x{2190}-\x{2BFF}\x{1F300}-\x{1FAFF})"
                       R"(\x{FDD0}-\x{FDEF}\x{FFFE}\x{FFFF}\x{40000}-\x{10FFFF}])\p{Cn})"));
  // After the space, the second piece is the first match.
  const std::string spaced = " " + std::string(text);
  HALYARD_ASSIGN_OR_RETURN(const std::vector<std::string_view> pieces, unknown.Split(spaced));
  if (pieces.size() == 1) return absl::OkStatus();
  std::array<char, 32> version = {};
  pcre2_config(PCRE2_CONFIG_UNICODE_VERSION, version.data());
  return absl::InvalidArgumentError(absl::StrFormat(
      "the prompt has the character '%s', which the system's PCRE2 does not know (it "
      "has Unicode %s), so it cannot be cut into the model's tokens",
      pieces[1], version.data()));
}

}  // namespace halyard::llm
