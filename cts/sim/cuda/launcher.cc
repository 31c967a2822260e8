#include "cts/sim/cuda/launcher.h"

#include <unistd.h>

#include <cstdlib>
#include <string>

#include "cts/sim/cuda/error.h"
#include "cts/sim/cuda/settings.h"

namespace halyard::sim::cuda {
namespace {

struct Flag {
  const char* name;
  const char* value;
  const char* variable;
  const char* help;
};

constexpr Flag kFlags[] = {
    {"--gpus", "N", kGpusVariable, "How many cards there are (1)"},
    {"--target", "T", kTargetVariable, "Their architecture (sm_80)"},
    {"--driver-version", "V", kDriverVersionVariable, "The CUDA version of the driver (13.0)"},
    {"--memory-mib", "N", kMemoryVariable, "Each card's memory (8192)"},
    {"--seed", "N", kSeedVariable, "Decides the order of unordered work (1)"},
    {"--hide", "A,B", kHideVariable, "Entry points that cuGetProcAddress does not find"},
    {"--init-error", "N", kInitErrorVariable, "The CUresult of cuInit (0)"},
};

constexpr char kAllowLiveExit[] = "--allow-live-exit";

void Set(const char* variable, const std::string& value) { setenv(variable, value.c_str(), 1); }

}  // namespace

void AddFlags(CLI::App& command) {
  for (const Flag& flag : kFlags) {
    const auto set = [&flag](const std::string& value) { Set(flag.variable, value); };
    command.add_option_function<std::string>(flag.name, set, flag.help)->type_name(flag.value);
  }
  command.add_flag(kAllowLiveExit)
      ->description("Let the command exit without releasing everything");
  command.callback([] {
    try {
      ReadSettings();
    } catch (const Error& error) {
      throw CLI::ValidationError(error.what());
    }
  });
}

absl::Status Prepare(const CLI::App& command, const std::filesystem::path& folder) {
  // Otherwise the command would quietly run on the machine's own driver.
  const std::filesystem::path library = folder / "libcuda.so.1";
  if (access(library.c_str(), R_OK) != 0)
    return absl::NotFoundError(library.string() + " is missing");
  if (folder.string().find_first_of(":;") != std::string::npos) {
    return absl::InvalidArgumentError("LD_LIBRARY_PATH cannot hold the folder " + folder.string());
  }
  const char* path = std::getenv("LD_LIBRARY_PATH");
  const bool has_path = path != nullptr && *path != '\0';
  Set("LD_LIBRARY_PATH", has_path ? Text(folder.string(), ":", path) : folder.string());
  Set(kTidyProcessVariable, Text(command.count(kAllowLiveExit) == 0 ? getpid() : 0));
  return absl::OkStatus();
}

}  // namespace halyard::sim::cuda
