#include "tools/halyard/compile.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"

namespace halyard::tools {

absl::Status ExecuteCompiler(std::span<char* const> arguments) {
  // The build folder is laid out as an installed prefix is.
  std::error_code error;
  const auto programs = std::filesystem::canonical("/proc/self/exe", error).parent_path();
  const auto driver = programs.parent_path() / "share/halyard/halyard_compile.py";
  if (!std::filesystem::exists(driver, error)) {
    return absl::NotFoundError(absl::StrCat("compiling needs ", driver.string(),
                                            ", which an installed Halyard has beside its bin/"));
  }
  setenv("HALYARD_TRANSLATOR", (programs / "halyard-spirv").c_str(), /*replace=*/0);

  std::vector<const char*> words = {"python3", "-BIS", driver.c_str()};
  words.insert(words.end(), arguments.begin(), arguments.end());
  words.push_back(nullptr);
  execvp(words.front(), const_cast<char* const*>(words.data()));
  return absl::UnavailableError(absl::StrCat(
      "compiling needs python3 (", std::generic_category().message(errno), "); install it"));
}

}  // namespace halyard::tools
