#include "drivers/cpu/parameter_list.h"

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace halyard::cpu {
namespace {

using kernel::host_abi::Type;
using Tokens = std::span<const std::string_view>;

bool IsIdentifierCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

bool IsAnyOf(std::string_view token, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, token) != 0;
}

bool Has(Tokens tokens, std::string_view token) { return std::ranges::count(tokens, token) != 0; }

// Splits `text` into qualified names and punctuation, and drops template arguments.
std::vector<std::string_view> Tokenize(std::string_view text) {
  std::vector<std::string_view> tokens;
  int depth = 0;
  while (!text.empty()) {
    const auto end =
        std::ranges::find_if(text, [](char c) { return !IsIdentifierCharacter(c) && c != ':'; });
    const std::string_view token = text.substr(0, std::max<size_t>(end - text.begin(), 1));
    text.remove_prefix(token.size());
    if (depth == 0 && !IsAnyOf(token, {" ", "volatile"})) tokens.push_back(token);
    if (token == "<") ++depth;
    if (token == ">") --depth;
  }
  return tokens;
}

bool IsFloatWord(std::string_view word) {
  return IsAnyOf(word, {"float", "double", "_Float16", "__fp16", "__bf16"});
}

bool IsIntegerWord(std::string_view word) {
  for (const std::string_view scope : {"::", "std::"}) {
    if (word.starts_with(scope)) word.remove_prefix(scope.size());
  }
  return IsAnyOf(word, {"bool",     "char",     "char8_t", "char16_t",  "char32_t", "wchar_t",
                        "short",    "int",      "long",    "signed",    "unsigned", "int8_t",
                        "int16_t",  "int32_t",  "int64_t", "uint8_t",   "uint16_t", "uint32_t",
                        "uint64_t", "intptr_t", "size_t",  "uintptr_t", "ptrdiff_t"});
}

bool IsNumberWord(std::string_view word) { return IsFloatWord(word) || IsIntegerWord(word); }

// `pointee` holds the tokens before the last star.
Type PointerType(Tokens pointee) {
  const auto star = std::find(pointee.rbegin(), pointee.rend(), "*");
  if (Has({star.base(), pointee.end()}, "const")) return Type::kConstPointer;
  if (pointee.empty()) return Type::kOther;
  // Any other name may stand for a const type.
  const bool is_plain = star != pointee.rend() || std::ranges::all_of(pointee, IsNumberWord) ||
                        IsAnyOf(pointee[0], {"void", "std::byte", "struct", "union", "enum"});
  return is_plain ? Type::kMutablePointer : Type::kOther;
}

// `words` has neither the parameter's name nor `const`.
Type ValueType(Tokens words, uint32_t size_bytes) {
  if (words.empty()) return Type::kOther;
  if (IsAnyOf(words[0], {"enum", "std::byte"})) return Type::kInteger;
  if (!std::ranges::all_of(words, IsNumberWord)) return Type::kOther;
  if (std::ranges::any_of(words, IsFloatWord)) return Type::kFloat;
  const bool is_uint16 =
      size_bytes == 2 && (Has(words, "unsigned") || words[0].ends_with("uint16_t"));
  return is_uint16 ? Type::kOther : Type::kInteger;
}

}  // namespace

std::vector<std::string_view> SplitParameterList(std::string_view list) {
  std::vector<std::string_view> declarations;
  int depth = 0;
  for (size_t start = 0, i = 0; i <= list.size(); ++i) {
    const char c = i < list.size() ? list[i] : ',';
    if (c == '<' || c == '(' || c == '[') ++depth;
    if (c == '>' || c == ')' || c == ']') --depth;
    if (c != ',' || depth != 0) continue;
    declarations.push_back(list.substr(start, i - start));
    start = i + 1;
  }
  return declarations;
}

std::string_view DeclaredName(std::string_view declaration) {
  size_t start = declaration.size();
  while (start > 0 && IsIdentifierCharacter(declaration[start - 1])) --start;
  const std::string_view word = declaration.substr(start);
  const bool follows_type = start > 1 && declaration[start - 1] != ':';
  const bool is_keyword =
      IsNumberWord(word) ||
      IsAnyOf(word, {"const", "_Complex", "__complex__", "__restrict", "__restrict__", "volatile"});
  return follows_type && !is_keyword ? word : "";
}

Type DeclaredType(std::string_view declaration, uint32_t size_bytes) {
  // Parentheses come with attributes, functions, `decltype` and pointers to arrays.
  if (declaration.find('(') != std::string_view::npos) return Type::kOther;
  std::string text = absl::StrReplaceAll(std::string(declaration), {{"[[maybe_unused]]", ""}});
  if (text.find("[[") != std::string::npos) return Type::kOther;
  // An array is a pointer to its elements.
  const size_t bracket = text.find('[');
  const bool is_array = bracket != std::string::npos;
  if (is_array) text.resize(bracket);
  absl::StripTrailingAsciiWhitespace(&text);
  text.resize(text.size() - DeclaredName(text).size());
  std::vector<std::string_view> tokens = Tokenize(text);
  if (is_array) return PointerType(tokens);
  if (const auto star = std::find(tokens.rbegin(), tokens.rend(), "*"); star != tokens.rend()) {
    return PointerType({tokens.begin(), star.base() - 1});
  }
  std::erase(tokens, "const");
  return ValueType(tokens, size_bytes);
}

}  // namespace halyard::cpu
