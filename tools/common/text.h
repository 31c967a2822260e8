// Text on its way to the user.

#ifndef HALYARD_TOOLS_COMMON_TEXT_H_
#define HALYARD_TOOLS_COMMON_TEXT_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace halyard::tools {

// Writes each byte of a control character as \xNN, so that a name from a file can neither start a
// line nor command the terminal. The rest of UTF-8 stays as it is.
std::string Printable(std::string_view text);

// Writes to standard output and flushes, so that a full disk is an error.
absl::Status Print(std::string_view text);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_COMMON_TEXT_H_
