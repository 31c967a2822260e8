// halyard-sim: runs a command on simulated GPUs. docs/simulators.md is the guide.

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"
#include "tools/common/command.h"
#include "tools/sim/launcher.h"
#include "tools/sim/settings.h"

namespace halyard::sim {
namespace {

constexpr Flag kCommonFlags[] = {
    {"--gpus", "N", kGpusVariable, "How many cards there are (1)"},
    {"--memory-mib", "N", kMemoryVariable, "Each card's memory (8192)"},
    {"--seed", "N", kSeedVariable, "Decides the order of unordered work (1)"},
};

void AddFlags(CLI::App& command, std::span<const Flag> flags) {
  for (const Flag& flag : flags) {
    const auto set = [&flag](const std::string& value) { SetVariable(flag.variable, value); };
    if (flag.value == nullptr) {
      command.add_flag_callback(flag.name, [set] { set("1"); }, flag.help);
    } else {
      command.add_option_function<std::string>(flag.name, set, flag.help)->type_name(flag.value);
    }
  }
}

// Each simulator's libraries are in a folder of its name, found from this program's own place.
absl::Status Prepare(const Simulator& simulator) {
  try {
    const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
    // Programs may be installed at the top of the prefix, and not in its bin/.
    std::filesystem::path prefix = program.parent_path();
    if (access((prefix / "lib/halyard-sim").c_str(), F_OK) != 0) prefix = prefix.parent_path();
    simulator.prepare(prefix / "lib/halyard-sim" / simulator.name);
    return absl::OkStatus();
  } catch (const BadSetting& error) {
    throw CLI::ValidationError(error.what());
  } catch (const std::runtime_error& error) {
    return absl::FailedPreconditionError(error.what());
  }
}

// Returns only if it fails.
absl::Status Become(std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  return absl::NotFoundError("cannot run " + command[0] + ": " + std::strerror(errno));
}

int Main(int argc, char** argv) {
  // The command's own words are kept from the parser, which would take some of them apart.
  int own_words = 1;
  while (own_words < argc && std::strcmp(argv[own_words], "--") != 0) ++own_words;
  std::vector<std::string> command(argv + std::min(own_words + 1, argc), argv + argc);

  CLI::App app("Runs a command on simulated GPUs.", "halyard-sim");
  app.footer("The command follows the flags: halyard-sim SIMULATOR --gpus 2 -- COMMAND...");
  app.require_subcommand(1);
  const Simulator* chosen = nullptr;
  for (const Simulator& simulator : Simulators()) {
    CLI::App& subcommand = *app.add_subcommand(simulator.name, simulator.description);
    if (simulator.has_common_flags) AddFlags(subcommand, kCommonFlags);
    AddFlags(subcommand, simulator.flags);
    subcommand.callback([&] { chosen = &simulator; });
  }

  return tools::RunCommand(app, own_words, argv, [&] {
    if (command.empty()) throw CLI::RequiredError("-- COMMAND");
    const absl::Status prepared = Prepare(*chosen);
    return prepared.ok() ? Become(command) : prepared;
  });
}

}  // namespace
}  // namespace halyard::sim

int main(int argc, char** argv) { return halyard::sim::Main(argc, argv); }
