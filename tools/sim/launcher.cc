#include "tools/sim/launcher.h"

#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

#include "tools/sim/settings.h"

namespace halyard::sim {

std::vector<Simulator>& Simulators() {
  static auto* const simulators = new std::vector<Simulator>;
  return *simulators;
}

void SetVariable(const char* variable, const std::string& value) {
  setenv(variable, value.c_str(), 1);
}

void PrependTo(const char* variable, const std::string& item, char separator) {
  const std::string rest = Variable(variable, "");
  SetVariable(variable, rest.empty() ? item : item + separator + rest);
}

void Provide(const std::filesystem::path& library) {
  if (access(library.c_str(), R_OK) != 0) {
    throw std::runtime_error(library.string() + " is missing");
  }
  const std::string folder = std::filesystem::absolute(library).parent_path();
  if (folder.find_first_of(":;") != std::string::npos) {
    throw std::runtime_error("LD_LIBRARY_PATH cannot hold the folder " + folder);
  }
  PrependTo("LD_LIBRARY_PATH", folder);
}

}  // namespace halyard::sim
