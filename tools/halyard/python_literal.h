// The subset of Python's literals in which NumPy writes the header of a file.

#ifndef HALYARD_TOOLS_HALYARD_PYTHON_LITERAL_H_
#define HALYARD_TOOLS_HALYARD_PYTHON_LITERAL_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace halyard::tools {

// It points into the text that was parsed.
struct Literal {
  enum class Kind : uint8_t { kString, kWord, kTuple, kList, kDict };

  // What stands between the quotes of a string. Escapes are left as they are.
  std::string_view unquoted() const { return source.substr(1, source.size() - 2); }
  // The value under a dict's key, or null.
  const Literal* Find(std::string_view key) const;

  Kind kind = Kind::kWord;  // A word is a number, or a name such as True.
  std::string_view source = {};
  std::vector<Literal> items = {};  // A dict has keys and values in turn.
};

// InvalidArgument unless `text` is one literal, with any white space around it.
absl::StatusOr<Literal> ParseLiteral(std::string_view text);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_PYTHON_LITERAL_H_
