// What `halyard-sim` knows of a simulator.

#ifndef HALYARD_TOOLS_SIM_LAUNCHER_H_
#define HALYARD_TOOLS_SIM_LAUNCHER_H_

#include <filesystem>
#include <string>
#include <vector>

namespace halyard::sim {

// Sets its variable in the environment as it is parsed.
struct Flag {
  const char* name;
  const char* value;  // What the help calls it. Null for a switch, which sets "1".
  const char* variable;
  const char* help;
};

struct Simulator {
  const char* name;
  const char* description;
  std::vector<Flag> flags;  // Besides those of `CommonSettings`.
  bool has_common_flags = true;

  // Has programs that start from now on run on the simulator, whose libraries are in `folder`.
  // Throws `BadSetting`, or `std::runtime_error` for what is missing.
  void (*prepare)(const std::filesystem::path& folder);
};

// The simulators that were built.
std::vector<Simulator>& Simulators();

void SetVariable(const char* variable, const std::string& value);

// Puts `item` first in a variable that is a list.
void PrependTo(const char* variable, const std::string& item, char separator = ':');

// Has the dynamic loader look for `library` in its folder before any other. Throws if it is
// missing, since the command would otherwise quietly run on the machine's own.
void Provide(const std::filesystem::path& library);

}  // namespace halyard::sim

#endif  // HALYARD_TOOLS_SIM_LAUNCHER_H_
