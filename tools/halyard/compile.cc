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
  std::error_code error;
  const auto programs = std::filesystem::canonical("/proc/self/exe", error).parent_path();
  constexpr char kDriver[] = "halyard/halyard_compile.py";
  const auto installed = (programs / HALYARD_PROGRAMS_TO_DATA / kDriver).lexically_normal();
  const auto in_build_folder = programs.parent_path() / "share" / kDriver;
  const auto& driver = std::filesystem::exists(installed, error) ? installed : in_build_folder;
  if (!std::filesystem::exists(driver, error)) {
    return absl::NotFoundError(
        absl::StrCat("compiling needs ", installed.string(), ", which an installed Halyard has"));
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
