// How the simulators write their messages.

#ifndef HALYARD_TOOLS_SIM_TEXT_H_
#define HALYARD_TOOLS_SIM_TEXT_H_

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>

namespace halyard::sim {

struct Hex {
  uint64_t value;
};

inline std::ostream& operator<<(std::ostream& stream, Hex hex) {
  return stream << "0x" << std::hex << hex.value << std::dec;
}

template <typename... Parts>
std::string Text(const Parts&... parts) {
  std::ostringstream stream;
  ((stream << parts), ...);
  return stream.str();
}

template <typename... Parts>
void Report(const Parts&... parts) {
  std::fputs(Text("halyard-sim: ", parts..., "\n").c_str(), stderr);
}

template <typename... Parts>
[[noreturn]] void Abort(const Parts&... parts) {
  Report(parts...);
  std::abort();
}

}  // namespace halyard::sim

#endif  // HALYARD_TOOLS_SIM_TEXT_H_
