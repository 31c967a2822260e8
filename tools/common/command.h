// How every command prints and exits.

#ifndef HALYARD_TOOLS_COMMON_COMMAND_H_
#define HALYARD_TOOLS_COMMON_COMMAND_H_

#include <iostream>
#include <new>

#include "CLI/CLI.hpp"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "tools/common/text.h"

namespace halyard::tools {

// Parses the command line, runs `body`, and gives the exit status: 0 done, 1 failed, 2 wrong usage.
// A failure is one line on standard error.
inline int RunCommand(CLI::App& app, int argc, char** argv,
                      absl::FunctionRef<absl::Status()> body) {
  const auto fail = [&app](int exit_status, const std::string& message) {
    std::cerr << app.get_name() << ": " << Printable(message) << "\n";
    return exit_status;
  };
  try {
    app.parse(argc, argv);
    const absl::Status status = body();
    return status.ok() ? 0 : fail(1, std::string(status.message()));
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    return fail(2, std::string(error.what()) + " (see --help)");
  } catch (const std::bad_alloc&) {
    return fail(1, "the host is out of memory");
  }
}

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_COMMON_COMMAND_H_
