// This reads the part of the Itanium C++ ABI's grammar that kernels commonly use. A demangler would
// not do: its output can grow exponentially with a damaged name.

#include "drivers/common/mangled_name.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"

namespace halyard::common {
namespace {

// This bounds the depth of the recursion.
constexpr size_t kLongestMangledName = 1024;

struct MangledType {
  uint32_t size_bytes = 0;  // 0 if the name does not tell.
  NumberKind number_kind = NumberKind::kUnknown;
  Mutability mutability = Mutability::kUnknown;  // For a pointer, that of its target.
  bool is_const = false;
};

// Each string has the one-letter codes of the types that are alike. An unsigned short may carry the
// bits of a half.
constexpr std::pair<std::string_view, MangledType> kBuiltinTypes[] = {
    {"abch", {1, NumberKind::kInteger}},
    {"s", {2, NumberKind::kInteger}},
    {"t", {2}},
    {"ij", {4, NumberKind::kInteger}},
    {"lmxy", {8, NumberKind::kInteger}},
    {"f", {4, NumberKind::kFloat}},
    {"d", {8, NumberKind::kFloat}},
    {"v", {}},
};

class SignatureReader {
 public:
  explicit SignatureReader(std::string_view name) : rest_(name) {}

  // Returns the parameters' types, or nullopt if the name has a part that is not understood.
  std::optional<std::vector<MangledType>> Read() {
    if (!Take("_Z")) return std::nullopt;
    template_arguments_ = ReadName();
    if (!ok_ || substitutions_.empty()) return std::nullopt;
    substitutions_.pop_back();  // A function's full name is no candidate for substitution.
    // Only the name of a template has a return type.
    if (!template_arguments_.empty() && !Take("v")) return std::nullopt;
    std::vector<MangledType> parameters;
    while (ok_ && !rest_.empty()) parameters.push_back(ReadType());
    return ok_ ? std::optional(std::move(parameters)) : std::nullopt;
  }

 private:
  bool Take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::optional<size_t> TakeNumber(int base) {
    size_t number = 0;
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), number, base);
    if (error != std::errc() || number > kLongestMangledName) return std::nullopt;
    rest_.remove_prefix(end - rest_.data());
    return number;
  }

  // Reads what follows S or T. "_" stands for the first entry of the table, and "0_" for the next.
  MangledType ReadReference(const std::vector<MangledType>& table, int base) {
    // A small letter begins one of the standard library's abbreviations.
    ok_ &= !rest_.empty() && !absl::ascii_islower(rest_.front());
    const std::optional<size_t> number = TakeNumber(base);
    const size_t index = number ? *number + 1 : 0;
    ok_ &= Take("_") && index < table.size();
    return ok_ ? table[index] : MangledType();
  }

  void SkipIdentifier() {
    Take("L");  // L marks internal linkage.
    const std::optional<size_t> length = TakeNumber(10);
    ok_ &= length && *length <= rest_.size();
    if (ok_) rest_.remove_prefix(*length);
  }

  // Reads what follows I. For an argument that is a value, the result has its type.
  std::vector<MangledType> ReadTemplateArguments() {
    std::vector<MangledType> arguments;
    while (ok_ && !Take("E")) {
      const bool is_value = Take("L");
      arguments.push_back(ReadType());
      if (!is_value) continue;
      rest_.remove_prefix(std::min(rest_.find_first_not_of("n0123456789"), rest_.size()));
      ok_ &= Take("E");
    }
    return arguments;
  }

  // Reads the name of a function or a class, and returns the template arguments that it ends with.
  std::vector<MangledType> ReadName() {
    const bool is_nested = Take("N");
    std::vector<MangledType> arguments;
    do {
      if (Take("S")) {
        last_substitution_ = ReadReference(substitutions_, 36);
      } else {
        SkipIdentifier();
        substitutions_.emplace_back();
      }
      arguments.clear();
      if (Take("I")) {
        arguments = ReadTemplateArguments();
        substitutions_.emplace_back();
      }
    } while (ok_ && is_nested && !Take("E"));
    return arguments;
  }

  MangledType ReadType() {
    for (const auto& [codes, type] : kBuiltinTypes) {
      if (rest_.empty() || codes.find(rest_.front()) == std::string_view::npos) continue;
      rest_.remove_prefix(1);
      return type;
    }
    MangledType type;
    if (Take("P")) {
      type = {.size_bytes = sizeof(uint64_t),
              .mutability = ReadType().is_const ? Mutability::kConst : Mutability::kMutable};
    } else if (rest_.starts_with('V') || rest_.starts_with('K')) {
      // The qualifiers of a type add one candidate together.
      const size_t count = std::min(rest_.find_first_not_of("VK"), rest_.size());
      const bool is_const = rest_.substr(0, count).find('K') != std::string_view::npos;
      rest_.remove_prefix(count);
      type = ReadType();
      type.is_const |= is_const;
    } else if (Take("T")) {
      type = ReadReference(template_arguments_, 10);
      ok_ &= !rest_.starts_with('I');
    } else {
      // The name of a class or an enum adds a candidate. A substitution alone adds none.
      const size_t candidates = substitutions_.size();
      ReadName();
      return substitutions_.size() == candidates ? last_substitution_ : MangledType();
    }
    return substitutions_.emplace_back(type);
  }

  std::string_view rest_;
  bool ok_ = true;
  std::vector<MangledType> substitutions_;
  std::vector<MangledType> template_arguments_;  // The kernel's own template arguments.
  MangledType last_substitution_;
};

}  // namespace

void CompleteFromMangledName(KernelInfo& kernel) {
  if (kernel.name.size() > kLongestMangledName) return;
  const std::optional<std::vector<MangledType>> types = SignatureReader(kernel.name).Read();
  const auto agree = [](const MangledType& type, const ParameterInfo& parameter) {
    return type.size_bytes == 0 || type.size_bytes == parameter.size_bytes;
  };
  if (!types || !std::ranges::equal(*types, kernel.parameters, agree)) return;
  for (size_t i = 0; i < types->size(); ++i) {
    const MangledType& type = (*types)[i];
    ParameterInfo& parameter = kernel.parameters[i];
    if (parameter.number_kind == NumberKind::kUnknown) parameter.number_kind = type.number_kind;
    if (parameter.mutability == Mutability::kUnknown) parameter.mutability = type.mutability;
  }
}

}  // namespace halyard::common
