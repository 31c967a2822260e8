// Numbers in text.

#ifndef HALYARD_TOOLS_HALYARD_NUMBER_H_
#define HALYARD_TOOLS_HALYARD_NUMBER_H_

#include <charconv>
#include <string_view>
#include <system_error>

namespace halyard::tools {

// std::from_chars, for a number that must be all of `text`.
template <typename T, typename... Base>
std::errc ParseNumber(std::string_view text, T& value, Base... base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_NUMBER_H_
