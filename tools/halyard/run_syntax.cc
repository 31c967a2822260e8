#include "tools/halyard/run_syntax.h"

#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "halyard/status_macros.h"
#include "tools/halyard/number.h"
#include "tools/halyard/scalar_type.h"

namespace halyard::tools {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

absl::Status Expected(std::string_view form) {
  return absl::InvalidArgumentError(absl::StrFormat("expected %s", form));
}

// What stands before and after the character at `position`. Neither may be empty.
absl::StatusOr<std::pair<std::string, std::string>> Cut(std::string_view text, size_t position,
                                                        std::string_view form) {
  if (position == kNowhere || position == 0 || position + 1 == text.size()) return Expected(form);
  return std::pair<std::string, std::string>(text.substr(0, position), text.substr(position + 1));
}

absl::StatusOr<std::vector<uint64_t>> ParseCounts(std::string_view text, char separator) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), separator);
  std::vector<uint64_t> counts;
  for (const std::string& part : parts) {
    HALYARD_ASSIGN_OR_RETURN(counts.emplace_back(), ParseCount(part));
  }
  return counts;
}

absl::StatusOr<Transfer> ParseOutput(std::string_view text) {
  HALYARD_ASSIGN_OR_RETURN(const auto parts,
                           Cut(text, text.rfind(':'), "a path and a type, as in B.npy:1024xf32"));
  HALYARD_ASSIGN_OR_RETURN(ArrayType type, ParseArrayType(parts.second));
  return Transfer{.output_path = parts.first, .type = std::move(type)};
}

absl::StatusOr<Transfer> ParseInOut(std::string_view text) {
  size_t colon = text.find(':');
  if (colon != text.rfind(':')) {
    constexpr std::string_view kEnding = ".npy:";
    const size_t ending = text.find(kEnding);
    if (ending == kNowhere || ending != text.rfind(kEnding)) {
      return absl::InvalidArgumentError(
          "the paths can be divided in several ways; just one colon must follow .npy");
    }
    colon = ending + kEnding.size() - 1;
  }
  HALYARD_ASSIGN_OR_RETURN(const auto paths, Cut(text, colon, "two paths, as in A.npy:B.npy"));
  return Transfer{.input_path = paths.first, .output_path = paths.second};
}

}  // namespace

absl::StatusOr<uint64_t> ParseCount(std::string_view text) {
  uint64_t count = 0;
  if (ParseNumber(text, count) != std::errc()) {
    return absl::InvalidArgumentError(absl::StrFormat("'%s' is not a count", text));
  }
  return count;
}

absl::StatusOr<uint32_t> ParseSmallCount(std::string_view text) {
  HALYARD_ASSIGN_OR_RETURN(const uint64_t count, ParseCount(text));
  if (count > UINT32_MAX) {
    return absl::OutOfRangeError(absl::StrFormat("%d is over the limit of %d", count, UINT32_MAX));
  }
  return static_cast<uint32_t>(count);
}

absl::StatusOr<Extent> ParseExtent(std::string_view text) {
  HALYARD_ASSIGN_OR_RETURN(std::vector<uint64_t> counts, ParseCounts(text, ','));
  if (counts.size() > 3) return Expected("at most three counts");
  counts.resize(3, 1);
  return Extent(counts[0], counts[1], counts[2]);
}

absl::StatusOr<ArrayType> ParseArrayType(std::string_view text) {
  std::vector<uint64_t> shape;
  const size_t cross = text.rfind('x');
  if (cross != kNowhere) {
    HALYARD_ASSIGN_OR_RETURN(shape, ParseCounts(text.substr(0, cross), 'x'));
    text.remove_prefix(cross + 1);
  }
  HALYARD_ASSIGN_OR_RETURN(const ScalarType element, FindScalarType(text));
  return MakeArrayType(element, std::move(shape));
}

absl::StatusOr<RunArgument> ParseArgument(std::string_view text) {
  if (text == "null") return RunArgument(nullptr);
  HALYARD_ASSIGN_OR_RETURN(
      const auto parts,
      Cut(text, text.find(':'),
          "in:A.npy, out:B.npy:1024xf32, inout:A.npy:B.npy, bytes:A.npy, null or a scalar "
          "such as f32:2.5"));
  const auto& [kind, rest] = parts;
  if (kind == "in") return RunArgument(Transfer{.input_path = rest});
  if (kind == "out") return ParseOutput(rest);
  if (kind == "inout") return ParseInOut(rest);
  if (kind == "bytes") return RunArgument(ByValue{rest});
  HALYARD_ASSIGN_OR_RETURN(const ScalarType type, FindScalarType(kind));
  return type.parse(rest);
}

absl::StatusOr<RunConstant> ParseConstant(std::string_view text) {
  constexpr std::string_view kForm = "an id or a name, and a scalar, as in 0=u32:64";
  HALYARD_ASSIGN_OR_RETURN(const auto parts, Cut(text, text.find('='), kForm));
  const auto& [key, scalar] = parts;
  HALYARD_ASSIGN_OR_RETURN(const auto typed, Cut(scalar, scalar.find(':'), kForm));
  HALYARD_ASSIGN_OR_RETURN(const ScalarType type, FindScalarType(typed.first));
  HALYARD_ASSIGN_OR_RETURN(Scalar value, type.parse(typed.second));
  // A boolean specialization constant has four bytes.
  if (type.name == "bool") value = static_cast<uint32_t>(value.bits());
  if (!absl::ascii_isdigit(key.front())) return RunConstant{key, value};
  HALYARD_ASSIGN_OR_RETURN(const uint32_t id, ParseSmallCount(key));
  return RunConstant{id, value};
}

absl::StatusOr<ArrayLength> ParseArrayLength(std::string_view text) {
  constexpr std::string_view kForm = "a set, a binding and a length, as in 0,1=4";
  HALYARD_ASSIGN_OR_RETURN(const auto parts, Cut(text, text.find('='), kForm));
  HALYARD_ASSIGN_OR_RETURN(const auto place, Cut(parts.first, parts.first.find(','), kForm));
  ArrayLength array;
  HALYARD_ASSIGN_OR_RETURN(array.set, ParseSmallCount(place.first));
  HALYARD_ASSIGN_OR_RETURN(array.binding, ParseSmallCount(place.second));
  HALYARD_ASSIGN_OR_RETURN(array.length, ParseSmallCount(parts.second));
  return array;
}

absl::StatusOr<GlobalTransfer> ParseSetGlobal(std::string_view text) {
  HALYARD_ASSIGN_OR_RETURN(const auto parts, Cut(text, text.find('='), "NAME=A.npy"));
  return GlobalTransfer{parts.first, {.input_path = parts.second}};
}

absl::StatusOr<GlobalTransfer> ParseGetGlobal(std::string_view text) {
  HALYARD_ASSIGN_OR_RETURN(const auto parts, Cut(text, text.find('='), "NAME=B.npy:16xf32"));
  HALYARD_ASSIGN_OR_RETURN(Transfer transfer, ParseOutput(parts.second));
  return GlobalTransfer{parts.first, std::move(transfer)};
}

}  // namespace halyard::tools
