// halyard-sim: runs a command on simulated GPUs. docs/simulators.md is the guide.

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"
#include "cts/sim/cuda/launcher.h"
#include "tools/common/command.h"

namespace halyard::sim {
namespace {

// Each simulator's libraries are in a folder of its name, found from this program's own place.
std::filesystem::path FolderOf(const CLI::App& simulator) {
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  return program.parent_path().parent_path() / "lib/halyard-sim" / simulator.get_name();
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
  app.footer("The command follows the flags: halyard-sim cuda --gpus 2 -- COMMAND...");
  app.require_subcommand(1);
  CLI::App& cuda = *app.add_subcommand("cuda", "A stand-in libcuda.so.1 that executes PTX");
  cuda::AddFlags(cuda);

  return tools::RunCommand(app, own_words, argv, [&] {
    if (command.empty()) throw CLI::RequiredError("-- COMMAND");
    const absl::Status prepared = cuda::Prepare(cuda, FolderOf(cuda));
    return prepared.ok() ? Become(command) : prepared;
  });
}

}  // namespace
}  // namespace halyard::sim

int main(int argc, char** argv) { return halyard::sim::Main(argc, argv); }
